"""Writing a protocol down: the commented protocol.toml, and the code of the lab's own conditions."""

import textwrap
from typing import Any

from conditions.files import toml_value
from conditions.protocol import TABLES
from conditions.schema import PROTOCOL_FORMAT, OwnCondition, Protocol
from conditions.settings import AS_IN_THE_PAPER, Settings

OPENING = [
    "# A twostep protocol. Only values marked (As in the paper.) come from Otto et al. (2013) or from",
    "# Sharp, Dolan and Eldar; do not cite the other defaults as theirs.",
    "",
]


def with_code_in_study(protocol: Protocol) -> Protocol:
    """The protocol, with each of the lab's files named where a study keeps it: BIDS has code/ for that."""
    moved = {
        name: own.model_copy(update={"file": f"code/{name}.py"})
        for name, own in protocol.own_conditions.items()
    }
    return protocol.model_copy(update={"own_conditions": moved})


def protocol_text(protocol: Protocol) -> str:
    """The commented protocol.toml. It has every setting that this version knows, and so its format."""
    lines = OPENING + table_lines(protocol.model_copy(update={"format": PROTOCOL_FORMAT}))
    for name, kind in TABLES.items():
        lines += ["", "", f"# {kind.__doc__}"]
        table = getattr(protocol, name)
        if table:
            lines += [f"[{name}]", *table_lines(table)]
        else:
            lines += ["# To add it, uncomment this line:", f"# [{name}]"]
    for name, own in protocol.own_conditions.items():
        lines += ["", "", *own_table_lines(name, own)]
    return "\n".join(lines) + "\n"


def comment(text: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent="# ", subsequent_indent="# ")


def setting_lines(key: str, value: Any, meaning: str) -> list[str]:
    if value is None:  # TOML has no way to write it
        return [*comment(meaning), f"# {key} ="]
    return [*comment(meaning), f"{key} = {toml_value(value)}"]


def table_lines(table: Settings) -> list[str]:
    lines = []
    for key, field in type(table).model_fields.items():
        if not field.description:  # a table within it, or what is read from a file
            continue
        value = getattr(table, key)
        meaning = field.description
        if value != field.default:
            meaning = meaning.removesuffix(AS_IN_THE_PAPER)
        lines += setting_lines(key, value, meaning)
    return lines


def own_table_lines(name: str, own: OwnCondition) -> list[str]:
    about = own.declared.about if own.declared else ""
    meanings = own.declared.meanings if own.declared else {}
    lines = [*comment(about), f"[{name}]"]
    lines += setting_lines("file", own.file, "Its Python file, from the study folder.")
    for key, value in own.settings.items():
        lines += setting_lines(key, value, meanings.get(key, ""))
    return lines
