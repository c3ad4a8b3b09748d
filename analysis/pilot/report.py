"""The report of a pilot."""

from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from analysis.models import get_model
from analysis.models.priors import draw_parameters
from analysis.models.scores import SCORES
from analysis.pilot import Pilot
from analysis.pilot.designs import Design
from analysis.pilot.effects import without_load
from analysis.pilot.studies import REGRESSIONS
from analysis.pilot.summaries import CELL, SUMMARIES, correlation_rows, each
from analysis.reports.comparison import panels
from analysis.reports.page import BLUE, COLOURS, GREY, STYLE, Page, new_figure, styled
from analysis.selection.exclusions import describe_rule

DRAWN, CURVES, RANKED, POINTS = 4, 12, 25, 1000  # at most; the tables hold everything
POOR_R, POOR_COVERAGE, OFTEN_FAILED = 0.5, 0.9, 0.05
SHARES = ("r", "r_se", "r_ideal", "mean_r", "coverage", "power", "low", "high", "failed")
TITLES = {"recovery": "Parameter recovery", "models": "Model recovery", "power": "Power"}
GAINS = {
    "recovery": "signal to noise, R² / (1 − R²), where R² is the mean over the parameters",
    "models": "the generating model's lead in iBIC over its best rival, for each participant",
    "power": "the planned test's z² for each participant recruited",
}


def captioned(table: pd.DataFrame, keys: list[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each part, named by those of the keys that differ between parts."""
    named = [key for key in keys if table[key].nunique() > 1] or keys[:1]
    for _, part in table.groupby(keys, sort=False):
        yield ", ".join(f"n={part[key].iloc[0]}" if key == "n" else part[key].iloc[0] for key in named), part


def best_first(pilot: Pilot, table: pd.DataFrame) -> pd.DataFrame:
    ranks = pilot.ranking.groupby("design")["rank"].mean()
    return table.sort_values("design", key=lambda labels: labels.map(ranks), kind="stable")


def add_table(page: Page, pilot: Pilot, table: pd.DataFrame, caption: str, folded: bool = False) -> None:
    """What tells the rows apart stands first, and what the page has said already is left out."""
    labels = [name for name in (*pilot.designs[0].varied, "model", "n", "minutes") if name in table]
    first = [name for name in ("rank", *labels) if name in table and table[name].nunique() > 1]
    rest = table.columns.drop([*labels, "rank", "design", "planned"], errors="ignore")
    page.table(table[[*first, *rest]].round(dict.fromkeys(SHARES, 2)), caption=caption, folded=folded)


def heat_map(axes: Axes, cells: pd.DataFrame, form: str, colours: str, low: float) -> None:
    axes.pcolormesh(cells.to_numpy(), cmap=colours, vmin=low, vmax=1)
    for (row, column), value in np.ndenumerate(cells):
        text, ink = "" if np.isnan(value) else format(value, form), "white" if abs(value) > 0.6 else "black"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink, size=8)
    axes.set_xticks(np.arange(cells.shape[1]) + 0.5, cells.columns, rotation=40, ha="right")
    axes.set_yticks(np.arange(len(cells)) + 0.5, cells.index)
    axes.set(xlabel=cells.columns.name, ylabel=cells.index.name, ylim=(len(cells), 0))


@styled(STYLE)
def heat_maps(table: pd.DataFrame, keys: list[str], row: str, column: str, value: str) -> Figure:
    parts = list(islice(captioned(table, keys), DRAWN))
    side = 2.2 + 0.36 * max(part[row].nunique() for _, part in parts)
    across = 2 if len(parts) > 1 and side < 6 else 1
    down = -(-len(parts) // across)
    figure = new_figure(side * across, 0.85 * side * down)
    for place, (title, part) in enumerate(parts, 1):
        cells = part.pivot_table(value, row, column, sort=False, dropna=False)
        look = ("z.2f", "RdBu_r", -1) if value == "r" else (".0%", "Blues", 0)
        heat_map(figure.add_subplot(down, across, place, title=title), cells, *look)
    return figure


@styled(STYLE)
def scatter_figure(studies: pd.DataFrame) -> Figure:
    parameters = studies.groupby("parameter", sort=False)
    figure, grid = panels(len(parameters), 4, 2.0)
    for axes, (name, own) in zip(grid, parameters, strict=True):
        axes.plot(own["true"].head(POINTS), own["fitted"].head(POINTS), ".", ms=3, alpha=0.5, color=BLUE)
        axes.axline((own["true"].mean(),) * 2, slope=1, color=GREY, lw=1)
        axes.set_title(name)
    figure.supxlabel("true", size="medium")
    figure.supylabel("fitted", size="medium")
    return figure


@styled(STYLE)
def power_figure(planned: pd.DataFrame) -> Figure:
    figure = new_figure(9, 3.8)
    by_people, by_hours = figure.subplots(1, 2, sharey=True)
    curves = zip(islice(captioned(planned, CELL[:2]), CURVES), cycle(COLOURS), "oooooossssss", strict=False)
    for (label, part), colour, marker in curves:
        bars = part["power"] - part["low"], part["high"] - part["power"]
        for axes, x in (by_people, part["n"]), (by_hours, part["n"] * part["minutes"] / 60):
            axes.errorbar(
                x,
                part["power"],
                bars,
                marker=marker,
                ms=4,
                lw=1.2,
                elinewidth=0.7,
                capsize=2,
                color=colour,
                label=label,
            )
    for axes, name in (by_people, "participants recruited"), (by_hours, "hours of participants' time"):
        for level in 0.05, 0.8:
            axes.axhline(level, color=GREY, lw=0.8, ls=":")
        axes.set(xlabel=name, xlim=0, ylim=(0, 1.02))
    by_people.yaxis.set_major_formatter(PercentFormatter(1))
    by_people.set_ylabel("power")
    figure.legend(*by_people.get_legend_handles_labels(), ncols=2, loc="outside lower center")
    return figure


@styled(STYLE)
def ranking_figure(ranking: pd.DataFrame, keys: list[str]) -> Figure:
    labels = [label for label, _ in captioned(ranking, keys)][:RANKED]
    shown, figure = ranking.head(RANKED), new_figure(8, 0.8 + 0.28 * len(labels))
    axes = figure.add_subplot(xlabel="gain for each minute", ylim=(len(labels) - 0.4, -0.6))
    axes.barh(labels, shown["per_minute"], 0.6, xerr=shown["per_minute_se"], color=BLUE)
    return figure


def add_recovery(page: Page, pilot: Pilot) -> None:
    studies, table = best_first(pilot, pilot.studies), best_first(pilot, pilot.table)
    for label, part in islice(captioned(table, CELL), DRAWN):
        poor, narrow = (part["parameter"][x] for x in (part["r"] < POOR_R, part["coverage"] < POOR_COVERAGE))
        r = part.set_index("parameter")["r"]
        others = r.drop(list(SCORES))
        text = (
            f"{label}: true and fitted values correlate at {r['model_based']:.2f} for model_based, "
            f"{r['model_free']:.2f} for model_free, and {others.min():.2f} to {others.max():.2f} for the "
            "rest."
        )
        text += f" Read no individual differences from {', '.join(poor)} (r < {POOR_R})." * (len(poor) > 0)
        if len(narrow):
            text += (
                f" The 95% intervals of {', '.join(narrow)} held under {POOR_COVERAGE:.0%} of true values."
            )
        page.text(text, "warning" if len(poor) + len(narrow) else "good")
    page.tables["correlations.csv"] = correlations = each(studies, CELL, correlation_rows)
    caption = (
        "Correlations of fitted with true values. Colour off the diagonal means that the fit confuses two."
    )
    page.figure(heat_maps(correlations, CELL, "fitted", "true", "r"), "recovery", caption)
    label, part = next(captioned(studies, CELL))
    page.figure(scatter_figure(part), "estimates", f"Each participant's posterior mean ({label}).")
    caption = (
        "Bias is the mean of fitted minus true. Coverage is the share of 95% intervals that hold the truth. "
        "r_ideal is that of a fit that is told the generating distributions: only a better design raises it."
    )
    add_table(page, pilot, table, caption)


def add_models(page: Page, pilot: Pilot) -> None:
    table = best_first(pilot, pilot.table).rename(columns={"model": "generating"})
    for label, part in islice(captioned(table, ["design", "n"]), DRAWN):
        own, repeats = part[part["generating"] == part["fitted"]], pilot.studies["repeat"].max()
        wins = ", ".join(f"{row.fitted} {row.wins} of {repeats}" for row in own.itertuples())
        page.text(
            f"{label}: wins on a model's own data: {wins}.",
            "good" if own["share"].min() >= 0.8 else "warning",
        )
    caption = "How often each fitted model has the lowest iBIC, on the data of each generating model."
    page.figure(heat_maps(table, ["design", "n"], "generating", "fitted", "share"), "confusion", caption)
    caption = "ibic_behind is the fitted model's mean iBIC above that of the model that made the data."
    add_table(page, pilot, best_first(pilot, pilot.table), caption)


def add_power(page: Page, pilot: Pilot) -> None:
    table = best_first(pilot, pilot.table)
    planned = table[table["planned"]]
    for label, part in islice(captioned(planned, CELL[:2]), DRAWN):
        enough = part[part["power"] >= 0.8]
        row = enough.iloc[0] if len(enough) else part.iloc[-1]
        text = (
            f"{label}: with {row['n']} participants, each for {row['minutes']:.0f} minutes, the test of "
            f"{row['test']} detects “{pilot.effect}” in {row['power']:.0%} of studies "
            f"(95% interval {row['low']:.0%} to {row['high']:.0%})."
        )
        page.text(
            text + " No size that was tried reaches 80%." * enough.empty,
            "warning" if enough.empty else "good",
        )
    if (failed := planned["failed"].max()) > OFTEN_FAILED:
        text = f"In up to {failed:.0%} of studies the analysis failed, which counts as a miss."
        reasons = pilot.studies["failure"][pilot.studies["failure"] != ""]
        page.text(" ".join([text, *reasons.mode()[:1]]), "warning")
    caption = "The share of studies in which the planned test has p < .05, two-sided, with 95% intervals."
    page.figure(power_figure(planned), "power", caption)
    caption = (
        "The planned test. estimate and kept (participants left after exclusions) are means over studies."
    )
    add_table(page, pilot, planned, caption)
    if len(planned) < len(table):
        add_table(page, pilot, table[~table["planned"]], "The analysis's other tests", folded=True)


def add_ranking(page: Page, pilot: Pilot) -> None:
    ranking, alike = pilot.ranking, SUMMARIES[pilot.kind][2]
    page.heading("What each minute buys")
    page.text(f"A design's gain is {GAINS[pilot.kind]}. --vary ranks designs by their gain for each minute.")
    if ranking["design"].nunique() > 1:
        for label, part in islice(captioned(ranking, alike), DRAWN):
            best, rest = part.iloc[0], part.iloc[1:]
            noise = 2 * np.hypot(best["per_minute_se"], rest["per_minute_se"])
            close = rest["design"][~(best["per_minute"] - rest["per_minute"] > noise)]
            text = f"For {label}, the best use of time is {best['design']}."
            text += f" More repeats are needed to tell it from {'; '.join(close[:DRAWN])}." * (len(close) > 0)
            page.text(text, "warning" if len(close) else "good")
        page.figure(ranking_figure(ranking, ["design", *alike]), "ranking", "With standard errors.")
    caption = "n_for_80 and hours_for_80 estimate what 80% power takes. Confirm a size by simulating it."
    add_table(page, pilot, ranking, caption if pilot.kind == "power" else "")


def effect_text(design: Design) -> str:
    effect, model = design.effect, get_model(design.model)
    assert effect
    places = {"covariate": "1 SD above the covariate's mean", "load": "under load"}
    place = places.get(effect.factor, f"in {effect.factor} {effect.level}")
    if effect.mean_scores:
        low, high = effect.mean_scores
        weights = (
            "1 − w"
            if (effect.parameter, *effect.weights) == ("model_free", "w")
            else " and ".join(effect.weights)
        )
        return (
            f"In {model.name}, the mean true {effect.parameter} goes from {low:.3g} to {high:.3g} {place}, "
            f"by multiplying {weights} by {effect.size:.3g}. No other parameter differs."
        )
    drawn = draw_parameters(design.priors, 100_000, np.random.default_rng(0))
    before = without_load(model, drawn)[effect.parameter]
    after = effect.changed(model, before, 1.0)
    clipped = (after != (before * effect.size if effect.multiplies else before + effect.size)).mean()
    text = (
        f"In {model.name}, mean {effect.parameter} goes from {before.mean():.3g} to {after.mean():.3g} "
        f"{place}. Nothing else differs."
    )
    if clipped >= 0.005:
        text += f" {clipped:.0%} of the changed values stop at the end of the parameter's range."
    return text


def add_method(page: Page, pilot: Pilot) -> None:
    page.heading("How it was simulated")
    lines, generating = [], []
    for design in pilot.designs:
        name = get_model(design.model).name
        lines.append(f"Parameters are drawn from {design.prior_source}.")
        generating += [
            (name, parameter, str(x), *x.moments(), design.prior_source)
            for parameter, x in design.priors.items()
        ]
        if design.effect:
            rules = [describe_rule(*rule) for rule in design.protocol.analysis.rules.items()]
            test = (
                "the model fit"
                if design.test == "fit"
                else f"the {REGRESSIONS[design.effect.factor]} regression"
            )
            lines += [effect_text(design), f"Excluded before {test}: {'; '.join(rules) or 'nobody'}."]
        else:
            lines.append("Every fit finds its own group distributions, and nobody is excluded.")
        if design.independent:
            lines.append("Fits are by the paper's method, with independent distributions.")
    page.text(" ".join(dict.fromkeys(lines)))
    page.text(
        "Minutes cover the trials, the practice trials and the gaps between them. Instructions, the quiz, "
        "rests and typed counts go at the participant's pace, and come on top. Simulated participants follow "
        "their model exactly, and neither tire nor hurry: expect less of real ones, above all in long or "
        "fast sessions."
    )
    if "converged" in pilot.studies and not pilot.studies["converged"].all():
        page.text("Some fits did not converge. They are counted, and studies.csv marks them.", "warning")
    table = pd.DataFrame(generating, columns=["model", "parameter", "distribution", "mean", "sd", "source"])
    page.table(table.drop_duplicates(), "generating.csv", "The generating distributions", folded=True)


def pilot_page(pilot: Pilot) -> Page:
    studies = len(pilot.studies.groupby([*CELL, "repeat"]))
    count = f"{studies:,} simulated {'study' if studies == 1 else 'studies'}"
    page = Page(
        TITLES[pilot.kind], f"Protocol {pilot.designs[0].protocol.name} · {count} · seed {pilot.seed}"
    )
    {"recovery": add_recovery, "models": add_models, "power": add_power}[pilot.kind](page, pilot)
    add_ranking(page, pilot)
    add_method(page, pilot)
    page.tables |= {
        f"{pilot.kind}.csv": pilot.table,
        "ranking.csv": pilot.ranking,
        "studies.csv": pilot.studies,
    }
    return page
