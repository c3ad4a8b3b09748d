"""Write settings.md from the schema."""

from pathlib import Path

from conditions.files import toml_value
from conditions.protocol import TABLES, Protocol
from conditions.settings import AS_IN_THE_PAPER

OPENING = """# Settings

These are the keys of `protocol.toml`, with their defaults. **Bold** ones are stated in a paper; the rest are
this project's choice. On the command line a key is dotted, as in `--set timing.outcome=0.5`, and
`--set stroop=true` adds a whole table. [Protocols](protocols.md) says what each preset changes.
"""


def settings_page() -> str:
    lines = [OPENING]
    for name, kind in {"": Protocol, **TABLES}.items():
        lines += [f"## `[{name}]`\n\n{kind.__doc__}\n"] * bool(name)
        lines += ["| key | default | meaning |", "|---|---|---|"]
        for key, field in kind.model_fields.items():
            if field.description:
                bold = "**" * field.description.endswith(AS_IN_THE_PAPER)
                meaning = field.description.removesuffix(AS_IN_THE_PAPER)
                lines.append(f"| `{key}` | {bold}`{toml_value(field.default)}`{bold} | {meaning} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(settings_page(), encoding="utf-8")
