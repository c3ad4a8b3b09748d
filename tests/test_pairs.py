import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.readers import read_trials
from analysis.simulation import simulate
from analysis.tables.pairs import response_times, second_stage_pairs, stay_pairs, stay_table
from conditions.errors import UserError
from conditions.protocol import preset


def table(text):
    return pd.read_csv(io.StringIO(text), sep=r"\s+", na_values="-", dtype={"participant": "str"})


def steady(n, **columns):
    base = {
        "participant": "a",
        "trial": range(1, n + 1),
        "choice1": 1,
        "state2": 1,
        "choice2": 1,
        "reward": 1,
    }
    return pd.DataFrame(base | columns)


def test_reward_and_transition_are_the_earlier_trials_and_the_lag_the_later_ones():
    pairs = stay_pairs(
        table("""participant trial choice1 state2 choice2 reward load
            a 1 1 2 1 1 0
            a 2 1 2 1 0 0
            a 3 2 2 1 1 1
            a 4 2 1 1 0 0
            a 5 1 2 1 0 0
            a 6 1 2 1 0 0""")
    )
    assert pairs["stay"].tolist() == [1, 0, 1, 0, 1]
    assert pairs["reward"].tolist() == [1, 0, 1, 0, 0]
    assert pairs["transition"].tolist() == ["common", "common", "rare", "common", "common"]
    assert pairs["lag"].tolist() == [pd.NA, 0, 1, 2, pd.NA]


@pytest.mark.parametrize(
    ("columns", "later"),
    [
        ({}, [2, 3, 4, 5]),
        ({"trial": [1, 2, 4, 5, 6]}, [2, 5, 6]),
        ({"stretch": [1, 1, 2, 2, 2]}, [2, 4, 5]),
        ({"session": list("xxyyy")}, [2, 4, 5]),
        ({"participant": ["007", "007", "7", "7", "7"]}, [2, 4, 5]),
        ({"interrupted": [0, 0, 1, 0, 0]}, [2, 5]),
        ({"choice2": [1, 1, None, 1, 1]}, [2, 5]),
    ],
)
def test_what_parts_two_trials(columns, later):
    assert stay_pairs(steady(5, **columns))["trial"].tolist() == later


def test_a_stated_transition_outranks_the_majority():
    trials = steady(4, transition=["rare", "rare", None, "rare"])
    assert stay_pairs(trials)["transition"].tolist() == ["rare", "rare", "common"]


def test_a_missed_trial_still_carries_load_and_an_absent_one_is_unknown():
    trials = steady(6, load=[0, 0, 1, 0, 0, 0], choice2=[1, 1, None, 1, 1, 1])
    assert stay_pairs(trials).set_index("trial")["lag"][5] == 2
    assert stay_pairs(trials.drop(index=2))["lag"].isna().all()


def test_derived_lags_and_transitions_are_the_schedules():
    trials = simulate(preset("stroop"), "otto", 6).trials
    pd.testing.assert_frame_equal(stay_pairs(trials.drop(columns=["lag", "transition"])), stay_pairs(trials))


def test_second_stage_pairs_look_back_to_the_same_state():
    pairs = second_stage_pairs(
        table("""participant trial choice1 state2 choice2 reward stretch
            a 1 1 1 1 1 1
            a 2 1 2 2 0 1
            a 3 1 1 - - 1
            a 4 1 2 1 1 1
            a 5 1 1 1 0 1
            a 6 1 1 1 0 2""")
    )
    assert pairs[["trial", "stay", "reward"]].to_numpy().tolist() == [[4, 0, 0], [5, 1, 1]]


def test_keys_are_counted_back_by_trial_number():
    trials = steady(3, trial=[1, 2, 4], rt1=0.5, key1=["left", "right", "left"], stroop_correct=[0, 1, None])
    rows = response_times(trials).set_index("trial")
    assert rows.filter(like="same_key").loc[4].tolist() == [0, -1, 1, 0, 0]
    assert rows["last_stroop"].tolist() == [0, -1, 0]


two = st.sampled_from([1, 2])
trial = st.tuples(
    st.sampled_from("ab"), st.integers(1, 12), two, st.sampled_from([0, 1, None]), st.booleans()
)


@given(st.lists(trial, min_size=1, max_size=24, unique_by=lambda row: row[:2]))
def test_the_stay_table_is_a_plain_count_whatever_the_rows_order(rows):
    trials = pd.DataFrame(rows, columns=["participant", "trial", "choice1", "reward", "transition"])
    trials = trials.assign(state2=1, choice2=1, transition=np.where(trials["transition"], "common", "rare"))
    complete = {row[:2]: row[2:] for row in rows if row[3] is not None}
    stays = {}
    for (who, number), (choice, reward, common) in complete.items():
        if following := complete.get((who, number + 1)):
            stays.setdefault((who, reward, "common" if common else "rare"), []).append(following[0] == choice)
    found = {tuple(row[:3]): tuple(row[3:]) for row in stay_table(trials).itertuples(index=False)}
    assert found == {cell: (pytest.approx(np.mean(each)), len(each)) for cell, each in stays.items()}


def test_an_unknown_split_is_refused():
    with pytest.raises(UserError, match="cannot be split by lag"):
        stay_table(steady(3), "lag")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("gillan2016/trials.csv.gz", [0.8676, 0.8222, 0.6981, 0.7588]),
        ("formats/hbayesdm_ts_exampleData.txt", [0.8592, 0.7404, 0.5891, 0.8034]),
    ],
)
def test_mean_stay_probabilities_of_real_data(reference_data, file, expected):
    means = stay_table(read_trials(reference_data / file)).groupby(["reward", "transition"])["stay"].mean()
    assert [*means[1], *means[0]] == pytest.approx(expected, abs=5e-5)
