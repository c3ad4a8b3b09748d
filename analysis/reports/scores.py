"""The part of a report that leads: how model-based people were, what changed that, and how reliably."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.fitting import Fit
from analysis.models.scores import SCORES
from analysis.reports.page import BLUE, STYLE, Page, new_figure, styled
from analysis.reports.wording import p_text
from analysis.results.fits import score_means

MEANING = (
    "model_based is how much a reward's effect on repeating the first choice depends on the transition, and "
    "model_free is its effect whatever the transition. Both are in log odds, and are read from the fitted "
    "learner. A purely model-free learner has a model_based of 0."
)
MOST_DOTS = 400  # in one column of a figure


def with_interval(table: pd.DataFrame, column: str, digits: int = 3) -> list[str]:
    rows = table[[column, "low", "high"]].to_numpy(float)
    return [
        "" if np.isnan(value) else f"{value:z.{digits}f} [{low:z.{digits}f}, {high:z.{digits}f}]"
        for value, low, high in rows
    ]


def add_tests(page: Page, tests: pd.DataFrame, caption: str, folded: bool = False) -> None:
    """From rows of a fit's `differences`."""
    shown = {"difference [95% interval]": with_interval(tests, "difference"), "p": tests["p"].map(p_text)}
    labels = ["parameter", "contrast"]
    if tests["group"].nunique() > 2:
        labels.append("group")
    table = tests[labels].assign(**shown, n=tests["n"])
    page.table(table, caption=caption, folded=folded, numbers=shown)


def draw_cell(axes: Axes, place: int, people: pd.Series, mean: pd.Series) -> None:
    dots = people.dropna().head(MOST_DOTS)
    spread = np.random.default_rng(0).uniform(-0.2, 0.2, len(dots))
    axes.plot(place + spread, dots, "o", ms=3, mew=0, alpha=0.45, color=BLUE)
    axes.plot([place + 0.3] * 2, [mean["low"], mean["high"]], color="black", lw=1.5)
    axes.plot(place + 0.3, mean["mean"], "D", color="black", ms=4)


@styled(STYLE)
def score_figure(fit: Fit, means: pd.DataFrame) -> Figure:
    figure = new_figure(min(9, 4 + 0.7 * len(means)), 3)
    labels = [column for column in ("group", "session") if column in fit.cells]
    for axes, score in zip(figure.subplots(1, 2), SCORES, strict=True):
        cells = means[means["parameter"] == score]
        for place, (_, cell) in enumerate(cells.iterrows()):
            members = (fit.cells[labels] == cell[labels]).all(axis=1)
            draw_cell(axes, place, fit.participants.loc[members, score], cell)
        names = ["\n".join(cell) or "everyone" for cell in cells[labels].to_numpy().tolist()]
        axes.set_xticks(np.arange(len(cells)) + 0.1, names, rotation=90 if len(cells) > 6 else 0)
        axes.set(title=score, ylabel="log odds", xlim=(-0.5, len(cells) - 0.3))
        axes.axhline(0, color="black", lw=0.5)
    return figure


def add_scores(page: Page, fit: Fit) -> None:
    means = score_means(fit)
    if means.empty:
        return
    page.heading("How model-based, and how model-free")
    page.text(f"From the model {fit.model.name}. {MEANING}")
    if not fit.converged:
        page.text("The fit did not converge, so do not rely on these numbers.", "warning")
    caption = "Dots are participants' estimates. Diamonds are the means, with 95% intervals."
    page.figure(score_figure(fit, means), "scores", caption)
    shown = {"mean [95% interval]": with_interval(means, "mean")}
    table = means.filter(["parameter", "group", "session"]).assign(**shown)
    table = table.sort_values("parameter", kind="stable").rename(columns={"parameter": "score"})
    page.table(table, numbers=shown)

    tests = fit.differences
    of_scores = tests[tests["parameter"].isin(SCORES)]
    if len(of_scores):
        add_tests(page, of_scores, "Effects on the scores. A number's effect is that of one SD of it.")
    for note in fit.score_notes:
        page.text(note, "warning")
    if len(tests):
        page.text(count_of_tests(tests))


def count_of_tests(tests: pd.DataFrame) -> str:
    of_scores = tests["parameter"].isin(SCORES).sum()
    text = (
        f"This model has {len(tests):,} tests: {of_scores:,} of the two scores, and "
        f"{len(tests) - of_scores:,} more below. None is corrected for their number, so with no true effect "
        "about 1 in 20 would have p < .05."
    )
    own_fits = tests[tests["term"] == "questionnaire"]
    if len(own_fits):
        text += (
            f" {len(own_fits):,} of them are of {', '.join(own_fits['contrast'].unique())}. Each such column "
            "was tested in a fit of its own, beside the other terms, among the people who have it."
        )
    return text


def add_reliability(page: Page, table: pd.DataFrame, fit: Fit) -> None:
    page.tables["reliability.csv"] = table
    page.heading("Reliability")
    if table["estimate"].isna().all():
        page.text("There are too few participants to tell.")
        return
    texts = table.assign(text=with_interval(table, "estimate", 2))
    wide = texts.pivot_table("text", "measure", "kind", aggfunc="first", sort=False)
    wide.index = [f"{name} (undetermined)" if name in fit.undetermined else name for name in wide.index]
    caption = (
        f"Correlations over people under {fit.model.name}, with 95% intervals. split-half is between the "
        "halves of a session, fitted apart; a whole session is more reliable than that."
    )
    if "retest" in wide:
        caption += " retest is between two visits, fitted apart."
    if "stability" in wide:
        caption += " stability is what retest would be if each visit were measured without error."
    if fit.undetermined:
        caption += " An undetermined parameter can agree only by leaning on the others."
    page.table(wide.rename_axis("measure").reset_index(), caption=caption, numbers=list(wide))
