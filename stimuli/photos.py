"""Loading pictures as they are meant to be seen, whatever their size, mode or rotation."""

from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from conditions.errors import UserError
from stimuli.picture_sets import STAND_IN
from stimuli.sprites import BACKGROUND, Canvas, Sprite, Text

FRAME = (0.8, 0.64)  # every picture is fitted into this part of the stage
LARGEST = (1000, 800)  # pixels kept in memory
STAND_IN_COLOURS = {"positive": "#2f6f5a", "threat": "#7a3b2e", "neutral": "#60606a"}


@dataclass(frozen=True)
class Photo(Sprite):
    name: str
    image: Image.Image | None = field(default=None, compare=False)  # a stand-in has none

    def render(self, canvas: Canvas) -> Image.Image:
        size = (round(FRAME[0] * canvas.pixels), round(FRAME[1] * canvas.pixels))
        if self.image:
            return ImageOps.contain(self.image, size)
        label = self.name.removeprefix(f"{STAND_IN}/")
        card = Image.new("RGB", size, STAND_IN_COLOURS[label.split()[0]])
        text = Text(f"STAND-IN\n{label}", size=0.07).render(canvas)
        card.paste(text, ((card.width - text.width) // 2, (card.height - text.height) // 2), text)
        return card


def load_photo(folder: Path, name: str, largest: tuple[int, int]) -> Photo:
    if name.startswith(f"{STAND_IN}/"):
        return Photo(name)
    with Image.open(folder / name) as opened:
        opened.draft("RGB", (max(largest),) * 2)  # a large JPEG decodes far faster at a part of its size
        image = ImageOps.exif_transpose(opened)
    if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image = image.convert("RGBA")
    image.thumbnail(largest)
    return Photo(name, Image.alpha_composite(Image.new("RGBA", image.size, BACKGROUND), image).convert("RGB"))


def load_photos(
    folder: Path, names: Iterable[str], keep: Collection[str], largest: tuple[int, int] = LARGEST
) -> dict[str, Photo]:
    """Open them all, and name any that is broken or missing. Only those in `keep` stay in memory."""
    problems = []

    def load(name: str) -> Photo | None:
        try:
            photo = load_photo(folder, name, largest if name in keep else (64, 64))
        except FileNotFoundError:
            problems.append(f"{folder / name} is missing")
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            problems.append(f"{folder / name} cannot be read as a picture ({error})")
        else:
            return photo if name in keep else None
        return None

    with ThreadPoolExecutor(4) as pool:
        photos = {photo.name: photo for photo in pool.map(load, set(names)) if photo}
    if problems:
        more = f"\nand {len(problems) - 10} more" if len(problems) > 10 else ""
        listed = "\n".join(sorted(problems)[:10])
        raise UserError(f"{listed}{more}\nReplace each with a JPEG or PNG file, or take it out of the set.")
    return photos
