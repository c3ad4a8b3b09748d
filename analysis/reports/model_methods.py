"""The methods section's sentences on the model fits."""

from collections.abc import Iterator

from analysis.fitting import Comparison, Fit
from conditions.prose import series


def model_methods(comparison: Comparison) -> Iterator[str]:
    fits = comparison.fits
    best = fits[comparison.best]
    subject = f"models {series(fits)} were" if len(fits) > 1 else f"model {series(fits)} was"
    yield (
        f"The reinforcement-learning {subject} fitted to both stages' choices, with {distributions(best)}; "
        "each participant's parameters were integrated out by importance sampling, and are reported as "
        "posterior means."
    )
    yield (
        "The model-based and model-free scores were the fitted learner's reward × transition and reward "
        "effects on its log odds of repeating a first-stage choice, averaged over the participant's trials."
    )
    if "strength" in best.names and "strength" not in best.model.families:
        yield (
            "As a slow transition rate and the model-based weight act as a product, the group distribution "
            "was on strength = beta_mb × rate / (rate + 0.01)."
        )
    for parameter, column in (best.split or {}).items():
        yield f"The parameter {parameter} had a value for each level of {column}."
    if "session" in best.keys:
        yield "Each session had its own parameters."
    if best.method == "joint":
        yield from terms(best)
    if best.group_priors:
        yield f"To compare {series(best.group_priors)}, each was also given group distributions of its own."
    if len(fits) > 1:
        yield (
            f"The models were compared by integrated BIC, which was lowest for {best.model.name}, and by "
            "random-effects selection with protected exceedance probabilities."
        )
    if failed := [name for name, fit in fits.items() if not fit.converged]:
        yield f"The fit of {series(failed)} did not converge."


def distributions(fit: Fit) -> str:
    if fit.method == "fixed":
        return f"the group distributions held fixed ({fit.prior_source})"
    if fit.method == "independent":
        return (
            "independent group distributions estimated from the marginal likelihood, under weak hyperpriors "
            "and with their uncertainty carried into each participant's posterior"
        )
    return (
        "a multivariate normal group distribution on each parameter's normal scale, whose means, SDs and "
        "correlations had priors centred on the sample of Gillan et al. (2016) and a normal approximation to "
        "their posterior"
    )


def terms(fit: Fit) -> Iterator[str]:
    tests = fit.differences
    if tests.empty:
        return
    names = [
        kind.replace(" x ", " × ")
        for kind in tests["term"].unique()
        if kind not in ("covariate", "questionnaire")
    ]
    covariates = tests["contrast"][tests["term"] == "covariate"].str.split(": ").str[0]
    if main := [*names, *covariates.unique()]:
        yield f"In one joint fit, the parameters' means depended on {series(main)}."
    if len(own := tests["contrast"][tests["term"] == "questionnaire"].unique()):
        yield f"{series(own)}: each was added as a term to a fit of its own, among the people who had it."
    yield (
        "A term's effect was the difference in the mean score or parameter with everyone's term set to each "
        "level (for a number, half an SD above and below its mean), and p was twice the posterior "
        "probability "
        f"of the other sign. These {len(tests):,} tests were not corrected for their number. Participants' "
        "own estimates came from a fit without the terms."
    )
