"""Tests of a fitted mixed model's coefficients and contrasts."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr

from analysis.regression.mixed import MixedFit

RIDGE = 1 + 1e-6  # a term may rest on one person, and must stay finite without them


def coefficient_tests(terms: list[str], fit: MixedFit) -> pd.DataFrame:
    se = np.sqrt(fit.covariance.diagonal())
    z = fit.estimates / se
    return pd.DataFrame({"term": terms, "estimate": fit.estimates, "se": se, "z": z, "p": 2 * ndtr(-abs(z))})


def contrast_tests(names: list[str], weights: np.ndarray, fit: MixedFit) -> pd.DataFrame:
    """t tests with a jackknife over participants, beside the Wald tests that lme4 would give.

    A full covariance matrix cannot err below zero, so where people hardly differ in a contrast it errs
    upward, and the Wald test rejects far less often than it should. The jackknife has no such bound.
    """
    estimate = weights @ fit.estimates
    people = len(fit.influence)
    pooled = fit.information.sum(axis=0)

    # Without a person the estimates would move by their influence, and further the more they weigh.
    pull = (fit.influence @ pooled)[..., None]
    shifts = np.linalg.solve(RIDGE * pooled - fit.information, pull)[..., 0] @ weights.T
    se = np.sqrt((people - 1) * shifts.var(axis=0))

    # Satterthwaite's count of the people who really bear on the contrast, less one.
    reach = np.linalg.solve(pooled, weights.T)
    shares = (fit.information @ reach * reach).sum(axis=1)
    df = np.maximum(shares.sum(axis=0) ** 2 / (shares**2).sum(axis=0) - 1, 1)

    wald_se = np.sqrt((weights @ fit.covariance * weights).sum(axis=1))
    return pd.DataFrame(
        {
            "contrast": pd.array(names, dtype="str"),
            "estimate": estimate,
            "se": se,
            "t": estimate / se,
            "df": df,
            "p": 2 * stdtr(df, -abs(estimate / se)),
            "wald_se": wald_se,
            "wald_p": 2 * ndtr(-abs(estimate / wald_se)),
        }
    )
