import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from analysis.readers import read_data, read_trials, sheets, sources, tidy
from analysis.support.output import table_text
from conditions.columns import COLUMNS
from conditions.errors import UserError

CLEAN = """participant,trial,choice1,state2,choice2,reward,rt1
007,1,1,2,2,1,0.512
007,2,,,,,
007,3,2,2,,,1.25
NA,1,2,1,1,0,1.734
Zoë,1,1,1,2,0,0.4
"""
HEADER, *ROWS = CLEAN.splitlines()
EXPECTED = pd.DataFrame(
    {
        "participant": ["007", "007", "007", "NA", "Zoë"],
        "trial": [1, 2, 3, 1, 1],
        "choice1": [1, None, 2, 2, 1],
        "state2": [2, None, 2, 1, 1],
        "choice2": [2, None, None, 1, 2],
        "reward": [1, None, None, 0, 0],
        "rt1": [0.512, None, 1.25, 1.734, 0.4],
    }
).astype({name: COLUMNS[name].dtype for name in HEADER.split(",")})


def saved(folder, content, name="data.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def each_cell(change, separator=","):
    return "\n".join(separator.join(map(change, line.split(","))) for line in CLEAN.splitlines())


def workbook(**pages):
    book = openpyxl.Workbook()
    for title, text in pages.items():
        page = book.create_sheet(title)
        for line in text.splitlines():
            page.append([float(cell) if cell[:1].isdigit() else cell or None for cell in line.split(",")])
            if line.startswith("007"):
                page.cell(page.max_row, 1).number_format = "000"
    book.save(content := io.BytesIO())
    return content.getvalue()


SAVED_AS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces": each_cell(lambda cell: cell or "NA", " "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "Excel's Western text": CLEAN.encode("cp1252"),
    "accents as macOS writes them": CLEAN.replace("ë", "e\u0308"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "header as words": CLEAN.replace(HEADER, "Participant ID, Trial ,Choice 1,STATE_2,choice-2,Reward,RT1"),
    "empty rows": "\n".join([HEADER, "", *ROWS[:2], ",,,,,,", *ROWS[2:], "", ""]),
    "a row of spaces": "\n".join([HEADER, *ROWS[:2], "  ", *ROWS[2:]]),
    "title": 'sep=,\n"Reward study, trial data"\nparticipant,all\n\n' + CLEAN,
    "NA": each_cell(lambda cell: cell or "NA"),
    "n/a": each_cell(lambda cell: cell or "n/a"),
    "quoted, with spaces": each_cell(lambda cell: f'"{cell}"', ", "),
    "whole numbers with a point": each_cell(lambda cell: f"{cell}.0" if len(cell) == 1 else cell),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "unsorted": "\n".join([HEADER, *ROWS[::-1]]),
    "gzip": gzip.compress(CLEAN.encode()),
    "xlsx": workbook(about="Our study", trials="Our study\n\n" + CLEAN),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, form):
    assert_frame_equal(read_data(saved(tmp_path, SAVED_AS[form])).trials, EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "007,3,1,1,1,1,\n", r"row 7: trial 3 of participant 007 is repeated \(first at .*row 4\)"),
        ("Title\n\n" + CLEAN + "\nx,1,1,1,1,5,\n", "row 10: reward is '5'. It must be 0 or 1"),
        (CLEAN + "x,1,0,1,1,1,\n", "row 7: choice1 is '0'.*--missing"),
        (CLEAN + "x,1.5,1,1,1,1,\n", "row 7: trial is '1.5'"),
        (CLEAN + "x,0,1,1,1,1,\n", "row 7: trial is '0'"),
        (CLEAN + "x,1e9,1,1,1,1,\n", "row 7: trial .* to 100,000"),
        (CLEAN + ",1,1,1,1,1,\n", "row 7: participant is empty"),
        (CLEAN + "x,1,1,1,1,1,fast\n", "row 7: rt1 is 'fast'"),
        (CLEAN + "x,1,1,1,1,1,inf\n", "row 7: rt1 is 'inf'"),
        (CLEAN + 'x,1,1,1,1,1,"1,234"\n', "row 7: rt1 is '1,234'.*thousands"),
        (f"{HEADER}\nx,1,1,1,1,1,1.234\nx,2,1,1,1,1,870".replace(",", ";"), "row 2: rt1 is '1.234'"),
        (CLEAN + "x,1,1,1", "row 7: there are fewer cells"),
        (CLEAN + "x,1,1,1,1,1,0,5\n", "row 7: there are 8 cells"),
        (CLEAN.replace("1.25", '"1.25'), "row 4: a cell in quotes"),
        (CLEAN.replace("rt1", "Reward"), "two columns are read as reward"),
        (CLEAN.replace("state2", "planet"), "no column state2.*planet.*--columns state2=NAME"),
        (
            HEADER.replace("participant", "id") + "".join(f"\n{n},{n},1,1,1,1," for n in range(1, 30)),
            "every row",
        ),
        (HEADER, "holds no trials"),
        ("", "no header"),
        (gzip.compress(CLEAN.encode())[:-12], "cannot be read"),
        (workbook(trials=CLEAN)[:900], "not a whole .xlsx"),
        (bytes(range(256)), "neither text nor"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) and value.startswith("row") else "",
)
def test_what_is_wrong_is_refused_with_file_row_and_cause(tmp_path, content, message):
    with pytest.raises(UserError, match=f"data.csv.*{message}"):
        read_data(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [
        (sheets, "MAX_BYTES", 1000),
        (sheets, "MAX_ROWS", 100),
        (sheets, "MAX_COLUMNS", 6),
        (sheets, "MAX_WORKBOOK_BYTES", 100),
        (sources, "MAX_FILES", 1),
    ],
)
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, module, limit, value):
    saved(tmp_path, gzip.compress((CLEAN + "\n" * 5000).encode()), "a.csv.gz")
    saved(tmp_path, workbook(trials=CLEAN), "b.xlsx")
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(UserError, match=f"past the limit of {value:,}"):
        read_data(tmp_path)


TEXT = st.text(st.sampled_from("=+-@0 7aZéг✅\"',;\t<中."), min_size=1, max_size=6).map(str.strip)


@given(
    ids=st.lists(TEXT.filter(lambda text: text[:1] not in ("", "'")), min_size=1, max_size=4, unique=True),
    times=st.lists(st.floats(0, 5) | st.just(np.nan), min_size=4, max_size=4),
    style=st.sampled_from([(",", ""), ("\t", "n/a")]),
)
def test_our_own_tables_read_back_the_same(tmp_path_factory, ids, times, style):
    table = tidy(EXPECTED.head(len(ids)).assign(participant=ids, picture_id=ids, rt1=times[: len(ids)]))
    file = saved(tmp_path_factory.getbasetemp(), table_text(table, *style))
    assert_frame_equal(read_data(file).trials, table, check_exact=True)


def test_a_folder_takes_ids_from_file_names_and_says_what_it_passed_over(tmp_path):
    for person in ("007", "NA", "Zoë"):
        own = EXPECTED[EXPECTED["participant"] == person].drop(columns="participant")
        saved(tmp_path, own.to_csv(index=False), f"{person}.CSV")
    saved(tmp_path, "What each trial means", "readme.txt")
    saved(tmp_path, b"\0\1", "._007.csv")
    saved(tmp_path, "participant,age\n007,30\n", "participants.csv")
    data = read_data([tmp_path, tmp_path / "NA.CSV"])
    assert_frame_equal(data.trials, EXPECTED)
    assert data.participants["age"].tolist() == [30, pd.NA, pd.NA]
    assert "readme.txt" in data.notes[0]
    assert data.notes[-1].endswith("has no row for NA, Zoë.")


def test_a_trial_in_two_files_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"b.csv, row 2: trial 1 .*a.csv, row 2"):
        read_data([saved(tmp_path, CLEAN, "a.csv"), saved(tmp_path, CLEAN, "b.csv")])


def test_sessions_keep_trials_apart_and_labels_get_one_spelling(tmp_path):
    rows = ["p,1,1,1,1,1,,post,Dual", "p,1,2,1,1,1,,pre,dual", "p,2,2,1,1,1,,pre,dual"]
    data = read_data(saved(tmp_path, "\n".join([HEADER + ",session,group", *rows])))
    assert data.trials[["session", "trial"]].to_numpy().tolist() == [["post", 1], ["pre", 1], ["pre", 2]]
    assert data.participants.to_dict("records") == [{"participant": "p", "group": "dual"}]
    assert "row 2: group Dual was read as dual" in data.notes[0]


THEIRS = """who,n,ship,planet,alien,points,RT (ms),reward
007,0,0,3,D,10,512,x
007,1,-9,-9,-9,-10,2000,x
007,2,1,3,-9,-10,1250,x
NA,0,1,2,A,-10,1734,x
Zoë,0,0,2,B,-10,400,x
Zoë,1,0,3,C,-10,400,x
"""
NAMES = "participant=who,trial=n,choice1=ship,state2=planet,choice2=alien,rt1=RT (ms),reward=points"


def test_any_table_opens_through_columns_and_missing(tmp_path):
    data = read_data(saved(tmp_path, THEIRS), columns=NAMES + ":-10/10", missing=["-9"])
    assert_frame_equal(data.trials.head(5).drop(columns="original_reward"), EXPECTED)
    assert any("milliseconds" in note for note in data.notes)


@pytest.mark.parametrize(
    ("columns", "missing", "message"),
    [
        (NAMES + ":-10/10", (), "choice1 .* the column has -9, 0, 1. Name a code for a miss"),
        (NAMES, "-9", "reward .* the column has -10, 10.*--columns reward=NAME:CODE/CODE"),
        (NAMES.replace("ship", "boat"), "-9", "no column boat"),
        ("choise1=ship", (), "Did you mean choice1"),
        ("choice1=ship,choice2=Ship", (), "two meanings"),
    ],
)
def test_ambiguous_codes_and_names_are_refused(tmp_path, columns, missing, message):
    with pytest.raises(UserError, match=message):
        read_data(saved(tmp_path, THEIRS), columns=columns, missing=missing)


def test_zero_as_the_code_for_a_miss_spares_rewards_of_zero(tmp_path):
    assert_frame_equal(
        read_data(saved(tmp_path, each_cell(lambda c: c or "0")), missing="0").trials, EXPECTED
    )


def test_a_negative_time_is_emptied_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="rt1 is negative in 1 .*row 4"):
        assert np.isnan(read_trials(saved(tmp_path, CLEAN.replace("1.25", "-0.2")))["rt1"][2])


def test_hbayesdm_without_trial_numbers(tmp_path):
    text = "subjID\tlevel1_choice\tlevel2_choice\treward\n1\t1\t1\t0\n2\t2\t2\t1\n1\t2\t3\t1\n1\t1\t4\t0\n"
    rows = read_trials(saved(tmp_path, text)).to_numpy().tolist()
    assert rows == [["1", 1, 1, 1, 1, 0], ["1", 2, 2, 2, 1, 1], ["1", 3, 1, 2, 2, 0], ["2", 1, 2, 1, 2, 1]]


GILLAN = """Age,30

p,INSTRUCT,page_1,900
1,0.5,0.5,0.5,0.5,left,1,1100,false,right,2,3,400,1,1
2,0.5,0.5,0.5,0.5,-1,2,2501,-1,-1,-1,-1,-1,-1,1
3,0.5,0.5,0.5,0.5,right,2,600,false,-1,2,2,2504,-1,1
"""


@pytest.mark.parametrize(
    "text", [GILLAN, GILLAN.replace(",", ";").replace(".", ",").replace("false", "FALSE")]
)
def test_gillans_misses_hide_behind_a_picture(tmp_path, text):
    assert table_text(read_trials(saved(tmp_path, text, "A1.csv"))).splitlines() == [
        "participant,trial,choice1,state2,choice2,reward,transition,key1,key2,rt1,rt2",
        "A1,1,1,2,2,1,rare,left,right,1.1,0.4",
        "A1,2,,,,,,,,,",
        "A1,3,2,1,,,rare,right,,0.6,",
    ]


@pytest.mark.parametrize("row", ["4,0.5,0.5", "4,0.5,0.5,0.5,0.5,left,1,1.100,true,left,1,2,400,1,1"])
def test_a_damaged_gillan_row_is_not_passed_over(tmp_path, row):
    with pytest.raises(UserError, match="row 7"):
        read_data(saved(tmp_path, GILLAN + row))


def test_other_labs_files(reference_data):
    raw = read_trials(reference_data / "formats" / "gillan").groupby("participant")
    first, second = (200 - raw[name].count() for name in ("choice1", "choice2"))
    assert (first.tolist(), (second - first).tolist()) == ([2, 3], [2, 8])
    assert raw["reward"].sum().tolist() == [98, 101]
    example = read_trials(reference_data / "formats" / "hbayesdm_ts_exampleData.txt")
    assert (example["participant"].nunique(), len(example)) == (11, 2190)
    study = read_data(reference_data / "gillan2016")
    assert (study.participants["compulsivity"].count(), study.trials["reward"].count()) == (1413, 279_668)


def test_revaluation_blocks(tmp_path):
    text = "Participant;Condition;Correct\nb;neutral;TRUE\na;rare-threat;0\na;neutral;1\n"
    data = read_data(saved(tmp_path, text))
    assert data.trials.empty
    assert data.blocks.to_numpy().tolist() == [
        ["a", "rare-threat", 0],
        ["a", "neutral", 1],
        ["b", "neutral", 1],
    ]
    with pytest.raises(UserError, match=r"row 5: condition is 'neutral'.*twice"):
        read_data(saved(tmp_path, text + "a;neutral;0"))


def test_tidy_types_sorts_and_checks_a_table_in_memory_without_changing_it():
    loose = EXPECTED.astype(dict.fromkeys(["trial", "choice1", "reward"], float)).iloc[::-1]
    before = loose.copy()
    assert_frame_equal(tidy(loose), EXPECTED)
    assert_frame_equal(loose, before)
    assert tidy(EXPECTED.assign(participant=[7.0, 7, 7, 8, 9]))["participant"].tolist() == list("77789")
    with pytest.raises(UserError, match="Row 1 of the table: state2 is '3'"):
        tidy(EXPECTED.assign(state2=3))
