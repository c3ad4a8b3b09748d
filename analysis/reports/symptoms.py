"""The report's sections on symptoms: the equivalents of Sharp, Dolan and Eldar's Figures S1, S2 and S5."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.ndimage import gaussian_filter1d

from analysis.readers.questionnaires import QUESTIONNAIRES
from analysis.reports.page import BLUE, GREY, ORANGE, RED, SKY, STYLE, Page, new_figure, styled
from analysis.reports.wording import p_text
from analysis.rope import EFFECT_SD, INTERCEPT_SD, PARTICIPANT_SCALE, BlockEffects
from analysis.rope.sampler import DRAWS, INTERACTION_SCALE
from analysis.symptoms import EVERYONE, SymptomResults
from conditions.errors import listed

POSTERIORS = "Each shape is a posterior, its bar the 95% HDI, and the orange line the ROPE."


def add_symptoms(page: Page, results: SymptomResults) -> None:
    sections = {
        "questionnaires": ("Questionnaires", results.questionnaires, _add_questionnaires),
        "revaluation": ("Revaluation by condition and group", results.posteriors, _add_revaluation),
        "parameters": ("Parameters against symptoms", results.regressions, _add_parameters),
    }
    for name, (heading, content, add) in sections.items():
        if len(content):
            page.heading(heading)
            for note in results.notes.get(name, ()):
                page.text(note, "warning")
            add(page, results)


def symptom_methods(results: SymptomResults) -> Iterator[str]:
    """Sentences for the methods paragraph, on the analyses that ran."""
    if len(results.questionnaires):
        forms = [QUESTIONNAIRES[name] for name in results.questionnaires["questionnaire"]]
        yield f"The high groups were: {'; '.join(f'{form.title} {form.cutoff_text}' for form in forms)}."
    if results.posteriors:
        yield _bayesian_method(results)
    if len(results.regressions):
        yield _regression_method(results)


def _bayesian_method(results: SymptomResults) -> str:
    terms = "condition, group and condition × group" if len(results.posteriors) > 1 else "condition"
    return (
        f"Block correctness was analysed by Bayesian logistic regression on participant and on {terms}. "
        "Effects were in log odds and summed to zero, so that the effect of one of two groups is half their "
        f"difference. The priors were Normal(0, {INTERCEPT_SD:g}) on the intercept, Normal(0, {EFFECT_SD:g}) "
        "on each orthonormal contrast of a main effect, Normal(0, τ) on those of an interaction, and "
        f"Normal(0, σ) on participants; τ and σ were half-normal, of scale {INTERACTION_SCALE:g} and "
        f"{PARTICIPANT_SCALE:g}. Participants were integrated out numerically, and the rest drawn by "
        f"importance sampling ({DRAWS:,} draws). An effect was credible when its 95% highest-density "
        "interval (HDI) lay outside a region of practical equivalence (ROPE) of "
        f"±{next(iter(results.posteriors.values())).rope:g}."
    )


def _regression_method(results: SymptomResults) -> str:
    adjusted = f", adjusting for {listed(results.covariates, 30)}" if results.covariates else ""
    if results.regressions["score"].isin(results.covariates).any():
        adjusted += " (other than the score itself)"
    logs = results.regressions["term"][results.regressions["term"].str.startswith("log(")].unique()
    on_logs = f"; {listed(logs)} were natural logs" if len(logs) else ""
    return (
        "Each score was regressed by least squares on participants' posterior means, for each parameter "
        f"alone and, where there were enough participants, for all together{adjusted}"
        f"{on_logs}. Nothing was z-scored, and p values "
        "were not corrected for multiple comparisons."
    )


def _add_questionnaires(page: Page, results: SymptomResults) -> None:
    caption = "Scores of those analysed. The black line is the cut-off; the dashed red one is the median."
    page.figure(_questionnaire_figure(results), "questionnaires", caption)
    table = page.tables["questionnaires.csv"] = results.questionnaires
    titles = {name: form.title for name, form in QUESTIONNAIRES.items()}
    names = {"cutoff": "high group", "n_high": "in high group", "sd": "SD"}
    page.table(table.assign(questionnaire=table["questionnaire"].map(titles)).rename(columns=names))


@styled(STYLE)
def _questionnaire_figure(results: SymptomResults) -> Figure:
    table = results.questionnaires
    figure = new_figure(min(9.5, 3 * len(table)), 2.2)
    panels = figure.subplots(1, len(table), squeeze=False)[0]
    for axes, row in zip(panels, table.itertuples(), strict=True):
        form = QUESTIONNAIRES[row.questionnaire]
        low = form.items * form.lowest
        high = form.items * form.highest
        width = math.ceil((high - low) / 20)
        border = form.cutoff + (0.5 if form.above else -0.5)  # no bin may lie across it
        edges = border + width * np.arange((low - border) // width, (high - border) // width + 2)
        axes.hist(results.participants[row.questionnaire].dropna().astype(float), edges, color=SKY)
        axes.axvline(border, color="black")
        axes.axvline(row.median, color=RED, linestyle="--")
        axes.set_xlabel(form.title.replace(" (", "\n("))
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    panels[0].set_ylabel("participants")
    return figure


def _add_revaluation(page: Page, results: SymptomResults) -> None:
    page.text(_bayesian_method(results))
    page.tables["revaluation/accuracy.csv"] = results.accuracy
    tables = {name: posterior.effects for name, posterior in results.posteriors.items()}
    page.tables["revaluation/effects.csv"] = (
        pd.concat(tables, names=["grouping"]).reset_index(level="grouping").reset_index(drop=True)
    )
    for number, (name, posterior) in enumerate(results.posteriors.items()):
        title = QUESTIONNAIRES[name].title if name in QUESTIONNAIRES else name
        title += f": {', '.join(f'{size:,} {level}' for level, size in posterior.sizes.items())}"
        kinds = [["group", "interaction"], ["difference by group"]]
        if name == EVERYONE:
            title = "Everyone"
            kinds = [["condition"], ["difference"]]
            caption = "Blocks correct, with standard errors over participants. The dotted line is chance."
            page.figure(_accuracy_figure(results.accuracy), "revaluation_accuracy", caption)
        effects = posterior.effects
        panels = [rows for kind in kinds if len(rows := effects[effects["kind"].isin(kind)])]
        if panels:
            shown = pd.concat(panels)
            credible = listed(shown["effect"][shown["verdict"] == "credible"]) or "none"
            how_to_read = POSTERIORS if number < 2 else ""  # the first figures have said it
            caption = f"{title}. {how_to_read} Credible effects: {credible}."
            if borderline := listed(shown["effect"][shown["verdict"] == "borderline"]):
                caption += f" Borderline, with an HDI that ends at the ROPE's edge: {borderline}."
            page.figure(_posterior_figure(posterior, panels, title), f"revaluation_{name}", caption)
        table = {
            "mean": effects["mean"].map("{:z.2f}".format),
            "95% HDI": [
                f"[{low:z.2f}, {high:z.2f}]" for low, high in effects[["hdi_low", "hdi_high"]].values
            ],
            "in ROPE": effects["in_rope"].map("{:.1%}".format, na_action="ignore"),
        }
        shown = effects[["kind", "effect"]].assign(**table, verdict=effects["verdict"])
        page.table(shown, caption=f"{title}. Every effect.", folded=True, numbers=table)


@styled(STYLE)
def _accuracy_figure(accuracy: pd.DataFrame) -> Figure:
    figure = new_figure(5, 0.8 + 0.25 * len(accuracy))
    axes = figure.add_subplot(xlim=(0, 1), xlabel="blocks correct")
    axes.barh(accuracy["condition"], accuracy["correct"], xerr=accuracy["se"].fillna(0), color=SKY)
    axes.axvline(0.25, color=GREY, linestyle=":")  # two queries, each a coin's toss
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.invert_yaxis()
    return figure


@styled(STYLE)
def _posterior_figure(posterior: BlockEffects, panels: list[pd.DataFrame], title: str) -> Figure:
    figure = new_figure(9.5, 0.9 + 0.22 * max(map(len, panels)))
    figure.suptitle(title, fontsize=10)
    for axes, effects in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        for row, (column, effect) in enumerate(effects.iterrows()):
            heights, edges = np.histogram(posterior.draws.iloc[:, column], 50)
            shape = gaussian_filter1d(heights / heights.max(), 1)
            axes.fill_between(
                (edges[1:] + edges[:-1]) / 2, row, row - 0.8 * shape, color=SKY, alpha=0.6, lw=0
            )
            colour = RED if effect["verdict"] == "credible" else BLUE
            axes.plot([effect["hdi_low"], effect["hdi_high"]], [row, row], color=colour, linewidth=2)
        axes.axvspan(-posterior.rope, posterior.rope, color=ORANGE, alpha=0.8, linewidth=0.5)
        labels = effects["effect"]
        label = "log odds"
        if (effects["kind"] == "difference by group").all() and len(posterior.sizes) == 2:
            first, second = posterior.sizes
            labels = labels.str.removesuffix(f") × ({second} - {first})").str[1:]
            label = f"log odds, {second} minus {first}"
        axes.set_yticks(range(len(effects)), labels, fontsize=8)
        axes.set(xlabel=label, ylim=(len(effects) - 0.5, -1))
    return figure


def _add_parameters(page: Page, results: SymptomResults) -> None:
    table = page.tables["symptoms/regressions.csv"] = results.regressions
    page.text(_regression_method(results))
    if len(doubtful := table["term"][table["undetermined"]].unique()):
        page.text(
            f"The data leave {listed(doubtful)} undetermined (†): the estimates mostly reflect the group's "
            "distribution and the other parameters, so do not interpret their slopes.",
            "warning",
        )
    for score, rows in table.groupby("score", sort=False):
        rows = rows.set_index(rows["term"] + np.where(rows["undetermined"], " †", ""))
        shown = {}
        for model, part in rows.groupby("model"):
            shown[model] = part["estimate"].map("{:z.3f}".format) + part["se"].map(" ({:.3f})".format)
            shown[f"p {model}"] = part["p"].map(p_text)
        caption = f"{score}: slopes, with standard errors; {rows['n'].iloc[0]:,} participants."
        page.table(pd.concat(shown, axis=1).rename_axis("term").reset_index(), caption=caption, numbers=shown)
    if pairs := results.logged_pair():
        caption = "Each participant's gamma and beta_mb, before and after the log transform."
        page.figure(_transform_figure(pairs), "gamma_beta_mb", caption)


@styled(STYLE)
def _transform_figure(pairs: list[tuple[pd.DataFrame, float]]) -> Figure:
    figure = new_figure(7, 3)
    for axes, (pair, r) in zip(figure.subplots(1, 2), pairs, strict=True):
        x, y = pair.columns
        axes.scatter(pair[x], pair[y], s=10, alpha=0.5, linewidth=0, rasterized=len(pair) > 2000)
        axes.set(xlabel=x, ylabel=y, title=f"r = {r:.2f}")
    return figure
