"""Making a study's tables and session reports from its journals.

Run as a module, it gets ready while a session goes on, so that the report follows the last key at once.
"""

import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import loky

from analysis.bids import describe_dataset, list_participants, write_session, write_tables
from analysis.fitting import fit
from analysis.journals import read_session, read_sessions
from analysis.progress import progress
from analysis.reports.page import Page
from analysis.reports.session import parameter_figure, parameter_table, session_page
from analysis.session_results import analyse_session
from analysis.simulation import simulate
from analysis.workers import local_workers
from conditions.journal import Journal, find_journals
from conditions.protocol import load_protocol, preset
from conditions.schema import Analysis
from conditions.study import SessionId, Study

REPORTS_A_WORKER = 5  # or starting it takes longer than it saves


def write_report(study: Study, journal: Journal, settings: Analysis) -> Path:
    results = analyse_session(study, read_session(journal), settings)
    return session_page(results).save(study.report_folder(journal.who))


def derive(study: Study, who: SessionId, settings: Analysis) -> None:
    """Neither the tables nor the report is kept back because the other cannot be written."""
    journal = find_journals(study)[who]
    try:
        write_tables(study, journal)
    finally:
        write_report(study, journal, settings)


def rebuild(folder: Path | str) -> int:
    """Make every session's tables and report again. Returns how many sessions there are."""
    study, settings, sessions = Study(Path(folder)), load_protocol(folder).analysis, read_sessions(folder)
    describe_dataset(study, study.root.resolve().name)
    for session in sessions:
        write_session(study, session)
    with ExitStack() as stack:
        each: Callable[..., Iterable[Path]] = map
        if (count := min(loky.cpu_count(), len(sessions) // REPORTS_A_WORKER)) > 1:
            each = stack.enter_context(local_workers(count, "Close other programs, and try again.")).map
        reports = each(partial(write_report, study, settings=settings), find_journals(study).values())
        list(progress(reports, "Rebuilding", len(sessions)))
    list_participants(study, [session.journal.start for session in sessions])
    return len(sessions)


def warm_up(model: str) -> None:
    """Compile the fit and load the fonts, on a made-up participant."""
    trials = simulate(preset("standard", {"trials": 20}), model, 1).trials
    page = Page("")
    page.figure(parameter_figure(parameter_table(fit(trials, model, "built-in"))), "parameters")
    page.html()


if __name__ == "__main__":
    folder, participant, session, settings_json = sys.argv[1:]
    wanted = Analysis.model_validate_json(settings_json)
    warm_up(wanted.model)
    if sys.stdin.readline():  # nothing comes if the session stops early
        derive(Study(Path(folder)), SessionId(participant, session), wanted)
