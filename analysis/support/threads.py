"""Work on several cores. The kernels release the interpreter's lock, so threads are enough."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from numba import config

from conditions.errors import UserError

T = TypeVar("T")
R = TypeVar("R")


def thread_map(work: Callable[[T], R], items: Sequence[T], threads: int | None) -> list[R]:
    """In order. With `threads` None: all the cores that this process may use, or NUMBA_NUM_THREADS."""
    if threads is not None and threads < 1:
        raise UserError(f"threads is {threads}. Give 1 or more, or None for all cores.")
    workers = min(threads or config.NUMBA_NUM_THREADS, len(items))  # type: ignore[attr-defined]
    if workers <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, items))
