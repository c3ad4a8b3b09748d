"""Where things are in a study folder."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from conditions.errors import UserError

LONGEST_LABEL = 32  # keeps paths inside Windows's limit


def is_study(path: Path | str) -> bool:
    return (Path(path) / "protocol.toml").is_file()


def checked_label(label: str, what: str) -> str:
    if not re.fullmatch(rf"[A-Za-z0-9]{{1,{LONGEST_LABEL}}}", label):
        example = re.sub("[^A-Za-z0-9]", "", label.removeprefix("sub-"))[:LONGEST_LABEL] or "01"
        raise UserError(
            f"The {what} {label!r} is no valid BIDS label. Use 1 to {LONGEST_LABEL} of the letters A to Z "
            f"and the digits, such as {example}."
        )
    return label


class SessionId(NamedTuple):
    participant: str
    session: str = ""

    @property
    def parts(self) -> list[str]:
        person = f"sub-{self.participant}"
        return [person, f"ses-{self.session}"] if self.session else [person]

    @property
    def stem(self) -> str:
        return "_".join(self.parts)

    @property
    def options(self) -> str:
        """As the command line names it."""
        return f"--participant {self.participant}" + (f" --session {self.session}" if self.session else "")

    def __str__(self) -> str:
        return f"participant {self.participant}" + (f", session {self.session}" if self.session else "")


@dataclass(frozen=True)
class Study:
    root: Path

    @property
    def protocol_file(self) -> Path:
        return self.root / "protocol.toml"

    @property
    def words_file(self) -> Path:
        return self.root / "words.toml"

    @property
    def private_participants(self) -> Path:
        return self.root / "private" / "participants.csv"

    @property
    def sourcedata(self) -> Path:
        return self.root / "sourcedata"

    @property
    def corrections(self) -> Path:
        return self.sourcedata / "corrections"

    @property
    def derivatives(self) -> Path:
        return self.root / "derivatives" / "twostep"

    def priors_file(self, setting: str) -> Path | None:
        return self.root / setting if setting else None

    def journal_folder(self, who: SessionId) -> Path:
        return self.sourcedata / who.parts[0]

    def bids_file(self, who: SessionId, suffix: str) -> Path:
        return self.root.joinpath(*who.parts, "beh", f"{who.stem}_task-twostep_{suffix}")

    def report_folder(self, who: SessionId) -> Path:
        return self.derivatives / who.stem
