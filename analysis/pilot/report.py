"""The report of a pilot."""

from itertools import islice

import pandas as pd

from analysis.models import get_model
from analysis.models.scores import SCORES
from analysis.pilot import Pilot
from analysis.pilot.designs import Design
from analysis.pilot.report_figures import (
    DRAWN,
    captioned,
    heat_maps,
    power_figure,
    ranking_figure,
    scatter_figure,
)
from analysis.pilot.studies import regression_name
from analysis.pilot.summaries import (
    CELL,
    SUMMARIES,
    generating_table,
    parameter_change,
    recovery_correlations,
    too_close_to_tell,
)
from analysis.reports.page import Page
from analysis.selection.exclusions import describe_rule

POOR_R = 0.5
POOR_COVERAGE = 0.9
OFTEN_FAILED = 0.05
SHARES = ("r", "r_se", "r_ideal", "mean_r", "coverage", "power", "low", "high", "failed")
TITLES = {"recovery": "Parameter recovery", "models": "Model recovery", "power": "Power"}
GAINS = {
    "recovery": "signal to noise, R² / (1 − R²), where R² is the mean over the parameters",
    "models": "the generating model's lead in iBIC over its best rival, for each participant",
    "power": "the planned test's z² for each participant recruited",
}


def best_first(pilot: Pilot, table: pd.DataFrame) -> pd.DataFrame:
    ranks = pilot.ranking.groupby("design")["rank"].mean()
    return table.sort_values("design", key=lambda labels: labels.map(ranks), kind="stable")


def add_table(page: Page, pilot: Pilot, table: pd.DataFrame, caption: str, folded: bool = False) -> None:
    """What tells the rows apart stands first, and what the page has said already is left out."""
    labels = [name for name in (*pilot.designs[0].varied, "model", "n", "minutes") if name in table]
    first = [name for name in ("rank", *labels) if name in table and table[name].nunique() > 1]
    rest = table.columns.drop([*labels, "rank", "design", "planned"], errors="ignore")
    page.table(table[[*first, *rest]].round(dict.fromkeys(SHARES, 2)), caption=caption, folded=folded)


def add_recovery(page: Page, pilot: Pilot) -> None:
    studies = best_first(pilot, pilot.studies)
    table = best_first(pilot, pilot.table)
    for label, part in islice(captioned(table, CELL), DRAWN):
        poor = part["parameter"][part["r"] < POOR_R]
        narrow = part["parameter"][part["coverage"] < POOR_COVERAGE]
        r = part.set_index("parameter")["r"]
        others = r.drop(list(SCORES))
        text = (
            f"{label}: true and fitted values correlate at {r['model_based']:.2f} for model_based, "
            f"{r['model_free']:.2f} for model_free, and {others.min():.2f} to {others.max():.2f} for the "
            "rest."
        )
        if len(poor):
            text += f" Read no individual differences from {', '.join(poor)} (r < {POOR_R})."
        if len(narrow):
            text += (
                f" The 95% intervals of {', '.join(narrow)} held under {POOR_COVERAGE:.0%} of true values."
            )
        page.text(text, "warning" if len(poor) + len(narrow) else "good")
    correlations = recovery_correlations(studies)
    page.tables["correlations.csv"] = correlations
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
        own = part[part["generating"] == part["fitted"]]
        repeats = pilot.studies["repeat"].max()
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
        if enough.empty:
            page.text(f"{text} No size that was tried reaches 80%.", "warning")
        else:
            page.text(text, "good")
    if (failed := planned["failed"].max()) > OFTEN_FAILED:
        text = f"In up to {failed:.0%} of studies the analysis failed, which counts as a miss."
        reasons = pilot.studies["failure"][pilot.studies["failure"] != ""]
        page.text(" ".join([text, *reasons.mode()[:1]]), "warning")
    detected = "is credible" if pilot.designs[0].block_effect else "has p < .05, two-sided"
    caption = f"The share of studies in which the planned test {detected}, with 95% intervals."
    page.figure(power_figure(planned), "power", caption)
    caption = (
        "The planned test. estimate and kept (participants left after exclusions) are means over studies."
    )
    add_table(page, pilot, planned, caption)
    if len(planned) < len(table):
        add_table(page, pilot, table[~table["planned"]], "The analysis's other tests", folded=True)


def add_ranking(page: Page, pilot: Pilot) -> None:
    ranking = pilot.ranking
    alike = SUMMARIES[pilot.kind][2]
    page.heading("What each minute buys")
    page.text(f"A design's gain is {GAINS[pilot.kind]}. --vary ranks designs by their gain for each minute.")
    if ranking["design"].nunique() > 1:
        for label, part in islice(captioned(ranking, alike), DRAWN):
            close = too_close_to_tell(part)
            text = f"For {label}, the best use of time is {part['design'].iloc[0]}."
            if len(close):
                text += f" More repeats are needed to tell it from {'; '.join(close[:DRAWN])}."
            page.text(text, "warning" if len(close) else "good")
        page.figure(ranking_figure(ranking, ["design", *alike]), "ranking", "With standard errors.")
    caption = "n_for_80 and hours_for_80 estimate what 80% power takes. Confirm a size by simulating it."
    add_table(page, pilot, ranking, caption if pilot.kind == "power" else "")


def effect_text(design: Design) -> str:
    effect = design.effect
    model = get_model(design.model)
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
    before, after, clipped = parameter_change(design)
    text = (
        f"In {model.name}, mean {effect.parameter} goes from {before:.3g} to {after:.3g} {place}. "
        "Nothing else differs."
    )
    if clipped >= 0.005:
        text += f" {clipped:.0%} of the changed values stop at the end of the parameter's range."
    return text


def add_method(page: Page, pilot: Pilot) -> None:
    page.heading("How it was simulated")
    lines = []
    for design in pilot.designs:
        if design.block_effect:
            lines.append(design.block_effect.description)
            continue
        lines.append(f"Agents of {design.model_name} play, with parameters from {design.prior_source}.")
        if design.effect:
            rules = [describe_rule(*rule) for rule in design.protocol.analysis.rules.items()]
            fitted = design.analysed[0].name if design.analysed else design.model_name
            test = (
                f"the fit of {fitted}"
                if design.test == "fit"
                else f"the {regression_name(design)} regression"
            )
            lines += [effect_text(design), f"Excluded before {test}: {'; '.join(rules) or 'nobody'}."]
        else:
            lines.append("Every fit finds its own group distributions, and nobody is excluded.")
        if design.independent:
            lines.append("Fits are by the paper's method, with independent distributions.")
    page.text(" ".join(dict.fromkeys(lines)))
    page.text(
        "Minutes cover the trials, the practice trials and the gaps between them. Instructions, the quiz, "
        "rests and typed counts go at the participant's pace, and come on top. Simulated participants "
        "neither tire nor hurry, which flatters long or fast sessions."
    )
    if "converged" in pilot.studies and not pilot.studies["converged"].all():
        page.text("Some fits did not converge. They are counted, and studies.csv marks them.", "warning")
    if len(generating := generating_table(pilot.designs)):
        page.table(generating, "generating.csv", "The generating distributions", folded=True)


def pilot_page(pilot: Pilot) -> Page:
    studies = len(pilot.studies.groupby([*CELL, "repeat"]))
    count = f"{studies:,} simulated {'study' if studies == 1 else 'studies'}"
    page = Page(
        TITLES[pilot.kind], f"Protocol {pilot.designs[0].protocol.name} · {count} · seed {pilot.seed}"
    )
    add_findings = {"recovery": add_recovery, "models": add_models, "power": add_power}[pilot.kind]
    add_findings(page, pilot)
    add_ranking(page, pilot)
    add_method(page, pilot)
    page.tables |= {
        f"{pilot.kind}.csv": pilot.table,
        "ranking.csv": pilot.ranking,
        "studies.csv": pilot.studies,
    }
    return page
