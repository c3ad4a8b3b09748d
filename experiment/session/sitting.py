"""One sitting: opening the rig, running the flow on it, and the report afterwards."""

import hashlib
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial

import filelock
import platformdirs

from conditions.errors import UserError
from conditions.journal import find_journals
from conditions.records import Pause
from experiment.engine.flow import Flow
from experiment.engine.journal_writer import JournalWriter
from experiment.engine.presenter import Presenter
from experiment.engine.progress import Progress
from experiment.procedures.pictures import PicturesPart
from experiment.procedures.stroop import StroopPart
from experiment.procedures.tones import TonesPart
from experiment.rigs.frames import FrameGrid
from experiment.rigs.rig import Rig, Stopped
from experiment.rigs.virtual_rig import VirtualRig
from experiment.session import checks
from experiment.session.background import Background
from experiment.session.preparation import Prepared, Request, describe_unfinished, prepare
from experiment.tasks.revaluation import run_revaluation
from experiment.tasks.two_step import run_two_step

PARTS = {"pictures": PicturesPart, "stroop": StroopPart, "tones": TonesPart}  # each adds to those before
REPORT_SECONDS = 5  # for the low-priority reporter, which a busy computer starves; then it is made here


@contextmanager
def stopping_on_signals(rig: Rig) -> Iterator[None]:
    """Ctrl-C stops the session where it next waits, never in the middle of saving. A second one forces it."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM] if in_main_thread else []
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
        from experiment.session.agent import Agent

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
        part = f"part-{journal.next_part if journal else 1}"
        writer = stack.enter_context(closing(JournalWriter(ready.study, ready.request.who, part)))
        if journal:
            writer.append(opening)
        else:
            writer.append(opening, ready.plan)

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
    study, who = ready.study, ready.request.who
    try:
        journal = find_journals(study, who.parts[0]).get(who)
        if not journal:
            return
        if reporter:
            reporter.signal_end()
        due = "Finished. Bonus to pay" if journal.finished else "Earned so far"
        ready.request.say(f"{due}: {journal.earnings.bonus:.2f}.")
        if not (reporter and reporter.finish(REPORT_SECONDS)):
            from analysis.study_files.rebuild import derive

            derive(study, who, ready.protocol.analysis)
    except Exception as error:
        ready.request.say(f"The data is saved, but a table or the report is not: {error}")
        ready.request.say(f'To make them again: twostep rebuild "{study.root}"')


def run_session(request: Request) -> bool:
    """Start or resume the session. Returns whether it finished."""
    with running_alone(request):
        ready = prepare(request)
        study, who, protocol, say = ready.study, request.who, ready.protocol, request.say
        if ready.journal:
            say(f"Resuming the unfinished session of {describe_unfinished(ready.journal)}.")
        else:
            say(f"Starting {who}, group {ready.start.group}." if ready.start.group else f"Starting {who}.")
        helpers: dict[str, Background] = {}

        def make_rig() -> Rig:
            if request.headless:
                return VirtualRig()
            rig = checks.open_rig(protocol, ready.font, request.windowed)
            for module in ("analysis.study_files.rebuild", "analysis.live"):
                with suppress(OSError):
                    helpers[module] = Background(module, study, who, protocol.analysis)
            return rig

        def on_end() -> None:  # the report is made while the participant reads the last screen
            for helper in helpers.values():
                helper.signal_end()

        try:
            stopped = conduct(ready, make_rig, on_end)
        finally:
            wrap_up(ready, helpers.get("analysis.study_files.rebuild"))
            for helper in helpers.values():
                helper.finish(0.5)
    if stopped:
        say(f"Stopped: {stopped}. Every finished trial is saved. The same command resumes the session.")
    if (report := study.report_folder(who) / "report.html").exists():
        say(f"Report: {report}")
    return not stopped
