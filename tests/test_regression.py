import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from scipy.stats import norm, ttest_rel

from analysis.regression import regress
from analysis.regression.designs import BY_GROUP, DESIGNS
from analysis.regression.laplace import laplace
from analysis.regression.terms import NotEstimableError
from analysis.simulation import simulate
from conditions.errors import UserError
from conditions.protocol import preset

FIXTURES = Path(__file__).parent / "fixtures" / "lme4"


@cache
def study(name):
    return pd.read_csv(FIXTURES / f"{name}.csv.gz")


@pytest.fixture
def people():
    return pd.read_csv(FIXTURES / "participants.csv")


def by_term(table):
    """R and twostep spell a term differently, and order its factors differently."""
    names = table.iloc[:, 0].map(
        lambda term: ":".join(sorted(re.sub(r"[][()]", "", term.lower()).split(":")))
    )
    return table.set_index(names)


def assert_agrees(fit, reference, estimates, errors):
    ours = pd.concat(
        [
            by_term(fit.coefficients),
            by_term(fit.contrasts.assign(se=fit.contrasts["wald_se"], p=fit.contrasts["wald_p"])),
        ]
    )
    theirs = by_term(reference)
    assert fit.converged
    assert sorted(ours.index) == sorted(theirs.index)
    ours = ours.loc[theirs.index]
    np.testing.assert_allclose(ours["estimate"], theirs["estimate"], atol=estimates)
    np.testing.assert_allclose(ours["se"], theirs["se"], rtol=errors)
    np.testing.assert_allclose(ours["p"], 2 * norm.sf(abs(ours["estimate"] / ours["se"])))


@pytest.mark.parametrize(
    ("fixture", "data", "name", "covariates"),
    [
        ("stay", "groups", "stay", []),
        ("singular", "alike", "stay", []),
        ("covariates", "groups", "stay", ["age", "hand", "site"]),
        ("group", "groups", "group", []),
        ("images", "images", "images", []),
        ("lag", "stroop", "lag", []),
        ("second-stage", "stroop", "second-stage", []),
        ("rt", "stroop", "rt", []),
        ("visits", "visits", "group", ["age"]),
        ("slowing", "visits", "group-slowing", ["age"]),
        ("group-images", "visits", "group-images", ["age"]),
    ],
)
def test_agrees_with_lme4(people, fixture, data, name, covariates):
    trials = study(data).query("session == 'pre'") if name == "group-images" else study(data)
    fit = regress(trials, name, people, covariates)
    reference = pd.read_csv(FIXTURES / f"fit-{fixture}.csv")
    assert_agrees(fit, reference, estimates=1e-4, errors=0.005)
    assert fit.deviance == pytest.approx(reference["deviance"][0], abs=0.001)
    assert fit.singular == reference["singular"][0]
    layers = [layer for layer in (fit.random_effects, fit.session_effects) if layer is not None]
    assert fit.singular == any(np.linalg.matrix_rank(layer, 1e-8) < len(layer) for layer in layers)


def test_agrees_with_lme4_and_the_paper_on_gillans_data(reference_data):
    trials = pd.read_csv(reference_data / "gillan2016" / "trials.csv.gz")
    people = pd.read_csv(reference_data / "gillan2016" / "participants.csv")
    for file, covariates in {"plain": [], "covariates": ["compulsivity", "iq_z", "age_z", "gender"]}.items():
        fit = regress(trials, "stay", people, covariates)
        reference = pd.read_csv(reference_data / "golden" / f"stay_{file}.csv")
        assert set(fit.coefficients["term"]) == set(reference["term"])
        assert_agrees(fit, reference, estimates=0.005, errors=0.05)
    effect = fit.coefficients.set_index("term")["estimate"]["reward:transition:compulsivity"]
    assert effect == pytest.approx(-0.046, abs=0.001)


@given(st.integers(0, 999), st.integers(1, 5), st.integers(0, 4), st.sampled_from([0.1, 1, 4]))
def test_the_kernel_is_the_laplace_approximation_and_its_gradient(seed, cells, rank, spread):
    rng = np.random.default_rng(seed)
    offset, loadings = rng.normal(0, 2, (cells, 3)), rng.normal(0, spread, (cells, rank))
    total = rng.integers(0, 60, offset.shape).astype(float)
    stays = np.round(total * rng.choice([0, 0.4, 1], offset.shape))

    def kernel(offset, loadings):
        return laplace(offset, loadings, stays, total, rng.normal(0, 3, (rank, 3)))  # from a poor start

    def plainly(offset, stays, total):
        def loss(u):
            log_odds = offset + loadings @ u
            value = u @ u / 2 - stays @ log_expit(log_odds) - (total - stays) @ log_expit(-log_odds)
            return value, u - loadings.T @ (stays - total * expit(log_odds))

        mode = minimize(loss, np.zeros(rank), jac=True, tol=1e-9).x if rank else np.zeros(0)
        chance = expit(offset + loadings @ mode)
        curvature = np.eye(rank) + loadings.T * (total * chance * (1 - chance)) @ loadings
        return loss(mode)[0] + np.linalg.slogdet(curvature)[1] / 2

    value, by_offset, by_loadings = kernel(offset, loadings)
    assert value == pytest.approx(sum(map(plainly, offset.T, stays.T, total.T)), abs=1e-5)
    along_offset, along_loadings = rng.normal(size=offset.shape), rng.normal(size=loadings.shape)
    ahead, behind = (
        kernel(offset + h * along_offset, loadings + h * along_loadings)[0] for h in (1e-4, -1e-4)
    )
    slope = (by_offset * along_offset).sum() + (by_loadings.sum(axis=2) * along_loadings).sum()
    assert slope == pytest.approx((ahead - behind) / 2e-4, rel=1e-4, abs=1e-3)


def test_load_weakens_planning_at_lags_0_and_1_in_200_otto_agents():
    parameters = {"alpha": 0.7, "lam": 0.6, "w_load": 0.1, "w_free": 0.8, "beta": 5.0, "stick": 0.1}
    trials = simulate(preset("stroop"), "otto", 200, parameters=pd.DataFrame(parameters, range(200))).trials
    contrasts = regress(trials, "lag").contrasts.set_index("contrast")["t"]
    assert min(contrasts["lag2 - lag0"], contrasts["lag2 - lag1"]) > 3
    assert abs(contrasts["lag1 - lag0"]) < 3


def test_names_and_levels_are_never_code(people):
    awkward = people.rename(columns={"age": "1 / 0", "hand": "it's a:b"})
    awkward["it's a:b"] = awkward["it's a:b"].map({"left": "C(x)", "right": '}{"'})
    fit = regress(study("groups"), "stay", awkward, ["1 / 0", "it's a:b"])
    plain = regress(study("groups"), "stay", people, ["age", "hand"])
    np.testing.assert_allclose(fit.coefficients["estimate"], plain.coefficients["estimate"])
    assert "reward:transition:it's a:b" in set(fit.coefficients["term"])


def test_constant_and_redundant_covariates_are_dropped_and_named(people):
    people = people.assign(same=3, months=12 * people["age"], empty=np.nan)
    fit = regress(study("groups"), "stay", people, ["same", "age", "months", "empty"])
    pd.testing.assert_frame_equal(
        fit.coefficients, regress(study("groups"), "stay", people, "age").coefficients
    )
    assert all(name in " ".join(fit.notes) for name in ("same", "months", "empty"))


def test_those_who_lack_a_covariate_are_left_out_and_named(people):
    trials = study("groups")
    people.loc[0, "age"] = np.nan
    fit = regress(trials, "stay", people.drop(index=1), ["age"])
    rest = regress(trials[~trials["participant"].isin(["p01", "p02"])], "stay", people, ["age"])
    pd.testing.assert_frame_equal(fit.coefficients, rest.coefficients)
    assert fit.notes == ["Left out for lack of age: p01, p02."]


def test_a_group_of_one_is_left_out_and_named():
    trials = study("groups")
    fit = regress(trials.assign(group=trials["group"].mask(trials["participant"] == "p01", "odd")), "group")
    assert (fit.participants, fit.contrasts["contrast"].tolist()) == (47, ["single - dual"])
    assert fit.notes == ["Group odd was left out: it has one member."]


def test_a_contrast_among_three_groups_does_not_depend_on_their_order(people):
    trials = study("groups")
    site = trials["participant"].map(people.set_index("participant")["site"])
    fit = regress(trials.assign(group=site), "group").contrasts.set_index("contrast")
    renamed = regress(trials.assign(group=site.replace("a", "z")), "group").contrasts.set_index("contrast")
    assert fit["t"]["c - b"] == pytest.approx(renamed["t"]["c - b"], abs=1e-3)
    assert fit["t"]["b - a"] == pytest.approx(-renamed["t"]["z - b"], abs=1e-3)


def test_a_group_that_varies_within_people_is_a_random_effect():
    trials = study("groups")
    fit = regress(trials.assign(group=np.where(trials["trial"] > 100, "late", "early")), "group")
    assert "group:reward:transition" in fit.random_effects


def test_nuisance_terms_that_the_data_cannot_tell_apart_are_dropped():
    trials = study("stroop")
    assert regress(trials.assign(stroop_correct=trials["load"]).drop(columns="key1"), "rt").dropped[:5] == [
        f"same_key{back}" for back in range(1, 6)
    ]
    images = study("images")
    one_order = images["stretch"].map(dict(enumerate(images["condition"].unique())))
    assert regress(images.assign(condition=one_order), "images").dropped == ["position"]


@pytest.mark.parametrize(
    ("change", "name", "reason"),
    [
        (lambda trials: trials[trials["participant"] == "p01"], "stay", "two or more participants"),
        (lambda trials: trials[trials["trial"] % 2 == 0], "stay", "no pair"),
        (lambda trials: trials.assign(reward=1), "stay", "reward cannot be estimated"),
        (lambda trials: trials.assign(choice1=1), "stay", "always stay"),
        (lambda trials: trials.assign(lag=trials["trial"] % 3, rt1=0.5), "rt", "vary enough"),
        (lambda trials: trials.assign(load=1), "lag", "no pair"),
        (lambda trials: trials.assign(group="one"), "group", "two groups"),
        (lambda trials: trials.assign(condition="drug"), "images", "neutral"),
        (lambda trials: trials, "second-stage", "no working-memory load"),
    ],
)
def test_says_why_it_cannot_run(change, name, reason):
    with pytest.raises(NotEstimableError, match=reason):
        regress(change(study("alike")), name)


@pytest.mark.parametrize(
    ("name", "covariates", "message"),
    [
        ("lags", [], "Did you mean lag"),
        ("stay", ["agee"], "Did you mean age"),
        ("group-lags", [], "Did you mean group-lag"),
        ("stay", ["reward"], "Rename it"),
        ("stay", ["typed"], "mend the entries"),
    ],
)
def test_mistakes_get_a_remedy(people, name, covariates, message):
    people = people.assign(reward=people["age"], typed=["twenty", *map(str, people["age"][1:])])
    with pytest.raises(UserError, match=message):
        regress(study("groups"), name, people, covariates)


@pytest.mark.parametrize(
    ("data", "name"), [("images", "images"), ("stroop", "lag"), ("stroop", "second-stage")]
)
def test_a_contrasts_error_is_near_that_of_refitting_without_each_person(data, name):
    trials = study(data)
    refits = [regress(trials[trials["participant"] != out], name) for out in set(trials["participant"])]
    estimates = np.array([fit.contrasts["estimate"] for fit in refits])
    jackknife = np.sqrt((len(refits) - 1) * estimates.var(axis=0))
    np.testing.assert_allclose(regress(trials, name).contrasts["se"], jackknife, rtol=0.03)


def test_in_a_balanced_linear_model_a_contrast_is_the_paired_t_test():
    rng, lags = np.random.default_rng(0), np.tile([0, 1, 2], 20)
    rt = rng.uniform(0.4, 0.9, (9, 60)) + rng.uniform(0, 0.1, (9, 3))[:, lags]
    person, trial = np.indices(rt.shape).reshape(2, -1)
    columns = {"participant": person, "trial": 2 * trial + 1, "lag": lags[trial], "rt1": rt.ravel()}
    trials = pd.DataFrame(columns | dict.fromkeys(["choice1", "state2", "choice2", "reward"], 1))
    contrast = regress(trials, "rt").contrasts.set_index("contrast").loc["lag2 - lag0"]
    paired = ttest_rel(rt[:, lags == 2].mean(axis=1), rt[:, lags == 0].mean(axis=1))
    assert [*contrast[["t", "df", "p"]]] == pytest.approx([paired.statistic, 8, paired.pvalue], rel=1e-4)


def contrasts_of(*arguments):
    return regress(*arguments).contrasts.set_index("contrast")


@pytest.mark.parametrize("name", [*DESIGNS, *BY_GROUP])
def test_every_regression_takes_covariates_and_sessions(people, name):
    trials = study("visits" if name.endswith(("images", "slowing")) else "stroop")
    if "session" not in trials:
        group = np.where(trials["participant"] > "p14", "patient", "control")
        trials = trials.assign(session=np.where(trials["trial"] > 150, "post", "pre"), group=group)
    fit = regress(trials, name, people, ["age"])
    assert fit.converged
    assert {"session", "age", "session:age"} <= set(fit.coefficients["term"])
    assert "post - pre" in set(fit.contrasts["contrast"])
    assert ("(patient - control) x (post - pre)" in fit.group_contrasts) == (name in BY_GROUP)


def two_visits(seed, people=40):
    """Response times alone. Slowing differs between people, and between their visits."""
    rng = np.random.default_rng(seed)
    person, session, trial = np.indices((people, 2, 20)).reshape(3, -1)
    rare = trial % 4 == 0
    slowing = rng.normal(0.1, 0.05, (people, 1)) + rng.normal(0, 0.05, (people, 2))
    columns = {
        "participant": [f"p{number:02}" for number in person],
        "session": np.where(session, "10", "2"),
        "group": np.where(person % 2, "patient", "control"),
        "trial": trial + 1,
        "state2": 1 + rare,
        "rt2": rng.normal(0.7, 0.05, len(trial)) + slowing[person, session] * rare,
    }
    return pd.DataFrame(columns | dict.fromkeys(["choice1", "choice2", "reward"], 1))


@settings(max_examples=5, deadline=None)
@given(st.integers(0, 999))
def test_with_complete_data_sessions_are_compared_by_peoples_own_changes(seed):
    trials = two_visits(seed)
    means = trials.groupby(["group", "participant", "session", "state2"])["rt2"].mean().unstack()
    slowing = (means[2] - means[1]).unstack()
    change = slowing["10"] - slowing["2"]
    paired = ttest_rel(slowing["10"], slowing["2"])
    contrast = contrasts_of(trials, "slowing").loc["10 - 2"]
    assert [*contrast[["t", "df"]]] == pytest.approx([paired.statistic, 39], rel=1e-3, abs=1e-3)
    interaction = contrasts_of(trials, "group-slowing").loc["(patient - control) x (10 - 2)"]
    assert interaction["estimate"] == pytest.approx(change["patient"].mean() - change["control"].mean())


def test_a_group_difference_that_a_covariate_explains_goes_when_it_is_adjusted_for():
    trials = two_visits(0)
    people = trials[["participant", "group"]].drop_duplicates()
    people["age"] = np.random.default_rng(1).normal(30, 8, 40) + 12 * (people["group"] == "patient")
    age = trials["participant"].map(people.set_index("participant")["age"])
    later_and_rare = (trials["session"] == "10") & (trials["state2"] == 2)
    trials["rt2"] += 0.02 * age * later_and_rare
    for name in ("patient - control", "(patient - control) x (10 - 2)"):
        assert contrasts_of(trials, "group-slowing")["p"][name] < 0.001
        assert contrasts_of(trials, "group-slowing", people, ["age", "group"])["p"][name] > 0.05


def test_a_contrast_is_that_of_the_sample_however_uneven_a_covariates_categories():
    trials = two_visits(0)
    people = pd.DataFrame({"participant": trials["participant"].unique(), "hand": ["l"] * 3 + ["r"] * 37})
    plain = contrasts_of(trials, "slowing")["estimate"]
    np.testing.assert_allclose(contrasts_of(trials, "slowing", people, "hand")["estimate"], plain)
    people.loc[39, "hand"] = "both"
    assert regress(trials, "slowing", people, "hand").notes == [
        "Left out, as nobody else has the same hand: p39."
    ]


def test_labels_of_sessions_change_nothing_where_nobody_came_twice():
    trials = study("groups")
    dated = regress(trials.assign(session="day of " + trials["participant"]), "group")
    pd.testing.assert_frame_equal(dated.coefficients, regress(trials, "group").coefficients)
    assert dated.notes == []


@pytest.mark.parametrize(
    ("change", "contrasts", "note"),
    [
        (lambda t: t.assign(session=t["session"] + t["participant"]), [], "sessions were pooled"),
        (lambda t: t.query("session == 'pre' or participant == 'p01'"), [], "Session post was left out"),
        (lambda t: t.query("session == 'pre' or group == 'patient'"), ["post - pre"], "cannot be estimated"),
    ],
)
def test_sessions_that_cannot_be_compared_are_named(change, contrasts, note):
    fit = regress(change(study("visits")), "group")
    assert fit.contrasts["contrast"].tolist() == [*contrasts, "patient - control"]
    assert note in " ".join(fit.notes)


def test_a_first_visit_without_a_label_comes_first():
    trials = study("visits")
    unnamed = contrasts_of(trials.assign(session=trials["session"].map({"post": "2"})), "stay")
    assert unnamed["t"]["2 - unnamed"] == pytest.approx(contrasts_of(trials, "stay")["t"]["post - pre"], 1e-3)


def test_numbered_groups_and_sessions_get_different_names():
    trials = study("visits").replace({"pre": "1", "post": "2", "control": "1", "patient": "2"})
    names = ["2 - 1", "group 2 - group 1", "(group 2 - group 1) x (2 - 1)"]
    assert contrasts_of(trials, "group").index.tolist() == names


def test_a_crossover_compares_treatments_within_people():
    trials = two_visits(2)
    on_drug = (trials["group"] == "patient") == (trials["session"] == "2")
    trials["group"] = np.where(on_drug, "drug", "placebo")
    means = trials.groupby(["participant", "group", "state2"])["rt2"].mean().unstack()
    slowing = (means[2] - means[1]).unstack()
    contrast = contrasts_of(trials, "group-slowing").loc["placebo - drug"]
    assert contrast["t"] == pytest.approx(ttest_rel(slowing["placebo"], slowing["drug"]).statistic, rel=0.1)
