"""A file into cells of text under a header, each row with its number. Nothing is interpreted here."""

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from analysis.readers.matlab import Person, is_matlab, read_matlab
from analysis.readers.values import FILE, ROW, SEMICOLONS
from conditions.errors import UserError
from conditions.files import SAMPLE_LINES, Rows, decode_table, find_separator, split_lines

MAX_BYTES = 1_000_000_000  # of one file, unpacked
MAX_WORKBOOK_BYTES = 300_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 5_000
GZIP_START = b"\x1f\x8b"
ZIP_START = b"PK\x03\x04"
GILLAN_HEADER = tuple(f"field_{number}" for number in range(1, 16))
# A trial's number, four probabilities, and a key.
GILLAN_ROW = re.compile(
    r'^[\d."]+([,;\t])(?:[\d.," e+-]{1,30}?\1){4}[ "]*(?:left|right)', re.MULTILINE | re.I
)
csv.field_size_limit(MAX_BYTES)  # jsPsych saves whole pages in a cell


@dataclass
class Sheet:
    name: str  # the file, as messages give it
    stem: str  # the participant, where no column gives one
    header: tuple[str, ...]  # where no name is known, the likeliest row, and then there are no cells
    cells: pa.Table
    rows: np.ndarray
    semicolons: bool = False
    short_row: int = 0  # the first with fewer cells than the header
    stem_is: str = "the file's name"  # as a note says it
    is_prose: bool = False  # its rows do not fit the header, and hold no numbers
    unread: str = ""  # for a refusal: what else the file holds
    fault: str = ""  # refuses the sheet when it is used, since a file that holds no data may be as it likes


def snake(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What is left of a column's name without its letter case, spaces and punctuation."""
    return snake(name).replace("_", "")


def read_sheets(path: Path, known: Collection[str]) -> list[Sheet]:
    """The header is the row with most `known` name keys. A workbook or MATLAB file may give several."""
    stem = Path(path.name.removesuffix(".gz").removesuffix(".GZ")).stem
    try:
        _limit(path, path.stat().st_size, MAX_BYTES, "bytes")
        content = path.read_bytes()
        if content.startswith(GZIP_START):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
            _limit(path, len(content), MAX_BYTES, "bytes")
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"{path} cannot be read ({cause}). Check the name, or copy it again.") from error
    if content.startswith(ZIP_START):
        return _read_workbook(path, stem, content, known)
    if is_matlab(content):
        people = read_matlab(path, content, lambda name: name_key(name) in known)
        return [_from_matlab(person, stem) for person in people]
    text = decode_table(content)
    if text is None:
        raise UserError(f"{path} is neither text nor an .xlsx workbook. Save it as CSV UTF-8 or .xlsx.")
    if re.match(r"\s*\[\s*\{", text):
        return [_read_json(str(path), stem, text)]
    return [_read_text(str(path), stem, text, known)]


def sheet_of_frame(frame: pd.DataFrame, name: str, stem: str) -> Sheet:
    """A table that is in memory, as if it had been saved."""
    levels = [level for level in frame.index.names if level is not None and level not in frame]
    frame = frame.reset_index(levels) if levels else frame
    cells = {}
    for at in range(frame.shape[1]):
        column = frame.iloc[:, at].convert_dtypes()  # so that an ID of 7.0 is 7
        plain = column if column.dtype.kind in "iuf" else column.astype("str")
        cells[str(at)] = pa.array(plain, from_pandas=True).cast(pa.large_string()).fill_null("")
    return Sheet(name, stem, tuple(map(str, frame.columns)), pa.table(cells), np.arange(1, len(frame) + 1))


def _from_matlab(person: Person, stem: str) -> Sheet:
    columns = [pa.array(cells, pa.large_string()) for cells in person.columns.values()]
    cells = pa.table({str(at): column for at, column in enumerate(columns)})
    rows = np.arange(1, len(cells) + 1)
    sheet = Sheet(
        person.name, stem, tuple(person.columns), cells, rows, unread=person.unread, fault=person.fault
    )
    return replace(sheet, stem=person.label, stem_is="the place in the array") if person.label else sheet


def _read_json(name: str, stem: str, text: str) -> Sheet:
    """jsPsych's list of screens."""
    try:
        return sheet_of_frame(pd.DataFrame(json.loads(text)), name, stem)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(f"{name} is not a whole JSON list of rows. Copy it again, or save CSV.") from error


def _limit(name: object, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise UserError(
            f"{name} is past the limit of {limit:,} {unit}. Split it, or leave out what is unused."
        )


def _header_row(rows: Rows, known: Collection[str]) -> tuple[int, int]:
    """How many known names the likeliest header has, and its position."""
    scores = []
    for row in rows:
        matches = len({name_key(cell) for cell in row}.intersection(known))
        scores.append((matches, _count_names(row)))
        if matches > 3:  # no title has so many
            break
    best = max(scores, default=(0, 0))
    return best[0], scores.index(best) if scores else 0


def _count_names(row: list[str]) -> int:
    """Of a row of several cells, those that begin with a letter."""
    return sum(cell.strip()[:1].isalpha() for cell in row) if len(row) > 1 else 0


def _read_text(name: str, stem: str, text: str, known: Collection[str]) -> Sheet:
    if "\r" in text:
        text = re.sub(r"\r\r?\n?", "\n", text) if "\r\r\n" in text else text
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    line_count = text.count("\n") + (not text.endswith("\n"))
    _limit(name, line_count, MAX_ROWS, "rows")
    top = [line[:100_000] for line in text[:2_000_000].split("\n", SAMPLE_LINES)[:SAMPLE_LINES]]
    separator = find_separator(top, lambda rows: _header_row(rows, known)[0])
    matches, position = _header_row(split_lines(top, separator), known)
    if matches < 2 and (raw := GILLAN_ROW.search(text[:100_000])):
        trials = ((number, row) for number, row in _split(name, text, raw[1], 0) if _is_gillan_trial(row))
        return _from_rows(name, stem, GILLAN_HEADER, trials, raw[1])
    if not matches:  # a refusal will show the names that the file has
        separator = find_separator(top, lambda rows: max(map(_count_names, rows), default=0))
        return _from_rows(name, stem, max(split_lines(top, separator), key=_count_names), [])
    (header,) = split_lines([top[position]], separator)
    _limit(name, len(header), MAX_COLUMNS, "columns")
    cells = _split_quickly(text, separator, position + 1, len(header))
    if cells is not None and len(cells) == line_count - position - 1:
        rows = np.arange(position + 2, line_count + 1)
        return Sheet(name, stem, tuple(header), cells, rows, separator == ";")
    return _from_rows(name, stem, header, _split(name, text, separator, position + 1), separator)


def _is_gillan_trial(row: list[str]) -> bool:
    """Other rows hold instructions and answers. One that starts as a trial is one, even if cut short."""
    keyed = len(row) > 5 and row[5].strip().lower() in ("left", "right", "-1")
    return keyed or bool(re.match(r"[\d.]+ +\d[.,]\d", " ".join(row[:2])))


def _split_quickly(text: str, separator: str, skip: int, width: int) -> pa.Table | None:
    """None where the rows are not all alike."""
    if '"' in text and (f'{separator} "' in text or text.count('"') % 2):
        return None
    names = [str(number) for number in range(width)]
    try:
        return pa.csv.read_csv(
            pa.py_buffer(text.encode()),
            pa.csv.ReadOptions(column_names=names, skip_rows=skip, use_threads=len(text) > 1_000_000),
            pa.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None


def _split(name: str, text: str, separator: str, skip: int) -> Iterator[tuple[int, list[str]]]:
    """Each row, with its number."""
    lines = islice(io.StringIO(text), skip, None)
    number = skip + 1
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            yield number, row
            number += 1
    except csv.Error as error:
        raise UserError(
            f"{name}, row {number}: a cell in quotes does not end properly. Mend its quotes."
        ) from error


def _from_rows(
    name: str, stem: str, header: Sequence[str], body: Iterable[tuple[int, list[str]]], separator: str = ""
) -> Sheet:
    width = len(header)
    numbers = []
    rows = []
    short_rows = []
    faults = []
    try:
        for number, row in body:
            if not "".join(row).strip():
                continue
            if "".join(row[width:]).strip():
                faults.append(
                    f"{name}, row {number}: there are {len(row)} cells, but only {width} columns. "
                    "Name every column, and put quotes around a cell that holds the separator."
                )
            if separator and len(row) < width and any(header[len(row) :]):
                short_rows.append(number)
            numbers.append(number)
            rows.append(row[:width] + [""] * (width - len(row)))
    except UserError as error:
        faults.append(str(error))
    columns = list(zip(*rows, strict=True)) or [()] * width
    cells = pa.table({str(at): pa.array(column, pa.large_string()) for at, column in enumerate(columns)})
    sheet = Sheet(name, stem, tuple(header), cells, np.array(numbers, int), separator == ";")
    sheet.short_row = min(short_rows, default=0)
    if short_rows or faults:
        sheet.is_prose = bool(rows) and not any(sum(map(str.isdigit, row)) > 1 for row in rows)
    sheet.fault = faults[0] if faults else ""
    return sheet


def _read_workbook(path: Path, stem: str, content: bytes, known: Collection[str]) -> list[Sheet]:
    import openpyxl

    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        _limit(path, unpacked, MAX_WORKBOOK_BYTES, "bytes, unpacked")
        grids = {}
        for page in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
            page.reset_dimensions()  # some programs record the wrong size
            grids[page.title] = [[_shown(cell) for cell in row] for row in page.iter_rows()]
    except UserError:
        raise
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise UserError(f"{path} is not a whole .xlsx workbook. Save it again, as .xlsx or CSV.") from error
    sheets = []
    grids = {title: grid for title, grid in grids.items() if any(map(any, grid))} or {"": []}
    for title, grid in grids.items():
        name, person = (f"{path}, sheet {title}", title) if len(grids) > 1 else (str(path), stem)
        matches, position = _header_row(grid[:SAMPLE_LINES], known)
        header = grid[position] if grid else []
        body = grid[position + 1 :] if matches else []
        _limit(name, len(header), MAX_COLUMNS, "columns")
        sheets.append(_from_rows(name, person, header, enumerate(body, position + 2)))
    return sheets


def _shown(cell: Any) -> str:
    """The cell's value, with the leading zeros that a format such as 000 shows."""
    if cell.value is None:
        return ""
    padded = type(cell.value) is int and not cell.number_format.strip("0")
    return str(cell.value).zfill(len(cell.number_format) if padded else 0)


def stack(sheets: Sequence[Sheet], names: Sequence[str]) -> pd.DataFrame:
    """Sheets with one header as one frame of text, under these names, without empty rows."""
    for sheet in sheets:
        if sheet.fault:
            raise UserError(sheet.fault)
    table = pa.concat_tables([sheet.cells for sheet in sheets])
    if len(sheets) > 1:  # each later step would pay for every file
        table = table.combine_chunks()
    cells = table.to_pandas().astype("str")
    empty = np.arange(len(cells))
    for column in cells:
        if len(empty):
            empty = empty[(cells[column].iloc[empty].str.strip() == "").to_numpy()]
    files = pd.Categorical([sheet.name for sheet in sheets])
    origin = {
        FILE: files.repeat([len(sheet.rows) for sheet in sheets]),
        ROW: np.concatenate([sheet.rows for sheet in sheets]),
        SEMICOLONS: sheets[0].semicolons,
    }
    columns: dict[str, pd.Series] = {}
    for at, name in enumerate(names):
        column = cells.iloc[:, at]
        if name in columns:
            raise UserError(f"{sheets[0].name}: two columns are read as {name}. Rename or remove one.")
        if name or (column.str.strip() != "").any():
            columns[name or f"column_{at + 1}"] = column
    frame = pd.DataFrame(columns | origin, copy=False)
    return frame.drop(index=empty).reset_index(drop=True) if len(empty) else frame
