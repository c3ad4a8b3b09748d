"""Photograph every screen of every protocol in the real window: screenshots.py [FOLDER]

The manual's strips are made from them. With a folder, they are all kept there.
"""

import os
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from PIL import Image, ImageGrab

from benchmarks.desktop import null_sink, virtual_screen
from conditions.protocol import PRESETS, preset
from experiment.commands.init import create_study
from experiment.session.preparation import Request, prepare
from experiment.session.sitting import conduct
from stimuli.sprites import Scene, Text

SHORT = {"trials": 5, "practice_trials": 1, "agent.miss_rate": 0.1, "agent.rt": 0.5, "break_every": 3}
SHORTER = {
    "revaluation": {"revaluation.actions": 10, "revaluation.common": 0.6, "revaluation.rare": 0.2}
    | {"pictures.conditions": ["common-threat"]},
}
# The last screen whose description matches each pattern.
STRIPS = {
    "standard": [
        "coloured rooms",
        "^Box Fractal Fractal$",
        "^Fractal Box Fractal Fractal$",
        "^Fractal.*Coin",
    ],
    "stroop": ["Remember the digits", r"Box \d \d$", "Mask", "^(VALUE|SIZE) Box"],
    "tones": ["low or high", r"How many.* \d+_"],
    "images": ["shows photographs", "Photo"],
    "revaluation": ["^Box.*Fractal Fractal$", "^Fractal$", "now worth money. Which"],
    "stakes": ["starts with a sign", "^Coin × 5$", "Coins won"],
}
EXAMPLES = Path(__file__).parents[1] / "examples"
WIDTH = 480
HEIGHT = 360
GAP = 6


def describe(scene: Scene) -> str:
    return " ".join(x.text if isinstance(x, Text) else type(x).__name__ for x, _, _ in scene).replace(
        "\n", " "
    )


def photograph(name: str) -> list[tuple[str, Image.Image]]:
    from experiment.rigs.psychopy_rig.rig import PsychopyRig

    shots: dict[Scene, Image.Image] = {}

    class Camera(PsychopyRig):
        scene: Scene = ()

        def draw(self, scene: Scene) -> None:
            self.scene = scene
            super().draw(scene)

        def flip(self) -> float:
            stamp = super().flip()
            if self.scene and self.scene not in shots:
                shots[self.scene] = ImageGrab.grab()
            return stamp

    with tempfile.TemporaryDirectory() as folder:
        if name in PRESETS:
            protocol = preset(name, SHORT | SHORTER.get(name, {}))
        else:
            protocol = preset("standard", SHORT | {f"{name}.file": str(EXAMPLES / f"{name}.py")})
        create_study(Path(folder), protocol)
        group = "dual" if protocol.groups else None
        ready = prepare(Request(Path(folder), "01", group=group, seed=3, agent="istl"))
        conduct(ready, lambda: Camera(protocol, ready.font, windowed=False))
    return [(describe(scene), image) for scene, image in shots.items()]


def main(kept: Path | None) -> None:
    for name, patterns in STRIPS.items():
        with virtual_screen("960x720") as screen, null_sink() as card:
            os.environ.update(screen | card.environment)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # Xlib ends what outlives its server
                shots = pool.submit(photograph, name).result()
        for number, (description, image) in enumerate(shots if kept else []):
            print(name, number, description[:90])
            image.save(f"{kept}/{name}-{number:03}.png")
        strip = Image.new("RGB", (len(patterns) * (WIDTH + GAP) - GAP, HEIGHT), "white")
        for place, pattern in enumerate(patterns):
            image = [image for description, image in shots if re.search(pattern, description)][-1]
            strip.paste(image.resize((WIDTH, HEIGHT), Image.Resampling.LANCZOS), (place * (WIDTH + GAP), 0))
        strip.save(Path(__file__).with_name("images") / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
