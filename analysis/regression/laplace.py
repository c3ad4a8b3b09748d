"""The Laplace approximation to a logistic mixed model's likelihood, with its exact gradient.

A person's log odds are `offset + A u`, where u is standard normal and A holds the loadings. With
binomial weights W at the most probable u, and H = I + A'WA, the person's share of the objective is

    -log p(stays | u) + u'u / 2 + log det H / 2.

People lie along every array's last axis, so that each innermost loop is vectorised.
"""

import numba
import numpy as np

kernel = numba.njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "nsz"}, error_model="numpy")

MODE_TOLERANCE = 1e-9  # in log odds
MAX_NEWTON_STEPS = 200


@kernel
def multiply(matrix: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    for j in range(matrix.shape[0]):
        for i in range(out.shape[1]):
            out[j, i] = 0.0
        for k in range(matrix.shape[1]):
            entry = matrix[j, k]
            for i in range(out.shape[1]):
                out[j, i] += entry * vectors[k, i]


@kernel
def factorise(loadings: np.ndarray, weight: np.ndarray, root: np.ndarray) -> None:
    """Each person's Cholesky factor of H, with the reciprocals on its diagonal."""
    cells, rank = loadings.shape
    people = weight.shape[1]
    entry = np.empty(people)
    for j in range(rank):
        for k in range(j + 1):
            for i in range(people):
                entry[i] = j == k
            for c in range(cells):
                product = loadings[c, j] * loadings[c, k]
                for i in range(people):
                    entry[i] += product * weight[c, i]
            for m in range(k):
                for i in range(people):
                    entry[i] -= root[j, m, i] * root[k, m, i]
            if j == k:
                for i in range(people):
                    root[j, j, i] = 1 / np.sqrt(entry[i])
            else:
                for i in range(people):
                    root[j, k, i] = entry[i] * root[k, k, i]


@kernel
def solve(root: np.ndarray, vectors: np.ndarray) -> None:
    """Multiply each person's vector by the inverse of their H, in place."""
    rank, people = vectors.shape
    for j in range(rank):
        for k in range(j):
            for i in range(people):
                vectors[j, i] -= root[j, k, i] * vectors[k, i]
        for i in range(people):
            vectors[j, i] *= root[j, j, i]
    for j in range(rank - 1, -1, -1):
        for k in range(j + 1, rank):
            for i in range(people):
                vectors[j, i] -= root[k, j, i] * vectors[k, i]
        for i in range(people):
            vectors[j, i] *= root[j, j, i]


@kernel
def laplace(
    offset: np.ndarray, loadings: np.ndarray, stays: np.ndarray, total: np.ndarray, modes: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Minus the log likelihood, and each person's gradient in `offset[cell]` and `loadings[cell, factor]`.

    `modes[factor, person]` is where the search for u starts, and is left at what it found.
    """
    cells, people = offset.shape
    rank = loadings.shape[1]
    transposed = loadings.T.copy()
    log_odds, chance = np.empty((cells, people)), np.empty((cells, people))
    weight, residual = np.empty((cells, people)), np.empty((cells, people))
    moved, step = np.empty((cells, people)), np.empty((rank, people))
    root = np.empty((rank, rank, people))

    for _ in range(MAX_NEWTON_STEPS):
        multiply(loadings, modes, log_odds)
        for c in range(cells):
            for i in range(people):
                log_odds[c, i] += offset[c, i]
                chance[c, i] = 1 / (1 + np.exp(-log_odds[c, i]))
                weight[c, i] = total[c, i] * chance[c, i] * (1 - chance[c, i])
                residual[c, i] = stays[c, i] - total[c, i] * chance[c, i]
        factorise(loadings, weight, root)
        multiply(transposed, residual, step)
        for k in range(rank):
            for i in range(people):
                step[k, i] -= modes[k, i]
        solve(root, step)
        multiply(loadings, step, moved)
        settled = True
        for i in range(people):
            furthest = 0.0
            for c in range(cells):
                furthest = max(furthest, abs(moved[c, i]))
            settled &= furthest < MODE_TOLERANCE
            # Cut so, a Newton step on a logistic loss cannot overshoot, and needs no line search.
            share = np.log1p(furthest) / furthest if furthest > 1 else 1.0
            for k in range(rank):
                modes[k, i] += share * step[k, i]
        if settled:
            break

    value = 0.0
    for i in range(people):
        inverse_root = 1.0
        for k in range(rank):
            value += modes[k, i] ** 2 / 2
            inverse_root *= root[k, k, i]
        value -= np.log(inverse_root)
        for c in range(cells):
            likelier = max(chance[c, i], 1 - chance[c, i])
            value += (
                total[c, i] * (max(log_odds[c, i], 0.0) - np.log(likelier)) - stays[c, i] * log_odds[c, i]
            )

    # The determinant depends on the loadings directly, and on the log odds through the weights.
    by_loadings, by_offset = np.empty((cells, rank, people)), np.zeros((cells, people))
    for c in range(cells):
        for k in range(rank):
            for i in range(people):
                step[k, i] = loadings[c, k]
        solve(root, step)
        for k in range(rank):
            for i in range(people):
                by_loadings[c, k, i] = weight[c, i] * step[k, i]
                by_offset[c, i] += loadings[c, k] * step[k, i] * weight[c, i] * (0.5 - chance[c, i])

    # The modes move too, and with them the weights.
    multiply(transposed, by_offset, step)
    solve(root, step)
    multiply(loadings, step, moved)
    for c in range(cells):
        for i in range(people):
            by_offset[c, i] -= residual[c, i] + weight[c, i] * moved[c, i]
        for k in range(rank):
            for i in range(people):
                by_loadings[c, k, i] += by_offset[c, i] * modes[k, i] + residual[c, i] * step[k, i]
    return value, by_offset, by_loadings
