"""The files behind a name: a pattern's matches, and what in a folder may be a table."""

import codecs
import glob
from collections.abc import Iterator
from pathlib import Path

from analysis.readers.matlab import is_matlab
from analysis.support.results_folder import EARLIER, MARKER, written_files
from conditions.errors import UserError

# A file of these kinds that cannot be read stops the reading. Any other is tried, and passed over.
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".xls", ".ods")
NEVER_TABLES = (
    *(".py", ".r", ".rmd", ".m", ".js", ".ipynb", ".psyexp", ".toml", ".jsonl", ".md", ".html", ".tex"),
    *(".pdf", ".docx", ".png", ".jpg", ".jpeg", ".svg", ".wav", ".mp3", ".bak", ".tmp", ".nii", ".zip"),
)


def expand(path: Path) -> list[Path]:
    """Windows leaves a pattern such as *_game.csv, and a ~, to the program."""
    if path.exists():
        return [path]
    if path.parts[:1] == ("~",):
        return expand(path.expanduser())
    if not any(mark in str(path) for mark in "*?["):
        return [path]
    # A folder that exists is meant as it is, even if its name has brackets.
    folder = next((parent for parent in path.parents if parent.is_dir()), Path())
    matches = sorted(glob.glob(str(path.relative_to(folder)), root_dir=folder, recursive=True))  # noqa: PTH207
    if not matches:
        raise UserError(f"No file matches {path}. Check the pattern and the folder.")
    return [folder / match for match in matches if not _is_hidden(folder / match)]


def contents(path: Path, results: list[Path]) -> Iterator[Path]:
    """The files and study folders at or below a path. Folders of our own results are added to `results`."""
    if not path.is_dir() or (path / "protocol.toml").is_file():
        yield path
        return
    ours = _written_by_us(path)
    for inner in sorted(path.iterdir()):
        if _is_hidden(inner) or inner.name in ours:
            continue
        if not inner.is_dir():
            if _may_be_table(inner):
                yield inner
        elif is_results(inner):
            results.append(inner)
        elif not inner.is_symlink():
            yield from contents(inner, results)


def is_results(path: Path) -> bool:
    return (path / MARKER).is_file() and not (path / "protocol.toml").is_file()


def _written_by_us(folder: Path) -> set[str]:
    """Results may have been written among the data, with --out ."""
    if not is_results(folder):
        return set()
    return {EARLIER, *(Path(name).parts[0] for name in written_files(folder))}


def _is_hidden(path: Path) -> bool:
    return path.name.startswith((".", "~$", "__MACOSX")) or path.name.endswith("~")


def _may_be_table(path: Path) -> bool:
    name = path.name.lower()
    if name.removesuffix(".gz").endswith(NEVER_TABLES):
        return False
    if name.endswith((*TABLE_SUFFIXES, ".xlsm")):
        return True
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            start = file.read(1024)
    except OSError:
        return True  # so that the reader names it
    if name.endswith(".json"):
        return start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[")
    return b"\0" not in start or is_matlab(start) or start.startswith(codecs.BOM_UTF16_LE)
