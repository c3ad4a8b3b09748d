"""Sound through PsychPortAudio, PsychoPy's own engine, which starts a buffer on a given sample."""

import time

import numpy as np
from psychtoolbox import PsychPortAudio, audio

from conditions.errors import UserError
from experiment.rigs.rig import Playback

# PsychPortAudio's modes.
PLAYBACK = 1
MASTER = 8
RATE = 48000
# Tones are scheduled well ahead, so a long buffer costs nothing, and it rides out a busy processor.
BUFFER_SECONDS = 0.1
WAKING_TIME = 4  # seconds for a sound server to start taking samples
REMEDY = "Plug in the speakers or headphones, or name them in sound.device. `twostep check` lists them."


def outputs() -> dict[str, int]:
    try:
        devices = audio.get_devices()
    except Exception:  # it raises nothing more specific when there is no device
        return {}
    return {
        f"{device['DeviceName']} ({device['HostAudioAPIName']})": int(device["DeviceIndex"])
        for device in devices
        if device["NrOutputChannels"]
    }


class Speaker:
    def __init__(self, wanted: str) -> None:
        audio.verbosity(0)
        # Otherwise it suspends the desktop's sound server, and plays to no one.
        PsychPortAudio("EngineTunables", [], [], [], 0)
        self.outputs = outputs()
        matches = [index for name, index in self.outputs.items() if wanted.casefold() in name.casefold()]
        if not matches:
            found = f"none of {', '.join(self.outputs)} is {wanted!r}" if self.outputs else "there is none"
            raise UserError(f"The tones need a sound output, and {found}. {REMEDY}")
        self.stream = self.open(matches[0] if wanted else None)
        status = self.stream.status
        self.rate = round(status["SampleRate"])
        self.name = next(name for name, index in self.outputs.items() if index == status["OutDeviceIndex"])
        # The stream runs all through the session, and each trial's buffer is mixed into it.
        self.stream.start(repetitions=0)
        self.track = audio.Slave(self.stream.handle, mode=PLAYBACK)
        self.samples = self.dropouts = 0
        deadline = time.monotonic() + WAKING_TIME
        while self.stream.status["PositionSecs"] < 2 * BUFFER_SECONDS:
            if time.monotonic() > deadline:
                raise UserError(f"The sound output {self.name} opened, but plays nothing. {REMEDY}")
            time.sleep(0.01)

    def open(self, device: int | None) -> audio.Stream:
        for rate in (RATE, None):  # None is the device's own
            try:
                return audio.Stream(device, PLAYBACK + MASTER, 1, rate, 2, suggested_latency=BUFFER_SECONDS)
            except Exception as error:
                problem = error
        raise UserError(f"The sound output cannot be opened ({problem}). {REMEDY}")

    def play(self, samples: np.ndarray, at: float) -> None:
        self.samples = len(samples)
        self.dropouts = self.stream.status["XRuns"]
        self.track.fill_buffer(np.column_stack([samples, samples]))
        self.track.start(when=at)

    def end(self) -> Playback:
        status = self.track.status
        whole = status["ElapsedOutSamples"] >= self.samples
        if status["State"]:
            self.track.stop(wait_for_end_playback=2, block_until_stopped=1)
        return Playback(
            status["StartTime"] if whole else None, int(self.stream.status["XRuns"] - self.dropouts)
        )

    def close(self) -> None:
        self.track.close()
        self.stream.close()
