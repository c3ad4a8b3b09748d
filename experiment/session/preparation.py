"""Everything before the window opens: the request, the checks, and a new or a resumed plan."""

import getpass
import platform
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from conditions.account import Account
from conditions.errors import UserError
from conditions.journal import Journal
from conditions.plan import draw_plan
from conditions.protocol import Protocol, design_differences, load_protocol
from conditions.records import Kind, Plan, Resume, Start
from conditions.study import SessionId, Study, checked_label
from experiment.session import checks
from experiment.session.enrolment import assign, check_resume, group_of, session_to_resume
from stimuli.photos import Photo, load_photos
from stimuli.picture_sets import choose_pictures, file_sizes
from stimuli.words import load_words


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


def stamp(request: Request) -> dict[str, Any]:
    versions = {name: version(name) for name in ("twostep", "psychopy", "psychtoolbox", "numpy")}
    versions |= {"python": platform.python_version(), "system": platform.platform()}
    return request.signature() | {"versions": versions}


def new_start(request: Request, protocol: Protocol, account: Account) -> Start:
    earlier = account.starts
    who, kind, signed = request.who, request.kind, stamp(request)
    seed = secrets.randbits(32) if request.seed is None else request.seed
    given = group_of(account, protocol, who, kind, request.group)
    group, order = assign(protocol, earlier, who, kind, signed["station"], seed, given)
    particulars: dict[str, Any] = {
        "kind": kind,
        "agent": request.agent,
        "group": group,
        "order": order,
        "seed": seed,
    }
    start = Start(**signed, **who._asdict(), **particulars, protocol=protocol)
    last = next((other for other in reversed(earlier) if other.kind == kind == "real"), None)
    if last and (changes := design_differences(last.protocol, protocol)):
        start.warnings.append(f"The last participant had other settings: {', '.join(changes)}.")
    return start


def describe_unfinished(journal: Journal) -> str:
    """Enough for the experimenter to tell whether it is the person in front of them."""
    start = journal.start
    group = f", group {start.group}" if start.group else ""
    unit = "blocks" if start.protocol.revaluation else "trials"
    return (
        f"{journal.who}{group}, which {start.experimenter} began on {start.time:%Y-%m-%d at %H:%M} "
        f"at station {start.station} ({journal.rows} {unit} done)"
    )


def resumption(request: Request, journal: Journal, protocol: Protocol, words: dict[str, Any]) -> Resume:
    start = journal.start
    resume = Resume(**stamp(request), began=start.time)
    check_resume(journal, resume.station, request.take_over, request.group, request.seed)
    question = f"There is an unfinished session of {describe_unfinished(journal)}. Is this that person?"
    if not request.confirm(question):
        raise UserError("Nothing was changed. Choose another ID for a new participant.")
    changes = design_differences(start.protocol, protocol)
    if words != journal.plan.words:
        changes.append("words.toml")
    if start.versions["twostep"] != resume.versions["twostep"]:
        changes.append("twostep's version")
    if changes:
        resume.warnings.append(
            f"Changed since this session began: {', '.join(changes)}. It goes on as it began."
        )
    return resume


def prepare(request: Request) -> Prepared:
    study, protocol = Study(request.study), load_protocol(request.study, request.overrides)
    if request.headless and not request.agent:
        raise UserError("--headless has no keyboard. Add --agent istl, so that a model presses the keys.")
    checks.check_disk(study)
    checks.check_analysis(study, protocol)
    account = Account(study)
    chosen: dict[str, list[str]] = {}
    opening: Start | Resume
    if journal := session_to_resume(account, request.who, request.kind):
        words = load_words(study.words_file)  # the journal has its own
        opening, start = resumption(request, journal, protocol, words), journal.start
        current = {name: getattr(protocol, name) for name in ("display", "sound", "analysis")}
        protocol = start.protocol.model_copy(update=current)
        plan = journal.plan.model_copy(update={"words": words | journal.plan.words})
    else:
        words = load_words(study.words_file, protocol)
        opening = start = new_start(request, protocol, account)
        if protocol.pictures:
            chosen = choose_pictures(study.root, protocol.pictures, simulated=bool(request.agent))
        plan = draw_plan(protocol, start.seed, start.group, start.order, chosen)
        plan.words = words
        if protocol.pictures:
            plan.pictures = file_sizes(study.root / protocol.pictures.folder, chosen)

    photos = {}
    if protocol.pictures:
        shown = {t["columns"]["picture_id"] for block in plan.practice + plan.blocks for t in block["trials"]}
        photos = load_photos(study.root / protocol.pictures.folder, shown.union(*chosen.values()), keep=shown)
    font = checks.checked_font(study, protocol, plan.words)
    return Prepared(request, study, protocol, opening, start, plan, journal, photos, font)
