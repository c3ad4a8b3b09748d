"""The named sets of exclusion rules, each with its thresholds."""

from collections.abc import Mapping

from conditions.errors import UserError

# The papers' rules count misses, and so pass someone whose trials were nearly all broken off.
ENOUGH_TRIALS = {"complete_trials": 0.5}
EXCLUSION_SETS: dict[str, dict[str, float]] = {
    "otto-stroop": {"stroop_accuracy": 0.75, "missed_deadlines": 20, "win_stay": 0.5} | ENOUGH_TRIALS,
    "otto-tones": {"missed_deadlines": 15, "tone_rmse": 80, "win_stay": 0.5} | ENOUGH_TRIALS,
    "gillan": {"missed_share": 0.1, "one_key": 0.95, "rt_z": 2} | ENOUGH_TRIALS,
    "none": {},
}
SHARES = ("stroop_accuracy", "win_stay", "missed_share", "one_key", "complete_trials")


def check_thresholds(thresholds: Mapping[str, float], place: str = "") -> None:
    """Refuse one that could only exclude nobody, or everybody."""
    for rule, threshold in thresholds.items():
        if rule in SHARES and not 0 <= threshold <= 1:
            raise UserError(f"{place}{rule} = {threshold:g}: it is a share, from 0 to 1. Write 95% as 0.95.")
        if not threshold >= 0:
            raise UserError(f"{place}{rule} = {threshold:g}: it must be 0 or more.")
        if rule == "missed_deadlines" and threshold % 1:
            raise UserError(
                f"{place}{rule} = {threshold:g}: it counts trials. For a share, use missed_share."
            )
