"""The words on the screen: the lab's words.toml, checked, with its blanks filled in."""

import re
from pathlib import Path
from typing import Any

from conditions.errors import UserError, suggest
from conditions.files import read_toml
from conditions.protocol import Protocol, flattened

DEFAULT_FILE = Path(__file__).with_name("words.toml")
BLANK = re.compile(r"\{(\w+)\}")
EVERYWHERE = ("left", "right", "proceed", "pause", "trials", "seconds", "per_reward")
LONGEST_TEXT = 2000


def load_words(file: Path) -> dict[str, Any]:
    """By dotted key. Whatever the lab's file leaves out keeps its default."""
    words = dict(flattened(read_toml(DEFAULT_FILE)))
    for key, text in flattened(read_toml(file) if file.exists() else {}):
        if key not in words and not key.startswith("key_names."):
            raise UserError(f"{file}: {key} is not a text that is shown. {suggest(key, words)}")
        default = words.get(key, "")
        if isinstance(default, list) and not (isinstance(text, list) and list(map(type, text)) == [str] * 3):
            raise UserError(f'{file}: {key} must be ["question", "right answer", "wrong answer"].')
        if isinstance(default, str) and not (isinstance(text, str) and len(text) <= LONGEST_TEXT):
            raise UserError(f"{file}: {key} must be text in quotes, of at most {LONGEST_TEXT:,} characters.")
        allowed = [*EVERYWHERE, *BLANK.findall(str(default))]
        for blank in set(BLANK.findall(str(text))) - set(allowed):
            raise UserError(
                f"{file}: {key} has {{{blank}}}, which is not filled in. {suggest(blank, allowed)}"
            )
        words[key] = text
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
