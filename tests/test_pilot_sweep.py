"""A sweep gives the same numbers wherever it runs, and however often it is interrupted."""

import json
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from sessions import ROOT

from analysis import get_model, preset
from analysis.models.agents import SHARP
from analysis.models.own_files import load_model
from analysis.models.priors import priors_json
from analysis.pilot import run_pilot, sweep
from analysis.pilot.studies import STUDIES
from analysis.pilot.sweep import PROGRESS_FILE, run_job
from analysis.support.output import table_text
from conditions.errors import UserError
from conditions.protocol_files import protocol_text

SMALL = {"effect": "beta_mb x0.5 by group", "n": [8, 12], "repeats": 2}
# Dask's command line, in a process that can reach nothing but loopback.
DASK = """
import sys

def loopback_only(event, arguments):
    if event in ("socket.bind", "socket.connect") and isinstance(arguments[1], tuple):
        assert arguments[1][0] == "127.0.0.1", arguments[1]

sys.addaudithook(loopback_only)
from distributed.cli import dask_scheduler, dask_worker
from distributed.comm.inproc import global_manager

global_manager._ip = "127.0.0.1"  # or it looks for the way out of this computer
{"scheduler": dask_scheduler, "worker": dask_worker}[sys.argv.pop(1)].main()
"""


@pytest.fixture
def study(tmp_path):
    folder = tmp_path / "study"
    folder.mkdir()
    (folder / "protocol.toml").write_text(protocol_text(preset("tones", {"trials": 40})), encoding="utf-8")
    return folder


@pytest.fixture
def computed(monkeypatch):
    """The sizes of the power studies that this process computes."""
    sizes, real = [], STUDIES["power"]
    monkeypatch.setitem(STUDIES, "power", lambda design, n, *rest: sizes.append(n) or real(design, n, *rest))
    return sizes


def same(one, other):
    for name in "studies", "table", "ranking":
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)


def test_an_interrupted_sweep_goes_on_where_it_stopped(study, tmp_path, computed, monkeypatch):
    counting = STUDIES["power"]

    def interrupted(*arguments):
        if len(computed) == 3:
            raise KeyboardInterrupt
        return counting(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setitem(STUDIES, "power", interrupted)
        run_pilot("power", study, tmp_path, workers=1, **SMALL)
    file = tmp_path / PROGRESS_FILE
    file.write_bytes(file.read_bytes()[:-20])  # the power failed during the third
    computed.clear()
    resumed = run_pilot("power", study, tmp_path, workers=1, **SMALL)
    assert computed == [12, 12]
    run_pilot("power", study, tmp_path, workers=1, **SMALL | {"repeats": 3})
    assert computed == [12, 12, 8, 12]
    same(resumed, run_pilot("power", study, workers=1, **SMALL))


def test_nothing_is_reused_for_another_design_seed_or_version(study, tmp_path, computed, monkeypatch):
    priors, walks = tmp_path / "priors.json", study / "walks.csv"
    priors.write_text(json.dumps(priors_json(SHARP)), encoding="utf-8")
    walks.write_text("0.3,0.4,0.5,0.6\n" * 40, encoding="utf-8")
    usual = SMALL | {"n": 8, "repeats": 1, "priors": priors, "overrides": {"walks.file": "walks.csv"}}

    def is_computed(**changes):
        computed.clear()
        run_pilot("power", study, tmp_path, workers=1, **usual | changes)
        return bool(computed)

    assert is_computed()
    assert not is_computed()
    assert is_computed(seed=1)
    assert is_computed(effect="beta_mb x0.51 by group")
    assert is_computed(test="fit")
    assert is_computed(models="typical")
    assert is_computed(vary={"analysis.exclusions": ["none"]})
    assert is_computed(vary={"tones.most": [3]})
    own = get_model("istl").fix(stick=0)
    assert is_computed(models=own) and is_computed(models=own)
    assert not is_computed()
    priors.write_text(priors.read_text(encoding="utf-8").replace("0.84", "0.85"), encoding="utf-8")
    assert is_computed()
    walks.write_text("0.3,0.4,0.5,0.7\n" * 40, encoding="utf-8")
    assert is_computed()
    monkeypatch.setattr("analysis.pilot.sweep.code_version", lambda: "the next")
    assert is_computed()


def test_the_version_follows_the_source(tmp_path, monkeypatch):
    source = tmp_path / "analysis" / "pilot" / "sweep.py"
    source.parent.mkdir(parents=True)
    monkeypatch.setattr(sweep, "__file__", str(source))
    versions = []
    for text in b"a = 1\n", b"a = 1\r\n", b"a = 2\n":
        source.write_bytes(text)
        versions.append(sweep.code_version.__wrapped__())
    assert versions[0] == versions[1] != versions[2]  # a Windows checkout is the same version


def test_a_worker_of_another_version_refuses():
    with pytest.raises(UserError, match="another version"):
        run_job("power", b"", 8, 0, 1, "an old one")


def test_the_command_runs_workers_beside_a_labs_own_modules(study, tmp_path):
    for name in "analysis", "conditions", "experiment":
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the lab module ran')", encoding="utf-8")
    command = [sys.executable, Path(__file__).parents[1] / "run_experiment.py", "pilot", "power", "study"]
    command += [
        "--out",
        "out",
        "--effect",
        SMALL["effect"],
        "-n",
        "8",
        "12",
        "--repeats",
        "2",
        "--workers",
        "2",
    ]
    done = subprocess.run([*command, "--vary", "walks.sd=0.025,0.1"], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    here = run_pilot("power", study, vary={"walks.sd": [0.025, 0.1]}, workers=1, **SMALL).studies
    assert (tmp_path / "out" / "studies.csv").read_text(encoding="utf-8") == table_text(here)


def test_a_script_needs_no_guard_and_may_bring_its_own_model(tmp_path):
    script = """
from analysis import Model, preset
from analysis.models import parts
from analysis.support.output import table_text
from analysis.pilot import run_pilot

def planning(v, beta_mb: parts.Positive):
    return beta_mb * parts.model_based(v)

print("started")
model = Model("ours", planning, parts.decaying, parts.counting)
options = {"models": model, "n": 6, "repeats": 2, "overrides": {"trials": 30}}
one, two, four = (run_pilot("recovery", preset(), workers=count, **options).studies for count in (1, 2, 4))
print(len(one), one.equals(two), one.equals(four))
"""
    (tmp_path / "script.py").write_text(script, encoding="utf-8")
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["started", "72", "True", "True"], done.stderr


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and its two workers."""
    distributed = pytest.importorskip("distributed")
    file, processes = tmp_path / "scheduler.json", []

    def start(role, *options):
        quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-c", DASK, role, "--scheduler-file", file, *quiet, *options]
        processes.append(subprocess.Popen(command, cwd=tmp_path))

    try:
        start("scheduler", "--port", "0")
        wait_for(lambda: file.exists() and file.read_bytes().endswith(b"}"))
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path)
        address = json.loads(file.read_bytes())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=240)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


MODEL_FILE = """from analysis.models import MODELS, extras
model = MODELS["mb"].plus(extras.Extra(first_choice=lambda v: v.rep), name="own")
"""


def test_a_cluster_gets_a_labs_own_condition_and_model(tmp_path, cluster):
    file = Path(shutil.copy(ROOT / "examples/stakes.py", tmp_path))
    protocol = preset("standard", {"trials": 40, "stakes.file": str(file)})
    file.unlink()
    file.write_text(MODEL_FILE, encoding="utf-8")
    model = load_model(file)
    file.unlink()
    options = {"effect": "beta_mb x0.5 by stakes", "n": 12, "repeats": 2, "models": model}
    there = run_pilot("power", protocol, cluster=cluster[0], **options)
    same(there, run_pilot("power", protocol, workers=1, **options))


def test_a_cluster_that_loses_a_worker_gives_the_local_numbers(study, tmp_path, cluster):
    address, workers = cluster
    options, file = SMALL | {"repeats": 20}, tmp_path / PROGRESS_FILE

    def finished():
        return file.read_bytes().count(b"\n") if file.exists() else 0

    with ThreadPoolExecutor() as thread:
        running = thread.submit(run_pilot, "power", study, tmp_path, cluster=address, **options)
        wait_for(lambda: finished() >= 6 or running.done())
        assert workers[0].poll() is None
        workers[0].kill()
        before = finished()
        result = running.result()
    assert 6 <= before < finished() == 40
    same(result, run_pilot("power", study, workers=1, **options))

    with pytest.importorskip("distributed").Client(address, set_as_default=False) as client:
        client.run(lambda: sys.modules.update({"analysis.pilot.sweep": None}))  # as if it were not installed
    with pytest.raises(UserError, match="workers have twostep"):
        run_pilot("power", study, cluster=address, **SMALL)


@pytest.mark.parametrize("scheme", ["tcp", "tpc"])
def test_a_wrong_address_is_a_plain_mistake(study, scheme):
    pytest.importorskip("distributed")
    import dask

    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="No Dask scheduler answers"):
            run_pilot("power", study, cluster=f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}", **SMALL)
