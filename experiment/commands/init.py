"""Making a study folder."""

from pathlib import Path

from analysis.study_files.bids import describe_dataset
from conditions.errors import UserError
from conditions.protocol import Protocol, protocol_text
from conditions.study import Study
from stimuli.words import DEFAULT_FILE


def create_study(folder: Path, protocol: Protocol) -> Study:
    study = Study(folder)
    if study.protocol_file.exists():
        raise UserError(f"{folder} is a study already. Edit its protocol.toml, or name a new folder.")
    for kind in protocol.pictures.kinds if protocol.pictures else [""]:
        (folder / "stimuli" / kind).mkdir(parents=True, exist_ok=True)
    for file, text in {
        study.words_file: DEFAULT_FILE.read_text(encoding="utf-8"),
        study.private_participants: "participant,exclude,notes\n",
        study.protocol_file: protocol_text(protocol),
    }.items():
        file.parent.mkdir(exist_ok=True)
        if not file.exists():
            file.write_text(text, encoding="utf-8")
    describe_dataset(study, folder.resolve().name)
    return study
