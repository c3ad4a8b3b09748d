"""The study again, with each participant played by a draw from their posterior."""

import numpy as np
import pandas as pd

from analysis.fitting.result import Fit
from analysis.models.play import choose
from analysis.models.sequences import encode, parts_of
from conditions.protocol import Protocol, preset


def replay(
    fit: Fit, trials: pd.DataFrame, repeats: int = 1, seed: int = 0, protocol: Protocol | None = None
) -> pd.DataFrame:
    """Their complete trials with the model's choices, and each repeat as a session of its own.

    Conditions and rare transitions fall where they did. Rewards come from new walks, the protocol's or
    else the standard ones, since a trial table does not say what the other choices would have paid.
    """
    data = encode(fit.model, trials, fit.split)
    history = data.everyone
    rng = np.random.default_rng(seed)
    source = np.tile(np.arange(len(data.rows)), repeats)  # the complete trial that each new one stands for
    starts = history.starts[source]
    firsts = np.flatnonzero(starts)
    session = starts.cumsum() - 1
    trial = np.arange(len(source)) - firsts[session]
    shape = len(firsts), trial.max() + 1

    # As [session, trial]. A short session's last trial is played again to fill its row, and then dropped.
    lengths = np.bincount(session)
    grid = source[firsts[:, None] + np.minimum(np.arange(shape[1]), lengths[:, None] - 1)]

    bounds = data.session_bounds if "session" in fit.keys else data.bounds
    person = np.searchsorted(bounds, source[firsts], side="right") - 1
    values = fit.draws[person, :, rng.integers(fit.draws.shape[2], size=len(person))]
    real_choice, real_state, _, _ = parts_of(history.events)
    went_across = (real_choice != real_state)[grid]
    state2 = np.where(went_across[..., None], [1, 0], [0, 1])
    luck = rng.random((*shape, 2, 2))
    reward = luck < (protocol or preset("standard")).walks.draw(rng, *shape, False)
    first, second = choose(
        fit.model,
        table=values[:, history.slots],
        contexts=history.contexts[grid],
        numbers=history.numbers[grid],
        state2=state2,
        reward=reward,
        skipped=False,
        rng=rng,
    )

    a = first[session, trial]
    s = state2[session, trial, a]
    b = second[session, trial]
    kept = [name for name in ("participant", "trial", "stretch", "transition") if name in data.table]
    return (
        data.table[kept]
        .take(data.rows[source])
        .assign(
            session=pd.array(np.arange(len(firsts)), "str").take(session),
            choice1=a + 1,
            state2=s + 1,
            choice2=b + 1,
            reward=reward[session, trial, s, b].astype(int),
        )
    )
