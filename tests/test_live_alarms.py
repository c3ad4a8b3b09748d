import numpy as np
import pandas as pd
import pytest

from analysis.live.alarms import FORECASTS, chance_of_failing, early_warnings
from analysis.selection.exclusions import apply_exclusions
from analysis.simulation import simulate
from conditions.columns import CHOICE_COLUMNS
from conditions.exclusion_sets import EXCLUSION_SETS
from conditions.protocol import preset

STANDARD, STROOP = preset("standard"), preset("stroop")


def people(protocol, n):
    return simulate(protocol, protocol.analysis.model, n, seed=11).trials


def warned(trials, protocol, done, rules=None):
    rules = protocol.analysis.rules if rules is None else rules
    return early_warnings(trials[trials["trial"] <= done], protocol, rules).query("warn")


def test_the_chance_is_that_of_simulated_endings():
    rng, (a, b) = np.random.default_rng(0), FORECASTS["stroop_accuracy"].usual
    endings = (14 + rng.binomial(80, rng.beta(a + 14, b + 6, 200_000))) / 100
    assert chance_of_failing("stroop_accuracy", 0.75, 0.7, 20, 80) == pytest.approx(
        (endings < 0.75).mean(), abs=0.005
    )


@pytest.mark.parametrize("rules", ["otto-stroop", "gillan"])
def test_at_the_last_trial_the_warnings_are_the_exclusions(rules):
    protocol = preset("stroop", {"trials": 100, "agent.miss_rate": 0.08, "agent.stroop_error": 0.25})
    trials = people(protocol, 60)
    found = early_warnings(trials, protocol, EXCLUSION_SETS[rules]).query("in_force")
    verdicts = apply_exclusions(trials, rules)
    assert 0 < verdicts["excluded"].sum() < len(verdicts)
    keys = ["participant", "rule"]
    assert found.set_index(keys)["warn"].to_dict() == verdicts.set_index(keys)["excluded"].to_dict()


@pytest.mark.parametrize("protocol", [STANDARD, STROOP, preset("standard", {"sides": "fixed"})])
def test_ordinary_participants_are_seldom_warned_of(protocol):
    trials = people(protocol, 800)  # enough to tell the usual 1 or 2% from the bound
    # Someone whose win-stay is barely above chance is rightly warned of.
    rules = protocol.analysis.rules | {"win_stay": 0.6, "one_key": 0.95}
    kept = ~apply_exclusions(trials, rules).groupby("participant")["excluded"].any()
    steps = [1, 2, 3, 5, 10, 15, 20, 30, 45, 70, 100, 150]
    ever = pd.concat(warned(trials, protocol, done) for done in steps)["participant"].unique()
    assert kept[ever].sum() < 0.03 * kept.sum()


def test_bad_participants_are_warned_of_early():
    trials = people(STROOP, 20)
    shifts = trials.assign(choice2=trials.groupby(["participant", "state2"]).cumcount() % 2 + 1)
    absent = trials.assign(**{name: trials[name].mask(trials["trial"] % 2 == 0) for name in CHOICE_COLUMNS})
    for bad, rule, done in [
        (trials.assign(stroop_correct=trials["stroop_correct"] * 0), "stroop_accuracy", 20),
        (absent, "missed_deadlines", 10),
        (trials.assign(key1="left"), "one_key", 20),
        (shifts, "win_stay", 50),
    ]:
        found = warned(bad, STROOP, done)
        assert found.loc[found["rule"] == rule, "participant"].nunique() == 20


def test_a_late_lapse_shows_though_no_rule_would_exclude_for_it():
    trials = people(STANDARD, 1)
    trials["key1"] = trials["key1"].mask(trials["trial"] > 150, "right")
    assert warned(trials, STANDARD, 150, {}).empty
    assert warned(trials, STANDARD, 170, {})[["rule", "recent", "in_force"]].to_numpy().tolist() == [
        ["one_key", True, False]
    ]
    assert warned(trials, preset("standard", {"sides": "fixed"}), 170, {}).empty


def test_a_few_wrong_answers_are_no_lapse():
    trials = people(STROOP, 1)
    for probes, lapse in (3, False), (10, True):
        load = (trials["trial"] % 20 < probes).astype(int)
        answers = (trials["trial"] <= 180).astype(float).where(load == 1)
        found = warned(trials.assign(load=load, stroop_correct=answers), STROOP, 200)
        assert found["recent"].any() == lapse


def test_the_study_s_own_threshold_counts():
    trials = people(preset("standard", {"agent.miss_rate": 0}), 1)
    trials["choice2"] = trials["choice2"].mask(trials["trial"].isin([5, 50]))
    assert list(warned(trials, STANDARD, 60, {"missed_deadlines": 1})["chance"]) == pytest.approx([1])
    assert warned(trials, STANDARD, 60).empty
