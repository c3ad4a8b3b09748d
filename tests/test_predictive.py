import numpy as np
import pandas as pd
import pytest
from model_reference import random_trials

import analysis
from analysis.fitting.predictive import PredictiveCheck, predictive_check
from analysis.models import MODELS
from analysis.models.priors import load_priors, priors_json

PROTOCOL = analysis.preset("standard")


def test_the_observed_measures_are_those_counted_by_hand():
    people = [random_trials(150, seed, f"p{seed}") for seed in (1, 2)]
    people = [trials.assign(stretch=1 + (trials["trial"] > 70)).drop(index=[20, 21]) for trials in people]
    trials = pd.concat(people)
    table = predictive_check(analysis.fit(trials, "mb", "built-in"), trials).table
    for back in range(1, 6):
        complete = trials.dropna()
        later = complete.assign(trial=complete["trial"] - back)
        pairs = complete.merge(later, on=["participant", "stretch", "trial"], suffixes=("", "_later"))
        pairs = pairs.assign(stay=pairs.choice1 == pairs.choice1_later, common=pairs.choice1 == pairs.state2)
        p = pairs.groupby(["participant", "reward", "common"])["stay"].mean().groupby(level=[1, 2]).mean()
        expected = {
            "stay": p.mean(),
            "reward": p[1].mean() - p[0].mean(),
            "transition": p[:, True].mean() - p[:, False].mean(),
            "reward:transition": (p[1, True] - p[1, False] - p[0, True] + p[0, False]) / 2,
        }
        found = table[table["back"] == back].set_index("measure")["observed"].to_dict()
        assert found == pytest.approx(expected)


def test_a_planted_misfit_is_named_and_the_true_model_passes():
    priors = priors_json(load_priors("typical", independent=True))
    priors["beta_mb"] = {"family": "gamma", "shape": 20, "scale": 0.3}
    trials = analysis.simulate(PROTOCOL, "typical", 40, priors=priors).trials
    right = predictive_check(analysis.fit(trials, "typical", priors), trials)
    assert right.fits
    assert all(sentence.startswith("No misfit") for sentence in right.sentences)

    wrong = predictive_check(analysis.fit(trials, MODELS["typical"].fix(beta_mb=0), priors), trials)
    pattern, fading = wrong.sentences
    row = wrong.table.set_index(["measure", "back"]).loc["reward:transition", 1]
    numbers = f"({100 * row.simulated:z.1f} points, where people have {100 * row.observed:.1f})"
    assert f"understates the reward × transition effect {numbers}" in pattern
    assert "the reward × transition effect from 2" in fading


@pytest.mark.parametrize(
    ("observed", "simulated", "verb"),
    [
        (0.1, 0.2, "overstates"),
        (0.2, 0.1, "understates"),
        (-0.2, -0.1, "understates"),
        (0.1, -0.1, "reverses"),
    ],
)
def test_the_words_follow_the_numbers(observed, simulated, verb):
    row = {"measure": "reward", "back": 3, "observed": observed, "simulated": simulated, "misfit": True}
    pattern, fading = PredictiveCheck("mine", pd.DataFrame([row]), 10).sentences
    assert pattern.startswith("No misfit")
    assert f"{verb} the effect of reward from 3 trials back" in fading


def test_too_few_trials_are_said_to_be():
    trials = random_trials(2).assign(reward=[1, np.nan])
    check = predictive_check(analysis.fit(trials, "mb", "built-in"), trials)
    assert "too few trials" in check.sentences[0]
