"""Running the Python file of a lab's own condition or model. No other module does, and no reader calls it.

The protocol holds the file's text, so a worker process, a cluster and a resumed session need no file.
"""

import hashlib
import re
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType
from typing import TypeVar

import numpy as np
from pydantic import ValidationError

from conditions.columns import BLOCK_COLUMNS, COLUMNS, STAGE_COLUMNS
from conditions.condition import Arrays, Condition, Declaration
from conditions.errors import UserError, listed
from conditions.protocol import explain_all
from conditions.schema import OwnCondition, Protocol

MODULE_PREFIX = "twostep_own_condition_"
USED_IN_ANALYSES = ("stay", "pairs", "position", "level", "covariate")
Base = TypeVar("Base")


@contextmanager
def locating_mistakes() -> Iterator[None]:
    """Turn an error that arose in a lab's file into a message with its line."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        places = [
            f"{frame.f_code.co_filename}, line {line}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__", "").startswith(MODULE_PREFIX)
        ]
        if not places:
            raise
        raise UserError(f"{places[-1]}: {type(error).__name__}: {error}. Mend the file.") from error


@cache
def module_of(file: str, source: str) -> ModuleType:
    try:
        code = compile(source, file, "exec")
    except SyntaxError as error:
        place = f"{file}, line {error.lineno}" if error.lineno else file
        raise UserError(f"{place} is not Python: {error.msg}. Mend the file.") from None
    module = ModuleType(MODULE_PREFIX + hashlib.sha256(source.encode()).hexdigest()[:16])
    sys.modules[module.__name__] = module  # pydantic and dataclasses look a class's module up there
    with locating_mistakes(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Field name .* shadows")  # `check_class` says it more plainly
        exec(code, vars(module))
    return module


def class_in(own: OwnCondition, base: type[Base]) -> type[Base]:
    """The one subclass of `base` that the lab's file defines."""
    if own.unreadable:
        raise UserError(own.unreadable)
    module = module_of(own.file, own.source)
    found = {
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, base) and value.__module__ == module.__name__
    }
    if len(found) != 1:
        raise UserError(
            f"{own.file} defines {len(found)} subclasses of {base.__name__}, and must define one. "
            "examples/stakes.py shows how."
        )
    return found.pop()


def check_class(file: str, kind: type[Condition]) -> None:
    for method in ("draw", "methods_text"):
        if getattr(kind, method, None) is getattr(Condition, method):
            raise UserError(f"{file}: {kind.__name__} has no method {method}. Add it.")
    if kind.recomputed is not Condition.recomputed:
        raise UserError(
            f"{file}: reading a study runs none of your code, so recomputed cannot work. Remove it."
        )
    for key in kind.model_fields:
        if key == "file" or hasattr(Condition, key):
            raise UserError(f"{file}: a setting cannot be called {key}. Give it another name.")


def make_condition(name: str, own: OwnCondition) -> Condition:
    kind = class_in(own, Condition)
    check_class(own.file, kind)
    keys = [f"{name}.{key}" for key in kind.model_fields]
    with locating_mistakes():
        try:
            return kind.model_validate(own.settings)
        except ValidationError as error:
            raise UserError(f"{own.file}: {explain_all(error, keys, table=name)}") from None


def running_conditions(protocol: Protocol) -> dict[str, Condition]:
    """Every condition of the protocol, the lab's own last."""
    own = {name: make_condition(name, own) for name, own in protocol.own_conditions.items()}
    return protocol.built_in_conditions | own


def load_conditions(protocol: Protocol) -> Protocol:
    """The protocol, with each own condition's defaults filled in and its declaration recorded."""
    if all(own.declared for own in protocol.own_conditions.values()):
        return protocol
    taken = {*COLUMNS, *BLOCK_COLUMNS, *STAGE_COLUMNS, *USED_IN_ANALYSES}
    loaded = {}
    for name, own in protocol.own_conditions.items():
        condition = make_condition(name, own)
        declared = declare(own.file, condition, protocol)
        check_columns(own.file, declared, taken)
        taken |= declared.columns.keys()
        settings = condition.model_dump(mode="json")
        loaded[name] = OwnCondition(file=own.file, source=own.source, settings=settings, declared=declared)
    protocol = protocol.model_copy(update={"own_conditions": loaded})
    try:
        protocol.check_declarations()
    except ValueError as error:
        raise UserError(str(error)) from None
    return protocol


def declare(file: str, condition: Condition, protocol: Protocol) -> Declaration:
    with locating_mistakes():
        try:
            condition.check_protocol(protocol)
        except ValueError as error:
            raise UserError(f"{file}: {error}") from None
        try:
            # By way of JSON, so that what the journal could not give back is refused now.
            declared = condition.declaration(protocol.trials).model_dump_json(warnings=False)
            return Declaration.model_validate_json(declared)
        except ValidationError as error:
            raise UserError(f"{file}: {explain_all(error, [])}") from None


def check_columns(file: str, declared: Declaration, taken: set[str]) -> None:
    taken_letters = {name.replace("_", "") for name in taken}  # the readers take rt_1 for rt1
    for name, column in declared.columns.items():
        if not re.fullmatch("[a-z][a-z0-9]*(_[a-z0-9]+)*", name):
            raise UserError(f"{file}: name the column {name!r} with small letters, digits and _ only.")
        if name.replace("_", "") in taken_letters:
            raise UserError(f"{file}: the column name {name} is taken. Give yours another.")
        if column.factor and len(set(column.levels)) < 2:
            raise UserError(f"{file}: {name} is a factor, so it needs two or more levels. List them.")


def check_arrays(place: str, condition: Condition, columns: Arrays, shape: tuple[int, ...]) -> None:
    """Refuse arrays that are not what the lab's condition declared. `place` says who returned them."""
    if not isinstance(columns, dict):
        raise UserError(f"{place} must give its columns as a dict of arrays.")
    for name, values in columns.items():
        if name not in condition.columns:
            raise UserError(f"{place} gives {name}, which is not among its columns. Declare it there.")
        if np.shape(values) != shape:
            raise UserError(f"{place}: {name} must be an array [person, trial], of shape {shape}.")
        distinct = set(np.ma.compressed(values).tolist())
        if wrong := [value for value in distinct if not condition.columns[name].allows(value)]:
            raise UserError(
                f"{place}: {name} holds {listed(map(repr, wrong), 3)}, which its Column's type or levels "
                "do not allow. Change the one or the other."
            )
