"""The report of a model comparison."""

import json
from itertools import cycle
from urllib.parse import quote

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis.fitting import Comparison, Fit
from analysis.models.priors import AnyPriors, priors_json
from analysis.reports.page import BLUE, COLOURS, GREEN, GREY, STYLE, Page, panels, styled
from analysis.reports.predictive import add_predictive_checks
from analysis.reports.scores import add_reliability, add_tests, with_interval
from analysis.reports.stay import BAR_WIDTH, TRANSITION_COLOURS, label_stay, transition_key
from analysis.results.fits import (
    ParameterSpread,
    model_steps,
    parameter_spreads,
    predictive_checks,
    replayed_stay,
)
from conditions.protocol import Protocol

MODELS_DRAWN = 3


@styled(STYLE)
def steps_figure(steps: dict[str, pd.Series]) -> Figure:
    figure, grid = panels(len(steps), 2, 1.7)
    for axes, (title, behind) in zip(grid, steps.items(), strict=True):
        bars = axes.barh(behind.index, behind, color=BLUE, height=0.6)
        labels = axes.bar_label(bars, [f"+{x:,.1f}" if x else "best" for x in behind], padding=3)
        labels[behind.argmin()].set(color=GREEN, weight="bold")
        axes.set(title=title, xlim=(0, 1.35 * max(behind.max(), 1)), ylim=(len(behind) - 0.4, -0.6))
        axes.locator_params("x", nbins=4)
    figure.supxlabel("iBIC above the step's best", size="medium")
    return figure


@styled(STYLE)
def parameter_figure(spreads: dict[str, ParameterSpread], undetermined: list[str]) -> Figure:
    figure, grid = panels(len(spreads), 4, 1.8)
    for axes, (name, spread) in zip(grid, spreads.items(), strict=True):
        axes.hist(spread.estimates, list(spread.edges), color=GREY, alpha=0.5, label="estimates")
        middles = (spread.edges[1:] + spread.edges[:-1]) / 2
        for (label, expected), colour in zip(spread.expected.items(), cycle(COLOURS)):
            axes.plot(middles, expected, color=colour, label=label)
        axes.set_title(f"{name} (undetermined)" if name in undetermined else name)
    figure.supylabel("participants", size="medium")
    first = grid[0]
    groups = [str(line.get_label()) for line in first.lines]
    figure.legend(
        [first.patches[0], *first.lines], ["estimates", *groups], ncols=5, loc="outside lower center"
    )
    return figure


@styled(STYLE)
def stay_figure(table: pd.DataFrame) -> Figure:
    models = table.groupby("model", sort=False)
    figure, grid = panels(len(models), 4, 2.0)
    shown = table[["observed", "simulated"]].to_numpy()
    for axes, (name, cells) in zip(grid, models, strict=True):
        places = 1 - cells["reward"] + np.where(cells["transition"] == "common", -0.5, 0.5) * BAR_WIDTH
        colours = cells["transition"].map(TRANSITION_COLOURS)
        axes.bar(
            places,
            cells["observed"],
            BAR_WIDTH * 0.95,
            yerr=cells["se"],
            color=colours,
            alpha=0.75,
            ecolor=GREY,
        )
        axes.plot(places, cells["simulated"], "D", color="black", ms=4, clip_on=False, zorder=3)
        label_stay(axes)
        axes.set(title=name, ylabel="", ylim=(max(0, min(0.5, np.nanmin(shown) - 0.05)), 1))
    simulated = Line2D([], [], marker="D", color="black", ms=4, ls="", label="simulated from the fit")
    figure.supylabel("stay probability", size="medium")
    figure.legend(handles=[*transition_key(), simulated], ncols=3, loc="outside lower center")
    return figure


def add_stay(page: Page, comparison: Comparison, protocol: Protocol | None) -> None:
    table = replayed_stay(comparison, protocol)
    if table.empty:
        return
    page.heading("Do the fitted models behave like the participants?")
    add_predictive_checks(page, predictive_checks(comparison, protocol))
    page.tables["stay_simulated.csv"] = table
    page.figure(
        stay_figure(table),
        "stay_simulated",
        "Bars: the observed stay probabilities, with standard errors. Diamonds: those of agents drawn from "
        "each participant's posterior, on that participant's transitions and new reward walks.",
    )


def verdict(comparison: Comparison) -> str:
    best, *others = comparison.fits.values()
    count = best.keys["participant"].nunique()
    people = "1 participant" if count == 1 else f"{count:,} participants"
    score = f"an iBIC of {best.ibic:,.1f} (Monte Carlo error {best.ibic_se:.2g})"
    if not others:
        return f"{best.model.name} fits the {people} with {score}."
    rivals = comparison.selection.iloc[1:]
    nearest = rivals.iloc[0]
    error = f" (standard error over people {nearest['gap_se']:,.1f})" if count > 1 else ""
    text = (
        f"Of {len(comparison.fits)} models, {best.model.name} fits the {people} best, with {score}, "
        f"{nearest['gap']:,.1f} below that of {nearest['model']}{error}."
    )
    if close := list(rivals["model"][~rivals["clearly_worse"]]):
        text += f" That does not clearly separate it from {', '.join(close)}: "
        text += "other people, or more of them, could reverse it."
    return text


def add_selection(page: Page, comparison: Comparison) -> None:
    page.tables["model_selection.csv"] = table = comparison.selection
    shares = table.rename(columns={"share_low": "low", "share_high": "high"})
    shown = {
        "iBIC above the best": table["gap"].map("{:,.1f}".format),
        "its SE over people": table["gap_se"].map("{:,.1f}".format, na_action="ignore"),
        "share of people": with_interval(shares, "share", 2),
        "protected exceedance": table["protected_exceedance"].map("{:.2f}".format),
    }
    caption = (
        "If people differ in which model suits them: each model's share, with its 95% interval, and the "
        "probability that it is the commonest, allowing that all may be equally common."
    )
    page.table(table[["model"]].assign(**shown), caption=caption, numbers=shown)


def add_fit(page: Page, fit: Fit, rank: int) -> None:
    name = fit.model.name
    folder = quote(name, safe="=")
    page.heading(f"Model {name}")
    page.text(f"Group distributions: {fit.prior_source}.")
    for note in fit.notes:
        page.text(note, "warning" if rank == 0 or not fit.converged else "plain")
    if rank < MODELS_DRAWN and (spreads := parameter_spreads(fit)):
        caption = (
            "Each participant's posterior mean, and the group distribution. Means spread less than it does."
        )
        page.figure(parameter_figure(spreads, fit.undetermined), f"parameters_{folder}", caption)
    group = fit.group.assign(information=fit.group["parameter"].map(fit.information))
    caption = (
        "Each group distribution's mean, the mean's 95% interval, and its SD. "
        "Information is the share of a person's prior variance that their data alone remove."
    )
    page.table(group, f"{folder}/group.csv", caption, folded=rank > 0)
    if len(differences := fit.differences):
        page.tables[f"{folder}/differences.csv"] = differences
        caption = "Differences between means. A number's effect is that of one SD of it."
        add_tests(page, differences, caption, folded=rank > 0)
    draws = fit.posterior().to_netcdf(group="posterior")  # the group that ArviZ looks in
    page.files[f"{folder}/posterior.nc"] = bytes(draws)
    page.tables[f"{folder}/participants.csv"] = fit.participants


def add_comparison(page: Page, comparison: Comparison, protocol: Protocol | None = None) -> None:
    """With the study's protocol, the fitted models play on its kind of reward walks."""
    table = comparison.table
    page.heading("Model comparison" if len(table) > 1 else "Model fit")
    page.text(verdict(comparison), "good" if table["converged"].all() else "warning")
    if failed := list(table.loc[~table["converged"], "model"]):
        page.text(f"These fits did not converge: {', '.join(failed)}.", "warning")
    for name, reason in comparison.left_out.items():
        page.text(f"{name} was left out: {reason}.")
    page.tables["comparison.csv"] = table
    shown = table.assign(above_best=table["ibic"] - table["ibic"].min())
    page.table(shown, caption="A lower iBIC is better. k counts the group-level numbers.")
    if len(table) > 1:
        add_selection(page, comparison)

    if steps := model_steps(comparison):
        caption = "The steps of Sharp, Dolan and Eldar's comparison (their Figure S3), for the models fitted."
        page.figure(steps_figure(steps), "model_steps", caption)
    add_stay(page, comparison, protocol)
    for rank, fit in enumerate(comparison.fits.values()):
        add_fit(page, fit, rank)
    add_priors(page, comparison)
    if comparison.reliability is not None:
        add_reliability(page, comparison.reliability, comparison.fits[comparison.best])


def add_priors(page: Page, comparison: Comparison) -> None:
    """MODEL/priors.json, and with `by` MODEL/priors-GROUP.json."""
    for name, fit in comparison.fits.items():
        files: dict[str, AnyPriors] = {
            f"priors-{quote(label, safe='')}": x for label, x in fit.group_priors.items()
        }
        for file, priors in {"priors": fit.priors, **files}.items():
            text = json.dumps(priors_json(priors), indent=2) + "\n"
            page.files[f"{quote(name, safe='=')}/{file}.json"] = text
