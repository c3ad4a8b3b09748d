"""The one exception that users are meant to see, and the wording that messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A mistake that the user can mend. Its message gives the place, the cause and the remedy."""


def suggest(typed: str, known: Iterable[str]) -> str:
    """The remedy for a name that does not exist."""
    names = list(known)
    close = get_close_matches(typed.lower(), names, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(names)}."


def listed(names: Iterable[object], most: int = 10) -> str:
    texts = [str(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
