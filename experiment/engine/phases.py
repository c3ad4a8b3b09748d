"""A trial as data: a list of phases, and what came of showing them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from conditions.records import Event
from stimuli.sprites import Scene

Answers = dict[str, int]  # the side, 0 or 1, taken at each question so far


class Overlay(NamedTuple):
    name: str
    seconds: float
    scene: Scene


@dataclass(frozen=True)
class Phase:
    name: str  # its event; a phase without a name is not logged
    seconds: float | None  # None lasts until the answer
    scene: Callable[[Answers], Scene]
    asks: str = ""  # the question that left or right answers
    only: int | None = None  # the one side that counts as an answer
    needs: str = ""  # if this question was missed, a red cross takes the phase's place
    after_answer: float | None = None  # the phase ends this many seconds after its answer
    overlays: tuple[Overlay, ...] = ()  # shown in turn, from the phase's start
    border: Scene = ()
    value: str | None = None  # for the events file


@dataclass
class Shown:
    """Filled in as a trial goes, so that a broken one keeps what it had."""

    answers: Answers = field(default_factory=dict)
    rts: dict[str, float] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    late_frames: int = 0
    finished: bool = False

    def saw(self, event: str) -> bool:
        return any(logged.event == event for logged in self.events)


class Question(NamedTuple):
    """What a simulated participant is told of a screen."""

    name: str
    correct: int | None = None  # the right side or count, where there is one
