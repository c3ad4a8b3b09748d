"""Numerical Stroop load (Otto et al. 2013, Experiment 1): its settings and its schedule."""

from collections.abc import Iterator
from functools import cache
from itertools import chain, starmap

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


@cache
def lag_changes(stretch: tuple[int, ...]) -> list[list[int]]:
    """[load of five trials, as bits][lag]: how the lag's count changes when the middle trial's load does."""
    load = np.arange(32)[:, None] >> np.arange(5) & 1
    flipped, kept = (
        lags(x, np.array(stretch))[..., None] == (0, 1, 2) for x in (load ^ (0, 0, 1, 0, 0), load)
    )
    return (flipped.sum(axis=1) - kept.sum(axis=1)).tolist()


def search_load(
    rng: np.random.Generator, stretch: np.ndarray, people: int, loaded: int, per_lag: int
) -> Iterator[tuple[list[int], bool]]:
    """For each person, swap trials at random, keeping swaps that are no worse, until each lag occurs
    `per_lag` times. Yields the load, and whether that was reached."""
    trials = len(stretch)
    padded = np.pad(stretch, 2, constant_values=(stretch[0] - 1, stretch[-1] + 1))
    around = np.lib.stride_tricks.sliding_window_view(padded, 5)
    changes = [lag_changes(tuple(five)) for five in np.sign(around - stretch[:, None]).tolist()]
    for _ in range(people):
        start = rng.permutation(np.arange(trials) < loaded)
        load = start.astype(int).tolist()
        bits = int.from_bytes(np.packbits(start, bitorder="little"), "little") << 2  # trial t is bit t + 2
        off0, off1, off2 = ((lags(start, stretch)[:, None] == (0, 1, 2)).sum(axis=0) - per_lag).tolist()
        error = abs(off0) + abs(off1) + abs(off2)
        rounds = (rng.integers(trials, size=(trials, 2)).T.tolist() for _ in range(SWAPS_PER_TRIAL))
        for one, other in chain.from_iterable(starmap(zip, rounds)):
            if error == 0:
                break
            if load[one] != load[other]:
                a0, a1, a2 = changes[one][bits >> one & 31]
                half_swapped = bits ^ (4 << one)
                b0, b1, b2 = changes[other][half_swapped >> other & 31]
                if (tried := abs(off0 + a0 + b0) + abs(off1 + a1 + b1) + abs(off2 + a2 + b2)) <= error:
                    off0, off1, off2, error = off0 + a0 + b0, off1 + a1 + b1, off2 + a2 + b2, tried
                    load[one], load[other], bits = load[other], load[one], half_swapped ^ (4 << other)
        yield load, error == 0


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
        searches = search_load(rng, layout.stretch, people, loaded, required or trials // 6)
        for person, (order, exact) in enumerate(searches):
            load[person] = order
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
