"""What a session means: tables, exclusions, models, fits, regressions, piloting and reports."""

from importlib import import_module
from typing import Any

# Each call is imported on first use, so that no one waits for a library that they do not need.
HOMES = {
    "analysis.selection.exclusions": ["apply_exclusions"],
    "analysis.fitting": ["compare", "fit"],
    "analysis.fitting.reliability": ["reliability"],
    "analysis.models.scores": ["scores"],
    "analysis.models": ["MODELS", "Model", "get_model"],
    "analysis.models.likelihood": ["loglik", "trialwise"],
    "analysis.tables.pairs": ["stay_pairs", "stay_table"],
    "analysis.readers": ["read_data", "read_trials"],
    "analysis.regression": ["regress"],
    "analysis.selection": ["select"],
    "analysis.simulation": ["simulate"],
    "analysis.results.study": ["analyse"],
    "conditions.protocol": ["load_protocol", "preset"],
}
HOME_OF = {name: home for home, names in HOMES.items() for name in names}
__all__ = list(HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in HOME_OF:
        raise AttributeError(f"module 'analysis' has no attribute {name!r}")
    return getattr(import_module(HOME_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
