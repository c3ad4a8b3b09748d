"""Stay probabilities as bars, with error bars and individuals."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from analysis.reports.page import BLUE, ORANGE, STYLE, new_figure, styled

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


@styled(STYLE)
def stay_figure(table: pd.DataFrame, by: str = "") -> Figure:
    """A panel for each level of `by`. A table without transitions, as at the second stage, gets two bars."""
    panels = list(table.groupby(by)) if by else [("", table)]
    panels.sort(key=lambda panel: panel[0] != "neutral")
    columns = min(len(panels), PANELS_IN_A_ROW)
    rows = -(-len(panels) // columns)
    figure = new_figure(min(9, 1 + 2.7 * columns), 0.3 + 3 * rows)
    for index, (level, part) in enumerate(panels):
        axes = figure.add_subplot(rows, columns, index + 1)
        if "transition" in table:
            draw_stay(axes, part, legend=False)
        else:
            for place, reward in enumerate((1, 0)):
                draw_bar(axes, place, part.loc[part["reward"] == reward, "stay"], BLUE)
            label_stay(axes)
        name = f"lag {level}" if by == "lag" else level
        size = f"n = {part['participant'].nunique():,}"
        axes.set_title(f"{name}\n{size}".strip(), pad=8)
        if index % columns:
            axes.set(ylabel="", yticklabels=[])
    if "transition" in table:
        figure.legend(handles=transition_key(), ncols=2, loc="outside lower center")
    return figure
