"""The built-in models in float64, in the papers' own form and with no code in common with the package."""

import numpy as np
import pandas as pd

RULES = {
    "istl": ("decaying", "forgetting"),
    "istl-one-decay": ("decaying", "incremental"),
    "typical": ("decaying", "counting"),
    "typical-two-decay": ("decaying", "counting"),
    "typical-no-decay": ("delta", "counting"),
    "istl-no-decay": ("delta", "incremental"),
    "istl-fixed": ("delta", "incremental"),
    "istl-counterfactual": ("delta", "counterfactual"),
    "istl-dynamic": ("delta", "dynamic"),
    "istl-dynamic-intercept": ("delta", "dynamic"),
    "bayes": ("delta", "matrices"),
    "mb": ("delta", "incremental"),
    "1av": ("one value", "counting"),
    "1av-lr": ("one value", "incremental"),
    "daw": ("trace", "counting"),
    "otto": ("trace", "bernoulli"),
}


def random_trials(n, seed=0, participant="p1"):
    """Random choices, with load, pictures and some misses at each stage."""
    rng = np.random.default_rng(seed)
    a, b, r = rng.integers(2, size=(3, n))
    table = pd.DataFrame({"participant": participant, "trial": np.arange(1, n + 1)})
    table = table.assign(
        choice1=a + 1.0, state2=(a ^ (rng.random(n) < 0.3)) + 1.0, choice2=b + 1.0, reward=r * 1.0
    )
    table.loc[rng.random(n) < 0.03, ["choice2", "reward"]] = np.nan
    table.loc[rng.random(n) < 0.03, ["choice1", "state2", "choice2", "reward"]] = np.nan
    return table.assign(load=rng.integers(2, size=n), picture=rng.choice(["neutral", "threat"], n))


def learn_transitions(rule, p, T, n, a, s, c):
    u, straight, crossed = 1 - a, n[0, 0] + n[1, 1], n[0, 1] + n[1, 0]
    if rule in ("counting", "matrices"):
        belief = 0.5 + np.sign(straight - crossed) / 2
        if rule == "matrices":
            belief = (p["kappa"] / 2 + straight) / (p["kappa"] + straight + crossed)
        T[0, 0] = T[1, 1] = belief * c + (1 - belief) * (1 - c)
        T[0, 1] = T[1, 0] = 1 - T[0, 0]
    elif rule == "bernoulli":
        T[a] = ((1 + n[a]) / (2 + n[a].sum()))[:, None]
    else:
        omega = p.get("omega", 0)
        gamma = omega + (1 - omega) / (p["epsilon"] + n[a].sum()) if rule == "dynamic" else p["gamma"]
        T[a, s] += gamma * (1 - T[a, s])
        T[a, 1 - s] = 1 - T[a, s]
        if rule == "forgetting":
            T[u] += gamma * (0.5 - T[u])
        if rule == "counterfactual":
            T[u, 1 - s] += gamma * (1 - T[u, 1 - s])
            T[u, s] = 1 - T[u, 1 - s]


def follow_lifelike(trials, draws):
    """Each term is a sum over the whole past, with no running value."""
    p = {name: column.to_numpy(float) for name, column in draws.items()}
    complete = trials.dropna(subset=["choice1", "state2", "choice2", "reward"])
    a, s, b, r = (complete[["choice1", "state2", "choice2", "reward"]].to_numpy(int) - [1, 1, 1, 0]).T
    common = complete.get("common_probability", pd.Series(0.7, complete.index)).to_numpy()
    plain = follow("typical-two-decay", trials, draws.assign(beta_mb=0, beta_mf0=0))
    fading = (1 - p["alpha"]) ** np.arange(len(a))[:, None]
    tracing = p["trace_rate"] * (1 - p["trace_rate"]) ** np.arange(len(a))[:, None]
    for t, usual in enumerate(plain):
        past = slice(t - 1, None, -1) if t else slice(0)  # the last trial first
        worth = [((r[past] - 0.5) * (s[past] == state)) @ fading[:t] for state in (0, 1)]
        straight = 0.5 + np.sign(np.sum(a[past] == s[past]) - t / 2) * (common[t - 1] - 0.5)
        planned = [straight * worth[k] + (1 - straight) * worth[1 - k] for k in (a[t], 1 - a[t])]
        same1 = np.where(a[past] == a[t], 1.0, -1.0)
        same2 = np.where(b[past] == b[t], 1.0, -1.0)[s[past] == s[t]]
        staying = 0.15 * (same1[:-1] * same1[1:]) @ 0.85 ** np.arange(max(t - 1, 0))
        first = (
            p["beta_mb"] * (planned[0] - planned[1])
            + p["beta_mf1"] * (usual["q_mf1_chosen"] - usual["q_mf1_other"])
            + (p["stick"] + p["inertia"] * staying) * same1[:1].sum()
            + p["beta_trace1"] * (same1 @ tracing[:t])
        )
        second = (
            p["beta2"] * (usual["q2_chosen"] - usual["q2_other"])
            + p["stick2"] * same2[:1].sum()
            + p["beta_trace2"] * (same2 @ tracing[: len(same2)])
        )
        own = {"log_p1": -np.logaddexp(0, -first), "log_p2": -np.logaddexp(0, -second)}
        yield usual | own | {"q_mb_chosen": planned[0]}


def follow(model, trials, draws, split=None):
    """For each complete trial of one session, a dict of arrays by draw."""
    if model == "lifelike":
        yield from follow_lifelike(trials, draws)
        return
    values, transitions = RULES[model]
    p = {name: column.to_numpy(float) for name, column in draws.items()}
    Q0, Q1, Q2 = np.zeros((2, len(draws))), np.zeros((2, len(draws))), np.zeros((2, 2, len(draws)))
    T, n, rep, last_load = np.full_like(Q2, 0.5), np.zeros((2, 2)), np.zeros((2, 1)), 0
    for row in trials.astype(dict.fromkeys(("choice1", "state2", "choice2", "reward"), float)).to_dict(
        "records"
    ):
        loaded, last_load = row.get("load") or last_load, row.get("load")
        if np.isnan([row["choice1"], row["state2"], row["choice2"], row["reward"]]).any():
            continue
        a, s, b, r = int(row["choice1"]) - 1, int(row["state2"]) - 1, int(row["choice2"]) - 1, row["reward"]
        for name, column in (split or {}).items():
            p[name] = p[f"{name}_{row[column]}"]
        if model == "otto":
            p |= {"alpha1": p["alpha"], "alpha2": p["alpha"], "beta1": p["beta"], "beta2": p["beta"]}
            p["w"] = p["w_load" if loaded else "w_free"]
        Qmb, seen = (T * Q2.max(axis=1)).sum(axis=1), Q2[s, b].copy()
        if "w" in p:
            first = p["beta1"] * (p["w"] * Qmb + (1 - p["w"]) * Q1 + p["stick"] * rep)
        else:
            first = (
                p["beta_mb"] * Qmb + p.get("beta_mf0", 0) * Q0 + p.get("beta_mf1", 0) * Q1 + p["stick"] * rep
            )
        yield {
            "log_p1": -np.logaddexp(0, first[1 - a] - first[a]),
            "log_p2": -np.logaddexp(0, p["beta2"] * (Q2[s, 1 - b] - seen)),
            "q_mb_chosen": Qmb[a],
            "q_mf0_chosen": Q0[a].copy(),
            "q_mf1_chosen": Q1[a].copy(),
            "q_mf1_other": Q1[1 - a].copy(),
            "q2_chosen": seen,
            "q2_other": Q2[s, 1 - b].copy(),
            "state_prediction_error": 1 - T[a, s],
        }
        if values == "decaying":
            for Q, chosen, target in (Q0, a, seen), (Q1, a, r), (Q2, (s, b), r):
                new = (1 - p["alpha"]) * Q[chosen] + target
                Q *= 1 - p.get("decay", p["alpha"])
                Q[chosen] = new
        else:
            alpha1 = p.get("alpha1", 0)
            Q2[s, b] += p["alpha2"] * (r - seen)
            if values == "delta":
                Q0[a] += alpha1 * (seen - Q0[a])
                Q1[a] += alpha1 * (r - Q1[a])
            else:
                Q1[a] += alpha1 * (seen - Q1[a])
                Q1[a] += alpha1 * p["lam"] * (r - (seen if values == "trace" else Q1[a]))
        n[a, s] += 1
        learn_transitions(transitions, p, T, n, a, s, row.get("common_probability", 0.7))
        rep = np.eye(2)[a][:, None]


def reference_loglik(model, trials, draws, split=None):
    return sum((x["log_p1"] + x["log_p2"] for x in follow(model, trials, draws, split)), np.zeros(len(draws)))
