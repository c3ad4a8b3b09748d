"""Fractals that are easy to tell apart: any six in a row differ in outline as well as in hue."""

import colorsys
from dataclasses import dataclass

import numpy as np
from PIL import Image

from stimuli.sprites import OVERSAMPLE, Canvas, Sprite

TILE = "#121214"
# (corners, first push, turn): a triangle, a six-pointed star, a square, a disc, a five-pointed star, a cross.
SILHOUETTES = ((3, 0.04, 0), (6, -0.42, 0), (4, 0.02, 0.5), (8, 0.22, 0), (5, -0.36, 0.5), (4, -0.22, 0))
GOLDEN_TURN = 0.381966  # successive hues stay as far apart as they can
# Each layer's (radius, turn of hue, saturation, brightness), from the outside in.
LAYERS = ((0.86, 0, 0.75, 0.95), (0.62, 0.07, 0.95, 0.45), (0.42, 0.12, 0.3, 1.0), (0.2, 0.5, 0.85, 0.8))


def outline(rng: np.random.Generator, corners: int, first_push: float, turn: float) -> np.ndarray:
    """A regular polygon whose edges' midpoints are pushed in or out, again and again."""
    # Points are complex numbers, so that multiplying by 1j turns them by a right angle.
    points = -1j * np.exp(2j * np.pi * (np.arange(corners) + turn) / corners)
    pushes = [first_push]
    for most in (0.14, 0.35, 0.5):
        pushes.append(rng.uniform(0.08, most) * rng.choice([-1, 1]))
    for push in pushes:
        edges = np.roll(points, -1) - points
        midpoints = points + edges * (0.5 - 1j * push)
        points = np.column_stack([points, midpoints]).ravel()
    return points / max(np.abs(points.real).max(), np.abs(points.imag).max())


@dataclass(frozen=True)
class Fractal(Sprite):
    index: int
    size: float

    def render(self, canvas: Canvas) -> Image.Image:
        image, pen = canvas.sheet(self.size, self.size, TILE)
        half = image.width / 2
        pen.rounded_rectangle((0, 0, image.width - 1, image.width - 1), 0.12 * half, TILE)
        rng = np.random.default_rng([7, self.index])
        silhouette = SILHOUETTES[self.index % len(SILHOUETTES)]
        for radius, turn, saturation, brightness in LAYERS:
            red, green, blue = colorsys.hsv_to_rgb(
                (self.index * GOLDEN_TURN + turn) % 1, saturation, brightness
            )
            points = radius * half * outline(rng, *silhouette)
            colour = (int(255 * red), int(255 * green), int(255 * blue))
            pen.polygon([(half + z.real, half - z.imag) for z in points], colour)
        return image.reduce(OVERSAMPLE)
