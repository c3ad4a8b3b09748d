"""istl and daw as a careful user would write them: scalar float64 loops in numba."""

import math

import numpy as np
import pandas as pd
from numba import njit

ISTL = ["alpha", "gamma", "decay", "beta_mb", "beta_mf0", "beta_mf1", "stick", "beta2"]
DAW = ["alpha1", "alpha2", "lam", "w", "beta1", "beta2", "stick"]


def as_array(trials: pd.DataFrame) -> np.ndarray:
    """[complete trial, (choice1, state2, choice2, reward)], each 0 or 1."""
    table = trials[["choice1", "state2", "choice2", "reward"]].dropna()
    return np.ascontiguousarray(table.to_numpy(np.int64) - [1, 1, 1, 0])


@njit(fastmath=True)
def log_sigmoid(x: float) -> float:
    return min(x, 0.0) - math.log1p(math.exp(-abs(x)))


@njit(fastmath=True)
def istl(trials: np.ndarray, draws: np.ndarray) -> np.ndarray:
    out = np.zeros(len(draws))
    q0, q1, q2, to_first = np.empty(2), np.empty(2), np.empty((2, 2)), np.empty(2)
    for i in range(len(draws)):
        alpha, gamma, decay, beta_mb, beta_mf0, beta_mf1, stick, beta2 = draws[i]
        q0[:], q1[:], q2[:], to_first[:], last, total = 0, 0, 0, 0.5, -1, 0.0
        for t in range(len(trials)):
            a, s, b, r = trials[t, 0], trials[t, 1], trials[t, 2], trials[t, 3]
            u, seen = 1 - a, q2[s, b]
            planned = (to_first[a] - to_first[u]) * (max(q2[0, 0], q2[0, 1]) - max(q2[1, 0], q2[1, 1]))
            odds = beta_mb * planned + beta_mf0 * (q0[a] - q0[u]) + beta_mf1 * (q1[a] - q1[u])
            total += log_sigmoid(odds + stick * ((last == a) - (last == u)))
            total += log_sigmoid(beta2 * (seen - q2[s, 1 - b]))
            q0[a], q0[u] = (1 - alpha) * q0[a] + seen, (1 - decay) * q0[u]
            q1[a], q1[u] = (1 - alpha) * q1[a] + r, (1 - decay) * q1[u]
            for k in range(2):
                q2[k, 0], q2[k, 1] = (1 - decay) * q2[k, 0], (1 - decay) * q2[k, 1]
            q2[s, b] = (1 - alpha) * seen + r
            to_first[a] += gamma * (1 - s - to_first[a])
            to_first[u] += gamma * (0.5 - to_first[u])
            last = a
        out[i] = total
    return out


@njit(fastmath=True)
def daw(trials: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """The log probability of each trial's two choices."""
    alpha1, alpha2, lam, w, beta1, beta2, stick = parameters
    q1, q2, out, last, lead = np.zeros(2), np.zeros((2, 2)), np.empty(len(trials)), -1, 0
    for t in range(len(trials)):
        a, s, b, r = trials[t, 0], trials[t, 1], trials[t, 2], trials[t, 3]
        u, seen = 1 - a, q2[s, b]
        planned = 0.4 * np.sign(lead) * (max(q2[a, 0], q2[a, 1]) - max(q2[u, 0], q2[u, 1]))
        odds = beta1 * (w * planned + (1 - w) * (q1[a] - q1[u]) + stick * ((last == a) - (last == u)))
        out[t] = log_sigmoid(odds) + log_sigmoid(beta2 * (seen - q2[s, 1 - b]))
        q1[a] += alpha1 * (seen - q1[a] + lam * (r - seen))
        q2[s, b] += alpha2 * (r - seen)
        last, lead = a, lead + (1 if a == s else -1)
    return out
