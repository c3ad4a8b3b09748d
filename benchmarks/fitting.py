"""Fitting beside the peers: python benchmarks/fitting.py [--data TRIALS] [--cmdstan FOLDER] [--scaling]

Times are on the wall clock, without imports and the peers' compilation. Each peer runs on one core. Peers
that are not installed (the `peers` dependency group) are left out. The likelihood's benchmark runs first.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scalar_models
from scalar_models import DAW, ISTL, as_array, daw
from scipy.optimize import minimize
from scipy.special import logsumexp

from analysis.fitting import fit
from analysis.models import MODELS
from analysis.models.priors import draw_parameters
from analysis.readers import read_trials
from analysis.simulation import simulate
from conditions.protocol import preset

BOUNDS = np.array([(0, 1)] * 4 + [(0, 20)] * 2 + [(-3, 3)])
STAN_WARMUP, STAN_DRAWS, STAN_DEFAULT = 150, 100, 4 * 4000
PAPER_DRAWS, PAPER_PEOPLE = 100_000, 20


def clock(call: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call(*arguments, **options)
    return time.perf_counter() - start, result


def show(rows: list[dict[str, Any]]) -> None:
    """The first two rows are ours."""
    table = pd.DataFrame(rows)
    for place, label in enumerate(("× ours, 1 core", "× ours, all cores")):
        table.insert(2 + place, label, table["seconds"] / table["seconds"][place])
    print(table.round(3).to_string(index=False), end="\n\n", flush=True)


def maximum_likelihood(people: list[np.ndarray]) -> np.ndarray:
    starts = np.random.default_rng(0).uniform(*BOUNDS.T, (len(people), 10, len(DAW)))

    def best(trials: np.ndarray, own: np.ndarray) -> np.ndarray:
        runs = [minimize(lambda x: -daw(trials, x).sum(), x, method="L-BFGS-B", bounds=BOUNDS) for x in own]
        return min(runs, key=lambda run: run.fun).x

    return np.array(list(map(best, people, starts)))


def cpm_fit(people: list[np.ndarray]) -> tuple[float, np.ndarray]:
    from cpm.generators import Parameters, SessionWrapper, Value
    from cpm.hierarchical import EmpiricalBayes
    from cpm.optimisation import FminBound

    def value(low: float, high: float) -> Value:
        start = {"mean": low + (high - low) * (0.2 if high > 3 else 0.5), "sd": (high - low) / 4}
        return Value(start["mean"], low, high, prior="truncated_normal", args=start)

    def model(parameters: Any, data: np.ndarray) -> dict[str, np.ndarray]:
        return {"dependent": daw(data, np.array([getattr(parameters, name).value for name in DAW], float))}

    def prepare(own: pd.DataFrame) -> np.ndarray:
        return people[own["ppt"].iloc[0]]

    table = pd.DataFrame({"ppt": np.arange(len(people)).repeat([len(x) for x in people]), "observed": 1})
    parameters = Parameters(**{name: value(*ends) for name, ends in zip(DAW, BOUNDS, strict=True)})
    optimiser = FminBound(
        model=SessionWrapper(
            model=model, data=table[table["ppt"] == 0], parameters=parameters, prepare=prepare
        ),
        data=table.groupby("ppt"),
        minimisation=lambda predicted, observed: -predicted.sum(),
        prior=True,
        ppt_identifier="ppt",
        hessian="finite_differences",
        approx_grad=True,
    )
    bayes = EmpiricalBayes(optimiser=optimiser, iteration=15, chain=1, quiet=True, start="prior_mean")
    seconds, _ = clock(bayes.optimise)
    return seconds, bayes.fit[DAW].tail(len(people)).to_numpy()


def stan_fit(people: list[np.ndarray], cmdstan: Path) -> tuple[float, np.ndarray]:
    import cmdstanpy

    cmdstanpy.set_cmdstan_path(str(cmdstan))
    bounds = np.cumsum([0, *map(len, people)])
    data = {"people": len(people), "rows": bounds[-1], "bounds": bounds, "trials": np.concatenate(people)}
    with tempfile.TemporaryDirectory() as folder:
        model = cmdstanpy.CmdStanModel(stan_file=shutil.copy(Path(__file__).with_name("daw.stan"), folder))
        run = model.sample(
            data,
            chains=1,
            seed=1,
            iter_warmup=STAN_WARMUP,
            iter_sampling=STAN_DRAWS,
            adapt_delta=0.95,
            show_progress=False,
        )
        [seconds] = re.findall(r"([\d.]+) seconds \(Sampling\)", Path(run.csv_files[0]).read_text())
        return float(seconds) / STAN_DRAWS * STAN_DEFAULT, run.stan_variable("own").mean(axis=0).T


def daw_table(cmdstan: Path | None) -> None:
    print("daw, on 50 simulated people of 200 trials. Accuracy: the correlation of estimates with the truth.")
    study = simulate(preset("standard"), "daw", 50, seed=1)
    people = [as_array(own) for _, own in study.trials.groupby("participant")]
    daw(people[0], BOUNDS.mean(axis=1)), fit(study.trials[:200], "daw")
    results = {}
    for label, threads in ("twostep, 1 core", 1), ("twostep, all cores", None):
        seconds, result = clock(fit, study.trials, "daw", threads=threads)
        results[label] = seconds, result.participants[DAW].to_numpy()
    results["L-BFGS-B, 10 starts, not hierarchical"] = clock(maximum_likelihood, people)
    if find_spec("cpm"):
        results["cpm EmpiricalBayes, 15 iterations"] = cpm_fit(people)
    if cmdstan:
        results[f"CmdStan, 4 × 4,000 extrapolated from {STAN_DRAWS} after warm-up"] = stan_fit(
            people, cmdstan
        )
    rows = []
    for label, (seconds, estimates) in results.items():
        r = pd.DataFrame(estimates, columns=DAW).corrwith(study.parameters[DAW])
        rows.append({"fit": label, "seconds": seconds, "mean r": r.mean(), "r of w": r["w"]})
    show(rows)


def istl_table(trials: pd.DataFrame) -> None:
    people = [own for _, own in trials.groupby("participant")]
    print(
        f"istl, on {len(people):,} people. The paper's iteration scores {PAPER_DRAWS:,} prior draws a person "
        f"in scalar numba.\nExtrapolated from {PAPER_PEOPLE} people. Accuracy: iBIC's Monte Carlo error."
    )
    rows, rng = [], np.random.default_rng(0)
    fit(people[0], "istl")
    for label, threads in ("twostep, whole fit, 1 core", 1), ("twostep, whole fit, all cores", None):
        seconds, result = clock(fit, trials, "istl", threads=threads)
        rows.append({"fit": label, "seconds": seconds, "ibic_se": result.ibic_se, "ibic": result.ibic})
    covariates = pd.DataFrame(rng.standard_normal((len(people), 3)), columns=["a", "b", "c"])
    table = covariates.assign(participant=trials["participant"].unique())
    others = {
        "with three covariates, all cores": {"participants": table, "covariates": list(covariates)},
        "the paper's method, all cores": {"independent": True},
    }
    for label, how in others.items():
        seconds, other = clock(fit, trials, "istl", **how)
        rows.append(
            {"fit": f"twostep, {label}", "seconds": seconds, "ibic_se": other.ibic_se, "ibic": other.ibic}
        )
    draws = np.ascontiguousarray(draw_parameters(result.priors, PAPER_DRAWS, rng)[ISTL])
    scalar_models.istl(as_array(people[0]), draws[:1])
    seconds, scores = clock(
        lambda: [scalar_models.istl(as_array(own), draws) for own in people[:PAPER_PEOPLE]]
    )
    variance = sum(np.exp(logsumexp(2 * x) - 2 * logsumexp(x)) for x in scores)
    share = len(people) / len(scores)
    rows.append(
        {
            "fit": "one iteration of the paper's",
            "seconds": seconds * share,
            "ibic_se": 2 * np.sqrt(variance * share),
        }
    )
    show(rows)


def scaling_tables(trials: pd.DataFrame) -> None:
    few = trials[trials["participant"].isin(trials["participant"].unique()[:50])]
    print("Every model by the paper's method on all cores, on the first 50 people and on everyone.")
    for name in MODELS:
        (short, _), (long, result) = (clock(fit, part, name, independent=True) for part in (few, trials))
        score = (
            f"iBIC {result.ibic:,.1f} ± {result.ibic_se:.1f}{'' if result.converged else ', not converged'}"
        )
        print(f"{name:>24} {short:5.2f} s {long:6.1f} s   {score}", flush=True)
    print("\nistl on simulated people, on all cores.")
    for people in 140, 1400, 14_000:
        seconds, _ = clock(fit, simulate(preset("standard"), "istl", people).trials, "istl")
        print(f"{people:>7,} people {seconds:6.1f} s {seconds / people * 1e3:5.1f} ms a person", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a trial table for istl (default: 1,413 simulated people)")
    parser.add_argument("--cmdstan", type=Path, help="CmdStan's folder, with its compiler on the PATH")
    parser.add_argument(
        "--scaling", action="store_true", help="instead: every model, and up to 14,000 people"
    )
    options = parser.parse_args()
    everyone = (
        read_trials(options.data) if options.data else simulate(preset("standard"), "istl", 1413).trials
    )
    if options.scaling:
        scaling_tables(everyone)
    else:
        subprocess.run([sys.executable, Path(__file__).with_name("likelihood.py")], check=True)
        print(f"\n{__doc__}")
        daw_table(options.cmdstan)
        istl_table(everyone)
