"""Studies as released versions saved them. Never make these again: add one for each new format."""

import shutil

import pandas as pd
import pytest
from sessions import ROOT, journal_of, play, trials_of

import analysis
from analysis.study_files.rebuild import rebuild
from conditions.records import Sitting

SAVED = sorted((ROOT / "tests/fixtures/studies").iterdir())


def tables(study):
    files = sorted(study.glob("sub-*/**/*.tsv"))
    return {file.name: pd.read_csv(file, sep="\t", dtype={"participant": str}) for file in files}


@pytest.mark.parametrize("saved", SAVED, ids=lambda folder: folder.name)
def test_it_opens_whole_and_its_unfinished_session_resumes(tmp_path, saved):
    study = shutil.copytree(saved, tmp_path / "study", ignore=shutil.ignore_patterns("*.tsv"))
    assert analysis.read_data(study).unfinished == [("02", "")]
    assert rebuild(study) == 2
    now, then = tables(study), tables(saved)
    assert len(then) >= 3
    for name, table in then.items():
        pd.testing.assert_frame_equal(now[name][list(table)], table)

    before = trials_of(study, "02")
    assert play(study, participant="02", seed=None, take_over=True) == ""
    assert journal_of(study, "02").finished
    formats = {sitting.format for sitting in journal_of(study, "02").all(Sitting)}
    assert formats == {int(saved.name.split("-")[1])}  # so the release that began it can still read it
    assert trials_of(study, "02")["reward"][: len(before)].equals(before["reward"])
