"""A file into cells of text under a header, each row with its number. Nothing is interpreted here."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from analysis.readers.values import FILE, ROW, SEMICOLONS
from conditions.errors import UserError

MAX_BYTES = 1_000_000_000  # of one file, unpacked
MAX_WORKBOOK_BYTES = 300_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 5_000
HEADER_ROWS = 50  # the header is among the first so many rows
SEPARATORS = (",", "\t", ";", "|", " ")
SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".xls", ".ods")
GILLAN_HEADER = tuple(f"field_{number}" for number in range(1, 16))
# A trial's number, four probabilities, and a key.
GILLAN_ROW = re.compile(
    r'^[\d."]+([,;\t])(?:[\d.," e+-]{1,30}?\1){4}[ "]*(?:left|right)', re.MULTILINE | re.I
)


@dataclass
class Sheet:
    name: str  # the file, as messages give it
    stem: str  # the participant, where no column gives one
    header: tuple[str, ...]  # empty if none was found
    cells: pa.Table
    rows: np.ndarray
    semicolons: bool = False
    short_row: int = 0  # the first with fewer cells than the header


def snake(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What is left of a column's name without its letter case, spaces and punctuation."""
    return snake(name).replace("_", "")


def read_sheets(path: Path, known: Collection[str]) -> list[Sheet]:
    """The header is the row with most `known` name keys. A workbook gives a Sheet for each of its own."""
    stem = Path(path.name.removesuffix(".gz").removesuffix(".GZ")).stem
    try:
        _limit(path, path.stat().st_size, MAX_BYTES, "bytes")
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
            _limit(path, len(content), MAX_BYTES, "bytes")
        if content.startswith(b"PK\x03\x04"):
            return _read_workbook(path, stem, content, known)
        text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
        if text is None or "\0" in text:
            raise UserError(f"{path} is neither text nor an .xlsx workbook. Save it as CSV UTF-8 or .xlsx.")
        return [_read_text(str(path), stem, text, known)]
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"{path} cannot be read ({cause}). Check the name, or copy it again.") from error


def _limit(name: object, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise UserError(
            f"{name} is past the limit of {limit:,} {unit}. Split it, or leave out what is unused."
        )


def _header_row(rows: Iterable[Sequence[str]], known: Collection[str]) -> tuple[int, int, int]:
    """How many known names the likeliest header has, how many names in all, and its position."""
    scores = [(0, 0)]
    for row in rows:
        scores.append((len({name_key(cell) for cell in row}.intersection(known)), sum(map(bool, row))))
        if scores[-1][0] > 3:  # no title has so many
            break
    return *max(scores), scores.index(max(scores)) - 1


def _read_text(name: str, stem: str, text: str, known: Collection[str]) -> Sheet:
    if "\r" in text:
        text = re.sub(r"\r\r?\n?", "\n", text) if "\r\r\n" in text else text
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    line_count = text.count("\n") + (not text.endswith("\n"))
    _limit(name, line_count, MAX_ROWS, "rows")
    top = [line[:100_000] for line in text[:2_000_000].split("\n", HEADER_ROWS)[:HEADER_ROWS]]
    matches, position, separator = 0, 0, ","
    for candidate in SEPARATORS:
        if candidate == " " and (matches or any(mark in top[-1] for mark in SEPARATORS[:-1])):
            break  # a title's words are no header
        lines = (next(csv.reader([line], delimiter=candidate, skipinitialspace=True)) for line in top)
        found, _, at = _header_row(lines, known) if candidate in "".join(top) + "," else (0, 0, 0)
        if found > matches:
            matches, position, separator = found, at, candidate
    if matches < 2 and (raw := GILLAN_ROW.search(text[:100_000])):
        numbered = enumerate(_split(name, text, raw[1], 0), 1)
        trials = [(number, row) for number, row in numbered if row and _is_gillan_trial(row)]
        return _from_rows(name, stem, GILLAN_HEADER, trials, raw[1])
    if not matches:
        return _from_rows(name, stem, (), [])
    header = next(csv.reader([top[position]], delimiter=separator, skipinitialspace=True))
    _limit(name, len(header), MAX_COLUMNS, "columns")
    cells = _split_quickly(text, separator, position + 1, len(header))
    if cells is not None and len(cells) == line_count - position - 1:
        rows = np.arange(position + 2, line_count + 1)
        return Sheet(name, stem, tuple(header), cells, rows, separator == ";")
    body = enumerate(_split(name, text, separator, position + 1), position + 2)
    return _from_rows(name, stem, header, body, separator)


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


def _split(name: str, text: str, separator: str, skip: int) -> list[list[str]]:
    lines = islice(io.StringIO(text), skip, None)
    rows: list[list[str]] = []
    try:
        rows.extend(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise UserError(
            f"{name}, row {skip + len(rows) + 1}: a cell in quotes does not end properly. Mend its quotes."
        ) from error
    return rows


def _from_rows(
    name: str, stem: str, header: Sequence[str], body: Iterable[tuple[int, list[str]]], separator: str = ""
) -> Sheet:
    width, numbers, rows, short_row = len(header), [], [], 0
    for number, row in body:
        if not "".join(row).strip():
            continue
        if "".join(row[width:]).strip():
            raise UserError(
                f"{name}, row {number}: there are {len(row)} cells, but only {width} columns. "
                "Name every column, and put quotes around a cell that holds the separator."
            )
        if separator and len(row) < width and any(header[len(row) :]):
            short_row = short_row or number
        numbers.append(number)
        rows.append(row[:width] + [""] * (width - len(row)))
    columns = list(zip(*rows, strict=True)) or [()] * width
    cells = pa.table({str(at): pa.array(column, pa.large_string()) for at, column in enumerate(columns)})
    return Sheet(name, stem, tuple(header), cells, np.array(numbers, int), separator == ";", short_row)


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
        matches, _, position = _header_row(grid[:HEADER_ROWS], known)
        header, body = (grid[position], grid[position + 1 :]) if matches else ([], [])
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
    cells = pa.concat_tables([sheet.cells for sheet in sheets]).to_pandas().astype("str")
    empty = np.arange(len(cells))
    for column in cells:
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
