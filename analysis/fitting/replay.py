"""The study again, with each participant played by a draw from their posterior."""

import numpy as np
import pandas as pd

from analysis.fitting.result import Fit
from analysis.models.play import choose
from analysis.models.sequences import encode
from conditions.protocol import Protocol, preset


def replay(
    fit: Fit, trials: pd.DataFrame, repeats: int = 1, seed: int = 0, protocol: Protocol | None = None
) -> pd.DataFrame:
    """Their complete trials with the model's choices, and each repeat as a session of its own.

    Conditions and rare transitions fall where they did. Rewards come from new walks, the protocol's or
    else the standard ones, since a trial table does not say what the other choices would have paid.
    """
    data, rng = encode(fit.model, trials, fit.split), np.random.default_rng(seed)
    _, slots, *arrays, _ = data.everyone
    events, starts, contexts, common = (np.tile(array, repeats) for array in arrays)
    firsts, session = np.flatnonzero(starts), starts.cumsum() - 1
    trial = np.arange(len(events)) - firsts[session]
    shape = len(firsts), trial.max() + 1

    def padded(values: np.ndarray) -> np.ndarray:
        grid = np.zeros(shape, values.dtype)
        grid[session, trial] = values
        return grid

    bounds = data.session_bounds if "session" in fit.keys else data.bounds
    person = np.searchsorted(bounds, firsts % len(data.rows), side="right") - 1
    values = fit.draws[person, :, rng.integers(fit.draws.shape[2], size=len(person))]
    state2 = padded((events >> 3 ^ events >> 2) & 1)[..., None] ^ [0, 1]
    reward = rng.random((*shape, 2, 2)) < (protocol or preset("standard")).walks.draw(rng, *shape, False)
    choices = choose(
        fit.model, values[:, slots], padded(contexts), padded(common), state2, reward, False, rng
    )
    a, b = (choice[session, trial] for choice in choices)
    s = state2[session, trial, a]
    design = [x for x in ("participant", "trial", "stretch", "transition") if x in data.table]
    played = {"choice1": a + 1, "state2": s + 1, "choice2": b + 1, "reward": reward[session, trial, s, b] * 1}
    labels = pd.array(np.arange(len(firsts)), "str").take(session)
    return data.table[design].take(np.tile(data.rows, repeats)).assign(session=labels, **played)
