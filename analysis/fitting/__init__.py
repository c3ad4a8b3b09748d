"""Hierarchical fits.

`hierarchy.fit` chooses among three methods: `joint/` (the default), `independent/` (the paper's) and `fixed`
(given priors). All of them draw with `sampler`, and end in a `result.Fit`.
"""

from analysis.fitting.comparison import Comparison, compare
from analysis.fitting.hierarchy import fit
from analysis.fitting.result import Fit

__all__ = ["Comparison", "Fit", "compare", "fit"]
