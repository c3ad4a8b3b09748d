"""What the live process tells the watcher: lines of JSON, in a file that only that process writes.

Appending needs no replacing of a file, which on Windows any reader can block.
"""

import secrets
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ValidationError

from conditions.schema import Analysis
from conditions.study import SessionId, Study


class Estimate(BaseModel):
    mean: float
    sd: float
    low: float
    high: float


class Estimates(BaseModel):
    trials: int
    ess: float
    parameters: dict[str, Estimate]  # the scores first
    log_evidence: dict[str, float]  # of the model and its rivals, all under their built-in priors


class Update(BaseModel):
    began: AwareDatetime  # of the session, since an ID is used again when its journal has been moved away
    records: int  # how many of the journal's it had read
    settings: Analysis  # a resumed session may have other settings than it began with
    estimates: Estimates | None = None
    failure: str = ""
    closed: bool = False  # the session's program has ended, in order or not


def new_update_file(study: Study, who: SessionId) -> Path:
    return study.report_folder(who) / f"live_{secrets.token_hex(4)}.jsonl"


def update_files(study: Study, who: SessionId) -> list[Path]:
    return sorted(study.report_folder(who).glob("live_*.jsonl"))


def append_update(file: Path, update: Update) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as opened:
        opened.write(update.model_dump_json().encode() + b"\n")


def parse_update(line: bytes, file: Path, number: int) -> Update | None:
    """None for a line that a failed write has torn: the next one makes up for it."""
    try:
        return Update.model_validate_json(line)
    except ValidationError:
        return None
