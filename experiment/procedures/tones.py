"""Tone counting: a trial's tones in one buffer, the sound check, and the typed counts."""

import secrets

from conditions.errors import UserError
from conditions.records import Event, Planned
from conditions.tones import HIGH
from experiment.engine.flow import Columns, Flow, Part
from experiment.engine.phases import Phase, Question, Shown
from stimuli import scenes
from stimuli.sound import tone_buffer
from stimuli.sprites import GREY, Box, Scene, Text

LONGEST_COUNT = 5  # digits
CHECK_DELAY = 0.4  # seconds from a sound check's screen to its tone
SOUND_LOST = (
    "The sound stopped working, so the session was stopped. Check the speakers or headphones, and give "
    "the same command again to resume."
)


class TonesPart(Part):
    def __init__(self, flow: Flow) -> None:
        super().__init__(flow)
        assert flow.protocol.tones
        self.settings, self.rig = flow.protocol.tones, flow.presenter.rig
        self.counts = flow.plan.blocks[0]["trials"][0]["counts_tones"]  # the single group does not
        self.question = "tones" if self.counts else ""
        self.playing: list[tuple[float, bool]] = []
        self.start = 0.0

    def play(self, tones: list[tuple[float, bool]], start: float) -> None:
        sound = self.flow.protocol.sound
        self.rig.play(
            tone_buffer(tones, self.settings, self.rig.sample_rate, sound.volume), start - sound.latency
        )

    def sounded(self, scene: Scene, high: bool, keys: list[str], question: Question) -> str:
        """Show a screen, play one tone, and take a key after it."""

        def screen() -> str:
            start = self.flow.presenter.show(scene) + CHECK_DELAY
            self.play([(0, high)], start)
            self.flow.presenter.put(question, start)
            try:
                return self.flow.wait(keys, since=start).key
            finally:
                self.rig.end_sound()

        return self.flow.pausable(screen)

    def opening(self) -> None:
        flow, words = self.flow, self.words
        if not (self.counts and flow.protocol.instructions and self.settings.sound_check):
            return
        sides = list(flow.presenter.sides)
        which = scenes.page(words("tones.which"), scenes.options(words("tones.low"), words("tones.high")))
        which += scenes.hint(words("choose"))
        flow.tell(words("tones.check"))
        while True:
            for high, text in [(False, "tones.this_is_low"), (True, "tones.this_is_high")]:
                page = scenes.page(words(text)) + scenes.hint(words("next"))
                self.sounded(page, high, [flow.protocol.keys.proceed], Question("page"))
            # Unseeded, since a seed's order could be learnt by failing; it leaves no mark on the data.
            pitches = [place % 2 for place in range(self.settings.sound_check)]
            secrets.SystemRandom().shuffle(pitches)
            if all(self.sounded(which, bool(x), sides, Question("quiz", x)) == sides[x] for x in pitches):
                return
            flow.tell(words("tones.check_again"))

    def pages(self) -> list[Scene]:
        return [scenes.page(self.words("tones.task", block=self.settings.block))] * self.counts

    def before_trial(self, trial: Planned, phases: list[Phase], start: float) -> None:
        onsets = self.flow.presenter.onsets(phases)
        self.start, self.playing = (
            start,
            [
                (onsets[stage] + slot * self.settings.slot, tone == HIGH)
                for stage, slots in zip(("stage1", "stage2"), trial["tones"], strict=True)
                for slot, tone in enumerate(slots)
                if tone
            ],
        )
        if self.playing:
            self.play(self.playing, start)

    def results(self, trial: Planned, shown: Shown, columns: Columns) -> None:
        playing, self.playing = self.playing, []
        if not playing:
            return
        playback, clock = self.rig.end_sound(), self.flow.presenter.session_time
        if not shown.finished or playback.started is None:
            columns |= {"tones_high": None, "tones_low": None}
            self.flow.failure = UserError(SOUND_LOST) if shown.finished else None
            return
        for onset, high in playing:
            shown.events.append(
                Event(
                    event="tone_high" if high else "tone_low",
                    onset=clock(playback.started + self.flow.protocol.sound.latency + onset),
                    duration=self.settings.duration,
                    planned_onset=clock(self.start + onset),
                    planned_duration=self.settings.duration,
                )
            )
        if playback.dropouts:
            shown.events.append(
                Event(event="sound_dropout", onset=clock(self.start), value=str(playback.dropouts))
            )

    def type_count(self) -> int:
        flow, words, typed = self.flow, self.words, ""
        keys = [*"0123456789", "backspace", "return", flow.protocol.keys.proceed]

        def screen() -> Scene:
            box = Box(0.4, 0.16, GREY).at(0, -0.05) + Text(typed + "_", size=0.08).at(0, -0.05)
            return scenes.page(words("tones.count"), box) + scenes.hint(words("tones.typing"))

        # Keys count from the first screen on, so that quick typing loses none.
        since = flow.presenter.show(screen(), Question("count", heard := flow.progress.high_tones))
        while True:
            key = flow.wait(keys, since).key
            if key.isdigit() or key == "backspace":
                typed = (typed + key)[:LONGEST_COUNT] if key.isdigit() else typed[:-1]
            elif typed:
                answers = scenes.options(words("tones.change"), words("tones.keep"))
                if flow.choose(
                    scenes.page(words("tones.confirm", count=int(typed)), answers), Question("quiz", 1)
                ):
                    return int(typed)
                typed, since = "", flow.presenter.show(screen(), Question("count", heard))
            flow.presenter.show(screen())

    def after_trial(self, number: int, practice: bool) -> None:
        flow = self.flow
        last = number == (flow.protocol.practice_trials if practice else flow.protocol.trials)
        due = last or (not practice and number % self.settings.block == 0)
        # After a cut the count may be forgotten, so it is not asked for.
        if not (self.counts and due) or flow.progress.just_cut:
            return
        heard = flow.progress.high_tones

        def count() -> Columns:
            typed = flow.pausable(self.type_count)
            if practice:
                flow.tell(self.words("tones.practice_result", heard=heard, count=typed))
            return {"tones_reported": typed}

        flow.once("practice count" if practice else "count", count, number, None if practice else number)

    def reminder(self) -> str:
        if not self.counts:
            return ""
        progress = self.flow.progress
        goes_on = not progress.just_cut and progress.done[False] % self.settings.block
        return self.words("tones.keep_counting" if goes_on else "tones.restart")
