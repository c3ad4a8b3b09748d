"""Contrasts of sessions and groups on real people: python benchmarks/relabelled.py FOLDER

FOLDER holds Gillan et al.'s (2016) trials.csv.gz. Each study draws people at random and gives them
random groups. The halves of their session, in random order, are two visits, and a fifth miss the second.
Blocks of pictures and load are random labels too. These are the shares of studies with p < .05.

null        Nothing differs.
confounded  One half is analysed. The groups differ in a covariate: how model-based the other half was.
planted     In the patients' second visit, the labels "common" and "rare" are shuffled.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm

from analysis.regression import regress
from analysis.regression.terms import NotEstimableError
from analysis.tables.pairs import OrderedTrials, stay_table

HALF = 100  # trials
BLOCKS = np.array(["neutral", "common-positive", "common-threat"])
# What is analysed: its name, the trials, the regression, and the covariates.
Analysis = tuple[str, pd.DataFrame, str, list[str]]


def read_people(folder: Path) -> list[pd.DataFrame]:
    history = OrderedTrials(pd.read_csv(folder / "trials.csv.gz"), "rt1", "rt2")
    trials = history.trials.assign(transition=np.where(history.common(), "common", "rare"))
    return [own for _, own in trials.groupby("participant")]


def two_visits(people: list[pd.DataFrame], patients: int, rng: np.random.Generator) -> pd.DataFrame:
    visits = []
    for number, own in enumerate(people):
        is_second = (own["trial"] > HALF) == (rng.random() < 0.5)
        own = own.assign(
            session=np.where(is_second, "2", "1"),
            group="patient" if number < patients else "control",
            condition=rng.permutation(BLOCKS)[(own["trial"].to_numpy(int) - 1) % HALF * len(BLOCKS) // HALF],
            load=(rng.random(len(own)) < 1 / 3).astype(int),
        )
        visits.append(own[~is_second] if rng.random() < 0.2 else own)
    return pd.concat(visits, ignore_index=True)


def planning_scores(trials: pd.DataFrame) -> pd.Series:
    """Each person's counted stay interaction, as a normal score."""
    table = stay_table(trials)
    sign = np.where((table["reward"] == 1) == (table["transition"] == "common"), 1, -1)
    ranks = (sign * table["stay"]).groupby(table["participant"]).sum().rank()
    return pd.Series(norm.ppf(ranks / (len(ranks) + 1)), ranks.index)


def one_study(people: list[pd.DataFrame], patients: int, rng: np.random.Generator) -> Iterator[pd.DataFrame]:
    visits = two_visits(people, patients, rng)
    whole = pd.concat(people)
    scores = planning_scores(whole[whole["trial"] <= HALF])
    table = scores.rename("planning").reset_index().assign(noise=rng.standard_normal(len(scores)))

    is_patient = (scores + rng.standard_normal(len(scores))).rank() <= patients
    confounded = whole[whole["trial"] > HALF]
    confounded = confounded.assign(
        group=np.where(confounded["participant"].map(is_patient), "patient", "control")
    )

    planted = visits.copy()
    treated = (planted["group"] == "patient") & (planted["session"] == "2")
    planted.loc[treated, "transition"] = rng.permutation(planted.loc[treated, "transition"].to_numpy())

    one_visit = visits.drop(columns="session")
    analyses: list[Analysis] = [
        ("null", visits, "stay", []),
        ("null", visits, "group", ["noise"]),
        ("null", visits, "slowing", []),
        ("null", visits, "group-slowing", ["noise"]),
        ("null", one_visit, "group-images", ["noise"]),
        ("null", one_visit, "group-lag", ["noise"]),
        ("confounded, unadjusted", confounded, "group", []),
        ("confounded, adjusted", confounded, "group", ["planning"]),
        ("planted", planted, "group", []),
        ("planted", planted, "group-slowing", []),
    ]
    for kind, trials, name, covariates in analyses:
        try:
            fit = regress(trials, name, table, covariates)
        except NotEstimableError:
            continue
        tests = fit.contrasts
        if fit.group_contrasts:
            tests = tests[tests["contrast"].isin(fit.group_contrasts)]
        yield tests.assign(kind=kind, model=name, converged=fit.converged)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--patients", type=int, default=25)
    parser.add_argument("--controls", type=int, default=25)
    options = parser.parse_args()
    everyone = read_people(options.folder)
    found: list[pd.DataFrame] = []
    for seed in range(options.studies):
        rng = np.random.default_rng(seed)
        drawn = rng.choice(len(everyone), options.patients + options.controls, replace=False)
        found += one_study([everyone[number] for number in drawn], options.patients, rng)
    tests = pd.concat(found)
    tests["rejected"] = tests["p"] < 0.05
    tests["by Wald"] = tests["wald_p"] < 0.05
    contrasts = tests.groupby(["kind", "model", "contrast"], sort=False)
    summary = contrasts[["estimate", "rejected", "by Wald", "converged"]].mean().round(3)
    print(__doc__)
    print(summary.assign(fitted=contrasts.size()).to_string())


if __name__ == "__main__":
    main()
