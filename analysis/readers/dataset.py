"""Whatever the user points at, as one data set."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from analysis.progress import progress
from analysis.readers.formats import Layout, read_table
from analysis.readers.participants import match_rows, read_participants, without_bids_prefix
from analysis.readers.sheets import SUFFIXES, Sheet, read_sheets
from analysis.readers.trials import tidy, tidy_blocks
from analysis.readers.values import ORIGIN
from conditions.columns import BLOCK_COLUMNS, REQUIRED
from conditions.errors import UserError, listed

if TYPE_CHECKING:
    from conditions.protocol import Protocol
    from conditions.study import SessionId

MAX_FILES = 100_000
Paths = str | PathLike[str] | Iterable[str | PathLike[str]]


@dataclass
class Dataset:
    """Everyone's data, before any exclusion. `Dataset(trials)` wraps a table that is already in memory."""

    trials: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=list(REQUIRED)))
    blocks: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=list(BLOCK_COLUMNS)))
    participants: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["participant"]))
    protocol: "Protocol | None" = None
    protocols: "dict[SessionId, Protocol]" = field(default_factory=dict)  # each session's own
    unfinished: list[tuple[str, str]] = field(default_factory=list)  # participant, session ("" if none)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # what must be mended before anyone is excluded

    def __post_init__(self) -> None:
        """Give everyone with data a row among the participants, and their group in every table."""
        self.trials, self.blocks = tidy(self.trials), tidy_blocks(self.blocks)
        ids = pd.concat([table["participant"].drop_duplicates() for table in (self.trials, self.blocks)])
        people = self.participants.astype({"participant": "str"}).set_index("participant")
        people = people.reindex(pd.Index(ids, name="participant").unique().sort_values())
        for table in (self.trials, self.blocks):
            if "group" in table:
                people = _with_groups(people, table)
            elif "group" in people and people["group"].count() and len(table):
                table["group"] = table["participant"].map(people["group"]).astype("str")
        self.participants = people.reset_index()


def _with_groups(people: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    groups = table[["participant", "group"]].dropna().drop_duplicates().set_index("participant")["group"]
    if groups.empty or not groups.index.is_unique:  # someone took part in both
        return people
    if "group" not in people:
        return people.assign(group=groups)
    typed = people["group"].astype("str").reindex(groups.index)
    for person in groups.index[typed.notna() & (typed.str.lower() != groups.str.lower())][:1]:
        raise UserError(
            f"{person} is in group {groups[person]} in the data, but in {typed[person]} in the participants "
            "table. Mend that, or give the table's column another name."
        )
    return people.assign(group=groups.combine_first(people["group"].astype("str")))


def read_data(
    paths: Paths,
    participants: str | PathLike[str] | None = None,
    columns: Mapping[str, str] | str | None = None,
    missing: Iterable[object] | str = (),
) -> Dataset:
    """Study folders, tables and folders of tables. `columns` maps our names to theirs."""
    layout, notes = Layout(columns, missing), list[str]()
    named = [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]
    found = list(islice((inner for path in named for inner in _contents(path)), MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise UserError(f"{listed(named)} is past the limit of {MAX_FILES:,} files. Name a smaller folder.")
    found = list({path.absolute(): path for path in found}.values())
    # Deeper down, a participants.csv may be the result of a fit.
    people_files = [path for path in found if path.stem.lower() == "participants" and path.is_file()]
    people_files = [path for path in people_files if path in named or path.parent in named]
    files = [path for path in found if not path.is_dir() and path not in people_files]
    tables: dict[str, list[pd.DataFrame]] = {"trials": [], "blocks": []}
    about: dict[str, Any] = {}
    enrolled: set[str] = set()
    if folders := [path for path in found if path.is_dir()]:
        from analysis.readers.studies import read_studies

        studies = read_studies(folders, notes)
        tables, about = studies.tables, {"protocol": studies.protocol, "unfinished": studies.unfinished}
        about["protocols"], enrolled = studies.protocols, studies.everyone
        files, people_files = files + studies.files, people_files + studies.participant_files
    for (kind, *_), sheets in _sort_sheets(files, named, layout, notes).items():
        tables[kind].append(read_table(sheets, layout, notes))
    data = {kind: pd.concat(parts, ignore_index=True) for kind, parts in tables.items() if parts}
    ids = sorted({person for table in data.values() for person in table["participant"].dropna().unique()})
    if not any(map(len, data.values())):
        raise UserError(" ".join([f"{listed(named)} holds no trials. Check the name.", *notes]))
    chosen = Path(participants) if participants else None
    people, doubts = _read_people(people_files, chosen, ids, enrolled, layout, notes)
    return Dataset(participants=people, notes=notes, doubts=doubts, **data, **about)


def read_trials(paths: Paths, *args: Any, **options: Any) -> pd.DataFrame:
    """The trial table of `read_data`, before any exclusion. Its notes become warnings."""
    dataset = read_data(paths, *args, **options)
    if dataset.trials.empty:
        raise UserError(
            "This is revaluation data, which has blocks and no trials. Use read_data(...).blocks."
        )
    for note in dataset.notes:
        warnings.warn(note, stacklevel=2)
    return dataset.trials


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


def _read_people(
    found: list[Path],
    chosen: Path | None,
    ids: list[str],
    enrolled: set[str],
    layout: Layout,
    notes: list[str],
) -> tuple[pd.DataFrame, list[str]]:
    """The tables found with the data may lack people. One that the user chose may not, and overrides them."""
    people, doubts = pd.DataFrame(index=pd.Index([], dtype="str", name="participant")), []
    if chosen and chosen.resolve() not in map(Path.resolve, found):
        found = [*found, chosen]
    for path in found:
        table = read_participants(path, layout, notes)
        table["participant"] = without_bids_prefix(table["participant"], enrolled.union(ids))
        table = table[~table["participant"].isin(enrolled.difference(ids))]
        absent, unused, doubtful = match_rows(table, ids, path)
        if absent and path is chosen:
            raise UserError(f"{absent} Everyone in the data needs one, though its other cells may be empty.")
        notes += [absent] * bool(absent and len(table)) + unused
        doubts += doubtful
        table = table.drop(columns=list(ORIGIN)).set_index("participant")
        for name in table.columns.intersection(people.columns):
            if (table[name].dtype == "str") != (people[name].dtype == "str"):  # or text and numbers would mix
                table, people = table.astype({name: "str"}), people.astype({name: "str"})
        people = table.combine_first(people) if len(people) else table
    return people.reset_index(), doubts
