"""Turns of phrase that reports share."""

from collections.abc import Iterable


def series(items: Iterable[object]) -> str:
    """As in a sentence: "a, b and c"."""
    *most, last = map(str, items)
    return f"{', '.join(most)} and {last}" if most else last


def p_text(p: float) -> str:
    return "< .001" if p < 0.001 else f"{p:.3f}".removeprefix("0")
