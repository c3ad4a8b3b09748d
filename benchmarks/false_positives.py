"""How often each planned contrast finds an effect that is not there: python benchmarks/false_positives.py

Each study is simulated on its preset, with parameters from the built-in priors, and load, group and
pictures change nothing. The preset's exclusions apply, and a contrast rejects at p < .05.
"by Wald" is how often the z test on lme4's standard error would.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd

from analysis.models.priors import draw_parameters, load_priors
from analysis.regression import regress
from analysis.regression.terms import NotEstimableError
from analysis.selection.exclusions import apply_exclusions
from analysis.simulation import simulate
from conditions.protocol import preset

# The preset's model, its participants before exclusions, and its regressions.
STUDIES = {
    "stroop": ("otto", 28, ["lag", "second-stage", "rt"]),
    "tones": ("istl", 75, ["group"]),
    "images": ("istl", 40, ["images"]),
}


def null_study(name: str, size: int | None, seed: int) -> list[pd.DataFrame]:
    model, people, regressions = STUDIES[name]
    protocol, people = preset(name), size or people
    parameters = draw_parameters(load_priors(model), people, np.random.default_rng(seed))
    if model == "otto":
        parameters["w_load"] = parameters["w_free"]
    trials = simulate(protocol, model, people, seed, parameters=parameters).trials
    exclusions = apply_exclusions(trials, protocol.analysis.rules)
    trials = trials[~trials["participant"].isin(exclusions.loc[exclusions["excluded"], "participant"])]
    tests = []
    for regression in regressions:
        start = time.process_time()
        try:
            fit = regress(trials, regression)
        except NotEstimableError:
            continue
        about = {"people": fit.participants, "singular": fit.singular, "converged": fit.converged}
        tests.append(fit.contrasts.assign(model=regression, ms=1000 * (time.process_time() - start), **about))
    return tests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--people", type=int, help="in every study, in place of 28, 75 and 40")
    options = parser.parse_args()
    seeds = range(options.studies)
    print(__doc__)
    with ProcessPoolExecutor() as pool:
        runs = [pool.map(partial(null_study, name, options.people), seeds, chunksize=20) for name in STUDIES]
        tests = pd.concat(test for run in runs for study in run for test in study)
    tests["rejected"], tests["by Wald"] = tests["p"] < 0.05, tests["wald_p"] < 0.05
    columns = ["people", "rejected", "by Wald", "singular", "converged", "ms"]
    contrasts = tests.groupby(["model", "contrast"], sort=False)
    print(contrasts[columns].mean().round(3).assign(fitted=contrasts.size()).to_string())
    error = np.sqrt(0.05 * 0.95 / len(seeds))
    print(f"\nOver {len(seeds):,} studies, a true 5% has a standard error of {error:.1%}.")


if __name__ == "__main__":
    main()
