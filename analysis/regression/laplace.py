"""The Laplace approximation to a logistic mixed model's likelihood, with its exact gradient.

A person's log odds are `offset + A u`, where u is standard normal and A holds the loadings. With
binomial weights W at the most probable u, and H = I + A'WA, the person's share of the objective is

    -log p(stays | u) + u'u / 2 + log det H / 2.

People lie along every array's last axis, so that each innermost loop is vectorised. A cell is one kind of
trial, and a factor is one entry of u.
"""

import numba
import numpy as np

FAST_MATH = {"contract", "reassoc", "nsz"}
kernel = numba.njit(cache=True, nogil=True, fastmath=FAST_MATH, error_model="numpy")
# Apart from their caller, these would round in one way when just compiled, and in another from the cache.
inlined = numba.njit(cache=True, nogil=True, fastmath=FAST_MATH, error_model="numpy", inline="always")

MODE_TOLERANCE = 1e-9  # in log odds
MAX_NEWTON_STEPS = 200


@kernel
def multiply(matrix: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    """out = matrix @ vectors. The matrices are too small for a library's call to pay."""
    people = out.shape[1]
    for row in range(matrix.shape[0]):
        for person in range(people):
            out[row, person] = 0.0
        for column in range(matrix.shape[1]):
            entry = matrix[row, column]
            for person in range(people):
                out[row, person] += entry * vectors[column, person]


@kernel
def factorise(loadings: np.ndarray, weight: np.ndarray, root: np.ndarray) -> None:
    """Fill `root` with each person's Cholesky factor of H.

    Its diagonal holds the reciprocals, so that `solve` multiplies where it would have to divide.
    """
    cells, factors = loadings.shape
    people = weight.shape[1]
    entry = np.empty(people)
    for row in range(factors):
        for column in range(row + 1):
            # This entry of H = I + A'WA.
            for person in range(people):
                entry[person] = 1.0 if row == column else 0.0
            for cell in range(cells):
                product = loadings[cell, row] * loadings[cell, column]
                for person in range(people):
                    entry[person] += product * weight[cell, person]

            # Cholesky's rule: take away what the earlier columns account for, and scale the rest.
            for earlier in range(column):
                for person in range(people):
                    entry[person] -= root[row, earlier, person] * root[column, earlier, person]
            if row == column:
                for person in range(people):
                    root[row, row, person] = 1 / np.sqrt(entry[person])
            else:
                for person in range(people):
                    root[row, column, person] = entry[person] * root[column, column, person]


@kernel
def solve(root: np.ndarray, vectors: np.ndarray) -> None:
    """Multiply each person's vector by the inverse of their H, in place."""
    factors, people = vectors.shape
    # H is a triangle times its transpose. Undo the triangle from the top down,
    for row in range(factors):
        for earlier in range(row):
            for person in range(people):
                vectors[row, person] -= root[row, earlier, person] * vectors[earlier, person]
        for person in range(people):
            vectors[row, person] *= root[row, row, person]
    # and then its transpose from the bottom up.
    for row in range(factors - 1, -1, -1):
        for later in range(row + 1, factors):
            for person in range(people):
                vectors[row, person] -= root[later, row, person] * vectors[later, person]
        for person in range(people):
            vectors[row, person] *= root[row, row, person]


@inlined
def move_modes(modes: np.ndarray, step: np.ndarray, moved: np.ndarray) -> bool:
    """Take each person's Newton step, which would change their log odds by `moved`. True if all are tiny."""
    cells, people = moved.shape
    settled = True
    for person in range(people):
        furthest = 0.0
        for cell in range(cells):
            furthest = max(furthest, abs(moved[cell, person]))
        settled &= furthest < MODE_TOLERANCE
        # Cut so, a Newton step on a logistic loss cannot overshoot, and needs no line search.
        share = np.log1p(furthest) / furthest if furthest > 1 else 1.0
        for factor in range(len(modes)):
            modes[factor, person] += share * step[factor, person]
    return settled


@inlined
def objective(
    modes: np.ndarray,
    root: np.ndarray,
    log_odds: np.ndarray,
    chance: np.ndarray,
    stays: np.ndarray,
    total: np.ndarray,
) -> float:
    """The formula at the top of this file, summed over people."""
    cells, people = log_odds.shape
    value = 0.0
    for person in range(people):
        # The determinant of H is the squared product of its root's diagonal.
        inverse_root = 1.0
        for factor in range(len(modes)):
            value += modes[factor, person] ** 2 / 2
            inverse_root *= root[factor, factor, person]
        value -= np.log(inverse_root)
        for cell in range(cells):
            # log(1 + exp(log odds)), in a form that cannot overflow.
            likelier = max(chance[cell, person], 1 - chance[cell, person])
            normaliser = max(log_odds[cell, person], 0.0) - np.log(likelier)
            value += total[cell, person] * normaliser - stays[cell, person] * log_odds[cell, person]
    return value


@inlined
def gradients(
    loadings: np.ndarray,
    modes: np.ndarray,
    root: np.ndarray,
    chance: np.ndarray,
    weight: np.ndarray,
    residual: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each person's gradient of the objective in the offsets, and in the loadings."""
    cells, factors = loadings.shape
    people = modes.shape[1]
    by_loadings = np.empty((cells, factors, people))
    by_offset = np.zeros((cells, people))

    # The determinant depends on the loadings directly, and on the log odds through the weights.
    solved = np.empty((factors, people))  # the inverse of H, times one cell's loadings
    for cell in range(cells):
        for factor in range(factors):
            for person in range(people):
                solved[factor, person] = loadings[cell, factor]
        solve(root, solved)
        for factor in range(factors):
            for person in range(people):
                by_loadings[cell, factor, person] = weight[cell, person] * solved[factor, person]
                leverage = loadings[cell, factor] * solved[factor, person] * weight[cell, person]
                by_offset[cell, person] += leverage * (0.5 - chance[cell, person])

    # The modes move too, and with them the weights.
    through_modes = np.empty((factors, people))
    multiply(loadings.T.copy(), by_offset, through_modes)
    solve(root, through_modes)
    moved = np.empty((cells, people))
    multiply(loadings, through_modes, moved)

    # Add that, and the gradient of the binomial likelihood itself, which is the residual.
    for cell in range(cells):
        for person in range(people):
            by_offset[cell, person] -= residual[cell, person] + weight[cell, person] * moved[cell, person]
        for factor in range(factors):
            for person in range(people):
                by_log_odds = by_offset[cell, person] * modes[factor, person]
                by_modes = residual[cell, person] * through_modes[factor, person]
                by_loadings[cell, factor, person] += by_log_odds + by_modes
    return by_offset, by_loadings


@kernel
def laplace(
    offset: np.ndarray, loadings: np.ndarray, stays: np.ndarray, total: np.ndarray, modes: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Minus the log likelihood, and each person's gradient in `offset[cell]` and `loadings[cell, factor]`.

    `modes[factor, person]` is where the search for u starts, and is left at what it found.
    """
    cells, people = offset.shape
    factors = loadings.shape[1]
    transposed = loadings.T.copy()
    log_odds = np.empty((cells, people))
    chance = np.empty((cells, people))  # of a stay
    weight = np.empty((cells, people))  # the binomial variance
    residual = np.empty((cells, people))  # the stays, less those expected
    step = np.empty((factors, people))
    moved = np.empty((cells, people))
    root = np.empty((factors, factors, people))

    # Newton's method finds each person's most probable u. Its step is the inverse of H, times A'residual - u.
    for _ in range(MAX_NEWTON_STEPS):
        multiply(loadings, modes, log_odds)
        for cell in range(cells):
            for person in range(people):
                log_odds[cell, person] += offset[cell, person]
                chance[cell, person] = 1 / (1 + np.exp(-log_odds[cell, person]))
                expected = total[cell, person] * chance[cell, person]
                weight[cell, person] = expected * (1 - chance[cell, person])
                residual[cell, person] = stays[cell, person] - expected
        factorise(loadings, weight, root)
        multiply(transposed, residual, step)
        for factor in range(factors):
            for person in range(people):
                step[factor, person] -= modes[factor, person]
        solve(root, step)
        multiply(loadings, step, moved)
        if move_modes(modes, step, moved):
            break

    value = objective(modes, root, log_odds, chance, stays, total)
    by_offset, by_loadings = gradients(loadings, modes, root, chance, weight, residual)
    return value, by_offset, by_loadings
