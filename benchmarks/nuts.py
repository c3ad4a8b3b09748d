"""The joint fit beside NumPyro's NUTS: python benchmarks/nuts.py TRIALS PARTICIPANTS [--save]

Both fit `istl` to the same 40 people of Gillan et al. (2016), first without terms, and then with gender
and IQ. The model is written out here anew, from docs/fitting.md. It needs the `peers` dependency group.
`--save` keeps NUTS's numbers as the tests' fixture.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import analysis
from analysis.models.built_in import JOINT_FILE

FIXTURES = Path(__file__).parents[1] / "tests" / "fixtures" / "nuts"
PEOPLE = [f"g{number:04}" for number in range(1, 41)]
NAMES = ["alpha", "decay", "gamma", "strength", "beta_mf0", "beta_mf1", "stick", "beta2"]
GRID = np.linspace(-8, 8, 4001)
BUILT_IN = json.loads(JOINT_FILE.read_bytes())["istl"]


def link_table(entry: dict[str, Any]) -> np.ndarray:
    if entry["family"] == "beta":
        link = stats.beta(entry["a"], entry["b"])
    elif entry["family"] == "gamma":
        link = stats.gamma(entry["shape"], scale=entry["scale"])
    else:
        link = stats.norm(entry["mean"], entry["sd"])
    return link.isf(stats.norm.sf(GRID))


LINKS = np.array([link_table(BUILT_IN[name]) for name in NAMES])


def built_in_root() -> np.ndarray:
    matrix = pd.DataFrame(BUILT_IN["correlations"]).reindex(index=NAMES, columns=NAMES).fillna(0).to_numpy()
    return np.linalg.cholesky(matrix + matrix.T + np.eye(len(NAMES)))


def as_arrays(trials: pd.DataFrame) -> np.ndarray:
    """[trial, (choice1, state2, choice2, reward, is there one), person]"""
    arrays = np.zeros((200, 5, len(PEOPLE)), np.float32)
    for place, person in enumerate(PEOPLE):
        own = trials.loc[trials["participant"] == person, ["choice1", "state2", "choice2", "reward"]].dropna()
        arrays[: len(own), :4, place] = own.to_numpy(float) - [1, 1, 1, 0]
        arrays[: len(own), 4, place] = 1
    return arrays


def log_likelihood(arrays: np.ndarray, values: Any) -> Any:
    """Of everyone, from values[parameter, person]."""
    import jax
    import jax.numpy as jnp

    alpha, decay, gamma, strength, beta_mf0, beta_mf1, stick, beta2 = values
    gamma = jnp.maximum(gamma, 1e-4)
    beta_mb = strength * (1 + 0.01 / gamma)

    def step(memory: Any, trial: Any) -> Any:
        q0, q1, q2, belief, last = memory
        a, s, b, r, counts = trial
        first = jnp.stack([1 - a, a])
        second = jnp.stack([(1 - s) * (1 - b), (1 - s) * b, s * (1 - b), s * b])
        planned = (belief[1] - belief[0]) * (jnp.maximum(q2[2], q2[3]) - jnp.maximum(q2[0], q2[1]))
        odds1 = beta_mb * planned + beta_mf0 * (q0[1] - q0[0]) + beta_mf1 * (q1[1] - q1[0]) + stick * last
        odds2 = beta2 * jnp.where(s, q2[3] - q2[2], q2[1] - q2[0])
        log_chance = jax.nn.log_sigmoid((2 * a - 1) * odds1) + jax.nn.log_sigmoid((2 * b - 1) * odds2)

        def learn(q: Any, chosen: Any, target: Any) -> Any:
            return jnp.where(chosen, (1 - alpha) * q + target, (1 - decay) * q)

        seen = (second * q2).sum(axis=0)
        belief = belief + gamma * (first * (s - 0.5) - belief)
        memory = learn(q0, first, seen), learn(q1, first, r), learn(q2, second, r), belief, 2 * a - 1
        return memory, counts @ log_chance

    start = tuple(jnp.zeros((*shape, len(PEOPLE))) for shape in [(2,), (2,), (4,), (2,), ()])
    return jax.lax.scan(step, start, arrays)[1].sum()


def run_nuts(arrays: np.ndarray, terms: np.ndarray, draws: int, chains: int) -> dict[str, np.ndarray]:
    """`terms` is [person, column], scaled so that each coefficient's prior is standard normal."""
    import jax
    import jax.numpy as jnp
    import numpyro
    from numpyro.distributions import Normal

    size = len(NAMES)
    below = np.tril_indices(size, -1)

    def normals(name: str, sd: float, *shape: int) -> Any:
        return numpyro.sample(name, Normal(0, sd).expand(shape))

    def model() -> None:
        coefficients = normals("coefficients", 1, terms.shape[1], size)
        sd = jnp.exp(normals("log_sd", 0.5, size))
        rows = built_in_root() @ jnp.eye(size).at[below].set(normals("twist", 0.2, len(below[0])))
        loadings = sd[:, None] * rows / jnp.linalg.norm(rows, axis=1, keepdims=True)
        covariance = loadings @ loadings.T + 0.2**2 * jnp.eye(size)
        root = numpyro.deterministic("root", jnp.linalg.cholesky(covariance))
        z = terms @ coefficients + normals("departures", 1, len(PEOPLE), size) @ root.T
        values = jnp.stack([jnp.interp(z[:, row], GRID, LINKS[row]) for row in range(size)])
        numpyro.factor("choices", log_likelihood(arrays, numpyro.deterministic("values", values)))

    sampler = numpyro.infer.MCMC(
        numpyro.infer.NUTS(model),
        num_warmup=500,
        num_samples=draws,
        num_chains=chains,
        chain_method="sequential",
    )
    sampler.run(jax.random.key(0))
    return {name: np.asarray(x) for name, x in sampler.get_samples(group_by_chain=True).items()}


def describe(draws: np.ndarray, **labels: str) -> dict[str, Any]:
    """From [chain, draw]."""
    from numpyro.diagnostics import effective_sample_size

    return labels | {"mean": draws.mean(), "sd": draws.std(), "ess": float(effective_sample_size(draws))}


def mean_values(samples: dict[str, np.ndarray], terms: np.ndarray) -> np.ndarray:
    """[parameter, chain, draw]: the mean over a population with these terms, by quadrature."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(24)
    centres = terms @ samples["coefficients"]
    sd = np.linalg.norm(samples["root"], axis=-1)[:, :, None]
    means = []
    for row in range(len(NAMES)):
        values = np.interp(centres[..., row, None] + sd[..., row, None] * nodes, GRID, LINKS[row])
        means.append((values @ weights / weights.sum()).mean(axis=-1))
    return np.array(means)


def nuts_table(
    trials: pd.DataFrame, people: pd.DataFrame, draws: int, chains: int
) -> tuple[pd.DataFrame, float]:
    """Each person's values and the group's means without terms, and the terms' effects. And the CPU time."""
    arrays = as_arrays(trials)
    gender = (people["gender"].to_numpy() > 0) - (people["gender"] > 0).mean()
    iq = stats.zscore(people["iq_z"].to_numpy(), ddof=1)
    terms = np.column_stack([np.ones(len(PEOPLE)), gender, iq / 2])
    began = time.process_time()
    plain = run_nuts(arrays, terms[:, :1], draws, chains)
    with_terms = run_nuts(arrays, terms, draws, chains)
    seconds = time.process_time() - began

    rows = []
    for place, person in enumerate(PEOPLE):
        values = plain["values"][..., place]
        rows += [describe(values[..., row], of=person, parameter=name) for row, name in enumerate(NAMES)]
        flat = dict(zip(NAMES, values.reshape(-1, len(NAMES)).T, strict=True))
        rows += score_rows(trials[trials["participant"] == person], flat, chains, person)
    summaries = {"everyone": mean_values(plain, terms[:, :1])}
    for label, column, (low, high) in [
        ("1 - -1", 1, (gender.min(), gender.max())),
        ("iq_z", 2, (-0.25, 0.25)),
    ]:
        at_low, at_high = (np.where(np.arange(3) == column, value, terms) for value in (low, high))
        summaries[label] = mean_values(with_terms, at_high) - mean_values(with_terms, at_low)
    for label, means in summaries.items():
        rows += [describe(own, of=label, parameter=name) for name, own in zip(NAMES, means, strict=True)]
    return pd.DataFrame(rows), seconds


def score_rows(own: pd.DataFrame, values: dict[str, np.ndarray], chains: int, person: str) -> list[dict]:
    """Our own scoring of NUTS's draws, as it is the draws that are compared."""
    from analysis.models.scores import Scorer
    from analysis.models.sequences import encode

    model = analysis.get_model("istl")
    values["gamma"] = np.maximum(values["gamma"], 1e-4)
    values["beta_mb"] = values["strength"] * (1 + 0.01 / values["gamma"])
    data = encode(model, own)
    scorer = Scorer(model, data.levels)
    scores = scorer(data.everyone, np.array([values[name] for name in model.parameters]))
    pairs = zip(scorer.names, scores, strict=True)
    return [describe(x.reshape(chains, -1), of=person, parameter=name) for name, x in pairs]


def our_table(trials: pd.DataFrame, people: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """The same rows from twostep. For a difference, its draws' mean."""
    plain = analysis.fit(trials, "istl", seed=seed)
    with_terms = analysis.fit(trials, "istl", by="gender", participants=people, covariates="iq_z", seed=seed)
    rows = [(x.contrast, x.parameter, x.draws.mean(), x.draws.std()) for x in with_terms.contrasts.rows]
    rows += [("everyone", x.parameter, x.mean, np.nan) for x in plain.group.itertuples()]
    for own in plain.participants.to_dict("records"):
        rows += [(own["participant"], name, own[name], own[f"{name}_sd"]) for name in plain.names]
    return pd.DataFrame(rows, columns=["of", "parameter", "our_mean", "our_sd"])


def gaps(nuts: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """In NUTS's posterior SDs."""
    both = nuts.merge(ours)
    kind = both["of"].map({"everyone": "group means", "1 - -1": "terms", "iq_z": "terms"}).fillna("people")
    return both.assign(
        kind=kind, gap=(both["our_mean"] - both["mean"]) / both["sd"], ratio=both["our_sd"] / both["sd"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=Path)
    parser.add_argument("participants", type=Path)
    parser.add_argument("--draws", type=int, default=2000)
    parser.add_argument("--chains", type=int, default=1)
    parser.add_argument("--save", action="store_true")
    options = parser.parse_args()
    trials = analysis.read_trials(options.trials)
    trials = trials[trials["participant"].isin(PEOPLE)]
    people = pd.read_csv(options.participants).set_index("participant").loc[PEOPLE].reset_index()

    nuts, nuts_seconds = nuts_table(trials, people, options.draws, options.chains)
    if options.save:
        FIXTURES.mkdir(exist_ok=True)
        nuts.to_csv(FIXTURES / "istl.csv", index=False, float_format="%.5g")
    table = gaps(nuts, our_table(trials, people))
    began = time.process_time()
    analysis.fit(trials, "istl", by="gender", participants=people, covariates="iq_z", threads=1)
    seconds = time.process_time() - began

    summary = table.groupby("kind").agg(
        rms_gap=("gap", lambda gap: np.sqrt(np.mean(gap**2))),
        largest_gap=("gap", lambda gap: gap.abs().max()),
        nuts_error=("ess", lambda ess: np.sqrt(np.mean(1 / ess))),
        median_sd_ratio=("ratio", "median"),
    )
    print(summary.round(3).to_string())
    print(
        f"CPU seconds: NUTS {nuts_seconds:,.0f}, twostep {seconds:.2f}: {nuts_seconds / seconds:,.0f} times"
    )


if __name__ == "__main__":
    main()
