"""Every setting of a protocol, with its default and its limits."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from conditions.columns import DEFAULT_COMMON_PROBABILITY
from conditions.errors import suggest
from conditions.exclusion_sets import EXCLUSION_SETS
from conditions.pictures import Pictures, block_orders
from conditions.revaluation import Revaluation
from conditions.settings import Addition, Seconds, Settings, Share, setting
from conditions.stroop import Stroop
from conditions.tones import Tones
from conditions.walks import Walks

PROTOCOL_FORMAT = 1
MOST_TRIALS = 10_000
# The keys that have the same name on Windows, macOS and Linux.
KEY_NAMES = [
    *"abcdefghijklmnopqrstuvwxyz0123456789",
    *("space", "return", "escape", "tab", "left", "right", "up", "down", "comma", "period", "slash"),
]
ScreenEvent = Literal[
    "cue", "stage1", "digits", "mask", "picture", "stage2", "outcome", "probe", "feedback", "action"
]


def known_key(name: str) -> str:
    if name.lower() not in KEY_NAMES:
        raise ValueError(f"there is no such key. {suggest(name, KEY_NAMES)}")
    return name.lower()


Key = Annotated[str, AfterValidator(known_key)]


class Timing(Settings):
    """Durations in seconds, each rounded to whole frames."""

    response_window: Seconds = setting(2.0, "Time to respond at each stage.", paper=True)
    outcome: Seconds = setting(1.0, "The coin or the zero.", paper=True)
    between_trials: float = setting(1.0, "The gap between trials, in which data is saved.", ge=0.1, le=60)
    end_on_response: bool = setting(False, "End a stage on the response, so that trials differ in length.")
    chosen: Seconds = setting(0.3, "In that case, how long the chosen picture stays marked.")


class Keys(Settings):
    """Key names: a letter, a digit, space, return, escape, tab, left, right, up or down."""

    left: Key = setting("f", "Left, in every two-way answer.")
    right: Key = setting("j", "Right.")
    proceed: Key = setting("space", "Continue.")
    pause: Key = setting("escape", "Pause; from there the session can be quit.")

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({self.left, self.right, self.proceed, self.pause}) < 4:
            raise ValueError("keys.left, keys.right, keys.proceed and keys.pause must be four different keys")
        if self.proceed.isdigit() or self.pause.isdigit() or self.pause == "return":
            raise ValueError("keys.proceed and keys.pause must leave the digits and return free for typing")
        return self


class Bonus(Settings):
    """What the participant earns. The currency is in words.toml."""

    per_reward: float = setting(0.02, "Money for each coin; in revaluation, each right answer.", ge=0)


class Display(Settings):
    """This computer's screen."""

    screen: int = setting(0, "Which screen, from 0.", ge=0)
    font: str = setting("", "A font file, for scripts that DejaVu Sans lacks.")
    photodiode: bool = setting(False, "Show a patch in the top left corner for a photodiode.")
    photodiode_events: list[ScreenEvent] = setting(["stage1", "outcome"], "The patch is white during these.")


class Sound(Settings):
    """This computer's sound output."""

    device: str = setting("", "Part of its name, as `twostep check` lists it. Empty is the default output.")
    volume: float = setting(0.5, "Of full scale.", gt=0, le=1)
    latency: float = setting(0.0, "Seconds by which you measured tones to be late.", ge=-0.2, le=0.2)


class Analysis(Settings):
    """What is applied and fitted when a session ends, and by `fit` and `analyse`."""

    exclusions: str = setting("otto-tones", f"The set of exclusion rules: {', '.join(EXCLUSION_SETS)}.")
    thresholds: dict[str, float] = setting({}, "Your own thresholds, such as { missed_deadlines = 20 }.")
    model: str = setting("istl", "The model.")
    rivals: list[str] = setting(
        ["typical-two-decay", "typical", "mb", "daw"], "The models that the live page compares it with."
    )
    priors: str = setting("", "A priors.json from an earlier fit, in place of the built-in distributions.")

    @model_validator(mode="after")
    def _known_rules(self) -> Self:
        if self.exclusions not in EXCLUSION_SETS:
            raise ValueError(
                f"analysis.exclusions is no known set. {suggest(self.exclusions, EXCLUSION_SETS)}"
            )
        rules = {rule: None for rules in EXCLUSION_SETS.values() for rule in rules}
        for rule in self.thresholds.keys() - rules:
            raise ValueError(f"analysis.thresholds.{rule} is no known rule. {suggest(rule, rules)}")
        return self

    @property
    def rules(self) -> dict[str, float]:
        return EXCLUSION_SETS[self.exclusions] | self.thresholds


class Agent(Settings):
    """Simulated participants, apart from their learning."""

    rt: Seconds = setting(0.6, "Their median response time.")
    miss_rate: Share = setting(0.005, "Their chance of missing a stage.")
    stroop_error: Share = setting(0.14, "Their chance of a wrong answer to a Stroop probe.")
    count_error: float = setting(3.0, "The SD of their error in a count of tones.", ge=0)
    query_error: Share = setting(0.25, "Their chance of a wrong answer to a revaluation query.")


class Protocol(Settings):
    format: int = setting(PROTOCOL_FORMAT, "The version of this file's format. Leave it.", ge=1)
    name: str = setting("standard", "The protocol's name, for reports.")
    trials: int = setting(200, "Trials, practice aside.", paper=True, ge=1, le=MOST_TRIALS)
    practice_trials: int = setting(15, "Practice trials, with other pictures.", ge=0, le=1000)
    instructions: bool = setting(True, "Give the instructions, the quiz and the sound check.")
    break_every: int = setting(50, "Trials between rests (0: none). Blocks rest between them instead.", ge=0)
    common_probability: float = setting(
        DEFAULT_COMMON_PROBABILITY, "The probability of the common transition.", paper=True, gt=0.5, le=1
    )
    sides: Literal["random", "fixed"] = setting(
        "random", 'Pictures\' sides: "random" each trial, or "fixed".'
    )
    groups: list[Annotated[str, Field(min_length=1)]] = setting(
        [], "The groups' names. A person keeps their group."
    )
    assignment: Literal["drawn", "given"] = setting(
        "drawn",
        'Groups are "drawn" in balanced random blocks, as for a treatment, or "given" with --group, as for a '
        'diagnosis. `init` writes "given", except for tones.',
    )
    walks: Walks = Walks()
    timing: Timing = Timing()
    keys: Keys = Keys()
    bonus: Bonus = Bonus()
    stroop: Stroop | None = None
    tones: Tones | None = None
    pictures: Pictures | None = None
    revaluation: Revaluation | None = None
    display: Display = Display()
    sound: Sound = Sound()
    analysis: Analysis = Analysis()
    agent: Agent = Agent()

    @field_validator("stroop", "tones", "pictures", "revaluation", mode="before")
    @classmethod
    def _switch(cls, value: Any) -> Any:
        return ({} if value else None) if isinstance(value, bool) else value

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.format > PROTOCOL_FORMAT:
            raise ValueError(f"format = {self.format} is from a newer twostep. Update twostep")
        if len({group.casefold() for group in self.groups}) < len(self.groups):
            raise ValueError("groups names a group twice. Remove one")
        if 0 < len(self.walks.values) < self.trials:
            raise ValueError(
                f"walks.file has {len(self.walks.values)} rows for {self.trials} trials. Add rows"
            )
        if self.stroop and self.stroop.digits + self.stroop.mask > self.timing.response_window:
            raise ValueError("stroop.digits and stroop.mask outlast timing.response_window. Shorten them")
        if self.tones:
            self.tones.open_slots(self.timing.response_window)
            if self.timing.end_on_response:
                raise ValueError("tones need trials of one length. Set timing.end_on_response = false")
            if self.timing.between_trials < (least := 0.3 + self.sound.latency):
                raise ValueError(
                    f"tones are scheduled in the gap. Raise timing.between_trials to {least:g} or more"
                )
            for group in set(self.tones.groups) - set(self.groups):
                raise ValueError(f"tones.groups names {group!r}, which is not in groups. Add it there")
        if self.revaluation and (self.stroop or self.tones or not self.pictures):
            raise ValueError("[revaluation] needs [pictures], and cannot have [stroop] or [tones]")
        return self

    @property
    def additions(self) -> dict[str, Addition]:
        return {name: value for name, value in self if isinstance(value, Addition)}

    @property
    def orders(self) -> int:
        """How many block orders are counterbalanced."""
        return len(block_orders(len(self.pictures.conditions))) if self.pictures else 1

    def screen_durations(self) -> dict[str, float]:
        """The settings that are rounded to frames."""
        keys = {
            "timing": ["response_window", "outcome", "between_trials"],
            "stroop": ["cue", "digits", "mask", "probe", "feedback"],
            "pictures": ["duration"],
            "revaluation": ["outcome"],
        }
        tables = {name: table for name, table in self if name in keys and table}
        return {f"{name}.{key}": getattr(table, key) for name, table in tables.items() for key in keys[name]}
