"""An exclusion by hand is applied or stops the analysis, and is never published."""

import pandas as pd
import pytest
from labs import (
    PEOPLE,
    TRIALS,
    analysed,
    contents,
    exclude,
    selected,
    sit,
    without,
)
from sessions import stopping_after

import analysis
from analysis.reports.page import Page
from conditions.errors import UserError

pytestmark = pytest.mark.usefixtures("plain_reports")


def type_table(file, heading="exclude", cell="asleep", person="03"):
    table = pd.DataFrame({"participant": ["02", person], heading: ["", cell]})
    if file.suffix == ".xlsx":
        table.to_excel(file, index=False)
    else:
        table.to_csv(file, index=False)


@pytest.mark.parametrize(
    ("name", "heading"),
    [
        ("private/participants.xlsx", "exclude"),
        ("private/Participants.XLSX", "exclude"),
        ("participants.csv", "exclude"),
        ("private/participants.csv", "excluded"),
        ("private/participants.csv", "Exclude?"),
        ("private/participants.csv", "Reason for exclusion"),
    ],
)
def test_it_is_applied_and_printed(eight, study, command, tmp_path, name, heading):
    type_table(typed := tmp_path / name.lower().split("/")[-1], heading)
    typed.replace(study / name)
    assert analysed(study) == without(eight.trials, "03")
    assert "Excluded by hand: 03 (asleep)." in selected(study).notes


@pytest.mark.parametrize(
    ("name", "heading", "person"),
    [
        ("private/participants (AB's conflicted copy 2027-01-02).csv", "exclude", "03"),
        ("private/participants-PC2.xlsx", "exclude", "3"),
        ("private/old/exclusions.csv", "excluded", "sub-03"),
        ("participants.sync-conflict-1.csv", "exclude", "03"),
        ("private/participants.csv", "withdrawn", "03"),
        ("private/participants.csv", "exclude from analysis", "03"),
        ("private/participants.csv", "exclude", "3"),
    ],
)
def test_or_else_it_stops_and_names_the_file(eight, study, command, tmp_path, name, heading, person):
    (study / name).parent.mkdir(exist_ok=True)
    type_table(study / name, heading, person=person)
    with pytest.raises(UserError) as error:
        selected(study)
    assert str(study / name) in str(error.value)
    assert str(study / name) in command("export", "--out", tmp_path / "public", status=2)
    assert str(study / name) in command("status")
    if "participants.csv" not in name:
        exclude(study, "03")
        assert analysed(study) == without(eight.trials, "03")


@pytest.mark.parametrize("name", [".participants.xlsx.icloud", "participants.numbers", "participants.xls"])
def test_a_table_that_cannot_be_read_is_named(study, name):
    (study / "private" / name).write_bytes(b"\0\1\2")
    with pytest.raises(UserError, match=f"{name} may hold exclusions"):
        selected(study)


def test_an_open_workbook_and_results_in_the_study_stop_nothing(eight, study):
    (study / "private/~$participants.xlsx").write_bytes(b"\0\1\2")
    for folder in (study, study / "private/results"):
        Page("", tables={"exclusions.csv": pd.DataFrame({"participant": ["03"], "excluded": [True]})}).save(
            folder
        )
    assert analysed(study) == eight.trials


@pytest.mark.parametrize("cell", ["FALSCH", "nein", "-", "–", "FAUX", "No.", "0", "0,0", "n/a", " "])
def test_no_is_no_reason(eight, study, cell):
    type_table(study / "private/participants.csv", cell=cell)
    assert analysed(study) == eight.trials


def test_full_width_digits_are_numbers(study):
    type_table(study / "private/participants.csv", "age", "２３．５")
    assert selected(study).participants["age"].max() == 23.5


def test_nobody_excluded_by_hand_is_published_unasked(study, command, tmp_path):
    exclude(study, "03")
    assert "Left out participant 03: excluded by hand" in command("export", "--out", tmp_path / "public")
    assert not any(b"sub-03" in bytes(file) + text for file, text in contents(tmp_path / "public").items())
    command("export", "--out", tmp_path / "all", "--with-excluded")
    assert (tmp_path / "all/sub-03").exists() and analysed(tmp_path / "all") == analysed(study)
    assert not any(b"withdrew" in text for text in contents(tmp_path / "all").values())


def test_analysing_an_export_gives_the_studys_results(study, command, tmp_path):
    protocol = study / "protocol.toml"
    protocol.write_text(protocol.read_text().replace('"otto-tones"', '"gillan"'))
    sit(study, "09", overrides={"agent.rt": 1.2})  # whose RTs would hide anyone else's from rt_z
    sit(study, "10", stopping_after(5), overrides={"agent.rt": 1.2})
    sit(study, "11", overrides={"agent.rt": 0.25})
    rows = [f"{person},{20 + n},,x\n" for n, person in enumerate([*PEOPLE, "11"])]
    (study / "private/participants.csv").write_text(
        "participant,age,exclude,name\n09,,withdrew,\n" + "".join(rows)
    )
    assert "so their analyses: name." in command("export", "--out", tmp_path / "public", "--share", "Age")
    own, copy = selected(study), selected(tmp_path / "public")
    assert own.exclusions.query("excluded and rule == 'rt_z' and participant == '11'").size
    published = own.exclusions.query("participant not in ['09', '10']").reset_index(drop=True)
    pd.testing.assert_frame_equal(copy.exclusions, published)
    pd.testing.assert_frame_equal(copy.trials, own.trials, check_like=True)
    assert copy.participants["age"].tolist() == own.participants["age"].tolist()
    fits = [analysis.regress(one.trials, "stay").coefficients for one in (own, copy)]
    pd.testing.assert_frame_equal(*fits)


def test_an_export_of_two_designs_says_so(study, command, tmp_path):
    sit(study, "09", overrides={"trials": 10})
    said = command("export", "--out", tmp_path / "public")
    assert analysis.load_protocol(tmp_path / "public").trials == TRIALS
    assert (
        "sub-09 differed" in said
        and "need --pool" in command("status")
        and "sub-09 differed" in (tmp_path / "public/protocol.toml").read_text()
    )
