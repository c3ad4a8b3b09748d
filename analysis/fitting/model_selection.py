"""Which model suits these people, and how sure that is, given that they are only a sample.

Both calls take the same two arguments:

- `log_evidence`, a DataFrame with a row a person and a column a model. Where people have several
  sessions, add up each person's first: it is people who are independent.
- `penalties`, each model's penalty by its name, which is added to -2 * its summed log evidence.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp, stdtrit

from analysis.fitting.shares import share_posterior
from conditions.errors import UserError

CLEAR_GAP = 10  # in iBIC: a smaller lead is never clear, however alike the people are


class ModelShares(NamedTuple):
    table: pd.DataFrame  # model, share, share_low, share_high, exceedance, protected_exceedance
    omnibus_risk: float  # the probability that all models are equally common


def ibic_gaps(log_evidence: pd.DataFrame, penalties: Mapping[str, float]) -> pd.DataFrame:
    """A row a model, the best first: `model, ibic, gap, gap_se, clearly_worse`.

    `gap` is the iBIC above the best model's, and `gap_se` its standard error over people, from each
    person's own difference between the two models. A model is `clearly_worse` when the gap's 95%
    interval excludes 0 and the gap is 10 or more. With one person there is no standard error, and
    nothing is clear.
    """
    own_ibic = -2 * penalised(log_evidence, penalties)
    people = len(own_ibic)
    ibic = own_ibic.sum().sort_values(kind="stable")
    differences = own_ibic[ibic.index].sub(own_ibic[ibic.index[0]], axis="index")
    gap = differences.sum()
    gap_se = differences.std() * np.sqrt(people)
    clearly_worse = (gap > stdtrit(people - 1, 0.975) * gap_se) & (gap >= CLEAR_GAP)
    table = pd.DataFrame({"ibic": ibic, "gap": gap, "gap_se": gap_se, "clearly_worse": clearly_worse})
    return table.rename_axis("model").reset_index()


def model_shares(log_evidence: pd.DataFrame, penalties: Mapping[str, float]) -> ModelShares:
    """Random-effects selection (Stephan et al., 2009; Rigoux et al., 2014), in the columns' order.

    Each person follows one of the models, and beforehand any shares of people are equally likely.
    `share` is a model's posterior mean share, with a 95% interval. `exceedance` is the probability
    that it is the commonest model. `protected_exceedance` also allows that all are equally common,
    which has the probability `omnibus_risk`. Each person bears an equal part of a model's penalty.
    The same input always gives the same numbers.
    """
    evidence = penalised(log_evidence, penalties).to_numpy()
    models = evidence.shape[1]
    if models == 1:
        share = low = high = exceedance = np.ones(1)
        risk = 1.0
    else:
        # Scaled so that equal shares give every person a likelihood of 1.
        likelihood = models * np.exp(evidence - logsumexp(evidence, axis=1, keepdims=True))
        share, (low, high), exceedance, log_bayes_factor = share_posterior(likelihood)
        risk = float(expit(-log_bayes_factor))
    columns = {
        "model": list(log_evidence.columns),
        "share": share,
        "share_low": low,
        "share_high": high,
        "exceedance": exceedance,
        "protected_exceedance": (1 - risk) * exceedance + risk / models,
    }
    return ModelShares(pd.DataFrame(columns), risk)


def penalised(log_evidence: pd.DataFrame, penalties: Mapping[str, float]) -> pd.DataFrame:
    """Each person's log evidence, less their part of the model's penalty."""
    if log_evidence.empty:
        raise UserError("Comparing models needs at least one model and one participant.")
    for model, values in log_evidence.items():
        if model not in penalties:
            raise UserError(f"The model {model} has no iBIC penalty. Give one for every model.")
        if not np.isfinite(values.to_numpy(float, na_value=np.nan)).all():
            raise UserError(f"Someone has no finite log evidence under {model}. Fit every model to everyone.")
    penalty = np.array([penalties[model] for model in log_evidence.columns])
    return log_evidence.astype(float) - penalty / (2 * len(log_evidence))
