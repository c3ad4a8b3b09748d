"""The group distributions that come with twostep, as the entries of a priors file.

A model of the user's takes each parameter's from the built-in model most like it, if one has it.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

from analysis.models import MODELS, Model
from analysis.models.strength import Rescaling

JOINT_FILE = Path(__file__).with_name("built_in_joint.json")
INDEPENDENT_FILE = Path(__file__).with_name("built_in_independent.json")

# For a parameter that no built-in model has. A joint fit keeps these as its links, so they are wide.
UNKNOWN = {
    "beta": {"family": "beta", "a": 1.0, "b": 1.0},
    "gamma": {"family": "gamma", "shape": 1.0, "scale": 1.0},
    "normal": {"family": "normal", "mean": 0.0, "sd": 1.0},
}
UNKNOWN_LINKS = UNKNOWN | {"gamma": {"family": "gamma", "shape": 0.5, "scale": 4.0}}
UNKNOWN_COMMON = {"beta": 0.5, "gamma": 1.0, "normal": 0.0}


@cache
def shipped(file: Path) -> dict[str, dict[str, Any]]:
    """Each built-in model's entries."""
    return json.loads(file.read_bytes())


def most_alike(model: Model, names: list[str]) -> list[str]:
    """The built-in models among these, the most like this one first."""

    def likeness(name: str) -> tuple[bool, int, int]:
        other = MODELS[name]
        traits = "first_choice", "values", "transitions", "common"
        shared = sum(getattr(other, trait) == getattr(model, trait) for trait in traits)
        return other == model, shared, -len(set(other.families) ^ set(model.families))

    return sorted(names, key=likeness, reverse=True)


def lenders(rescaling: Rescaling, independent: bool = False) -> dict[str, str]:
    """For each parameter that one has, the built-in model whose distribution it takes."""
    model = rescaling.model
    table = shipped(INDEPENDENT_FILE if independent else JOINT_FILE)
    keys = rescaling.bases if independent else rescaling.fitted_bases
    found: dict[str, str] = {}
    for other in most_alike(model, list(table)):
        for key, base in zip(keys, rescaling.bases, strict=True):
            family = "fixed" if base in model.common else model.families[base]
            if table[other].get(key, {}).get("family") == family:
                found.setdefault(key, other)
    return found


def built_in_entries(rescaling: Rescaling, independent: bool) -> dict[str, Any]:
    model = rescaling.model
    table = shipped(INDEPENDENT_FILE if independent else JOINT_FILE)
    lender = lenders(rescaling, independent)
    keys = rescaling.bases if independent else rescaling.fitted_bases
    entries: dict[str, Any] = {}
    for key, base in zip(keys, rescaling.bases, strict=True):
        family = model.families[base]
        if key in lender:
            entries[key] = table[lender[key]][key]
        elif base in model.common:
            entries[key] = {"family": "fixed", "value": UNKNOWN_COMMON[family]}
        else:
            entries[key] = (UNKNOWN if independent else UNKNOWN_LINKS)[family]
    if independent:
        return entries

    # Two parameters keep their correlation if they come from the same model.
    correlations = {}
    for first, other in lender.items():
        row = table[other]["correlations"].get(first, {})
        correlations[first] = {second: value for second, value in row.items() if lender.get(second) == other}
    return {"format": 2, **entries, "correlations": correlations}
