"""The calls of `analysis`: editors see them, and an argument of the wrong kind gets a message."""

import ast
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

import analysis
from analysis.readers import Dataset
from analysis.reports.study import write_study_report
from analysis.rope import condition_by_group
from analysis.symptoms import analyse_symptoms
from conditions.errors import UserError

BLOCKS = pd.DataFrame({"participant": ["a"], "condition": ["neutral"], "correct": [1]})


@cache
def trials():
    return analysis.simulate(analysis.preset("standard", {"trials": 30}), "istl", 4).trials


def selection():
    return analysis.select(trials())


def test_editors_see_every_call_in_its_own_home():
    source = ast.parse(Path(analysis.__file__).read_text(encoding="utf-8"))
    [for_editors] = [statement for statement in source.body if isinstance(statement, ast.If)]
    seen = {alias.name: line.module for line in for_editors.body for alias in line.names}
    assert seen == analysis.HOME_OF


MIX_UPS = [
    (lambda: analysis.select("my-study"), r"dataset must be what analysis.read_data\(path\)"),
    (lambda: analysis.select(Path("my-study")), "dataset must be"),
    (lambda: analysis.select(trials(), ["gillan"]), "exclusions must be"),
    (lambda: analysis.select(trials(), {"one_key": "95%"}), "threshold of one_key must be a number"),
    (lambda: analysis.select(trials(), where=True), "where must be"),
    (lambda: analysis.read_data(None), "paths must be"),
    (lambda: analysis.read_data([selection()]), "paths must be"),
    (lambda: analysis.read_data(trials(), selection().participants), "participants must be the path"),
    (lambda: analysis.read_trials(trials(), columns=["choice1"]), "columns must be"),
    (lambda: analysis.read_trials(trials(), missing=-1), "missing must be"),
    (lambda: analysis.read_trials(trials(), rows=[1, 2]), "rows must be"),
    (lambda: Dataset("my-study"), "trials must be"),
    (lambda: Dataset(trials(), participants=pd.DataFrame({"id": []})), "no column named participant"),
    (lambda: analysis.apply_exclusions(selection(), "gillan"), "trials must be"),
    (lambda: analysis.apply_exclusions(trials(), None), "exclusions must be"),
    (lambda: analysis.stay_pairs("my-study"), "trials must be"),
    (lambda: analysis.stay_table(selection()), "trials must be"),
    (lambda: analysis.stay_table(trials(), by=1), "by must be"),
    (lambda: analysis.regress("my-study"), "trials must be"),
    (lambda: analysis.regress(trials(), ["stay"]), "name must be"),
    (lambda: analysis.regress(trials(), "stay", "people.csv", ["age"]), "participants must be a table"),
    (lambda: analysis.analyse(trials()), "selection must be"),
    (lambda: analysis.analyse(selection(), seed=-1), "seed is -1"),
    (lambda: analysis.analyse(selection(), seed="1"), "seed must be"),
    (lambda: analysis.analyse(selection(), covariates=[1]), "Each of covariates"),
    (lambda: write_study_report(selection(), "results"), "results must be"),
    (lambda: analyse_symptoms(Dataset(trials())), "selection must be"),
    (lambda: analyse_symptoms(selection(), "istl"), "fit must be"),
    (lambda: condition_by_group(Dataset(blocks=BLOCKS)), "blocks must be"),
    (lambda: condition_by_group(trials()), "no column"),
    (lambda: condition_by_group(BLOCKS, "site"), "groups must be"),
    (lambda: condition_by_group(BLOCKS, rope="0.1"), "rope must be"),
]


@pytest.mark.parametrize(("call", "message"), MIX_UPS)
def test_a_mix_up_names_the_argument_and_what_it_must_be(call, message):
    with pytest.raises(UserError, match=message):
        call()


def test_scores_are_never_passed_over_in_silence():
    people = selection().participants.assign(worry=[20, 30, 45, 50])
    kept = analysis.select(Dataset(trials(), participants=people))
    joint = analysis.fit(kept.trials, "istl", priors="built-in")
    with pytest.raises(UserError, match=r"questionnaires=.*independent=True"):
        analyse_symptoms(kept, joint, scores=["worry"])


def test_one_covariate_needs_no_list():
    people = selection().participants.assign(age=[20, 30, 45, 50])
    kept = analysis.select(Dataset(trials(), participants=people))
    assert analysis.analyse(kept, covariates="age", models="none").covariates == ["age"]
