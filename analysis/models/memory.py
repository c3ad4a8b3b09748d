"""`v`, what a learner remembers. Only what the model declared can be read or set, so nothing is lost."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from conditions.errors import UserError

Shapes = Mapping[str, tuple[int, ...]]
MOST_NUMBERS = 200  # of a model's own memory


def checked_shapes(memory: Any, taken: Shapes, model: str) -> dict[str, tuple[int, ...]]:
    """A user's `memory=`, in which 2 may stand for (2,)."""
    example = 'memory={"habit": (2,), "mood": ()}'
    if not isinstance(memory, Mapping):
        raise UserError(f"{model}: memory must give each name a shape, as in {example}.")
    shapes = {}
    for name, given in memory.items():
        if not isinstance(name, str) or not name.isidentifier() or name.startswith("_"):
            raise UserError(f"{model}: a rule could not write v.{name}. Take a plain name, as in {example}.")
        if name in taken:
            raise UserError(f"{model} already remembers v.{name}. Give your own memory another name.")
        shape = tuple(given) if isinstance(given, tuple | list) else (given,)
        if not all(isinstance(length, int) and length > 0 for length in shape):
            raise UserError(
                f"{model}: the memory {name} has the shape {given!r}. Write () for one number, (2,) for one "
                "an option, or (2, 2). Memory begins at 0, unless a `start` rule sets it."
            )
        shapes[name] = shape
    if sum(np.prod(shape, dtype=float) for shape in shapes.values()) > MOST_NUMBERS:
        raise UserError(f"{model} remembers over {MOST_NUMBERS} numbers. Take smaller shapes.")
    return shapes


class Remembered:
    """Each name holds one number, or an array of its declared shape."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        vars(self).update(values)

    def __getattr__(self, name: str) -> Any:
        """Python calls this only for a name that is not there."""
        if name.startswith("_"):
            raise AttributeError(name)
        raise undeclared(name, self)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in vars(self):
            raise undeclared(name, self)
        old = vars(self)[name]
        shape = shape_of(old)
        if value is None or shape_of(value) not in (shape, ()):
            found = "None" if value is None else f"the shape {shape_of(value)}"
            raise UserError(f"v.{name} has the shape {shape}, and is given {found}. Make the two agree.")
        if shape:
            # A copy, so that two names never share one array.
            filled = old.copy()
            filled[...] = value
            value = filled
        vars(self)[name] = value


def shape_of(value: Any) -> tuple[int, ...]:
    return np.shape(value) if isinstance(value, np.ndarray | list | tuple) else ()


def undeclared(name: str, v: Remembered) -> UserError:
    return UserError(
        f'v.{name} is not in the memory. Declare it with Model(..., memory={{"{name}": ()}}), where () is '
        f"one number and (2,) is one an option. The memory now has {', '.join(vars(v))}."
    )


def copy_of(v: Remembered) -> Remembered:
    return Remembered({name: x.copy() if shape_of(x) else x for name, x in vars(v).items()})


def contents(v: Remembered) -> list[tuple[str, Any]]:
    """Every number in order, each with the name that it is under."""
    numbers = []
    for name, value in vars(v).items():
        for number in value.flat if shape_of(value) else [value]:
            numbers.append((name, number))
    return numbers
