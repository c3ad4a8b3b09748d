"""`twostep check`: the checks that precede every session, and those that take time or a person."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from analysis.support.output import write_text
from analysis.support.results_folder import refuse_unless_it_holds
from conditions.errors import UserError
from conditions.protocol import Protocol, load_protocol
from conditions.study import Study
from experiment.rigs.frames import FrameGrid
from experiment.rigs.rig import Rig, Stopped
from experiment.session import checks
from stimuli import scenes
from stimuli.contact_sheet import contact_sheet
from stimuli.picture_sets import choose_pictures
from stimuli.sound import tone_buffer
from stimuli.sprites import DEFAULT_FONT
from stimuli.words import load_words

TEST_SCREENS = 30
KEY_SECONDS = 8


class Finding(NamedTuple):
    part: str
    verdict: Literal["ok", "warning", "FAILED"]
    text: str


class Findings(list[Finding]):
    def add(self, part: str, text: str, good: bool = True) -> None:
        self.append(Finding(part, "ok" if good else "warning", text))

    @contextmanager
    def trying(self, part: str) -> Iterator[None]:
        """A failure is noted, and the other checks go on."""
        try:
            yield
        except (UserError, OSError, Stopped) as error:
            self.append(Finding(part, "FAILED", str(error)))


def check_files(study: Study, protocol: Protocol, found: Findings) -> Path:
    """Returns the font."""
    font = DEFAULT_FONT
    with found.trying("protocol"):
        checks.check_analysis(study, protocol)
        font = checks.checked_font(study, protocol, load_words(study.words_file, protocol))
        found.add("protocol", "The settings, the words and the font are in order.")
    with found.trying("disk"):
        checks.check_disk(study)
        tempfile.TemporaryFile(dir=study.root).close()
        found.add("disk", "The study folder can be written, and has room.")
    if protocol.pictures:
        with found.trying("pictures"):
            chosen = choose_pictures(study.root, protocol.pictures)
            page = contact_sheet(study.root / protocol.pictures.folder, chosen)
            sheet = study.root / "private" / "pictures.html"
            refuse_unless_it_holds(sheet, page.splitlines()[0])
            write_text(sheet, page)
            counts = ", ".join(f"{len(names)} {kind}" for kind, names in chosen.items())
            found.add(
                "pictures", f"{counts}. Contact sheet: {sheet}", protocol.pictures.source != "stand-ins"
            )
    return font


def check_screen(rig: Rig, protocol: Protocol, found: Findings) -> None:
    found.add("display", "{screen[0]} x {screen[1]} pixels, on {graphics}.".format(**rig.hardware))
    grid = FrameGrid(rig, frames=120)
    for warning in checks.screen_warnings(grid, protocol):
        found.add("refresh", warning, False)
    screens = [scenes.pair([0, 1], marked=side) for side in (0, 1)]
    rig.prepare(screens)
    grid.restart()
    late = 0
    for step in range(1, TEST_SCREENS + 1):
        rig.draw(screens[step // 10 % 2])
        late += grid.flip(step * grid.frames(0.05))[1] > 0
    remedy = " Close other programs, and update the graphics driver." * bool(late)
    found.add(
        "refresh", f"{grid.rate:g} Hz; {late} of {TEST_SCREENS} test screens were late.{remedy}", not late
    )


def check_keys(rig: Rig, protocol: Protocol, found: Findings) -> None:
    unseen, others = {key for _, key in protocol.keys}, set()
    deadline = rig.now() + KEY_SECONDS
    while unseen:
        rig.draw(scenes.page(f"Keyboard check\n\nPress: {', '.join(sorted(unseen))}"))
        rig.flip()
        if not (press := rig.next_press(deadline)):
            break
        others.add(press.key)
        unseen.discard(press.key)
        deadline = rig.now() + KEY_SECONDS
    if not unseen:
        found.add("keyboard", "All four keys work.")
    elif others:
        raise UserError(
            f"{', '.join(sorted(unseen))} never came, but {', '.join(sorted(others))} did. "
            "Name keys in [keys] by their places on a US keyboard."
        )
    else:
        found.add(
            "keyboard", "No key came. If you pressed one, let this program monitor the keyboard.", False
        )


def check_sound(rig: Rig, protocol: Protocol, found: Findings) -> None:
    assert protocol.tones
    rig.open_speaker(protocol.sound.device)
    rig.draw(scenes.page("Sound check\n\nLow, high, low, high"))
    start = rig.flip() + 0.5
    tones = [(0.4 * place, bool(place % 2)) for place in range(4)]
    rig.play(tone_buffer(tones, protocol.tones, rig.sample_rate, protocol.sound.volume), start)
    rig.sleep_until(start + tones[-1][0] + protocol.tones.duration + 0.3)
    playback = rig.end_sound()
    if playback.started is None:
        raise UserError(
            "The sound output stopped playing. Plug it in again, or name another in sound.device."
        )
    remedy = " It dropped out: close other programs." * bool(playback.dropouts)
    text = f"Four tones went to {rig.hardware['speaker']}. If you heard none, raise the volume.{remedy}"
    found.add("sound", f"{text} Outputs: {'; '.join(rig.outputs)}.", not playback.dropouts)


def check_computer(folder: Path, overrides: Mapping[str, Any], windowed: bool = False) -> Findings:
    study, protocol, found = Study(folder), load_protocol(folder, overrides), Findings()
    font = check_files(study, protocol, found)
    with found.trying("display"), closing(checks.open_rig(protocol, font, windowed)) as rig:
        check_screen(rig, protocol, found)
        with found.trying("keyboard"):
            check_keys(rig, protocol, found)
        if protocol.tones:
            with found.trying("sound"):
                check_sound(rig, protocol, found)
    return found
