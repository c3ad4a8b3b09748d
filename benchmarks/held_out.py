"""How well `lifelike` and `istl` predict people who had no part in the design of either.

    python benchmarks/held_out.py TRIALS [--peer PYTHON]

TRIALS is Gillan et al. (2016), Experiment 2. `lifelike` was designed on the participants with odd numbers,
and is judged here on those with even ones. --peer names a Python with JAX and pandas, for recurrent.py.
"""

import argparse
import subprocess
from pathlib import Path

import pandas as pd

import analysis
from analysis.fitting.built_in import remake
from analysis.models import built_in


def halves(trials: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    is_odd = trials["participant"].str.extract(r"(\d+)")[0].astype(int) % 2 == 1
    return trials[is_odd], trials[~is_odd]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=Path)
    parser.add_argument("--peer", type=Path)
    options = parser.parse_args()
    design, held_out = halves(analysis.read_trials(options.trials))
    people = held_out["participant"].nunique()

    # The distributions that come with `lifelike` have seen everyone, so for this run they are made again.
    built_in.shipped(built_in.JOINT_FILE).pop("lifelike", None)
    remake(design, analysis.get_model("lifelike"), rounds=1, independent=False)

    comparison = analysis.compare(held_out, ["lifelike", "istl"])
    print(f"{people} people held out")
    print(comparison.table.round(1).to_string(index=False))
    worse = comparison.selection.iloc[1]
    gap, error = worse["gap"] / people, worse["gap_se"] / people
    print(f"{worse['model']} is worse by {gap:.2f} ± {error:.2f} a person")
    evidence = {name: fit.participants["log_evidence"] for name, fit in comparison.fits.items()}
    print(f"lifelike has the higher evidence for {(evidence['lifelike'] > evidence['istl']).mean():.0%}")

    # A person's evidence is the product of each choice's probability, given only their earlier trials.
    for name in comparison.fits:
        fit = analysis.fit(held_out, name, analysis.fit(design, name).priors)
        print(f"{name}: log loss {-fit.log_evidence / fit.trials:.4f} a trial", flush=True)
    if options.peer:
        subprocess.run([options.peer, Path(__file__).with_name("recurrent.py"), options.trials], check=True)


if __name__ == "__main__":
    main()
