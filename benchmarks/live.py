"""The live model: python benchmarks/live.py [--only PART] [--gillan FOLDER] [--golden FOLDER]

updates    A simulated session's journal is written again a trial at a time, and each whole update is timed:
           reading the new lines, the trial table, the model and its three rivals, and writing the result.
           "page" is the watcher's work for the same trial. One core; wall time, with CPU time beside it.
agreement  The live posterior, updated after every trial, beside `fit` under the same priors, and with
           --golden beside brute force. Errors of means are in posterior SDs. What is expected of the
           SDs is their RMS relative difference between `fit`s with different seeds.
warnings   The share of participants who are warned of at any trial, among those whom no rule excludes at
           the end, and among the clear: those who also have a win-stay of 60% or more and no more than 95%
           of choices on one key. Then how soon bad participants are. With --gillan, real people too.
frames     One session of quick trials in the real PsychoPy window, under Xvfb where there is one. The live
           process and `twostep watch` are suspended and resumed every three trials, so drift favours neither.
"""

import argparse
import contextlib
import gc
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from analysis.fitting import fit
from analysis.live.__main__ import Modeller
from analysis.live.alarms import early_warnings
from analysis.live.posterior import LivePosterior
from analysis.live.updates import update_files
from analysis.live.watcher import Watcher
from analysis.readers import read_trials
from analysis.selection.exclusions import apply_exclusions
from analysis.simulation import simulate
from benchmarks.desktop import running, virtual_screen
from conditions.columns import REQUIRED
from conditions.journal import find_journals
from conditions.protocol import Protocol, preset
from conditions.records import TrialResult
from conditions.study import SessionId
from experiment.commands.init import create_study
from experiment.rigs.virtual_rig import VirtualRig
from experiment.session.background import Background
from experiment.session.checks import open_rig
from experiment.session.preparation import Request, prepare
from experiment.session.sitting import conduct

Rows = Iterator[dict[str, Any]]
BESIDE = ["nothing", "the model", "the model and watch"]
WHO = SessionId("01")
QUICK = {"trials": 120, "practice_trials": 0, "instructions": False, "agent.rt": 0.15}
QUICK |= {"timing.response_window": 0.35, "timing.outcome": 0.15, "timing.between_trials": 0.25}


@contextlib.contextmanager
def new_session(protocol: Protocol) -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as folder:
        create_study(Path(folder), protocol)
        agent = protocol.analysis.model
        yield prepare(Request(Path(folder), WHO.participant, seed=1, agent=agent, say=lambda text: None))


def timed(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)


def updates(options: argparse.Namespace) -> Rows:
    for name, trials in ("standard", 200), ("stroop", 300), ("standard", 1000):
        with new_session(preset(name, {"trials": trials})) as ready:
            conduct(ready, VirtualRig)
            file = find_journals(ready.study)[WHO].parts[1][0]
            lines = file.read_bytes().splitlines(keepends=True)
            modeller, watcher = Modeller(ready.study, WHO, ready.protocol.analysis), Watcher(ready.study)
            gc.freeze()
            times, pages = [], []
            with file.open("wb", buffering=0) as journal:
                for line in lines:
                    journal.write(line)
                    if line.startswith(b'{"record":"trial"') and b'"practice":false' in line:
                        times.append(timed(modeller.step))
                        if len(times) % 20 == 0:
                            pages.append(timed(partial(watcher.cards, len(times)))[1])
        wall, cpu = np.transpose(times)
        yield {
            "protocol": name,
            "trials": len(times),
            "median ms": np.median(wall),
            "99% ms": np.quantile(wall, 0.99),
            "worst ms": wall.max(),
            "median CPU ms": np.median(cpu),
            "99% CPU ms": np.quantile(cpu, 0.99),
            "page, median CPU ms": np.median(pages),
        }


def agree(label: str, trials: pd.DataFrame, priors: Any, reference: pd.DataFrame) -> dict[str, Any]:
    means, sds, evidences, sizes = [], [], [], []
    for _, wanted in reference.iterrows():
        own = trials[trials["participant"] == wanted["participant"]]
        live = LivePosterior("istl", priors=priors)
        live.compared = {"istl": live.own}  # for the evidence under these very priors
        last = [live.update(own[: done + 1]) for done in range(len(own))][-1]
        for name, estimate in last.parameters.items():
            means.append((estimate.mean - wanted[name]) / wanted[f"{name}_sd"])
            sds.append(estimate.sd / wanted[f"{name}_sd"] - 1)
        evidences.append(last.log_evidence["istl"] - wanted["log_evidence"])
        sizes.append(last.ess)
    everyone = trials[trials["participant"].isin(reference["participant"])]
    offline = [fit(everyone, "istl", priors, seed=x).participants.filter(like="_sd") for x in range(1, 21)]
    between_seeds = np.std(offline, axis=0, ddof=1) / np.mean(offline, axis=0)
    noisy_sides = 2 if "ess" in reference else 1
    return {
        "people": f"{len(reference)} {label}",
        "mean, RMS error": np.sqrt(np.mean(np.square(means))),
        "expected": np.sqrt(np.mean(1 / np.array(sizes) + 1 / np.asarray(reference.get("ess", np.inf)))),
        "worst": np.abs(means).max(),
        "SD, RMS relative error": np.sqrt(np.mean(np.square(sds))),
        "SD, expected": np.sqrt(noisy_sides * np.mean(between_seeds**2)),
        "log evidence, worst error": np.abs(evidences).max(),
        "least ESS": min(sizes),
    }


def agreement(options: argparse.Namespace) -> Rows:
    for people, length in (8, 200), (3, 1000):
        trials = simulate(preset("standard", {"trials": length}), "istl", people, seed=2).trials
        yield agree(
            f"simulated, {length} trials", trials, "built-in", fit(trials, "istl", "built-in").participants
        )
    if options.golden and options.gillan:
        reference = pd.read_csv(options.golden / "istl_evidence.csv")
        trials = read_trials(options.gillan / "trials.csv.gz")
        yield agree("real, 200 trials", trials, options.golden / "istl_priors.json", reference)


def first_warnings(label: str, trials: pd.DataFrame, protocol: Protocol, lapse: int | None) -> dict[str, Any]:
    """With `lapse`, everyone counts and is bad after that trial. Without, only those who are kept count."""
    rules, trials = protocol.analysis.rules, trials.filter([*REQUIRED, "key1", "load", "stroop_correct"])
    failed, near = (
        apply_exclusions(trials, limits).groupby("participant")["excluded"].any()
        for limits in (rules, rules | {"win_stay": 0.6, "one_key": 0.95})
    )
    found = pd.concat(
        early_warnings(trials[trials["trial"] <= n], protocol, rules).query("warn").assign(at=n)
        for n in range((lapse or 0) + 1, protocol.trials + 1)
    )
    counted = failed.index[~failed] if lapse is None else failed.index
    first = found.drop_duplicates("participant").set_index("participant").reindex(counted)
    warned = first["at"].notna()
    return {
        "participants": f"{len(counted)} {label}",
        "ever warned, %": 100 * warned.mean(),
        "of the clear, %": 100 * warned[~near].mean() if lapse is None else np.nan,
        "median trials to a warning": first["at"].median() - (lapse or 0),
        "first for": ", ".join(f"{rule} {n}" for rule, n in first["rule"].value_counts().items()),
    }


def warnings(options: argparse.Namespace) -> Rows:
    def group(name: str, n: int, changes: dict[str, Any] | None = None) -> tuple[pd.DataFrame, Protocol]:
        protocol = preset(name, changes)
        return simulate(protocol, protocol.analysis.model, n, seed=3).trials, protocol

    yield first_warnings("ordinary, standard", *group("standard", 500), None)
    yield first_warnings("ordinary, stroop", *group("stroop", 300), None)
    yield first_warnings("ordinary, fixed sides", *group("standard", 300, {"sides": "fixed"}), None)
    if options.gillan:
        yield first_warnings("real", read_trials(options.gillan / "trials.csv.gz"), preset("standard"), None)
    yield first_warnings("who miss 19% of trials", *group("standard", 100, {"agent.miss_rate": 0.1}), 0)
    yield first_warnings("who guess at Stroop", *group("stroop", 100, {"agent.stroop_error": 0.5}), 0)
    trials, protocol = group("standard", 100)
    guesses = np.random.default_rng(0).integers(1, 3, len(trials))
    yield first_warnings("who ignore reward", trials.assign(choice2=guesses), protocol, 0)
    one_key = trials["key1"].mask(trials["trial"] > 100, "left")
    yield first_warnings("on one key after trial 100", trials.assign(key1=one_key), protocol, 100)


def window_session() -> pd.DataFrame:
    with new_session(preset("standard", QUICK)) as ready, contextlib.ExitStack() as stack:
        study = ready.study
        beside: list[str] = []
        watch = "watch", study.root, "--no-browser", "--out", study.root / "page"
        command = [sys.executable, "-m", "run_experiment", *map(str, watch)]
        watching = stack.enter_context(running(command, stdout=subprocess.PIPE))
        assert watching.stdout and watching.stdout.readline()
        rig = open_rig(ready.protocol, ready.font, windowed=True)
        background = Background("analysis.live", study, WHO, ready.protocol.analysis)
        stack.callback(background.finish, 5)
        processes = {"model": psutil.Process(background.process.pid), "watch": psutil.Process(watching.pid)}
        for process in processes.values():
            stack.callback(process.resume)
        prepare_trial = rig.prepare

        def switch(scenes: Any) -> None:
            started = update_files(study, WHO)
            beside.append(BESIDE[len(beside) // 3 % len(BESIDE)] if started else "the model, starting")
            for name, process in processes.items():
                (process.resume if name in beside[-1] else process.suspend)()
            prepare_trial(scenes)

        rig.prepare = switch  # type: ignore[method-assign]
        conduct(ready, lambda: rig)
        late = [trial.columns["late_frames"] for trial in find_journals(study)[WHO].all(TrialResult)]
    return pd.DataFrame({"beside": beside, "late": late})


def frames(options: argparse.Namespace) -> Rows:
    with contextlib.ExitStack() as stack:
        if shutil.which("Xvfb"):
            os.environ.update(stack.enter_context(virtual_screen("1280x800")))
        # In a process of its own, since Xlib ends any process that outlives its server.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            trials = pool.submit(window_session).result()
    for name, late in trials.groupby("beside")["late"]:
        yield {
            "beside the session": name,
            "trials": len(late),
            "late frames": late.sum(),
            "a trial": late.mean(),
            "its standard error": late.sem(),
        }


def main() -> None:
    parts = {part.__name__: part for part in (updates, agreement, warnings, frames)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--gillan", type=Path, help="a folder with trials.csv.gz")
    parser.add_argument("--golden", type=Path, help="a folder with istl_evidence.csv and istl_priors.json")
    options = parser.parse_args()
    print(__doc__)
    for name in [options.only] if options.only else parts:
        print(f"{name}\n{pd.DataFrame(parts[name](options)).round(3).to_string(index=False)}\n", flush=True)


if __name__ == "__main__":
    main()
