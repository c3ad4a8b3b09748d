"""The process beside a session: python -m analysis.live STUDY PARTICIPANT SESSION SETTINGS_JSON

It ends when its input closes, which happens however the session ends.
"""

import contextlib
import gc
import signal
import sys
import threading
from pathlib import Path

import pandas as pd

from analysis.live.follow import Follower
from analysis.live.posterior import LivePosterior
from analysis.live.updates import Update, append_update, new_update_file
from analysis.models.own_files import load_model
from analysis.models.priors import BUILT_IN
from analysis.readers.journals import read_session
from conditions.columns import REQUIRED
from conditions.errors import UserError
from conditions.records import TrialResult
from conditions.schema import Analysis
from conditions.study import SessionId, Study

POLL_SECONDS = 0.2


class Modeller:
    def __init__(self, study: Study, who: SessionId, settings: Analysis) -> None:
        self.settings = settings
        self.follower = Follower(study, who)
        self.file = new_update_file(study, who)
        self.trials = -1  # that the last update covered
        self.posterior: LivePosterior | None = None
        self.failure = ""
        try:
            priors = study.priors_file(settings.priors) or BUILT_IN
            model, *rivals = (load_model(x, folder=study.root) for x in [settings.model, *settings.rivals])
            self.posterior = LivePosterior(model, rivals, priors)
            self.posterior.update(pd.DataFrame(columns=list(REQUIRED)))  # compiles, ahead of the first trial
        except UserError as error:
            self.failure = str(error)

    def step(self, closed: bool = False) -> None:
        """Append an update if there is news. After a lag, it goes straight to the latest trial."""
        if not (journal := self.follower.poll()):
            return
        trials = sum(not trial.practice for trial in journal.all(TrialResult))
        if trials == self.trials and not closed:
            return
        update = Update(
            began=journal.start.time,
            records=len(journal.records),
            settings=self.settings,
            failure=self.failure,
            closed=closed,
        )
        if self.posterior and trials != self.trials and not journal.start.protocol.revaluation:
            try:
                update.estimates = self.posterior.update(read_session(journal).trials)
            except Exception as error:  # nobody sees this process's output, so the page must say it
                update.failure = f"{type(error).__name__}: {error}"
        append_update(self.file, update)
        self.trials = trials


def main(folder: str, participant: str, session: str, settings: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the session, whose end is still to be told
    who = SessionId(participant, session)
    modeller = Modeller(Study(Path(folder)), who, Analysis.model_validate_json(settings))
    gc.freeze()  # or a collection, which walks all the libraries, stalls an update
    # Not sooner: on Windows, numpy and scipy hang in loading while a thread reads a pipe on stdin.
    session_runs = threading.Thread(target=sys.stdin.read, daemon=True)
    session_runs.start()
    closed = False
    while not closed:
        session_runs.join(POLL_SECONDS)
        closed = not session_runs.is_alive()
        with contextlib.suppress(OSError, UserError):  # a share may come back; the page shows any damage
            modeller.step(closed)


if __name__ == "__main__":
    main(*sys.argv[1:])
