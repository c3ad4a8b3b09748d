"""Where things stand on the screen."""

from collections.abc import Sequence

from stimuli.fractals import TILE, Fractal
from stimuli.sprites import GREY, RED, STAGE_WIDTH, WHITE, Box, Coin, Cross, Mask, Scene, Text

# The main task's two states, then the practice's. Each pair differs in lightness as well as in hue.
STATE_COLOURS = ("#0072b2", "#e69f00", "#6a3d9a", "#b8e186")
CARD, CARD_X = 0.27, 0.17
EXAMPLE_FRACTALS = range(600, 606)  # for instructions: no task uses them
FIXATION = Text("+", size=0.06).at()
MISS = Cross().at()
BORDER = tuple(
    placed
    for sign in (-1, 1)
    for placed in Box(STAGE_WIDTH, 0.03, RED, corner=0).at(0, sign * 0.485)
    + Box(0.03, 1, RED, corner=0).at(sign * (STAGE_WIDTH / 2 - 0.015), 0)
)
DIGITS_X = 0.46
MASKS = Mask().at(-DIGITS_X) + Mask().at(DIGITS_X)


def pair(
    fractals: Sequence[int],
    colour: str = GREY,
    marked: int | None = None,
    x: float = 0,
    y: float = 0,
    scale: float = 1,
) -> Scene:
    """Two fractals, left then right, on a panel. `marked` is a side."""
    scene = Box(0.72 * scale, 0.38 * scale, colour).at(x, y)
    for side, fractal in enumerate(fractals):
        place = x + (2 * side - 1) * CARD_X * scale
        if side == marked:
            for margin, shade in [(0.054, TILE), (0.04, WHITE)]:  # rimmed, to stand out on a pale panel
                scene += Box((CARD + margin) * scale, (CARD + margin) * scale, shade, corner=0.03).at(
                    place, y
                )
        scene += Fractal(fractal, CARD * scale).at(place, y)
    return scene


def outcome(rewarded: bool, zero: str, x: float = 0, y: float = -0.32) -> Scene:
    return (Coin() if rewarded else Text(zero, size=0.15, height=0.24)).at(x, y)


def digits(values: Sequence[int], bigger_side: int, y: float = 0) -> Scene:
    return tuple(
        placed
        for side, value in enumerate(values)
        for placed in Text(str(value), size=0.16 if side == bigger_side else 0.08).at(
            (2 * side - 1) * DIGITS_X, y
        )
    )


def banner(text: str, colour: str = WHITE) -> Scene:
    return Text(text, size=0.07, colour=colour).at()


def hint(text: str) -> Scene:
    return Text(text, size=0.028, colour="#b8b8c0", height=0.09).at(0, -0.43)


def page(text: str, illustration: Scene = ()) -> Scene:
    """Text alone in the middle, or above an illustration that lies between y = 0.14 and y = -0.36."""
    if not illustration:
        return Text(text, height=0.72).at(0, 0.03)
    return Text(text, height=0.3).at(0, 0.31) + illustration


def options(left: str, right: str) -> Scene:
    return tuple(
        placed
        for x, text in [(-0.3, left), (0.3, right)]
        for placed in Box(0.52, 0.2, GREY).at(x, -0.08) + Text(text, width=0.47, height=0.18).at(x, -0.08)
    )
