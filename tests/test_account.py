"""Whatever happens to a study's files, each session is used whole, or named."""

import shutil

import pandas as pd
import pytest
from labs import (
    PEOPLE,
    TRIALS,
    analysed,
    contents,
    exclude,
    journal_file,
    played,
    report_of,
    selected,
    sit,
    token,
    without,
)
from sessions import BARE, Person, make_study, play, stopping_after, trials_of

import analysis
from analysis.live.watcher import Watcher
from conditions import journal_lines
from conditions.errors import UserError
from conditions.study import Study
from experiment.session.preparation import Request, prepare
from experiment.session.sitting import conduct
from run_experiment import main

pytestmark = pytest.mark.usefixtures("plain_reports")


def move(file, to):
    to.parent.mkdir(parents=True, exist_ok=True)
    return file.rename(to)


def watched(study):
    return {card["id"]: card["head"] for card in Watcher(Study(study)).cards(0)}


@pytest.mark.parametrize(
    "place",
    [
        "sourcedata/from_PC2/sub-05/{name}",
        "sourcedata/withdrawn_do_not_use/{name}",
        "sourcedata/sub-05 old/{name}",
        "sourcedata/sub-06/{name}",
        "sourcedata/{name}",
        "sourcedata/sub-P_33/sub-P_33_part-1_{token}.jsonl",
        "sourcedata/sub-05/{name}.bak",
        "sourcedata/sub-05/Monday.txt",
        "old/sub-05/{name}",
    ],
)
def test_a_journal_out_of_place_is_named_and_not_used(eight, study, command, tmp_path, place):
    file = journal_file(study, "05")
    moved = move(file, study / place.format(name=file.name, token=token(file)))
    assert analysed(study) == without(eight.trials, "05")
    assert str(moved) in " ".join(analysis.read_data(study).notes)
    assert str(moved) in command("export", "--out", tmp_path / "public")
    assert not (tmp_path / "public/sub-05").exists()
    assert str(moved) in command("status") and str(moved) in command("rebuild")
    assert str(moved) in command("run", "--participant", "05", status=2)
    assert "out of place" in watched(study)["sub-05"]
    move(moved, file)
    assert analysed(study) == eight.trials


def test_a_backup_inside_the_study_changes_nothing(eight, study):
    shutil.copytree(eight.root / "sourcedata", study / "sourcedata/backup")
    shutil.copytree(eight.root, study / "backup")
    assert (
        analysed(study) == eight.trials
        and analysis.read_data(study).notes == analysis.read_data(eight.root).notes
    )


def cut_to(file, lines):
    file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:lines]))


def in_the_cloud(file):
    file.rename(file.with_name(f".{file.name}.icloud")).write_bytes(b"bplist00")


def garble(file):
    file.write_bytes(file.read_bytes().replace(b'{"record":"trial","trial":7,', b"{garbage"))


LOSSES = {
    "is empty or cut short": lambda file: file.write_bytes(b""),
    "in the cloud": in_the_cloud,
    "is missing": lambda file: file.unlink(),
    "holds less than": lambda file: cut_to(file, 20),
    "line 16 is damaged": garble,
}


@pytest.mark.parametrize("cause", LOSSES)
def test_a_lost_journal_stops_everything_but_others_sessions(eight, study, command, tmp_path, cause):
    LOSSES[cause](journal_file(study, "03"))
    tables = contents(study / "sub-03")
    with pytest.raises(UserError, match=cause):
        analysis.read_data(study)
    assert cause in command("run", "--participant", "03", status=2)
    assert cause in command("export", "--out", tmp_path / "public", status=2)
    assert cause in command("rebuild", status=2) and "No rule excludes" in report_of(study, "04")
    assert cause in command("status")
    assert contents(study / "sub-03") == tables and not (tmp_path / "public").exists()
    command("run", "--participant", "09")

    exclude(study, "03", "lost")
    assert without(analysed(study), "09") == without(eight.trials, "03")
    assert selected(study).exclusions.query("excluded")[["participant", "rule"]].values.tolist() == [
        ["03", "by_hand"]
    ]
    assert cause in command("rebuild") and "03: excluded by hand" in command(
        "export", "--out", tmp_path / "public"
    )
    assert contents(study / "sub-03") == tables


@pytest.mark.parametrize("cause", LOSSES)
def test_a_lost_journal_is_salvaged_whole_from_its_tables(eight, study, command, cause):
    LOSSES[cause](journal_file(study, "03"))
    journals = contents(study / "sourcedata")
    assert "20 trials were saved, and 0 marked" in command("salvage", "--participant", "03")
    assert analysed(study) == eight.trials and journals.items() <= contents(study / "sourcedata").items()
    for file in (eight.root / "sub-03/beh").glob("*.tsv"):
        assert (study / "sub-03/beh" / file.name).read_bytes() == file.read_bytes()
    assert "salvaged from its tables" in " ".join(analysis.read_data(study).notes)
    assert "nothing to salvage" in command("salvage", "--participant", "03", status=2)


def test_the_sound_trials_of_a_damaged_journal_are_saved(eight, study, command):
    shutil.rmtree(study / "sub-03")
    garble(journal_file(study, "03"))
    assert "19 trials were saved, and 1 marked as lost" in command("salvage", "--participant", "03")
    expected = [row if row[0] != 7 else [7, -1, -1, -1, -1, -1] for row in eight.trials["03"]]
    assert analysed(study)["03"] == expected
    trials = trials_of(study, "03")
    assert not {7, 8} & {*analysis.stay_pairs(trials)["trial"]}
    misses = sum(row[3] == -1 for row in eight.trials["03"] if row[0] != 7)
    assert analysis.apply_exclusions(trials, {"missed_deadlines": 0})["value"][0] == misses


@pytest.mark.parametrize("name", ["stroop", "tones", "images", "revaluation"])
def test_every_protocol_can_be_salvaged(tmp_path, name):
    study = make_study(tmp_path, name, BARE | {"trials": 30, "analysis.exclusions": "none"})
    sit(study, "01", group="dual" if name == "tones" else None)
    before = analysis.read_data(study)
    journal_file(study, "01").unlink()
    assert main(["salvage", str(study), "--participant", "01"]) == 0
    after = analysis.read_data(study)
    assert after.trials.equals(before.trials) and after.blocks.equals(before.blocks)

    file = journal_file(study, "01")
    lines = file.read_bytes().splitlines(keepends=True)
    file.write_bytes(b"".join([*lines[:10], b"\0" * 50, *lines[13:]]))
    shutil.rmtree(study / "sub-01")
    assert main(["salvage", str(study), "--participant", "01"]) == 0
    after = analysis.read_data(study)
    assert len(after.trials) == len(before.trials) and after.blocks.equals(before.blocks)


def test_a_gap_is_the_folders_fault(study, command):
    play(study, stopping_after(12), "09", station="one")
    play(study, participant="09", station="one")
    file = journal_file(study, "09")
    whole = file.read_bytes()
    cut_to(file, 2 + 2 * 5)
    with pytest.raises(UserError, match="participant 09 has a gap: it lacks trials 6 to 12"):
        analysis.read_data(study)
    assert "has a gap" in watched(study)["sub-09"]
    file.write_bytes(whole)
    assert len(analysed(study)["09"]) == TRIALS
    second = journal_file(study, "09", 2)
    moved = move(second, study / "sourcedata/from_PC2" / second.name)
    assert str(moved) in command("run", "--participant", "09", status=2)


@pytest.fixture
def taken_over(study, tmp_path):
    """Station two took over at trial 8, from a copy that lagged, while station one ran on to the end."""
    other = shutil.copytree(study, tmp_path / "other")
    sit(study, "09")
    first = journal_file(study, "09")
    (other / "sourcedata/sub-09").mkdir()
    cut_to(shutil.copy(first, other / "sourcedata/sub-09" / first.name), 2 + 2 * 7)
    ready = prepare(Request(other, "09", agent="istl", station="two", take_over=True, say=lambda text: None))
    ready.start = ready.start.model_copy(update={"agent": ""})  # other choices than the first time
    conduct(ready, Person)
    versions = {1: played(trials_of(study, "09")), 2: played(trials_of(other, "09"))}
    assert versions[1][:7] == versions[2][:7] and versions[1][7:] != versions[2][7:]
    shutil.copy(journal_file(other, "09", 2), first.parent)
    return versions, {part: token(journal_file(study, "09", part)) for part in versions}


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_overlapping_parts_are_refused_until_one_is_chosen(study, command, taken_over, order):
    versions, tokens = taken_over
    with pytest.raises(UserError, match=f"overlap.*{tokens[1]}.*trials 1 to 20.*{tokens[2]}.*trials 8 to 20"):
        analysis.read_data(study)
    assert "overlap" in watched(study)["sub-09"]
    journals = contents(study / "sourcedata")
    for part in order:  # a choice can be changed
        command("choose", "--participant", "09", "--keep", tokens[part])
        assert analysed(study)["09"] == versions[part]
        assert (
            played(pd.read_csv(study / "sub-09/beh/sub-09_task-twostep_beh.tsv", sep="\t")) == versions[part]
        )
    assert journals.items() <= contents(study / "sourcedata").items()


def test_a_copy_under_another_id_is_not_a_second_person(study):
    file = journal_file(study, "03")
    (study / "sourcedata/sub-09").mkdir()
    shutil.copy(file, study / "sourcedata/sub-09" / file.name.replace("sub-03", "sub-09"))
    with pytest.raises(UserError, match="One session stands under two names"):
        analysis.read_data(study)


def test_run_reads_no_one_elses_trials(study, monkeypatch):
    parsed, parse = [], journal_lines.parse_line
    monkeypatch.setattr(journal_lines, "parse_line", lambda *line: parsed.append(line[2]) or parse(*line))
    prepare(Request(study, "09", agent="istl"))
    assert parsed == [1] * len(PEOPLE)


def test_status_gives_recruitment_by_group_and_no_effect(study, command):
    exclude(study, "02", "asleep")
    sit(study, "09", stopping_after(3), group="patient", station="two")
    said = command("status")
    rows = [line.split() for line in said.splitlines()]
    assert ["control", "4", "4", "0", "0", "0"] in rows and ["patient", "5", "3", "1", "1", "0"] in rows
    assert ["group", "run", "analysed", "excluded", "left", "out", "undecided"] in rows
    assert "sub-02: Excluded by hand: asleep" in said and "sub-09: The session is unfinished" in said
    assert not any(word in said.lower() for word in ("reward", "beta", "stay"))


def test_a_first_visit_without_a_label_is_valid_bids(eight, study, command, tmp_path):
    command("run", "--participant", "01", "--session", "2")
    command("export", "--out", tmp_path / "public")
    for folder in (study, tmp_path / "public"):
        assert sorted(path.name for path in (folder / "sub-01").iterdir()) == ["ses-1", "ses-2"]
    pd.testing.assert_frame_equal(
        selected(study).trials, selected(tmp_path / "public").trials, check_like=True
    )
    assert without(analysed(study), "01") == without(eight.trials, "01")
    assert "already has a session" in command("run", "--participant", "01", "--session", "1", status=2)


def test_a_session_report_gives_the_verdict_of_analyse(study, command):
    exclude(study, "02", "asleep")
    sit(study, "09", stopping_after(3))
    sit(study, "03", session="2", overrides={"agent.miss_rate": 0.9})
    command("rebuild")
    assert "Excluded by hand: asleep" in report_of(study, "02")
    assert "Left out of the analysis. The session is unfinished" in report_of(study, "09")
    assert "Excluded: Missed deadlines over 15" in report_of(study, "03")
    green = [person for person in [*PEOPLE, "09"] if "No rule excludes" in report_of(study, person)]
    assert green == list(analysed(study))
    exclude(study, "04")
    command("note", "--participant", "04", "She left.")
    assert "Excluded by hand: withdrew" in report_of(study, "04")


def test_an_edited_table_is_put_aside_and_not_lost(eight, study, command):
    file = study / "sub-01/beh/sub-01_task-twostep_beh.tsv"
    original = file.read_bytes()
    file.write_bytes(original + b"my own sums\n")
    command("rebuild")
    assert file.read_bytes() == original and original + b"my own sums\n" in contents(study).values()
