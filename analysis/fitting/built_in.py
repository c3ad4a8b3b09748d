"""Make the built-in group distributions again: python -m analysis.fitting.built_in TRIALS"""

import argparse
import json
from pathlib import Path

from analysis.fitting import compare
from analysis.models import MODELS
from analysis.models.priors import BUILT_IN_FILE, priors_json
from analysis.output import write_text
from analysis.readers import read_trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=Path, help="Gillan et al. (2016), Experiment 2")
    parser.add_argument("--out", type=Path, default=BUILT_IN_FILE)
    arguments = parser.parse_args()
    comparison = compare(read_trials(arguments.trials), MODELS)
    table = {}
    for name, model in MODELS.items():
        priors = comparison.fits[name].priors
        # That study had no load. Both levels take the free one's, so that the prior invents no effect.
        table[name] = priors_json(priors | {f"{x}_load": priors[f"{x}_free"] for x in model.by_load})
    rounded = json.loads(json.dumps(table), parse_float=lambda text: float(f"{float(text):.4g}"))
    write_text(arguments.out, json.dumps(rounded, indent=1) + "\n")
    print(comparison.table.round(1).to_string(index=False))


if __name__ == "__main__":
    main()
