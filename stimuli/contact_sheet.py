"""A page of the chosen pictures, for an ethics board."""

import base64
import io
from pathlib import Path

import jinja2

from stimuli.photos import load_photos
from stimuli.picture_sets import PictureSet
from stimuli.sprites import Canvas

TEMPLATE = """<!doctype html><meta charset="utf-8"><title>Pictures</title>
<style>body { font: 14px system-ui, sans-serif; margin: 2rem }
figure { display: inline-block; width: 200px; margin: 6px; vertical-align: top; overflow-wrap: anywhere }
</style>
{% for kind, names in chosen.items() %}<h2>{{ kind }}: {{ names | length }} pictures</h2>
{% for name in names %}<figure><img alt="" src="data:image/jpeg;base64,{{ thumbnail(name) }}">
<figcaption>{{ name }}</figcaption></figure>{% endfor %}{% endfor %}
"""


def contact_sheet(folder: Path, chosen: PictureSet) -> str:
    names = {name for kind in chosen.values() for name in kind}
    photos = load_photos(folder, names, keep=names, largest=(200, 160))

    def thumbnail(name: str) -> str:
        jpeg = io.BytesIO()
        photos[name].render(Canvas(250)).save(jpeg, "JPEG")
        return base64.b64encode(jpeg.getvalue()).decode()

    return jinja2.Template(TEMPLATE, autoescape=True).render(chosen=chosen, thumbnail=thumbnail)
