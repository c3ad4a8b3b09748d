"""Random slips in a study folder, with commands between. Nobody vanishes, and no trial is destroyed."""

import csv
import io
import json
import random
import re
import shutil
from contextlib import suppress

import pytest
from labs import (
    PEOPLE,
    SETTINGS,
    analysed,
    contents,
    played,
    selected,
    sit,
    token,
)
from sessions import make_study, stopping_after, trials_of

import analysis
from analysis.readers.dataset import read_account
from analysis.results.status import study_status
from conditions.account import Account
from conditions.errors import UserError
from conditions.study import Study
from run_experiment import main

pytestmark = pytest.mark.usefixtures("plain_reports")
FOLDERS = [
    "sourcedata/from_PC2/{folder}",
    "sourcedata/withdrawn",
    "sourcedata",
    "old",
    "sourcedata/sub-{other}",
]


def trials_on_disk(study):
    """Each completed trial as its number and its RTs, read without twostep from journals and tables."""
    found = set()
    for content in contents(study).values():
        text = content.decode(errors="replace")
        text = text[: text.rfind("\n") + 1]
        rows = []
        for line in text.splitlines():
            with suppress(ValueError):
                if line.startswith('{"record":"trial"'):
                    record = json.loads(line)
                    rows.append({"trial": record["trial"], **record["columns"]})
        if text.startswith("participant\t"):
            rows = csv.DictReader(io.StringIO(text), delimiter="\t")
        for row in rows:
            with suppress(ValueError, TypeError, KeyError):
                found.add((int(row["trial"]), float(row["rt1"]), float(row["rt2"])))
    return found


def slip(study, rng, people):
    files = sorted(
        file for file in study.rglob("*") if file.is_file() and re.search(r"\.jsonl|_beh\.", file.name)
    )
    journals = [file for file in files if ".jsonl" in file.name]
    file = rng.choice(journals if rng.random() < 0.8 else files)
    content, other = file.read_bytes(), rng.choice([*people, "P_33", "20"])
    elsewhere = study / rng.choice(FOLDERS).format(folder=file.parent.name, other=other)
    renamed = re.sub("sub-[^_]+", f"sub-{other}", file.name)
    target = rng.choice(
        [
            elsewhere / file.name,
            study / f"sourcedata/sub-{other}" / renamed,
            file.with_name(re.sub(r"part-\d", f"part-{rng.randint(1, 3)}", file.name)),
            file.with_name(
                rng.choice([f"Copy of {file.name}", f"{file.stem} (2){file.suffix}", f"{file.name}.bak"])
            ),
        ]
    )
    what = rng.choice(["move", "move", "copy", "copy", "truncate", "empty", "garble", "cloud", "folder"])
    if what in ("move", "copy") and not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        (shutil.move if what == "move" else shutil.copy)(file, target)
    elif what in ("truncate", "empty"):
        file.write_bytes(content[: rng.randint(0, len(content)) if what == "truncate" else 0])
    elif what == "garble":
        at = rng.randint(0, len(content))
        file.write_bytes(content[:at] + b"\0" * 600 + content[at + 600 :])
    elif what == "cloud":
        file.rename(file.with_name(f".{file.name}.icloud")).write_bytes(b"bplist00")
    elif (
        what == "folder"
        and file.parent.name.startswith("sub-")
        and not (elsewhere / file.parent.name).exists()
    ):
        with suppress(shutil.Error):
            shutil.move(file.parent, elsewhere / file.parent.name)
    return f"{what} {file.relative_to(study)} {target.relative_to(study)}"


def some_command(study, rng, people, out):
    faulty = [entry.who.participant for entry in Account(Study(study)).entries if not entry.is_sound]
    who = ["--participant", rng.choice(faulty * 4 + people)]
    tokens = sorted(token(file) for file in study.glob(f"sourcedata/sub-{who[1]}/*.jsonl")) or ["none"]
    name, *options = rng.choice(
        [
            ["run", *who, "--agent", "istl", "--headless", "--station", "one"],
            ["rebuild"],
            ["export", "--out", str(out)],
            ["salvage", *who],
            ["salvage", *who],
            ["choose", *who, "--keep", rng.choice(tokens)],
            ["correct", *who, "--new-group", rng.choice(["control", "patient"])],
            ["note", "hello", *who],
        ]
    )
    assert main([name, str(study), *options]) in (0, 2)
    return " ".join([name, *options])


def assert_accounted_for(study, truth, history):
    try:
        selection = selected(study, exclusions="none")
    except UserError as error:  # it stops, and status says the same
        assert str(error).splitlines()[0] in study_status(study), history
        try:
            dataset = read_account(Account(Study(study)))
        except UserError:
            return  # nobody is analysed
        said = [*dataset.faults.values(), *dataset.notes]
        dataset.faults = {}
        selection = analysis.select(dataset, "none")
    else:
        said = [*selection.dataset.notes, *selection.notes]
    said = " ".join(note for note in said if "participants.tsv" not in note)
    found = {person: played(own) for person, own in selection.trials.groupby("participant")}
    for person in {*truth, *found}:
        if found.get(person) != truth.get(person):
            assert re.search(f"(sub-|participant ){person}", said), (person, history)
    for trials in found.values():  # and no session is a mixture of two
        complete = [row for row in trials if row[3] != -1]
        assert any(all(row in own for row in complete) for own in truth.values()), history


@pytest.mark.parametrize("seed", range(8))
def test_everyone_is_analysed_whole_or_named(tmp_path, seed):
    rng, people = random.Random(seed), PEOPLE[:4]
    study = make_study(tmp_path / "study", settings=SETTINGS | {"trials": 12})
    for person in people:
        if person in people[:2]:
            sit(study, person, stopping_after(rng.randint(1, 10)))
        sit(study, person)
    truth, history = analysed(study, exclusions="none"), []
    for step in range(8):
        history.append(slip(study, rng, people))
        assert_accounted_for(study, truth, history)
        before = trials_on_disk(study)
        journals = {file: file.read_bytes() for file in study.rglob("*.jsonl")}
        history.append(some_command(study, rng, people, tmp_path / f"export{step}"))
        assert before <= trials_on_disk(study), history
        assert all(file.read_bytes() == content for file, content in journals.items()), history
        if history[-1].startswith("run"):  # it may go on with a session of which no trace of more is left
            person = history[-1].split()[2]
            if any(file not in journals for file in study.rglob("*.jsonl")):
                truth[person] = played(trials_of(study, person))
        assert_accounted_for(study, truth, history)
