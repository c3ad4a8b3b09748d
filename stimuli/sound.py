"""Tones, placed by sample in one buffer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from conditions.tones import Tones


class Tone(NamedTuple):
    onset: float  # seconds from the buffer's start
    high: bool


def sine(hertz: float, settings: Tones, rate: int) -> np.ndarray:
    """With raised-cosine ramps, so that it starts and ends without a click."""
    time = np.arange(round(settings.duration * rate)) / rate
    wave = np.sin(2 * np.pi * hertz * time)
    if not settings.ramp:
        return wave
    from_nearer_end = np.minimum(time, time[::-1])
    through_ramp = np.minimum(1, from_nearer_end / settings.ramp)
    return wave * np.sin(np.pi / 2 * through_ramp) ** 2


def tone_buffer(tones: Sequence[Tone], settings: Tones, rate: int, volume: float) -> np.ndarray:
    """Mono samples, at `rate` a second."""
    low = volume * sine(settings.low_hz, settings, rate)
    high = volume * sine(settings.high_hz, settings, rate)
    starts = [round(tone.onset * rate) for tone in tones]
    buffer = np.zeros(max(starts) + len(high), np.float32)
    for start, tone in zip(starts, tones, strict=True):
        buffer[start : start + len(high)] = high if tone.high else low
    return buffer
