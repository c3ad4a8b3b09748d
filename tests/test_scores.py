import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_reference import follow, random_trials

import analysis
from analysis.models import MODELS, parts
from analysis.models.priors import draw_parameters, load_priors
from analysis.models.strength import Rescaling
from conditions.errors import UserError

SCORES = ["model_based", "model_free"]
ISTL = {"alpha": 0.7, "decay": 0.3, "gamma": 0.1, "beta_mb": 4, "beta_mf0": 0.4, "beta_mf1": 1, "stick": 0.5}
ISTL |= {"beta2": 2}


def scores_by_definition(model, trials, parameters):
    """Each way that each trial could have gone is played through the reference, from the first trial on."""
    rows = trials.dropna().to_dict("records")
    straight = np.mean([row["choice1"] == row["state2"] for row in rows]) > 0.5
    totals = np.zeros(2)
    for place, row in enumerate(rows):
        for state, choice, reward in np.ndindex(2, 2, 2):
            imagined = row | {"state2": state + 1, "choice2": choice + 1, "reward": reward}
            *_, this, following = follow(model, pd.DataFrame([*rows[:place], imagined, row]), parameters)
            odds = following["log_p1"][0] - np.log(-np.expm1(following["log_p1"][0]))
            common = (row["choice1"] == state + 1) == straight
            totals += np.exp(this["log_p2"][0]) * odds * (2 * reward - 1) * np.array([2 * common - 1, 1]) / 4
    return totals / len(rows)


@pytest.mark.parametrize("model", ["istl", "typical", "istl-dynamic-intercept", "1av-lr", "daw"])
@pytest.mark.parametrize("crossed", [False, True])
def test_scores_are_what_their_definition_says(model, crossed):
    trials = random_trials(12, seed=2).drop(columns=["load", "picture"])
    if crossed:
        trials["state2"] = 3 - trials["state2"]
    parameters = draw_parameters(load_priors(model, independent=True), 1, np.random.default_rng(1))
    ours = analysis.scores(model, trials, parameters)[SCORES].iloc[0]
    np.testing.assert_allclose(ours, scores_by_definition(model, trials, parameters), atol=1e-7)


def test_golden_scores(reference_data):
    trials = pd.read_csv(reference_data / "golden" / "trials.csv")
    cases = json.loads((reference_data / "golden" / "scores.json").read_bytes())
    assert len(cases) == 15
    for case in cases:
        own = trials[trials["participant"] == case["participant"]]
        ours = analysis.scores(case["model"], own, case["parameters"]).iloc[0]
        assert ours[SCORES].tolist() == pytest.approx([case[name] for name in SCORES], abs=1e-5)


@given(seed=st.integers(0, 1000), stick=st.floats(-3, 3))
def test_a_model_free_learner_has_no_model_based_score_and_stickiness_changes_nothing(seed, stick):
    trials = random_trials(30, seed)
    free = analysis.scores("istl", trials, ISTL | {"beta_mb": 0, "stick": stick}).iloc[0]
    assert free["model_based"] == pytest.approx(0, abs=1e-12)
    assert free["model_free"] == pytest.approx(ISTL["beta_mf1"] / 2)
    sticky, plain = (analysis.scores("istl", trials, ISTL | {"stick": x})[SCORES] for x in (stick, 0))
    np.testing.assert_allclose(sticky, plain, atol=1e-12)


def test_the_stated_transition_outranks_the_majority():
    trials = random_trials(40).dropna()
    usual = np.where(trials["choice1"] == trials["state2"], "common", "rare")
    stated, reversed_ = (
        analysis.scores("istl", trials.assign(transition=labels), ISTL)["model_based"][0]
        for labels in (usual, np.where(usual == "rare", "common", "rare"))
    )
    assert stated == analysis.scores("istl", trials, ISTL)["model_based"][0] == -reversed_ != 0


def test_each_level_has_its_scores_and_the_plain_ones_average_them():
    trials = random_trials(60)
    split = analysis.scores("istl", trials, ISTL | {"beta_mb_threat": 0}, {"beta_mb": "picture"}).iloc[0]
    assert split["model_based_threat"] == pytest.approx(0, abs=1e-9)
    assert split["model_based_neutral"] == pytest.approx(
        analysis.scores("istl", trials, ISTL)["model_based"][0]
    )
    neutral = (trials.dropna()["picture"] == "neutral").mean()
    assert split["model_based"] == pytest.approx(neutral * split["model_based_neutral"])


def test_each_session_takes_its_own_row_of_parameters():
    trials = pd.concat([random_trials(40).assign(session=label) for label in ("pre", "post")])
    rows = pd.DataFrame([ISTL, ISTL | {"beta_mb": 0}]).assign(participant="p1", session=["pre", "post"])
    found = analysis.scores("istl", trials, rows).set_index("session")["model_based"]
    assert found["pre"] > 0.01 and found["post"] == pytest.approx(0, abs=1e-12)
    chances = analysis.trialwise("istl", trials, rows).groupby("session")["p_choice1"].sum()
    assert chances["post"] == pytest.approx(
        analysis.trialwise("istl", random_trials(40), ISTL | {"beta_mb": 0})["p_choice1"].sum()
    )
    with pytest.raises(UserError, match=r"no row for p1 \(session post\)"):
        analysis.scores("istl", trials, rows.head(1))


def test_a_users_model_has_scores_and_a_strength():
    def two_rates(v, t, gamma_paid: parts.Rate, gamma_unpaid: parts.Rate):
        parts.forgetting(v, t, gamma_paid if t.r else gamma_unpaid)

    mine, trials = analysis.Model("mine", parts.weights, parts.decaying, two_rates), random_trials(40)
    ours = analysis.scores(mine, trials, ISTL | {"gamma_paid": 0.1, "gamma_unpaid": 0.1})
    pd.testing.assert_frame_equal(ours, analysis.scores("istl", trials, ISTL))
    assert {"strength", "model_based_low"} <= set(analysis.fit(trials, mine, "built-in").participants)


@pytest.mark.parametrize(
    "name", ["istl", "istl-one-decay", "istl-counterfactual", "istl-dynamic", "bayes", "1av-lr"]
)
def test_at_one_strength_a_slower_rate_changes_the_score_far_less(name):
    model = MODELS[name]
    trials = analysis.simulate(analysis.preset(), "typical", 20).trials
    rescaling = Rescaling(model, model.parameters)
    [rate] = rescaling.rates
    rates = [0.003, 0.0003] if rate == "gamma" else [300, 3000]
    fitted = pd.DataFrame(0.5, range(2), model.parameters).assign(**{rate: rates})
    own = pd.DataFrame(rescaling.to_model(fitted.to_numpy().T).T, columns=model.parameters)
    np.testing.assert_allclose(rescaling.to_fitted(own.to_numpy().T).T, fitted)

    def ratio(table):
        fast, slow = (
            analysis.scores(model, trials, row)["model_based"].mean() for _, row in table.iterrows()
        )
        return slow / fast

    assert ratio(fitted) < 0.2
    assert 0.75 < ratio(own) < 1.25
