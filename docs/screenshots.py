"""Photograph every screen of a protocol as the real window shows it: screenshots.py PROTOCOL FOLDER"""

import sys
import tempfile
from pathlib import Path

from PIL import ImageGrab

from conditions.protocol import preset
from experiment.new_study import create_study
from experiment.preparation import Request, prepare
from experiment.psychopy_rig.rig import PsychopyRig
from experiment.session import conduct
from stimuli.sprites import Scene

SHORT = {"trials": 5, "practice_trials": 1, "agent.miss_rate": 0.15, "agent.rt": 0.5, "break_every": 3}
SHORTER = {
    "revaluation": {"revaluation.actions": 10, "revaluation.common": 0.6, "revaluation.rare": 0.2}
    | {"pictures.conditions": ["common-threat"]},
}


class Camera(PsychopyRig):
    folder: Path
    scene: Scene = ()

    def draw(self, scene: Scene) -> None:
        self.scene = scene
        super().draw(scene)

    def flip(self) -> float:
        stamp = super().flip()
        if self.scene and self.scene not in seen:
            seen.add(self.scene)
            ImageGrab.grab().save(self.folder / f"{len(seen):03}.png", compress_level=1)
        return stamp


if __name__ == "__main__":
    name, Camera.folder = sys.argv[1], Path(sys.argv[2])
    Camera.folder.mkdir(parents=True, exist_ok=True)
    seen: set[Scene] = set()
    with tempfile.TemporaryDirectory() as folder:
        protocol = preset(name, SHORT | SHORTER.get(name, {}))
        create_study(Path(folder), protocol)
        ready = prepare(
            Request(Path(folder), "01", group="dual" if protocol.groups else None, seed=3, agent="istl")
        )
        conduct(ready, lambda: Camera(protocol, ready.font, windowed=False))
