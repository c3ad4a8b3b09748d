"""Are the default agents like people, and is their power? python benchmarks/agents.py TRIALS [PART ...]

TRIALS is Gillan et al. (2016), Experiment 2.
likeness  The stay regression and the slowing after a rare transition, in people and in each model's agents.
power     Studies drawn from the real people, beside a pilot of "model_based x0.5 by group" with 100 trials.
          One group is drawn with weights from the first half of the session, such that its mean
          reward:transition in the second half is halved. Only second halves are tested.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import softmax

import analysis
from analysis.pilot import run_pilot
from analysis.tables.pairs import second_stage_times

TERMS = ["intercept", "reward", "reward:transition"]
AGENTS, HALF, SIZES, REPEATS = 5000, 100, [80, 160, 320], 200
# Halving the score lowers reward:transition by less than half. The last change is of the real one's size.
PILOTS = [("lifelike", "x0.5"), ("istl", "x0.5"), ("lifelike", "x0.25")]


def described(trials: pd.DataFrame) -> dict[str, float]:
    stay = analysis.regress(trials, "stay")
    means = stay.coefficients.set_index("term")["estimate"]
    row = {term: means[term] for term in TERMS}
    row |= {f"SD of {term}": np.sqrt(stay.random_effects.loc[term, term]) for term in TERMS}
    times = second_stage_times(trials).query("rt > 0.05")
    logs = np.log(times["rt"]).groupby([times["participant"], times["transition"]]).mean().unstack()
    slowing = logs["rare"] - logs["common"]
    row["slowing of log rt2"] = slowing.mean()
    row["its r with reward:transition"] = slowing.corr(counted_interaction(trials))
    return row


def counted_interaction(trials: pd.DataFrame) -> pd.Series:
    """Each person's reward:transition, in log odds, from their four shares of stays."""
    table = analysis.stay_table(trials)
    stays = table["stay"] * table["pairs"]
    log_odds = np.log((stays + 0.5) / (table["pairs"] - stays + 0.5))
    sign = np.where((table["reward"] == 1) == (table["transition"] == "common"), 1, -1)
    return (sign * log_odds / 4).groupby(table["participant"]).sum(min_count=4)


def likeness(people: pd.DataFrame) -> None:
    columns = {"people": described(people)}
    for model in "lifelike", "istl", "otto":
        columns[model] = described(analysis.simulate(analysis.preset(), model, AGENTS).trials)
    table = pd.DataFrame(columns)
    print(
        table.assign(ratio=table["lifelike"] / table["people"]).round(3).to_string(), end="\n\n", flush=True
    )


def power(people: pd.DataFrame) -> None:
    first_halves = analysis.fit(people[people["trial"] <= HALF], "lifelike", "built-in")
    second = people[people["trial"] > HALF]
    later = counted_interaction(second).dropna()
    ranks = first_halves.participants.set_index("participant")["model_based"][later.index].rank(pct=True)

    def chances(steepness: float) -> np.ndarray:
        return softmax(-steepness * ranks.to_numpy())

    weights = chances(brentq(lambda x: chances(x) @ later.to_numpy() - later.mean() / 2, 0, 50))
    print(f"Second halves: {later.mean():.3f} in everyone, {weights @ later.to_numpy():.3f} with the weights")
    rows_of = second.groupby("participant").indices
    rng = np.random.default_rng(0)

    def real_study(n: int) -> tuple[float, bool]:
        drawn = [*rng.choice(later.index, n // 2), *rng.choice(later.index, n // 2, p=weights)]
        person = np.repeat(np.arange(n), [len(rows_of[name]) for name in drawn])
        study = second.iloc[np.concatenate([rows_of[name] for name in drawn])]
        study = study.assign(participant=person.astype(str), group=np.where(person < n // 2, "a", "b"))
        test = analysis.regress(study, "group").contrasts.iloc[0]
        return test["estimate"], test["p"] < 0.05

    table = pd.DataFrame(index=pd.Index(SIZES, name="n"))
    for n in SIZES:
        table.loc[n, ["people: estimate", "people: power"]] = np.mean(
            [real_study(n) for _ in range(REPEATS)], 0
        )
    protocol = analysis.preset(
        "standard", {"trials": HALF, "groups": ["a", "b"], "analysis.exclusions": "none"}
    )
    for model, change in PILOTS:
        effect = f"model_based {change} by group"
        pilot = run_pilot("power", protocol, effect=effect, models=model, n=SIZES, repeats=REPEATS)
        planned = pilot.table[pilot.table["planned"]].set_index("n")
        table[[f"{model} {change}: estimate", f"{model} {change}: power"]] = planned[["estimate", "power"]]
    print(table.T.round(3).to_string())


def main() -> None:
    parts = {"likeness": likeness, "power": power}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    options = parser.parse_args()
    people = analysis.read_trials(options.trials)
    for name in options.parts:
        parts[name](people)


if __name__ == "__main__":
    main()
