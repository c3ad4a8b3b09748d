"""Who may start or resume, and in which group and block order."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from conditions.errors import UserError, suggest
from conditions.journal import Journal
from conditions.protocol import Protocol
from conditions.records import Kind, Sitting, Start
from conditions.schedule import stream
from conditions.study import SessionId

T = TypeVar("T")


def session_to_resume(journals: dict[SessionId, Journal], who: SessionId, kind: Kind) -> Journal | None:
    """None for a new session. A label that is taken, in any letter case, is refused."""
    for other, journal in journals.items():
        if other.participant.casefold() != who.participant.casefold():
            continue
        if other.participant != who.participant or (other != who and other.stem.lower() == who.stem.lower()):
            raise UserError(
                f"The study has {other}, which differs from {who} only in letter case. "
                "Type it the same way if it is the same person; otherwise choose another ID."
            )
        if journal.start.kind != kind:
            raise UserError(
                f"The ID {who.participant} belongs to a {journal.start.kind} session, and this is a {kind} "
                "one. Choose another ID, or give --pilot and --agent as before."
            )
    if who in journals and journals[who].finished:
        raise UserError(
            f"The study already has a finished session of {who}, which is never overwritten. "
            "Choose another ID or, for the same person's next visit, add --session 2."
        )
    return journals.get(who)


def check_resume(
    journal: Journal, station: str, take_over: bool, group: str | None, seed: int | None
) -> None:
    start, last = journal.start, journal.all(Sitting)[-1]
    if last.station != station and not take_over:
        raise UserError(
            f"Station {last.station} has an unfinished session of {journal.who}, and may be running it now. "
            "Choose another ID or, to go on with that person here, add --take-over."
        )
    for name, asked, recorded in [("group", group, start.group), ("seed", seed, start.seed)]:
        if asked is not None and asked != recorded:
            raise UserError(
                f"The unfinished session of {journal.who} has {name} {recorded}, not {asked}. "
                f"Leave out --{name} to resume it, or choose another ID."
            )


def least_used(options: Sequence[T], used: Iterable[T], rng: np.random.Generator) -> T:
    """A random one of the least used: balanced random blocks, which also make up for choices by hand."""
    counts = Counter(used)
    fewest = min(counts[option] for option in options)
    open_options = [option for option in options if counts[option] == fewest]
    return open_options[rng.integers(len(open_options))]


def assign(
    protocol: Protocol,
    earlier: list[Start],
    who: SessionId,
    kind: Kind,
    station: str,
    seed: int,
    group: str | None,
) -> tuple[str, int]:
    """The group and the block order. Each station balances its own sessions, and each kind apart."""
    peers = [start for start in earlier if (start.kind, start.station) == (kind, station)]
    rng = stream(seed, "assignment")
    if group is not None and group not in protocol.groups:
        remedy = (
            suggest(group, protocol.groups) if protocol.groups else "Name them in groups, in protocol.toml."
        )
        raise UserError(f"The protocol has no group {group!r}. {remedy}")
    if group is None:  # someone who comes back keeps their group
        own = (start.group for start in earlier if start.participant == who.participant)
        people = {start.participant: start.group for start in peers}
        group = next(own, None) or least_used(protocol.groups or [""], people.values(), rng)
    orders = (start.order for start in peers if (start.group, start.session) == (group, who.session))
    return group, least_used(range(protocol.orders), orders, rng)
