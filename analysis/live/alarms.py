"""Early warnings. Every value is the exclusion rules' own; what is added here is where it is heading."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import betabinom

from analysis.selection.exclusions import COMPARISONS, RULES, apply_exclusions
from conditions.exclusion_sets import EXCLUSION_SETS
from conditions.protocol import Protocol


class Forecast(NamedTuple):
    usual: tuple[float, float]  # a Beta distribution of people's rates, which keeps the first trials calm
    alarm: float  # the chance of failing the rule at which to warn
    counted: str  # the column whose filled cells (for reward, whose ones) are the rule's occasions


FORECASTS = {
    "missed_deadlines": Forecast((0.5, 20), 0.8, "trial"),
    "missed_share": Forecast((0.5, 20), 0.8, "trial"),
    "complete_trials": Forecast((20, 0.5), 0.8, "trial"),
    "stroop_accuracy": Forecast((12, 2), 0.9, "stroop_correct"),
    "one_key": Forecast((3, 3), 0.99, "key1"),
    # Someone who ignores reward stands at the usual threshold itself, so their chance is only a half.
    "win_stay": Forecast((12, 2), 0.25, "reward"),
}
# Worth a warning also in a study that excludes nobody for them.
ALWAYS = EXCLUSION_SETS["otto-stroop"] | {"one_key": EXCLUSION_SETS["gillan"]["one_key"]}
# A good start hides a later lapse from the totals, so the last trials are also judged alone.
RECENT_TRIALS = 20
FEWEST_OCCASIONS = 8
LAPSES = {"missed_share": 0.25, "stroop_accuracy": 0.3, "one_key": 0.95}


@lru_cache(maxsize=4096)
def chance_of_failing(rule: str, threshold: float, value: float, done: int, left: int) -> float:
    """At the session's end, if the rate behind the `done` occasions so far holds on the `left` to come."""
    is_share = RULES[rule].share
    count = value * done if is_share else value

    # The person's rate is unsure, so how many more there will be follows a beta-binomial distribution.
    usual_yes, usual_no = FORECASTS[rule].usual
    more = np.arange(left + 1)
    chances = betabinom.pmf(more, left, usual_yes + count, usual_no + done - count)

    final = (count + more) / (done + left) if is_share else count + more
    fails = COMPARISONS[RULES[rule].fails](np.round(final, 12), threshold)
    return float(min(1, chances[fails].sum()))


def early_warnings(trials: pd.DataFrame, protocol: Protocol, rules: Mapping[str, float]) -> pd.DataFrame:
    """As apply_exclusions gives for sessions under way, with `in_force`, `chance`, `warn` and `recent`.

    `recent` is true on the rows that judge the last trials alone. Rules with no value yet are left out.
    """
    watched = ALWAYS | dict(rules)
    if "missed_share" in rules and "missed_deadlines" not in rules:
        del watched["missed_deadlines"]
    if "complete_trials" not in rules:
        del watched["complete_trials"]
    whole = apply_exclusions(trials, watched).dropna(subset="value")
    people = trials.assign(reward=trials["reward"].where(trials["reward"] == 1)).groupby("participant")
    occasions = people.count().to_dict("index")
    chances = []
    warn = []
    for participant, rule, value, threshold, excluded, _ in whole.itertuples(index=False):
        chance = np.nan
        if rule in FORECASTS:
            done = occasions[participant][FORECASTS[rule].counted]
            shown = occasions[participant]["trial"]
            left = round(done * max(0, protocol.trials - shown) / shown)
            chance = chance_of_failing(rule, threshold, value, done, left)
        chances.append(chance)
        warn.append(chance >= FORECASTS[rule].alarm if rule in FORECASTS else excluded)
    whole = whole.assign(in_force=whole["rule"].isin(rules), chance=chances, warn=warn, recent=False)

    # With fixed sides, a long run on one key is only a liking for one picture.
    lapses = {rule: x for rule, x in LAPSES.items() if rule != "one_key" or protocol.sides == "random"}
    enough = people["trial"].transform("size") >= RECENT_TRIALS
    last = trials[enough].groupby("participant").tail(RECENT_TRIALS)
    lately = apply_exclusions(last, lapses).query("excluded")
    counts = last.groupby("participant").count()
    judged = [
        counts.at[x.participant, FORECASTS[x.rule].counted] >= FEWEST_OCCASIONS for x in lately.itertuples()
    ]
    lately = lately.loc[judged].assign(in_force=False, warn=True, recent=True)
    return pd.concat([whole, lately], ignore_index=True).astype({"warn": bool})
