"""The frame grid. Every flip aims at an absolute frame, so that a late one never moves those after it."""

import math
from typing import NamedTuple

import numpy as np

from experiment.rigs.rig import Rig

UNSYNCED_RATE = 60  # the grid that is kept by the clock alone
FASTEST_SCREEN = 600
ON_GRID = 0.15  # frames; a flip further off says nothing about where the grid lies


class Moment(NamedTuple):
    frame: int
    time: float


def measure_period(rig: Rig, frames: int) -> tuple[float, bool]:
    """The seconds between flips, and whether it is vertical sync that spaces them."""
    quick_flips = [rig.flip() for _ in range(12)]
    rough = float(np.median(np.diff(quick_flips[3:])))  # the first few only fill the buffers
    if rough < 1 / FASTEST_SCREEN:
        return rough, False

    # Slow drawing also gives even intervals, but only vertical sync keeps them when we dawdle.
    stamps = [rig.flip()]
    for frame in range(frames):
        dawdle = 0.25 + (frame % 4) / 12  # from a quarter to a half of a frame
        rig.sleep_until(stamps[-1] + rough * dawdle)
        stamps.append(rig.flip())
    steps = np.diff(stamps) / rough
    is_on_grid = np.abs(steps - np.rint(steps)) < ON_GRID
    if is_on_grid.mean() < 0.7:
        return rough, False

    # Each flip is compared with the one half the run later, so that a stamp's jitter counts for little.
    times = np.array(stamps[1:]) - stamps[0]
    frame_numbers = np.maximum(1, np.rint(steps)).cumsum()
    half = frames // 2
    periods = (times[-half:] - times[:half]) / (frame_numbers[-half:] - frame_numbers[:half])
    return float(np.median(periods)), True


class FrameGrid:
    def __init__(self, rig: Rig, frames: int = 24) -> None:
        self.rig = rig
        measured, self.synced = measure_period(rig, frames)
        self.period = measured if self.synced else 1 / UNSYNCED_RATE
        self.rate = round(1 / self.period, 2)  # durations are rounded by this, however the period is refined
        # With sync, a flip is asked for during the frame before; without, as early as it takes.
        self.lead = 0.6 * self.period if self.synced else min(measured, self.period / 2)
        self.baseline = frames  # over how many frames the period has been measured
        self.time_of_frame_0 = rig.now()
        self.anchor = Moment(0, self.time_of_frame_0)  # from which the other frames' times are reckoned

    def frames(self, seconds: float) -> int:
        return max(1, round(seconds * self.rate))

    def time_of(self, frame: float) -> float:
        return self.anchor.time + (frame - self.anchor.frame) * self.period

    def next_frame(self) -> int:
        """The first that can still be reached."""
        since_anchor = self.rig.now() + self.lead - self.anchor.time
        return self.anchor.frame + math.ceil(since_anchor / self.period)

    def restart(self) -> float:
        """Flip now, and call that frame 0."""
        self.time_of_frame_0 = self.rig.flip()
        self.anchor = Moment(0, self.time_of_frame_0)
        return self.time_of_frame_0

    def flip(self, frame: int) -> tuple[float, int]:
        """When it appeared, and by how many frames it was late."""
        planned = self.time_of(frame)
        self.rig.sleep_until(planned - self.lead)
        stamp = self.rig.flip()
        error = (stamp - planned) / self.period  # in frames
        late = round(error)
        if self.synced:
            # No measured period is exact, so follow the screen's own phase, a little at a time.
            drift = max(-ON_GRID, min(ON_GRID, error - late))
            self.anchor = Moment(frame, planned + drift * self.period)
            if abs(error) < ON_GRID and frame > self.baseline:  # a longer run gives a better period
                self.baseline = frame
                self.period = (stamp - self.time_of_frame_0) / frame
        return stamp, max(0, late)
