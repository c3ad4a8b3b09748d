"""The four reward probabilities over the trials: random walks, or a lab's own."""

import re
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from conditions.errors import UserError
from conditions.files import read_text
from conditions.settings import Settings, Share, setting


class Walks(Settings):
    """The reward probabilities of the four second-stage pictures."""

    sd: Share = setting(0.025, "The SD of each trial's Gaussian step.")
    low: Share = setting(0.25, "The lower bound, at which a walk reflects.")
    high: Share = setting(0.75, "The upper bound.")
    file: str = setting(
        "", "Or a CSV of walks for everyone: a row a trial; state 1's two pictures, then state 2's."
    )
    # The file's content travels with the protocol, so that a changed file is a changed design.
    values: list[tuple[Share, Share, Share, Share]] = Field(default=[])

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low >= self.high:
            raise ValueError("walks.low must be below walks.high")
        return self

    def draw(self, rng: np.random.Generator, people: int, trials: int, practice: bool) -> np.ndarray:
        """[person, trial, state, choice]"""
        if self.values and not practice:
            return np.broadcast_to(np.reshape(self.values[:trials], (trials, 2, 2)), (people, trials, 2, 2))
        width = self.high - self.low
        steps = rng.standard_normal((people, trials, 2, 2), np.float32) * self.sd
        steps[:, 0] = rng.uniform(0, width, (people, 2, 2))
        # Steps are symmetric, so folding a free walk into the bounds is the same as reflecting each step.
        free = steps.cumsum(axis=1)
        return self.low + np.abs(free - 2 * width * np.rint(free / (2 * width)))


def read_walks(path: Path) -> list[list[float]]:
    """Four probabilities a row, after any title and header, with or without a leading trial number."""
    lines = read_text(path).splitlines()
    separator = "[;\t]" if any(re.search("[;\t]", line) for line in lines) else ","
    rows: list[list[float]] = []
    places: list[int] = []  # of the first row's filled cells, which every row must match
    for number, line in enumerate(lines, 1):
        cells = [cell.strip().strip('"').replace(",", ".") for cell in re.split(separator, line)]
        filled = [place for place, cell in enumerate(cells) if cell]
        cells = [cells[place] for place in filled]
        is_number = [bool(re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", cell)) for cell in cells]
        if not cells or not (rows or any(is_number)):
            continue
        places = places or filled
        whole = all(is_number) and filled == places and filled[-1] - filled[0] < len(filled)
        values = [float(cell) for cell in cells] if whole else []
        if len(values) == 5 and values[0] == len(rows) + 1:
            values = values[1:]
        if len(values) != 4 or not all(0 <= value <= 1 for value in values):
            raise UserError(
                f"{path}, line {number}: {line.strip()[:60]!r} is not four probabilities from 0 to 1, "
                "in the same columns as the other rows. "
                "Give one row a trial, in order; a first column may number the trials from 1."
            )
        rows.append(values)
    if not rows:
        raise UserError(f"{path} holds no walks. Give one row a trial, with four probabilities.")
    return rows
