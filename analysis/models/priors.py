"""Group distributions from a file, a mapping, or those built in."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.models import Model, get_model
from analysis.models.built_in import built_in_entries
from analysis.models.distributions import FAMILIES, Distribution, Fixed, Priors
from analysis.models.joint_priors import JointPriors, Margin, correlations_by_level
from analysis.models.rules import RANGES
from analysis.models.strength import Rescaling
from conditions.errors import UserError

BUILT_IN = "built-in"
JOINT_FORMAT = 2  # a file with no "format" has independent distributions, and is of format 1
PriorSource = str | PathLike[str] | Mapping[str, Any] | None
AnyPriors = Priors | JointPriors
LIMITS = dict.fromkeys(("a", "b", "shape"), (0.01, 1e12)) | {"scale": (1e-12, 1e8), "sd": (1e-4, 1e4)}
NORMAL_SCALE_LIMITS = {"z_mean": (-10, 10), "z_sd": (1e-4, 10)}


def entry_json(prior: Distribution | Margin) -> dict[str, Any]:
    if isinstance(prior, Margin):
        return entry_json(prior.link) | {"z_mean": prior.z_mean, "z_sd": prior.z_sd}
    numbers = {key: value for key, value in asdict(prior).items() if key != "shift" or value}
    return {"family": prior.family, **numbers}


def priors_json(priors: AnyPriors) -> dict[str, Any]:
    """As in a priors file."""
    entries: dict[str, Any] = {name: entry_json(prior) for name, prior in priors.items()}
    if not isinstance(priors, JointPriors):
        return entries
    names = list(priors.varying)
    correlations = {
        name: {other: float(priors.correlations[row, column]) for column, other in enumerate(names[:row])}
        for row, name in enumerate(names)
        if row
    }
    return {"format": JOINT_FORMAT, **entries, "correlations": correlations}


def checked_number(value: Any, limits: tuple[float, float], key: str, place: str) -> float:
    low, high = limits
    if isinstance(value, bool) or not isinstance(value, int | float | np.number) or not low <= value <= high:
        raise UserError(f"{place} has {key} = {value!r}. It must be a number from {low:g} to {high:g}.")
    return float(value)


def parse(entry: Any, family: str, place: str) -> Distribution:
    if isinstance(entry, Distribution):
        entry = {"family": entry.family, **asdict(entry)}
    if not isinstance(entry, Mapping) or entry.get("family") not in (family, "fixed"):
        example = json.dumps(entry_json(FAMILIES[family]()))
        raise UserError(f'{place} must be like {example}, or {{"family": "fixed", "value": 0.5}}.')
    kind = FAMILIES[entry["family"]]
    given = {key: value for key, value in entry.items() if key != "family"}
    keys = [field.name for field in fields(kind)]
    if not set(keys) - {"shift"} <= set(given) <= set(keys):
        raise UserError(f"{place} has {', '.join(given) or 'no numbers'}. Give it {', '.join(keys)}.")
    limits = {key: LIMITS.get(key, RANGES[family]) for key in given}
    return kind(**{key: checked_number(value, limits[key], key, place) for key, value in given.items()})


def parse_margin(entry: Any, family: str, place: str) -> Margin | Fixed:
    """An entry of a joint file, which may also place people on the normal scale of its distribution."""
    placed = {}
    if isinstance(entry, Mapping):
        for key in NORMAL_SCALE_LIMITS.keys() & entry.keys():
            placed[key] = checked_number(entry[key], NORMAL_SCALE_LIMITS[key], key, place)
        entry = {key: value for key, value in entry.items() if key not in placed}
    link = parse(entry, family, place)
    return link if isinstance(link, Fixed) else Margin(link, **placed)


def parse_correlations(entries: Mapping[str, Any], names: list[str], origin: str) -> np.ndarray:
    """Among these entries. A pair may stand in either order, and one that is not listed has 0."""
    table = entries.get("correlations", {})
    if not isinstance(table, Mapping) or not all(isinstance(row, Mapping) for row in table.values()):
        raise UserError(f'{origin}: correlations must be like {{"beta2": {{"stick": 0.3}}}}.')
    matrix = np.eye(len(names))
    for first, row in table.items():
        for second, value in row.items():
            place = f"{origin}: correlations of {first}"
            if first not in entries or second not in entries or first == second:
                raise UserError(f"{place} name {second}. They must pair two parameters that have entries.")
            if first in names and second in names:
                pair = names.index(first), names.index(second)
                matrix[pair] = matrix[pair[::-1]] = checked_number(value, (-1, 1), second, place)
    if (np.linalg.eigvalsh(matrix) < 1e-6).any():
        raise UserError(f"{origin}: no people can have all these correlations at once. Weaken the strongest.")
    return matrix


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


def entries_of(source: PriorSource, rescaling: Rescaling, independent: bool) -> tuple[dict[str, Any], str]:
    """As a priors file has them, and what a message calls their origin."""
    if source is None or source == BUILT_IN:
        return built_in_entries(rescaling, independent), "The built-in priors"
    if isinstance(source, JointPriors):
        return priors_json(source), "The priors"
    if isinstance(source, Mapping):
        return dict(source), "The priors"
    return dict(read_priors(Path(source))), str(source)


def load_priors(
    model: str | Model,
    source: PriorSource = None,
    names: Iterable[str] | None = None,
    *,
    independent: bool = False,
) -> AnyPriors:
    """A group distribution for each of the model's parameters.

    Args:
        model: A built-in model's name, or your own `Model`.
        source: A priors file, or a mapping of the same form. None or "built-in" takes those built in.
        names: The parameters wanted, if some are split. A level with no entry takes its parameter's.
        independent: Take the built-in distributions of the paper's method, and refuse a joint file.
    """
    model = get_model(model)
    rescaling = Rescaling(model, names or model.parameters)
    entries, origin = entries_of(source, rescaling, independent)
    version = entries.get("format", 1)
    if version == 1:
        return independent_priors(rescaling, entries, origin)
    if version != JOINT_FORMAT:
        raise UserError(f"{origin} is of format {version!r}, which this twostep cannot read. Update twostep.")
    if independent:
        raise UserError(
            f"{origin} has correlated distributions, which the paper's method cannot take. "
            "Leave out --independent, or name the priors of an --independent fit."
        )
    return joint_priors(rescaling, entries, origin)


def load_independent_priors(
    model: str | Model, source: PriorSource = None, names: Iterable[str] | None = None
) -> Priors:
    """As `load_priors`, for the paper's method."""
    priors = load_priors(model, source, names, independent=True)
    assert not isinstance(priors, JointPriors)
    return priors


def entry_name(name: str, base: str, entries: Mapping[str, Any], model: Model, origin: str) -> str:
    if name not in entries and base not in entries:
        raise UserError(
            f"{origin}: {model.name} needs an entry for {name}. "
            "Add it, or use the priors of a fit of this model."
        )
    return name if name in entries else base


def independent_priors(rescaling: Rescaling, entries: Mapping[str, Any], origin: str) -> Priors:
    model = rescaling.model
    priors = {}
    for name, base in zip(rescaling.names, rescaling.bases, strict=True):
        key = entry_name(name, base, entries, model, origin)
        priors[name] = parse(entries[key], model.families[base], f"{origin}: {key}")
    return priors


def joint_priors(rescaling: Rescaling, entries: Mapping[str, Any], origin: str) -> JointPriors:
    model = rescaling.model
    margins = {}
    varying_keys = []
    for row, name in enumerate(rescaling.fitted_names):
        key = entry_name(name, rescaling.fitted_bases[row], entries, model, origin)
        margins[name] = parse_margin(entries[key], model.families[rescaling.bases[row]], f"{origin}: {key}")
        if isinstance(margins[name], Margin):
            varying_keys.append(key)
    distinct = list(dict.fromkeys(varying_keys))
    correlations = parse_correlations(entries, distinct, origin)
    sources = [distinct.index(key) for key in varying_keys]
    return JointPriors(rescaling, margins, correlations_by_level(correlations, sources))


def draw_parameters(priors: AnyPriors, n: int, rng: np.random.Generator) -> pd.DataFrame:
    """A row for each of n people, with the model's own parameters."""
    if isinstance(priors, JointPriors):
        values = priors.rescaling.to_model(priors.draw(n, rng))
        return pd.DataFrame(values.T, columns=list(priors.rescaling.names))
    return pd.DataFrame({name: prior.draw(n, rng) for name, prior in priors.items()})
