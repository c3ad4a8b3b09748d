"""What a reader must know before trusting a fit's numbers."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from analysis.fitting.group import GroupFit
from analysis.models.sequences import Encoded
from conditions.errors import listed

if TYPE_CHECKING:
    from analysis.fitting.hierarchy import Fit

FEW_DRAWS = 100  # effective ones, below which a person's estimates are rough
FEW_PEOPLE = 20


def notes(fit: "Fit", data: Encoded, groups: dict[str, GroupFit]) -> Iterator[str]:
    """`groups` is empty when the distributions were held fixed."""
    ids = fit.participants["participant"]
    if not fit.converged:
        yield "The fit did not converge, so its iBIC may be too high. Try another seed, or fewer parameters."
    if fit.undetermined:
        yield (
            f"The data leave {listed(fit.undetermined)} undetermined: a person's estimate mostly repeats "
            "the group distribution, so read no individual differences from it."
        )
    for first, second, correlation, within in fit.trade_offs.itertuples(index=False):
        yield f"{first} and {second} trade off within {within} (posterior correlation {correlation:.2f})."
    for label, group in groups.items():
        if group.rival:
            rate, weight, lost = group.rival
            whose = f" in group {label}" if len(groups) > 1 else ""
            yield (
                f"Either {rate} or {weight} can carry the differences between people{whose}: a second "
                f"solution, with their roles exchanged, differs in iBIC by {2 * lost:+.1f}. Read them as one."
            )
    if len(fit.differences) and not groups:
        yield (
            "Under fixed group distributions, a difference between levels is the mean of these people's own. "
            "Where the levels share a distribution, it is shrunk towards zero."
        )
    if empty := list(ids[np.diff(data.bounds) == 0]):
        yield f"With no complete trial, {listed(empty)} got the group distributions as estimates."
    if rough := list(ids[fit.participants["ess"] < FEW_DRAWS]):
        yield f"The estimates of {listed(rough)} are rough: they rest on under {FEW_DRAWS} effective draws."
    if (smallest := min((len(x.sampler.people) for x in groups.values()), default=FEW_PEOPLE)) < FEW_PEOPLE:
        yield (
            f"With only {smallest} in a group, its distributions lean on a weak prior. "
            "The intervals include that doubt."
        )
