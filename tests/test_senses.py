"""What is drawn, played and scored is what the journal says.

The participants here know only what reaches their eyes and ears, never the plan.
"""

import re
from collections import Counter, defaultdict

import numpy as np
import pytest
from sessions import BARE, Person, WatchedRig, events_of, journal_of, make_study, play, text_of, trials_of

from analysis.readers.journals import read_session
from conditions.records import Milestone
from experiment.engine.listeners import Listener
from stimuli.fractals import Fractal
from stimuli.photos import Photo
from stimuli.scenes import STATE_COLOURS
from stimuli.sprites import RED, WHITE, Box, Canvas, Text

KEYS = "fj"


def placed(scene, kind):
    """From left to right."""
    return sorted((item for item in scene if isinstance(item.sprite, kind)), key=lambda item: item.x)


def pair_in(scene):
    """The two fractals that stand lowest, and so are to be chosen from."""
    fractals = placed(scene, Fractal)
    lowest = min(item.y for item in fractals)
    return [item.sprite.index for item in fractals if item.y == lowest]


def framed_side(scene):
    frames = [item for item in placed(scene, Box) if item.sprite.colour == WHITE]
    return int(frames[0].x > 0) if frames else None


def answering(decide):
    """A rig whose participant presses space when told to, and else the side that `decide(rig)` gives."""

    def answer(rig):
        rig.presses.clear()
        side = decide(rig)
        if "SPACE" in rig.text:
            rig.press("space", rig.time + 0.5)
        elif side is not None:
            rig.press(KEYS[side], rig.time + 0.5)

    return WatchedRig(answer)


def milestones(study, name):
    return [milestone.columns for milestone in journal_of(study).all(Milestone) if milestone.name == name]


def pitch(samples, rate=48000):
    return np.abs(np.fft.rfft(samples, rate)).argmax()


@pytest.mark.parametrize("honest", [True, False])
def test_stroop_is_scored_by_the_digits_as_they_were_printed(tmp_path, honest):
    seen = {}

    def decide(rig):
        digits = [item.sprite for item in placed(rig.scene, Text) if re.fullmatch("[1-9]", item.sprite.text)]
        if digits:
            seen["VALUE"] = np.argmax([int(digit.text) for digit in digits])
            seen["SIZE"] = np.argmax([digit.render(Canvas(300)).height for digit in digits])
        if rig.text in seen:
            return seen[rig.text] if honest else 1 - seen[rig.text]
        return 0

    study = make_study(tmp_path, "stroop", BARE | {"trials": 32})
    play(study, rig := answering(decide), agent="")
    trials = trials_of(study)
    assert trials["stroop_correct"].dropna().tolist() == [int(honest)] * 16
    feedback = [text for text in rig.texts if text in ("Correct", "Wrong", "Too slow")]
    assert feedback == ["Correct" if honest else "Wrong"] * 16

    cues = [scene for _, scene in rig.screens if "digits" in text_of(scene)]
    has_load = (trials["load"] == 1).tolist()
    assert [text_of(cue) == "Remember the digits" for cue in cues] == has_load
    assert [any(item.sprite.colour == RED for item in placed(cue, Box)) for cue in cues] == has_load


def test_the_tones_in_the_table_are_those_that_sounded(tmp_path):
    study = make_study(tmp_path, "tones", BARE | {"trials": 20})
    rig = WatchedRig()
    play(study, rig, group="dual")
    counts = []
    for _, samples in rig.buffers:
        slots = np.split(samples, range(12000, len(samples), 12000))
        heard = Counter(pitch(slot) for slot in slots if slot.any())
        counts.append([heard[1000], heard[500]])
    assert trials_of(study)[["tones_high", "tones_low"]].values.tolist() == counts
    events = Counter(events_of(study)["event"])
    assert [events["tone_high"], events["tone_low"]] == np.sum(counts, axis=0).tolist()


def test_the_sound_check_names_its_tones_rightly(tmp_path):
    heard = []

    class Hearing(WatchedRig):
        def play(self, samples, at):
            super().play(samples, at)
            heard.append((self.scene, "High" if pitch(samples) == 1000 else "Low"))

        def press(self, key, time):
            if "low or high" in self.text:  # the simulated participant takes the side that counts as right
                label = [item for item in placed(self.scene, Text) if item.x][KEYS.index(key)]
                answers.append((label.sprite.text, heard[-1][1]))
            super().press(key, time)

    answers = []
    play(make_study(tmp_path, "tones", {"trials": 1, "practice_trials": 0}), Hearing(), group="dual")
    assert len(answers) == 6 and all(said == sounded for said, sounded in answers)
    for scene, sounded in heard[:2]:
        assert f"This is the {sounded.lower()} tone" in text_of(scene)


def test_the_pictures_in_the_table_are_those_that_were_shown(tmp_path):
    study = make_study(tmp_path, "images", BARE | {"trials": 40, "pictures.source": "stand-ins"})
    play(study, rig := Person(), agent="")
    shown = [item.sprite.name for _, scene in rig.screens for item in placed(scene, Photo)]
    trials = trials_of(study)
    assert trials["picture_id"].tolist() == shown
    assert trials["picture"].tolist() == [name.split("/")[1].split()[0] for name in shown]


def test_the_frame_and_the_reminder_show_what_was_chosen(tmp_path):
    study = make_study(tmp_path, settings=BARE | {"trials": 10})
    play(study, rig := Person("j"), agent="")
    scenes = [scene for _, scene in rig.screens]
    assert {framed_side(scene) for scene in scenes} == {None, 1}
    reminders = []
    for scene in scenes[:-3]:  # the last three are no trial's
        fractals = placed(scene, Fractal)
        if len(fractals) == 2:
            chosen = fractals[1].sprite.index
        elif fractals:
            reminders.append(fractals[1].sprite.index == chosen)
    assert len(reminders) >= 20 and all(reminders)


@pytest.mark.parametrize("seed", [0, 1, 2, 3])
def test_who_has_learnt_the_transitions_gets_the_last_question_right(tmp_path, seed):
    led_to = defaultdict(Counter)  # for each room's colour, how often each picture led there
    chosen = []

    def decide(rig):
        fractals = placed(rig.scene, Fractal)
        colours = [
            item.sprite.colour for item in placed(rig.scene, Box) if item.sprite.colour in STATE_COLOURS
        ]
        if "usually led" in rig.text:
            return pair_in(rig.scene).index(led_to[colours[0]].most_common(1)[0][0])
        if colours:
            led_to[colours[0]][chosen[-1]] += 1
        elif fractals:
            chosen.append(pair_in(rig.scene)[0])
        return 0

    study = make_study(tmp_path, settings=BARE | {"trials": 16, "common_probability": 1})
    play(study, answering(decide), agent="", seed=seed)
    assert milestones(study, "transitions") == [{"correct": 1}]
    assert set(trials_of(study)["transition"]) == {"common"}


def test_who_counts_the_outcomes_gets_every_revaluation_block_right(tmp_path):
    led_to = defaultdict(Counter)  # for each outcome, how often each action led there
    taken = []

    def decide(rig):
        fractals = placed(rig.scene, Fractal)
        if "Which action" in rig.text:
            prize = max(fractals, key=lambda item: item.y).sprite.index
            return pair_in(rig.scene).index(led_to[prize].most_common(1)[0][0])
        if len(fractals) == 1:
            led_to[fractals[0].sprite.index][taken[-1]] += 1
        elif fractals:
            taken.append(pair_in(rig.scene)[framed_side(rig.scene)])
        return framed_side(rig.scene)

    settings = {"instructions": False, "pictures.source": "stand-ins", "revaluation.practice": False}
    study = make_study(tmp_path, "revaluation", settings)
    play(study, rig := answering(decide), agent="")
    assert read_session(journal_of(study)).blocks["correct"].tolist() == [1] * 5
    assert "Right answers: 10\nYour bonus: $0.20" in rig.texts[-1]


def test_listeners_hear_of_every_flip_and_answer(tmp_path, monkeypatch):
    flips, began, answers = [], [], []

    class Recorder(Listener):
        def on_flip(self, time, events):
            flips.append(time)
            began.extend(event.event for event in events)

        def on_answer(self, question, press):
            answers.append((question, press.key))

    monkeypatch.setattr("experiment.session.sitting.make_listeners", lambda protocol: [Recorder()])
    study = make_study(tmp_path, "stroop", BARE | {"trials": 4})
    play(study, rig := Person("j"), agent="")
    assert flips == [time for time, _ in rig.screens]
    events = events_of(study)
    is_answer = events["event"].isin(["key1", "key2", "probe_key"])
    assert began == events["event"][~is_answer].tolist()
    in_trials = [(question, "j") for question in events["event"][is_answer]]
    assert answers == [("page", "space"), *in_trials, ("page", "space"), ("quiz", "j"), ("page", "space")]
