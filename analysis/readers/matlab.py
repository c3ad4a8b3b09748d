"""MATLAB files: vectors of one length become the columns of a table, one table for each person."""

import io
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from conditions.columns import REQUIRED
from conditions.errors import UserError, listed

WIDEST_MATRIX = 4  # choice(:, 1) and choice(:, 2) are columns; a picture's pixels are not
FEWEST_VECTORS = 3  # of a person: choices, states and rewards
Struct = dict[str, Any]
Wanted = Callable[[str], bool]  # whether a name means something to the reader


@dataclass
class Person:
    name: str  # the file and the place in it, as messages give them
    label: str  # the place in an array of people; empty if the file is one person's
    columns: dict[str, list[str]]
    unread: str = ""  # says which arrays are no columns
    fault: str = ""


def is_matlab(content: bytes) -> bool:
    return content.startswith((b"MATLAB 5.0 MAT-file", b"MATLAB 7.3 MAT-file"))


def read_matlab(path: Path, content: bytes, wanted: Wanted) -> list[Person]:
    """The file's own variables, or the structs of its arrays, whichever have more of the wanted names."""
    variables = _load(path, content)
    whole = _person(str(path), "", variables, wanted)
    arrays = {}
    for field, value in _fields(variables):
        if _is_struct_array(value) and not _is_struct_a_trial(value):
            arrays[field] = [
                _person(f"{path}, {field}({number})", str(number), struct, wanted)
                for number, struct in enumerate(value, 1)
            ]

    def likeness(people: list[Person]) -> tuple[int, int]:
        return max((sum(map(wanted, one.columns)), len(one.columns)) for one in people)

    best = max([[whole], *arrays.values()], key=likeness)
    chosen = {field: people for field, people in arrays.items() if likeness(people)[0] == likeness(best)[0]}
    if best[0] is whole or len(chosen) < 2:
        return best
    for field, people in chosen.items():  # such as patients and controls
        for person in people:
            person.label = f"{field}-{person.label}"
    return [person for people in chosen.values() for person in people]


def _load(path: Path, content: bytes) -> Struct:
    from scipy.io import loadmat

    if content.startswith(b"MATLAB 7.3"):
        raise UserError(f"{path} is in MATLAB's format 7.3. Save it again with save(name, '-v7').")
    try:
        with warnings.catch_warnings(action="ignore"):  # about objects, which hold no vectors
            variables = loadmat(io.BytesIO(content), simplify_cells=True)
    except Exception as error:  # SciPy has no one error for a damaged file
        raise UserError(f"{path} is not a whole MATLAB file. Copy or save it again.") from error
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _fields(struct: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The fields of a struct and of the structs in it, by their full names, such as data.choice1."""
    for name, value in (_as_struct(struct) or {}).items():
        if _as_struct(value) is not None:
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _as_struct(value: Any) -> Struct | None:
    """SciPy gives a dict, or an object of its own in a cell array that begins with an empty cell."""
    if hasattr(value, "_fieldnames"):
        return {name: getattr(value, name) for name in value._fieldnames}
    return value if isinstance(value, dict) else None


def _is_struct_array(value: Any) -> bool:
    is_list = isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object)
    return is_list and getattr(value, "ndim", 1) == 1 and any(_as_struct(one) is not None for one in value)


def _is_columns(name: str, value: Any) -> bool:
    """Whether a matrix holds a few columns. One that is called choice1 holds people instead."""
    is_narrow = value.ndim == 2 and value.dtype != object and min(value.shape) <= WIDEST_MATRIX
    return is_narrow and name.rpartition(".")[2].lower() not in REQUIRED


def _is_single(value: Any) -> bool:
    return not isinstance(value, list) and np.size(value) <= 1


def _is_struct_a_trial(structs: Any) -> bool:
    """As in trials(5).choice1. A person's struct has several long vectors of one length."""
    for struct in structs:
        arrays = [value for _, value in _fields(struct) if not _is_single(value)]
        if any(map(_is_struct_array, arrays)):
            return False
        lengths = Counter(len(value) if isinstance(value, list) else max(value.shape) for value in arrays)
        if any(length > WIDEST_MATRIX and count >= FEWEST_VECTORS for length, count in lengths.items()):
            return False
    return True


def _text(value: Any) -> str:
    if not _is_single(value) or not np.size(value):
        return ""
    value = np.ravel(value)[0]
    is_whole = isinstance(value, np.floating) and value.is_integer()
    return str(int(value) if is_whole else value).strip()


def _vectors(struct: Any) -> Iterator[tuple[str, Any]]:
    for name, value in _fields(struct):
        if _is_struct_array(value):
            if _is_struct_a_trial(value):
                trials = [dict(_fields(trial)) for trial in value]
                for field in dict.fromkeys(field for trial in trials for field in trial):
                    yield f"{name}.{field}", [trial.get(field, "") for trial in trials]
        elif isinstance(value, np.ndarray) and value.size > 1 and not value.dtype.names:
            if value.ndim == 1:
                yield name, value
            elif _is_columns(name, value):
                columns = value if len(value) <= WIDEST_MATRIX else value.T
                yield from ((f"{name}_{number}", column) for number, column in enumerate(columns, 1))


def _short_names(fields: dict[str, Any], wanted: Wanted) -> dict[str, Any]:
    """data.choice1 is choice1, unless another struct has one too, or the user gave the full name."""
    short = {name: name.rpartition(".")[2] for name in fields}
    uses = Counter(short.values())
    return {name if wanted(name) or uses[short[name]] > 1 else short[name]: fields[name] for name in fields}


def _person(name: str, label: str, struct: Any, wanted: Wanted) -> Person:
    vectors = _short_names(dict(_vectors(struct)), wanted)
    lengths = {field: len(vector) for field, vector in vectors.items() if wanted(field)}
    usual = Counter(lengths.values() if len(lengths) > 1 else map(len, vectors.values()))
    length = max(usual, key=lambda size: (usual[size], size), default=0)
    columns = {field: list(map(_text, vector)) for field, vector in vectors.items() if len(vector) == length}
    singles = {field: value for field, value in _fields(struct) if _is_single(value)}
    for field, value in _short_names(singles, wanted).items():
        # An ID or a group holds for every trial. A single `trial` is what was left of a loop.
        if wanted(field) and field.lower() not in REQUIRED[1:] and _text(value):
            columns.setdefault(field, [_text(value)] * length)
    person = Person(name, label, columns)
    matrices = {field: value for field, value in _fields(struct) if getattr(value, "ndim", 1) > 1}
    grids = {field: value for field, value in matrices.items() if not _is_columns(field, value)}
    if grids:
        shapes = listed(f"{field} ({' by '.join(map(str, value.shape))})" for field, value in grids.items())
        person.unread = (
            f"It also holds {shapes}. Trials must be vectors, with a file or a struct for each person."
        )
    if len(set(lengths.values())) > 1:
        sizes = listed(f"{field} has {size}" for field, size in lengths.items())
        person.fault = f"{name}: the vectors must have one length, a value for each trial, but {sizes}."
        person.columns |= {field: [""] * length for field in lengths if field not in columns}
    return person
