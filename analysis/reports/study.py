"""The study report."""

from os import PathLike
from pathlib import Path

import pandas as pd

from analysis.reports.exclusions import add_exclusions
from analysis.reports.methods import methods
from analysis.reports.page import STYLE, Page, new_figure, styled
from analysis.reports.regressions import add_main_effects, add_section, section_names
from analysis.reports.symptoms import add_symptoms
from analysis.reports.wording import p_text
from analysis.results.study import StudyResults, TradeOff
from analysis.support.arguments import expect


def write_study_report(results: StudyResults, out: Path | str) -> Path:
    """Write report.html, with every table as CSV and every figure as SVG. Returns the report's path.

    results: what `analyse` gives.
    out: the folder to write to.
    """
    expect(results, StudyResults, "results", "what analysis.analyse(selection) gives")
    expect(out, str | PathLike, "out", "the path of a folder")
    page = Page("Study report", subtitle(results))
    add_exclusions(page, results.selection)  # first, since its warnings bear on all that follows
    if results.comparison:
        from analysis.reports.scores import add_scores  # late, as a study with no fit needs none of it

        add_scores(page, results.comparison.fits[results.comparison.best])
    add_main_effects(page, results)
    for name in ("stay", "slowing"):
        if name in results.tables:
            page.tables[f"{name}.csv"] = results.tables[name]
    for name in section_names(results.tables):
        add_section(page, results, name)
        if name == "rt" and results.trade_off:
            add_trade_off(page, results.trade_off)
    if results.comparison:
        from analysis.reports.comparison import add_comparison

        add_comparison(page, results.comparison, results.selection.dataset.protocol)
    if results.symptoms:
        add_symptoms(page, results.symptoms)
    if results.left_out:
        page.heading("Analyses left out")
        page.table(pd.DataFrame(results.left_out.items(), columns=["analysis", "why"]), "left_out.csv")
    page.heading("Methods")
    for title, paragraph in methods(results).items():
        page.text(f"{title}. {paragraph}")
    return page.save(Path(out))


def subtitle(results: StudyResults) -> str:
    selection = results.selection
    protocol = selection.dataset.protocol
    counts = {"trials": len(selection.trials), "blocks": len(selection.blocks)}
    parts = [f"{protocol.name} protocol"] if protocol else []
    parts.append(f"{len(selection.participants):,} of {len(selection.dataset.participants):,} participants")
    return " · ".join(parts + [f"{count:,} {unit}" for unit, count in counts.items() if count])


@styled(STYLE)
def add_trade_off(page: Page, trade_off: TradeOff) -> None:
    people = trade_off.participants
    page.heading("Trade-off between the two tasks")
    p = p_text(trade_off.p)
    if not p.startswith("<"):
        p = f"= {p}"
    page.text(
        "Stroop accuracy and the share of load trials that paid correlate at "
        f"r = {trade_off.r:z.2f} (95% interval {trade_off.low:z.2f} to {trade_off.high:z.2f}, "
        f"p {p}, n = {len(people):,}). A negative correlation would mean that "
        "people gave up one task for the other."
    )
    figure = new_figure(3.7, 2.8)
    axes = figure.add_subplot(xlabel="Stroop accuracy", ylabel="share of load trials rewarded")
    axes.plot(people["stroop_accuracy"], people["rewarded"], "o", ms=4, alpha=0.6, mew=0)
    page.figure(figure, "trade_off", "A dot for each participant.")
    page.tables["figures/trade_off.csv"] = people
    page.tables["trade_off.csv"] = pd.DataFrame([trade_off._asdict() | {"participants": len(people)}])
