"""Hierarchical fits.

From the bottom up: scale, mixture, sampler, family, group, posterior, averaging, hierarchy, comparison.
"""

from analysis.fitting.comparison import Comparison, compare
from analysis.fitting.hierarchy import Fit, fit

__all__ = ["Comparison", "Fit", "compare", "fit"]
