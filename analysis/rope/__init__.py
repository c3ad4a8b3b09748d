"""Bayesian logistic regression of block correctness on participant, condition, group and their interaction.

Each participant's own intercept is integrated out on a grid. What is left has few dimensions and is nearly
normal, so importance sampling gives the exact posterior, to Monte Carlo error, with no chain to converge.
"""

from dataclasses import dataclass
from itertools import combinations
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from threadpoolctl import threadpool_limits

from analysis.rope.sampler import INTERACTION_SDS, LogDensity, sample
from analysis.support.arguments import expect, expect_seed
from conditions.errors import UserError, listed

ROPE = 0.01  # half its width, in log odds
HDI_MASS = 0.95
HDI_NOISE = 0.1  # in posterior SDs: how far another seed can move the end of an HDI
# The priors.
INTERCEPT_SD = 2.5
EFFECT_SD = 1.0
PARTICIPANT_SCALE = 1.5
FEWEST_EFFECTIVE_DRAWS = 2_000
MAX_CELLS = 60  # conditions times groups
MAX_BLOCKS = 1_000  # of one participant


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
    counts = _count(blocks, groups)
    shape = (len(counts.groups), len(counts.conditions))

    # A cell is one group in one condition. The coefficients are an intercept, main effects and interactions.
    to_cells = np.kron(_sum_to_zero(shape[0]), _sum_to_zero(shape[1]))
    is_interaction = np.outer(np.arange(shape[0]) > 0, np.arange(shape[1]) > 0).ravel()
    prior_sd = np.where(is_interaction, INTERACTION_SDS[-1], EFFECT_SD)
    prior_sd[0] = INTERCEPT_SD
    density = _log_posterior(counts, to_cells, prior_sd)
    with threadpool_limits(1, "blas"):  # the matrices are too small to gain from threads
        draws, effective = sample(density, np.append(is_interaction, False), np.random.default_rng(seed))

    cells = (draws[:, :-1] @ to_cells.T).reshape(len(draws), *shape)
    effects = _effects(cells, counts.groups, counts.conditions)
    effects["participant", "SD between participants"] = _softplus(draws[:, -1])
    rows = [(kind, name, *_summary(values, rope)) for (kind, name), values in effects.items()]
    columns = ["kind", "effect", "mean", "sd", "hdi_low", "hdi_high", "in_rope", "verdict"]
    table = pd.DataFrame(rows, columns=columns)
    table.loc[table["kind"] == "participant", ["in_rope", "verdict"]] = np.nan, ""  # an SD is never negative
    samples = pd.DataFrame(np.array(list(effects.values()), np.float32).T, columns=table["effect"])
    sizes = dict(zip(counts.groups, np.bincount(counts.group_of), strict=True))
    return BlockEffects(table, samples, sizes, effective, rope)


class _Counts(NamedTuple):
    correct: np.ndarray  # [participant, condition]
    total: np.ndarray
    group_of: np.ndarray  # each participant's place in `groups`
    groups: list[str]
    conditions: list[str]  # neutral first


def _count(blocks: pd.DataFrame, groups: pd.Series | None) -> _Counts:
    group = pd.Series("all", blocks.index) if groups is None else groups.reindex(blocks["participant"])
    blocks = blocks.assign(group=group.astype("category").array).dropna(subset=["group", "correct"])
    counts = blocks.groupby(["group", "participant", "condition"])["correct"].agg(["sum", "size"])
    counts = counts.unstack(fill_value=0).astype(float)
    group_of, labels = pd.factorize(counts.index.get_level_values("group"))
    if counts.empty or counts["size"].shape[1] * len(labels) > MAX_CELLS:
        raise UserError(f"It needs from 1 to {MAX_CELLS} combinations of condition and group.")
    if counts["size"].sum(axis=1).max() > MAX_BLOCKS:
        raise UserError(f"It takes at most {MAX_BLOCKS:,} blocks a participant.")
    conditions = sorted(counts["size"], key=lambda name: name != "neutral")
    correct = counts["sum"][conditions].to_numpy()
    total = counts["size"][conditions].to_numpy()
    return _Counts(correct, total, group_of, [str(label) for label in labels], conditions)


def _softplus(values: np.ndarray) -> np.ndarray:
    """log(1 + exp(values)), which turns any number into a positive one."""
    return np.logaddexp(0, values)


def _sum_to_zero(levels: int) -> np.ndarray:
    """A constant, then orthonormal contrasts: equal priors on these treat every level alike."""
    return np.column_stack([np.ones(levels), helmert(levels).T])


def _log_posterior(counts: _Counts, to_cells: np.ndarray, prior_sd: np.ndarray) -> LogDensity:
    """Of rows of coefficients, the last of which gives the participants' SD through a softplus."""
    member = np.eye(len(counts.groups))[counts.group_of]  # [participant, group], 1 or 0
    correct_in_cell = (member.T @ counts.correct).ravel()

    # People with the same group, blocks and number correct are of one kind, and share one integral.
    blocks_in_cell = (member[:, :, None] * counts.total[:, None, :]).reshape(len(member), -1)
    records = np.column_stack([blocks_in_cell, counts.correct.sum(axis=1)])
    kinds, people_of_kind = np.unique(records, axis=0, return_counts=True)
    blocks_of_kind = kinds[:, :-1]
    correct_of_kind = kinds[:, -1]

    # A person's intercept, in SDs. More blocks pin it down more tightly, and so need a finer grid.
    most_blocks = counts.total.sum(axis=1).max()
    grid = np.linspace(-6, 6, max(31, int(16 * np.sqrt(most_blocks))))

    def density(points: np.ndarray) -> np.ndarray:
        coefficients = points[:, :-1]
        sd = _softplus(points[:, -1])
        cells = coefficients @ to_cells.T
        intercepts = grid[:, None] * sd
        log_odds = cells.T[:, None, :] + intercepts  # [cell, grid point, row]

        # A block's log likelihood is correct × log odds - softplus(log odds). This is the quicker softplus.
        normaliser = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        integrand = correct_of_kind[:, None, None] * intercepts - np.tensordot(blocks_of_kind, normaliser, 1)
        integrand -= grid[:, None] ** 2 / 2  # the intercept's normal distribution

        # Sum over the grid, with the peak taken out so that nothing underflows.
        peak = integrand.max(axis=1)
        log_integral = peak + np.log(np.exp(integrand - peak[:, None]).sum(axis=1))
        likelihood = cells @ correct_in_cell + people_of_kind @ log_integral

        squares = ((coefficients / prior_sd) ** 2).sum(axis=1) + (sd / PARTICIPANT_SCALE) ** 2
        log_jacobian = -_softplus(-points[:, -1])  # since the prior is on the SD, and not on the last entry
        return likelihood - squares / 2 + log_jacobian

    batch = max(1, 100_000 // (len(grid) * max(kinds.shape)))  # rows whose arrays stay in the cache

    def in_batches(points: np.ndarray) -> np.ndarray:
        firsts = range(0, len(points), batch)
        return np.concatenate([density(points[first : first + batch]) for first in firsts])

    return in_batches


def _effects(
    cells: np.ndarray, groups: list[str], conditions: list[str]
) -> dict[tuple[str, str], np.ndarray]:
    """From the log odds of each draw, group and condition. Effects are departures from unweighted means."""
    mean = cells.mean(axis=(1, 2))
    by_group = cells.mean(axis=2)
    by_condition = cells.mean(axis=1)
    effects = {("intercept", "intercept"): mean}

    # A lone condition has no effect. Nor has a lone group, and of two groups the first mirrors the second.
    shown_conditions = list(enumerate(conditions)) if len(conditions) > 1 else []
    shown_groups = list(enumerate(groups))
    if len(groups) <= 2:
        shown_groups = shown_groups[1:]
    pairs = list(combinations(range(len(conditions)), 2))

    for column, condition in shown_conditions:
        effects["condition", condition] = by_condition[:, column] - mean
    for first, second in pairs:
        name = f"{conditions[second]} - {conditions[first]}"
        effects["difference", name] = by_condition[:, second] - by_condition[:, first]
    for row, group in shown_groups:
        effects["group", f"group {group}"] = by_group[:, row] - mean
        for column, condition in shown_conditions:
            interaction = cells[:, row, column] - by_group[:, row] - by_condition[:, column] + mean
            effects["interaction", f"{condition} × {group}"] = interaction
    for base, other in combinations(range(len(groups)), 2):
        between = f"{groups[other]} - {groups[base]}"
        gap = cells[:, other] - cells[:, base]
        effects["group difference", f"group {between}"] = gap.mean(axis=1)
        for first, second in pairs:
            name = f"({conditions[second]} - {conditions[first]}) × ({between})"
            effects["difference by group", name] = gap[:, second] - gap[:, first]
    return effects


def hdi(draws: np.ndarray, mass: float = HDI_MASS) -> tuple[float, float]:
    """The shortest interval that holds this share of the draws."""
    ordered = np.sort(draws)
    inside = int(np.ceil(mass * len(draws)))
    lows = ordered[: len(draws) - inside + 1]
    highs = ordered[inside - 1 :]
    shortest = np.argmin(highs - lows)
    return lows[shortest], highs[shortest]


def _summary(draws: np.ndarray, rope: float) -> tuple[float, float, float, float, float, str]:
    low, high = hdi(draws)
    clearance = max(low - rope, -rope - high) / draws.std()  # how far the HDI lies outside the ROPE, in SDs
    if clearance > HDI_NOISE:
        verdict = "credible"
    elif clearance > -HDI_NOISE:
        verdict = "borderline"
    elif -rope <= low and high <= rope:
        verdict = "negligible"
    else:
        verdict = "undecided"
    share_in_rope = np.mean(np.abs(draws) <= rope)
    return draws.mean(), draws.std(), low, high, share_in_rope, verdict
