import pandas as pd
import pytest

from analysis.fitting import fit
from analysis.readers import Dataset
from analysis.reports.exclusions import add_exclusions
from analysis.reports.page import Page
from analysis.selection import select
from analysis.simulation import simulate
from conditions.errors import UserError
from conditions.protocol import preset


def dataset(unfinished=(), **columns):
    rows = [(who, session, 1, 1, 1, 1, 1) for who in ("007", "7", "c", "d") for session in "12"]
    names = ["participant", "session", "trial", "choice1", "state2", "choice2", "reward"]
    people = {
        "participant": ["007", "7", "c", "d"],
        "age": [20, 30, 40, None],
        "site": ["x", "a and b", "x", "y"],
    }
    trials = pd.DataFrame(rows, columns=names)
    return Dataset(trials, participants=pd.DataFrame(people | columns), unfinished=list(unfinished))


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("age >= 30", ["7", "c"]),
        ("Age>30", ["c"]),
        ("age != 30", ["007", "c"]),
        ("participant == 007", ["007"]),
        ("site = 'a and b'", ["7"]),
        ("site == x and age < 30 OR site == y", ["007", "d"]),
    ],
)
def test_where(where, kept):
    selection = select(dataset(), where=where)
    assert selection.participants["participant"].tolist() == kept
    assert selection.trials["participant"].unique().tolist() == kept
    assert len(selection.dataset.participants) == len(kept) + len(selection.exclusions)


def test_where_names_those_without_the_value():
    assert select(dataset(), where="age > 0").notes == ["--where left out d, who have no age."]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("agee > 3", "Did you mean age"),
        ("age > old", "holds numbers"),
        ("site < x", "holds text"),
        ("site != z", "nobody who is left has site 'z'"),
        ("age > 99", "Nobody meets"),
        ("20 < age < 40", "cannot read"),
        ("age > 20 and", "cannot read"),
        ("(age > 20 or site == x) and age < 40", "cannot read"),
        ("print('x')", "cannot read"),
    ],
)
def test_a_bad_where_is_refused(where, message):
    with pytest.raises(UserError, match=message):
        select(dataset(), where=where)


def test_where_by_a_fitted_parameter():
    trials = simulate(preset("standard", {"trials": 60}), "istl", 6, seed=1).trials
    estimates = fit(trials, "istl", priors="built-in").participants
    middle = estimates["beta_mb"].median()
    selection = select(trials, where=f"beta_mb >= {middle}", priors="built-in")
    expected = estimates["participant"][estimates["beta_mb"] >= middle]
    assert selection.participants["participant"].tolist() == expected.tolist()


def test_unfinished_sessions_and_exclusion_by_hand_in_the_selection_and_its_report():
    data = dataset([("7", "2"), ("c", "1"), ("c", "2")], exclude=[None, None, None, "<b>asleep</b>"])
    selection = select(data, "gillan")
    assert selection.trials[["participant", "session"]].sum(axis=1).tolist() == ["0071", "0072", "71"]
    out = selection.exclusions[selection.exclusions["excluded"]]
    assert out[["participant", "rule"]].to_numpy().tolist() == [["c", "unfinished"], ["d", "by_hand"]]
    assert len(selection.exclusions) == 4 * 4 + 2
    assert len(select(data, keep_unfinished=True).trials) == 6

    add_exclusions(page := Page(""), selection)
    for text in (
        "Of 4 participants, 2",
        "7 (session 2)",
        "by hand: &lt;b&gt;asleep",
        "it needs the keys pressed",
    ):
        assert text in page.html()
    assert page.tables["exclusions.csv"] is selection.exclusions
    assert list(page.figures) == ["exclusions"]
