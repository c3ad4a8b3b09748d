"""`twostep demo`: simulated participants play a small study, which is then analysed."""

import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import analysis
from analysis.reports.study import write_study_report
from analysis.study_files.bids import write_tables
from analysis.study_files.rebuild import write_report
from analysis.support.progress import progress
from analysis.support.results_folder import check_results_folder
from conditions.account import Account
from conditions.errors import UserError
from conditions.journal import find_journals
from conditions.protocol import preset
from conditions.study import Study
from experiment.commands.init import create_study
from experiment.rigs.virtual_rig import VirtualRig
from experiment.session import checks
from experiment.session.preparation import Request, prepare
from experiment.session.sitting import conduct

PARTICIPANTS = 24
MODELS = ["lifelike", "istl", "typical", "daw"]
GLIMPSE = {"trials": 3, "practice_trials": 0, "instructions": False}


def show_trials(say: Callable[[str], None]) -> None:
    say("A model plays three trials in the real window.")
    with tempfile.TemporaryDirectory() as folder:
        study = create_study(Path(folder), preset("standard", GLIMPSE))
        ready = prepare(Request(study.root, "demo", agent="lifelike", say=say))
        try:
            conduct(ready, lambda: checks.open_rig(ready.protocol, ready.font, windowed=True))
        except UserError as error:
            say(f"The demo goes on without a window. {error}")


def run_demo(out: Path, seed: int, say: Callable[[str], None] = print) -> Path:
    check_results_folder(out, MODELS)
    study = Study(out / "study")
    if not study.protocol_file.exists():
        create_study(study.root, preset("standard", {"name": "demo"}))
    settings = analysis.load_protocol(study.root)
    done = find_journals(study)
    if settings.name != "demo":
        raise UserError(f"{study.root} is a study of your own. Give the demo another folder with --out.")
    if checks.has_display() and find_spec("psychopy"):  # newer Pythons have none
        show_trials(say)
    say(f"{PARTICIPANTS} simulated participants play the task, in {study.root}.")
    for number in progress(range(1, PARTICIPANTS + 1), "Playing"):
        request = Request(
            study.root, f"{number:02}", seed=seed * PARTICIPANTS + number, agent="lifelike", say=say
        )
        if request.who not in done or not done[request.who].finished:
            if conduct(prepare(request), VirtualRig):
                raise KeyboardInterrupt
            write_tables(Account(study), request.who)
    say(f"One session's report: {write_report(Account(study), request.who, settings.analysis)}")
    results = analysis.analyse(analysis.select(analysis.read_data(study.root)), models=MODELS, seed=seed)
    return write_study_report(results, out)
