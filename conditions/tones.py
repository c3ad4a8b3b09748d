"""Tone counting (Otto et al. 2013, Experiment 2): its settings and its schedule."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from conditions.settings import Addition, Drawn, Layout, Seconds, Share, setting

SILENT, LOW, HIGH = 0, 1, 2


class Tones(Addition):
    """High and low tones, of which the participant counts the high ones."""

    groups: list[str] = setting([], "The groups that hear tones. Empty means everyone.")
    slot: Seconds = setting(0.25, "Seconds in a slot. A tone starts when its slot does.", paper=True)
    first_slot: int = setting(2, "The first slot that may hold a tone, from 1.", paper=True, ge=1)
    last_slot: int = setting(5, "The last slot that may hold a tone.", paper=True, ge=1)
    slots_of: Literal["stage", "trial"] = setting(
        "stage",
        'Slots count within each "stage", or on through the "trial". The paper gives both slots 2 to 5 '
        "of a stage and slots 3 to 10 of the trial.",
    )
    fewest: int = setting(1, "The fewest tones.", paper=True, ge=0)
    most: int = setting(4, "The most tones; each number is equally likely.", paper=True, ge=1)
    number_per: Literal["trial", "stage"] = setting(
        "trial", 'That number is drawn for each "trial" or each "stage". The paper allows either reading.'
    )
    high_hz: float = setting(1000, "The high pitch.", paper=True, ge=50, le=16000)
    low_hz: float = setting(500, "The low pitch.", paper=True, ge=50, le=16000)
    duration: Seconds = setting(0.1, "Seconds that a tone lasts.")
    ramp: float = setting(0.005, "Seconds over which it fades in, and out.", ge=0)
    block: int = setting(50, "Trials between counts.", paper=True, ge=1)
    high_share_min: Share = setting(0.3, "A block's share of high tones is drawn from here...", paper=True)
    high_share_max: Share = setting(0.7, "...to here.", paper=True)
    sound_check: int = setting(6, "Tones to tell apart, without a mistake, before the task.", ge=0, le=100)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        for low, high in [
            ("first_slot", "last_slot"),
            ("fewest", "most"),
            ("high_share_min", "high_share_max"),
            ("duration", "slot"),
        ]:
            if getattr(self, low) > getattr(self, high):
                raise ValueError(f"tones.{low} is above tones.{high}. Lower the one or raise the other")
        if self.low_hz >= self.high_hz:
            raise ValueError("tones.low_hz must be below tones.high_hz")
        if 2 * self.ramp > self.duration:
            raise ValueError("tones.ramp must be at most half of tones.duration")
        return self

    def open_slots(self, response_window: float) -> np.ndarray:
        """[stage, slot]: where a tone may start."""
        slots = int(response_window / self.slot + 1e-9)
        number = np.arange(1, slots + 1) + np.array([[0], [slots if self.slots_of == "trial" else 0]])
        if self.last_slot > number.max(initial=0):
            raise ValueError(
                f"tones.last_slot = {self.last_slot}, but a {self.slots_of} has {number.max(initial=0)} "
                "slots. Lower it, or raise timing.response_window"
            )
        is_open = (self.first_slot <= number) & (number <= self.last_slot)
        room = is_open.sum() if self.number_per == "trial" else is_open.sum(axis=1).min()
        if self.most > room:
            raise ValueError(f"tones.most = {self.most}, but a {self.number_per} has {room} slots. Lower it")
        return is_open

    def block_starts(self, trials: int) -> list[int]:
        return list(range(self.block, trials, self.block))

    def draw(self, rng: np.random.Generator, layout: Layout) -> Drawn:
        people, trials = layout.rare.shape
        is_open = self.open_slots(layout.response_window)
        block = np.arange(trials) // self.block
        high_share = rng.uniform(self.high_share_min, self.high_share_max, (people, block[-1] + 1))[:, block]
        hears = np.isin(layout.group, self.groups) | (not self.groups)

        tones = np.zeros((people, trials, *is_open.shape), np.int8)
        for stages in [(1, 1)] if self.number_per == "trial" else [(1, 0), (0, 1)]:
            pool = is_open & np.array(stages, bool)[:, None]
            number = rng.integers(self.fewest, self.most + 1, (people, trials, 1)) * hears[:, None, None]
            sounds = rng.permuted(np.arange(pool.sum()) < number, axis=-1)
            high = rng.random(sounds.shape, np.float32) < high_share[..., None]
            tones[:, :, pool] = sounds * np.where(high, np.int8(HIGH), np.int8(LOW))
        return Drawn(
            columns={
                "tone_block": np.broadcast_to(block + 1, (people, trials)),
                "tones_high": (tones == HIGH).sum(axis=(2, 3)),
                "tones_low": (tones == LOW).sum(axis=(2, 3)),
            },
            details={"tones": tones, "counts_tones": np.broadcast_to(hears[:, None], (people, trials))},
        )
