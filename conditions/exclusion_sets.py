"""The named sets of exclusion rules, each with its thresholds."""

EXCLUSION_SETS: dict[str, dict[str, float]] = {
    "otto-stroop": {"stroop_accuracy": 0.75, "missed_deadlines": 20, "win_stay": 0.5},
    "otto-tones": {"missed_deadlines": 15, "tone_rmse": 80, "win_stay": 0.5},
    "gillan": {"missed_share": 0.1, "one_key": 0.95, "rt_z": 2},
    "none": {},
}
