"""The linear mixed model, with the same layers of random effects as the logistic one."""

import numpy as np

from analysis.regression.layers import Layers, with_session_copies
from analysis.regression.mixed import MixedFit, first_guess, principal_axes, search


def fit_linear(
    design: np.ndarray, random: list[int], outcome: np.ndarray, person: np.ndarray, session: np.ndarray
) -> MixedFit:
    """Restricted maximum likelihood. The columns `random` of `design[row, term]` are also random effects.

    Rows are in order of `person`, and `session` counts from 0. Only each person's cross-products enter
    the search. In the comments X is the design, Z its random part, y the outcome and V its covariance.
    """
    rows, terms = design.shape
    size = len(random)
    # The search corrects a plain least-squares fit, whose residuals lose fewer digits than the outcome would.
    rough = np.linalg.lstsq(design, outcome)[0]
    copies = with_session_copies(design[:, random], session)[:, size:]  # the design has the first already
    columns = np.column_stack([design, copies, outcome - design @ rough])
    by_person = np.split(columns, np.flatnonzero(np.diff(person)) + 1)
    products = np.array([part.T @ part for part in by_person])
    z = np.append(random, terms + np.arange(copies.shape[1]))  # where Z's columns are
    own = products[:, z]  # Z'[X y]
    own_random = own[:, :, z]  # Z'Z

    typical_sd = np.sqrt(products[:, -1, -1].sum() / rows)
    typical_information = own_random[:, :size, :size].mean(axis=0)
    basis, start = first_guess(typical_information, own[:, :size, -1].T / typical_sd)
    unit = 1 / np.sqrt(len(products))
    layers = Layers.unconstrained(basis * unit, session.max() + 1)

    def profile(point: np.ndarray) -> tuple[float, np.ndarray, tuple]:
        """With F in residual SDs, the estimates and the residual variance have closed forms."""
        # Woodbury's identity inverts V through a matrix only as large as the random effects.
        factor = layers.whole_factor(point)
        projected = factor.T @ own
        precision = np.eye(len(z)) + factor.T @ own_random @ factor
        reduced = products - projected.mT @ np.linalg.solve(precision, projected)  # [X y]'V⁻¹[X y]
        summed = reduced.sum(axis=0)

        # Generalised least squares.
        unscaled = np.linalg.inv(summed[:terms, :terms])
        shift = unscaled @ summed[:terms, -1]
        variance = (summed[-1, -1] - shift @ summed[:terms, -1]) / (rows - terms)

        # Half the REML criterion. Its determinants are those of V and of X'V⁻¹X.
        determinants = np.linalg.slogdet(precision)[1].sum() - np.linalg.slogdet(unscaled)[1]
        value = (determinants + (rows - terms) * (1 + np.log(2 * np.pi * variance))) / 2

        # Its gradient in the covariance: the squared scores that are expected, less those that are seen.
        scores = reduced[:, :, -1] - reduced[:, :, :terms] @ shift
        random_scores = scores[:, z]
        overlap = reduced[:, z, :terms]  # Z'V⁻¹X
        by_spread = summed[z][:, z] - (overlap @ unscaled @ overlap.mT).sum(axis=0)
        by_spread -= random_scores.T @ random_scores / variance
        details = (shift, unscaled, variance, scores[:, :terms], reduced[:, :terms, :terms])
        return value, layers.gradient(by_spread @ factor), details

    best, value, converged = search(lambda point: profile(point)[:2], layers.starting_point(start / unit))
    shift, unscaled, variance, scores, information = profile(best)[2]
    ranks = [len(principal_axes(entries * unit)[1]) for entries in layers.entries(best)]
    return MixedFit(
        estimates=rough + shift,
        covariance=variance * unscaled,
        spreads=[variance * factor @ factor.T for factor in layers.factors(best)],
        singular=min(ranks) < size,
        deviance=2 * value,
        converged=converged,
        influence=scores @ unscaled,
        information=information / variance,
    )
