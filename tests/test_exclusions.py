import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.selection.exclusions import RULES, apply_exclusions, describe_rule
from conditions.errors import UserError
from conditions.exclusion_sets import EXCLUSION_SETS


def person(trials=200, missed=0, **columns):
    table = pd.DataFrame({"participant": "a", "trial": range(1, trials + 1)})
    table = table.assign(**dict.fromkeys(["choice1", "state2", "choice2", "reward"], 1.0) | columns)
    table.loc[: missed - 1, ["choice2", "reward"]] = np.nan
    return table


def verdict(trials, rules, rule):
    return apply_exclusions(trials, rules).set_index(["participant", "rule"]).loc["a", rule]


def stroop(right):
    answers = [1] * right + [0] * 10 + [None] * (90 - right) + [None] * 100
    return person(load=[1] * 100 + [0] * 100, stroop_correct=answers)


def stays(count):
    return person(101, choice2=np.cumsum([0] * (count + 1) + [1] * (100 - count)) % 2 + 1)


def counted(*errors, high=(2, 2, 2, 2)):
    table = person(
        tones_high=np.repeat(high, 50), tone_block=np.repeat([1, 2, 3, 4], 50), tones_reported=np.nan
    )
    table.loc[49::50, "tones_reported"] = 50 * np.array(high) + errors
    return table


def timed(rt):
    """With these nine, 1.48 s lies 0.432 s from the mean, and the SD is the root of 0.428544 / 9."""
    others = [person(2, participant=f"p{n}", rt1=t) for n, t in enumerate([0.808, 1, 1.192] * 3)]
    return pd.concat([person(2, rt1=rt), *others])


def keys(left):
    return person(key1=["left"] * left + ["right"] * (200 - left))


@pytest.mark.parametrize(
    ("rules", "rule", "kept", "value", "excluded"),
    [
        ("otto-stroop", "stroop_accuracy", stroop(75), 0.75, stroop(74)),
        ("otto-stroop", "missed_deadlines", person(missed=20), 20, person(missed=21)),
        ("otto-stroop", "win_stay", stays(50), 0.5, stays(49)),
        ("otto-tones", "missed_deadlines", person(missed=15), 15, person(missed=16)),
        ("otto-tones", "tone_rmse", counted(158, 0, 0, 0), 79, counted(80, -80, 80, -80)),
        ("otto-tones", "win_stay", stays(50), 0.5, stays(49)),
        ("gillan", "missed_share", person(missed=20), 0.1, person(missed=21)),
        ("gillan", "one_key", keys(190), 0.95, keys(191)),
        ("gillan", "one_key", keys(10), 0.95, keys(9)),
        ("gillan", "rt_z", timed(1.48), 1.9797, timed(1.51)),
        ("gillan", "rt_z", timed(0.52), 1.9797, timed(0.49)),
    ],
)
def test_both_sides_of_each_threshold(rules, rule, kept, value, excluded):
    inside = verdict(kept, rules, rule)
    assert inside["value"] == pytest.approx(value, abs=1e-3)
    assert not inside["excluded"]
    assert verdict(excluded, rules, rule)["excluded"]


TRIAL = st.tuples(*map(st.sampled_from, ["ab", "xy", (1, 2), (1, 2, None), (0, 1)]))


@given(st.lists(TRIAL, min_size=1, max_size=60))
def test_win_stay_and_misses_match_a_plain_loop(rows):
    table = pd.DataFrame(rows, columns=["participant", "session", "state2", "choice2", "reward"])
    table = table.assign(trial=table.groupby(["participant", "session"]).cumcount() + 1, choice1=1)
    values = apply_exclusions(table, "otto-stroop").set_index(["participant", "rule"])["value"]
    for who in table["participant"].unique():
        last, stayed, misses = {}, [], {"x": 0, "y": 0}
        for _, session, state, choice, reward in (row for row in rows if row[0] == who):
            if choice is None:
                misses[session] += 1
                continue
            if last.get((session, state), (0, 0))[1]:
                stayed.append(choice == last[session, state][0])
            last[session, state] = choice, reward
        assert values[who, "missed_deadlines"] == max(misses.values())
        assert values[who, "win_stay"] == pytest.approx(np.mean(stayed) if stayed else np.nan, nan_ok=True)


def test_an_interrupted_trial_counts_against_nobody():
    table = person(4, missed=2, interrupted=[1, 0, 0, 0], load=1, stroop_correct=[0, 1, 1, 1])
    values = apply_exclusions(table, {"missed_deadlines": 0, "missed_share": 0, "stroop_accuracy": 1})[
        "value"
    ]
    assert values.tolist() == [1, 1 / 3, 1]


def test_rows_that_a_file_leaves_out_count_as_misses():
    row = verdict(person(10).drop(index=[3, 4]), "gillan", "missed_share")
    assert (row["value"], row["excluded"]) == (0.2, True)
    assert "Gaps" in row["note"]


def test_the_cut_part_of_a_tone_block_is_not_held_against_the_count():
    table = person(5, tones_high=3, tone_block=[1, 1, 2, 2, 3], tones_reported=[None, None, None, 6, None])
    assert verdict(table, "otto-tones", "tone_rmse")["value"] == 0


@pytest.mark.parametrize(("errors", "flagged"), [((25, -25, 25, -25), True), ((24, -24, 24, -24), False)])
def test_counts_no_better_than_a_constant_guess_are_flagged_but_kept(errors, flagged):
    row = verdict(counted(*errors, high=(1, 2, 1, 2)), "otto-tones", "tone_rmse")
    assert ("constant guess" in row["note"], row["excluded"]) == (flagged, False)


@pytest.mark.parametrize(
    ("trials", "rule", "note"),
    [
        (person(load=1), "stroop_accuracy", "Not computed"),
        (person(reward=0), "win_stay", "Not computed"),
        (person(), "one_key", "Not computed"),
        (person(rt1=1.0), "rt_z", "Not computed"),
        (person(10, tones_high=1), "tone_rmse", "Not computed"),
        (person(group="dual"), "tone_rmse", "Not computed"),
        (person(group="single", tones_high=0), "tone_rmse", "Does not apply"),
    ],
)
def test_a_rule_without_a_value_says_why(trials, rule, note):
    row = verdict(trials, {rule: 0.5}, rule)
    assert np.isnan(row["value"])
    assert not row["excluded"]
    assert row["note"].startswith(note)


def test_names_and_labels():
    assert {rule for rules in EXCLUSION_SETS.values() for rule in rules} == set(RULES)
    assert describe_rule("stroop_accuracy", 0.75) == "Stroop accuracy under 75%"
    assert apply_exclusions(person(), "none").empty
    assert apply_exclusions(person(0), "gillan").empty
    with pytest.raises(UserError, match="Did you mean gillan"):
        apply_exclusions(person(), "gilan")
