"""Trying a design on simulated participants. In order: effects, designs, studies, sweep, summaries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.models import Model
from analysis.models.priors import PriorSource
from analysis.pilot.designs import Design, StudySource, make_designs, session_minutes
from analysis.pilot.effects import LESSON
from analysis.pilot.summaries import summarise
from analysis.pilot.sweep import run_sweep
from conditions.errors import UserError, suggest

__all__ = ["Pilot", "run_pilot", "session_minutes", "write_pilot"]

# Participants in a study, and studies of each size.
DEFAULTS = {"recovery": ([400], 1), "models": ([100], 10), "power": ([20, 40, 80, 160, 320], 200)}
TESTS = ("regression", "fit")
FEWEST_PEOPLE, MOST_TRIALS_IN_STUDY, MOST_STUDIES, MOST_RECOVERED = 4, 2_000_000, 200_000, 500_000


@dataclass(repr=False)
class Pilot:
    kind: str
    table: pd.DataFrame  # as in recovery.csv, models.csv or power.csv
    ranking: pd.DataFrame  # the designs, the best for each minute first
    studies: pd.DataFrame  # what each simulated study found
    designs: list[Design]
    effect: str | None
    seed: int

    def __repr__(self) -> str:
        return self.table.to_string(index=False)


def run_pilot(
    kind: str,
    study: StudySource,
    out: str | PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    effect: str | None = None,
    test: str | None = None,
    models: Sequence[str | Model] | str | Model | None = None,
    n: Sequence[int] | int | None = None,
    repeats: int | None = None,
    priors: PriorSource = None,
    cluster: str | None = None,
    workers: int | None = None,
    seed: int = 0,
    independent: bool = False,
) -> Pilot:
    """Pilot `recovery`, `models` or `power` on a study folder or a Protocol.

    With `out`, finished studies are saved in that folder, and a call that was interrupted goes on from them.
    `independent` fits by the paper's method.
    """
    if kind not in DEFAULTS:
        raise UserError(f"There is no pilot called {kind}. {suggest(kind, DEFAULTS)}")
    if kind == "power" and not effect:
        raise UserError(f"Power needs an effect to detect. {LESSON}")
    if kind != "power" and (effect or test):
        raise UserError(f"--effect and --test are for power, not {kind}. Leave them out.")
    if test and test not in TESTS:
        raise UserError(f"There is no --test {test}. {suggest(test, TESTS)}")
    sizes = np.unique(DEFAULTS[kind][0] if n is None else n).tolist()
    repeats = DEFAULTS[kind][1] if repeats is None else repeats
    least = {"-n": (sizes or [0], FEWEST_PEOPLE), "--repeats": ([repeats], 1), "--seed": ([seed], 0)}
    for option, (values, low) in (least | {"--workers": ([1 if workers is None else workers], 1)}).items():
        if not isinstance(values[0], int | np.integer) or values[0] < low:
            raise UserError(f"{option} is {values[0]}. Take a whole number from {low} up.")

    named = [models] if isinstance(models, str | Model) else list(models or ())
    designs = make_designs(kind, study, overrides or {}, vary or {}, named, priors, effect, test, independent)
    longest = max(design.protocol.trials for design in designs)
    for count, most, what in [
        (sizes[-1] * longest, MOST_TRIALS_IN_STUDY, "trials in one study"),
        (len(designs) * len(sizes) * repeats, MOST_STUDIES, "studies"),
        (
            len(designs) * sum(sizes) * repeats * (kind == "recovery"),
            MOST_RECOVERED,
            "participants to recover",
        ),
    ]:
        if count > most:
            raise UserError(
                f"That makes {count:,} {what}, and the limit is {most:,}. Lower -n, --repeats or --vary."
            )

    studies = run_sweep(kind, designs, sizes, repeats, seed, Path(out) if out else None, cluster, workers)
    facts = {
        x.label: {"design": x.label, **x.varied, "minutes": session_minutes(x.protocol)} for x in designs
    }
    return Pilot(
        kind, *summarise(kind, studies, pd.DataFrame(facts.values())), studies, designs, effect, seed
    )


def write_pilot(kind: str, study: StudySource, out: str | PathLike[str], **options: Any) -> Path:
    """As `run_pilot`, and write the report and the tables. Returns the report."""
    pilot = run_pilot(kind, study, out, **options)
    from analysis.pilot.report import pilot_page  # late, so that a mistake shows before matplotlib loads

    return pilot_page(pilot).save(Path(out))
