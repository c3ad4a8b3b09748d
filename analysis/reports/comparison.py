"""The report of a model comparison."""

import json
from collections.abc import Mapping
from urllib.parse import quote

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis.fitting import Comparison, Fit
from analysis.fitting.replay import replay
from analysis.models.priors import AnyPriors, priors_json
from analysis.reports.page import BLUE, COLOURS, GREEN, GREY, STYLE, Page, new_figure, styled
from analysis.reports.scores import add_reliability, add_tests, with_interval
from analysis.reports.stay import BAR_WIDTH, TRANSITION_COLOURS, label_stay, transition_key
from analysis.tables.pairs import stay_table
from conditions.protocol import Protocol

STEPS = {  # Figure S3 of Sharp, Dolan and Eldar
    "1. One first-stage value or two": ("1av", "typical-no-decay"),
    "2. Counting or incremental": ("typical-no-decay", "istl-no-decay"),
    "3. Other transition learning": ("istl-no-decay", "istl-fixed", "bayes", "istl-counterfactual"),
    "4. A rate that falls": ("istl-no-decay", "istl-dynamic", "istl-dynamic-intercept"),
    "5. Model-based only": ("istl-no-decay", "mb"),
    "6. Values that decay": ("istl-no-decay", "typical", "istl-one-decay", "typical-two-decay", "istl"),
}
MODELS_DRAWN = 3
REPLAYED_PEOPLE = 1000


def panels(count: int, in_a_row: int, height: float) -> tuple[Figure, list[Axes]]:
    columns = min(count, in_a_row)
    rows = -(-count // columns)
    figure = new_figure(min(9, 1 + 3.5 * columns), 0.4 + height * rows)
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


@styled(STYLE)
def steps_figure(steps: dict[str, pd.Series]) -> Figure:
    figure, grid = panels(len(steps), 2, 1.7)
    for axes, (title, ibic) in zip(grid, steps.items(), strict=True):
        behind = ibic - ibic.min()
        bars = axes.barh(behind.index, behind, color=BLUE, height=0.6)
        labels = axes.bar_label(bars, [f"+{x:,.1f}" if x else "best" for x in behind], padding=3)
        labels[behind.argmin()].set(color=GREEN, weight="bold")
        axes.set(title=title, xlim=(0, 1.35 * max(behind.max(), 1)), ylim=(len(behind) - 0.4, -0.6))
        axes.locator_params("x", nbins=4)
    figure.supxlabel("iBIC above the step's best", size="medium")
    return figure


@styled(STYLE)
def parameter_figure(fit: Fit) -> Figure:
    names = [name for name, prior in fit.priors.items() if prior.family != "fixed"]
    figure, grid = panels(len(names), 4, 1.8)
    groups: Mapping[str, AnyPriors] = fit.group_priors or {"group distribution": fit.priors}
    rng = np.random.default_rng(0)
    for axes, name in zip(grid, names, strict=True):
        estimates = fit.participants[name]
        draws = {label: priors[name].draw(100_000, rng) for label, priors in groups.items()}
        ends = np.quantile(np.concatenate(list(draws.values())), [0.005, 0.985])
        edges = np.linspace(min(ends[0], estimates.min()), max(ends[1], estimates.max()), 26)
        axes.hist(estimates, list(edges), color=GREY, alpha=0.5, label="participants' estimates")
        for (label, values), colour in zip(draws.items(), COLOURS * 2, strict=False):
            expected = np.histogram(values, edges)[0] * len(estimates) / len(values)
            axes.plot((edges[1:] + edges[:-1]) / 2, expected, color=colour, label=label)
        axes.set_title(name + " (undetermined)" * (name in fit.undetermined))
    figure.supylabel("participants", size="medium")
    figure.legend(
        [*grid[0].patches[:1], *grid[0].lines], ["estimates", *groups], ncols=5, loc="outside lower center"
    )
    return figure


def mean_stay(trials: pd.DataFrame) -> pd.DataFrame:
    return (
        stay_table(trials).groupby(["reward", "transition"])["stay"].agg(stay="mean", se="sem").reset_index()
    )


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
    observed = mean_stay(comparison.trials).rename(columns={"stay": "observed"})
    if observed.empty:
        return
    tables = []
    for name, fit in comparison.fits.items():
        repeats = max(1, min(REPLAYED_PEOPLE // len(fit.participants), 100))
        simulated = mean_stay(replay(fit, comparison.trials, repeats, protocol=protocol))
        cells = observed.merge(simulated.drop(columns="se").rename(columns={"stay": "simulated"}), how="left")
        tables.append(cells.assign(model=name)[["model", *cells]])
    page.tables["stay_simulated.csv"] = table = pd.concat(tables, ignore_index=True)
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
    name, folder = fit.model.name, quote(fit.model.name, safe="=")
    page.heading(f"Model {name}")
    page.text(f"Group distributions: {fit.prior_source}.")
    for note in fit.notes:
        page.text(note, "warning" if rank == 0 or not fit.converged else "plain")
    if rank < MODELS_DRAWN and any(prior.family != "fixed" for prior in fit.priors.values()):
        caption = (
            "Each participant's posterior mean, and the group distribution. Means spread less than it does."
        )
        page.figure(parameter_figure(fit), f"parameters_{folder}", caption)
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
    page.files[f"{folder}/posterior.nc"] = bytes(fit.posterior().to_netcdf())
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

    ibic = table.set_index("model")["ibic"]
    steps = {title: ibic.reindex(names).dropna() for title, names in STEPS.items()}
    if steps := {title: step for title, step in steps.items() if len(step) > 1}:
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
