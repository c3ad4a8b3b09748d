"""What is known of one column of a table. `columns.py` lists them all."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Literal

Cell = int | float | str | None
Cells = dict[str, Cell]  # a row, or a part of one, by the columns' names


@dataclass(frozen=True)
class Column:
    dtype: Literal["str", "Int64", "float64"]  # pandas' names for text, whole numbers and other numbers
    description: str
    levels: tuple[int | str, ...] = ()  # its possible values, where they are few
    units: str = ""
    _: KW_ONLY
    factor: bool = False  # it is planned, and its levels are to be compared with the first
    seen_in: str = ""  # it is planned, but stays empty unless the phase of this name was shown
    counts_pauses: bool = False  # it is planned, and is raised by one at every pause or resume

    def allows(self, cell: object) -> bool:
        """Whether the column can hold it. Any cell may be empty."""
        if cell is None or (isinstance(cell, float) and math.isnan(cell)):
            return True
        if self.levels and cell not in self.levels:
            return False
        if self.dtype == "str":
            return isinstance(cell, str)
        if not isinstance(cell, int | float):
            return False
        return self.dtype == "float64" or float(cell).is_integer()


# The two-step task with pictures, the revaluation task and other labs' tables all have this one.
BLOCK_CONDITION = Column("str", "The condition of the trial's block.")
