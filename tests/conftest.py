import os
from pathlib import Path

import pytest
from hypothesis import settings
from labs import command, eight, plain_reports, study  # noqa: F401
from pages import drawn  # noqa: F401
from sessions import require

from benchmarks.desktop import null_sink, virtual_screen

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--installs", action="store_true", help="also install twostep anew, from the network")


@pytest.fixture(scope="session")
def reference_data():
    """Real data and reference results, which may not be redistributed with the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        absent = "the reference data is not beside this checkout"
        if os.environ.get("CI", "").lower() == "true":  # or a green run would not have checked the numbers
            pytest.fail(absent)
        pytest.skip(absent)
    return folder


@pytest.fixture
def screen():
    """The environment of a virtual screen."""
    require("Xvfb", "xdotool")
    with virtual_screen() as environment:
        yield os.environ | environment | {"PULSE_SERVER": "unix:/nonexistent"}


@pytest.fixture
def sound_card():
    require("pulseaudio", "pactl", "parec")
    with null_sink() as card:
        yield card
