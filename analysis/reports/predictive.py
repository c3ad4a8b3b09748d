"""The posterior predictive checks, as a section of the fit's and the study's report."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from analysis.fitting.predictive import PredictiveCheck
from analysis.reports.page import BLUE, STYLE, Page, new_figure, styled

TITLES = {
    "stay": "repeated choices (%)",
    "reward": "reward (points)",
    "transition": "transition (points)",
    "reward:transition": "reward × transition (points)",
}


@styled(STYLE)
def fading_figure(check: PredictiveCheck) -> Figure:
    figure = new_figure(9, 2.8)
    for place, (measure, rows) in enumerate(check.table.groupby("measure", sort=False)):
        axes = figure.add_subplot(1, len(TITLES), place + 1, title=TITLES[str(measure)], xticks=rows["back"])
        axes.fill_between(rows["back"], 100 * rows["low"], 100 * rows["high"], color=BLUE, alpha=0.25, lw=0)
        axes.plot(rows["back"], 100 * rows["simulated"], color=BLUE, label=f"agents from {check.model}")
        axes.plot(rows["back"], 100 * rows["observed"], "o", color="black", ms=4, label="participants")
        axes.set_xlabel("trials back")
    figure.legend(handles=list(figure.axes[0].lines), ncols=2, loc="outside lower center")
    return figure


def add_predictive_checks(page: Page, checks: Sequence[PredictiveCheck]) -> None:
    """The first check is of the best model."""
    for rank, check in enumerate(checks):
        tone = "warning" if rank == 0 and not check.fits else "plain"
        page.text(" ".join(check.sentences), tone)
    if checks[0].table.empty:
        return
    tables = [check.table.assign(model=check.model)[["model", *check.table]] for check in checks]
    page.tables["predictive_checks.csv"] = pd.concat(tables, ignore_index=True)
    page.figure(
        fading_figure(checks[0]),
        "stay_fading",
        "How often a first choice repeats that of one to five trials back, and by how many percentage points "
        "that trial's reward and transition change this. The band is where the participants' mean should "
        "lie if the model is right. A small study has a wide band, and so shows only large misfits.",
    )
