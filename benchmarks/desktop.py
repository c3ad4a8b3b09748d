"""A desktop for benchmarks and tests on Linux: a virtual screen, and a sound card that can be recorded."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

RATE = 48000
BUFFER_MS = 10  # the null sink hands each sample to its recorder this long before it plays it


@contextmanager
def running(command: list[str], **how: Any) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(command, **how) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def virtual_screen(size: str = "800x600") -> Iterator[dict[str, str]]:
    """Yields the environment in which programs use it."""
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", f"{size}x24"]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        assert server.stdout
        try:
            yield {"DISPLAY": f":{server.stdout.readline().strip()}"}
        finally:
            server.terminate()  # so that it removes its socket
            server.wait()


class SoundCard(NamedTuple):
    environment: dict[str, str]
    server: subprocess.Popen


@contextmanager
def null_sink() -> Iterator[SoundCard]:
    with tempfile.TemporaryDirectory() as home:
        environment = {"PULSE_SERVER": f"unix:{home}/socket"}
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no"]
        command += ["-L", f"module-null-sink rate={RATE}"]
        command += ["-L", f"module-native-protocol-unix auth-anonymous=1 socket={home}/socket"]
        private = os.environ | {"HOME": home, "XDG_RUNTIME_DIR": home}
        with running(command, env=private, stderr=subprocess.DEVNULL) as server:
            while subprocess.run(
                ["pactl", "info"], env=private | environment, capture_output=True
            ).returncode:
                if server.poll() is not None:
                    raise RuntimeError("PulseAudio did not start.")
                time.sleep(0.05)
            yield SoundCard(environment, server)


class Tone(NamedTuple):
    onset: float  # on the wall clock, which is also Psychtoolbox's on Linux
    hertz: float


class Recording:
    def __init__(self) -> None:
        self.chunks: list[bytes] = []
        self.start = np.inf  # when sample 0 was played

    def read(self, recorder: subprocess.Popen) -> None:
        samples = 0.0
        while recorder.stdout and (chunk := recorder.stdout.read(65536)):
            self.chunks.append(chunk)
            samples += len(chunk) / 4
            # A chunk can only be delayed, so the promptest one dates them all.
            self.start = min(self.start, time.time() + BUFFER_MS / 1000 - samples / RATE)

    def tones(self, duration: float) -> list[Tone]:
        """Each burst of sound, timed by the centre of its energy, which does not depend on its pitch."""
        sound = np.frombuffer(b"".join(self.chunks), np.float32).astype(float)
        loud = np.flatnonzero(np.abs(sound) > 0.003)
        found = []
        for burst in np.split(loud, np.flatnonzero(np.diff(loud) > RATE // 50) + 1) if len(loud) else []:
            span = np.arange(burst[0], burst[-1] + 1)
            centre = np.average(span, weights=sound[span] ** 2) / RATE
            found.append(Tone(centre - duration / 2, float(np.abs(np.fft.rfft(sound[span], RATE)).argmax())))
        return [Tone(self.start + tone.onset, tone.hertz) for tone in found]


@contextmanager
def recording(card: SoundCard) -> Iterator[Recording]:
    command = ["parec", "-d", "null.monitor", "--format=float32le", "--channels=1", f"--rate={RATE}"]
    recorded = Recording()
    how: dict[str, Any] = {"env": os.environ | card.environment, "stdout": subprocess.PIPE, "bufsize": 0}
    with running([*command, f"--latency-msec={BUFFER_MS}"], **how) as recorder:
        reader = threading.Thread(target=recorded.read, args=[recorder])
        reader.start()
        try:
            while not recorded.chunks and reader.is_alive():
                time.sleep(0.05)
            yield recorded
            time.sleep(0.3)
        finally:
            recorder.terminate()
            reader.join()
