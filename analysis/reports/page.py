"""One self-contained HTML page of text, tables and figures, which every report fills."""

import base64
import io
import math
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from analysis.support.output import table_text
from analysis.support.results_folder import save_results

# Okabe and Ito's colours, which stay apart under colour blindness.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
SKY = "#56B4E9"
PINK = "#CC79A7"
COLOURS = (BLUE, ORANGE, GREEN, RED, SKY, PINK)
GREY = "#777777"
STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "twostep",  # the same figure gives the same file
    "text.parse_math": False,  # a $ in a user's label stays a $
}
styled = matplotlib.rc_context  # decorate whatever draws with @styled(STYLE)

TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("analysis.reports"), autoescape=True)


def new_figure(width: float = 9, height: float = 3) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def panels(count: int, in_a_row: int, height: float) -> tuple[Figure, list[Axes]]:
    """A figure with a grid of panels, each of this height in inches."""
    columns = min(count, in_a_row)
    rows = math.ceil(count / columns)
    figure = new_figure(min(9, 1 + 3.5 * columns), 0.4 + height * rows)
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def cell_text(value: Any) -> str:
    if pd.isna(value):
        return ""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.api.types.is_float(value):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:z.3g}"
    return str(value)


@dataclass
class Page:
    title: str
    subtitle: str = ""
    blocks: list[dict[str, Any]] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    figures: dict[str, str] = field(default_factory=dict)
    files: dict[str, str | bytes] = field(default_factory=dict)  # others to save beside the page, by name

    def heading(self, text: str) -> None:
        self.blocks.append({"kind": "heading", "text": text})

    def text(self, text: str, tone: str = "plain") -> None:
        """A paragraph. The tones "good" and "warning" put it in a coloured box."""
        self.blocks.append({"kind": "text", "text": text, "tone": tone})

    def table(
        self,
        table: pd.DataFrame,
        file: str = "",
        caption: str = "",
        folded: bool = False,
        numbers: Container[str] = (),
    ) -> None:
        """With `file`, such as "regressions/stay.csv", it is saved too. A folded one opens on a click.

        `numbers` names columns of text to align as numbers.
        """
        if file:
            self.tables[file] = table
        self.blocks.append(
            {
                "kind": "table",
                "caption": caption,
                "folded": folded,
                "header": list(table),
                "numeric": [dtype.kind in "iuf" or name in numbers for name, dtype in table.dtypes.items()],
                "rows": [[cell_text(value) for value in row] for row in table.itertuples(index=False)],
            }
        )

    @styled(STYLE)
    def figure(self, figure: Figure, name: str, caption: str = "") -> None:
        """It is saved too, as figures/NAME.svg."""
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
        self.figures[name] = svg.getvalue()
        encoded = base64.b64encode(svg.getvalue().encode()).decode()
        self.blocks.append({"kind": "figure", "svg": encoded, "caption": caption})

    def html(self) -> str:
        return TEMPLATES.get_template("page.html").render(page=self)

    def save(self, folder: Path, *, move_foreign: bool = False) -> Path:
        """Returns the report's path. Only twostep's own files are replaced: see `save_results`."""
        contents = {name: table_text(table) for name, table in self.tables.items()} | self.files
        contents |= {f"figures/{name}.svg": svg for name, svg in self.figures.items()}
        contents["report.html"] = self.html()
        files = {name: text.encode() if isinstance(text, str) else text for name, text in contents.items()}
        return save_results(folder, files, move_foreign) / "report.html"
