"""A lab's model file, in every command that takes a model."""

import pickle
import subprocess
import sys

import pandas as pd
import pytest
from sessions import BARE, make_study, play

import analysis
from analysis.live.__main__ import Modeller
from analysis.pilot import run_pilot
from conditions.errors import UserError
from conditions.study import SessionId, Study
from experiment.session.checks import check_analysis
from run_experiment import main

SOURCE = """from __future__ import annotations
from pathlib import Path
import analysis
from analysis.models import extras, parts

Path({witness!r}).touch()


def warm(v, trial: parts.Column, warming: parts.Real):
    return warming * v.rep * trial / 100


base = analysis.get_model("mb")
_plain = base.fix(gamma=0.3, alpha2=0.5)
model = _plain.plus(extras.side_bias, extras.Extra(first_choice=warm), name="sided")
"""


@pytest.fixture
def lab(tmp_path):
    """A study whose protocol names a model's file, and a file that appears whenever that one is run."""
    study = make_study(tmp_path / "study", "standard", BARE | {"trials": 40, "analysis.model": "mine.py"})
    witness = tmp_path / "was-run"
    (study / "mine.py").write_text(SOURCE.format(witness=str(witness)), encoding="utf-8")
    return study, witness


def twostep(*arguments):
    return main(list(map(str, arguments)))


def test_only_a_command_line_makes_the_analysis_run_the_file(lab, tmp_path):
    study, witness = lab
    assert twostep("run", study, "--participant", "a", "--agent", "mine.py", "--headless") == 0
    for name in "bcd":
        play(study, participant=name, seed=ord(name))
    assert witness.exists()
    report = next(study.glob("derivatives/**/sub-a*/report.html"))
    assert "Model: sided" in report.read_text(encoding="utf-8")

    # Other text, since the same would not be run twice in one process.
    witness = tmp_path / "run-again"
    (study / "mine.py").write_text(SOURCE.format(witness=str(witness)), encoding="utf-8")
    assert twostep("status", study) == twostep("rebuild", study) == 0
    assert twostep("analyse", study, "--exclusions", "none", "--out", tmp_path / "plain") == 0
    assert not witness.exists()
    for page in report, tmp_path / "plain/report.html":
        assert "--model with its path" in page.read_text(encoding="utf-8")

    own = study / "mine.py"
    assert twostep("fit", study, "--exclusions", "none", "--model", own, "mb", "--out", tmp_path / "fit") == 0
    assert set(pd.read_csv(tmp_path / "fit/comparison.csv")["model"]) == {"sided", "mb"}
    assert "right_bias" in pd.read_csv(tmp_path / "fit/sided/participants.csv")
    assert twostep("rebuild", study, "--model", own) == 0
    assert "Model: sided" in report.read_text(encoding="utf-8")

    modeller = Modeller(Study(study), SessionId("a", ""), analysis.load_protocol(study).analysis)
    estimates = modeller.posterior.update(analysis.read_trials(study).query("participant == 'a'"))
    assert "warming" in estimates.parameters
    assert {"sided", "daw"} <= set(estimates.log_evidence)


def test_simulations_and_pilots_play_the_protocols_file(lab, tmp_path):
    study, _ = lab
    assert twostep("simulate", study, "-n", 40, "--set", "trials=200", "--out", tmp_path / "s.csv") == 0
    truth = pd.read_csv(tmp_path / "s_parameters.csv", index_col="participant")
    trials = pd.read_csv(tmp_path / "s.csv").dropna(subset="key2")
    assert (trials["key2"] == "right").groupby(trials["participant"]).mean().corr(truth["right_bias"]) > 0.9
    pilot = run_pilot("recovery", study, n=8, workers=1)
    assert "right_bias" in set(pilot.table["parameter"])


def test_a_worker_needs_no_copy_of_the_file(lab):
    study, _ = lab
    sent = pickle.dumps(analysis.load_model(study / "mine.py"))
    (study / "mine.py").unlink()
    code = "import pickle, sys; print(*pickle.load(sys.stdin.buffer).parameters)"
    done = subprocess.run([sys.executable, "-c", code], input=sent, capture_output=True, check=True)
    assert done.stdout.split() == b"beta_mb stick beta2 right_bias warming".split()


TWO = (
    "import analysis\na = analysis.get_model('mb').fix(stick=0)\nb = analysis.get_model('mb').fix(stick=1)\n"
)


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        (None, "absent.py", r"absent\.py"),
        ("x = 1", "mine.py", "makes no model"),
        ("def f(:", "mine.py", "line 1 is not Python"),
        ("\nnp.log(2)", "mine.py", r"mine\.py, line 2: NameError"),
        ("import analysis\nanalysis.get_model('itsl')", "mine.py", r"mine\.py.*Did you mean istl"),
        (TWO, "mine.py", r"as in mine\.py:mb-stick=0"),
        (TWO, "mine.py:mb-stick=2", "no model called"),
        (TWO + "c = a.plus(name='istl')", "mine.py", "name istl is taken"),
        (SOURCE.replace("v.rep", "v.repp"), "mine.py", r"mine\.py, line 10.*v\.repp"),
        (SOURCE.replace("trial", "trail"), "mine.py", "column trail, which no session has"),
    ],
    ids=range(10),
)
def test_a_mistake_in_the_file_shows_before_the_session(tmp_path, source, name, message):
    if source:
        (tmp_path / "mine.py").write_text(source.format(witness=str(tmp_path / "w")), encoding="utf-8")
    with pytest.raises(UserError, match=message):
        check_analysis(Study(tmp_path), analysis.preset("standard", {"analysis.model": name}))


def test_a_file_as_windows_saves_it_and_one_of_several_models(tmp_path):
    file = tmp_path / "my models.PY"
    file.write_text(TWO, encoding="utf-8-sig", newline="\r\n")
    assert analysis.load_model(f"{file}:mb-stick=1").fixed["stick"] == 1
