"""The one exception that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A mistake that the user can mend. Its message gives the place, the cause and the remedy."""


def suggest(typed: str, known: Iterable[str]) -> str:
    """The remedy for a name that does not exist."""
    names = list(known)
    close = get_close_matches(typed.lower(), names, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(names)}."
