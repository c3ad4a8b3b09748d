"""Pictures between a choice and the state that it leads to: their settings and their schedule."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from conditions.settings import Addition, Drawn, Layout, Seconds, setting

Condition = Literal["neutral", "common-positive", "rare-positive", "common-threat", "rare-threat"]


def block_orders(blocks: int) -> np.ndarray:
    """Williams's design: each block stands in each place, and follows each other block, equally often."""
    first = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(blocks)]
    square = (np.array(first) + np.arange(blocks)[:, None]) % blocks
    return np.vstack([square, square[:, ::-1]]) if blocks % 2 else square


def picture_kinds(condition: np.ndarray, transition: np.ndarray) -> np.ndarray:
    """The kind that a condition's name puts on its transition; every other transition shows a neutral one."""
    shown_on, _, kind = np.moveaxis(np.char.partition(condition, "-"), -1, 0)
    return np.where(shown_on == transition, kind, "neutral")


def deck(rng: np.random.Generator, names: Sequence[str]) -> Iterator[str]:
    """The names in random order, over and over: none repeats before all have been dealt."""
    last = None
    while True:
        order = rng.permutation(len(names))
        for last in order[::-1] if order[0] == last else order:  # noqa: B020
            yield names[last]


class Pictures(Addition):
    """A picture on each transition, whose kind depends on the block."""

    duration: Seconds = setting(1.0, "Seconds for the picture, rounded to whole frames.")
    conditions: list[Condition] = setting(
        ["neutral", "common-positive", "rare-positive", "common-threat", "rare-threat"],
        "One block each, in counterbalanced order. A name says which transition shows which kind.",
        min_length=1,
        max_length=50,
    )
    source: Literal["folders", "oasis", "stand-ins"] = setting(
        "folders",
        '"folders": positive/, threat/ and neutral/ in the folder below. "oasis": OASIS.csv and images/ '
        'there. "stand-ins": marked placeholders, even for a real participant.',
    )
    folder: str = setting("stimuli", "Where the pictures are, from the study folder.")
    positive_valence_min: float = setting(5.5, "OASIS: a positive picture's lowest valence (1 to 7).")
    threat_valence_max: float = setting(2.5, "OASIS: a threat picture's highest valence.")
    arousal_min: float = setting(4.0, "OASIS: the lowest arousal of both.")
    arousal_match: float = setting(0.2, "OASIS: they are chosen in pairs this close in arousal.", ge=0)
    neutral_valence_min: float = setting(3.7, "OASIS: a neutral picture's lowest valence.")
    neutral_valence_max: float = setting(4.5, "OASIS: its highest valence.")
    neutral_arousal_max: float = setting(3.0, "OASIS: its highest arousal.")
    nudes: bool = setting(False, "OASIS: allow its nudes.")

    @property
    def kinds(self) -> list[str]:
        """The kinds of picture that these conditions show."""
        return sorted({"neutral", *(name.split("-")[-1] for name in self.conditions)})

    def ordered(self, order: np.ndarray) -> np.ndarray:
        """[person, block]: the index of each block's condition."""
        return block_orders(len(self.conditions))[order]

    def blocks(self, trials: int) -> np.ndarray:
        return np.arange(trials) * len(self.conditions) // trials

    def block_starts(self, trials: int) -> list[int]:
        return (np.flatnonzero(np.diff(self.blocks(trials))) + 1).tolist()

    def draw(self, rng: np.random.Generator, layout: Layout) -> Drawn:
        names = np.array(["neutral"] * len(self.conditions) if layout.practice else self.conditions)
        index = self.ordered(layout.order)[:, self.blocks(layout.rare.shape[1])]
        kinds = picture_kinds(names[:, None], np.array(["common", "rare"]))
        return Drawn(columns={"condition": names[index], "picture": kinds[index, layout.rare.astype(int)]})
