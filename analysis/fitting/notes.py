"""What a reader must know before trusting a fit's numbers, whatever the method."""

from collections.abc import Iterator

import numpy as np

from analysis.fitting.result import Fit
from analysis.models.likelihood import row_labels
from analysis.models.sequences import Encoded
from conditions.errors import listed

FEW_DRAWS = 100  # effective ones, below which a person's estimates are rough
FEW_PEOPLE = 20


def general_notes(fit: Fit, data: Encoded, covariates: list[str]) -> Iterator[str]:
    if not fit.converged:
        yield "The fit did not converge, so its iBIC may be too high. Try another seed, or fewer parameters."
    by_session = "session" in fit.keys
    if "session" in data.session_keys and not by_session:
        yield (
            "Each person's sessions share one set of parameters, as in the paper's method, and are not "
            "compared. Leave out --independent, or the priors made by that method, to give each its own."
        )
    if covariates and fit.method != "joint":
        why = "its distributions are fixed" if fit.method == "fixed" else "the paper's method has no terms"
        yield f"The model is not adjusted for {listed(covariates)}, as {why}."
    if fit.undetermined:
        yield (
            f"The data leave {listed(fit.undetermined)} undetermined: a person's estimate mostly repeats "
            "the group distribution, so read no individual differences from it."
        )
    for first, second, correlation, within in fit.trade_offs.itertuples(index=False):
        yield f"{first} and {second} trade off within {within} (posterior correlation {correlation:.2f})."

    whose = row_labels(fit.keys)
    trials = np.diff(data.session_bounds if by_session else data.bounds)
    if empty := list(whose[trials == 0]):
        yield (
            f"With no complete trial, {listed(empty)} got the group distributions as estimates, and no "
            "scores."
        )
    if rough := list(whose[fit.participants["ess"] < FEW_DRAWS]):
        yield f"The estimates of {listed(rough)} are rough: they rest on under {FEW_DRAWS} effective draws."
    if fit.method != "fixed" and len(data.participants) < FEW_PEOPLE * max(len(fit.group_priors), 1):
        yield (
            "With so few people, the group distributions lean on a weak prior. The intervals include that "
            "doubt."
        )
