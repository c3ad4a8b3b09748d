"""From the lines of a journal file to records."""

import re
from pathlib import Path

from pydantic import ValidationError

from conditions.errors import UserError
from conditions.records import JOURNAL_FORMAT, RECORD, Record


class Damage(UserError):
    """A journal has lost a line or a file. What is left can be salvaged."""


def parse_line(line: bytes, file: Path, number: int) -> Record:
    # Checked before parsing, since a newer record need not parse.
    version = re.match(rb'\{"format":(\d+)', line)
    if version and int(version[1]) > JOURNAL_FORMAT:
        raise UserError(f"{file} was written by a newer twostep. Update twostep to open it.")
    try:
        return RECORD.validate_json(line)
    except ValidationError as error:
        raise Damage(
            f"{file}, line {number} is damaged: {error.errors()[0]['msg']}. Restore the file from a backup."
        ) from None


def whole_lines(data: bytes) -> list[bytes]:
    *lines, last = data.split(b"\n")
    # A power cut can also leave zeros in the place of a block that was never written.
    if not last and lines and b"\0" in lines[-1]:
        lines.pop()
    return lines


def read_records(file: Path) -> list[Record]:
    return [parse_line(line, file, number) for number, line in enumerate(whole_lines(file.read_bytes()), 1)]


def first_record(file: Path) -> Record:
    with file.open("rb") as opened:
        return parse_line(opened.readline(), file, 1)
