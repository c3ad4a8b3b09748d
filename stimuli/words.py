"""The words on the screen: the lab's words.toml, checked, with its blanks filled in."""

import re
from pathlib import Path
from typing import Any

from conditions.errors import UserError, listed, suggest
from conditions.files import read_toml
from conditions.protocol import Protocol, flattened

DEFAULT_FILE = Path(__file__).with_name("words.toml")
BLANK = re.compile(r"\{(\w+)\}")
EVERYWHERE = ("left", "right", "proceed", "pause", "trials", "seconds", "per_reward")
TWO_STEP_ONLY = ("too_slow", "no_reward", "ready", "rest", "last_question", "which_led", "goodbye")
LONGEST_TEXT = 2000


def is_shown(key: str, protocol: Protocol) -> bool:
    """Whether a session of this protocol can show the text."""
    table, _, name = key.partition(".")
    task = "revaluation" if protocol.revaluation else "two-step"
    if table == "key_names":
        return name in dict(protocol.keys).values()
    if table == "questions" and name in ("stroop", "tones", "revaluation"):
        return protocol.instructions and bool(getattr(protocol, name))
    if table in ("questions", "instructions"):
        return protocol.instructions and task == "two-step"
    if table in ("quiz", "next_or_back"):
        return protocol.instructions
    if table in ("stroop", "tones", "pictures", "revaluation"):
        return bool(getattr(protocol, table))
    if table in ("right", "wrong"):
        return bool(protocol.stroop)
    if table == "practice":
        return task == "two-step" and protocol.practice_trials > 0
    return task == "two-step" or table not in TWO_STEP_ONLY


def load_words(file: Path, protocol: Protocol | None = None) -> dict[str, Any]:
    """By dotted key. The lab's file must have every text that `protocol` shows; others have defaults."""
    words = dict(flattened(read_toml(DEFAULT_FILE)))
    typed = dict(flattened(read_toml(file))) if file.exists() else {}
    if protocol and not typed:
        raise UserError(
            f"{file} is missing or empty. Wait for it to sync, or restore it from a backup. "
            f"For the English texts, copy {DEFAULT_FILE}."
        )
    lacking = [key for key in words if protocol and key not in typed and is_shown(key, protocol)]
    for key, text in typed.items():
        if key not in words and not key.startswith("key_names."):
            raise UserError(f"{file}: {key} is not a text that is shown. {suggest(key, words)}")
        default = words.get(key, "")
        if isinstance(default, list) and not (isinstance(text, list) and list(map(type, text)) == [str] * 3):
            raise UserError(f'{file}: {key} must be ["question", "right answer", "wrong answer"].')
        if isinstance(default, str) and not (isinstance(text, str) and len(text) <= LONGEST_TEXT):
            raise UserError(f"{file}: {key} must be text in quotes, of at most {LONGEST_TEXT:,} characters.")
        allowed = [*EVERYWHERE, *BLANK.findall(str(default))]
        if unknown := [blank for blank in BLANK.findall(str(text)) if blank not in allowed]:
            blank = unknown[0]
            raise UserError(
                f"{file}: {key} has {{{blank}}}, which is not filled in. {suggest(blank, allowed)}"
            )
        words[key] = text
    if lacking:
        raise UserError(
            f"{file} lacks {listed(lacking)}, which the participant would see in English. "
            f"Copy what is missing from {DEFAULT_FILE}, and translate it if need be."
        )
    return words


class Words:
    def __init__(self, texts: dict[str, Any], protocol: Protocol) -> None:
        self.texts = texts
        self.blanks = {
            **{role: texts.get(f"key_names.{key}", key.upper()) for role, key in protocol.keys},
            "trials": protocol.trials,
            "seconds": f"{protocol.timing.response_window:g}".replace(".", texts["decimal_mark"]),
            "per_reward": self.money(protocol.bonus.per_reward),
        }

    def money(self, amount: float) -> str:
        return re.sub(r"0{1,2}$", "", f"{amount:.4f}").replace(".", self.texts["decimal_mark"])

    def fill(self, text: str, **blanks: object) -> str:
        return BLANK.sub(lambda blank: str((self.blanks | blanks)[blank[1]]), text)

    def __call__(self, key: str, **blanks: object) -> str:
        return self.fill(self.texts[key], **blanks)

    def question(self, name: str) -> list[str]:
        """The question, its right answer and its wrong one."""
        return [self.fill(text) for text in self.texts[f"questions.{name}"]]
