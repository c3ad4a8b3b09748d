"""What a condition shows, plays and asks. Its settings and schedule are its `Condition`, in conditions/."""

from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from conditions.column import Cells
from conditions.condition import Condition
from conditions.planned import PlannedTrial
from conditions.protocol import Protocol
from conditions.records import Plan, Start
from experiment.engine.phases import Phase, Question, Shown
from experiment.engine.presenter import Presses
from experiment.rigs.rig import Rig
from stimuli.sprites import Scene

if TYPE_CHECKING:
    from experiment.engine.flow import Flow

C = TypeVar("C", bound=Condition)
READING_TIME = 0.3  # seconds that a simulated participant spends on a page


def side_press(protocol: Protocol, side: int, question: Question) -> Presses:
    """A simulated participant takes that side, at their usual speed but in time."""
    delay = protocol.agent.rt
    if question.seconds:
        delay = min(delay, question.seconds / 2)
    return [(delay, protocol.keys.right if side else protocol.keys.left)]


class SimulatedTrial(NamedTuple):
    """What a simulated participant is to do on the latest trial, so that it matches bulk simulation."""

    planned: PlannedTrial
    row: Cells  # of the simulated table, with the columns of the condition's `simulate`
    table: list[Cells]  # all its rows


class Checked(NamedTuple):
    """What `twostep check` says of a condition's files or sound."""

    text: str
    good: bool = True


class Procedure(Generic[C]):
    """Each hook does nothing unless the condition needs it. They stand in the order of a session."""

    flow: "Flow"  # the running session, from `opening` on

    def __init__(self, name: str, settings: C, protocol: Protocol, folder: Path) -> None:
        self.name = name  # of its table in protocol.toml and in words.toml
        self.settings = settings
        self.protocol = protocol
        self.folder = folder  # the study's

    def text(self, key: str, **blanks: object) -> str:
        """One of the condition's words, with its {blanks} filled in."""
        return self.flow.words(f"{self.name}.{key}", **blanks)

    def press(self, side: int, question: Question) -> Presses:
        """For `simulated_keys`: left (0) or right (1)."""
        return side_press(self.protocol, side, question)

    # Before the window opens.

    def set_up_folder(self) -> None:
        """In `twostep init`: make the folders that the lab is to fill."""

    def complete_plan(self, plan: Plan, start: Start) -> None:
        """Add to a new session's plan what depends on the study's files."""

    def load(self, plan: Plan) -> None:
        """Load what the plan needs. Raise UserError for a file that is missing or broken."""

    def needs_sound(self, plan: Plan) -> bool:
        return False

    # Before the trials.

    def opening(self) -> None:
        """Before anything else, in every sitting."""

    def pages(self) -> list[Scene]:
        """Its instructions."""
        return []

    def quiz_question(self) -> str | None:
        """The key of its question in words.toml, if it has one."""
        keys = [f"{self.name}.question", f"questions.{self.name}"]
        return next((key for key in keys if key in self.flow.words.texts), None)

    def reminder(self) -> str:
        """What to add to the screen before trials start or go on."""
        return ""

    # Each trial.

    def phases(self, trial: PlannedTrial, phases: list[Phase]) -> list[Phase]:
        """The trial's phases, with its own added."""
        return phases

    def before_trial(self, trial: PlannedTrial, phases: list[Phase], start: float) -> None:
        """In the gap before a trial that will start at that time."""

    def simulated_keys(self, question: Question, simulated: SimulatedTrial) -> Presses | None:
        """A simulated participant's answer to its question. With None, a side is guessed."""
        return None

    def results(self, trial: PlannedTrial, shown: Shown) -> Cells:
        """The cells that were not planned, such as answers. It is also called for a broken trial."""
        return {}

    def after_trial(self, number: int, practice: bool) -> None:
        """Between trials, and once more on resuming."""

    # At the end.

    def closing(self) -> None:
        """After the session's last answer."""

    # For `twostep check`.

    def check_files(self) -> Checked | None:
        return None

    def check_sound(self, rig: Rig) -> Checked | None:
        return None
