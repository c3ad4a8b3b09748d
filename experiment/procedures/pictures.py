"""A picture between the first choice and what it leads to, with a warning and a debriefing."""

from conditions.records import Planned
from experiment.engine.flow import Columns, Part
from experiment.engine.phases import Phase, Shown
from stimuli import scenes
from stimuli.sprites import Scene


class PicturesPart(Part):
    def opening(self) -> None:
        self.flow.once("warning", lambda: self.flow.tell(self.words("pictures.warning")))

    def pages(self) -> list[Scene]:
        return [scenes.page(self.words("pictures.task"))]

    def phases(self, trial: Planned, phases: list[Phase]) -> list[Phase]:
        pictures, name = self.flow.protocol.pictures, trial["columns"]["picture_id"]
        assert pictures
        first = next(place for place, phase in enumerate(phases) if phase.asks == "key1")
        picture = Phase(
            "picture",
            pictures.duration,
            lambda _: self.flow.photos[name].at(),
            needs="key1",
            border=phases[first].border,
            value=name,
        )
        return [*phases[: first + 1], picture, *phases[first + 1 :]]

    def results(self, trial: Planned, shown: Shown, columns: Columns) -> None:
        for name in ("picture", "picture_id"):
            columns[name] = trial["columns"][name] if shown.saw("picture") else None

    def closing(self) -> None:
        self.flow.tell(self.words("pictures.debriefing"))
