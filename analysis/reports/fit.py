"""The report of `twostep fit`."""

from pathlib import Path

from analysis.fitting import Comparison
from analysis.reports.comparison import add_comparison
from analysis.reports.exclusions import add_exclusions
from analysis.reports.page import Page
from analysis.reports.scores import add_scores
from analysis.selection import Selection


def write_fit_report(selection: Selection, comparison: Comparison, out: Path) -> Path:
    page = Page(
        "Model report", f"{len(selection.participants):,} participants · {len(selection.trials):,} trials"
    )
    add_scores(page, comparison.fits[comparison.best])
    add_comparison(page, comparison, selection.dataset.protocol)
    add_exclusions(page, selection)
    return page.save(out)
