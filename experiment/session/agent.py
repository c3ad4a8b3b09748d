"""A simulated participant at the keys. It answers as the bulk simulation does for the same schedule."""

from pathlib import Path

import pandas as pd

from analysis.simulation import simulate
from conditions.records import Start
from conditions.schedule import draw_schedule, stream
from experiment.engine.flow import Flow
from experiment.engine.phases import Question

READING_TIME = 0.3


def simulated_trials(start: Start, priors: Path | None, practice: bool) -> pd.DataFrame:
    protocol = start.protocol
    schedule = draw_schedule(protocol, start.seed, 1, [start.group], [start.order], practice)
    if practice:
        protocol = protocol.model_copy(update={"trials": protocol.practice_trials})
    return simulate(protocol, start.agent, 1, start.seed, priors, schedule=schedule).trials


class Agent:
    def __init__(self, start: Start, priors: Path | None) -> None:
        self.protocol = start.protocol
        self.rng = stream(start.seed, "agent queries")
        kinds = [] if self.protocol.revaluation else [False, *[True] * bool(self.protocol.practice_trials)]
        self.rows = {kind: simulated_trials(start, priors, kind).to_dict("records") for kind in kinds}

    def respond(self, flow: Flow, question: Question) -> list[tuple[float, str]]:
        keys, settings = self.protocol.keys, self.protocol.agent
        sides = flow.presenter.sides
        practice, number = flow.current
        row = self.rows[practice][number - 1] if self.rows and number else {}
        match question:
            case Question("key1" | "key2" as name, None):
                missed = pd.isna(row[name])
                return [] if missed else [(row[f"rt{name[-1]}"], getattr(keys, row[name]))]
            case Question("probe_key"):
                assert self.protocol.stroop
                task = (flow.plan.practice if practice else flow.plan.blocks)[0]
                side = task["trials"][number - 1]["probe_side"] ^ (row["stroop_correct"] == 0)
                return [(min(settings.rt, self.protocol.stroop.probe / 2), sides[side])]
            case Question("count", int(heard)):
                assert self.protocol.tones
                block = [x for x in self.rows[practice] if x["tone_block"] == row["tone_block"]]
                error = (block[-1]["tones_reported"] or 0) - sum(x["tones_high"] for x in block)
                typed = [*str(max(0, heard + error)), "return"]
                return [(READING_TIME + 0.1 * place, key) for place, key in enumerate(typed)]
            case Question(name, int(side)):
                wrong = name == "query" and self.rng.random() < settings.query_error
                return [(settings.rt, sides[side ^ wrong])]
            case Question("page"):
                return [(READING_TIME, keys.proceed)]
        return []  # the pause screen is the experimenter's
