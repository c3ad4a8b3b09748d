"""Made-up trials, and the shapes in which other programs would have saved them."""

import shlex

import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal

from run_experiment import main, make_parser

SIX = ["participant", "trial", "choice1", "state2", "choice2", "reward"]


def made_up(people=3, trials=80, seed=0, common=0.7, misses=True):
    """Every second person has the pictures' common states the other way round."""
    rng = np.random.default_rng(seed)
    size = people * trials
    person = np.repeat(np.arange(people), trials)
    table = pd.DataFrame({"participant": [f"s{n + 1}" for n in person]})
    table["trial"] = np.tile(np.arange(trials) + 1, people)
    table["choice1"] = rng.integers(1, 3, size)
    rare = rng.random(size) > common
    table["state2"] = np.where(rare ^ (person % 2 == 1), 3 - table["choice1"], table["choice1"])
    table["choice2"] = rng.integers(1, 3, size)
    table["reward"] = rng.integers(0, 2, size)
    table = table.astype(dict.fromkeys(SIX[1:], "Int64"))
    table["transition"] = np.where(rare, "rare", "common")
    if misses:
        table.loc[table["trial"] % 25 == 7, [*SIX[2:], "transition"]] = None
        table.loc[table["trial"] % 25 == 13, ["choice2", "reward"]] = None
    return table


def same_trials(read, truth):
    assert_frame_equal(read[SIX], truth[SIX].reset_index(drop=True))


def jspsych(own, stages=("1", "2"), reward_screen=False):
    """One person's screens: instructions, practice of the second stage alone, then the task."""
    rows = [{"trial_type": "instructions", "rt": 5100.5, "stimulus": '<p class="a">Welcome,\nall</p>'}]
    practice = {"trial_type": "choice", "trial_stage": stages[1], "practice_trial": "practice"}
    rows += [practice | {"rt": 400, "choice": 1, "reward": 1}] * 3
    for trial in own.astype(object).where(own.notna(), "null").itertuples():
        real = {"trial_type": "choice", "practice_trial": "real"}
        rows.append(real | {"trial_stage": stages[0], "choice": trial.choice1, "rt": 512, "planet": "null"})
        if trial.choice1 != "null":
            planet = ["red.jpg", "yellow.jpg"][trial.state2 - 1]
            rows.append(
                real | {"trial_stage": stages[1], "choice": trial.choice2, "rt": 734, "planet": planet}
            )
            if reward_screen:
                rows.append(real | {"trial_type": "feedback", "trial_stage": "feedback"})
            rows[-1]["reward"] = trial.reward
        rows.append({"trial_type": "fixation", "trial_stage": "fixation", "rt": "null"})
    screens = pd.DataFrame(rows, dtype=object)
    screens.insert(1, "trial_index", screens.index)
    screens.insert(2, "time_elapsed", screens.index * 1000)
    return screens.assign(subject_id=own["participant"].iloc[0])


def builder(own):
    """One person's table from PsychoPy's Builder, with a loop of practice and blocks of 40."""
    person = own["participant"].iloc[0]
    rows = [{"welcome.keys": "space"}]
    rows += [{"prac.thisN": n, "pick1": 1, "room": 1, "pick2": 1, "won": 1} for n in range(4)]
    for n, trial in enumerate(own.astype(object).where(own.notna(), "None").itertuples()):
        loops = {"blocks.thisN": n // 40, "trials.thisRepN": 0, "trials.thisN": n % 40}
        answers = {"pick1": trial.choice1, "room": trial.state2, "pick2": trial.choice2, "won": trial.reward}
        rows.append(loops | answers | {"resp1.rt": "[]" if trial.choice1 == "None" else "[0.512]"})
        if n % 40 == 39:
            rows.append({"blocks.thisN": n // 40, "rest.keys": "space"})
    table = pd.DataFrame(rows, dtype=object).assign(participant=person, session="001", expName="task")
    return table.to_csv(index=False, lineterminator=",\n").encode("utf-8-sig")


def suggested(capsys, *arguments):
    """The options of each command that the refusal of `twostep convert` suggests."""
    assert main(["convert", *map(str, arguments)]) == 2
    message = capsys.readouterr().err
    assert "Its columns are" in message
    commands = [line for line in message.splitlines() if line.startswith("  twostep ")]
    words = [[word.strip('"') for word in shlex.split(line, posix=False)[1:]] for line in commands]
    parsed = [make_parser().parse_args(one) for one in words]
    return [{"paths": o.data, "columns": o.columns, "missing": o.missing, "rows": o.rows} for o in parsed]
