"""What a pilot's report draws and prints, held to what the simulated studies found."""

import numpy as np
import pytest
from pages import error_bar_at, marked, said
from pytest import approx
from scipy import stats

from analysis.pilot import run_pilot, session_minutes
from analysis.pilot.report import pilot_page
from conditions.protocol import preset

PROTOCOL = preset("standard", {"trials": 100, "groups": ["control", "patient"]})
REPEATS = 8


def test_the_power_is_the_share_of_studies_that_detected_the_effect(drawn):
    pilot = run_pilot(
        "power", PROTOCOL, effect="beta_mb x0.1 by group", n=[40, 80], repeats=REPEATS, workers=1
    )
    page = pilot_page(pilot)
    power = pilot.studies[pilot.studies["planned"]].groupby("n")["detected"].mean()
    by_people, by_hours = drawn["power"].axes
    assert marked(by_people, "o")[0] == approx(np.column_stack([power.index, power]))
    hours = power.index * session_minutes(PROTOCOL) / 60
    assert marked(by_hours, "o")[0] == approx(np.column_stack([hours, power]))

    # At either end of Wilson's interval, the observed share is 1.96 standard errors away.
    assert 0 < power[80] < 0.8
    ends = np.array(error_bar_at(by_people, 80))
    assert (power[80] - ends) / np.sqrt(ends * (1 - ends) / REPEATS) == approx(stats.norm.ppf([0.975, 0.025]))
    assert f"in {power[80]:.0%} of studies (95% interval {ends[0]:.0%} to {ends[1]:.0%})" in said(page)
    assert "with 80 participants" in said(page) and "No size that was tried reaches 80%" in said(page)


@pytest.fixture(scope="module")
def recovery():
    return run_pilot("recovery", PROTOCOL, models="mb", n=20, workers=1)


def test_recovery_has_the_truth_across_and_the_fit_up(recovery, drawn):
    pilot_page(recovery)
    figure = drawn["estimates"]
    assert (figure.get_supxlabel(), figure.get_supylabel()) == ("true", "fitted")
    panels = {axes.get_title(): axes for axes in figure.axes}
    for name, rows in recovery.studies.groupby("parameter"):
        assert marked(panels[name], ".")[0] == approx(rows[["true", "fitted"]].to_numpy())


def test_each_correlation_is_that_of_its_row_and_column(recovery, drawn):
    page = pilot_page(recovery)
    values = recovery.studies.pivot(index="participant", columns="parameter", values=["true", "fitted"])
    [axes] = drawn["recovery"].axes
    rows = [label.get_text() for label in axes.get_yticklabels()]
    columns = [label.get_text() for label in axes.get_xticklabels()]
    cells = [cell for cell in axes.texts if cell.get_text()]
    assert len(cells) >= 9
    for cell in cells:
        x, y = cell.get_position()
        r = values[axes.get_ylabel(), rows[int(y)]].corr(values[axes.get_xlabel(), columns[int(x)]])
        assert float(cell.get_text()) == approx(r, abs=0.0051)
    r = values["true", "model_based"].corr(values["fitted", "model_based"])
    assert f"at {r:.2f} for model_based" in said(page)
