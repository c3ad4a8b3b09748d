"""Posterior draws with labels, laid out as ArviZ expects."""

import numpy as np
import pandas as pd
import xarray

from analysis.fitting.tables import Differences


def labelled_draws(
    keys: pd.DataFrame, names: list[str], draws: np.ndarray, contrasts: Differences
) -> xarray.Dataset:
    """A variable for each parameter and score by participant, and NAME_difference by contrast.

    A session that someone did not have is NaN. Each person's draws are made apart from everyone else's,
    and from the differences', so draws with the same number do not belong together.
    """
    count = draws.shape[2]
    codes = []
    labels = {}
    for key in keys:
        code, unique = pd.factorize(keys[key].fillna(""))
        codes.append(code)
        labels[key] = unique.to_numpy(object)
    grid = np.full((len(names), 1, count, *map(len, labels.values())), np.nan, np.float32)
    grid[:, 0][..., *codes] = np.moveaxis(draws, 0, -1)
    variables = {name: (("chain", "draw", *labels), own) for name, own in zip(names, grid, strict=True)}

    for name in dict.fromkeys(row.parameter for row in contrasts.rows):
        rows = [row for row in contrasts.rows if row.parameter == name]
        dimension = f"{name}_contrast"
        labels[dimension] = np.array([row.label for row in rows], object)
        thinned = [row.draws[np.arange(count) * len(row.draws) // count] for row in rows]
        variables[f"{name}_difference"] = (("chain", "draw", dimension), np.transpose(thinned)[None])

    return xarray.Dataset(variables, {"chain": [0], "draw": np.arange(count), **labels})
