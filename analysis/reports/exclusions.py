"""The report's account of who was left out, and why."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis.reports.page import BLUE, RED, STYLE, Page, new_figure, styled
from analysis.results.exclusions import counts_by_reason, reasons_by_person
from analysis.selection import Selection
from analysis.selection.exclusions import (
    FLAGGED,
    NOT_COMPUTED,
    RULE_LABELS,
    RULES,
    describe_value,
)
from conditions.errors import listed


def add_exclusions(page: Page, selection: Selection) -> None:
    table = selection.exclusions
    everyone = len(selection.dataset.participants)
    page.tables["exclusions.csv"] = table
    page.heading("Participants and exclusions")
    rules = (
        f"The exclusion set was {selection.rule_set}." if selection.rules else "No exclusion rules applied."
    )
    page.text(f"Of {everyone:,} participants, {len(selection.participants):,} were analysed. {rules}")
    for note in [*selection.dataset.notes, *selection.notes]:
        page.text(note, "warning")
    for (rule, note), rows in table[table["rule"].isin(RULES)].groupby(["rule", "note"]):
        if note.startswith((NOT_COMPUTED, FLAGGED)):
            who = "everyone" if len(rows) == everyone else listed(rows["participant"], 30)
            page.text(f"{RULE_LABELS[rule]} ({who}). {note} Nobody was excluded for that.", "warning")
    if table.empty:
        return
    counts = counts_by_reason(table)
    if len(counts):
        page.table(counts, caption="How many were left out for each reason. One person may have several.")
    why = reasons_by_person(table)
    if len(why):
        page.table(why, caption="Who was excluded, and why.", folded=len(why) > 20)
    measured = table.dropna(subset="value")
    if len(measured):
        caption = "Everyone's value against each rule. The line is the threshold; red is excluded."
        page.figure(_figure(measured), "exclusions", caption)
        values = table[table["rule"].isin(RULES)]
        shown = values.assign(value=[_cell(*row) for row in values[["rule", "value", "excluded"]].to_numpy()])
        wide = shown.pivot(index="participant", columns="rule", values="value").rename(columns=RULE_LABELS)
        page.table(wide.reset_index(), caption="Every participant's value against every rule.", folded=True)


def _cell(rule: str, value: float, excluded: bool) -> str:
    shown = describe_value(rule, value) or "none"
    return f"{shown} (excluded)" if excluded else shown


def _bin_edges(values: pd.Series, threshold: float) -> np.ndarray:
    """About 20 bins, laid out from the threshold so that none lies across it."""
    low = min(values.min(), threshold)
    high = max(values.max(), threshold)
    width = (high - low) / 20 or 0.05
    are_counts = (values % 1 == 0).all() and high > 1
    if are_counts:
        width = np.ceil(width)
    steps = np.arange(np.floor((low - threshold) / width) - 1, (high - threshold) / width + 2)
    edges = threshold + steps * width
    return edges + 0.5 if are_counts else edges


@styled(STYLE)
def _figure(measured: pd.DataFrame) -> Figure:
    by_rule = measured.groupby("rule", sort=False)
    figure = new_figure(min(9, 3 * len(by_rule)), 2.2)
    panels = figure.subplots(1, len(by_rule), squeeze=False)[0]
    for axes, (rule, rows) in zip(panels, by_rule, strict=True):
        threshold = rows["threshold"].iloc[0]
        kept = rows["value"][~rows["excluded"]]
        excluded = rows["value"][rows["excluded"]]
        axes.hist([kept, excluded], _bin_edges(rows["value"], threshold), stacked=True, color=[BLUE, RED])
        axes.axvline(threshold, color="black", linewidth=1)
        axes.set_xlabel(RULE_LABELS[rule])
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        if RULES[rule].share:
            axes.xaxis.set_major_formatter(lambda value, _: f"{100 * value:.3g}%")
    panels[0].set_ylabel("participants")
    return figure
