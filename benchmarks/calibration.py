"""How well the paper's method is calibrated: python benchmarks/calibration.py [CHECK...]"""

import argparse
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from analysis import fitting
from analysis.fitting import Fit
from analysis.models import MODELS
from analysis.models.distributions import Beta, Gamma, Normal, Priors
from analysis.models.priors import draw_parameters
from analysis.models.priors import load_independent_priors as load_priors
from analysis.simulation import simulate
from conditions.protocol import preset

PAPER: Priors = {  # the agents of Sharp, Dolan and Eldar's Figure S4, without the shift of beta_mb
    "alpha": Beta(1.76, 0.57),
    "gamma": Beta(0.5, 3.6),
    "decay": Beta(1.5, 3.5),
    "beta_mb": Gamma(0.5, 10),
    "beta_mf0": Gamma(0.6, 0.2),
    "beta_mf1": Gamma(1.02, 1.32),
    "stick": Normal(0.84, 0.73),
    "beta2": Gamma(3.03, 0.8),
}
fit = partial(fitting.fit, independent=True)
Rows = Iterator[dict[str, object]]


def covered(result: Fit, truth: pd.DataFrame, slack: float = 0) -> pd.Series:
    """The share of people whose interval holds their value."""
    table, names = result.participants, [x for x, prior in result.priors.items() if prior.family != "fixed"]
    low, high = (table[[f"{name}_{end}" for name in names]].to_numpy() for end in ("low", "high"))
    true = truth[names]
    return ((true >= low - slack) & (true <= high + slack)).mean()


def means_covered(result: Fit, priors: Priors) -> pd.Series:
    group = result.group.set_index("parameter")
    return pd.Series({x: prior.moments()[0] for x, prior in priors.items()})[group.index].between(
        group.low, group.high
    )


def coverage() -> Rows:
    """1,000 agents from each model's built-in priors, fitted under those: 95% intervals that hold."""
    for seed, (name, model) in enumerate(MODELS.items()):
        study = simulate(
            preset("stroop" if model.by_load else "standard"), name, 1000, seed, load_priors(name)
        )
        shares = covered(fit(study.trials, name, "built-in"), study.parameters)
        yield {"model": name, "lowest": shares.min(), "of": shares.idxmin(), "highest": shares.max()}


def recovery() -> Rows:
    """The same agents, with the group distributions left free. Of the parameters that the data determine:
    how many true means the 95% intervals hold, and the worst ratios of fitted to true mean and SD."""
    for seed, (name, model) in enumerate(MODELS.items()):
        priors = load_priors(name)
        result = fit(
            simulate(
                preset("stroop" if model.by_load else "standard"), name, 1000, seed, load_priors(name)
            ).trials,
            name,
        )
        known = [x for x in priors if x not in result.undetermined]
        ratios = np.array(
            [
                [
                    f / t if t else 1
                    for f, t in zip(result.priors[x].moments(), priors[x].moments(), strict=True)
                ]
                for x in known
            ]
        )
        worst = ratios[np.abs(np.log(ratios)).argmax(axis=0), [0, 1]]
        held = means_covered(result, priors)[known].sum()
        yield {
            "model": name,
            "converged": result.converged,
            "held": f"{held}/{len(known)}",
            "mean": worst[0],
            "sd": worst[1],
            "undetermined": " ".join(result.undetermined),
        }


def small_groups() -> Rows:
    """Small studies with the group distributions left free: the share of 95% intervals that hold."""
    for name, priors in ("istl", PAPER), ("daw", load_priors("daw")):
        for people, studies in (1, 150), (3, 80), (10, 40):
            own, near, means = [], [], []
            for seed in range(studies):
                study = simulate(preset("standard"), name, people, seed, priors)
                result = fit(study.trials, name, seed=seed)
                own.append(covered(result, study.parameters))
                near.append(covered(result, study.parameters, 0.01))
                means.append(means_covered(result, priors))
            by_parameter = pd.DataFrame(own).mean()
            yield {
                "model": name,
                "people": people,
                "studies": studies,
                "people's": by_parameter.mean(),
                "lowest": by_parameter.min(),
                "of": by_parameter.idxmin(),
                "within 0.01": np.mean(near),
                "its lowest": pd.DataFrame(near).mean().min(),
                "group means'": np.mean(means),
            }


def differences() -> Rows:
    """60 studies of 40 otto agents in which nothing differs: the mean difference, and the share of
    95% intervals that leave out 0. `w` is w_free - w_load; the groups are two halves."""
    protocol, found = preset("stroop"), []
    for seed in range(60):
        truth = draw_parameters(load_priors("otto"), 40, np.random.default_rng(seed))
        trials = simulate(protocol, "otto", 40, seed, parameters=truth.assign(w_load=truth["w_free"])).trials
        found.append(fit(trials, "otto", seed=seed).differences)
        halves = fit(
            trials.assign(half=trials["participant"] > "s020"), "otto", by="half", seed=seed
        ).differences
        found.append(halves[halves["group"] == ""])
    for name, rows in pd.concat(found).groupby("parameter"):
        rejected = (rows["low"] > 0) | (rows["high"] < 0)
        yield {
            "parameter": name,
            "mean": rows["difference"].mean(),
            "se": rows["difference"].sem(),
            "leave out 0": rejected.mean(),
        }


def seeds() -> Rows:
    """One study of 50 agents, fitted with 30 seeds: the SD of iBIC, and the error that the fits state."""
    for name in "istl", "typical", "istl-fixed", "daw":
        trials = simulate(preset("standard"), name, 50, priors=load_priors(name)).trials
        fits = [fit(trials, name, seed=seed) for seed in range(30)]
        stated = np.sqrt(np.mean([x.ibic_se**2 for x in fits]))
        yield {"model": name, "sd": np.std([x.ibic for x in fits], ddof=1), "ibic_se": stated}


CHECKS = {check.__name__: check for check in (coverage, recovery, small_groups, differences, seeds)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"of {', '.join(CHECKS)} (default: all)")
    for check in parser.parse_args().checks or CHECKS:
        print(" ".join((CHECKS[check].__doc__ or "").split()))
        print(pd.DataFrame(CHECKS[check]()).round(3).to_string(index=False), end="\n\n", flush=True)
