"""The figures of a pilot's report."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from analysis.reports.page import BLUE, COLOURS, GREY, STYLE, new_figure, panels, styled

# The most that is shown of each. The tables hold everything.
DRAWN = 4  # designs
CURVES = 12
RANKED = 25
POINTS = 1000


def captioned(table: pd.DataFrame, keys: list[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each part, named by those of the keys that differ between parts."""
    named = [key for key in keys if table[key].nunique() > 1] or keys[:1]
    for _, part in table.groupby(keys, sort=False):
        first = part.iloc[0]
        labels = [f"n={first[key]}" if key == "n" else first[key] for key in named]
        yield ", ".join(labels), part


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
    down = math.ceil(len(parts) / across)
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
    curves = islice(captioned(planned, ["design", "model"]), CURVES)
    for number, (label, part) in enumerate(curves):
        look = {"ms": 4, "lw": 1.2, "elinewidth": 0.7, "capsize": 2, "label": label}
        look["color"] = COLOURS[number % len(COLOURS)]
        look["marker"] = "o" if number < len(COLOURS) else "s"
        below = part["power"] - part["low"]
        above = part["high"] - part["power"]
        hours = part["n"] * part["minutes"] / 60
        by_people.errorbar(part["n"], part["power"], (below, above), **look)
        by_hours.errorbar(hours, part["power"], (below, above), **look)
    for axes, name in [(by_people, "participants recruited"), (by_hours, "hours of participants' time")]:
        for level in (0.05, 0.8):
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
