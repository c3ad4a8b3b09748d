"""Several models on the same people."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from analysis.fitting.hierarchy import Fit, fit
from analysis.models import MODELS, Model, get_model
from analysis.models.levels import Split
from analysis.models.priors import PriorSource, load_priors
from analysis.models.sequences import encode, numbers
from analysis.progress import progress
from analysis.readers import tidy
from conditions.errors import UserError


@dataclass
class Comparison:
    fits: dict[str, Fit]  # by name, the best first
    trials: pd.DataFrame
    left_out: dict[str, str]  # of "all": model -> why it does not apply

    @property
    def best(self) -> str:
        """The name of the model with the lowest iBIC."""
        return next(iter(self.fits))

    @property
    def table(self) -> pd.DataFrame:
        """As in comparison.csv."""
        columns = "k", "log_evidence", "ibic", "ibic_se", "converged"
        values = {name: [getattr(x, name) for x in self.fits.values()] for name in columns}
        return pd.DataFrame({"model": list(self.fits), **values})


def obstacle(model: Model, trials: pd.DataFrame, split: Split) -> str:
    if model.by_load and not numbers(trials, "load", 0.0).any():
        return "no trial has load"
    lacking = [name for name in split or {} if name not in model.families or name in model.by_load]
    return f"it has no {lacking[0]} to split" if lacking else ""


def compare(
    trials: pd.DataFrame,
    models: Iterable[str | Model] | str = "all",
    priors: PriorSource = None,
    split: Split = None,
    **same: Any,
) -> Comparison:
    """Fit each model as `fit` would. "all" stands for every built-in model that applies."""
    trials, asked = tidy(trials), [models] if isinstance(models, str) else list(models)
    chosen: dict[str, Model] = {}
    for model in (get_model(model) for model in asked if model != "all"):
        if chosen.setdefault(model.name, model) != model:
            raise UserError(f"Two different models are called {model.name}. Give each its own name.")
    left_out = {}
    if "all" in asked:
        obstacles = {name: obstacle(model, trials, split) for name, model in MODELS.items()}
        left_out = {name: why for name, why in obstacles.items() if why and name not in chosen}
        chosen = {name: model for name, model in MODELS.items() if name not in left_out} | chosen
    if not chosen:
        raise UserError("There is no model to fit. Name one, and split only parameters that it has.")
    if len(chosen) > 1 and (split or priors is not None):  # a mistake shows before the long work, not in it
        for model in chosen.values():
            load_priors(model, priors, encode(model, trials, split).names)
    fits = [fit(trials, model, priors, split=split, **same) for model in progress(chosen.values(), "Fitting")]
    return Comparison({x.model.name: x for x in sorted(fits, key=lambda x: x.ibic)}, trials, left_out)
