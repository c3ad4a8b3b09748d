"""Numerical Stroop load (Otto et al. 2013, Experiment 1): its settings and its schedule."""

import numpy as np

from conditions.errors import UserError
from conditions.settings import Addition, Drawn, Layout, Seconds, setting

NO_LAG = -1
# The lag for each pattern of load over (two back, one back, this trial), read as a binary number.
LAG_OF_PATTERN = (NO_LAG, 0, 1, NO_LAG, 2, NO_LAG, NO_LAG, NO_LAG)
# (asks for size, correct side, congruent). Each pair is complementary, so any even count is balanced.
PROBES = np.array([(0, 0, 0), (1, 1, 1), (0, 1, 1), (1, 0, 0), (1, 0, 1), (0, 1, 0), (1, 1, 0), (0, 0, 1)])
SWAPS_PER_TRIAL = 300  # a search needs about 3; this many means that there is no such schedule


def lags(load: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """Each trial's lag along the last axis; NaN where it has none, or its window spans two stretches."""
    pattern = 4 * load[..., :-2] + 2 * load[..., 1:-1] + load[..., 2:]
    lag = np.full(load.shape, float(NO_LAG))
    lag[..., 2:] = np.where(stretch[:-2] == stretch[2:], np.take(LAG_OF_PATTERN, pattern), NO_LAG)
    return np.where(lag == NO_LAG, np.nan, lag)


def search_load(
    rng: np.random.Generator, stretch: np.ndarray, loaded: int, per_lag: int
) -> tuple[list[int], bool]:
    """Swap trials at random, keeping swaps that are no worse, until each lag occurs `per_lag` times."""
    trials = len(stretch)
    load = rng.permutation(np.arange(trials) < loaded).astype(int).tolist()
    whole = [bool(t >= 2 and stretch[t - 2] == stretch[t]) for t in range(trials)] + [False, False]
    counts = [0, 0, 0, 0]  # the last gathers NO_LAG

    def tally(ends: range, sign: int) -> None:
        for t in ends:
            if whole[t]:
                counts[LAG_OF_PATTERN[4 * load[t - 2] + 2 * load[t - 1] + load[t]]] += sign

    def swap(pair: list[int]) -> int:
        for t in pair:
            tally(range(t, t + 3), -1)
            load[t] ^= 1
            tally(range(t, t + 3), 1)
        return sum(abs(count - per_lag) for count in counts[:3])

    tally(range(trials), 1)
    error = swap([])
    for _ in range(SWAPS_PER_TRIAL):
        for pair in rng.integers(trials, size=(trials, 2)).tolist():
            if error == 0:
                return load, True
            if load[pair[0]] != load[pair[1]]:
                tried = swap(pair)
                error = tried if tried <= error else swap(pair)
    return load, error == 0


class Stroop(Addition):
    """Numerical Stroop load on some of the trials."""

    share: float = setting(0.5, "The share of trials that carry load.", gt=0, le=1)
    per_lag: int = setting(
        0, "Trials of each lag (0, 1, 2), exactly. 0 aims at a sixth of the trials: 50 of 300.", ge=0
    )
    cue: Seconds = setting(1.0, "Seconds for the cue that says which kind of trial comes.")
    digits: Seconds = setting(0.2, "Seconds for the digits beside the first stage.")
    mask: Seconds = setting(0.2, "Seconds for the mask that follows them.")
    probe: Seconds = setting(1.0, "Seconds to answer VALUE or SIZE.")
    feedback: Seconds = setting(1.0, "Seconds for the feedback on that answer.")

    def draw(self, rng: np.random.Generator, layout: Layout) -> Drawn:
        people, trials = layout.rare.shape
        loaded = round(self.share * trials)
        required = 0 if layout.practice else self.per_lag
        load = np.empty((people, trials), np.int8)
        for person in range(people):
            load[person], exact = search_load(rng, layout.stretch, loaded, required or trials // 6)
            if required and not exact:
                raise UserError(
                    f"stroop.per_lag = {required}: no order of {trials} trials, {loaded} with load, gives "
                    "that many of each lag. Set it to 0, or nearer to a sixth of the trials."
                )

        kinds = np.zeros((people, trials), int)
        kinds[load == 1] = rng.permuted(np.tile(np.arange(loaded) % len(PROBES), (people, 1)), axis=1).ravel()
        asks_size, correct_side, congruent = np.moveaxis(PROBES[kinds], -1, 0)
        other_side = np.where(congruent, correct_side, 1 - correct_side)
        first = rng.integers(1, 10, (people, trials))
        second = (first + rng.integers(0, 8, (people, trials))) % 9 + 1
        ascending = np.sort(np.stack([first, second], axis=-1))
        higher_side = np.where(asks_size, other_side, correct_side)
        return Drawn(
            columns={"load": load, "lag": lags(load, layout.stretch)},
            details={
                "probe": np.where(asks_size, "size", "value"),
                "probe_side": correct_side,
                "digits": np.where(higher_side[..., None], ascending, ascending[..., ::-1]),
                "bigger_side": np.where(asks_size, correct_side, other_side),
            },
        )
