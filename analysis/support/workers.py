"""Worker processes on this computer, for work that holds the interpreter's lock."""

import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager

import loky

from conditions.errors import UserError

# The first keeps a lab's own modules, in the working folder, from shadowing those that start a worker.
WORKER_ENVIRONMENT = {"PYTHONSAFEPATH": "1", "OPENBLAS_NUM_THREADS": "1"}
IDLE_SECONDS = 20  # after which a worker ends, as it must if its parent was killed


@contextmanager
def local_workers(count: int, remedy: str) -> Iterator[Executor]:
    """loky never runs the user's script again in a worker, so that script needs no __main__ guard."""
    leave_ctrl_c_to_us = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    pool = loky.ProcessPoolExecutor(count, timeout=IDLE_SECONDS, env=WORKER_ENVIRONMENT, **leave_ctrl_c_to_us)
    try:
        yield pool
    except BrokenExecutor as error:
        raise UserError(f"A worker was killed, perhaps for lack of memory. {remedy}") from error
    finally:
        pool.shutdown(kill_workers=True)
