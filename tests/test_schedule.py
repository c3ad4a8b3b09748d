from collections import Counter
from itertools import islice, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sessions import PICTURE_NAMES, plan_of

from conditions.pictures import deck, williams_orders
from conditions.protocol import preset
from conditions.schedule import draw_schedule

seeds = st.integers(0, 2**32)


@given(seeds)
def test_there_are_exactly_fifty_trials_of_each_lag(seed):
    columns = draw_schedule(preset("stroop"), seed).columns
    load = "".join(map(str, columns["load"][0]))
    windows = [load[t - 2 : t + 1] if t % 50 >= 2 else "" for t in range(300)]
    expected = [{"001": 0, "010": 1, "100": 2}.get(window, np.nan) for window in windows]
    assert load.count("1") == 150
    assert [expected.count(lag) for lag in (0, 1, 2)] == [50, 50, 50]
    np.testing.assert_array_equal(columns["lag"][0], expected)


@given(seeds)
def test_probes_are_balanced_and_their_answers_are_right(seed):
    schedule = draw_schedule(preset("stroop"), seed)
    drawn = {name: values[0][schedule.columns["load"][0] == 1] for name, values in schedule.details.items()}
    left, right = drawn["digits"].T
    higher, asks_size = (right > left).astype(int), drawn["probe"] == "size"
    assert (left != right).all() and set(drawn["digits"].ravel()) <= set(range(1, 10))
    assert (drawn["probe_side"] == np.where(asks_size, drawn["bigger_side"], higher)).all()
    factors = [asks_size, drawn["probe_side"], higher == drawn["bigger_side"]]
    assert [factor.sum() for factor in factors] == [75, 75, 75]
    assert set(Counter(zip(*factors, strict=True)).values()) == {18, 19}


@pytest.mark.parametrize(
    ("settings", "slots", "counts"),
    [
        ({}, [2, 3, 4, 5, 10, 11, 12, 13], {1, 2, 3, 4}),
        (
            {"tones.slots_of": "trial", "tones.first_slot": 3, "tones.last_slot": 10},
            range(3, 11),
            {1, 2, 3, 4},
        ),
        ({"tones.number_per": "stage"}, [2, 3, 4, 5, 10, 11, 12, 13], set(range(2, 9))),
    ],
)
@given(seed=seeds)
def test_tones_keep_to_their_slots_and_counts(settings, slots, counts, seed):
    schedule = draw_schedule(preset("tones", settings), seed, groups=["dual", "single"], people=2)
    dual, single = schedule.details["tones"].reshape(2, 200, 16)
    assert not single.any()
    assert list(np.flatnonzero(dual.any(axis=0)) + 1) == list(slots)
    assert set((dual > 0).sum(axis=1)) == counts
    assert (schedule.columns["tones_high"][0] == (dual == 2).sum(axis=1)).all()
    assert (schedule.columns["tones_low"][0] == (dual == 1).sum(axis=1)).all()


def test_tone_numbers_are_uniform_and_the_high_share_varies_by_block():
    columns = draw_schedule(preset("standard", {"tones": True}), 0, people=2000).columns
    high, total = columns["tones_high"], columns["tones_high"] + columns["tones_low"]
    assert stats.chisquare(np.bincount(total.ravel())[1:]).pvalue > 0.001
    share = high.reshape(-1, 4, 50).sum(axis=2) / total.reshape(-1, 4, 50).sum(axis=2)
    assert share.mean() == pytest.approx(0.5, abs=0.005)
    assert share.std() == pytest.approx(np.sqrt(0.4**2 / 12 + 0.237 / 125), abs=0.003)
    assert abs(np.corrcoef(share[:, 0], share[:, 1])[0, 1]) < 0.07


def test_transitions_walks_and_rewards_have_their_distributions():
    schedule = draw_schedule(preset("standard"), 0, people=1000)
    chances, rng = schedule.details["chances"], np.random.default_rng(1)
    assert (schedule.state2[..., 0] == schedule.crossed).mean() == pytest.approx(0.7, abs=0.004)
    assert (schedule.state2.sum(axis=2) == 1).all()
    assert schedule.crossed.mean() == pytest.approx(0.5, abs=0.05)
    assert chances.min() >= 0.25 and chances.max() <= 0.75 + 1e-6
    walk = start = rng.uniform(0.25, 0.75, 4000)
    for _ in range(30):  # step by step, as the walk is defined
        walk = walk + rng.normal(0, 0.025, 4000)
        walk = np.where(walk > 0.75, 1.5 - walk, np.where(walk < 0.25, 0.5 - walk, walk))
    assert stats.ks_2samp((chances[:, 130] - chances[:, 100]).ravel(), walk - start).pvalue > 0.001
    slope, intercept = np.polyfit(chances.ravel(), schedule.reward.ravel(), 1)
    assert (slope, intercept) == pytest.approx((1, 0), abs=0.015)


@given(seeds, st.sets(st.sampled_from(["stroop", "tones", "pictures"]), min_size=1))
def test_an_addition_changes_no_other_stream(seed, added):
    plain = draw_schedule(preset("standard"), seed)
    combined = draw_schedule(preset("standard", dict.fromkeys(added, True)), seed)
    for name in ("state2", "reward", "swapped"):
        assert (getattr(plain, name) == getattr(combined, name)).all()
    assert (plain.reward != draw_schedule(preset("standard"), seed + 1).reward).any()
    if "tones" in added:
        alone = draw_schedule(preset("standard", {"tones": True}), seed)
        assert (alone.details["tones"] == combined.details["tones"]).all()


@given(seeds, st.integers(0, 9))
def test_pictures_stand_only_on_their_transition(seed, order):
    task = plan_of(preset("images"), seed, order=order).blocks[0]
    conditions = [trial.columns["condition"] for trial in task.trials]
    assert [len(set(conditions[t : t + 40])) for t in range(0, 200, 40)] == [1] * 5
    assert len(set(conditions)) == 5
    for trial in task.trials:
        transition = "common" if trial.state2[0] == task.crossed else "rare"
        shows = {f"{transition}-positive": "positive", f"{transition}-threat": "threat"}
        columns = trial.columns
        assert columns["picture"] == shows.get(columns["condition"], "neutral")
        assert columns["picture_id"] in PICTURE_NAMES[columns["picture"]]


@given(seeds, st.integers(2, 9))
def test_no_picture_repeats_before_its_kind_runs_out(seed, size):
    names = [str(number) for number in range(size)]
    dealt = list(islice(deck(np.random.default_rng(seed), names), 4 * size))
    assert all(sorted(dealt[start : start + size]) == names for start in range(0, 4 * size, size))
    assert all(one != other for one, other in pairwise(dealt))


@pytest.mark.parametrize("blocks", [2, 3, 4, 5, 6])
def test_block_orders_balance_place_and_predecessor(blocks):
    orders = williams_orders(blocks).tolist()
    places = Counter(place for order in orders for place in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(places), len(set(places.values()))) == (blocks**2, 1)
    assert (len(neighbours), len(set(neighbours.values()))) == (blocks * (blocks - 1), 1)


@given(seeds, st.integers(0, 9))
def test_revaluation_blocks_have_their_exact_frequencies(seed, order):
    plan = plan_of(preset("revaluation"), seed, order=order)
    for block in plan.blocks:
        counts = Counter((trial.action, trial.state) for trial in block.trials)
        assert [[counts[action, state] for state in range(3)] for action in (0, 1)] == [[5, 3, 2], [3, 5, 2]]
        shown_on, _, kind = block.condition.partition("-")
        for trial in block.trials:
            marked = counts[trial.action, trial.state] == {"common": 5, "rare": 3}.get(shown_on)
            assert trial.columns["picture"] == (kind if marked else "neutral")
    for block in plan.practice:
        counts = Counter((trial.action, trial.state) for trial in block.trials)
        assert counts == {(0, 0): 8, (0, 1): 2, (1, 0): 2, (1, 1): 8}
    assert len({fractal for block in plan.practice + plan.blocks for fractal in block.fractals}) == 40
