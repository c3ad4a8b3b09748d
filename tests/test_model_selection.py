import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, gammaln, logsumexp

from analysis.fitting.model_selection import ibic_gaps, model_shares
from conditions.errors import UserError


def lead_is_clear(gaps):
    return set(gaps["clearly_worse"][1:]) == {True}


def shares_of(evidence):
    table = pd.DataFrame(evidence)
    return model_shares(table, dict.fromkeys(table, 0))


def integrated(evidence):
    """By brute force, over evenly spread shares."""
    models = evidence.shape[1]
    cuts = np.sort(stats.qmc.Sobol(models - 1, seed=0).random(2**17), axis=1)
    shares = np.diff(cuts, prepend=0, append=1)
    log_weight = np.log(shares @ np.exp(evidence).T).sum(axis=1)
    equal = np.log(np.exp(evidence).mean(axis=1)).sum()
    risk = expit(equal - logsumexp(log_weight) + np.log(len(shares)))
    weight = np.exp(log_weight - logsumexp(log_weight))
    interval = np.quantile(shares, [0.025, 0.975], axis=0, weights=weight, method="inverted_cdf")
    return weight @ shares, interval, np.bincount(shares.argmax(axis=1), weight, models), risk


@pytest.mark.parametrize("models", [2, 3, 5])
@pytest.mark.parametrize("people", [5, 60])
@pytest.mark.parametrize("spread", [0.2, 1, 5])
def test_shares_agree_with_brute_force_integration(models, people, spread):
    evidence = np.random.default_rng(people).normal(0, spread, (people, models))
    evidence[:, 0] += 0.3 * spread
    table, risk = shares_of(evidence)
    mean, interval, exceedance, true_risk = integrated(evidence)
    np.testing.assert_allclose(table["share"], mean, atol=0.01)
    np.testing.assert_allclose(table[["share_low", "share_high"]].T, interval, atol=0.02)
    np.testing.assert_allclose(table["exceedance"], exceedance, atol=0.015)
    assert risk == pytest.approx(true_risk, abs=0.01)
    protected = (1 - true_risk) * exceedance + true_risk / models
    np.testing.assert_allclose(table["protected_exceedance"], protected, atol=0.015)


@pytest.mark.parametrize("counts", [[14, 6], [50, 0, 0], [9000, 4990, 9, 1, *[0] * 12], [875] * 16])
def test_where_everyones_model_is_certain_the_shares_are_dirichlet(counts):
    counts = np.array(counts)
    people, models = counts.sum(), len(counts)
    table, risk = shares_of(np.repeat(1000 * np.eye(models), counts, axis=0))
    exact = stats.beta(counts + 1, people + models - counts - 1)
    assert (abs(table["share"] - exact.mean()) < 0.1 * exact.std()).all()
    np.testing.assert_allclose(table["share_high"], exact.ppf(0.975), rtol=0.005, atol=1e-4)
    unequal = gammaln(models) + gammaln(counts + 1).sum() - gammaln(people + models)
    assert risk == pytest.approx(expit(-people * np.log(models) - unequal), abs=0.02)


def test_many_people_who_cannot_tell_two_models_apart_settle_nothing():
    table, risk = shares_of(np.random.default_rng(0).normal(0, 0.001, (2000, 2)))
    assert (table["share_low"] < 0.05).all()
    assert (table["share_high"] > 0.95).all()
    assert risk == pytest.approx(0.5, abs=0.03)


@pytest.mark.filterwarnings("error")
@settings(max_examples=12, deadline=None)
@given(st.integers(0, 999), st.integers(1, 16), st.integers(1, 300), st.sampled_from([0, 1e-5, 0.1, 3, 500]))
def test_shares_are_probabilities_whatever_peoples_order_and_level(seed, models, people, spread):
    rng = np.random.default_rng(seed)
    evidence = rng.normal(0, spread, (people, models)) + rng.normal(0, spread, models)
    table, risk = shares_of(evidence)
    np.testing.assert_allclose(table[["share", "exceedance", "protected_exceedance"]].sum(), 1)
    assert table["share"].between(table["share_low"], table["share_high"]).all()
    turned = shares_of(evidence[::-1] - rng.uniform(0, 300, (people, 1)))
    np.testing.assert_allclose(turned.table["share"], table["share"], atol=1e-4)
    assert turned.omnibus_risk == pytest.approx(risk, abs=1e-4)


def test_a_gap_and_its_error_are_those_of_the_paired_t_test():
    evidence = pd.DataFrame(np.random.default_rng(1).normal(-200, 3, (40, 3)), columns=["a", "b", "c"])
    evidence["b"] += 5
    gaps = ibic_gaps(evidence, {"a": 20, "b": 60, "c": 40})
    paired = stats.ttest_rel(-2 * evidence["a"] + 20 / 40, -2 * evidence["b"] + 60 / 40)
    row = gaps.set_index("model").loc["a"]
    assert gaps["model"][0] == "b"
    assert row["ibic"] == pytest.approx(20 - 2 * evidence["a"].sum())
    assert row["gap"] / row["gap_se"] == pytest.approx(paired.statistic)
    assert lead_is_clear(gaps)


def test_a_lead_that_rests_on_one_person_is_not_clear():
    evidence = pd.DataFrame({"a": [100, *[0] * 49], "b": [0, *[1] * 49]})
    penalties = {"a": 0, "b": 0}
    gaps = ibic_gaps(evidence, penalties)
    assert gaps["gap"].tolist() == [0, 102]
    assert not lead_is_clear(gaps)
    assert not lead_is_clear(ibic_gaps(evidence[:1], penalties))
    assert not lead_is_clear(ibic_gaps(evidence[["a"]], penalties))
    assert model_shares(evidence, penalties).table["protected_exceedance"][1] > 0.95


def test_a_penalty_counts_against_a_models_share():
    evidence = pd.DataFrame(0.0, range(30), ["small", "large"])
    assert model_shares(evidence, {"small": 20, "large": 60}).table["exceedance"][0] > 0.99


def test_a_missing_evidence_is_refused():
    with pytest.raises(UserError, match="under b"):
        ibic_gaps(pd.DataFrame({"a": [1, 2], "b": [1, np.nan]}), {"a": 0, "b": 0})
