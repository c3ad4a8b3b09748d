"""Finding the files behind what the user named, and reading those that hold trials."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from analysis.readers.advice import advise
from analysis.readers.file_names import note_namesakes, without_tutorials
from analysis.readers.folders import TABLE_SUFFIXES, contents, expand, is_results
from analysis.readers.formats import columns_of, read_table, source_of
from analysis.readers.layout import TableOptions
from analysis.readers.rows import keep_rows
from analysis.readers.sheets import Sheet, name_key, read_sheets, sheet_of_frame
from analysis.readers.soundness import check_two_step
from analysis.support.arguments import expect
from analysis.support.progress import progress
from conditions.columns import BLOCK_COLUMNS, REQUIRED
from conditions.errors import UserError, listed

MAX_FILES = 100_000
OnePath: TypeAlias = str | PathLike[str] | pd.DataFrame
Paths: TypeAlias = OnePath | Iterable[OnePath]


@dataclass
class Sources:
    named: list[Path]  # by the user, or by their pattern
    studies: list[Path]
    files: list[Path]
    participant_files: list[Path]
    frames: list[pd.DataFrame] = field(default_factory=list)
    typed: list[str] = field(default_factory=list)  # the paths and patterns as they were given
    results: list[Path] = field(default_factory=list)  # folders that twostep wrote, which are not read

    def __str__(self) -> str:
        return listed(self.typed) or "The DataFrame"


def find_sources(paths: Paths) -> Sources:
    is_one = isinstance(paths, str | PathLike | pd.DataFrame) or not isinstance(paths, Iterable)
    given: list[Any] = [paths] if is_one else list(paths)  # type: ignore[arg-type]
    for one in given:
        expect(one, str | PathLike | pd.DataFrame, "paths", "a path, a DataFrame or a list of those")
    frames = [one for one in given if isinstance(one, pd.DataFrame)]
    typed = [Path(one) for one in given if not isinstance(one, pd.DataFrame)]
    named = [match for path in typed for match in expand(path)]
    results = [path for path in named if len(named) > 1 and is_results(path)]  # as * matches them
    everything = (inner for path in named if path not in results for inner in contents(path, results))
    found = list(islice(everything, MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise UserError(f"{listed(typed)} is past the limit of {MAX_FILES:,} files. Name a smaller folder.")
    found = list({path.absolute(): path for path in found}.values())
    # Deeper down, a participants.csv may be the result of a fit.
    people_files = [
        path
        for path in found
        if path.stem.lower() == "participants"
        and path.is_file()
        and (path in named or (path.parent in named and path.suffix.lower() in TABLE_SUFFIXES))
    ]
    studies = [path for path in found if path.is_dir()]
    files = [path for path in found if not path.is_dir() and path not in people_files]
    return Sources(named, studies, files, people_files, frames, [str(path) for path in typed], results)


def read_sources(
    sources: Sources, layout: TableOptions, notes: list[str]
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table, with its kind: "trials" or "blocks"."""
    sheets = _sheets_with_data(sources, layout, notes)
    if not sources.studies:  # in which "demo" is someone's ID
        sheets = without_tutorials(sheets, notes)
    if layout.rows and sources.studies and not sheets:
        raise UserError("--rows is for tables, and a study folder has journals. Choose people with --where.")
    if not sheets:
        return
    as_saved = _by_header(sheets)
    tables = []
    for key, alike in _by_header(keep_rows(sheets, layout, notes)).items():
        try:
            tables.append((layout.kind(alike[0].header), read_table(alike, layout, notes)))
        except UserError as error:
            advice = advise(as_saved[key], layout, sources.typed)
            if advice and "Its columns are" not in str(error):
                advice = f" {columns_of(alike[0])}{advice}"
            raise UserError(f"{error}{advice}") from None
    trials = [table for kind, table in tables if kind == "trials" and len(table)]
    if len(trials) > 1:  # each may be too short to tell by itself
        check_two_step(pd.concat(trials, ignore_index=True), str(sources), [])
    unnamed = [alike for alike in as_saved.values() if "participant" not in layout.rename(alike[0].header)]
    note_namesakes([sheet for alike in unnamed for sheet in alike], notes)
    yield from ((kind, table) for kind, table in tables if len(table))


def _by_header(sheets: list[Sheet]) -> dict[tuple[tuple[str, ...], bool], list[Sheet]]:
    alike = defaultdict(list)
    for sheet in sheets:
        alike[sheet.header, sheet.semicolons].append(sheet)
    return alike


def _sheets_with_data(sources: Sources, layout: TableOptions, notes: list[str]) -> list[Sheet]:
    """A file that the user named must hold data; one in a folder need not."""
    kind_of = cache(layout.kind)
    named = set(sources.named)
    with_data: list[Sheet] = []
    others: list[tuple[Path | None, Sheet]] = []
    for path, sheets in _all_sheets(sources, layout, notes):
        must_hold_data = path is None or path in named
        if must_hold_data and not any(kind_of(sheet.header) for sheet in sheets):
            widest = max(sheets, key=lambda sheet: len(sheet.header))
            alike = [(path, sheet) for sheet in sheets if sheet.header == widest.header]
            raise UserError(_no_header(alike, sources, layout))
        for sheet in sheets:
            is_prose = not must_hold_data and (sheet.is_prose or sheet.stem.lower().startswith("readme"))
            if kind_of(sheet.header) and (len(sheet.rows) or sheet.fault) and not is_prose:
                with_data.append(sheet)
            else:
                others.append((path, sheet))
    unknown = defaultdict(list)
    for path, sheet in others:
        if not kind_of(sheet.header) and len(sheet.header) >= 3:
            unknown[sheet.header].append((path, sheet))
    if unknown and not with_data and not sources.studies:
        commonest = max(unknown, key=lambda header: (len(unknown[header]), len(header)))
        raise UserError(f"{sources} holds no trials. {_no_header(unknown[commonest], sources, layout)}")
    if others:
        notes.append(f"No trials or blocks were found in {listed(sheet.name for _, sheet in others)}.")
    if sources.results:
        notes.append(f"Not read, as twostep wrote results there: {listed(sources.results)}.")
    return with_data


def _all_sheets(
    sources: Sources, layout: TableOptions, notes: list[str]
) -> Iterator[tuple[Path | None, list[Sheet]]]:
    """The sheets of each DataFrame, which has no path, and of each file."""
    for number, frame in enumerate(sources.frames, 1):
        name = "The DataFrame" if len(sources.frames) == 1 else f"DataFrame {number}"
        yield None, [replace(sheet_of_frame(frame, name, str(number)), stem_is="its number")]
    named = set(sources.named)
    # Usual tables come first, since a program may save s1.csv again as s1.mat or s1.log.
    files = sorted(sources.files, key=lambda path: path.suffix.lower() not in TABLE_SUFFIXES)
    has_other_kinds = any(path.suffix.lower() not in TABLE_SUFFIXES for path in files)
    kind_of = cache(layout.kind)
    taken: set[Path] = set()  # the names of files with data, with and without their suffixes
    copies = []
    to_read = progress(files, "Reading") if len(files) > 200 else files
    for path in to_read:
        is_optional = path not in named and path.suffix.lower() not in TABLE_SUFFIXES
        try:
            sheets = read_sheets(path, layout.known)
        except UserError as error:
            if not is_optional:
                raise
            notes.append(f"Passed over: {error}")
            continue
        holds_data = any(kind_of(sheet.header) and len(sheet.rows) for sheet in sheets)
        if holds_data and is_optional and path.with_suffix("") in taken:
            copies.append(path)
        elif holds_data or not is_optional or path.suffix.lower() != ".log":  # PsychoPy's logs need no note
            yield path, sheets
        if holds_data and has_other_kinds and not path.suffix[1:].isdigit():
            taken |= {path, path.with_suffix("")}
    if copies:
        notes.append(f"Not read, as a table of the same name was: {listed(copies)}.")


def _no_header(alike: list[tuple[Path | None, Sheet]], sources: Sources, layout: TableOptions) -> str:
    """The refusal of tables whose names mean nothing to us."""
    sheets = [sheet for _, sheet in alike]
    header = sheets[0].header
    if header and not len(sheets[0].rows):  # their cells were not read
        keys = set(map(name_key, header)) - {""}
        paths = list(dict.fromkeys(path for path, _ in alike if path))[:30]
        sheets = [one for path in paths for one in read_sheets(path, keys) if one.header == header] or sheets
    advice = advise(sheets, layout, sources.typed) if len(sheets[0].rows) else ""
    remedy = (
        " If yours have other names, give them with --columns choice1=NAME,state2=NAME,choice2=NAME,"
        "reward=NAME, or for a row a stage with --columns stage=NAME,choice=NAME,state2=NAME,reward=NAME."
    )
    absent = [own for own in layout.theirs.values() if name_key(own) not in map(name_key, header)]
    lacks = f"no header with {listed(REQUIRED)} (trials) or {listed(BLOCK_COLUMNS)} (blocks)"
    if absent and header:
        lacks = f"no column {listed(absent)}"
    return f"{source_of(sheets)} has {lacks}. {columns_of(sheets[0])}".rstrip() + (advice or remedy)
