"""Make the built-in group distributions again: python -m analysis.fitting.built_in TRIALS"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from analysis.fitting import fit
from analysis.models import MODELS, Model, built_in
from analysis.models.distributions import Normal, Varying
from analysis.models.joint_priors import JointPriors, Margin
from analysis.models.priors import priors_json
from analysis.models.quantiles import GRID, GRID_MASS, tabulate
from analysis.readers import read_trials
from analysis.support.output import write_text


def nearest_link(margin: Margin) -> Varying:
    """The Beta, Gamma or Normal distribution that is most likely for people drawn from the margin."""
    link = margin.link
    if isinstance(link, Normal):
        return Normal(*margin.moments())
    line = np.interp(margin.z_mean + margin.z_sd * GRID, GRID, tabulate(link).line)
    mean_statistics = link.statistics(line) @ GRID_MASS
    best = minimize(
        lambda x: -mean_statistics @ link.at(*x).natural(), link.coordinates(), method="Nelder-Mead"
    )
    return link.at(*best.x)


def relinked(priors: JointPriors) -> JointPriors:
    """Nearly the same distributions, with people standard normal on each normal scale."""
    margins = dict(priors) | {name: Margin(nearest_link(x)) for name, x in priors.varying.items()}
    return JointPriors(priors.rescaling, margins, priors.correlations)


def remake(trials: pd.DataFrame, model: Model, rounds: int, independent: bool) -> None:
    """A joint fit takes its links from the built-in distributions, so each round begins from the last."""
    table = built_in.shipped(built_in.INDEPENDENT_FILE if independent else built_in.JOINT_FILE)
    # That study had no load, so one distribution serves every level, and the prior invents no effect.
    without_load = replace(model, by_load=())
    for _ in range(1 if independent else rounds):
        result = fit(trials, without_load, independent=independent)
        priors = result.priors
        table[model.name] = priors_json(relinked(priors) if isinstance(priors, JointPriors) else priors)
        print(f"{model.name}: iBIC {result.ibic:,.1f}", flush=True)


def rounded(table: Any) -> Any:
    return json.loads(json.dumps(table), parse_float=lambda text: float(f"{float(text):.4g}"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=Path, help="Gillan et al. (2016), Experiment 2")
    parser.add_argument("--model", nargs="+", default=list(MODELS))
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--independent", action="store_true", help="those of the paper's method")
    arguments = parser.parse_args()
    trials = read_trials(arguments.trials)
    for name in arguments.model:
        remake(trials, MODELS[name], arguments.rounds, arguments.independent)
    file = built_in.INDEPENDENT_FILE if arguments.independent else built_in.JOINT_FILE
    write_text(file, json.dumps(rounded(built_in.shipped(file)), indent=1) + "\n")


if __name__ == "__main__":
    main()
