"""Protocols: the presets, a study's protocol.toml, and settings given on the command line."""

import copy
import json
import textwrap
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from conditions.errors import UserError, suggest
from conditions.exclusion_sets import check_thresholds
from conditions.files import read_toml
from conditions.schema import Protocol
from conditions.settings import AS_IN_THE_PAPER, Settings
from conditions.walks import read_walks

__all__ = ["PRESETS", "Protocol", "design_differences", "load_protocol", "preset", "protocol_text"]

PRESETS: dict[str, dict[str, Any]] = {
    "standard": {},
    "stroop": {"trials": 300, "stroop": {}, "analysis": {"exclusions": "otto-stroop", "model": "otto"}},
    "tones": {"groups": ["single", "dual"], "assignment": "drawn", "tones": {"groups": ["dual"]}},
    "images": {"pictures": {}},
    "revaluation": {"pictures": {}, "revaluation": {}, "analysis": {"exclusions": "none"}},
}
# Settings that may differ between the sessions of one study.
NOT_DESIGN = (
    "format",
    "name",
    "assignment",
    "display",
    "sound",
    "analysis",
    "agent",
    "walks.file",
    "pictures.folder",
)
TABLES: dict[str, type[Settings]] = {
    name: kind
    for name, field in Protocol.model_fields.items()
    for kind in (field.annotation, *get_args(field.annotation))
    if isinstance(kind, type) and issubclass(kind, Settings)
}
KEYS = [
    *Protocol.model_fields,
    *(f"{table}.{key}" for table, kind in TABLES.items() for key in kind.model_fields),
]


def preset(name: str = "standard", overrides: Mapping[str, Any] | None = None) -> Protocol:
    if name not in PRESETS:
        raise UserError(f"There is no protocol {name!r}. {suggest(name, PRESETS)}")
    # A diagnosis that is drawn by mistake does more harm than a --group that is asked for.
    return resolve(
        {"name": name, "assignment": "given", **PRESETS[name]},
        overrides or {},
        Path(),
        f"The {name} protocol",
    )


def load_protocol(study: Path | str, overrides: Mapping[str, Any] | None = None) -> Protocol:
    """The study's protocol, with `overrides` by dotted key, such as {"walks.sd": 0.05}."""
    file = Path(study) / "protocol.toml"
    if not file.is_file():
        raise UserError(f"{study} is no study: it has no protocol.toml. Make one with `twostep init`.")
    if not (settings := read_toml(file)):
        raise UserError(f"{file} holds no settings. Wait for it to sync, or restore it from a backup.")
    return resolve(settings, overrides or {}, file.parent, str(file))


def parse_value(text: str) -> Any:
    """A value typed on the command line: TOML, or else plain text."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def resolve(settings: dict[str, Any], overrides: Mapping[str, Any], folder: Path, source: str) -> Protocol:
    settings = copy.deepcopy(settings)
    for dotted, value in overrides.items():
        *tables, key = dotted.split(".")
        table = settings
        for name in tables:
            if not isinstance(table.get(name), dict):
                table[name] = {}
            table = table[name]
        table[key] = value
    walks = settings.get("walks")
    if isinstance(walks, dict) and walks.get("file"):
        walks["values"] = read_walks(folder / str(walks["file"]))
    place = f"{source}, with {', '.join(overrides)} as given" if overrides else source
    try:
        protocol = Protocol.model_validate(settings)
    except ValidationError as error:
        raise UserError(f"{place}: " + "\n".join(map(explain, error.errors()[:5]))) from None
    # Not in the schema, since a journal that was recorded with such a threshold must still open.
    check_thresholds(protocol.analysis.thresholds, f"{place}: analysis.thresholds.")
    return protocol


def explain(error: Any) -> str:
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        misplaced = [known for known in KEYS if known.split(".")[-1] == error["loc"][-1]]
        table, _, _ = key.rpartition(".")
        beside = [known for known in KEYS if known.rpartition(".")[0] == table]
        remedy = f"Did you mean {' or '.join(misplaced)}?" if misplaced else suggest(key, beside)
        return f"{key} is not a setting. {remedy}"
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if error["type"] == "model_type":
        message = f"it should be a table, written [{key}]"
    message += "" if message[-1] in ".?" else "."
    return message if isinstance(error["input"], dict) else f"{key} = {toml_value(error['input'])}: {message}"


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def design_differences(one: Protocol, other: Protocol) -> list[str]:
    """The settings by which the two differ in what a participant goes through."""
    first, second = (dict(flattened(protocol.model_dump())) for protocol in (one, other))
    differing = {key for key in first | second if first.get(key, ...) != second.get(key, ...)}
    return sorted(
        key
        for key in differing
        if key not in NOT_DESIGN and key.split(".")[0] not in {*NOT_DESIGN, *differing - {key}}
    )


def toml_value(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml_value(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False, default=str)


def protocol_text(protocol: Protocol) -> str:
    """The commented protocol.toml."""

    def lines(settings: Settings) -> Iterator[str]:
        for key, field in type(settings).model_fields.items():
            if field.description:
                value = getattr(settings, key)
                remark = field.description
                if value != field.default:
                    remark = remark.removesuffix(AS_IN_THE_PAPER)
                yield from textwrap.wrap(remark, 100, initial_indent="# ", subsequent_indent="# ")
                yield f"{key} = {toml_value(value)}"

    text = [
        "# A twostep protocol. Only values marked (As in the paper.) come from Otto et al. (2013) or from",
        "# Sharp, Dolan and Eldar; do not cite the other defaults as theirs.",
        "",
        *lines(protocol),
    ]
    for name, kind in TABLES.items():
        table = getattr(protocol, name)
        text += ["", "", f"# {kind.__doc__}"]
        text += (
            [f"[{name}]", *lines(table)] if table else ["# To add it, uncomment this line:", f"# [{name}]"]
        )
    return "\n".join(text) + "\n"
