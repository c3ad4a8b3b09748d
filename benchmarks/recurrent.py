"""A small recurrent network's log loss on the people whom held_out.py holds out. It needs JAX and pandas.

    python benchmarks/recurrent.py TRIALS

Like the models, it sees only a person's earlier complete trials. In training, options and states are renamed
at random, so that it cannot learn which picture pays on the reward walks that people shared.
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

UNITS, BATCH, STEPS, CHECK_EVERY, RATE = 32, 64, 4000, 200, 0.01
COLUMNS = ["choice1", "state2", "choice2", "reward"]
Weights = dict[str, jax.Array]


def read(path: str) -> tuple[np.ndarray, np.ndarray]:
    """[person, trial, (choice1, state2, choice2, reward, is a trial)], and each person's number."""
    people = pd.read_csv(path).dropna(subset=COLUMNS).groupby("participant")
    trials = np.zeros((len(people), people.size().max(), 5), int)
    for place, (_, own) in enumerate(people):
        trials[place, : len(own), :4] = own[COLUMNS] - [1, 1, 1, 0]
        trials[place, : len(own), 4] = 1
    return trials, people.size().index.str.extract(r"(\d+)")[0].to_numpy(int)


def renamed(trials: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The first options are swapped along with the states, so that common transitions stay common."""
    trials = trials.copy()
    first, in_state_0, in_state_1 = rng.integers(2, size=(3, len(trials), 1))
    trials[..., 2] ^= np.where(trials[..., 1] == 0, in_state_0, in_state_1)
    trials[..., 0] ^= first
    trials[..., 1] ^= first
    return trials


def log_loss(weights: Weights, trials: jax.Array) -> jax.Array:
    """Of both choices of a trial, under a gated recurrent unit."""
    a, s, b, r, counts = trials.T  # each [trial, person]

    def remember(state: jax.Array, event: jax.Array) -> tuple[jax.Array, jax.Array]:
        update_in, reset_in, new_in = jnp.split(weights["events"][event], 3, axis=-1)
        update, reset, new = jnp.split(state @ weights["state"], 3, axis=-1)
        candidate = jnp.tanh(new_in + jax.nn.sigmoid(reset_in + reset) * new)
        return state + jax.nn.sigmoid(update_in + update) * (candidate - state), state

    _, before = jax.lax.scan(remember, jnp.zeros((len(trials), UNITS)), 8 * a + 4 * s + 2 * b + r)
    odds = before @ weights["out"]
    second = jnp.where(s == 0, odds[..., 1], odds[..., 2])
    losses = jax.nn.softplus((1 - 2 * a) * odds[..., 0]) + jax.nn.softplus((1 - 2 * b) * second)
    return (losses * counts).sum() / counts.sum()


@jax.jit
def adam(weights: Weights, mean: Weights, square: Weights, trials: jax.Array, step: int) -> tuple:
    slope = jax.grad(log_loss)(weights, trials)
    mean = jax.tree.map(lambda old, new: 0.9 * old + 0.1 * new, mean, slope)
    square = jax.tree.map(lambda old, new: 0.99 * old + 0.01 * new**2, square, slope)
    rate = RATE * (1 - step / STEPS)
    weights = jax.tree.map(lambda w, m, s: w - rate * m / (jnp.sqrt(s) + 1e-8), weights, mean, square)
    return weights, mean, square


def main() -> None:
    trials, numbers = read(sys.argv[1])
    design, held_out = trials[numbers % 2 == 1], trials[numbers % 2 == 0]
    checking, training = design[:70], design[70:]  # the first say when to stop
    rng = np.random.default_rng(0)
    shapes = {"events": (16, 3 * UNITS), "state": (UNITS, 3 * UNITS), "out": (UNITS, 3)}
    weights = {name: jnp.array(rng.normal(0, 0.1, shape)) for name, shape in shapes.items()}
    mean = square = jax.tree.map(jnp.zeros_like, weights)
    loss = jax.jit(log_loss)
    kept = []
    for step in range(STEPS):
        batch = renamed(training[rng.choice(len(training), BATCH, replace=False)], rng)
        weights, mean, square = adam(weights, mean, square, batch, step)
        if (step + 1) % CHECK_EVERY == 0:
            kept.append((float(loss(weights, checking)), step + 1, weights))
    _, steps, best = min(kept)
    print(f"network of {UNITS} units, after {steps} steps: log loss {loss(best, held_out):.4f} a trial")


if __name__ == "__main__":
    main()
