"""What the study and fit reports draw and print, held to what the data say."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray
from matplotlib.colors import to_hex
from pages import bars_of, error_bar_at, marked, numbers_in, said, stays_by_hand, table_with, tick_at
from pytest import approx
from scipy import stats

import analysis
from analysis.reports.comparison import add_comparison, add_fit
from analysis.reports.exclusions import add_exclusions
from analysis.reports.page import RED, Page
from analysis.reports.regressions import add_main_effects, add_section
from analysis.reports.scores import add_scores
from analysis.reports.study import add_trade_off

pytestmark = pytest.mark.usefixtures("drawn")
ROUNDED = 0.00051  # the page has three decimals


@cache
def trials():
    """Only one of the two groups plans."""
    protocol = analysis.preset("stroop")
    groups = []
    for seed, (group, beta_mb) in enumerate({"habitual": 0.0, "planning": 8.0}.items()):
        people = analysis.simulate(protocol, "istl", 10, seed=seed).parameters
        people = people.assign(beta_mb=beta_mb, gamma=0.5, alpha=0.5)
        own = analysis.simulate(protocol, "istl", 10, seed=seed, parameters=people).trials
        groups.append(own.assign(group=group, participant=group + own["participant"]))
    return pd.concat(groups, ignore_index=True)


@cache
def results():
    return analysis.analyse(analysis.select(trials()), models="none")


@cache
def comparison():
    return analysis.compare(trials(), ["istl", "mb"], by="group")


def page_of(add, *arguments):
    page = Page("")
    add(page, *arguments)
    return page


def test_each_stay_bar_is_the_mean_that_its_labels_name_with_its_standard_error(drawn):
    page_of(add_section, results(), "stay")
    page_of(add_section, results(), "group")
    panels = [(drawn["stay_overall"].axes[0], trials())]
    for axes in drawn["stay_group"].axes:
        group, size = axes.get_title().splitlines()
        assert size == "n = 10"
        panels.append((axes, trials()[trials()["group"] == group]))
    assert len(panels) == 3
    for axes, rows in panels:
        bars = bars_of(axes)
        assert len(bars) == 4
        for name, shares in stays_by_hand(rows).items():
            middle, height = bars[name]
            assert height == approx(shares.mean())
            assert error_bar_at(axes, middle) == approx([height - shares.sem(), height + shares.sem()])


def test_the_slowing_bars_are_rare_less_common(drawn):
    page_of(add_section, results(), "slowing")
    [axes] = drawn["slowing"].axes
    means = trials().groupby(["group", "participant", "transition"])["rt2"].mean().unstack()
    slowing = (means["rare"] - means["common"]).groupby("group").mean()
    heights = {tick_at(axes, bar.get_x()).splitlines()[0]: bar.get_height() for bar in axes.patches}
    assert heights == approx(slowing.to_dict())


def test_every_printed_interval_is_of_95_percent():
    fit = results().regressions["lag"]
    page = page_of(add_section, results(), "lag")
    for test in fit.coefficients.itertuples():
        printed = table_with(page, "z")["95% interval"][test.term]
        assert numbers_in(printed) == approx(stats.norm.interval(0.95, test.estimate, test.se), abs=ROUNDED)
    for test in fit.contrasts.itertuples():
        printed = table_with(page, "t").loc[test.contrast]
        expected = stats.t.interval(0.95, test.df, test.estimate, test.se)
        assert numbers_in(printed["95% interval"]) == approx(expected, abs=ROUNDED)
        assert float(printed["p"]) == approx(test.p, abs=ROUNDED)


def test_the_main_effects_are_the_coefficients_that_they_are_named_for():
    printed = table_with(page_of(add_main_effects, results()), "effect")["estimate"]
    coefficients = analysis.regress(trials()).coefficients.set_index("term")
    for term, meaning in {"reward": "model-free", "reward:transition": "model-based"}.items():
        estimate, se = coefficients.loc[term, ["estimate", "se"]]
        expected = [estimate, *stats.norm.interval(0.95, estimate, se)]
        assert numbers_in(printed[f"{term} ({meaning})"]) == approx(expected, abs=ROUNDED)
    difference = numbers_in(printed["reward:transition, planning - habitual"])[0]
    assert difference == approx(analysis.regress(trials(), "group").contrasts["estimate"].item(), abs=ROUNDED)
    assert difference > 0


def test_the_trade_off_has_accuracy_across_and_rewards_up(drawn):
    page = page_of(add_trade_off, results().trade_off)
    loaded = trials()[trials()["load"] == 1].groupby("participant")[["stroop_correct", "reward"]].mean()
    [axes] = drawn["trade_off"].axes
    assert axes.get_xlabel() == "Stroop accuracy"
    assert marked(axes, "o")[0] == approx(loaded.to_numpy(float))
    assert f"r = {np.corrcoef(loaded.to_numpy(float).T)[0, 1]:z.2f} " in said(page)


def test_the_red_bars_are_the_people_beyond_the_threshold(drawn):
    first_choices = trials().dropna(subset="key1")
    left = (first_choices["key1"] == "left").groupby(first_choices["participant"]).mean()
    shares = np.maximum(left, 1 - left)
    threshold = shares.quantile(0.8) + 1e-4
    beyond = shares.index[shares > threshold].tolist()
    page = page_of(add_exclusions, analysis.select(trials(), {"one_key": threshold}))
    red = [bar for bar in drawn["exclusions"].axes[0].patches if to_hex(bar.get_facecolor()) == to_hex(RED)]
    assert sum(bar.get_height() for bar in red) == len(beyond) > 0
    assert all(bar.get_x() > threshold - 1e-6 for bar in red if bar.get_height())
    assert table_with(page, "why").index.tolist() == beyond
    assert f"Of 20 participants, {20 - len(beyond)} were analysed" in said(page)


def test_the_scores_show_each_groups_own_people_mean_and_interval(drawn):
    fit = comparison().fits["istl"]
    page = page_of(add_scores, fit)
    printed = table_with(page, "mean [95% interval]").set_index("group", append=True)["mean [95% interval]"]
    means = fit.group.set_index(["parameter", "group"])[["mean", "low", "high"]]
    assert [axes.get_title() for axes in drawn["scores"].axes] == ["model_based", "model_free"]
    for axes in drawn["scores"].axes:
        score = axes.get_title()
        cells = list(zip(marked(axes, "o"), marked(axes, "D"), strict=True))
        assert len(cells) == 2
        for dots, [(x, mean)] in cells:
            group = tick_at(axes, x)
            members = fit.participants[fit.participants["participant"].str.startswith(group)]
            assert tick_at(axes, dots[:, 0].mean()) == group
            assert dots[:, 1] == approx(members[score].to_numpy())
            assert mean == approx(means["mean"][score, group])
            assert numbers_in(printed[score, group]) == approx(means.loc[score, group].tolist(), abs=ROUNDED)

    effect = table_with(page, "difference [95% interval]").loc["model_based"]
    difference, low, high = numbers_in(effect["difference [95% interval]"])
    assert effect["contrast"] == "planning - habitual"
    assert 0 < low < difference < high


def test_under_given_priors_a_scores_interval_is_that_of_the_mean_over_people():
    fit = analysis.fit(trials(), "istl", "built-in")
    printed = table_with(page_of(add_scores, fit), "mean [95% interval]")["mean [95% interval]"]
    own = fit.participants["model_based"]
    expected = [own.mean(), *stats.norm.interval(0.95, own.mean(), own.sem())]
    assert numbers_in(printed["model_based"]) == approx(expected, abs=ROUNDED)


def test_the_comparison_names_the_lowest_ibic_and_draws_people_as_bars_and_models_as_diamonds(drawn):
    page = page_of(add_comparison, comparison())
    ibic = {name: fit.ibic for name, fit in comparison().fits.items()}
    best, other = sorted(ibic, key=ibic.get)
    assert f"{best} fits the 20 participants best, with an iBIC of {ibic[best]:,.1f}" in said(page)
    assert f"{ibic[other] - ibic[best]:,.1f} below that of {other}" in said(page)

    saved = page.tables["stay_simulated.csv"].set_index(["model", "reward", "transition"])["simulated"]
    assert [axes.get_title() for axes in drawn["stay_simulated"].axes] == [best, other]
    for axes in drawn["stay_simulated"].axes:
        [diamonds] = marked(axes, "D")
        for (outcome, transition), shares in stays_by_hand(trials()).items():
            middle, height = bars_of(axes)[outcome, transition]
            assert height == approx(shares.mean())
            [simulated] = diamonds[np.isclose(diamonds[:, 0], middle), 1]
            assert simulated == saved[axes.get_title(), int(outcome == "rewarded"), transition]


def test_the_saved_draws_are_the_fits_own_in_the_group_that_arviz_reads(tmp_path):
    fit = comparison().fits["mb"]
    page_of(add_fit, fit, 0).save(tmp_path)
    saved = xarray.load_dataset(tmp_path / "mb" / "posterior.nc", group="posterior")
    xarray.testing.assert_equal(saved, fit.posterior())
