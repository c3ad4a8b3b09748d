"""The joint fit's numerics, against references that share no code with it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_reference import reference_loglik
from scipy import stats
from scipy.special import logsumexp, softmax

import analysis
from analysis.fitting.joint.evidence import first_evidence
from analysis.fitting.joint.population import Population
from analysis.fitting.study_terms import StudyTerms
from analysis.fitting.tables import two_sided_p
from analysis.models import MODELS
from analysis.models.priors import load_priors
from analysis.models.sequences import encode
from benchmarks import nuts

FIXTURES = Path(__file__).parent / "fixtures"
KNOWN = {"alpha2": 0.6, "gamma": 0.2, "beta_mb": 3, "beta2": 3}
ONLY_STICK = MODELS["mb"].fix(**KNOWN)
LINK = load_priors("mb")["stick"].link
Z = np.linspace(-6, 6, 241)


def sticky_agents(sticks, seed=0, trials=60):
    truth = pd.DataFrame({"stick": sticks})
    protocol = analysis.preset("standard", {"trials": trials})
    return analysis.simulate(protocol, ONLY_STICK, len(sticks), seed, parameters=truth).trials


def likelihoods(trials, by="participant"):
    """The logs, as [session, point of Z]."""
    grid = pd.DataFrame(KNOWN | {"stick": LINK.mean + LINK.sd * Z})
    return np.array([reference_loglik("mb", own, grid) for _, own in trials.groupby(by)])


def masses(means, sds):
    """[..., point of Z]"""
    return softmax(-(((Z - means[..., None]) / sds[..., None]) ** 2) / 2, axis=-1)


def test_people_and_a_group_difference_match_quadrature_over_every_level():
    patient = np.arange(24) % 2
    trials = sticky_agents(np.random.default_rng(0).normal(0.8 + 0.6 * patient, 0.7))
    people = pd.DataFrame(
        {"participant": trials["participant"].unique(), "group": np.take(["a", "b"], patient)}
    )
    logs = likelihoods(trials)
    likelihood = np.exp(logs - logs.max(axis=1, keepdims=True))
    axes = np.linspace(-1.6, 1, 40), np.linspace(-1.2, 0.8, 30), np.linspace(-1, 2.5, 51)
    mean, log_sd, shift = (x.ravel() for x in np.meshgrid(*axes))
    log_prior = -(mean**2 + (log_sd / 0.5) ** 2 + shift**2) / 2
    result = analysis.fit(trials, ONLY_STICK, by="group", participants=people)

    evidence = [
        likelihood[patient == x] @ masses(mean + (x - 0.5) * shift, np.hypot(np.exp(log_sd), 0.2)).T
        for x in (0, 1)
    ]
    weights = softmax(np.log(np.vstack(evidence)).sum(axis=0) + log_prior)
    exact = weights @ shift * LINK.sd
    sd = np.sqrt(weights @ (shift * LINK.sd - exact) ** 2)
    ours = result.differences.set_index("parameter").loc["stick"]
    assert ours["difference"] == pytest.approx(exact, abs=0.1 * sd)
    assert ours["sd"] == pytest.approx(sd, rel=0.07)

    plain = shift == shift[0]  # each person's estimate is from the fit without the term
    prior = masses(mean[plain], np.hypot(np.exp(log_sd[plain]), 0.2)).T
    weights = softmax(np.log(likelihood @ prior).sum(axis=0) + log_prior[plain])
    z, square = ((likelihood * Z**power) @ prior / (likelihood @ prior) @ weights for power in (1, 2))
    sds = LINK.sd * np.sqrt(square - z**2)
    np.testing.assert_allclose((result.participants["stick"] - LINK.mean - LINK.sd * z) / sds, 0, atol=0.08)
    np.testing.assert_allclose(result.participants["stick_sd"], sds, rtol=0.06)


def test_two_sessions_evidence_and_means_match_quadrature():
    own = np.random.default_rng(0).normal(1, 0.8, 10)
    trials = pd.concat(
        sticky_agents(own + 0.3 * visit, visit, 30).assign(session=str(visit)) for visit in (1, 2)
    )
    evidence = first_evidence(encode(ONLY_STICK, trials), np.random.default_rng(0), 1)
    point = np.array([0.2, -0.8, -0.3])
    for _ in range(2):
        evidence.draw(point, 10_000)
        evidence.listen(point)
    weighed, _ = evidence.survey(point[None], evidence.store)

    person_sd, session_sd = np.sqrt([0.6, 0.4]) * np.exp(0.7 * point[:2])
    covariance = person_sd**2 + (session_sd**2 + 0.2**2) * np.eye(2)
    pairs = np.stack(np.meshgrid(Z, Z, indexing="ij"), axis=-1)
    log_prior = stats.multivariate_normal([point[2]] * 2, covariance).logpdf(pairs) + 2 * np.log(Z[1] - Z[0])
    logs = likelihoods(trials, ["participant", "session"]).reshape(10, 2, -1)
    joint = logs[:, 0, :, None] + logs[:, 1, None, :] + log_prior
    np.testing.assert_allclose(
        weighed.log_evidence.reshape(10, 2).sum(axis=1), logsumexp(joint, (1, 2)), atol=0.04
    )
    means = np.einsum("pij,ijv->pv", softmax(joint, (1, 2)), pairs)
    np.testing.assert_allclose(weighed.posterior.means.reshape(10, 2), means, atol=0.03)


@pytest.fixture(scope="module")
def evidence_with_everything():
    """Groups, sessions that some missed, a covariate, a split, and a parameter that everyone shares."""
    protocol = analysis.preset("stroop", {"trials": 60})
    visits = [analysis.simulate(protocol, "istl", n, n).trials.assign(session=str(n)) for n in (4, 6, 8)]
    data = encode(MODELS["istl-fixed"], pd.concat(visits), {"beta_mb": "load"})
    number = data.session_keys["participant"].str[-1].astype(int)
    terms = StudyTerms(data, (number % 2).rename("group"), number.to_frame("age")).main()
    rng = np.random.default_rng(0)
    plain = first_evidence(data, rng, 1)
    evidence = plain.for_terms(Population(plain.population.reference, terms, True), rng)
    start = np.zeros(evidence.population.size)
    evidence.draw(start, 500)
    evidence.listen(start)
    return evidence


@settings(max_examples=10)
@given(seed=st.integers(0, 10_000))
def test_the_slope_is_that_of_the_log_posterior(evidence_with_everything, seed):
    evidence, step = evidence_with_everything, 0.003
    point, direction = np.random.default_rng(seed).normal(size=(2, evidence.population.size))
    below, here, above = (evidence.height(0.1 * point + x * direction) for x in (-step, 0, step))
    measured = (above.log_posterior - below.log_posterior) / (2 * step)
    assert here.slope @ direction == pytest.approx(measured, rel=0.01, abs=0.05)


@pytest.mark.parametrize("z", [0.3, 1.5, 1.96, 2.4, 4, -6])
def test_p_is_the_normal_one_for_normal_draws(z):
    draws = 3 * (z + stats.norm.ppf((np.arange(2048) + 0.5) / 2048))
    assert stats.norm.isf(two_sided_p(draws) / 2) == pytest.approx(abs(z), rel=0.02)


@given(seed=st.integers(0, 10_000), shift=st.floats(-1, 0))
def test_p_is_under_5_percent_just_when_the_interval_leaves_out_zero(seed, shift):
    draws = np.random.default_rng(seed).lognormal(0, 0.4, 500) + shift
    low, high = np.quantile(draws, [0.025, 0.975])
    assert (two_sided_p(draws) < 0.05) == (low > 0 or high < 0)


@pytest.mark.filterwarnings("ignore:.*rt1 is negative")
def test_agrees_with_nuts_on_real_people(reference_data):
    trials = analysis.read_trials(reference_data / "gillan2016" / "trials.csv.gz")
    people = pd.read_csv(reference_data / "gillan2016" / "participants.csv")
    ours = nuts.our_table(trials[trials["participant"].isin(nuts.PEOPLE)], people)
    table = nuts.gaps(pd.read_csv(FIXTURES / "nuts" / "istl.csv"), ours)
    assert len(table) == 40 * 10 + 8 + 2 * 7
    assert (table["gap"].abs() < 0.2).all()
    assert table.groupby("kind")["ratio"].median().dropna().between(0.93, 1.07).all()


def test_a_priors_file_of_format_1_gives_the_fit_that_it_gave():
    """The fixture is what 0.1.1 wrote. Another processor rounds otherwise, and so draws otherwise."""
    folder = FIXTURES / "priors-format-1"
    result = analysis.fit(pd.read_csv(folder / "trials.csv"), "istl", folder / "priors.json")
    before = pd.read_csv(folder / "participants.csv")
    assert list(result.participants)[: len(before.columns)] == list(before)
    assert result.k == 16
    np.testing.assert_allclose(result.participants["log_evidence"], before["log_evidence"], atol=0.02)
    for name in MODELS["istl"].parameters:
        np.testing.assert_allclose(
            (result.participants[name] - before[name]) / before[f"{name}_sd"], 0, atol=0.03
        )
