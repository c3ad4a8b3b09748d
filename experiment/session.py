"""One sitting, from the checks before the window opens to the report after it has closed."""

import getpass
import hashlib
import platform
import secrets
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock
import platformdirs

from conditions.errors import UserError
from conditions.journal import Journal, find_journals
from conditions.plan import draw_plan
from conditions.protocol import Protocol, design_differences, load_protocol
from conditions.records import End, Kind, Note, Pause, Plan, Resume, Start
from conditions.study import SessionId, Study, checked_label
from experiment import checks
from experiment.background import Background
from experiment.enrolment import assign, check_resume, session_to_resume
from experiment.flow import Flow
from experiment.frames import FrameGrid
from experiment.journal_writer import JournalWriter
from experiment.pictures import PicturesPart
from experiment.presenter import Presenter
from experiment.progress import Progress
from experiment.revaluation import run_revaluation
from experiment.rig import Rig, Stopped
from experiment.stroop import StroopPart
from experiment.tones import TonesPart
from experiment.two_step import run_two_step
from experiment.virtual_rig import VirtualRig
from stimuli.photos import Photo, load_photos
from stimuli.picture_sets import choose_pictures
from stimuli.words import load_words

PARTS = {"pictures": PicturesPart, "stroop": StroopPart, "tones": TonesPart}  # each adds to those before
REPORT_SECONDS = 60  # after which the report is made here instead


@dataclass
class Request:
    """What the experimenter asks for."""

    study: Path
    participant: str
    session: str = ""
    group: str | None = None
    seed: int | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    windowed: bool = False
    agent: str = ""
    headless: bool = False
    pilot: bool = False
    station: str = ""
    experimenter: str = ""
    note: str = ""
    take_over: bool = False
    say: Callable[[str], None] = print
    confirm: Callable[[str], bool] = lambda question: True

    @property
    def who(self) -> SessionId:
        session = self.session and checked_label(self.session, "session")
        return SessionId(checked_label(self.participant, "participant ID"), session)

    @property
    def kind(self) -> Kind:
        return "simulated" if self.agent else "pilot" if self.pilot else "real"

    def signature(self) -> dict[str, Any]:
        return {
            "time": datetime.now().astimezone(),
            "station": self.station or platform.node(),
            "experimenter": self.experimenter or getpass.getuser(),
            "note": self.note,
        }


@dataclass
class Prepared:
    """Everything that a sitting needs, gathered before any window opens."""

    request: Request
    study: Study
    protocol: Protocol  # the design as the session began; equipment and analysis as they are now
    opening: Start | Resume
    start: Start
    plan: Plan
    journal: Journal | None  # of the earlier sittings
    photos: dict[str, Photo]
    font: Path


def prepare(request: Request) -> Prepared:
    study, who = Study(request.study), request.who
    protocol = load_protocol(study.root, request.overrides)
    if request.headless and not request.agent:
        raise UserError("--headless has no keyboard. Add --agent istl, so that a model presses the keys.")
    checks.check_disk(study)
    checks.check_analysis(study, protocol)
    journals = find_journals(study)
    journal = session_to_resume(journals, who, request.kind)
    words, signature = load_words(study.words_file), request.signature()
    versions = {name: version(name) for name in ("twostep", "psychopy", "psychtoolbox", "numpy")}
    signature["versions"] = versions | {"python": platform.python_version(), "system": platform.platform()}
    chosen: dict[str, list[str]] = {}

    if journal:
        check_resume(journal, signature["station"], request.take_over, request.group, request.seed)
        start, plan = journal.start, journal.plan
        if not request.confirm(f"{who} started at {start.time:%Y-%m-%d %H:%M} and did not finish. Resume?"):
            raise UserError("Nothing was changed. Choose another ID for a new participant.")
        changes = design_differences(start.protocol, protocol) + ["words.toml"] * (words != plan.words)
        warnings = [f"{', '.join(changes)} changed since this session began. It goes on as it began."] * bool(
            changes
        )
        if start.versions["twostep"] != versions["twostep"]:
            warnings.append(
                f"This session began under twostep {start.versions['twostep']}, whose schedule it keeps."
            )
        opening: Start | Resume = Resume(**signature, warnings=warnings)
        current = {name: getattr(protocol, name) for name in ("display", "sound", "analysis")}
        protocol = start.protocol.model_copy(update=current)
        plan = plan.model_copy(update={"words": words | plan.words})
    else:
        seed = secrets.randbits(32) if request.seed is None else request.seed
        earlier = [other.start for other in journals.values() if 1 in other.parts]
        group, order = assign(protocol, earlier, who, request.kind, signature["station"], seed, request.group)
        if protocol.pictures:
            chosen = choose_pictures(study.root, protocol.pictures, simulated=bool(request.agent))
        plan = draw_plan(protocol, seed, group, order, chosen).model_copy(update={"words": words})
        particulars = {"kind": request.kind, "agent": request.agent, "group": group, "order": order}
        opening = start = Start(**signature, **who._asdict(), **particulars, seed=seed, protocol=protocol)

    photos = {}
    if protocol.pictures:
        shown = {t["columns"]["picture_id"] for block in plan.practice + plan.blocks for t in block["trials"]}
        names = shown.union(*chosen.values())
        photos = load_photos(study.root / protocol.pictures.folder, names, keep=shown)
    font = checks.checked_font(study, protocol, plan.words)
    return Prepared(request, study, protocol, opening, start, plan, journal, photos, font)


@contextmanager
def stopping_on_signals(rig: Rig) -> Iterator[None]:
    """Ctrl-C stops the session where it next waits, never in the middle of saving. A second one forces it."""
    numbers = [signal.SIGINT, signal.SIGTERM] * (threading.current_thread() is threading.main_thread())
    before = {number: signal.getsignal(number) for number in numbers}

    def stop(number: int, frame: object) -> None:
        rig.stop_reason = "Ctrl-C" if number == signal.SIGINT else "the program was told to end"
        signal.signal(number, before[signal.Signals(number)])

    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def conduct(ready: Prepared, make_rig: Callable[[], Rig], on_end: Callable[[], None] = lambda: None) -> str:
    """Run the session on a rig. Returns why it stopped, or "" if it finished."""
    protocol, journal, opening = ready.protocol, ready.journal, ready.opening
    agent = None
    if ready.start.agent:
        from experiment.agent import Agent

        agent = Agent(ready.start, ready.study.priors_file(protocol.analysis.priors))
    progress = Progress(repeats_broken=bool(protocol.revaluation))
    for record in [*journal.records, opening] if journal else []:
        progress.add(record)

    with ExitStack() as stack:
        rig = stack.enter_context(closing(make_rig()))
        stack.enter_context(stopping_on_signals(rig))
        if ready.plan.blocks[0]["trials"][0].get("counts_tones"):
            rig.open_speaker(protocol.sound.device)
        grid = FrameGrid(rig)
        opening.hardware = rig.hardware | {"refresh_rate": grid.rate, "vertical_sync": grid.synced}
        opening.warnings += checks.screen_warnings(grid, protocol)
        for warning in opening.warnings:
            ready.request.say(warning)
        part = f"part-{max(journal.parts) + 1 if journal else 1}"
        writer = stack.enter_context(closing(JournalWriter(ready.study, ready.request.who, part)))
        writer.append(opening, *[ready.plan] * (not journal))

        elapsed = max(progress.last_time, (opening.time - ready.start.time).total_seconds())
        flow = Flow(
            Presenter(rig, grid, protocol, elapsed), ready.plan, ready.photos, writer, progress, on_end
        )
        flow.parts = [part(flow) for name, part in PARTS.items() if getattr(protocol, name)]
        if agent:
            flow.presenter.responder = partial(agent.respond, flow)
        try:
            flow.open()
            (run_revaluation if protocol.revaluation else run_two_step)(flow)
        except Exception as error:
            if not flow.ended:
                flow.record(Pause(reason=str(error) or type(error).__name__))
            if not isinstance(error, Stopped):
                raise
            return "" if flow.ended else str(error)
    return ""


@contextmanager
def running_alone(request: Request) -> Iterator[None]:
    """Refuse a second run of one session on this computer. The lock is local: shared folders break locks."""
    key = hashlib.sha256(f"{request.study.resolve()} {request.who.stem.lower()}".encode()).hexdigest()[:16]
    lock = filelock.FileLock(platformdirs.user_cache_path("twostep", ensure_exists=True) / f"{key}.lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(f"A session of {request.who} is running on this computer. Use its window.") from None
    try:
        yield
    finally:
        lock.release()


def wrap_up(ready: Prepared, reporter: Background | None) -> None:
    """The journal is safe whatever happens here, so a failure is only reported."""
    if reporter and reporter.finish(REPORT_SECONDS):
        return
    try:
        from analysis.derive import derive

        derive(ready.study, ready.request.who, ready.protocol.analysis)
    except Exception as error:
        ready.request.say(f"The data is saved, but a table or the report is not: {error}")
        ready.request.say(f'To make them again: twostep rebuild "{ready.study.root}"')


def run_session(request: Request) -> bool:
    """Start or resume the session. Returns whether it finished."""
    with running_alone(request):
        ready = prepare(request)
        study, who, protocol, say = ready.study, request.who, ready.protocol, request.say
        group = f", group {ready.start.group}" if ready.start.group else ""
        say(f"{'Resuming' if ready.journal else 'Starting'} {who}{group}.")
        helpers: dict[str, Background] = {}

        def make_rig() -> Rig:
            if request.headless:
                return VirtualRig()
            rig = checks.open_rig(protocol, ready.font, request.windowed)
            for module in ("analysis.derive", "analysis.live"):
                with suppress(OSError):
                    helpers[module] = Background(module, study, who, protocol.analysis)
            return rig

        def on_end() -> None:  # the report is made while the participant reads the last screen
            for helper in helpers.values():
                helper.signal_end()

        try:
            stopped = conduct(ready, make_rig, on_end)
        finally:
            on_end()
            if who in find_journals(study):
                wrap_up(ready, helpers.get("analysis.derive"))
            for helper in helpers.values():
                helper.finish(0.5)
    if stopped:
        say(f"Stopped: {stopped}. Every finished trial is saved. The same command resumes the session.")
        return False
    for end in find_journals(study)[who].all(End):
        say(f"Finished. Bonus to pay: {end.bonus:.2f}.")
    if (report := study.report_folder(who) / "report.html").exists():
        say(f"Report: {report}")
    return True


def add_note(request: Request) -> None:
    study, who = Study(request.study), request.who
    if who not in find_journals(study):
        raise UserError(f"{study.root} has no session of {who}. Check the ID and --session.")
    with closing(JournalWriter(study, who, "note")) as writer:
        writer.append(Note(**request.signature()))
