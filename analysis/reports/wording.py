"""Turns of phrase that reports share."""

from collections.abc import Iterable


def series(items: Iterable[object]) -> str:
    """As in a sentence: "a, b and c"."""
    *most, last = map(str, items)
    return f"{', '.join(most)} and {last}" if most else last
