"""Tone timing, recorded: a real session under Xvfb beside the usual play()-then-wait script.

Both play the same trials into PulseAudio's null sink, which parec records. The grid error is a tone's
onset, measured from its trial's first tone, against the plan. The flip error is its onset against the
flip of its stage, plus its slot. Usage: python benchmarks/tones.py [TRIALS]
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.desktop import null_sink, recording, running, virtual_screen
from conditions.protocol import preset
from experiment.commands.init import create_study

SETTINGS = {"practice_trials": 0, "instructions": False, "tones.fewest": 2, "agent.miss_rate": 0}
PITCH = {"tone_high": 1000, "tone_low": 500}


def play_ours(trials: int) -> list[dict]:
    from analysis.readers.journals import event_table
    from conditions.journal import find_journals
    from experiment.rigs.psychopy_rig.rig import PsychopyRig
    from experiment.session.preparation import Request, prepare
    from experiment.session.sitting import conduct

    starts = []

    class Rig(PsychopyRig):
        def play(self, samples: np.ndarray, at: float) -> None:
            starts.append(at)
            super().play(samples, at)

    with tempfile.TemporaryDirectory() as folder:
        study = create_study(Path(folder), preset("tones", SETTINGS | {"trials": trials}))
        ready = prepare(Request(study.root, "01", group="dual", seed=1, agent="istl", say=lambda _: None))
        conduct(ready, lambda: Rig(ready.protocol, ready.font, windowed=False))
        events = event_table(find_journals(study)[ready.request.who])
    origin = starts[0] - events["planned_onset"].iloc[0]
    tones = []
    for event in events.itertuples():
        if event.event in ("stage1", "stage2"):
            stage = event
        elif event.event in PITCH:
            after_flip = origin + stage.onset + event.planned_onset - stage.planned_onset
            tones.append({"trial": event.trial, "hertz": PITCH[event.event], "planned": event.planned_onset})
            tones[-1]["after_flip"] = after_flip
    return tones


def play_usual(tones: list[dict]) -> list[dict]:
    from psychopy import clock, core, sound, visual
    from psychopy.hardware.speaker import SpeakerDevice
    from psychtoolbox import PsychPortAudio, audio

    PsychPortAudio("EngineTunables", [], [], [], 0)
    devices = audio.get_devices()  # PsychoPy opens every channel, and the sound server claims 32
    audio.get_devices = lambda **_: [device | {"NrOutputChannels": 2} for device in devices]
    window, speaker = visual.Window((800, 600), checkTiming=False), SpeakerDevice(name="default")
    sounds = {hertz: sound.Sound(hertz, secs=0.1, volume=0.5, speaker=speaker) for hertz in PITCH.values()}
    core.wait(2)
    for _, trial in pd.DataFrame(tones).groupby("trial"):
        window.flip()
        flip, last = clock.getTime(), trial["planned"].min() - 0.25
        first = last
        for tone in trial.itertuples():
            core.wait(tone.planned - last)
            sounds[tone.hertz].play()
            last, tones[tone.Index]["after_flip"] = tone.planned, flip + tone.planned - first
        core.wait(0.5)
    return tones


def record(method: str, given: object, busy: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tones that were scheduled, and those that were heard."""
    with ExitStack() as stack:
        screen, card = stack.enter_context(virtual_screen()), stack.enter_context(null_sink())
        for _ in range((os.cpu_count() or 1) * busy):
            stack.enter_context(running([sys.executable, "-c", "while True: pass"]))
        with recording(card) as recorded:
            output = subprocess.check_output(
                [sys.executable, __file__, method, json.dumps(given)],
                env=os.environ | screen | card.environment,
                text=True,
            )
    scheduled = next(line for line in output.splitlines() if line.startswith("[{"))
    return pd.DataFrame(json.loads(scheduled)), pd.DataFrame(recorded.tones(0.1))


def errors(scheduled: pd.DataFrame, heard: pd.DataFrame) -> dict[str, object]:
    row: dict[str, object] = {"scheduled": len(scheduled), "heard": len(heard)}
    if len(heard) != len(scheduled):
        return row
    offset = 1000 * (heard["onset"] - heard["onset"][0] - scheduled["planned"])
    grid = (offset - offset.groupby(scheduled["trial"]).transform("first"))[scheduled["trial"].duplicated()]
    flip = 1000 * (heard["onset"] - scheduled["after_flip"])
    return row | {
        "at pitch": int(((heard["hertz"] - scheduled["hertz"]).abs() <= 5).sum()),
        "grid RMS": np.sqrt((grid**2).mean()),
        "grid worst": grid.abs().max(),
        "flip median": flip.median(),
        "flip SD": flip.std(),
        "flip worst from median": (flip - flip.median()).abs().max(),
    }


def main(trials: int) -> None:
    print(__doc__, f"{trials} trials; errors in ms.", sep="\n")
    rows = {}
    for load, busy in [("idle", False), ("all cores busy", True)]:
        scheduled, heard = record("ours", trials, busy)
        rows[load, "twostep"] = errors(scheduled, heard)
        rows[load, "play(), wait"] = errors(*record("usual", scheduled.to_dict("records"), busy))
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(
            "\n" + json.dumps({"ours": play_ours, "usual": play_usual}[sys.argv[1]](json.loads(sys.argv[2])))
        )
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 12)
