"""The built-in models: the papers' sixteen, whose rules are in parts.py, and lifelike.py."""

import re

from analysis.models.lifelike import LIFELIKE
from analysis.models.model import Model
from analysis.models.parts import (
    beta_bernoulli,
    counterfactual,
    counting,
    decaying,
    delta,
    dynamic,
    forgetting,
    hybrid,
    incremental,
    one_value,
    trace,
    two_matrices,
    weights,
)
from conditions.errors import UserError, suggest

OWN_FILE = re.compile(r"(?P<file>.+\.[pP][yY])(?::(?P<model>.+))?")  # own_files.py runs these
ONE_RATE_AND_BETA = {"alpha1": "alpha", "alpha2": "alpha", "beta1": "beta", "beta2": "beta"}

MODELS = {
    model.name: model
    for model in (
        Model("istl", weights, decaying, forgetting),
        Model("istl-one-decay", weights, decaying, incremental, fixed={"decay": "alpha"}),
        Model("typical", weights, decaying, counting, fixed={"decay": "alpha"}),
        Model("typical-two-decay", weights, decaying, counting),
        Model("typical-no-decay", weights, delta, counting),
        Model("istl-no-decay", weights, delta, incremental),
        Model("istl-fixed", weights, delta, incremental, common=("gamma",)),
        Model("istl-counterfactual", weights, delta, counterfactual),
        Model("istl-dynamic", weights, delta, dynamic, fixed={"omega": 0}),
        Model("istl-dynamic-intercept", weights, delta, dynamic),
        Model("bayes", weights, delta, two_matrices),
        Model("mb", weights, delta, incremental, fixed={"alpha1": 0, "beta_mf0": 0, "beta_mf1": 0}),
        Model("1av", hybrid, one_value, counting),
        Model("1av-lr", hybrid, one_value, incremental),
        Model("daw", hybrid, trace, counting),
        Model("otto", hybrid, trace, beta_bernoulli, fixed=ONE_RATE_AND_BETA, by_load=("w",)),
        LIFELIKE,
    )
}


def get_model(model: str | Model) -> Model:
    """The built-in model of this name. A `Model` is given back as it is."""
    if isinstance(model, Model):
        return model
    if isinstance(model, str) and OWN_FILE.fullmatch(model):
        raise UserError(
            f"The model {model} is a program, which is run here only if you ask for it. If you trust it, add "
            f"--model with its path to fit, analyse or rebuild. In Python, give analysis.load_model(PATH)."
        )
    if not isinstance(model, str) or model not in MODELS:
        raise UserError(f"There is no model called {model}. {suggest(str(model), MODELS)}")
    return MODELS[model]
