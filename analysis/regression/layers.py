"""Random effects come in one or two layers.

Each person has a set. With several sessions, each of a person's sessions has a further set:
lme4's `(terms | participant) + (terms | participant:session)`.

A layer's covariance is written as F F' for a square, unconstrained F. So there is no bound to stick at,
and a singular fit is an ordinary minimum, at which F has lost rank.
"""

import numpy as np


class Layers:
    """The random effects, as a function of the numbers that the search moves.

    A layer's F is `axes @ entries`, of which only the `free` entries move. The sessions' layer has a
    copy for each session, all with the same F.
    """

    def __init__(self, axes: list[np.ndarray], free: list[np.ndarray], sessions: int) -> None:
        self.axes = axes
        self.free = free
        size = len(axes[0])
        layer_of_copy = [0] if sessions == 1 else [0] + [1] * sessions
        widths = [free[layer].shape[1] for layer in layer_of_copy]
        self.shape = (len(widths) * size, sum(widths))

        # The copies lie along the diagonal of one whole F, which is linear in the point.
        starts = np.cumsum([0, *(entries.sum() for entries in free)])
        slopes = np.zeros((*self.shape, starts[-1]))
        for copy, layer in enumerate(layer_of_copy):
            axis, column = np.nonzero(free[layer])
            rows = slopes[copy * size : (copy + 1) * size]
            columns = sum(widths[:copy]) + column
            places_in_point = starts[layer] + np.arange(len(axis))
            rows[:, columns, places_in_point] = axes[layer][:, axis]
        self.slopes = slopes.reshape(self.shape[0] * self.shape[1], starts[-1])

    @classmethod
    def unconstrained(cls, axes: np.ndarray, sessions: int) -> "Layers":
        count = min(sessions, 2)
        return cls([axes] * count, [np.ones(axes.shape, bool)] * count, sessions)

    def starting_point(self, entries: np.ndarray) -> np.ndarray:
        """Sessions usually differ less than people do."""
        return np.concatenate([entries.ravel() / 2**layer for layer in range(len(self.axes))])

    def entries(self, point: np.ndarray) -> list[np.ndarray]:
        found = []
        used = 0
        for free in self.free:
            entries = np.zeros(free.shape)
            count = int(free.sum())
            entries[free] = point[used : used + count]
            used += count
            found.append(entries)
        return found

    def factors(self, point: np.ndarray) -> list[np.ndarray]:
        return [axes @ entries for axes, entries in zip(self.axes, self.entries(point), strict=True)]

    def whole_factor(self, point: np.ndarray) -> np.ndarray:
        """F for all of a person's random effects, in the order of the columns of `with_session_copies`."""
        return (self.slopes @ point).reshape(self.shape)

    def gradient(self, by_whole_factor: np.ndarray) -> np.ndarray:
        """From a gradient in the whole factor to one in the point. Any leading axes are kept."""
        return by_whole_factor.reshape(*by_whole_factor.shape[:-2], len(self.slopes)) @ self.slopes


def with_session_copies(random: np.ndarray, session: np.ndarray) -> np.ndarray:
    """The random terms' columns and then, with several sessions, a copy for each that is 0 in the others."""
    if not session.any():
        return random
    copies = [random * (session == number)[:, None] for number in range(session.max() + 1)]
    return np.hstack([random, *copies])
