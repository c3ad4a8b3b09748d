"""Correcting an ID or a group, and erasing someone."""

import shutil

import pandas as pd
import pytest
from labs import (
    SETTINGS,
    TRIALS,
    analysed,
    contents,
    exclude,
    journal_file,
    listed_groups,
    played,
    report_of,
    selected,
    sit,
    token,
    without,
)
from sessions import BARE, make_study, play, stopping_after, trials_of

from analysis.live.follow import Follower
from conditions.errors import UserError
from conditions.study import SessionId, Study
from run_experiment import main

pytestmark = pytest.mark.usefixtures("plain_reports")


def test_a_wrong_id_is_corrected_by_a_record(eight, study, command):
    journals = contents(study / "sourcedata")
    command("correct", "--participant", "03", "--new-id", "30", "--note", "typo", "--experimenter", "AB")
    assert analysed(study) == without(eight.trials, "03") | {"30": eight.trials["03"]}
    assert journals.items() < contents(study / "sourcedata").items()
    assert not (study / "sub-03").exists() and (study / "sub-30/beh/sub-30_task-twostep_beh.tsv").exists()
    assert "sub-03" not in listed_groups(study) and listed_groups(study)["sub-30"] == "control"
    assert "AB): The name was corrected from sub-03 to sub-30. typo" in report_of(study, "30")

    shutil.copytree(eight.root, study, dirs_exist_ok=True)  # from a station that has not heard of it
    assert "03" not in analysed(study) and "left over" in command("status")
    command("run", "--participant", "03", "--seed", "77", "--group", "control")
    assert analysed(study)["30"] == eight.trials["03"] != analysed(study)["03"]
    assert "already has" in command("run", "--participant", "30", status=2)


def test_an_exclusion_does_not_lapse_with_the_old_id(study, command):
    exclude(study, "03")
    assert "change that to 30" in command("correct", "--participant", "03", "--new-id", "30")
    with pytest.raises(UserError, match="has 03, which is not 30"):
        selected(study)


def test_a_corrected_session_resumes_and_is_followed(study, command):
    sit(study, "90", stopping_after(5))
    command("correct", "--participant", "90", "--new-id", "09", "--new-session", "pre")
    assert "Resuming" in command("run", "--participant", "09", "--session", "pre")
    assert Follower(Study(study), SessionId("09", "pre")).poll().rows == len(analysed(study)["09"]) == TRIALS


def test_a_wrong_group_is_corrected_in_every_session(study, command):
    sit(study, "01", session="post", seed=50)
    command("correct", "--participant", "01", "--session", "post", "--new-group", "patient")
    assert set(selected(study).trials.query("participant == '01'")["group"]) == {"patient"}
    assert listed_groups(study)["sub-01"] == "patient"
    assert play(study, participant="01", session="later") == ""
    assert set(selected(study).trials.query("participant == '01'")["group"]) == {"patient"}


def test_a_group_typed_against_the_journals_is_named_by_status_too(study, command):
    (study / "private/participants.csv").write_text("participant,group\n01,patient\n")
    with pytest.raises(UserError, match="twostep correct") as error:
        selected(study)
    assert str(error.value) in command("status")
    command("correct", "--participant", "01", "--new-group", "patient")
    assert selected(study).participants["group"][0] == "patient"


def test_a_person_keeps_their_group(study, command, tmp_path):
    said = command("run", "--participant", "01", "--session", "post", "--group", "patient", status=2)
    assert "is in group control, not patient" in said
    apart = make_study(tmp_path / "apart", settings=SETTINGS)
    sit(apart, "01", session="post", group="patient", seed=50)
    shutil.copytree(apart / "sourcedata", study / "sourcedata", dirs_exist_ok=True)
    with pytest.raises(UserError, match="01 is in the groups control and patient"):
        selected(study)
    command("correct", "--participant", "01", "--new-group", "control")
    assert set(selected(study).trials.query("participant == '01'")["group"]) == {"control"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--participant 03", "Say what is to be corrected"),
        ("--participant 33 --new-id 09", "has no session of participant 33"),
        ("--participant 03 --new-id 04", "already has participant 04"),
        ("--participant 03 --new-id 04 --new-session 2", "add --new-group patient"),
        ("--participant 03 --new-id P_3", "no valid BIDS label"),
        ("--participant 03 --new-group patiens", "Did you mean patient?"),
        ("--participant 03 --new-id 09 --journal 12345678", "has the token"),
    ],
)
def test_a_bad_correction_changes_nothing(study, command, options, message):
    before = contents(study)
    assert message in command("correct", *options.split(), status=2) and contents(study) == before


def test_who_heard_tones_cannot_be_corrected(tmp_path, capsys):
    study = make_study(tmp_path, "tones", BARE | {"trials": 2})
    sit(study, "01", group="dual")
    assert main(["correct", str(study), "--participant", "01", "--new-group", "single"]) == 2
    assert "who gets [tones]" in capsys.readouterr().err


@pytest.fixture
def second_03(study, tmp_path):
    """Another person, run as 03 in two sittings on a station with its own copy."""
    other = make_study(tmp_path / "other", settings=SETTINGS)
    sit(other, "03", stopping_after(4), seed=77, station="two")
    sit(other, "03", seed=77, station="two")
    for folder in ("sourcedata", "sub-03"):
        shutil.copytree(other / folder, study / folder, dirs_exist_ok=True)
    return token(journal_file(other, "03")), played(trials_of(other, "03"))


def test_two_people_with_one_id_are_parted(eight, study, command, second_03):
    their_token, theirs = second_03
    assert "--journal" in command("correct", "--participant", "03", "--new-id", "09", status=2)
    command("correct", "--participant", "03", "--journal", their_token, "--new-id", "09")
    assert analysed(study) == eight.trials | {"09": theirs}
    assert "sub-03_part-2" in command("erase", "--participant", "09", "--yes")
    assert analysed(study) == eight.trials


def test_one_of_two_sessions_with_one_id_is_chosen(eight, study, command, second_03):
    their_token, theirs = second_03
    command("choose", "--participant", "03", "--keep", token(journal_file(eight.root, "03")))
    assert analysed(study) == eight.trials
    command("choose", "--participant", "03", "--keep", their_token)
    assert analysed(study)["03"] == theirs


def test_a_damaged_correction_is_not_passed_over(study, command):
    command("correct", "--participant", "03", "--new-group", "patient")
    [file] = study.glob("sourcedata/corrections/*")
    file.write_bytes(b"")
    with pytest.raises(UserError, match=f"{file.name} cannot be read"):
        selected(study)


def test_erasing_lists_and_then_removes_every_trace_and_nothing_else(eight, study, command, tmp_path):
    sit(study, "Zq1", session="pre")
    sit(study, "Zq7", session="post", seed=98)
    sit(study, "Zq77", seed=97)
    command(
        "correct", "--participant", "Zq1", "--new-id", "Zq7", "--new-group", listed_groups(study)["sub-Zq7"]
    )
    command("rebuild")
    station = shutil.copytree(study / "sourcedata", tmp_path / "station")
    shutil.copytree(study / "sourcedata/sub-Zq7", study / "sourcedata/backup/sub-Zq7")
    rows = ["Participant;Notes\r\n", '01;"müde,\r\nspät"\r\n', 'Zq7;"two\r\nlines"\r\n', "Zq77;\r\n"]
    (study / "private/participants.csv").write_bytes("".join(rows).encode("cp1252"))
    pd.DataFrame({"participant": ["01", "Zq7"]}).to_excel(study / "private/scores.xlsx", index=False)
    others, before = without(analysed(study), "Zq7"), contents(study)

    listing = command("erase", "--participant", "Zq7", status=2)
    assert contents(study) == before
    said = command("erase", "--participant", "Zq7", "--yes")
    after = contents(study)
    assert all(str(file) in listing for file in before if after.get(file) != before[file])
    assert "Delete row 3 of" in said and "scores.xlsx" in said
    for file, content in after.items():
        text = f"{file} {content}".replace("Zq77", "")
        assert "Zq7" not in text and "Zq1" not in text, file
    assert (study / "private/participants.csv").read_bytes() == "".join(rows[:2] + rows[3:]).encode("cp1252")
    assert analysed(study) == others

    shutil.copytree(station, study / "sourcedata", dirs_exist_ok=True)
    assert analysed(study) == others and "was erased" in command("status")
