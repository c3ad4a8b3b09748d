"""Equipment that follows a session, such as a photodiode. The presenter tells it of each flip and answer."""

from collections.abc import Collection, Sequence

from conditions.records import Event
from experiment.rigs.rig import Press
from stimuli.sprites import STAGE_WIDTH, Box, Scene

PATCH_SIZE = 0.08


class Listener:
    """Each hook does nothing unless the listener needs it. Times are on the rig's clock."""

    def overlay(self, showing: Collection[str]) -> Scene:
        """What to draw on top of a screen on which the events of these names are showing."""
        return ()

    def on_flip(self, time: float, began: Sequence[Event]) -> None:
        """At once after every flip, with the events that began on it."""

    def on_answer(self, question: str, press: Press) -> None:
        """At once after every key press that counts."""


class Photodiode(Listener):
    """A patch in the top left corner, which is white during the chosen events and else black."""

    def __init__(self, events: Collection[str]) -> None:
        self.events = set(events)

    def overlay(self, showing: Collection[str]) -> Scene:
        colour = "#ffffff" if self.events.intersection(showing) else "#000000"
        patch = Box(PATCH_SIZE, PATCH_SIZE, colour, corner=0)
        return patch.at((PATCH_SIZE - STAGE_WIDTH) / 2, (1 - PATCH_SIZE) / 2)
