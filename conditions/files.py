"""Reading the text files that a lab edits."""

import tomllib
from pathlib import Path
from typing import Any

from conditions.errors import UserError

LARGEST_FILE = 5_000_000  # bytes; a protocol has 5,000


def read_text(path: Path) -> str:
    if not path.is_file():
        raise UserError(f"{path} does not exist. Check its name.")
    if path.stat().st_size > LARGEST_FILE:
        raise UserError(f"{path} is over {LARGEST_FILE // 10**6} MB. Check that it is the right file.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it again, with the encoding UTF-8.") from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f"{path}: {error}. Write each setting once, as key = value, with text in straight quotes, "
            "a point in decimals, true or false in lower case, and / in paths."
        ) from error
