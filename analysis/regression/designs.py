"""The six regressions: each one's rows, terms and planned contrasts.

Terms are built from arrays. No name or level of a user's is ever parsed as a formula.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from analysis.pairs import KEYS_BACK, has, response_times, second_stage_pairs, stay_pairs
from conditions.errors import UserError, listed

Terms = dict[str, np.ndarray]
Weights = dict[str, float]

LAGS = ("lag0", "lag1", "lag2")
MAX_LEVELS = 12
PICTURE_CONTRASTS = {
    "positive - threat": (("common-positive", "rare-positive"), ("common-threat", "rare-threat")),
    "common - rare": (("common-positive", "common-threat"), ("rare-positive", "rare-threat")),
}


class NotEstimableError(UserError):
    """These data cannot support the analysis."""

    @property
    def reason(self) -> str:
        return f"{self.args[0][0].upper()}{self.args[0][1:]}."

    def __str__(self) -> str:
        return f"This analysis cannot be run: {self.args[0]}."


@dataclass
class Design:
    """`rows` holds `participant` and either `rt`, or `stays` out of `pairs`. A term has a value a row."""

    rows: pd.DataFrame
    formula: str
    fixed: Terms
    random: list[str]
    contrasts: dict[str, Weights] = field(default_factory=dict)
    nuisance: list[str] = field(default_factory=list)  # terms to drop if the others determine them
    coding: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def count(pairs: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Binomial cells, in order of participant. A pair with no value in a column is left out."""
    codes, levels = zip(*(pd.factorize(pairs[name]) for name in ("participant", *by)), strict=True)
    known = np.flatnonzero(np.min(codes, axis=0) >= 0)
    if not len(known):
        raise NotEstimableError(f"no pair of consecutive complete trials has a {' and a '.join(by)}")
    cell, keys = pd.factorize(
        np.ravel_multi_index([code[known] for code in codes], [len(level) for level in levels]), sort=True
    )
    example = np.empty(len(keys), int)
    example[cell] = known
    labels = {name: pairs[name].array.take(example) for name in ("participant", *by)}
    stays = np.bincount(cell, pairs["stay"].to_numpy()[known])
    return pd.DataFrame(labels | {"stays": stays, "pairs": np.bincount(cell)}, copy=False)


def interact(left: Terms, right: Terms) -> Terms:
    return {f"{a}:{b}": left[a] * right[b] for b in right for a in left}


def cross(left: Terms, right: Terms) -> Terms:
    return left | right | interact(left, right)


def with_intercept(terms: Terms) -> Terms:
    return {"intercept": np.ones(len(next(iter(terms.values()))))} | terms


def indicator(values: pd.Series, level: object) -> np.ndarray:
    return (values.to_numpy() == level).astype(float)


def reward(rows: pd.DataFrame) -> Terms:
    return {"reward": 2 * indicator(rows["reward"], 1) - 1}


def reward_by_transition(rows: pd.DataFrame) -> Terms:
    return cross(reward(rows), {"transition": 2 * indicator(rows["transition"], "common") - 1})


def levels_of(values: pd.Series) -> list:
    levels = sorted(values.unique())
    if len(levels) > MAX_LEVELS:
        raise NotEstimableError(
            f"the column {values.name} has {len(levels)} categories ({levels[0]}, …, {levels[-1]}), and "
            f"the limit is {MAX_LEVELS}; if it is meant to be a number, mend the entries that are not"
        )
    return levels


def sum_coded(values: pd.Series) -> tuple[Terms, str]:
    """A term for each level but the first, which is -1 in all. Two levels give one ±1 term."""
    first, *others = levels_of(values)
    names = [f"{values.name}[{level}]" for level in others] if others[1:] else [str(values.name)]
    terms = {
        name: indicator(values, level) - indicator(values, first)
        for name, level in zip(names, others, strict=True)
    }
    if others[1:]:
        return terms, f"{values.name} was sum-coded ({first} = −1, the level in brackets = +1)"
    return terms, f"{values.name} was coded {first} = −1, {others[0]} = +1"


def differences(levels: dict[str, Weights]) -> dict[str, Weights]:
    """Every later level minus every earlier one."""
    return {
        f"{b} - {a}": {
            term: levels[b].get(term, 0) - levels[a].get(term, 0) for term in levels[a] | levels[b]
        }
        for a, b in combinations(levels, 2)
    }


def require(trials: pd.DataFrame, columns: Iterable[str], what: str) -> None:
    if not any(has(trials, column) for column in columns):
        raise NotEstimableError(f"the data has no {what}")


def stay(trials: pd.DataFrame, covariates: pd.DataFrame | None = None) -> Design:
    """`covariates` is indexed by participant."""
    rows = count(stay_pairs(trials), "reward", "transition")
    between: Terms = {}
    used, coding, notes = [], [], []
    if covariates is not None:
        people = covariates.reindex(rows["participant"].unique())
        notes = [f"{name} was dropped: it does not vary." for name in people if people[name].nunique() < 2]
        people = people.loc[:, people.nunique() > 1]
        for name in people.columns[people.isna().any()]:
            lacking = people.index[people[name].isna()]
            notes.append(f"Left out for lack of {name}: {listed(lacking, 30)}.")
        people = people.dropna()
        rows = rows[rows["participant"].isin(people.index)]
        for name, values in people.items():
            each_row = values.reindex(rows["participant"])
            if values.nunique() < 2:
                notes.append(f"{name} was dropped: it does not vary among those who have every covariate.")
                continue
            if values.nunique() > 2 and pd.api.types.is_numeric_dtype(values):
                terms = {str(name): (each_row.to_numpy(float) - values.mean()) / values.std()}
                how = f"{name} was z-scored across participants"
            else:
                terms, how = sum_coded(each_row)
            between |= terms
            used.append(str(name))
            coding.append(how)
    within = reward_by_transition(rows)
    fixed = cross(within, between)
    if len(fixed) != 3 + 4 * len(between) or "intercept" in fixed:
        raise UserError(f"A covariate ({', '.join(used)}) is named like a term of the regression. Rename it.")
    formula = "stay ~ reward * transition" + (f" * ({' + '.join(used)})" if used else "")
    nuisance = [term for term in fixed if term not in within]
    return Design(rows, formula, with_intercept(fixed), ["intercept", *within], {}, nuisance, coding, notes)


def lag_indicators(rows: pd.DataFrame) -> Terms:
    return {name: indicator(rows["lag"], lag) for lag, name in enumerate(LAGS)}


def by_lag(rows: pd.DataFrame, slopes: Terms) -> Design:
    """Each slope at each lag. Lag 2 is the intercept. The last slope is compared between lags."""
    lags = lag_indicators(rows)
    fixed = with_intercept({name: lags[name] for name in LAGS[:2]} | interact(lags, slopes))
    inner = " + ".join(slopes)
    formula = f"stay ~ lag0 + lag1 + (lag0 + lag1 + lag2):{f'({inner})' if len(slopes) > 1 else inner}"
    contrasts = differences({name: {f"{name}:{list(slopes)[-1]}": 1} for name in LAGS})
    return Design(rows, formula, fixed, list(fixed), contrasts)


def lag(trials: pd.DataFrame) -> Design:
    require(trials, ["load", "lag"], "working-memory load")
    rows = count(stay_pairs(trials), "lag", "reward", "transition")
    return by_lag(rows, reward_by_transition(rows))


def second_stage(trials: pd.DataFrame) -> Design:
    require(trials, ["load", "lag"], "working-memory load")
    rows = count(second_stage_pairs(trials), "lag", "reward")
    return by_lag(rows, reward(rows))


def rt(trials: pd.DataFrame) -> Design:
    require(trials, ["load", "lag"], "working-memory load")
    require(trials, ["rt1"], "response times")
    rows = response_times(trials).dropna(subset="lag")
    if not (rows.groupby("participant")["rt"].nunique() > len(LAGS)).any():
        raise NotEstimableError("nobody's response times vary enough on the trials that have a lag")
    lags = lag_indicators(rows)
    nuisance = [*(f"same_key{back + 1}" for back in range(KEYS_BACK)), "last_reward", "last_stroop"]
    terms = {name: lags[name] for name in LAGS[:2]} | {name: rows[name].to_numpy() for name in nuisance}
    fixed = with_intercept(terms)
    contrasts = differences({"lag0": {"lag0": 1}, "lag1": {"lag1": 1}, "lag2": {}})
    coding = [
        "whether the same key had been pressed 1 to 5 trials earlier, and the previous trial's reward and "
        "Stroop result, were ±1, or 0 where there was none"
    ]
    return Design(rows, f"rt1 ~ {' + '.join(terms)}", fixed, list(fixed), contrasts, nuisance, coding)


def group(trials: pd.DataFrame) -> Design:
    require(trials, ["group"], "groups")
    pairs = stay_pairs(trials)
    rows = count(pairs, "group", "reward", "transition")
    members = rows[["participant", "group"]].drop_duplicates()
    sizes = members["group"].value_counts()
    notes = [f"Group {name} was left out: it has one member." for name in sizes.index[sizes < 2]]
    if len(ungrouped := pairs.loc[pairs["group"].isna(), "participant"].unique()):
        notes.append(f"Left out for lack of a group: {listed(ungrouped, 30)}.")
    if (sizes >= 2).sum() < 2:
        raise NotEstimableError("it needs two groups with two or more participants each")
    if notes:
        rows = rows[rows["group"].isin(sizes.index[sizes >= 2])]
    groups, coding = sum_coded(rows["group"])
    within = reward_by_transition(rows)
    fixed = with_intercept(cross(groups, within))
    first, *others = levels_of(rows["group"])
    interactions = [f"{name}:reward:transition" for name in groups]
    levels: dict[str, Weights] = {first: dict.fromkeys(interactions, -1)}
    levels |= {level: {term: 1} for level, term in zip(others, interactions, strict=True)}
    crossover = members["participant"].duplicated().any()  # then group, too, varies within a person
    random = list(fixed) if crossover else ["intercept", *within]
    formula = "stay ~ group * reward * transition"
    return Design(rows, formula, fixed, random, differences(levels), [], [coding], notes)


def images(trials: pd.DataFrame) -> Design:
    require(trials, ["condition"], "blocks of pictures")
    rows = count(stay_pairs(trials), "reward", "transition", "condition", "position")
    levels = levels_of(rows["condition"])
    if "neutral" not in levels or len(levels) < 2:
        raise NotEstimableError("it needs a condition named neutral, and another to compare with it")
    others = [level for level in levels if level != "neutral"]
    blocks = {f"condition[{level}]": indicator(rows["condition"], level) for level in others}
    within = reward_by_transition(rows)
    position = rows["position"].to_numpy()
    fixed = with_intercept(cross(within, blocks)) | {"position": position - (1 + position.max()) / 2}
    term = {level: f"reward:transition:{name}" for level, name in zip(others, blocks, strict=True)}
    contrasts: dict[str, Weights] = {f"{level} - neutral": {term[level]: 1} for level in others}
    for name, (plus, minus) in PICTURE_CONTRASTS.items():
        if {*plus, *minus} <= set(others):
            contrasts[name] = {term[level]: 0.5 if level in plus else -0.5 for level in plus + minus}
    coding = ["each condition was compared with neutral (0/1), and the block's position was centred"]
    formula = "stay ~ reward * transition * condition + position"
    return Design(rows, formula, fixed, ["intercept", *within], contrasts, ["position"], coding)


DESIGNS: dict[str, Callable[[pd.DataFrame], Design]] = {
    "stay": stay,
    "lag": lag,
    "second-stage": second_stage,
    "rt": rt,
    "group": group,
    "images": images,
}
