"""Bayesian logistic regression of block correctness on participant, condition, group and their interaction.

Each participant's own intercept is integrated out on a grid. What is left has few dimensions and is nearly
normal, so importance sampling gives the exact posterior, to Monte Carlo error, with no chain to converge.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from numbers import Real

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from scipy.optimize import minimize
from scipy.special import ndtri, softmax
from threadpoolctl import threadpool_limits

from analysis.fitting.posterior import resample
from analysis.support.arguments import expect, expect_seed
from conditions.errors import UserError, listed

ROPE = 0.01  # half its width, in log odds
HDI_MASS = 0.95
HDI_NOISE = 0.1  # in posterior SDs: how far another seed can move the end of an HDI
INTERCEPT_SD, EFFECT_SD, PARTICIPANT_SCALE = 2.5, 1.0, 1.5  # of the priors
# The many interactions share an SD that is itself estimated, which keeps chance ones from looking credible.
INTERACTION_SCALE = 0.5
INTERACTION_SDS = INTERACTION_SCALE * ndtri(0.5 + (np.arange(100) + 0.5) / 200)  # a half-normal's quantiles
DRAWS = 30_000
TAILS = 12  # the proposal's degrees of freedom
FEWEST_EFFECTIVE_DRAWS = 2_000
MAX_CELLS = 60  # conditions times groups
MAX_BLOCKS = 1_000  # of one participant
LogDensity = Callable[[np.ndarray], np.ndarray]


@dataclass
class BlockEffects:
    effects: pd.DataFrame  # kind, effect, mean, sd, hdi_low, hdi_high, in_rope, verdict
    draws: pd.DataFrame  # a column for each effect
    sizes: dict[str, int]  # participants in each group
    effective_draws: float
    rope: float


def condition_by_group(
    blocks: pd.DataFrame, groups: pd.Series | None = None, *, rope: float = ROPE, seed: int = 0
) -> BlockEffects:
    """Estimate the effects of condition and group on the chance that a block is correct.

    blocks: a table with the columns participant, condition and correct, such as `read_data(path).blocks`.
    groups: each participant's group, indexed by participant. Whoever has none is left out. Its first
        category is the base.
    rope: half the width of the region of practical equivalence, in log odds.
    seed: of the random draws.
    """
    expect(blocks, pd.DataFrame, "blocks", "a table of blocks, such as analysis.read_data(path).blocks")
    expect(
        groups, pd.Series | None, "groups", 'a column such as participants.set_index("participant")["site"]'
    )
    expect(rope, Real, "rope", "a number")
    expect_seed(seed)
    if absent := [name for name in ("participant", "condition", "correct") if name not in blocks]:
        raise UserError(f"The blocks have no column {listed(absent)}. Give analysis.read_data(path).blocks.")
    if not rope >= 0:
        raise UserError(f"The ROPE's half-width is {rope}. Give a positive number, such as {ROPE}.")
    group = pd.Series("all", blocks.index) if groups is None else groups.reindex(blocks["participant"])
    blocks = blocks.assign(group=group.astype("category").array).dropna(subset=["group", "correct"])
    counts = blocks.groupby(["group", "participant", "condition"])["correct"].agg(["sum", "size"])
    counts = counts.unstack(fill_value=0).astype(float)
    level, levels = pd.factorize(counts.index.get_level_values("group"))
    if counts.empty or counts["size"].shape[1] * len(levels) > MAX_CELLS:
        raise UserError(f"It needs from 1 to {MAX_CELLS} combinations of condition and group.")
    if counts["size"].sum(axis=1).max() > MAX_BLOCKS:
        raise UserError(f"It takes at most {MAX_BLOCKS:,} blocks a participant.")
    conditions = sorted(counts["size"], key=lambda name: name != "neutral")
    correct, total = (counts[name][conditions].to_numpy() for name in ("sum", "size"))
    to_cells = np.kron(_sum_to_zero(len(levels)), _sum_to_zero(len(conditions)))
    interaction = np.outer(range(len(levels)), range(len(conditions))).ravel() > 0
    prior_sd = np.r_[INTERCEPT_SD, np.where(interaction, INTERACTION_SDS[-1], EFFECT_SD)[1:]]
    density = _log_posterior(correct, total, level, to_cells, prior_sd)
    with threadpool_limits(1, "blas"):  # the matrices are too small to gain from threads
        draws, effective = _sample(density, np.r_[interaction, False], np.random.default_rng(seed))
    cells = (draws[:, :-1] @ to_cells.T).reshape(len(draws), len(levels), len(conditions))
    effects = _effects(cells, [str(name) for name in levels], conditions)
    effects["participant", "SD between participants"] = np.logaddexp(0, draws[:, -1])
    rows = [(*name, *_summary(values, rope)) for name, values in effects.items()]
    columns = ["kind", "effect", "mean", "sd", "hdi_low", "hdi_high", "in_rope", "verdict"]
    table = pd.DataFrame(rows, columns=columns)
    table.loc[table["kind"] == "participant", ["in_rope", "verdict"]] = np.nan, ""
    samples = pd.DataFrame(np.array(list(effects.values()), np.float32).T, columns=table["effect"])
    return BlockEffects(
        table, samples, dict(zip(map(str, levels), np.bincount(level), strict=True)), effective, rope
    )


def _sum_to_zero(levels: int) -> np.ndarray:
    """A constant, then orthonormal contrasts: equal priors on these treat every level alike."""
    return np.column_stack([np.ones(levels), helmert(levels).T])


def _log_posterior(
    correct: np.ndarray, total: np.ndarray, level: np.ndarray, to_cells: np.ndarray, prior_sd: np.ndarray
) -> LogDensity:
    """Of rows of coefficients, the last of which gives the participants' SD through a softplus."""
    member = np.eye(level.max() + 1)[level]
    successes = (member.T @ correct).ravel()
    # People with the same group, blocks and number correct share one integral.
    cell_totals = (member[:, :, None] * total[:, None, :]).reshape(len(total), -1)
    kinds, people = np.unique(np.column_stack([cell_totals, correct.sum(axis=1)]), axis=0, return_counts=True)
    grid = np.linspace(-6, 6, max(31, int(16 * np.sqrt(total.sum(axis=1).max()))))

    def density(points: np.ndarray) -> np.ndarray:
        coefficients, sd = points[:, :-1], np.logaddexp(0, points[:, -1])
        cells, offsets = coefficients @ to_cells.T, grid[:, None] * sd
        log_odds = cells.T[:, None, :] + offsets  # cell, grid point, row
        normaliser = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        inner = kinds[:, -1, None, None] * offsets - np.tensordot(kinds[:, :-1], normaliser, 1)
        inner -= grid[:, None] ** 2 / 2
        peak = inner.max(axis=1)
        likelihood = cells @ successes + people @ (peak + np.log(np.exp(inner - peak[:, None]).sum(axis=1)))
        prior = ((coefficients / prior_sd) ** 2).sum(axis=1) + (sd / PARTICIPANT_SCALE) ** 2
        return likelihood - prior / 2 - np.logaddexp(0, -points[:, -1])  # the last is the softplus's Jacobian

    step = max(1, 100_000 // (len(grid) * max(kinds.shape)))  # rows whose arrays stay in the cache
    return lambda points: np.concatenate(
        [density(points[at : at + step]) for at in range(0, len(points), step)]
    )


def _normal_approximation(
    density: LogDensity, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A mean and a precision matrix: from the mode and its curvature, moved by a round of sampling."""
    nudge = 1e-4
    steps = nudge * np.eye(size)

    def slope(point: np.ndarray) -> np.ndarray:
        return (density(point - steps) - density(point + steps)) / (2 * nudge)

    mode = minimize(lambda point: -density(point[None])[0], np.zeros(size), jac=slope).x
    curvature = np.array([slope(mode + step) - slope(mode - step) for step in steps]) / (2 * nudge)
    draws, proposal = _propose(mode, (curvature + curvature.T) / 2, DRAWS // 5, rng)
    weights = softmax(density(draws) - proposal)
    return weights @ draws, np.linalg.inv((np.linalg.inv(curvature) + np.cov(draws.T, aweights=weights)) / 2)


def _propose(
    centre: np.ndarray, precision: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Student-t draws, and their log densities but for a constant."""
    root = np.linalg.cholesky(np.linalg.inv(precision))
    standard = rng.standard_normal((count, len(centre))) / np.sqrt(rng.chisquare(TAILS, (count, 1)) / TAILS)
    kernel = (TAILS + len(centre)) / 2 * np.log1p((standard**2).sum(axis=1) / TAILS)
    return centre + standard @ root.T, -kernel - np.log(root.diagonal()).sum()


def _sample(density: LogDensity, pooled: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Equally weighted draws, and how many independent ones they are worth.

    `density` gives the `pooled` coefficients the widest of INTERACTION_SDS. Each narrower one gets its own
    proposal, and a share of the draws that follows its approximate evidence.
    """
    centre, precision = _normal_approximation(density, len(pooled), rng)
    tightening = INTERACTION_SDS**-2 - INTERACTION_SDS[-1] ** -2
    log_heights = -pooled.sum() * np.log(INTERACTION_SDS)
    precisions = precision + tightening[:, None, None] * np.diag(pooled)
    centres = np.linalg.inv(precisions) @ precision @ centre
    shares = softmax(log_heights + (centres @ precision @ centre - np.linalg.slogdet(precisions)[1]) / 2)
    parts, log_weights = [], []
    for at, count in enumerate(np.ceil(DRAWS * (0.9 * shares + 0.1 / len(shares))).astype(int)):
        draws, proposal = _propose(centres[at], precisions[at], count, rng)
        target = density(draws) + log_heights[at] - tightening[at] * (draws**2 @ pooled) / 2
        parts.append(draws)
        log_weights.append(target - proposal - np.log(count))
    weights = softmax(np.concatenate(log_weights))
    return np.concatenate(parts)[resample(weights, DRAWS)], float(1 / (weights @ weights))


def _effects(
    cells: np.ndarray, levels: list[str], conditions: list[str]
) -> dict[tuple[str, str], np.ndarray]:
    """From the log odds of each draw, group and condition. Effects are departures from unweighted means."""
    mean, by_level, by_condition = cells.mean(axis=(1, 2)), cells.mean(axis=2), cells.mean(axis=1)
    effects = {("intercept", "intercept"): mean}
    for k, condition in enumerate(conditions if len(conditions) > 1 else ()):
        effects["condition", condition] = by_condition[:, k] - mean
    pairs = {f"{conditions[b]} - {conditions[a]}": (a, b) for a, b in combinations(range(len(conditions)), 2)}
    for name, (a, b) in pairs.items():
        effects["difference", name] = by_condition[:, b] - by_condition[:, a]
    for g in range(len(levels) <= 2, len(levels)):  # of two groups, the first mirrors the second
        effects["group", f"group {levels[g]}"] = by_level[:, g] - mean
        for k, condition in enumerate(conditions if pairs else ()):
            interaction = cells[:, g, k] - by_level[:, g] - by_condition[:, k] + mean
            effects["interaction", f"{condition} × {levels[g]}"] = interaction
    for g, h in combinations(range(len(levels)), 2):
        between, gap = f"{levels[h]} - {levels[g]}", cells[:, h] - cells[:, g]
        effects["group difference", f"group {between}"] = gap.mean(axis=1)
        for name, (a, b) in pairs.items():
            effects["difference by group", f"({name}) × ({between})"] = gap[:, b] - gap[:, a]
    return effects


def hdi(draws: np.ndarray, mass: float = HDI_MASS) -> tuple[float, float]:
    """The shortest interval that holds this share of the draws."""
    ordered, inside = np.sort(draws), int(np.ceil(mass * len(draws)))
    first = np.argmin(ordered[inside - 1 :] - ordered[: len(draws) - inside + 1])
    return ordered[first], ordered[first + inside - 1]


def _summary(draws: np.ndarray, rope: float) -> tuple[float, float, float, float, float, str]:
    low, high = hdi(draws)
    verdict = "negligible" if -rope <= low and high <= rope else "undecided"
    clearance = max(low - rope, -rope - high) / draws.std()
    if clearance > -HDI_NOISE:
        verdict = "credible" if clearance > HDI_NOISE else "borderline"
    return draws.mean(), draws.std(), low, high, np.mean(np.abs(draws) <= rope), verdict
