"""The columns of the trial table."""

from typing import NamedTuple


class Column(NamedTuple):
    dtype: str  # pandas': "str" and "float64" hold NaN where empty, "Int64" holds NA
    description: str
    levels: tuple[int | str, ...] = ()
    units: str = ""


SIDES = ("left", "right")
PICTURE_KINDS = ("neutral", "positive", "threat")
DEFAULT_COMMON_PROBABILITY = 0.7

COLUMNS = {
    "participant": Column("str", "The participant's ID, as typed."),
    "trial": Column("Int64", "Trial number within the session, from 1."),
    "choice1": Column("Int64", "The first-stage picture chosen (not its side).", (1, 2)),
    "state2": Column("Int64", "The second-stage state reached.", (1, 2)),
    "choice2": Column("Int64", "The picture chosen in that state (not its side).", (1, 2)),
    "reward": Column("Int64", "Whether the trial paid.", (0, 1)),
    "session": Column("str", "The session's label."),
    "group": Column("str", "The participant's group."),
    "condition": Column("str", "The condition of the trial's block."),
    "stretch": Column("Int64", "Counts up at every break, pause and resume. No pair or lag spans two."),
    "interrupted": Column("Int64", "The program stopped in this trial. It is no miss.", (0, 1)),
    "common_probability": Column("float64", "The probability of the common transition."),
    "transition": Column("str", "The kind of transition that followed choice1.", ("common", "rare")),
    "key1": Column("str", "The side chosen at the first stage.", SIDES),
    "key2": Column("str", "The side chosen at the second stage.", SIDES),
    "rt1": Column("float64", "From the first stage's flip to the key press.", units="s"),
    "rt2": Column("float64", "From the second stage's flip to the key press.", units="s"),
    "load": Column("Int64", "Whether the trial carried Stroop load.", (0, 1)),
    "lag": Column("Int64", "Trials since the only load among this trial and the two before.", (0, 1, 2)),
    "stroop_correct": Column("Int64", "Whether the probe was answered correctly; no answer is 0.", (0, 1)),
    "tone_block": Column("Int64", "The run of trials that one count covers."),
    "tones_high": Column("Int64", "High tones played in this trial."),
    "tones_low": Column("Int64", "Low tones played in this trial."),
    "tones_reported": Column("Int64", "The count of high tones typed, on a tone block's last trial."),
    "picture": Column("str", "The kind of picture shown before the second state.", PICTURE_KINDS),
    "picture_id": Column("str", "Which picture that was."),
    "late_frames": Column("Int64", "Frames by which the trial's screens came late, in all."),
}
REQUIRED = tuple(COLUMNS)[:6]
CHOICE_COLUMNS = REQUIRED[2:]  # a trial is complete when it has all four

# Another lab's table may have one row a stage. Two such rows give choice1 and choice2, and so on.
STAGE_COLUMNS = {
    "stage": Column("Int64", "Which stage the row is of.", (1, 2)),
    "choice": Column("Int64", "The picture chosen at that stage (not its side).", (1, 2)),
    "key": Column("str", "The side chosen at that stage.", SIDES),
    "rt": Column("float64", "From that stage's start to the key press.", units="s"),
}

# Revaluation data has one row a block.
BLOCK_COLUMNS = {
    "participant": COLUMNS["participant"],
    "condition": COLUMNS["condition"],
    "correct": Column("Int64", "Whether both of the block's queries were answered correctly.", (0, 1)),
}

# Besides BIDS's own onset and duration, which are measured.
EVENT_COLUMNS = {
    "trial": COLUMNS["trial"],
    "event": Column("str", "What was shown or played, or which answer was given."),
    "planned_onset": Column("float64", "The onset that was aimed at.", units="s"),
    "planned_duration": Column("float64", "The duration aimed at, in whole frames.", units="s"),
    "value": Column("str", "The side of an answer, the name of a picture, or the kind of a cue or probe."),
}
