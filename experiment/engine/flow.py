"""The trial flow: running trials and screens, recording them, pausing and going on."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from conditions.records import Begin, Cell, End, Pause, Plan, Planned, Record, Step, Trial
from experiment.engine.journal_writer import JournalWriter
from experiment.engine.phases import Phase, Question, Shown
from experiment.engine.presenter import Paused, Presenter
from experiment.engine.progress import Progress
from experiment.rigs.rig import Press, Stopped
from stimuli import scenes
from stimuli.photos import Photo
from stimuli.sprites import Scene
from stimuli.words import Words

Columns = dict[str, Cell]
T = TypeVar("T")


class Part:
    """A condition's share of a session. Each hook does nothing unless the condition needs it."""

    question = ""  # its question in the quiz

    def __init__(self, flow: "Flow") -> None:
        self.flow, self.words = flow, flow.words

    def opening(self) -> None:
        """Before anything else, in every sitting."""

    def pages(self) -> list[Scene]:
        """Its instructions."""
        return []

    def phases(self, trial: Planned, phases: list[Phase]) -> list[Phase]:
        """The trial with its additions."""
        return phases

    def before_trial(self, trial: Planned, phases: list[Phase], start: float) -> None:
        """In the gap before a trial that will start at that time."""

    def results(self, trial: Planned, shown: Shown, columns: Columns) -> None:
        """Add its columns, also for a broken trial."""

    def after_trial(self, number: int, practice: bool) -> None:
        """Between trials, and once more on resuming."""

    def reminder(self) -> str:
        """What to add to the screen before trials start or go on."""
        return ""

    def closing(self) -> None:
        """After the session's last answer."""


class Flow:
    def __init__(
        self,
        presenter: Presenter,
        plan: Plan,
        photos: dict[str, Photo],
        writer: JournalWriter,
        progress: Progress,
        on_end: Callable[[], None],
    ) -> None:
        self.presenter, self.plan, self.photos = presenter, plan, photos
        self.writer, self.progress, self.on_end = writer, progress, on_end
        self.protocol = presenter.protocol
        self.words = Words(plan.words, self.protocol)
        self.parts: list[Part] = []
        self.current = (False, 0)  # whether the latest trial is practice, and its number
        self.ended = False
        self.failure: Exception | None = None  # a part's, raised once its trial is on the disk

    def record(self, record: Record) -> None:
        self.progress.add(record)
        self.writer.append(record)

    def once(
        self, name: str, step: Callable[[], Columns | None], index: int = 0, trial: int | None = None
    ) -> Columns:
        """Take the step, unless an earlier sitting completed it."""
        if (name, index) not in self.progress.steps:
            self.record(Step(name=name, index=index, trial=trial, columns=step() or {}))
        return self.progress.steps[name, index]

    def wait(self, keys: Collection[str], since: float) -> Press:
        press = self.presenter.listen(keys, since)
        assert press
        return press

    def pausable(self, screen: Callable[[], T]) -> T:
        while True:
            try:
                return screen()
            except Paused:
                self.pause()

    def pause(self) -> None:
        keys = self.protocol.keys
        if self.ended:
            raise Stopped("quit")
        self.record(Pause(reason="paused"))
        onset = self.presenter.show(scenes.page(self.words("paused")), Question("paused"))
        try:
            self.wait([keys.proceed], onset)
        except Paused:
            raise Stopped("quit from the pause screen") from None

    def ask(self, scene: Scene, keys: Collection[str], question: Question) -> str:
        return self.pausable(lambda: self.wait(keys, self.presenter.show(scene, question))).key

    def tell(self, text: str, illustration: Scene = ()) -> None:
        scene = scenes.page(text, illustration) + scenes.hint(self.words("next"))
        self.ask(scene, [self.protocol.keys.proceed], Question("page"))

    def choose(self, scene: Scene, question: Question) -> int:
        """The side that is taken."""
        sides = self.presenter.sides
        return sides.index(self.ask(scene + scenes.hint(self.words("choose")), sides, question))

    def announce(self, text: str) -> None:
        """The screen before trials start or go on."""

        def screen() -> None:  # worded anew after a pause, which restarts a count of tones
            scene = scenes.page("\n\n".join(filter(None, [text, *(part.reminder() for part in self.parts)])))
            onset = self.presenter.show(scene + scenes.hint(self.words("next")), Question("page"))
            self.wait([self.protocol.keys.proceed], onset)

        self.pausable(screen)

    def open(self) -> None:
        if broken := self.progress.open_trial:
            columns = broken.columns | {"interrupted": 1}
            self.record(Trial(trial=broken.trial, practice=broken.practice, columns=columns))
        for part in self.parts:
            part.opening()

    def trial(
        self,
        number: int,
        practice: bool,
        trial: Planned,
        phases: list[Phase],
        results: Callable[[Shown], Columns],
    ) -> None:
        """Show and record one trial. A pause breaks it off at once."""
        for part in self.parts:
            phases = part.phases(trial, phases)
        shown = Shown()
        planned = self.progress.as_planned(trial)
        self.current = (practice, number)
        self.record(Begin(trial=number, practice=practice, columns=planned))
        paused = False
        try:
            start = self.presenter.get_ready(phases)
            for part in self.parts:
                part.before_trial(trial, phases, start)
            self.presenter.play(phases, shown)
        except Paused:
            paused = True
        finally:
            columns = planned | results(shown) | {"late_frames": shown.late_frames}
            for part in self.parts:
                part.results(trial, shown, columns)
            columns["interrupted"] = int(not shown.finished or bool(self.failure))
            if shown.events:
                self.record(Trial(trial=number, practice=practice, columns=columns, events=shown.events))
        if self.failure:
            raise self.failure
        if paused:
            self.pause()

    def instruct(self, pages: Sequence[Scene]) -> None:
        keys, place = self.protocol.keys, 0
        pages = [*pages, *(page for part in self.parts for page in part.pages())]
        while place < len(pages):
            hint = scenes.hint(self.words("next_or_back" if place else "next"))
            key = self.ask(pages[place] + hint, [keys.proceed, keys.left], Question("page"))
            place = place + 1 if key == keys.proceed else max(0, place - 1)

    def quiz(self, questions: Sequence[str], pages: Sequence[Scene]) -> Columns:
        """Repeat it, with the instructions, until every answer is right."""
        questions = [*questions, *filter(None, (part.question for part in self.parts))]
        attempts = 0
        while True:
            attempts += 1
            self.tell(self.words("quiz.start"))
            passed = True
            for place, name in enumerate(questions):
                text, *answers = self.words.question(name)
                side = (place * (place + 1) // 2 + attempts) % 2  # neither one side nor alternating
                scene = scenes.page(text, scenes.options(answers[side], answers[1 - side]))
                passed &= self.choose(scene, Question("quiz", side)) == side
            if passed:
                return {"attempts": attempts}
            self.tell(self.words("quiz.again"))
            self.instruct(pages)

    def end(self, rewards: int, goodbye: str) -> None:
        bonus = round(rewards * self.protocol.bonus.per_reward, 4)
        self.record(End(rewards=rewards, bonus=bonus))
        self.ended = True
        self.on_end()
        for part in self.parts:
            part.closing()
        self.tell(self.words(goodbye, rewards=rewards, bonus=self.words.money(bonus)))
