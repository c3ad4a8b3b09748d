"""Tones, placed by sample in one buffer."""

from collections.abc import Sequence

import numpy as np

from conditions.tones import Tones


def tone(hertz: float, settings: Tones, rate: int) -> np.ndarray:
    """A sine with raised-cosine ramps, so that it starts and ends without a click."""
    time = np.arange(round(settings.duration * rate)) / rate
    fade = np.minimum(1, np.minimum(time, time[::-1]) / settings.ramp) if settings.ramp else 1
    return np.sin(2 * np.pi * hertz * time) * np.sin(np.pi / 2 * fade) ** 2


def tone_buffer(tones: Sequence[tuple[float, bool]], settings: Tones, rate: int, volume: float) -> np.ndarray:
    """Mono samples for tones given as (onset in seconds, whether high)."""
    sounds = {False: tone(settings.low_hz, settings, rate), True: tone(settings.high_hz, settings, rate)}
    starts = [round(onset * rate) for onset, _ in tones]
    buffer = np.zeros(max(starts) + len(sounds[True]), np.float32)
    for start, (_, high) in zip(starts, tones, strict=True):
        buffer[start : start + len(sounds[high])] = volume * sounds[high]
    return buffer
