"""The lag of a trial under Stroop load, and the search for an order that has each lag equally often."""

from collections.abc import Iterator
from functools import cache

import numpy as np

NO_LAG = -1
# The lag for each pattern of load over (two back, one back, this trial), read as a binary number.
LAG_OF_PATTERN = (NO_LAG, 0, 1, NO_LAG, 2, NO_LAG, NO_LAG, NO_LAG)
SWAPS_PER_TRIAL = 300  # a search needs about 3; this many means that there is no such schedule
# A trial's load bears on the lags within its window: itself, and the two trials on either side.
WINDOW = 5
WHOLE_WINDOW = 0b11111  # a window's load is kept as a binary number, with its first trial in the lowest bit
MIDDLE = 0b00100


def lags(load: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """Each trial's lag along the last axis; NaN where it has none, or its three trials span two stretches."""
    pattern = 4 * load[..., :-2] + 2 * load[..., 1:-1] + load[..., 2:]
    in_one_stretch = stretch[:-2] == stretch[2:]
    lag = np.full(load.shape, float(NO_LAG))
    lag[..., 2:] = np.where(in_one_stretch, np.take(LAG_OF_PATTERN, pattern), NO_LAG)
    return np.where(lag == NO_LAG, np.nan, lag)


def count_lags(load: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """How many trials have lag 0, 1 and 2."""
    return (lags(load, stretch)[..., None] == (0, 1, 2)).sum(axis=-2)


@cache
def lag_changes(stretch: tuple[int, ...]) -> list[list[int]]:
    """[a window's load][lag]: how that lag's count changes when the middle trial's load does."""
    numbers = np.arange(WHOLE_WINDOW + 1)[:, None]
    before = (numbers >> np.arange(WINDOW)) & 1  # each number's five bits
    after = ((numbers ^ MIDDLE) >> np.arange(WINDOW)) & 1
    return (count_lags(after, np.array(stretch)) - count_lags(before, np.array(stretch))).tolist()


def random_pairs(rng: np.random.Generator, trials: int) -> Iterator[tuple[int, int]]:
    for _ in range(SWAPS_PER_TRIAL):
        ones, others = rng.integers(trials, size=(trials, 2)).T.tolist()
        yield from zip(ones, others, strict=True)


def search_load(
    rng: np.random.Generator, stretch: np.ndarray, people: int, loaded: int, per_lag: int
) -> Iterator[tuple[list[int], bool]]:
    """For each person: an order with `loaded` load trials, and whether each lag occurs `per_lag` times."""
    # Beyond the session's ends lie other stretches, so that no lag reaches there.
    padded = np.pad(stretch, 2, constant_values=(stretch[0] - 1, stretch[-1] + 1))
    windows = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)
    relative = np.sign(windows - stretch[:, None])  # earlier, the same or later: all that matters
    changes = [lag_changes(tuple(window)) for window in relative.tolist()]
    for _ in range(people):
        start = rng.permutation(np.arange(len(stretch)) < loaded)
        excess = count_lags(start, stretch) - per_lag
        yield swap_until_exact(rng, start, excess.tolist(), changes)


def swap_until_exact(
    rng: np.random.Generator, start: np.ndarray, excess: list[int], changes: list[list[list[int]]]
) -> tuple[list[int], bool]:
    """Swap a load trial and a free one at random, and keep the swaps that leave the lags' counts no worse.

    A pilot does this for thousands of people. So the lags are never counted again: the load is also kept
    as the bits of one number, from which a shift cuts a trial's window, to look up in `changes`.
    """
    load = start.astype(int).tolist()
    bits = int.from_bytes(np.packbits(start, bitorder="little"), "little") << 2  # trial t is bit t + 2
    excess0, excess1, excess2 = excess
    error = abs(excess0) + abs(excess1) + abs(excess2)
    for one, other in random_pairs(rng, len(load)):
        if error == 0:
            break
        if load[one] == load[other]:
            continue
        first = changes[one][(bits >> one) & WHOLE_WINDOW]
        half_swapped = bits ^ (MIDDLE << one)
        second = changes[other][(half_swapped >> other) & WHOLE_WINDOW]
        tried0 = excess0 + first[0] + second[0]
        tried1 = excess1 + first[1] + second[1]
        tried2 = excess2 + first[2] + second[2]
        tried_error = abs(tried0) + abs(tried1) + abs(tried2)
        if tried_error <= error:
            excess0, excess1, excess2 = tried0, tried1, tried2
            error = tried_error
            load[one], load[other] = load[other], load[one]
            bits = half_swapped ^ (MIDDLE << other)
    return load, error == 0
