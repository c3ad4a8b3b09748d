"""Group distributions from a file, a mapping, or those built in."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.models import Model, get_model
from analysis.models.distributions import FAMILIES, Distribution, Fixed, Priors
from analysis.models.model import RANGES
from conditions.errors import UserError

BUILT_IN = "built-in"
BUILT_IN_FILE = Path(__file__).with_name("built_in_priors.json")
PriorSource = str | PathLike[str] | Mapping[str, Any] | None
LIMITS = dict.fromkeys(("a", "b", "shape"), (0.01, 1e12)) | {"scale": (1e-12, 1e8), "sd": (1e-4, 1e4)}


def priors_json(priors: Priors) -> dict[str, dict[str, Any]]:
    """As in a priors file."""
    return {
        name: {"family": prior.family, **{k: x for k, x in asdict(prior).items() if k != "shift" or x}}
        for name, prior in priors.items()
    }


def parse(entry: Any, family: str, place: str) -> Distribution:
    if isinstance(entry, Distribution):
        entry = {"family": entry.family, **asdict(entry)}
    if not isinstance(entry, Mapping) or entry.get("family") not in (family, "fixed"):
        example = json.dumps(priors_json({"": FAMILIES[family]()})[""])
        raise UserError(f'{place} must be like {example}, or {{"family": "fixed", "value": 0.5}}.')
    kind = FAMILIES[entry["family"]]
    given, keys = {k: x for k, x in entry.items() if k != "family"}, [x.name for x in fields(kind)]
    if not set(keys) - {"shift"} <= set(given) <= set(keys):
        raise UserError(f"{place} has {', '.join(given) or 'no numbers'}. Give it {', '.join(keys)}.")
    for key, value in given.items():
        low, high = LIMITS.get(key, RANGES[family])
        if (
            isinstance(value, bool)
            or not isinstance(value, int | float | np.number)
            or not low <= value <= high
        ):
            raise UserError(f"{place} has {key} = {value!r}. It must be a number from {low:g} to {high:g}.")
    return kind(**{key: float(value) for key, value in given.items()})


def read_priors(path: Path) -> Mapping[str, Any]:
    try:
        entries = json.loads(path.read_bytes())
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}. Name a fit's priors.json.") from error
    except ValueError as error:
        raise UserError(f"{path} is not JSON: {error}. Name a fit's priors.json.") from error
    if not isinstance(entries, dict):
        raise UserError(f"{path} must hold an entry for each parameter, as a fit's priors.json does.")
    return entries


@cache
def built_in(model: Model) -> Mapping[str, Any]:
    """A model of the user's takes each parameter's from the built-in model most like it, if one has it."""
    table = read_priors(BUILT_IN_FILE)
    entries = {name: FAMILIES[family]() for name, family in model.families.items()}
    entries |= {name: Fixed(entries[name].moments()[0]) for name in model.common}
    wanted = {name: entry.family for name, entry in entries.items()}

    def likeness(other: Model) -> tuple[bool, int, int]:
        traits = "first_choice", "values", "transitions", "common"
        shared = sum(getattr(other, x) == getattr(model, x) for x in traits)
        return other == model, shared, -len(set(other.families) ^ set(model.families))

    for other in sorted(map(get_model, table), key=likeness, reverse=True)[::-1]:  # the likest comes last
        for name, entry in table[other.name].items():
            if wanted.get(other.base(name)) == entry["family"]:
                entries[other.base(name)] = entry
    return entries


def load_priors(model: str | Model, source: PriorSource = None, names: Iterable[str] | None = None) -> Priors:
    """A distribution for each parameter, from a file, a mapping, or (None or "built-in") those built in.

    `names` are the parameters wanted, if some are split. A level with no entry takes its parameter's.
    """
    model = get_model(model)
    if source is None or source == BUILT_IN:
        entries, origin = built_in(model), "The built-in priors"
    elif isinstance(source, Mapping):
        entries, origin = source, "The priors"
    else:
        entries, origin = read_priors(Path(source)), str(source)
    priors = {}
    for name in names or model.parameters:
        base = model.base(name)
        key = name if name in entries else base
        if key not in entries:
            raise UserError(
                f"{origin}: {model.name} needs an entry for {name}. "
                "Add it, or use the priors of a fit of this model."
            )
        priors[name] = parse(entries[key], model.families[base], f"{origin}: {key}")
    return priors


def draw_parameters(priors: Priors, n: int, rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame({name: prior.draw(n, rng) for name, prior in priors.items()})
