"""The four reward probabilities over the trials: random walks, or a lab's own."""

import re
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from conditions.errors import UserError
from conditions.files import Rows, read_rows
from conditions.settings import Settings, Share, setting

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})? ?%?")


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
    walks: list[list[float]] = []
    first_row: dict[int, float | None] = {}  # every row must fill the same columns as this one
    for line, row in enumerate(read_rows(path, _count_numbers), 1):
        filled = {column: _number(cell) for column, cell in enumerate(row) if cell.strip()}
        numbers = [number for number in filled.values() if number is not None]
        is_heading = not walks and len(numbers) <= 1 and None in filled.values()
        if not filled or is_heading:
            continue
        while len(filled) > 4 and filled[max(filled)] is None:  # a remark beside the numbers
            filled.popitem()
        first_row = first_row or filled
        side_by_side = max(filled) - min(filled) + 1 == len(filled)
        in_place = side_by_side and filled.keys() == first_row.keys() and len(numbers) == len(filled)
        first_trial = first_row[min(first_row)]
        if len(numbers) == 5 and first_trial in (0, 1) and numbers[0] - len(walks) == first_trial:
            numbers = numbers[1:]
        if not in_place or len(numbers) != 4 or not all(0 <= number <= 1 for number in numbers):
            raise UserError(
                f"{path}, line {line}: {' | '.join(row)[:60]!r} is not four probabilities from 0 to 1, "
                "in the same columns as the other rows. "
                "Give one row a trial, in order; a first column may number the trials."
            )
        walks.append(numbers)
    if not walks:
        raise UserError(f"{path} holds no walks. Give one row a trial, with four probabilities.")
    return walks


def _number(cell: str) -> float | None:
    text = cell.strip()
    if not NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", ".").rstrip(" %"))
    return number / 100 if text.endswith("%") else number


def _count_numbers(rows: Rows) -> int:
    return sum(_number(cell) is not None for row in rows for cell in row)
