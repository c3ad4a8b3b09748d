from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.readers import Dataset, read_data
from analysis.readers.questionnaires import high_groups
from analysis.reports.page import Page
from analysis.reports.symptoms import add_symptoms
from analysis.rope import condition_by_group, hdi
from analysis.selection import select
from analysis.symptoms import analyse_symptoms, regress_score

FIXTURES = Path(__file__).parent / "fixtures"
BLOCKS = pd.read_csv(FIXTURES / "rope_blocks.csv")
GROUPS = BLOCKS.groupby("participant")["group"].first().astype(pd.CategoricalDtype(["low", "high"]))


def assert_matches_mcmc(posterior, data):
    """To the Monte Carlo error of both, which is greatest at the ends of an HDI."""
    theirs = pd.read_csv(FIXTURES / "rope_nuts.csv").query("data == @data").set_index("effect")
    ours = posterior.effects.set_index("effect").loc[theirs.index]
    for column, tolerance in {"mean": 0.04, "sd": 0.04, "hdi_low": 0.2, "hdi_high": 0.2}.items():
        assert ((ours[column] - theirs[column]).abs() / theirs["sd"]).max() < tolerance, column
    assert (ours["in_rope"] - theirs["in_rope"]).abs().max() < 0.01


def test_a_small_unbalanced_study_matches_mcmc():
    assert_matches_mcmc(condition_by_group(BLOCKS, GROUPS), "small")


def test_the_published_study_matches_mcmc(reference_data):
    folder = reference_data / "sharp2021"
    data = read_data(folder / "revaluation_blocks.csv", folder / "revaluation_questionnaires.csv")
    groups = high_groups(data.participants.set_index("participant"))
    assert_matches_mcmc(condition_by_group(data.blocks, groups["ocir"]), "ocir")


def test_a_real_interaction_among_three_groups_is_found():
    rng = np.random.default_rng(0)
    blocks = pd.MultiIndex.from_product(
        [range(900), ["neutral", "threat"]], names=["participant", "condition"]
    )
    blocks = blocks.to_frame(index=False)
    groups = pd.Series(np.repeat(["a", "b", "c"], 300))
    log_odds = rng.normal(size=900).repeat(2) - 1.5 * blocks.eval(
        "participant >= 600 and condition == 'threat'"
    )
    blocks["correct"] = (rng.logistic(size=1800) < log_odds).astype(int)
    effects = condition_by_group(blocks, groups).effects.set_index("effect")
    real, null = (effects.loc[f"(threat - neutral) × ({other} - a)"] for other in "cb")
    assert real["hdi_low"] < -1.5 < real["hdi_high"]
    assert (real["verdict"], null["verdict"]) == ("credible", "undecided")


def test_an_hdi_that_ends_at_the_ropes_edge_is_borderline():
    blocks = BLOCKS.assign(correct=1)
    edge = condition_by_group(blocks).effects["hdi_low"][0]
    verdicts = [condition_by_group(blocks, rope=edge + step).effects["verdict"][0] for step in (-0.5, 0, 0.5)]
    assert verdicts == ["credible", "borderline", "undecided"]


def test_perfect_scores_give_a_proper_repeatable_posterior():
    one, two = (condition_by_group(BLOCKS.assign(correct=1), rope=20, seed=3) for _ in range(2))
    assert one.effects.equals(two.effects)
    assert one.effective_draws > 5000
    assert set(one.effects["verdict"]) == {"negligible", ""}


def test_the_hdi_of_a_skewed_distribution_is_not_its_central_interval():
    assert hdi(stats.expon.ppf(np.arange(10_000) / 10_000)) == pytest.approx((0, np.log(20)), abs=0.01)


def test_the_published_symptom_regressions(reference_data):
    people = pd.read_csv(reference_data / "gillan2016" / "participants.csv", index_col=0)
    estimates = pd.read_csv(reference_data / "sharp2021" / "istl_estimates.csv", index_col=0)
    covariates = people[["iq_z", "age_z", "gender"]]
    table = regress_score(people["compulsivity"], estimates.query("beta_mb >= 2.5"), covariates)
    alone = table[table["model"] == "alone"].set_index("term").loc[["log(gamma)", "log(beta_mb)"]]
    assert alone["n"].tolist() == [409, 409]
    assert alone["estimate"].tolist() == pytest.approx([0.1369, -0.2243], abs=1e-4)
    assert alone["se"].tolist() == pytest.approx([0.058, 0.066], abs=1e-3)


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    estimates = pd.DataFrame(rng.random((12, 3)), GROUPS.index, ["alpha", "gamma", "beta_mb"])
    people = pd.DataFrame({"age": rng.integers(18, 60, 12), "site": list("xyz") * 4}, GROUPS.index)
    people["worry"] = 2 * np.log(estimates["gamma"]) - estimates["alpha"] + (people["site"] == "y")
    people["ocir"], people["pswq"] = [None, *range(15, 26)], [70] + [30] * 11
    fit = SimpleNamespace(
        participants=estimates.reset_index(),
        names=list(estimates),
        scores=[],
        priors={},
        undetermined=["gamma"],
    )
    selection = select(Dataset(blocks=BLOCKS.drop(columns="group"), participants=people.reset_index()))
    return analyse_symptoms(selection, fit, covariates=["site"]), estimates


def test_what_applies_is_run_and_the_rest_is_explained(study):
    results, _ = study
    assert list(results.posteriors) == ["everyone", "ocir", "site"]
    assert results.posteriors["ocir"].sizes == {"low": 6, "high": 5}
    assert results.left_out == {"condition by pswq": "Group high has 1; each needs 3 participants."}
    assert results.regressions["score"].unique().tolist() == ["pswq", "ocir", "worry"]
    assert list(results.notes.values()) == [["Left out for lack of ocir: p00."]] * 3


def test_slopes_are_those_that_made_the_score(study):
    results, estimates = study
    together = results.regressions.query("score == 'worry' and model == 'together'").set_index("term")
    assert together["estimate"].to_dict() == pytest.approx({"alpha": -1, "log(gamma)": 2, "log(beta_mb)": 0})
    assert together["undetermined"].tolist() == [False, True, False]
    score = results.participants["worry"]
    ours, theirs = regress_score(score, estimates).iloc[0], stats.linregress(estimates["alpha"], score)
    assert ours[["estimate", "se", "p"]].tolist() == pytest.approx(
        [theirs.slope, theirs.stderr, theirs.pvalue]
    )


def test_the_report_sections(study):
    add_symptoms(page := Page(""), study[0])
    assert {"questionnaires", "revaluation_ocir", "revaluation_site", "gamma_beta_mb"} <= set(page.figures)
    assert set(page.tables["revaluation/effects.csv"]["grouping"]) == {"everyone", "ocir", "site"}
    for text in ("log(gamma) undetermined", "lack of ocir: p00", "Normal(0, 2.5)", "adjusting for site"):
        assert text in page.html()
