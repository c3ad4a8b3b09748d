"""Numerical Stroop load in the trial: a cue, digits beside the first stage, and a probe at the end."""

from dataclasses import replace

from conditions.records import Planned
from experiment.engine.flow import Columns, Part
from experiment.engine.phases import Answers, Overlay, Phase, Shown
from stimuli import scenes
from stimuli.sprites import GREEN, RED, Scene, Text


class StroopPart(Part):
    question = "stroop"

    def pages(self) -> list[Scene]:
        pair = scenes.pair(scenes.EXAMPLE_FRACTALS[:2], y=-0.1)
        digits = scenes.digits([3, 8], bigger_side=0, y=-0.1)
        example = Text(self.words("stroop.example"), width=0.6, height=0.3).at(0, -0.1)
        return [
            scenes.page(self.words("stroop.digits"), pair + digits + scenes.BORDER),
            scenes.page(self.words("stroop.probe"), digits + example),
        ]

    def phases(self, trial: Planned, phases: list[Phase]) -> list[Phase]:
        stroop, words = self.flow.protocol.stroop, self.words
        assert stroop
        if not trial["columns"]["load"]:
            cue = Phase("cue", stroop.cue, lambda _: scenes.banner(words("stroop.cue_free")), value="free")
            # Two waits, so that they round to frames as the probe and its feedback do.
            waits = [Phase("", time, lambda _: scenes.FIXATION) for time in (stroop.probe, stroop.feedback)]
            return [cue, *phases, *waits]

        def probe(answers: Answers) -> Scene:
            return scenes.banner(words(f"stroop.{trial['probe']}"))

        def feedback(answers: Answers) -> Scene:
            if answers.get("probe_key") == trial["probe_side"]:
                return scenes.banner(words("right"), GREEN)
            return scenes.banner(words("wrong" if "probe_key" in answers else "too_slow"), RED)

        overlays = (
            Overlay("digits", stroop.digits, scenes.digits(trial["digits"], trial["bigger_side"])),
            Overlay("mask", stroop.mask, scenes.MASKS),
        )
        loaded = [
            Phase("cue", stroop.cue, lambda _: scenes.banner(words("stroop.cue_load")), value="load"),
            *(replace(phase, overlays=overlays) if phase.name == "stage1" else phase for phase in phases),
            Phase("probe", stroop.probe, probe, asks="probe_key", value=trial["probe"]),
            Phase("feedback", stroop.feedback, feedback),
        ]
        return [replace(phase, border=scenes.BORDER) for phase in loaded]

    def results(self, trial: Planned, shown: Shown, columns: Columns) -> None:
        correct = shown.answers.get("probe_key") == trial["probe_side"]
        columns["stroop_correct"] = int(correct) if shown.saw("feedback") else None
