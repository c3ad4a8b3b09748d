"""The frame grid. Every flip aims at an absolute frame, so that a late one never moves those after it."""

import math

import numpy as np

from experiment.rigs.rig import Rig

UNSYNCED_RATE = 60  # the grid that is kept by the clock alone
FASTEST_SCREEN = 600
ON_GRID = 0.15  # frames; a flip further off says nothing about where the grid lies


def measure_period(rig: Rig, frames: int) -> tuple[float, bool]:
    """The seconds between flips, and whether it is vertical sync that spaces them."""
    rough = float(np.median(np.diff([rig.flip() for _ in range(12)][3:])))
    if rough < 1 / FASTEST_SCREEN:
        return rough, False
    # Slow drawing also gives even intervals, but only vertical sync keeps them when we dawdle.
    stamps = [rig.flip()]
    for frame in range(frames):
        rig.sleep_until(stamps[-1] + rough * (0.25 + frame % 4 / 12))
        stamps.append(rig.flip())
    steps = np.diff(stamps) / rough
    if np.mean(np.abs(steps - np.rint(steps)) < ON_GRID) < 0.7:
        return rough, False
    times, counts = np.array(stamps[1:]) - stamps[0], np.maximum(1, np.rint(steps)).cumsum()
    half = frames // 2
    return float(np.median((times[-half:] - times[:half]) / (counts[-half:] - counts[:half]))), True


class FrameGrid:
    def __init__(self, rig: Rig, frames: int = 24) -> None:
        self.rig = rig
        measured, self.synced = measure_period(rig, frames)
        self.period = measured if self.synced else 1 / UNSYNCED_RATE
        self.rate = round(1 / self.period, 2)  # durations are rounded by this, however the period is refined
        # With sync, a flip is asked for during the frame before; without, as early as it takes.
        self.lead = 0.6 * self.period if self.synced else min(measured, self.period / 2)
        self.baseline = frames  # over how many frames the period has been measured
        self.first = self.anchor = (0, rig.now())  # a frame, and its time

    def frames(self, seconds: float) -> int:
        return max(1, round(seconds * self.rate))

    def time_of(self, frame: float) -> float:
        return self.anchor[1] + (frame - self.anchor[0]) * self.period

    def next_frame(self) -> int:
        """The first that can still be reached."""
        return self.anchor[0] + math.ceil((self.rig.now() + self.lead - self.anchor[1]) / self.period)

    def restart(self) -> float:
        """Flip now, and call that frame 0."""
        self.first = self.anchor = (0, self.rig.flip())
        return self.anchor[1]

    def flip(self, frame: int) -> tuple[float, int]:
        """When it appeared, and by how many frames it was late."""
        planned = self.time_of(frame)
        self.rig.sleep_until(planned - self.lead)
        stamp = self.rig.flip()
        error = (stamp - planned) / self.period
        late = round(error)
        if self.synced:
            # No measured period is exact, so follow the screen's own phase.
            self.anchor = (frame, planned + max(-ON_GRID, min(ON_GRID, error - late)) * self.period)
            if abs(error) < ON_GRID and frame > self.baseline:
                self.baseline, self.period = frame, (stamp - self.first[1]) / frame
        return stamp, max(0, late)
