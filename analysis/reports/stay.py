"""Stay probabilities and response times as bars, with error bars and individuals."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from analysis.reports.page import BLUE, GREY, ORANGE, STYLE, new_figure, styled
from analysis.tables.ordering import ordered_levels

TRANSITION_COLOURS = {"common": BLUE, "rare": ORANGE}
BAR_WIDTH = 0.38
PANELS_IN_A_ROW = 5


def draw_bar(axes: Axes, place: float, values: pd.Series, colour: str) -> None:
    """The participants' mean; where there are several, its standard error and a dot for each."""
    if values.empty:
        return
    axes.bar(place, values.mean(), BAR_WIDTH * 0.95, color=colour, alpha=0.75)
    if len(values) > 1:
        spread = np.random.default_rng(0).uniform(-0.35, 0.35, len(values)) * BAR_WIDTH
        opacity = min(0.45, 3 / np.sqrt(len(values)))
        axes.plot(place + spread, values, ".", color="#333333", ms=4, mew=0, alpha=opacity, clip_on=False)
        axes.errorbar(place, values.mean(), values.sem(), color="black", capsize=4, lw=1.4, zorder=3)


def label_stay(axes: Axes) -> None:
    axes.set_xticks([0, 1], ["rewarded", "unrewarded"])
    axes.set(xlim=(-0.55, 1.55), ylim=(0, 1), ylabel="stay probability")


def draw_stay(axes: Axes, table: pd.DataFrame, legend: bool = True) -> None:
    """The four bars of a stay table: rewarded or not, after a common or a rare transition."""
    for place, reward in enumerate((1, 0)):
        for side, (transition, colour) in zip((-0.5, 0.5), TRANSITION_COLOURS.items(), strict=True):
            cell = table[(table["reward"] == reward) & (table["transition"] == transition)]
            draw_bar(axes, place + side * BAR_WIDTH, cell["stay"], colour)
    label_stay(axes)
    if legend:
        axes.legend(handles=transition_key(), ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.1))


def transition_key() -> list[Patch]:
    return [Patch(color=colour, alpha=0.75, label=name) for name, colour in TRANSITION_COLOURS.items()]


def in_order(values: pd.Series) -> list:
    """A column's levels as figures show them: sessions in time, and neutral pictures first."""
    if values.name == "session":
        return ordered_levels(values.unique())
    return sorted(values.dropna().unique(), key=lambda level: (level != "neutral", level))


def level_name(column: str, level: object) -> str:
    return f"{column} {level}" if column in ("lag", "session") else str(level)


def panels_of(table: pd.DataFrame, columns: list[str]) -> list[tuple[list[str], pd.DataFrame]]:
    """The names and the rows of every combination of the columns' levels. The last column runs fastest."""
    panels: list[tuple[list[str], pd.DataFrame]] = [([], table)]
    for column in columns:
        panels = [
            ([*names, level_name(column, level)], part[part[column] == level])
            for names, part in panels
            for level in in_order(table[column])
        ]
    return panels


@styled(STYLE)
def stay_figure(table: pd.DataFrame, *by: str) -> Figure:
    """A panel for each level of `by`; with two columns, the first one's levels are the rows.

    A table without transitions, as at the second stage, gets two bars.
    """
    panels = panels_of(table, list(by))
    columns = min(table[by[-1]].nunique(), PANELS_IN_A_ROW) if by else 1
    rows = math.ceil(len(panels) / columns)
    figure = new_figure(min(9, 1 + 2.7 * columns), 0.3 + 3 * rows)
    for index, (names, part) in enumerate(panels):
        axes = figure.add_subplot(rows, columns, index + 1)
        if "transition" in table:
            draw_stay(axes, part, legend=False)
        else:
            for place, reward in enumerate((1, 0)):
                draw_bar(axes, place, part.loc[part["reward"] == reward, "stay"], BLUE)
            label_stay(axes)
        size = f"n = {part['participant'].nunique():,}"
        axes.set_title("\n".join([*names, size]), pad=8)
        if index % columns:
            axes.set(ylabel="", yticklabels=[])
    if "transition" in table:
        figure.legend(handles=transition_key(), ncols=2, loc="outside lower center")
    return figure


@styled(STYLE)
def rt_figure(table: pd.DataFrame) -> Figure:
    figure = new_figure(3.7, 2.8)
    axes = figure.add_subplot(xticks=[0, 1, 2], xlabel="lag", ylabel="response time (s)")
    for lag in range(3):
        draw_bar(axes, lag, table.loc[table["lag"] == lag, "rt"], BLUE)
    return figure


@styled(STYLE)
def slowing_figure(table: pd.DataFrame) -> Figure:
    """A bar for each group and session that the table has."""
    bars = panels_of(table.dropna(subset="slowing"), [name for name in ("group", "session") if name in table])
    figure = new_figure(min(9, 2.4 + 0.9 * len(bars)), 3.2)
    axes = figure.add_subplot(xlim=(-0.55, len(bars) - 0.45), ylabel="slowing after a rare transition (s)")
    labels = []
    for place, (names, part) in enumerate(bars):
        draw_bar(axes, place, part["slowing"], BLUE)
        labels.append("\n".join([*names, f"n = {len(part):,}"]))
    axes.set_xticks(range(len(bars)), labels, rotation=90 if len(bars) > 10 else 0)
    axes.axhline(0, color=GREY, lw=0.8)
    return figure
