"""What a session has earned, from its records alone."""

from collections.abc import Iterable

from conditions.records import End, Milestone, Record, TrialResult
from conditions.schema import Protocol


def count_earnings(protocol: Protocol, records: Iterable[Record]) -> End:
    """Coins pay in the two-step task, and right answers in revaluation. Practice pays nothing."""
    factors = []  # for each reward, how many times bonus.per_reward it pays
    for record in records:
        if isinstance(record, TrialResult) and not record.practice and record.columns.get("reward") == 1:
            factor = record.columns.get("bonus_factor")
            factors.append(1.0 if factor is None else float(factor))
        elif isinstance(record, Milestone) and record.name == "query" and record.columns["correct"] == 1:
            factors.append(1.0)
    return End(rewards=len(factors), bonus=round(sum(factors) * protocol.bonus.per_reward, 4))
