"""A seed gives the schedule that it gave in 0.1.1. The digests were made with that release: never again."""

import hashlib
import json

import numpy as np
import pytest
from sessions import ROOT, plan_of

from conditions.protocol import preset
from conditions.schedule import draw_schedule

RELEASED = json.loads((ROOT / "tests/fixtures/schedules-0.1.1.json").read_text(encoding="utf-8"))


def digest(content):
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


@pytest.mark.parametrize("case", RELEASED, ids=lambda case: f"{case['protocol']} {case['seed']}")
def test_a_seed_gives_the_same_plan_and_the_same_bulk_schedule(case):
    protocol = preset(case["protocol"], case["settings"])
    plan = plan_of(protocol, case["seed"], case["group"], case["order"])
    assert digest(plan.model_dump(include={"practice", "blocks"})) == case["plan"]

    schedule = draw_schedule(protocol, case["seed"], 12)
    arrays = {name: getattr(schedule, name) for name in ("state2", "reward", "swapped")}
    arrays |= {"crossed": schedule.crossed.ravel(), **schedule.columns, **schedule.details}
    arrays["chances"] = np.round(arrays["chances"].astype(float), 3)
    assert digest({name: values.tolist() for name, values in arrays.items()}) == case["bulk"]
