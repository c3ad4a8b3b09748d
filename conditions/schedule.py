"""Everything random in a session, drawn beforehand from one seed, for one person or thousands."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from conditions.schema import Protocol
from conditions.settings import Arrays, Layout


def stream(seed: int, purpose: str) -> np.random.Generator:
    """A random stream for one purpose, so that changing the tones does not change the rewards."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


@dataclass(frozen=True)
class Schedule:
    """What each choice would lead to. Choices and states count from 0."""

    state2: np.ndarray  # [person, trial, choice1]
    reward: np.ndarray  # [person, trial, state2, choice2]
    swapped: np.ndarray  # [person, trial, stage]: picture 0 stands on the right
    crossed: np.ndarray  # [person]: picture 0 commonly leads to state 1
    columns: Arrays  # planned columns of the trial table, each [person, trial]
    details: Arrays  # what else the trial flow needs, each [person, trial, ...]


def stretches(protocol: Protocol) -> np.ndarray:
    """[trial]: 1, and one more after each planned break."""
    trials = protocol.trials
    starts = [start for addition in protocol.additions.values() for start in addition.block_starts(trials)]
    if not starts and protocol.break_every:
        starts = list(range(protocol.break_every, trials, protocol.break_every))
    return 1 + np.isin(np.arange(trials), starts).cumsum()


def draw_schedule(
    protocol: Protocol,
    seed: int,
    people: int = 1,
    groups: Sequence[str] | None = None,
    orders: Sequence[int] | None = None,
    practice: bool = False,
) -> Schedule:
    """Unless they are given, people take the groups in turn, and within a group the block orders."""
    trials = protocol.practice_trials if practice else protocol.trials
    shape = (people, trials)
    names = protocol.groups or [""]
    turn, member = np.divmod(np.arange(people), len(names))

    def rng(purpose: str) -> np.random.Generator:
        return stream(seed, f"practice {purpose}" if practice else purpose)

    layout = Layout(
        rare=rng("transitions").random(shape) >= protocol.common_probability,
        stretch=np.ones(trials, int) if practice else stretches(protocol),
        group=np.take(names, member) if groups is None else np.array(groups),
        order=turn % protocol.orders if orders is None else np.array(orders),
        response_window=protocol.timing.response_window,
        practice=practice,
    )
    crossed = rng("mapping").integers(2, size=people, dtype=np.int8)
    chances = protocol.walks.draw(rng("walks"), people, trials, practice)
    sides = (people, trials if protocol.sides == "random" else 1, 2)
    columns = {"stretch": np.broadcast_to(layout.stretch, shape)}
    if protocol.groups:
        columns["group"] = np.broadcast_to(layout.group[:, None], shape)
    details = {"chances": chances}
    for name, addition in protocol.additions.items():
        drawn = addition.draw(rng(name), layout)
        columns |= drawn.columns
        details |= drawn.details
    return Schedule(
        state2=np.arange(2, dtype=np.int8) ^ (crossed[:, None] ^ layout.rare)[..., None],
        reward=(rng("rewards").random(chances.shape, np.float32) < chances).astype(np.int8),
        swapped=np.broadcast_to(rng("sides").integers(2, size=sides, dtype=np.int8), (*shape, 2)),
        crossed=crossed,
        columns=columns,
        details=details,
    )
