import html
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.readers import Dataset
from analysis.regression import regress
from analysis.reports.methods import methods
from analysis.reports.study import write_study_report
from analysis.results.study import analyse, stroop_trade_off
from analysis.selection import select
from analysis.simulation import simulate
from conditions.errors import UserError
from conditions.protocol import preset

IDS = [f"s{number:03}" for number in range(1, 13)]


@cache
def simulated(name):
    return simulate(preset(name), "istl", len(IDS), seed=3).trials


def analysed(trials, protocol=None, covariates=(), models=("none",), rules="none", **people):
    people = pd.DataFrame({"participant": IDS} | people)
    dataset = Dataset(trials, participants=people, protocol=protocol)
    return analyse(select(dataset, rules), covariates=covariates, models=models)


def report(results, out):
    return html.unescape(write_study_report(results, out).read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("name", "regressions", "split"),
    [
        ("standard", {"stay", "slowing"}, []),
        ("stroop", {"stay", "lag", "second-stage", "rt", "slowing"}, ["lag"]),
        ("tones", {"stay", "group", "slowing", "group-slowing"}, ["group"]),
        ("images", {"stay", "images", "slowing"}, ["condition"]),
    ],
)
def test_each_design_gets_its_own_analyses_and_a_reason_for_the_rest(tmp_path, name, regressions, split):
    results = analysed(simulated(name), preset(name))
    page = report(results, tmp_path)
    assert set(results.regressions) == regressions
    for regression in ("stay", "lag", "second-stage", "rt", "group", "images", "slowing"):
        file = tmp_path / "regressions" / f"{regression}.csv"
        if regression in regressions:
            pd.testing.assert_frame_equal(
                pd.read_csv(file), regress(simulated(name), regression).coefficients
            )
            assert results.regressions[regression].formula in methods(results)["Analysis"]
        else:
            assert not file.exists()
            assert results.left_out[f"{regression} regression"] in page
    stay = pd.read_csv(tmp_path / "stay.csv")
    assert list(stay) == ["participant", *split, "reward", "transition", "stay", "pairs"]
    assert all((tmp_path / "figures" / f"stay_{by}.svg").exists() for by in ["overall", *split])
    assert (results.trade_off is not None) == ("Pearson" in page) == (name == "stroop")


def test_main_effects_are_also_given_with_everyone_but_those_excluded_by_hand(tmp_path):
    trials = simulated("tones")
    people = pd.DataFrame({"participant": IDS, "exclude": ["withdrew", *[None] * 11], "age": range(12)})
    results = analyse(select(Dataset(trials, participants=people), where="age != 1"), models="none")
    assert "“With everyone” is 11 people: all but the 1 excluded by hand" in report(results, tmp_path)
    effects = pd.read_csv(tmp_path / "main_effects.csv").query("regression == 'group'").set_index("sample")
    for sample, kept in {"everyone": IDS[1:], "analysed": IDS[2:]}.items():
        rows = trials[trials["participant"].isin(kept)]
        assert effects["p"][sample] == pytest.approx(regress(rows, "group").contrasts["p"][0])


def test_exclusions_by_hand_alone_bring_no_second_analysis(tmp_path):
    results = analysed(simulated("tones"), exclude=["withdrew", *[None] * 11])
    assert "with everyone" not in report(results, tmp_path)
    assert not (tmp_path / "regressions" / "everyone").exists()
    assert "Of 12 participants, 11 (6 dual and 5 single)" in methods(results)["Participants"]


def test_with_everyone_excluded_the_report_still_has_their_main_effects(tmp_path):
    results = analysed(simulated("standard"), rules={"one_key": 0}, models=None)
    assert (results.regressions, results.comparison, results.everyone["stay"].participants) == ({}, None, 12)
    assert "Everyone was excluded." in report(results, tmp_path)


def test_the_protocols_model_is_fitted_and_reported(tmp_path):
    results = analysed(simulated("stroop"), preset("stroop"), models=None)
    assert "model otto was fitted" in report(results, tmp_path)
    assert all((tmp_path / file).exists() for file in ("comparison.csv", "otto/priors.json"))


def test_a_misspelt_name_is_refused_rather_than_skipped():
    with pytest.raises(UserError, match="Did you mean istl"):
        analysed(simulated("standard"), models=["itsl"])
    with pytest.raises(UserError, match="Did you mean age"):
        analysed(simulated("standard"), covariates=["ages"], age=range(12))


def test_covariates_that_nobody_has_together_leave_the_plain_regression(tmp_path):
    half = [20.0, 30, 40, 50, 60, 70, *[np.nan] * 6]
    results = analysed(simulated("standard"), covariates=["age", "iq"], age=half, iq=half[::-1])
    assert results.regressions["stay"].formula == "stay ~ reward * transition"
    assert "covariates in the stay regression" in results.left_out
    assert ", unadjusted" in report(results, tmp_path)
    assert "could not be adjusted" in methods(results)["Analysis"]


def test_two_visits_of_two_groups_are_reported_apart_and_adjusted(tmp_path):
    trials = simulated("tones")
    trials = trials.assign(session=np.where(trials["trial"] > 100, "10", "2"))
    results = analysed(trials, covariates=["age"], age=range(12))
    assert "between each participant's sessions" in report(results, tmp_path)
    assert list(pd.read_csv(tmp_path / "stay.csv"))[:3] == ["participant", "session", "group"]
    assert (tmp_path / "figures" / "stay_group-session.svg").exists()

    effects = pd.read_csv(tmp_path / "main_effects.csv").set_index("effect")
    assert set(effects["adjusted_for"]) == {"age"}
    assert effects.index.is_unique
    assert effects["regression"]["reward:transition, 10 - 2"] == "stay"
    assert effects["regression"]["reward:transition, (single - dual) x (10 - 2)"] == "group"
    assert effects["regression"]["second-stage slowing (s), rare - common"] == "slowing"

    own = trials.query("participant == 's002' and session == '10'").groupby("transition")["rt2"].mean()
    slowing = pd.read_csv(tmp_path / "slowing.csv").set_index(["participant", "session"])["slowing"]
    assert slowing["s002", 10] == pytest.approx(own["rare"] - own["common"])


def test_a_column_with_too_many_levels_is_not_drawn():
    trials = simulated("standard")
    results = analysed(trials.assign(condition=trials["trial"].astype("str")))
    assert "condition" not in results.tables
    assert "the limit is 12" in results.left_out["stay probabilities by condition"]


def test_revaluation_has_no_trials_to_regress(tmp_path):
    results = analyse(select(Dataset(blocks=simulated("revaluation"), protocol=preset("revaluation"))))
    page = report(results, tmp_path)
    assert "no two-step trials" in page
    assert "20 instructed actions" in page
    assert "mixed-effects" not in page


def test_users_text_stays_text(tmp_path):
    trials = simulated("tones")
    trials = trials.assign(group=trials["group"].map({"single": "=<script>$x$", "dual": "a: 'b'"}))
    page = write_study_report(analysed(trials), tmp_path).read_text(encoding="utf-8")
    assert "<script>" not in page
    assert "=&lt;script&gt;$x$" in page
    assert set(pd.read_csv(tmp_path / "stay.csv")["group"]) == {"'=<script>$x$", "a: 'b'"}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "Each trial had 1 to 4 tones, uniformly, in slots 2 to 5 of 250 ms, counted within each stage"),
        ({"tones.number_per": "stage"}, "Each stage had 1 to 4 tones"),
        (
            {"tones.slots_of": "trial", "tones.first_slot": 3, "tones.last_slot": 10},
            "slots 3 to 10 of 250 ms, counted on through the trial's two response windows (500 to 2,250 ms",
        ),
        ({"trials": 120, "common_probability": 0.8}, "120 trials of the two-step task, in 3 blocks"),
    ],
)
def test_the_methods_follow_the_protocol(settings, words):
    assert words in methods(analysed(simulated("tones"), preset("tones", settings)))["Task"]


def test_the_methods_claim_no_rule_that_could_not_be_computed():
    text = methods(analysed(simulated("standard"), rules="otto-stroop"))["Participants"]
    assert "over 20 (0)" in text
    assert "Stroop" not in text


def test_the_trade_off_counts_load_trials_only():
    trials = simulated("stroop")
    loaded = trials[trials["load"] == 1].groupby("participant")[["stroop_correct", "reward"]].mean()
    assert stroop_trade_off(trials).r == pytest.approx(np.corrcoef(loaded.to_numpy(float).T)[0, 1])


@pytest.mark.filterwarnings("error")
@settings(max_examples=10)
@given(st.integers(1, 5), st.sampled_from([1, 3, 10, 40, 120]), st.integers(0, 99))
def test_a_tiny_study_gives_finite_results_or_a_reason(people, trials, seed):
    protocol = preset("tones", {"trials": trials, "stroop": {}, "pictures": {}, "agent.miss_rate": 0.1})
    results = analysed(simulate(protocol, "istl", people, seed).trials, covariates=["age"], age=range(12))
    for name in ("stay", "lag", "second-stage", "rt", "group", "images"):
        if fit := results.regressions.get(name):
            assert np.isfinite([*fit.coefficients["se"], *fit.contrasts["p"]]).all()
            assert any("participants" in note for note in fit.notes)
        else:
            assert results.left_out[f"{name} regression"]


@pytest.mark.parametrize(("people", "trials"), [(1, 1), (2, 30)])
def test_a_tiny_study_still_gets_a_report(tmp_path, people, trials):
    results = analysed(simulate(preset("stroop", {"trials": trials}), "istl", people).trials)
    assert results.left_out["group regression"] in report(results, tmp_path)
