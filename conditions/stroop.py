"""Numerical Stroop load (Otto et al. 2013, Experiment 1): its settings, columns and schedule."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from conditions.column import Column
from conditions.condition import Arrays, Condition, Drawn, EffectHelp, Factor, Outline, Played
from conditions.errors import UserError
from conditions.lags import lags, search_load
from conditions.prose import percent
from conditions.settings import Seconds, setting

if TYPE_CHECKING:
    from conditions.schema import Protocol

# (asks for size, correct side, congruent). Each pair is complementary, so any even count is balanced.
PROBES = np.array([(0, 0, 0), (1, 1, 1), (0, 1, 1), (1, 0, 0), (1, 0, 1), (0, 1, 0), (1, 1, 0), (0, 0, 1)])


class Stroop(Condition):
    """Numerical Stroop load on some of the trials."""

    share: float = setting(0.5, "The share of trials that carry load.", gt=0, le=1)
    per_lag: int = setting(
        0, "Trials of each lag (0, 1, 2), exactly. 0 aims at a sixth of the trials: 50 of 300.", ge=0
    )
    cue: Seconds = setting(1.0, "Seconds for the cue that says which kind of trial comes.")
    digits: Seconds = setting(0.2, "Seconds for the digits beside the first stage.")
    mask: Seconds = setting(0.2, "Seconds for the mask that follows them.")
    probe: Seconds = setting(1.0, "Seconds to answer VALUE or SIZE.")
    feedback: Seconds = setting(1.0, "Seconds for the feedback on that answer.")

    columns: ClassVar = {
        "load": Column("Int64", "Whether the trial carried Stroop load.", (0, 1)),
        "lag": Column("Int64", "Trials since the only load among this trial and the two before.", (0, 1, 2)),
        "stroop_correct": Column(
            "Int64", "Whether the probe was answered correctly; no answer is 0.", (0, 1)
        ),
    }
    events: ClassVar = ("cue", "digits", "mask", "probe", "feedback")
    shared_words: ClassVar = ("right", "wrong")
    effect_help: ClassVar = {
        "load": EffectHelp(
            example="w -0.2 by load",
            meaning="lower by 0.2 under Stroop load",
            needs="Stroop load. Add [stroop] to the protocol, or try --set stroop=true",
        )
    }

    def check_protocol(self, protocol: "Protocol") -> None:
        if self.digits + self.mask > protocol.timing.response_window:
            raise ValueError("stroop.digits and stroop.mask outlast timing.response_window. Shorten them")

    def screen_durations(self) -> dict[str, float]:
        return {key: getattr(self, key) for key in ("cue", "digits", "mask", "probe", "feedback")}

    def added_seconds(self) -> float:
        return self.cue + self.probe + self.feedback  # the digits and the mask fall within the first stage

    def factors(self) -> dict[str, Factor]:
        return {"load": Factor(levels=["0", "1"], regression="lag", contrasts={"1": ("lag0", "lag2")})}

    def draw(self, rng: np.random.Generator, outline: Outline) -> Drawn:
        load = self.draw_load(rng, outline)
        columns = {"load": load, "lag": lags(load, outline.stretch)}
        return Drawn(columns, details=draw_probes(rng, load))

    def draw_load(self, rng: np.random.Generator, outline: Outline) -> np.ndarray:
        """[person, trial]: 1 where there is load."""
        loaded = round(self.share * outline.trials)
        required = 0 if outline.practice else self.per_lag
        per_lag = required or outline.trials // 6
        load = np.empty((outline.people, outline.trials), np.int8)
        searches = search_load(rng, outline.stretch, outline.people, loaded, per_lag)
        for person, (order, exact) in enumerate(searches):
            load[person] = order
            if required and not exact:
                raise UserError(
                    f"stroop.per_lag = {required}: no order of {outline.trials} trials, {loaded} with load, "
                    "gives that many of each lag. Set it to 0, or nearer to a sixth of the trials."
                )
        return load

    def recomputed(self, table: Arrays) -> Arrays:
        # From the stretches as they turned out, since a pause cuts the lags around it.
        return {"lag": lags(np.asarray(table["load"], int), np.asarray(table["stretch"], int))}

    def simulate(self, rng: np.random.Generator, played: Played) -> Arrays:
        load = played.columns["load"]
        correct = rng.random(load.shape) >= played.protocol.agent.stroop_error
        return {"stroop_correct": np.ma.masked_where(load == 0, correct)}

    def methods_text(self) -> str:
        return (
            f"Numerical Stroop load came on {percent(self.share)} of the trials, cued for {self.cue:g} s: "
            f"two digits flanked the first stage for {1000 * self.digits:g} ms and were masked for "
            f"{1000 * self.mask:g} ms, and after the outcome there was {self.probe:g} s to say which had "
            "been the larger in value or in size. "
            "A trial had lag 0, 1 or 2 when the only load among it and the two before it was on that trial, "
            "the previous one, or the one before that."
        )


def draw_probes(rng: np.random.Generator, load: np.ndarray) -> Arrays:
    """Each trial's digits, and what is asked of them. Only those of load trials are shown."""
    people = len(load)
    loaded = int(load[0].sum())
    balanced = np.tile(np.arange(loaded) % len(PROBES), (people, 1))
    kinds = np.zeros(load.shape, int)
    kinds[load == 1] = rng.permuted(balanced, axis=1).ravel()
    asks_size, correct_side, congruent = np.moveaxis(PROBES[kinds], -1, 0)

    # The side that is larger in the respect which is not asked for.
    other_side = np.where(congruent, correct_side, 1 - correct_side)
    higher_side = np.where(asks_size, other_side, correct_side)
    bigger_side = np.where(asks_size, correct_side, other_side)

    first = rng.integers(1, 10, load.shape)
    second = (first + rng.integers(0, 8, load.shape)) % 9 + 1  # any of the other eight digits
    ascending = np.sort(np.stack([first, second], axis=-1))
    return {
        "probe": np.where(asks_size, "size", "value"),
        "probe_side": correct_side,
        "digits": np.where(higher_side[..., None], ascending, ascending[..., ::-1]),
        "bigger_side": bigger_side,
    }
