"""Numbers and lists, as the methods section words them."""

from collections.abc import Iterable


def series(items: Iterable[object]) -> str:
    """Such as "a, b and c"."""
    *most, last = map(str, items)
    return f"{', '.join(most)} and {last}" if most else last


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"
