"""Analysis beside a session: in processes of their own and at low priority, so that no frame is late."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import psutil

from conditions.schema import Analysis
from conditions.study import SessionId, Study

LOWEST_PRIORITY = getattr(psutil, "IDLE_PRIORITY_CLASS", 19)  # Windows has classes; the others, niceness


class Background:
    """A module that is run with the session's particulars. It ends when its input does."""

    def __init__(self, module: str, study: Study, who: SessionId, settings: Analysis) -> None:
        self.process = subprocess.Popen(
            # -P, since the working folder may hold a lab's own analysis.py.
            [
                sys.executable,
                "-P",
                "-m",
                module,
                str(study.root.absolute()),
                *who,
                settings.model_dump_json(),
            ],
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        with contextlib.suppress(psutil.Error):
            psutil.Process(self.process.pid).nice(LOWEST_PRIORITY)

    def signal_end(self, finished: bool = True) -> None:
        """Tell it that nothing more will be written to the journal."""
        assert self.process.stdin
        if not self.process.stdin.closed:
            with contextlib.suppress(OSError), self.process.stdin:
                self.process.stdin.write(b"finished\n" * finished)

    def finish(self, seconds: float) -> bool:
        """Whether it did its work in that time."""
        self.signal_end(finished=False)
        try:
            return self.process.wait(seconds) == 0
        except subprocess.TimeoutExpired:
            return False
        finally:
            self.process.kill()
            self.process.wait()
