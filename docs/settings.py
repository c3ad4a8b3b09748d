"""Write settings.md from the schema."""

from pathlib import Path

from conditions.files import toml_value
from conditions.protocol import TABLES, Protocol
from conditions.settings import AS_IN_THE_PAPER

OPENING = """# Settings

These are the keys of `protocol.toml`, with their defaults. **Bold** ones are stated in a paper; the rest are
this project's choice. On the command line a key is dotted, as in `--set timing.outcome=0.5`, and
`--set stroop=true` adds a whole table. [Protocols](protocols.md) says what each preset changes.
A table with a line such as `file = "code/stakes.py"` is [a condition of your own](conditions.md), with the
settings that it declares.
"""


def settings_page() -> str:
    lines = [OPENING]
    for name, kind in {"": Protocol, **TABLES}.items():
        if name:
            lines.append(f"## `[{name}]`\n\n{kind.__doc__}\n")
        lines += ["| key | default | meaning |", "|---|---|---|"]
        for key, field in kind.model_fields.items():
            if field.description:
                bold = "**" if field.description.endswith(AS_IN_THE_PAPER) else ""
                meaning = field.description.removesuffix(AS_IN_THE_PAPER)
                lines.append(f"| `{key}` | {bold}`{toml_value(field.default)}`{bold} | {meaning} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(settings_page(), encoding="utf-8")
