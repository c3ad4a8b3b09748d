"""Whether the default answers are right: python benchmarks/inference.py CHECK... --data TRIALS

    people      scores of real people: between models, between halves, and what their parameters predict
    agents      the scores of agents who are not model-based
    labels      false positives when real people get random groups and covariates
    within      the same for sessions, splits and their interactions with group
    nuisance    false positives in model_based when groups of agents differ in something else
    planted     true effects: their sign, and how often they are found beside the stay regression
    coverage    intervals, and a known stability

TRIALS is Experiment 2 of Gillan et al. (2016). Studies run one to a core, and each has a seed of its own.
"""

import argparse
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import loky
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import analysis
from analysis.fitting.joint.method import JointFit
from analysis.fitting.study_terms import StudyTerms
from analysis.fitting.tables import Differences
from analysis.models.priors import draw_parameters, load_priors
from analysis.models.sequences import encode
from analysis.pilot import run_pilot
from conditions.protocol import preset

ISTL = analysis.get_model("istl")
STANDARD = preset("standard")
LABELLINGS_A_SAMPLE = 20
NO_CHOICE = dict.fromkeys(["beta_mb", "beta_mf0", "beta_mf1", "stick", "beta2"], 0.0)


def real_people(path: Path) -> pd.DataFrame:
    return analysis.read_data(path).trials


def each_seed(study: Callable[[int], pd.DataFrame], seeds: Iterable[int]) -> pd.DataFrame:
    return pd.concat(loky.get_reusable_executor().map(study, seeds), ignore_index=True)


def show(title: str, table: Any) -> None:
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def counted_interaction(trials: pd.DataFrame) -> pd.Series:
    stay = analysis.stay_table(trials).pivot(
        index="participant", columns=["reward", "transition"], values="stay"
    )
    return stay[1, "common"] - stay[1, "rare"] - stay[0, "common"] + stay[0, "rare"]


def estimates(trials: pd.DataFrame, model: str = "istl", **options: Any) -> pd.DataFrame:
    return analysis.fit(trials, model, **options).participants.set_index("participant")


def people(options: argparse.Namespace) -> None:
    trials = real_people(options.data)
    joint, paper = estimates(trials), estimates(trials, independent=True)
    scores = ["model_based", "model_free"]
    show(
        "istl with typical-two-decay", joint[scores].corrwith(estimates(trials, "typical-two-decay")[scores])
    )

    losses = {}
    for name, table in {"joint": joint, "independent": paper}.items():
        chances = analysis.trialwise("istl", trials, table.reset_index())[["p_choice1", "p_choice2"]]
        losses[name] = -np.log(chances).mean()
    show("Log loss of the exported parameters", pd.DataFrame(losses))

    halves = trials[trials["trial"] <= 100], trials[trials["trial"] > 100]
    counted = [counted_interaction(half) for half in halves]
    rows = {}
    for name, independent in {"joint": False, "independent": True}.items():
        first, second = (estimates(half, independent=independent)["model_based"] for half in halves)
        rows[name] = {
            "halves agree": first.corr(second),
            "first with second's counted": first.corr(counted[1]),
            "second with first's counted": second.corr(counted[0]),
        }
    show("model_based, in halves fitted apart", pd.DataFrame(rows))


def agent_trials(n: int, seed: int, **values: float) -> pd.DataFrame:
    parameters = draw_parameters(load_priors("istl"), n, np.random.default_rng(seed)).assign(**values)
    return analysis.simulate(STANDARD, "istl", n, seed, parameters=parameters).trials


def agents(options: argparse.Namespace) -> None:
    trials = real_people(options.data)
    others = trials[trials["participant"].isin(trials["participant"].unique()[:400])]
    kinds = {
        "random": NO_CHOICE,
        "model-free": {"beta_mb": 0},
        "model-free, beta2 5": {"beta_mb": 0, "beta2": 5},
    }
    rows = {}
    for seed, (kind, values) in enumerate(kinds.items()):
        own = agent_trials(100, seed, **values)
        mixed = estimates(pd.concat([others, own[own["participant"] <= "s040"]]))
        rows[kind] = {
            "100 alone": estimates(own)["model_based"].median(),
            "40 among 400 people": mixed["model_based"][mixed.index.str.startswith("s")].median(),
            "built-in priors": estimates(own, priors="built-in")["model_based"].median(),
        }
    show("Median model_based, where the truth is 0", pd.DataFrame(rows).T)


def labelled_sample(path: Path, sizes: tuple[int, int], seed: int) -> pd.DataFrame:
    """Several labellings of one sample, which share the fit without terms."""
    rng = np.random.default_rng([seed, *sizes])
    trials = real_people(path)
    chosen = rng.choice(trials["participant"].unique(), sum(sizes), replace=False)
    data = encode(ISTL, trials[trials["participant"].isin(chosen)])
    tables = []
    with threadpool_limits(1):
        joint = JointFit(data, rng, threads=1)
        for _ in range(LABELLINGS_A_SAMPLE):
            groups = pd.Series(rng.permutation(np.repeat(["patient", "control"], sizes)), name="group")
            covariates = pd.DataFrame({"covariate": rng.standard_normal(sum(sizes))})
            peak, effects = joint.with_terms(StudyTerms(data, groups, covariates).main())
            tests = Differences()
            for row in effects.all():
                tests.add(row)
            tables.append(tests.table().assign(converged=peak.converged))
    return pd.concat(tables)


def percent_significant(tests: pd.DataFrame, by: str) -> pd.DataFrame:
    return 100 * tests.assign(hit=tests["p"] < 0.05).pivot_table("hit", by, "parameter", sort=False)


def labels(options: argparse.Namespace) -> None:
    seeds = range(options.seed, options.seed + options.studies // LABELLINGS_A_SAMPLE)
    for sizes in (15, 15), (25, 25), (30, 300):
        tests = each_seed(partial(labelled_sample, options.data, sizes), seeds)
        title = f"{sizes[0]} v {sizes[1]}: % with p < .05; {tests['converged'].mean():.1%} converged"
        show(title, percent_significant(tests, "term"))


def within_study(path: Path, seed: int) -> pd.DataFrame:
    """15 against 15 real people, twice: with their halves as visits in random order, and with random load."""
    rng = np.random.default_rng([seed, 3])
    trials = real_people(path)
    chosen = rng.choice(trials["participant"].unique(), 30, replace=False)
    trials = trials[trials["participant"].isin(chosen)]
    trials["group"] = np.where(trials["participant"].isin(chosen[:15]), "patient", "control")
    reversed_order = trials["participant"].isin(chosen[rng.random(30) < 0.5])
    visits = trials.assign(session=np.where((trials["trial"] > 100) ^ reversed_order, "2", "1"))
    loaded = trials.assign(load=rng.integers(2, size=len(trials)))
    fits = [
        analysis.fit(visits, ISTL, by="group", threads=1),
        analysis.fit(loaded, ISTL, by="group", split={"beta_mb": "load"}, threads=1),
    ]
    return pd.concat(fit.differences for fit in fits).query("term != 'group'")


def within(options: argparse.Namespace) -> None:
    tests = each_seed(
        partial(within_study, options.data), range(options.seed, options.seed + options.studies)
    )
    show("15 v 15: % with p < .05", percent_significant(tests, "term"))


def planted_study(change: str, each: int, seed: int) -> pd.DataFrame:
    """The group's tests, on agents whose second group has this change."""
    rng = np.random.default_rng([seed, 1])
    truth = draw_parameters(load_priors("istl"), 2 * each, rng)
    patient = np.arange(2 * each) % 2
    age = rng.standard_normal(2 * each) + patient
    changes = {
        "stick + 0.7": {"stick": truth["stick"] + 0.7 * patient},
        "beta_mf1 x 2": {"beta_mf1": truth["beta_mf1"] * 2.0**patient},
        "age, adjusted for": {"beta_mb": truth["beta_mb"] * 0.6**age},
        "gamma x 0.1": {"gamma": truth["gamma"] * 0.1**patient},
        "beta_mb x 0.3": {"beta_mb": truth["beta_mb"] * 0.3**patient},
    }
    simulation = analysis.simulate(
        STANDARD, "istl", 2 * each, seed, parameters=truth.assign(**changes[change])
    )
    table = simulation.parameters[["participant"]].assign(
        group=np.take(["control", "patient"], patient), age=age
    )
    covariates = ["age"] if change.startswith("age") else []
    fit = analysis.fit(
        simulation.trials, ISTL, by="group", participants=table, covariates=covariates, threads=1
    )
    return fit.differences.query("term == 'group'").assign(change=change)


def nuisance(options: argparse.Namespace) -> None:
    seeds = range(options.seed, options.seed + options.studies)
    for change in "stick + 0.7", "beta_mf1 x 2", "age, adjusted for":
        show(
            "25 v 25: % with p < .05",
            percent_significant(each_seed(partial(planted_study, change, 25), seeds), "change"),
        )


def planted(options: argparse.Namespace) -> None:
    seeds = range(options.seed, options.seed + options.studies)
    for change in "gamma x 0.1", "beta_mb x 0.3":
        tests = each_seed(partial(planted_study, change, 40), seeds)
        found = tests.assign(lower=tests["high"] < 0, higher=tests["low"] > 0)
        table = found.groupby("parameter", sort=False)[["lower", "higher"]].sum() * 100 / len(seeds)
        show(f"40 v 40, {change}: % of studies that find it", table.T)
    protocol = preset("standard", {"groups": ["control", "patient"], "analysis.exclusions": "none"})
    for test in "regression", "fit":
        how = {"models": "istl", "n": 160, "repeats": options.studies, "seed": options.seed}
        table = run_pilot("power", protocol, effect="model_based x0.5 by group", test=test, **how).table
        show(
            f"A halved model_based, 80 v 80, by {test}", table.loc[table["planned"], ["power", "low", "high"]]
        )


def stability_study(correlation: float, seed: int) -> pd.DataFrame:
    """100 agents who come twice, with this correlation on every parameter's normal scale."""
    rng = np.random.default_rng([seed, 2])
    priors: Any = load_priors("istl")
    shared, *own = np.linalg.cholesky(priors.correlations) @ rng.standard_normal((3, len(priors), 20_000))
    sessions, truths = [], []
    for visit, departure in enumerate(own):
        normal = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * departure
        fitted = np.array([margin.value_at(z) for margin, z in zip(priors.values(), normal, strict=True)])
        truth = pd.DataFrame(priors.rescaling.to_model(fitted).T, columns=ISTL.parameters)
        simulation = analysis.simulate(STANDARD, ISTL, 100, 2 * seed + visit, parameters=truth.head(100))
        sessions.append(simulation.trials.assign(session=str(visit + 1)))
        scores = analysis.scores(ISTL, simulation.trials, simulation.parameters).drop(columns="participant")
        truths.append(scores.join(pd.DataFrame(fitted.T, columns=list(priors)), how="outer"))
    stability = analysis.fit(pd.concat(sessions), ISTL, threads=1).stability
    return stability.assign(true=stability["measure"].map(truths[0].corrwith(truths[1])))


def coverage(options: argparse.Namespace) -> None:
    for n, repeats in (30, 60), (400, 5):
        table = run_pilot("recovery", STANDARD, n=n, repeats=repeats, seed=options.seed).table
        show(f"{repeats} studies of {n} agents", table.set_index("parameter")[["coverage", "r", "r_ideal"]].T)
    for correlation in 0.3, 0.8:
        table = each_seed(partial(stability_study, correlation), range(options.seed, options.seed + 10))
        table["held"] = table["true"].between(table["low"], table["high"])
        means = table.groupby("measure", sort=False)[["true", "estimate", "held"]].mean()
        show(f"Stability, in 10 studies of 100 agents with {correlation} on the normal scale", means.T)


CHECKS = {check.__name__: check for check in (people, agents, labels, within, nuisance, planted, coverage)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checks", nargs="+", choices=CHECKS, metavar="CHECK")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.checks:
        CHECKS[name](options)


if __name__ == "__main__":
    main()
