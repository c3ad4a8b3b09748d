"""The default fit: whether a user draws the right conclusion from it."""

import html
import json

import numpy as np
import pandas as pd
import pytest
from model_reference import random_trials

import analysis
from analysis.models import MODELS
from analysis.models.priors import draw_parameters, load_priors, priors_json
from analysis.pilot import run_pilot
from conditions.errors import UserError
from run_experiment import main

SCORES = ["model_based", "model_free"]
STANDARD = analysis.preset()


def drawn(n, seed=0, model="istl"):
    return draw_parameters(load_priors(model), n, np.random.default_rng(seed))


def played(truth, seed=0, model="istl", protocol=STANDARD, **options):
    return analysis.simulate(protocol, model, len(truth), seed, parameters=truth, **options).trials


def table_of(trials, **columns):
    return pd.DataFrame({"participant": trials["participant"].unique(), **columns})


def two_groups(n):
    patient = np.arange(n) % 2
    return patient, np.take(["control", "patient"], patient)


def row(result, parameter, contrast):
    return result.differences.set_index(["parameter", "contrast"]).loc[parameter, contrast]


def true_scores(trials, truth, model="istl"):
    return analysis.scores(model, trials, truth.assign(participant=trials["participant"].unique()))


def test_a_population_is_recovered_with_its_correlations():
    truth = drawn(300)
    trials = played(truth)
    result = analysis.fit(trials, "istl")
    table, built_in = result.participants, load_priors("istl")
    assert result.converged and result.k == 8 + 8 + 28
    assert result.ibic == pytest.approx(
        -2 * table["log_evidence"].sum() + 44 * np.log(trials["reward"].count())
    )
    for name, values in truth.join(true_scores(trials, truth)[SCORES]).items():
        assert 0.9 < values.between(table[f"{name}_low"], table[f"{name}_high"]).mean() < 0.99, name
    assert np.abs(result.priors.correlations - built_in.correlations).max() < 0.25
    assert "gamma" in result.undetermined and "strength" not in result.undetermined
    means = result.group.set_index("parameter")
    for name, value in true_scores(trials, truth)[SCORES].mean().items():
        assert means.loc[name, "low"] < value < means.loc[name, "high"]

    def log_loss(parameters):
        return -np.log(analysis.trialwise("istl", trials, parameters)["p_choice1"]).mean()

    assert log_loss(table) < log_loss(truth.assign(participant=table["participant"])) + 0.002


def test_the_data_can_overrule_the_built_in_correlations():
    truth = drawn(200).assign(beta2=drawn(200, seed=1)["beta2"])
    correlations = priors_json(analysis.fit(played(truth), "istl").priors)["correlations"]
    assert priors_json(load_priors("istl"))["correlations"]["beta2"]["beta_mf1"] > 0.7
    assert abs(correlations["beta2"]["beta_mf1"]) < 0.25


@pytest.mark.parametrize(
    ("values", "bound"),
    [
        (dict.fromkeys(["beta_mb", "beta_mf0", "beta_mf1", "stick", "beta2"], 0.0), 0.03),
        ({"beta_mb": 0.0}, 0.08),
    ],
)
@pytest.mark.parametrize("priors", [None, "built-in"])
def test_those_who_do_not_plan_get_next_to_no_model_based_score(values, bound, priors):
    result = analysis.fit(played(drawn(60, 1).assign(**values), 1), "istl", priors)
    assert result.converged
    assert result.participants["model_based"].median() < bound
    assert result.participants["beta_mb"].median() < 1


@pytest.mark.parametrize(("changed", "factor"), [("beta_mb", 0.1), ("gamma", 0.01)])
def test_a_weaker_or_slower_planner_shows_as_less_strength_and_nothing_else(changed, factor):
    patient, labels = two_groups(160)
    truth = drawn(80).loc[np.arange(160) // 2].reset_index(drop=True)  # twins, who differ in nothing else
    truth[changed] *= factor**patient
    trials = played(truth)
    result = analysis.fit(trials, "istl", by="diagnosis", participants=table_of(trials, diagnosis=labels))
    tests = result.differences.set_index("parameter")
    assert set(tests["contrast"]) == {"patient - control"}
    assert set(tests.index[tests["p"] < 0.05]) == {"model_based", "strength"}
    assert not {"gamma", "beta_mb"} & set(tests.index)
    true = true_scores(trials, truth)["model_based"].groupby(patient).mean().diff().iloc[1]
    assert tests.loc["model_based", "low"] < true < tests.loc["model_based", "high"] < 0
    pd.testing.assert_frame_equal(result.participants, analysis.fit(trials, "istl").participants)


def test_a_group_that_differs_in_beta2_alone_does_not_borrow_a_difference_in_strength():
    patient, labels = two_groups(160)
    truth = drawn(80).loc[np.arange(160) // 2].reset_index(drop=True)
    trials = played(truth.assign(beta2=truth["beta2"] * 2.0**patient))
    result = analysis.fit(trials, "istl", by="group", participants=table_of(trials, group=labels))
    assert row(result, "beta2", "patient - control")["p"] < 1e-4
    assert row(result, "strength", "patient - control")["p"] > 0.2


def test_a_covariate_takes_away_the_group_difference_that_it_caused():
    patient, labels = two_groups(80)
    age = 30 + 10 * (np.random.default_rng(0).standard_normal(80) + 1.5 * patient)
    truth = drawn(80, model="mb").assign(stick=0.05 * age - 1)
    trials = played(truth, model="mb")
    people = table_of(trials, group=labels, age=age, site=["x", "x", "y", "y"] * 20)
    plain = analysis.fit(trials, "mb", by="group", participants=people)
    adjusted = analysis.fit(trials, "mb", by="group", participants=people, covariates=["age", "site"])
    assert row(plain, "stick", "patient - control")["p"] < 1e-4
    assert row(adjusted, "stick", "patient - control")["p"] > 0.05
    assert row(adjusted, "stick", "age")["difference"] == pytest.approx(0.05 * age.std(), abs=0.1)
    assert row(adjusted, "stick", "site: y - x")["term"] == "covariate"


def test_a_missing_total_removes_nobody_from_other_results():
    truth = drawn(40, model="mb")
    trials = played(truth, model="mb")
    people = table_of(trials, group=two_groups(40)[1], worry=truth["stick"].mask(truth.index < 6))
    without = analysis.fit(trials, "mb", by="group", participants=people)
    result = analysis.fit(trials, "mb", by="group", participants=people, questionnaires=["worry"])
    pd.testing.assert_frame_equal(result.differences.query("term == 'group'"), without.differences)
    test = row(result, "stick", "worry")
    assert (test["n"], test["term"]) == (34, "questionnaire") and test["p"] < 1e-4
    assert any("test of worry for lack of worry: s001, s002" in note for note in result.notes)


@pytest.fixture(scope="module")
def two_visits():
    """Patients' stick rises by 0.6. Nothing else changes, but beta2 is drawn anew. Four miss the second."""
    patient, labels = two_groups(50)
    before = drawn(50, model="mb")
    after = before.assign(stick=before["stick"] + 0.6 * patient, beta2=drawn(50, 1, "mb")["beta2"]).head(46)
    visits = [played(before, 0, "mb").assign(session="pre"), played(after, 1, "mb").assign(session="post")]
    trials = pd.concat(visits, ignore_index=True)
    trials["group"] = trials["participant"].map(
        table_of(trials, group=labels).set_index("participant")["group"]
    )
    return trials, analysis.fit(trials, "mb", by="group")


def test_sessions_have_their_own_parameters_and_are_compared_within_people(two_visits):
    _, result = two_visits
    assert result.converged
    assert result.participants["session"].value_counts().to_dict() == {"pre": 50, "post": 46}
    change = row(result, "stick", "(patient - control) x (post - pre)")
    assert change["low"] < 0.6 < change["high"] and change["sd"] < 0.15  # between people, it would be 0.4
    assert row(result, "stick", "post - pre")["difference"] == pytest.approx(0.3, abs=0.1)
    assert not any("in stick is absent" in note for note in result.score_notes)
    assert len(result.group.query("parameter == 'stick'")) == 4


def test_reliability_tells_a_trait_from_a_state(two_visits):
    trials, result = two_visits
    table = analysis.reliability(trials, result)
    assert list(table) == ["measure", "kind", "estimate", "low", "high"]
    assert table["estimate"].between(table["low"], table["high"]).all()
    estimates = table.set_index(["kind", "measure"])["estimate"]
    assert estimates["split-half", "beta2"] > 0.7 > 0.3 > estimates["retest", "beta2"]
    assert estimates["stability", "stick"] > 0.85 and estimates["stability", "beta2"] < 0.35

    halves = (analysis.fit(half, "mb").participants for _, half in trials.groupby(trials["trial"] > 100))
    by_hand = next(halves)[result.measures].corrwith(next(halves)[result.measures])
    for name in *SCORES, "stick", "beta2":
        assert estimates["split-half", name] == pytest.approx(by_hand[name], abs=0.03)


def test_the_papers_method_says_that_it_pools_sessions(two_visits):
    result = analysis.fit(two_visits[0].query("participant < 's005'"), "mb", independent=True)
    assert len(result.participants) == 4
    assert any("sessions share one set of parameters" in note for note in result.notes)


def test_an_interaction_that_two_main_effects_explain_is_marked():
    patient, labels = two_groups(80)
    link = load_priors("mb")["beta2"]
    model = MODELS["mb"].fix(alpha2=0.6, gamma=0.2, beta_mb=2, stick=0.5)
    z = 0.2 * np.random.default_rng(0).standard_normal(80) - 2 + 2 * patient
    trials = pd.concat(
        played(pd.DataFrame({"beta2": link.value_at(z + 1.5 * visit)}), visit, model).assign(
            session=str(visit)
        )
        for visit in (0, 1)
    )
    result = analysis.fit(trials, model, by="group", participants=table_of(trials, group=labels))
    assert row(result, "beta2", "(patient - control) x (1 - 0)")["p"] < 0.001
    assert any("in beta2 is absent on the parameters' own scale" in note for note in result.score_notes)


def test_a_split_is_tested_within_people_and_by_group():
    patient, labels = two_groups(40)
    truth = drawn(40).assign(beta_mb=6.0, gamma=0.1)
    truth["beta_mb_1"] = 6.0 * (1 - patient)
    trials = played(truth, protocol=analysis.preset("stroop"), split={"beta_mb": "load"})
    people = table_of(trials, group=labels)
    result = analysis.fit(trials, "istl", by="group", split={"strength": "load"}, participants=people)
    assert row(result, "model_based", "model_based_1 - model_based_0")["high"] < 0
    assert row(result, "strength", "(patient - control) x (strength_1 - strength_0)")["high"] < 0
    assert row(result, "model_based_0", "patient - control")["p"] > 0.05
    assert {"beta_mb_0", "strength_1", "model_based_1_low"} <= set(result.participants)


@pytest.mark.parametrize("model", MODELS)
def test_every_model_fits_a_few_odd_people(model):
    protocol = analysis.preset("stroop", {"trials": 60})
    absent = random_trials(20, participant="absent").assign(reward=np.nan)
    stuck = random_trials(200, participant="stuck").assign(choice1=1, choice2=1)
    trials = pd.concat([played(drawn(8, model=model), model=model, protocol=protocol), absent, stuck])
    result = analysis.fit(trials, model)
    table = result.participants.set_index("participant")
    assert result.converged
    assert np.isfinite(table.drop(index="absent")).all(axis=None)
    assert table.loc["absent", SCORES].isna().all()
    assert np.isfinite(result.group[["mean", "low", "high"]]).all(axis=None)


def test_a_parameter_that_everyone_shares_is_found():
    model = MODELS["istl-fixed"]
    trials = played(drawn(80, model="istl-fixed").assign(gamma=0.3, beta_mb=5.0), model=model)
    gamma = analysis.fit(trials, model).group.set_index("parameter").loc["gamma"]
    assert 0.2 < gamma["low"] < 0.3 < gamma["high"] < 0.45


def test_the_seed_decides_everything_and_the_threads_nothing():
    trials = played(drawn(70, model="mb"), model="mb", protocol=analysis.preset("tones", {"trials": 50}))
    one, three = (analysis.fit(trials, "mb", by="group", seed=5, threads=threads) for threads in (1, 3))
    pd.testing.assert_frame_equal(one.participants, three.participants, check_exact=True)
    pd.testing.assert_frame_equal(one.differences, three.differences, check_exact=True)


def test_ibic_varies_as_much_as_its_error_says():
    trials = played(drawn(30, model="mb"), model="mb")
    fits = [analysis.fit(trials, "mb", seed=seed) for seed in range(16)]
    assert 0.5 < np.std([x.ibic for x in fits], ddof=1) / np.mean([x.ibic_se for x in fits]) < 1.7
    again = analysis.fit(trials, "mb", fits[0].priors)
    assert again.ibic == pytest.approx(fits[0].ibic, abs=0.7)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "Update twostep"),
        ({"correlations": {"stick": {"stik": 0.1}}}, "must pair two parameters"),
        ({"correlations": {"stick": {"beta2": 2}}}, "from -1 to 1"),
        (
            {"correlations": {"stick": {"beta2": 0.9, "gamma": 0.9}, "gamma": {"beta2": -0.9}}},
            "no people can",
        ),
        ({"correlations": [0.5]}, "must be like"),
        ({"stick": {"family": "normal", "mean": 0, "sd": 1, "z_sd": 0}}, "z_sd = 0"),
    ],
)
def test_mistakes_in_a_joint_priors_file_are_named(change, message):
    with pytest.raises(UserError, match=message):
        load_priors("mb", priors_json(load_priors("mb")) | change)


@pytest.fixture(scope="module")
def analysed(two_visits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("joint")
    trials = two_visits[0].query("participant <= 's024'")
    trials.to_csv(folder / "trials.csv", index=False)
    rng = np.random.default_rng(0)
    table_of(trials, age=rng.integers(18, 60, 24), ocir=[None, *rng.integers(40, size=23)]).to_csv(
        folder / "people.csv", index=False
    )
    options = [
        "--participants",
        str(folder / "people.csv"),
        "--covariates",
        "age",
        "--model",
        "mb",
        "typical",
    ]
    assert main(["analyse", str(folder / "trials.csv"), *options, "--out", str(folder / "out")]) == 0
    return folder / "out"


def test_analyse_takes_the_groups_and_sessions_by_itself_and_leads_with_the_scores(analysed):
    tests = pd.read_csv(analysed / "mb" / "differences.csv")
    people = tests.query("parameter == 'model_based'").set_index("contrast")["n"].to_dict()
    interaction = "(patient - control) x (post - pre)"
    assert people == {"patient - control": 24, "post - pre": 24, interaction: 24, "age": 24, "ocir": 23}
    assert set(pd.read_csv(analysed / "reliability.csv")["kind"]) == {"split-half", "retest", "stability"}
    selection = pd.read_csv(analysed / "model_selection.csv").set_index("model")
    assert selection.loc["mb", "protected_exceedance"] > 0.9 and selection.loc["typical", "gap_se"] > 0

    page = html.unescape((analysed / "report.html").read_text(encoding="utf-8"))
    assert page.index("How model-based") < page.index("Main effects")
    assert f"This model has {len(tests)} tests" in page
    first = tests.iloc[0]
    assert f"{first['difference']:z.3f} [{first['low']:z.3f}, {first['high']:z.3f}]" in page
    assert json.loads((analysed / "mb" / "priors.json").read_bytes())["format"] == 2


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_opens_the_draws(analysed, two_visits):
    import arviz

    posterior = arviz.from_netcdf(analysed / "mb" / "posterior.nc").posterior
    table = pd.read_csv(analysed / "mb" / "participants.csv").set_index(["participant", "session"])
    means = posterior["stick"].mean(["chain", "draw"]).to_series()
    np.testing.assert_allclose(means[table.index], table["stick"], atol=0.05)
    tests = pd.read_csv(analysed / "mb" / "differences.csv").set_index(["parameter", "contrast"])
    change = posterior["stick_difference"].sel(stick_contrast="post - pre")
    assert float(change.mean()) == pytest.approx(tests.loc[("stick", "post - pre"), "difference"], abs=0.02)

    summary = arviz.summary(two_visits[1].posterior(), var_names=["model_based"], kind="stats")
    assert len(summary) == 100


@pytest.mark.parametrize(
    ("model", "effect", "ratio"), [("istl", "model_based x0.5", 0.5), ("daw", "model_free x0.7", 0.7)]
)
def test_a_pilots_effect_on_a_score_changes_the_mean_true_score_as_stated(model, effect, ratio):
    protocol = analysis.preset("tones", {"trials": 100})
    pilot = run_pilot("power", protocol, effect=f"{effect} by group", models=model, n=8, repeats=1, workers=1)
    truth = drawn(3000, 7, model)
    changed = pilot.designs[0].effect.apply(MODELS[model], truth, 1.0)
    before, after = (
        true_scores(played(table, 7, model, protocol), table, model)[effect.split()[0]].mean()
        for table in (truth, changed)
    )
    assert after / before == pytest.approx(ratio, abs=0.03)
    assert pilot.table["planned"].sum() == 1 and pilot.table["failed"].max() == 0


def test_a_lead_that_is_only_the_penalty_is_not_clear():
    trials = played(drawn(30, 3), 3)
    table = analysis.compare(trials, ["istl", "typical-two-decay", "mb"]).selection.set_index("model")
    assert table.loc["istl", "gap"] > 2 * table.loc["istl", "gap_se"]  # although istl made the data
    assert table["clearly_worse"].to_dict() == {"typical-two-decay": False, "istl": False, "mb": True}
    assert table["share"].sum() == pytest.approx(1) and table.loc["mb", "share"] < 0.15


@pytest.mark.filterwarnings("ignore:.*rt1 is negative")
def test_on_real_people_the_joint_fit_is_better_and_the_scores_agree_between_models(reference_data):
    trials = analysis.read_trials(reference_data / "gillan2016" / "trials.csv.gz")
    istl, typical = (analysis.fit(trials, model) for model in ("istl", "typical-two-decay"))
    assert istl.converged and istl.ibic < 525_351 - 1500  # the paper's method gives 525,351
    assert (istl.participants[SCORES].corrwith(typical.participants[SCORES]) > 0.95).all()
