"""Other labs' tables: the shapes that they have, and the options that open them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from other_labs import SIX, builder, jspsych, made_up, same_trials, suggested
from pandas.testing import assert_frame_equal
from scipy.io import savemat

from analysis.readers import read_data
from analysis.tables.pairs import stay_table
from conditions.errors import UserError
from conditions.walks import read_walks

FILES = Path(__file__).parent / "fixtures" / "other_labs"
TRUTH = made_up()
PEOPLE = dict(list(TRUTH.groupby("participant")))
# The file, its options, a part of its note, and the mean stay probabilities that the trials were made with.
SAMPLES = {
    "level2_is_1_2.tsv": ({}, "", [0.8316, 0.1083, 0.0915, 0.7972]),
    "game_and_tutorial": ({}, "suspect.*s1_tutorial.csv.*[*]_game.csv", [0.8013, 0.1790, 0.0647, 0.9187]),
    "game_and_tutorial/*_game.csv": ({}, "", [0.8013, 0.1790, 0.0647, 0.9187]),
    "from_zero.csv": ({}, "counted from 0", [0.8965, 0.0470, 0.0973, 0.9479]),
    "no_trial_column.csv": (
        {"columns": "state2=state,reward=money", "missing": "0"},
        "rows count in order",
        [0.8613, 0.0833, 0.0892, 0.8679],
    ),
    "reward_1_2_miss_0.csv": (
        {"columns": "reward=outcome:2/1", "missing": "0"},
        "",
        [0.9120, 0.1418, 0.1504, 0.9365],
    ),
    "no_state_column.csv": ({}, "from choice1 and transition", [0.9018, 0.0417, 0.1594, 0.8810]),
    "transition_plus_minus.tsv": ({}, "-1 is rare", [0.8739, 0.2564, 0.0813, 0.8125]),
    "builder": (
        {"columns": "trial=trials.thisN,choice1=pick1,state2=room,choice2=pick2,reward=won"},
        "8 rows with no trial",
        [0.9085, 0.2040, 0.1124, 0.9286],
    ),
    "practice_rows.csv": ({"rows": "practice == 0"}, "kept 240", [0.9328, 0.0357, 0.1201, 0.9226]),
    "row_a_stage.csv": (
        {"columns": "stage=stage,choice=choice,rt=rt,state2=state"},
        "",
        [0.9422, 0.0500, 0.1591, 0.9773],
    ),
    "dat_folder": ({}, "", [0.8819, 0.0227, 0.0860, 0.9722]),
}


def stays(trials):
    means = stay_table(trials).groupby(["reward", "transition"])["stay"].mean()
    return [means[reward, transition] for reward in (1, 0) for transition in ("common", "rare")]


def says(data, pattern):
    return pd.Series(data.notes, dtype="str").str.contains(pattern).any()


def saved(folder, table, name="data.csv"):
    table.to_csv(folder / name, index=False)
    return folder / name


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_gives_its_stay_probabilities(name):
    options, note, expected = SAMPLES[name]
    data = read_data(FILES / name, **options)
    assert stays(data.trials) == pytest.approx(expected, abs=6e-5)
    assert len(data.participants) == 4
    assert not note or says(data, note)


@pytest.mark.parametrize("name", [name for name in SAMPLES if SAMPLES[name][0]])
def test_a_sample_that_needs_options_is_refused_with_a_command_that_opens_it(name, capsys):
    commands = suggested(capsys, FILES / name)
    assert len(commands) == (2 if name.startswith("reward_1_2") else 1)  # 1 or 2 may be the reward
    assert stays(read_data(**commands[-1]).trials) == pytest.approx(SAMPLES[name][2], abs=6e-5)


def test_two_visits_are_numbered_apart_or_named():
    trials = read_data(FILES / "twice_no_session.tsv", columns="session=visit").trials
    assert trials["trial"].max() == 60
    assert stays(trials[trials["session"] == "1"]) == pytest.approx(
        [0.9061, 0.0521, 0.0718, 0.9271], abs=6e-5
    )
    assert says(read_data(FILES / "twice_no_session.tsv"), "--columns session=visit")


# Is it a two-step task?


def by_side(table, seed=1):
    swapped = np.random.default_rng(seed).random(len(table)) < 0.5
    return table.assign(choice1=table["choice1"].mask(swapped, 3 - table["choice1"]))


def test_a_side_is_not_taken_for_a_picture():
    with pytest.raises(UserError, match=r"does not predict state2.*transition contradicts.*may be the side"):
        read_data(FILES / "choice_is_side.csv")
    with pytest.raises(UserError, match=r"does not predict state2.*may be the side"):
        read_data(FILES / "choice_is_side.csv", columns="transition=none")


LARGE = made_up(6, 200)
UNSOUND = {
    "transition contradicts": LARGE.assign(transition=LARGE["transition"].shift()),
    "as rare in 7.%": LARGE.assign(transition=LARGE["transition"].map({"common": False, "rare": True})),
    "does not predict": by_side(LARGE).pipe(
        lambda table: table.assign(transition=(table["choice1"] == table["state2"]))
    ),
    "reward never varies": LARGE.assign(reward=0),
    "state2 never varies": LARGE[SIX].assign(state2=1),
    "choice2 is empty in every": LARGE.assign(choice2=None),
    "only 1 or 2": LARGE[SIX].drop(columns="state2").rename(columns={"choice2": "level2_choice"}),
    "choice2 is": LARGE.assign(level2_choice=LARGE["choice2"] + 2 * (LARGE["choice1"] - 1)).drop(
        columns="choice2"
    ),
}


@pytest.mark.parametrize("message", UNSOUND)
def test_what_cannot_be_the_task_is_refused(message):
    with pytest.raises(UserError, match=message):
        read_data(UNSOUND[message])


def test_short_files_with_different_headers_are_judged_together():
    people = by_side(made_up(12, 50))[SIX].groupby("participant")
    with pytest.raises(UserError, match="does not predict"):
        read_data([own.assign(**{name: 1}) for name, own in people])


@pytest.mark.parametrize(("people", "note"), [(1, "state2 for s1[.]"), (4, "state2"), (6, "state2")])
def test_sides_among_pictures_are_named(people, note):
    table = made_up(8, 400)[SIX]
    table = pd.concat([by_side(table[: 400 * people]), table[400 * people :]])
    assert says(read_data(table), f"does not predict {note}")


@given(people=st.integers(1, 5), trials=st.integers(1, 120), seed=st.integers(0, 10**6), stated=st.booleans())
def test_sound_tables_of_any_size_open(people, trials, seed, stated):
    table = made_up(people, trials, seed)
    same_trials(read_data(table if stated else table[SIX]).trials, table)


def test_other_designs_are_sound_too():
    assert says(read_data(made_up(40, 200, common=0.6)[SIX]), "common_probability")
    assert not read_data(made_up(40, 200, common=0.52).assign(common_probability=0.52)).notes
    assert not read_data(made_up(common=1)[SIX].assign(common_probability=1)).notes
    reversing = LARGE.assign(state2=LARGE["state2"].mask(LARGE["trial"] > 100, 3 - LARGE["state2"]))
    assert says(read_data(reversing), "common state changes")


def test_real_people_pass_one_by_one(reference_data):
    from analysis.readers.soundness import check_two_step

    data = read_data(reference_data / "gillan2016" / "trials.csv.gz")
    assert not says(data, "predict")
    notes = []
    for person, own in data.trials.groupby("participant"):
        check_two_step(own, person, notes)
    assert len(notes) <= 3


# Codes


def test_a_code_for_a_miss_spares_the_same_code_where_it_means_something():
    table = TRUTH.assign(state2=TRUTH["state2"] - 1, transition=TRUTH["transition"] == "common")
    read = read_data(table.astype({"transition": int}).fillna(0), missing="0").trials
    same_trials(read, TRUTH)
    assert read["transition"].equals(TRUTH["transition"])
    losses = TRUTH[SIX].assign(reward=2 * TRUTH["reward"] - 1).fillna(-1)
    same_trials(read_data(losses, columns="reward=reward:-1/1", missing="-1").trials, TRUTH)


def test_the_first_state_after_a_miss_is_no_third_state():
    table = TRUTH[SIX].assign(state2=(TRUTH["state2"] + 1).fillna(1)).fillna(0)
    same_trials(read_data(table, missing="0").trials, TRUTH)


def test_four_pictures_show_the_state():
    table = TRUTH.assign(choice2=TRUTH["choice2"] + 2 * TRUTH["state2"]).drop(columns="state2")
    truth = TRUTH.assign(state2=TRUTH["state2"].mask(TRUTH["choice2"].isna()))
    same_trials(read_data(table).trials, truth)


def test_hbayesdm_keeps_the_files_own_state():
    table = TRUTH.assign(level2_choice=TRUTH["choice2"] + 2 * (2 - TRUTH["state2"])).drop(columns="choice2")
    same_trials(read_data(table).trials, TRUTH)


# Rows


@pytest.mark.parametrize(
    ("mark", "real", "rows"),
    [
        (1, 0, "Phase == 0.0"),
        ("TRUE", "FALSE", "phase == false"),
        ("Practice", None, "phase != practice"),
        ("x", None, 'phase == ""'),
        (0, 2, "phase > 0 and trial <= 80 or trial > 900"),
    ],
)
def test_rows_are_kept_by_the_files_own_columns(mark, real, rows):
    table = pd.concat([TRUTH[TRUTH["trial"] < 9].assign(phase=mark), TRUTH.assign(phase=real)])
    same_trials(read_data(table, rows=rows).trials, TRUTH)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("transition != rar", "no row has transition 'rar'. The column has common, rare"),
        ("transition == 0", "no row has transition '0'"),
        ("stage == 1", "stage, which The DataFrame lacks. Its columns are participant"),
        ("trial > 900", "keeps no row"),
        ("transition > 1", "needs numbers"),
        ("trial", "--rows cannot read"),
    ],
)
def test_a_slip_in_rows_is_refused(rows, message):
    with pytest.raises(UserError, match=message):
        read_data(TRUTH, rows=rows)


def test_rows_names_those_whom_it_removes():
    assert says(read_data(TRUTH, rows="participant != s2"), "every row of s2[.]")


def test_rows_is_not_ignored_for_a_study():
    with pytest.raises(UserError, match="--rows is for tables"):
        read_data(FILES.parent / "studies" / "format-1-revaluation", rows="trial > 5")


def test_practice_that_numbers_on_is_named():
    table = TRUTH.assign(block=np.where(TRUTH["trial"] < 9, "practice", "main"))
    assert says(read_data(table), '--rows "block == main"')


def test_a_missed_trial_keeps_its_place_without_a_trial_column():
    same_trials(read_data(TRUTH.drop(columns="trial")).trials, TRUTH)


def test_someone_who_left_in_the_instructions_is_named():
    assert says(
        read_data(pd.concat([TRUTH, pd.DataFrame({"participant": ["s9"]})])), "no row of s9 is a trial"
    )


def test_practice_in_a_raw_log_must_be_left_out_or_kept_on_purpose():
    table = TRUTH.assign(phase=np.where(TRUTH["trial"] < 9, "Training", "test")).drop(columns="trial")
    with pytest.raises(UserError, match='--rows "phase == test"') as refusal:
        read_data(table)
    same_trials(read_data(table, rows=str(refusal.value).split('"')[3]).trials, TRUTH)


def test_without_trial_numbers_people_and_visits_are_not_joined_in_silence():
    rows = made_up(12, 40).drop(columns="trial")
    with pytest.raises(UserError, match="participant=sub"):
        read_data(rows.rename(columns={"participant": "Sub"}))
    assert says(read_data(rows.rename(columns={"participant": "vp"})), "participant=vp")
    assert says(read_data(pd.concat([rows, rows])), "more than one place")


@pytest.mark.parametrize(
    "names",
    [
        ["Sub", "Trial Nr", "Stage 1 Choice", "Planet", "Stage 2 Choice", "Gold won"],
        ["vp", "durchgang", "wahl1", "zustand", "wahl2", "gewinn"],
        ["pid", "t", "c1", "s", "c2", "r"],
    ],
)
def test_other_names_are_guessed(tmp_path, capsys, names):
    table = TRUTH[SIX].fillna(-1).set_axis(names, axis=1).assign(picture="a.png", key1="f")
    (command,) = suggested(capsys, saved(tmp_path, table))
    same_trials(read_data(**command).trials, TRUTH)


def test_a_second_file_of_someones_is_not_joined_on(tmp_path):
    for name in ("a.csv", "b.csv"):
        saved(tmp_path, TRUTH.drop(columns="trial"), name)
    with pytest.raises(UserError, match=r"b.csv, row 2: trial 1 of participant s1 is repeated"):
        read_data(tmp_path)


def test_numbers_that_count_screens_are_refused():
    with pytest.raises(UserError, match="trial=none"):
        read_data(TRUTH.assign(trial=3 * TRUTH["trial"]))


@pytest.mark.parametrize(("column", "advice"), [("block", "trial=none"), ("day", "session=day")])
def test_numbers_that_start_again_get_the_right_remedy(tmp_path, capsys, column, advice):
    table = TRUTH.assign(**{column: (TRUTH["trial"] - 1) // 40, "trial": (TRUTH["trial"] - 1) % 40 + 1})
    (command,) = suggested(capsys, saved(tmp_path, table))
    assert command["columns"] == advice
    assert read_data(**command).trials["choice1"].equals(TRUTH["choice1"])


# Programs


@pytest.mark.parametrize(
    ("stages", "reward_screen", "suffix"),
    [(("1", "2"), False, "csv"), (("first_stage", "second_stage"), True, "csv"), (("1", "2"), True, "json")],
)
def test_jspsych_opens_by_the_suggested_command(tmp_path, capsys, stages, reward_screen, suffix):
    folder = tmp_path / "my data"
    folder.mkdir()
    for person, own in PEOPLE.items():
        screens = jspsych(own, stages, reward_screen)
        text = (
            screens.to_json(orient="records") if suffix == "json" else screens.to_csv(quoting=1, index=False)
        )
        (folder / f"mbmf_{person}.{suffix}").write_text(text)
    (command,) = suggested(capsys, folder)
    trials = read_data(**command).trials
    same_trials(trials, TRUTH)
    assert trials.loc[0, ["rt1", "rt2"]].tolist() == [0.512, 0.734]


BY_STAGE = {"columns": "stage=trial_stage,state2=planet", "rows": "practice_trial != practice"}


@pytest.mark.parametrize("stages", [("0", "1"), ("rocket", "alien"), ("Stage 1", "Stage 2")])
def test_stages_may_be_named_in_any_way(stages):
    same_trials(read_data(jspsych(PEOPLE["s1"], stages), **BY_STAGE).trials, PEOPLE["s1"])


def test_a_stage_out_of_place_is_refused():
    screens = jspsych(PEOPLE["s1"])
    with pytest.raises(UserError, match="row 2: this second stage follows no first"):
        read_data(screens, columns=BY_STAGE["columns"])
    screens.loc[screens["planet"] == "red.jpg", "trial_stage"] = "3"
    with pytest.raises(UserError, match="holds a choice where the second stage should be"):
        read_data(screens, **BY_STAGE)


@pytest.mark.parametrize("seed", range(3))
def test_numbered_stages_may_be_in_any_order(seed):
    first = TRUTH[SIX[:2]].assign(stage=1, choice=TRUTH["choice1"], state2=0, reward=0)
    second = TRUTH[SIX].rename(columns={"choice2": "choice"}).dropna(subset="choice1").assign(stage=2)
    rows = pd.concat([first, second.drop(columns="choice1")]).sample(frac=1, random_state=seed)
    same_trials(read_data(rows, columns="stage=stage").trials, TRUTH)


def test_jspsych_with_a_row_a_trial_among_other_screens():
    own = PEOPLE["s1"].drop(columns="trial").assign(trial_type="two-step", participant=None)
    screens = pd.concat([own, pd.DataFrame({"trial_type": "fixation"}, own.index)]).sort_index(kind="stable")
    screens = pd.concat([pd.DataFrame({"trial_type": ["survey"], "participant": "s1"}), screens])
    same_trials(read_data(screens.assign(time_elapsed=range(len(screens)))).trials, PEOPLE["s1"])


def test_builder_with_practice_and_blocks_opens_by_the_suggested_command(tmp_path, capsys):
    for person, own in PEOPLE.items():
        (tmp_path / f"{person}_task_2024-01-05.csv").write_bytes(builder(own))
        (tmp_path / f"{person}_task_2024-01-05.log").write_text("1.2 \tEXP \tNew trial (rep=0, index=0)\n")
        (tmp_path / f"{person}_task_2024-01-05.psydat").write_bytes(b"\x80\4\0\0")
    (command,) = suggested(capsys, tmp_path)
    data = read_data(**command)
    same_trials(data.trials, TRUTH)
    assert data.trials["rt1"].dropna().unique().tolist() == [0.512]
    assert not says(data, "[.]log|psydat")


def vectors(own):
    """As Daw's code saves them: states 2 and 3, 0 for a miss, and other variables beside."""
    numbers = own[SIX[2:]].assign(state2=own["state2"] + 1).fillna(0).to_numpy(float).T
    fields = dict(zip(["choice1", "state", "choice2", "money"], numbers, strict=True))
    return fields | {"trial": 80, "name": "Ann", "payoff": np.ones((2, 2, 80)), "keys": [37, 39]}


def struct_array(structs):
    return np.array([tuple(one.values()) for one in structs], [(name, object) for name in structs[0]])


MATLAB = {"columns": "state2=state,reward=money", "missing": "0"}
ONE_PERSON = {
    "variables": lambda own: own,
    "a struct": lambda own: {"data": own, "settings": {"iti": [1, 2, 3]}},
    "a struct a trial": lambda own: {
        "trials": struct_array(
            [{name: own[name][n] for name in list(own)[:4]} | {"onsets": range(6)} for n in range(80)]
        )
    },
    "a matrix of choices": lambda own: {
        "choice": np.c_[own["choice1"], own["choice2"]],
        "state": own["state"],
        "money": own["money"],
    },
}


@pytest.mark.parametrize("shape", ONE_PERSON)
def test_a_matlab_file_for_each_person(tmp_path, capsys, shape):
    for person, own in PEOPLE.items():
        savemat(tmp_path / f"{person}.mat", ONE_PERSON[shape](vectors(own)), do_compression=True)
    same_trials(read_data(tmp_path, **MATLAB).trials, TRUTH)
    same_trials(read_data(**suggested(capsys, tmp_path)[0]).trials, TRUTH)


def test_a_matlab_array_of_people(tmp_path):
    structs = [vectors(own) for own in PEOPLE.values()]
    savemat(tmp_path / "all.mat", {"data": struct_array(structs)})
    numbered = TRUTH.assign(participant=TRUTH["participant"].str[1:])
    same_trials(read_data(tmp_path / "all.mat", **MATLAB).trials, numbered)
    cells = np.array([[], *(one | {"id": name} for one, name in zip(structs, PEOPLE, strict=True))], object)
    savemat(tmp_path / "all.mat", {"groupdata": {"subdata": cells, "i": [1, 2, 3]}})
    same_trials(read_data(tmp_path / "all.mat", **MATLAB).trials, TRUTH)


def test_matlab_files_that_cannot_be_read_say_why(tmp_path):
    file = tmp_path / "s1.mat"
    savemat(file, vectors(PEOPLE["s1"]) | {"money": np.ones(79)})
    with pytest.raises(UserError, match=r"one length.*money has 79"):
        read_data(file, **MATLAB)
    savemat(file, {name: np.ones((4, 80)) for name in SIX[2:]})
    with pytest.raises(UserError, match=r"choice1 \(4 by 80\).*a struct for each person"):
        read_data(file)
    file.write_bytes(file.read_bytes()[:300])
    with pytest.raises(UserError, match="not a whole MATLAB file"):
        read_data(file)
    file.write_bytes(b"MATLAB 7.3 MAT-file".ljust(512, b"\0"))
    with pytest.raises(UserError, match="-v7"):
        read_data(file)


def test_a_dataframe_reads_like_its_file(tmp_path):
    table = TRUTH.assign(rt1=np.random.default_rng(0).random(len(TRUTH)), mood="calm", age=30)
    table["participant"] = table["participant"].str[1:].astype(int)
    loose = table.astype({"participant": float, "choice1": float, "reward": "boolean", "mood": "category"})
    before = loose.copy()
    expected = read_data(saved(tmp_path, table)).trials
    for frame in (loose, loose.set_index(["participant", "trial"]), [loose[:100], loose[100:]]):
        assert_frame_equal(read_data(frame).trials, expected, check_exact=True)
    assert_frame_equal(loose, before)
    with pytest.raises(UserError, match=r"read_data\(table, columns='reward=won'\)"):
        read_data(table.rename(columns={"reward": "won"}))


def test_a_name_is_never_suggested_as_something_that_a_shell_would_run(tmp_path, capsys):
    file = saved(tmp_path, TRUTH.rename(columns={"reward": "won $(x)"}), "a$(b).csv")
    (command,) = suggested(capsys, file)
    assert (list(map(str, command["paths"])), command["columns"]) == (["DATA"], "reward=won_x")


# Folders


def test_a_folder_reads_the_same_with_results_and_notes_in_it(tmp_path):
    shutil.copytree(FILES / "dat_folder", tmp_path, dirs_exist_ok=True)
    expected = read_data(tmp_path).trials
    (tmp_path / "results").mkdir()
    (tmp_path / "results" / ".twostep-files").touch()
    saved(tmp_path / "results", TRUTH)
    (tmp_path / "README.txt").write_text('Each trial\nhas two stages, a "first, and a second.\n')
    (tmp_path / "columns.txt").write_text("trial, choice1, state2, reward\nare the columns, in order.\n")
    (tmp_path / "ages.csv").write_text("id,age\ns1,30,31\n")
    (tmp_path / "eyes.dat").write_bytes(bytes(range(256)))
    (tmp_path / "empty").touch()
    shutil.copy(tmp_path / "s1.dat", tmp_path / "s1.dat.bak")
    assert_frame_equal(read_data(tmp_path).trials, expected)
    assert_frame_equal(read_data([tmp_path / "s?.dat", tmp_path / "results"]).trials, expected)


def test_results_among_the_data_are_not_read_as_data(tmp_path):
    saved(tmp_path, TRUTH)
    saved(tmp_path, TRUTH, "trials.csv")
    (tmp_path / ".twostep-files").write_text("trials.csv\t0123456789abcdef\n")
    same_trials(read_data(tmp_path).trials, TRUTH)


def test_a_table_saved_again_in_another_format_counts_once(tmp_path):
    saved(tmp_path, PEOPLE["s1"], "s1.csv")
    savemat(tmp_path / "s1.mat", {name: PEOPLE["s1"][name].to_numpy(float) for name in SIX[1:]})
    data = read_data(tmp_path)
    same_trials(data.trials, PEOPLE["s1"])
    assert says(data, "same name.*s1.mat")


def test_two_files_for_each_person_are_suspect(tmp_path):
    for person, own in PEOPLE.items():
        for day in ("day1", "day2"):
            saved(tmp_path, own.drop(columns="participant"), f"{person}_{day}.csv")
    assert says(read_data(tmp_path), r"Suspect: s1_day1 and s1_day2.*\*_day1.csv")
    assert not says(read_data(tmp_path / "*_day1.csv"), "Suspect")
    with pytest.raises(UserError, match="No file matches"):
        read_data(tmp_path / "*_day3.csv")


@pytest.mark.parametrize(
    "content",
    [
        "Größe;b;c;d\n0,1;0,2;0,3;1\n0,5;0,6;0,7;0\n".encode("cp1252"),
        "0.1\t0.2\t0.3\t1\r\n0.5\t0.6\t0.7\t0\r\n".encode("utf-16"),
        b"   1.0e-01   2.0e-01   3.0e-01   1.0e+00\n   5.0e-01   6.0e-01   7.0e-01   0.0e+00\n",
        b'Walks; made in,2024\n"0,1","0,2","0,3",1\n"0,5","0,6","0,7",0\n',
        b",a,b,c,d,remarks\n0,10%,20%,30%,100%,start\n1,50%,60%,70%,0%\n",
    ],
    ids=["Windows-1252", "UTF-16", "MATLAB", "quoted commas", "from 0, in per cent"],
)
def test_walks_open_as_other_tables_do(tmp_path, content):
    (tmp_path / "walks.csv").write_bytes(content)
    assert read_walks(tmp_path / "walks.csv") == [[0.1, 0.2, 0.3, 1], [0.5, 0.6, 0.7, 0]]
