"""The PsychoPy window and keyboard."""

import gc
import time
from collections import OrderedDict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyglet
from psychopy import clock, event, logging, visual
from psychopy.hardware.keyboard import KeyboardDevice, keyNames

from conditions.errors import UserError
from conditions.protocol import Protocol
from experiment.rigs.psychopy_rig.speaker import Speaker
from experiment.rigs.rig import Playback, Rig
from stimuli.sprites import BACKGROUND, Canvas, Scene, Sprite, pixels_per_height

WINDOW_SIZE = (1024, 768)
KEPT_TEXTURES = 96  # a trial needs about 25
SPIN = 0.002  # seconds before a deadline from which sleep is too coarse
POLL = 0.001


class PsychopyRig(Rig):
    def __init__(self, protocol: Protocol, font: Path, windowed: bool) -> None:
        super().__init__()
        logging.console.setLevel(logging.ERROR)
        self.speaker: Speaker | None = None
        self.window = visual.Window(
            WINDOW_SIZE,
            fullscr=not windowed,
            allowGUI=windowed,
            screen=protocol.display.screen,
            color=BACKGROUND,
            units="height",
            checkTiming=False,
            autoLog=False,
            title="twostep",
        )
        self.window.winHandle.push_handlers(on_close=self.on_close)
        width, self.height = map(int, self.window.frameBufferSize)
        self.canvas = Canvas(pixels_per_height(width, self.height), font)
        self.textures: OrderedDict[Sprite, Any] = OrderedDict()
        self.of_trials: set[Sprite] = set()
        try:
            # Unmuted, or a window that has lost the focus would lose answers.
            self.keyboard = KeyboardDevice(backend="ptb", muteOutsidePsychopy=False)
        except OSError as error:
            self.close()
            raise UserError(f"The keyboard cannot be read. {error}") from error
        self.hardware = {
            "rig": "psychopy",
            "screen": [width, self.height],
            "full_screen": not windowed,
            "graphics": pyglet.gl.gl_info.get_renderer(),
            "keyboards": len(self.keyboard._buffers),
        }
        # A full collection takes 100 ms. From here on only new objects are collected, between trials.
        gc.freeze()
        gc.disable()

    def on_close(self) -> bool:
        self.stop_reason = "the window was closed"
        return True

    def now(self) -> float:
        return clock.getTime()

    def sleep_until(self, deadline: float) -> None:
        time.sleep(max(0, deadline - SPIN - self.now()))
        while self.now() < deadline:
            pass

    def idle(self, until: float) -> None:
        time.sleep(max(0, min(POLL, until - self.now())))

    def poll(self) -> None:
        self.window.winHandle.dispatch_events()
        # PsychoPy's getKeys() loses quick taps, so read its queues themselves.
        for queue in self.keyboard._buffers.values():
            queue._flushEvts()
            for change in queue._evts:
                if change["down"]:
                    self.press(key_name(change["keycode"]), change["time"])
            queue._clearEvents()

    def texture(self, sprite: Sprite) -> Any:
        if sprite not in self.textures:
            image = sprite.render(self.canvas)
            size = np.array(image.size) / self.height
            self.textures[sprite] = visual.ImageStim(self.window, image, size=size, autoLog=False)
            self.textures[sprite].draw()  # the first draw is the slow one
            if len(self.textures) > KEPT_TEXTURES:
                self.textures.popitem(last=False)[1].clearTextures()
        self.textures.move_to_end(sprite)
        return self.textures[sprite]

    def prepare(self, scenes: Iterable[Scene]) -> None:
        needed = {placed.sprite for scene in scenes for placed in scene}
        self.of_trials |= needed
        for passing in self.textures.keys() - self.of_trials:  # the text of a rest, say, never comes again
            self.textures.pop(passing).clearTextures()
        for sprite in needed:
            self.texture(sprite)
        event.clearEvents()
        gc.collect()

    def draw(self, scene: Scene) -> None:
        textures = [self.texture(placed.sprite) for placed in scene]
        self.window.clearBuffer()
        for texture, (_, x, y) in zip(textures, scene, strict=True):
            texture.pos = np.rint(np.array([x, y]) * self.canvas.pixels) / self.height  # on whole pixels
            texture.draw()
        pyglet.gl.glFinish()

    def flip(self) -> float:
        return self.window.flip(clearBuffer=False) + logging.defaultClock.getLastResetTime()

    def open_speaker(self, device: str) -> None:
        self.speaker = Speaker(device)
        self.sample_rate = self.speaker.rate
        self.outputs = list(self.speaker.outputs)
        self.hardware |= {"speaker": self.speaker.name, "sample_rate": self.speaker.rate}

    def play(self, samples: np.ndarray, at: float) -> None:
        assert self.speaker
        self.speaker.play(samples, at)

    def end_sound(self) -> Playback:
        assert self.speaker
        return self.speaker.end()

    def close(self) -> None:
        gc.enable()
        self.textures.clear()
        self.window.close()
        if self.speaker:
            self.speaker.close()


def key_name(code: int) -> str:
    """By the key's code, on which neither Caps Lock nor a non-Latin layout has any effect."""
    name = keyNames.get(code, "").removeprefix("num_")
    return "return" if name == "enter" else name
