"""Pictures between a choice and the state that it leads to: their settings, columns and schedule."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal

import numpy as np

from conditions.column import BLOCK_CONDITION, Column
from conditions.condition import Arrays, Condition, Drawn, EffectHelp, Factor, Outline, Played
from conditions.prose import series
from conditions.settings import Seconds, setting

BlockName = Literal["neutral", "common-positive", "rare-positive", "common-threat", "rare-threat"]
PICTURE_KINDS = ("neutral", "positive", "threat")
NEEDS_BLOCKS = "a neutral block of pictures, and another. Add [pictures], or try --set pictures=true"


def williams_orders(blocks: int) -> np.ndarray:
    """[order, place]: each block stands in each place, and follows each other block, equally often."""
    # The first order is 0, 1, -1, 2, -2 and so on, and each further one adds 1 to it, round the circle.
    first = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(blocks)]
    square = (np.array(first) + np.arange(blocks)[:, None]) % blocks
    if blocks % 2:  # an odd number is balanced only with each order's reverse
        return np.vstack([square, square[:, ::-1]])
    return square


def picture_kind(block: str, transition: str) -> str:
    """The kind that a block's name puts on its transition; every other transition shows a neutral one."""
    shown_on, _, kind = block.partition("-")
    return kind if shown_on == transition else "neutral"


def deck(rng: np.random.Generator, names: Sequence[str]) -> Iterator[str]:
    """The names in random order, over and over: none repeats before all have been dealt."""
    last = None
    while True:
        order = rng.permutation(len(names))
        if order[0] == last:  # or one picture would come twice in a row
            order = order[::-1]
        for index in order:
            yield names[index]
        last = order[-1]


class Pictures(Condition):
    """A picture on each transition, whose kind depends on the block."""

    duration: Seconds = setting(1.0, "Seconds for the picture, rounded to whole frames.")
    conditions: list[BlockName] = setting(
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

    columns: ClassVar = {
        "condition": BLOCK_CONDITION,
        "picture": Column(
            "str", "The kind of picture shown before the second state.", PICTURE_KINDS, seen_in="picture"
        ),
        "picture_id": Column("str", "Which picture that was.", seen_in="picture"),
    }
    events: ClassVar = ("picture",)
    path_settings: ClassVar = ("folder",)
    effect_help: ClassVar = {
        "picture": EffectHelp(
            "gamma x2 by picture=threat", "doubled on trials with that kind of picture", NEEDS_BLOCKS
        ),
        "condition": EffectHelp(
            "beta_mb x0.5 by condition=rare-threat", "halved in that block of pictures", NEEDS_BLOCKS
        ),
    }

    @property
    def kinds(self) -> list[str]:
        """The kinds of picture that these blocks show, neutral first."""
        return sorted({"neutral", *(name.split("-")[-1] for name in self.conditions)})

    def screen_durations(self) -> dict[str, float]:
        return {"duration": self.duration}

    def block_orders(self) -> int:
        return len(williams_orders(len(self.conditions)))

    def ordered(self, order: np.ndarray) -> np.ndarray:
        """[person, block]: the index of each block's condition."""
        orders = williams_orders(len(self.conditions))
        return orders[order % len(orders)]

    def block_of_each(self, trials: int) -> np.ndarray:
        return np.arange(trials) * len(self.conditions) // trials

    def block_starts(self, trials: int) -> list[int]:
        last_trials = np.flatnonzero(np.diff(self.block_of_each(trials)))
        return (last_trials + 1).tolist()

    def factors(self) -> dict[str, Factor]:
        if "neutral" not in self.conditions:
            return {}
        others = sorted(set(self.conditions) - {"neutral"})
        # A kind of picture is tested in the block that shows the most of them: common before rare.
        contrasts: dict[str, tuple[str, str]] = {}
        for kind in self.kinds[1:]:
            contrasts[kind] = (min(name for name in others if name.endswith(kind)), "neutral")
        return {
            "picture": Factor(levels=self.kinds, regression="images", contrasts=contrasts),
            "condition": Factor(levels=["neutral", *others], regression="images"),
        }

    def draw(self, rng: np.random.Generator, outline: Outline) -> Drawn:
        names = ["neutral" if outline.practice else name for name in self.conditions]
        kinds = np.array([[picture_kind(name, "common"), picture_kind(name, "rare")] for name in names])
        block = self.ordered(outline.order)[:, self.block_of_each(outline.trials)]  # [person, trial]
        return Drawn({"condition": np.array(names)[block], "picture": kinds[block, outline.rare.astype(int)]})

    def simulate(self, rng: np.random.Generator, played: Played) -> Arrays:
        return {
            "picture": np.ma.masked_where(played.missed_first_stage, played.columns["picture"], copy=False)
        }

    def methods_text(self) -> str:
        source = {"oasis": "An OASIS picture", "stand-ins": "A placeholder picture", "folders": "A picture"}
        return (
            f"{source[self.source]} showed for {self.duration:g} s between a choice and the next state. "
            f"The blocks, in counterbalanced order, were {series(self.conditions)}; a name says which "
            "transition showed which kind of picture, and every other transition showed a neutral one."
        )
