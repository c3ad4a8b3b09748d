"""Which sessions were run with which design."""

from collections.abc import Mapping
from typing import NamedTuple

from conditions.errors import listed
from conditions.protocol import Protocol, design_differences
from conditions.study import SessionId


class Design(NamedTuple):
    protocol: Protocol
    sessions: list[str]


def designs_of(protocols: Mapping[SessionId, Protocol]) -> list[Design]:
    """The one that most sessions had comes first."""
    designs: list[Design] = []
    for who, protocol in protocols.items():
        for design in designs:
            if design.protocol == protocol or not design_differences(design.protocol, protocol):
                design.sessions.append(who.stem)
                break
        else:
            designs.append(Design(protocol, [who.stem]))
    return sorted(designs, key=lambda design: -len(design.sessions))


def differences(designs: list[Design]) -> str:
    main, *others = designs
    each = (
        f"{listed(other.sessions, 30)} differed from {listed(main.sessions, 3)} in "
        + listed(design_differences(main.protocol, other.protocol))
        for other in others
    )
    return f"Sessions were run with different protocols: {'; '.join(each)}."
