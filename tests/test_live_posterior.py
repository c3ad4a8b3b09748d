import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

from analysis.fitting import fit
from analysis.live.posterior import LivePosterior
from analysis.models.likelihood import loglik
from analysis.models.priors import draw_parameters, load_priors, priors_json
from analysis.readers import read_trials
from analysis.simulation import simulate
from conditions.protocol import preset

REPEATS = 16


def assert_agrees(live, trials, every, reference, reference_ess):
    """Within 4.5 Monte Carlo errors. They are measured, by repeating the last update: the ESS understates
    them for a parameter with a long tail."""
    for done in range(every, len(trials), every):
        live.update(trials[:done])
    repeats = [live.update(trials) for _ in range(REPEATS)]
    assert repeats[0].ess > 300
    errors = 4.5 * np.sqrt(1 / REPEATS + np.mean([x.ess for x in repeats]) / reference_ess)
    for name in [name for name in repeats[0].parameters if name in reference]:
        found, sd = pd.DataFrame([dict(x.parameters[name]) for x in repeats]), reference[f"{name}_sd"]
        assert found["mean"][0] == pytest.approx(reference[name], abs=0.25 * sd)
        for key, values in found.items():
            column = name if key == "mean" else f"{name}_{key}"
            if column in reference:  # the SDs by brute force have three digits
                assert values.mean() == pytest.approx(
                    reference[column], abs=errors * values.std() + 0.005 * sd
                )
    assert repeats[0].log_evidence["istl"] == pytest.approx(reference["log_evidence"], abs=0.15)


@pytest.mark.parametrize(("length", "every"), [(200, 1), (1000, 5), (1000, 1000)])
def test_agrees_with_the_offline_fit_however_often_it_is_updated(length, every):
    trials = simulate(preset("standard", {"trials": length}), "istl", 1, seed=length + every).trials
    reference = fit(trials, "istl", "built-in").participants.iloc[0]
    assert_agrees(LivePosterior("istl"), trials, every, reference, reference["ess"])


@pytest.mark.filterwarnings("ignore:.*rt1 is negative")
def test_agrees_with_brute_force_on_real_people(reference_data):
    golden = reference_data / "golden"
    people = read_trials(reference_data / "gillan2016" / "trials.csv.gz").groupby("participant")
    for _, reference in pd.read_csv(golden / "istl_evidence.csv").iterrows():
        live = LivePosterior("istl", priors=golden / "istl_priors.json")
        live.compared = {"istl": live.own}  # for the evidence under these very priors
        trials = people.get_group(reference["participant"])
        assert_agrees(live, trials, 10, reference, reference["log_evidence_se"] ** -2)


def test_before_any_complete_trial_it_is_the_prior():
    missed = pd.DataFrame(
        {"participant": ["a"], "trial": 1, "choice1": 1, "state2": 1, "choice2": None, "reward": None}
    )
    estimates = LivePosterior("istl", ["mb"]).update(missed)
    for name, prior in load_priors("istl").items():
        mean, sd = prior.moments()
        assert estimates.parameters[name].mean == pytest.approx(mean, abs=0.15 * sd)
    assert list(estimates.log_evidence.values()) == pytest.approx([0, 0], abs=0.15)


def test_a_priors_file_moves_the_parameters_and_not_the_comparison():
    trials = simulate(preset("stroop", {"trials": 60}), "otto", 1, seed=1).trials
    priors = priors_json(load_priors("otto")) | {"stick": {"family": "fixed", "value": 3}}
    estimates = LivePosterior("otto", ["mb", "otto", "daw"], priors).update(trials)
    assert estimates.parameters["stick"].model_dump() == {"mean": 3, "sd": 0, "low": 3, "high": 3}
    assert list(estimates.log_evidence) == ["otto", "mb", "daw"]
    for name, found in estimates.log_evidence.items():
        draws = draw_parameters(load_priors(name), 200_000, np.random.default_rng(0))
        assert found == pytest.approx(logsumexp(loglik(name, trials, draws)) - np.log(len(draws)), abs=0.25)
