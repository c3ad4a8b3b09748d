"""Reading the text files that a lab edits."""

import csv
import json
import tomllib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from conditions.errors import UserError

LARGEST_FILE = 5_000_000  # bytes; a protocol has 5,000
SEPARATORS = (",", "\t", ";", "|")
SAMPLE_LINES = 50  # the separator shows in the first so many

Rows = Iterable[list[str]]


def _check_size(path: Path) -> None:
    if not path.is_file():
        raise UserError(f"{path} does not exist. Check its name.")
    if path.stat().st_size > LARGEST_FILE:
        raise UserError(f"{path} is over {LARGEST_FILE // 10**6} MB. Check that it is the right file.")


def read_text(path: Path) -> str:
    _check_size(path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it again, with the encoding UTF-8.") from error


def decode_table(content: bytes) -> str | None:
    """The text of a table, in any encoding that spreadsheets save. None if it is no text."""
    from bs4.dammit import UnicodeDammit  # slow to import, and most protocols need no table

    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
    return None if text is None or "\0" in text else text


def split_lines(lines: Sequence[str], separator: str) -> Rows:
    """The cells of each line. A stray quote spoils its own line and no other."""
    return (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines)


def find_separator(lines: Sequence[str], recognised: Callable[[Rows], int]) -> str:
    """The separator under which the reader finds most of what it looks for, as `recognised` counts it."""
    lines = [line for line in lines[:SAMPLE_LINES] if line.strip()]
    sample = "".join(lines)
    present = [mark for mark in SEPARATORS if mark in sample] or [","]
    counts = {mark: recognised(split_lines(lines, mark)) for mark in present}
    # Spaces come last, or the words of a title would pass for cells.
    if lines and not any(counts.values()) and not any(mark in lines[-1] for mark in SEPARATORS):
        counts[" "] = recognised(split_lines(lines, " "))
    return max(counts, key=lambda mark: counts[mark])


def read_rows(path: Path, recognised: Callable[[Rows], int]) -> list[list[str]]:
    """A small table, as the cells of each line. `recognised` is as for `find_separator`."""
    _check_size(path)
    text = decode_table(path.read_bytes())
    if text is None:
        raise UserError(f"{path} is not a text table. Save it as CSV.")
    lines = text.splitlines()
    try:
        return list(split_lines(lines, find_separator(lines, recognised)))
    except csv.Error as error:
        raise UserError(f"{path} is not a table ({error}). Save it as CSV.") from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f"{path}: {error}. Write each setting once, as key = value, with text in straight quotes, "
            "a point in decimals, true or false in lower case, and / in paths."
        ) from error


def toml_value(value: Any) -> str:
    """A value as it is written in TOML, where text, numbers and lists look as they do in JSON."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml_key(key)} = {toml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(toml_value(item) for item in value) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)


def toml_key(key: str) -> str:
    return key if key.isascii() and key.isidentifier() else toml_value(key)
