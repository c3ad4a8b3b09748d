"""The two scores, `model_based` and `model_free`, which mean the same in every model.

They are what the stay regression's `reward:transition` and `reward` measure, but read from the learner.
Before each trial, copies of it learn each way in which the trial could have gone on from the first choice
(`probe` in steps.py). The scores say how reward and transition change their log odds of staying.
"""

from typing import Any

import numpy as np
import pandas as pd

from analysis.models import Model, get_model
from analysis.models.compiled.kernel import probe_trials
from analysis.models.compiled.steps import probing_step
from analysis.models.levels import Levels, Split
from analysis.models.likelihood import parameters_by_session
from analysis.models.model import SUMMARIES
from analysis.models.sequences import History, encode

SCORES = ("model_based", "model_free")


def with_next_trial(history: History) -> np.ndarray:
    """Each trial's numbers, and then the next trial's. A session's last trial has its own again."""
    ends_session = np.append(history.starts[1:], True)
    following = np.arange(len(ends_session)) + np.where(ends_session, 0, 1)
    return np.hstack([history.numbers, history.numbers[following]])


class Scorer:
    """The scores under one model and one way of splitting its parameters.

    A level's scores are those of a learner who had that level's parameters on every trial. The plain
    scores average over the levels, by their shares of everyone's trials.
    """

    def __init__(self, model: Model, levels: Levels, double: bool = False) -> None:
        self.step = probing_step(model, double)
        self.dtype = np.float64 if double else np.float32
        self.levels = levels
        # The small addition gives a level that never occurs its scores too.
        counts = np.bincount(levels.contexts, minlength=len(levels.slots)) + 1e-9
        shares = [counts]
        self.names = list(SCORES)
        for column, codes in levels.codes.items():
            for code in range(len(levels.labels[column])):
                shares.append(counts * (codes == code))
                self.names += [self.names_of(score, column)[code] for score in SCORES]
        self.shares = np.array([share / share.sum() for share in shares])  # [overall or level, context]

    def names_of(self, score: str, column: str) -> list[str]:
        """A name for each level of the column, which is itself named where a label alone could mislead.

        That is where two columns share a label, or where `model_based_low` would be an interval's end too.
        """
        every_label = [label for labels in self.levels.labels.values() for label in labels]
        prefix = score
        if len(set(every_label)) < len(every_label) or set(every_label) & set(SUMMARIES):
            prefix = f"{score}_{column.replace(' ', '_')}"
        return [f"{prefix}_{label}" for label in self.levels.labels[column]]

    def __call__(self, history: History, draws: np.ndarray, trials: slice = slice(None)) -> np.ndarray:
        """[name, draw] from draws[parameter, draw], as means over these of the history's trials.

        With no trial there is no score.
        """
        probed = np.zeros(len(history.events), bool)
        probed[trials] = True
        if not probed.any():
            return np.full((len(self.names), draws.shape[1]), np.nan)
        draws = np.ascontiguousarray(draws, self.dtype)
        arrays = history.events, history.starts, with_next_trial(history), history.crossed, probed, draws
        sums = [probe_trials(self.step.address, self.step.rows, slots, *arrays) for slots in history.slots]
        means = np.einsum("lc,csd->lsd", self.shares / probed.sum(), sums)
        return means.reshape(len(self.names), -1)


def scores(model: str | Model, trials: pd.DataFrame, parameters: Any, split: Split = None) -> pd.DataFrame:
    """How model-based and how model-free a learner with these parameters is, on these trials.

    Args:
        model: A built-in model's name, or your own `Model`.
        trials: A trial table.
        parameters: A row for each participant or session, as in a fit's table, or one set for everyone.
        split: {parameter: column}, for parameters that have a value for each level of a trial column.

    Returns:
        A row for each session, with `participant`, `model_based` and `model_free` in log odds, `session`
        if anyone has several, and both scores for each level of a split.
    """
    model = get_model(model)
    data = encode(model, trials, split)
    scorer = Scorer(model, data.levels, double=True)
    values = parameters_by_session(data, parameters)
    rows = [scorer(history, own[:, None])[:, 0] for history, own in zip(data.sessions(), values, strict=True)]
    return data.session_keys.join(pd.DataFrame(rows, columns=scorer.names, dtype=float))
