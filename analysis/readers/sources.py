"""Finding the files behind what the user named, and reading those that hold trials."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.progress import progress
from analysis.readers.formats import Layout, read_table
from analysis.readers.sheets import SUFFIXES, Sheet, read_sheets
from conditions.columns import BLOCK_COLUMNS, REQUIRED
from conditions.errors import UserError, listed

MAX_FILES = 100_000
Paths = str | PathLike[str] | Iterable[str | PathLike[str]]


@dataclass
class Sources:
    named: list[Path]  # by the user
    studies: list[Path]
    files: list[Path]
    participant_files: list[Path]

    def __str__(self) -> str:
        return listed(self.named)


def find_sources(paths: Paths) -> Sources:
    named = [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]
    found = list(islice((inner for path in named for inner in _contents(path)), MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise UserError(f"{listed(named)} is past the limit of {MAX_FILES:,} files. Name a smaller folder.")
    found = list({path.absolute(): path for path in found}.values())
    # Deeper down, a participants.csv may be the result of a fit.
    people_files = [path for path in found if path.stem.lower() == "participants" and path.is_file()]
    people_files = [path for path in people_files if path in named or path.parent in named]
    files = [path for path in found if not path.is_dir() and path not in people_files]
    return Sources(named, [path for path in found if path.is_dir()], files, people_files)


def read_sources(sources: Sources, layout: Layout, notes: list[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table, with its kind: "trials" or "blocks"."""
    for (kind, *_), sheets in _sort_sheets(sources.files, sources.named, layout, notes).items():
        yield kind, read_table(sheets, layout, notes)


def _contents(path: Path) -> Iterator[Path]:
    """The tables and study folders at or below a path."""
    if not path.is_dir() or (path / "protocol.toml").is_file():
        yield path
        return
    for inner in sorted(path.iterdir()):
        hidden = inner.name.startswith((".", "~$", "__MACOSX"))
        if not hidden and (inner.suffix.lower() in SUFFIXES or (inner.is_dir() and not inner.is_symlink())):
            yield from _contents(inner)


def _sort_sheets(
    files: list[Path], named: list[Path], layout: Layout, notes: list[str]
) -> dict[tuple[Any, ...], list[Sheet]]:
    """By kind and header. A file that the user named must hold data; one in a folder need not."""
    alike, passed_over, kind_of, must_read = defaultdict(list), [], cache(layout.kind), set(named)
    for path in progress(files, "Reading") if len(files) > 200 else files:
        sheets = read_sheets(path, layout.known)
        if path in must_read and not any(kind_of(sheet.header) for sheet in sheets):
            header = max((sheet.header for sheet in sheets), key=len)
            raise UserError(
                f"{path} has no header with {listed(REQUIRED)} (trials) or {listed(BLOCK_COLUMNS)} (blocks). "
                + (f"Its columns are {listed(header, 30)}. " if header else "")
                + "If yours have other names, give them with --columns choice1=NAME,state2=NAME,…"
            )
        for sheet in sheets:
            if kind_of(sheet.header) and len(sheet.rows):
                alike[kind_of(sheet.header), sheet.header, sheet.semicolons].append(sheet)
            else:
                passed_over.append(sheet.name)
    if passed_over:
        notes.append(f"No trials or blocks were found in {listed(passed_over)}.")
    return alike
