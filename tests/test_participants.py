import pandas as pd
import pytest

from analysis.readers import read_data
from analysis.readers.questionnaires import QUESTIONNAIRES, high_groups, summarise_questionnaires
from analysis.selection import select
from analysis.support.output import table_text
from conditions.errors import UserError

TRIALS = "participant,trial,choice1,state2,choice2,reward,group\n007,1,1,1,1,1,dual\nNA,1,1,1,1,1,single\n"


@pytest.fixture
def read(tmp_path):
    def read(people, trials=TRIALS, **options):
        (tmp_path / "trials.csv").write_text(trials, encoding="utf-8")
        (tmp_path / "people.csv").write_text(people, encoding="utf-8")
        return read_data(tmp_path / "trials.csv", tmp_path / "people.csv", **options)

    return read


def items(prefix, first, second, **more):
    table = pd.DataFrame([first, second], dtype="Int64").rename(columns=lambda n: f"{prefix}{n + 1}")
    return table.assign(participant=["007", "NA"], **more).to_csv(index=False)


def test_a_typed_table(read):
    data = read(
        "Lab book\nID;Age (years);Score;Exclude;Notes\n'007;23;-0,5;no\nNA;n/a;1,25;asleep;=1\nx;1;1\n"
    )
    assert table_text(data.participants).splitlines() == [
        "participant,age_years,score,exclude,notes,group",
        "007,23,-0.5,,,dual",
        "NA,,1.25,asleep,'=1,single",
    ]
    assert "rows with no data: x." in data.notes[0]


def test_their_name_for_the_id_serves_both_tables_and_groups_reach_the_trials(read):
    trials = "who,trial,choice1,state2,choice2,reward\na,1,1,1,1,1\n"
    for people in ("who,group\na,dual", "participant_id\tgroup\nsub-a\tdual"):
        assert read(people, trials, columns={"participant": "who"}).trials["group"].tolist() == ["dual"]


@pytest.mark.parametrize(
    ("people", "message"),
    [
        ("participant\n7\nNA", "no row for 007. .*row 2 has 7, which is not 007"),
        ("participant\n007\nNA\n007", "row 4: participant is '007'. It has a row already"),
        ("participant,group\n007,single\nNA,", "007 is in group dual in the data, but in single"),
        ("name,age\n007,3", "no header with a participant column"),
        ("participant,PSWQ\n007,15\nNA,", "row 2: pswq is '15'. It must be from 16 to 80"),
        (items("asrm_", [0] * 5, [1, 1, 5, 1, 1]), "row 3: asrm_3 is '5'.*coded 1 to 5"),
        (items("asrm_", [0] * 4, [1] * 4), "asrm items 1, 2, 3, 4, but needs 1 to 5"),
        (items("asrm_", [0] * 5, [1] * 5, asrm=[0, 6]), "row 3: asrm is '6'. Its items give another total"),
    ],
    ids=range(8),
)
def test_mistakes_are_named(read, people, message):
    with pytest.raises(UserError, match=message):
        read(people)


def test_an_exclusion_whose_id_lost_its_zeros_is_not_lost_in_silence(tmp_path):
    (tmp_path / "trials.csv").write_text(TRIALS)
    (tmp_path / "participants.csv").write_text("participant,exclude\n7,asleep\n")
    data = read_data(tmp_path)
    assert len(data.trials) == 2
    with pytest.raises(UserError, match="row 2 has 7, which is not 007"):
        select(data)


@pytest.mark.parametrize(
    ("name", "prefix", "answers", "total"),
    [
        ("pswq", "PSWQ ", [5] * 16, 60),
        ("pswq", "pswq", [1, 5, 1, 5, 5, 5, 5, 1, 5, 1, 1, 5, 5, 5, 5, 5], 80),
        ("bdi2", "BDI-II_", [1] * 21, 21),
        ("bdi2", "bdi", [2] * 21, 42),
        ("bdi2", "bdi2_", [3] * 21, 63),
        ("ocir", "OCI-R item ", [4] * 18, 72),
        ("asrm", "asrm_0", [0, 1, 2, 3, 4], 10),
        ("masq_aa", "masq_aa_", [1] * 10, 10),
    ],
)
def test_items_become_a_total_and_go_no_further(read, name, prefix, answers, total):
    data = read(items(prefix, answers, [None, *answers[1:]]))
    assert list(data.participants) == ["participant", name, "group"]
    assert data.participants[name].fillna(-1).tolist() == [total, -1]
    assert f"NA left {name} items unanswered" in data.notes[0]


@pytest.mark.parametrize("column", ["bdi2_9", "BDI9", "BDI-II 09 (thoughts)"])
def test_bdi_item_nine_goes_to_the_console_alone(read, capsys, column):
    data = read(f"participant,bdi2,{column},bdi2_19\n007,20,0,1\nNA,20,2,1")
    console = capsys.readouterr()
    assert console.out == ""
    assert console.err.count("ATTENTION") == 1
    assert "participant NA answered 2 to BDI-II item 9" in console.err
    assert (list(data.participants), data.notes) == (["participant", "bdi2", "group"], [])


def test_bdi_item_nine_shows_despite_mistakes_and_from_a_trial_table(read, capsys):
    with pytest.raises(UserError, match="pswq"):
        read("participant,pswq,bdi2_9\n007,0,1\n")
    assert "participant 007 answered 1" in capsys.readouterr().err
    trials = "participant,trial,choice1,state2,choice2,reward,bdi2_9\na,1,1,1,1,1,3\na,2,1,1,1,1,3\n"
    assert "bdi2_9" not in read("participant\na", trials).trials
    assert capsys.readouterr().err.count("participant a answered 3") == 1


def test_asrm_totals_that_look_like_the_other_coding_get_a_note(read):
    people = "participant,asrm\n007,5\nNA,9\n" + "".join(f"p{n},{5 + n}\n" for n in range(8))
    assert "coded 1 to 5" in read(people).notes[0]
    assert not any("coded" in note for note in read(people.replace("007,5", "007,4")).notes)


@pytest.mark.parametrize(("name", "lowest_high"), list(zip(QUESTIONNAIRES, [62, 14, 21, 6, 19], strict=True)))
def test_both_sides_of_each_cut_off(name, lowest_high):
    groups = high_groups(pd.DataFrame({name: [lowest_high - 1, lowest_high, None]}))[name]
    assert groups.astype("str").fillna("none").tolist() == ["low", "high", "none"]


def test_the_published_group_sizes(reference_data):
    folder = reference_data / "sharp2021"
    data = read_data(folder / "revaluation_blocks.csv", folder / "revaluation_questionnaires.csv")
    assert summarise_questionnaires(data.participants)["n_high"].tolist() == [68, 76, 98, 54, 85]
