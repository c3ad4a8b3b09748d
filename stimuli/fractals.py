"""Fractals that are easy to tell apart: any six in a row differ in symmetry, outline and hue."""

import colorsys
from dataclasses import dataclass

import numpy as np
from PIL import Image

from stimuli.sprites import OVERSAMPLE, Canvas, Sprite

TILE = "#121214"
SYMMETRIES = (3, 6, 4, 8, 5, 2)
GOLDEN_TURN = 0.381966  # successive hues stay as far apart as they can
# Each layer's (radius, turn of hue, saturation, brightness), from the outside in.
LAYERS = ((0.92, 0, 0.8, 0.95), (0.66, 0.07, 0.95, 0.45), (0.46, 0.12, 0.3, 1.0), (0.22, 0.5, 0.85, 0.8))


def outline(rng: np.random.Generator, symmetry: int, depth: int) -> np.ndarray:
    """A regular polygon whose edges' midpoints are pushed in or out, again and again."""
    points = 1j * np.exp(2j * np.pi * np.arange(symmetry) / symmetry)
    for level in range(depth):
        edges = np.roll(points, -1) - points
        push = rng.uniform(0.18, 0.5) * (1 if symmetry == 2 and level == 0 else rng.choice([-1, 1]))
        points = np.column_stack([points, points + edges * (0.5 - 1j * push)]).ravel()
    return points / np.abs(points).max()


@dataclass(frozen=True)
class Fractal(Sprite):
    index: int
    size: float

    def render(self, canvas: Canvas) -> Image.Image:
        image, pen = canvas.sheet(self.size, self.size, TILE)
        half = image.width / 2
        pen.rounded_rectangle((0, 0, image.width - 1, image.width - 1), 0.12 * half, TILE)
        rng = np.random.default_rng([7, self.index])
        symmetry = SYMMETRIES[self.index % len(SYMMETRIES)]
        for radius, turn, saturation, brightness in LAYERS:
            red, green, blue = colorsys.hsv_to_rgb(
                (self.index * GOLDEN_TURN + turn) % 1, saturation, brightness
            )
            # The fullest of a few tries, so that no fractal is a thin scribble.
            tries = [outline(rng, symmetry, depth=3 + (symmetry < 5)) for _ in range(4)]
            points = radius * half * max(tries, key=lambda z: (z.conj() * np.roll(z, -1)).imag.sum())
            colour = (int(255 * red), int(255 * green), int(255 * blue))
            pen.polygon([(half + z.real, half - z.imag) for z in points], colour)
        return image.reduce(OVERSAMPLE)
