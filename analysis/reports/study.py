"""The study report."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import stdtrit

from analysis.regression import FEW_PARTICIPANTS, Regression
from analysis.reports.exclusions import add_exclusions
from analysis.reports.methods import methods
from analysis.reports.page import BLUE, STYLE, Page, new_figure, styled
from analysis.reports.stay import draw_bar, stay_figure
from analysis.reports.symptoms import add_symptoms
from analysis.study import StudyResults, TradeOff

STATISTICS = {"z": "{:z.2f}", "t": "{:z.2f}", "df": "{:.1f}"}
BARS = "Bars are means over participants, with standard errors; dots are individuals."
JACKKNIFE = "Their standard errors are from a jackknife over participants, and so differ from those above."
# For each regression: its heading, the tables to draw, and what its contrasts compare.
SECTIONS = {
    "stay": ("Model-based and model-free choice", ["overall"], ""),
    "lag": ("First-stage choices by load", ["lag"], "reward:transition"),
    "second-stage": ("Second-stage choices by load", ["second-stage"], "second-stage reward"),
    "rt": ("Response times by load", ["rt"], "response time (s)"),
    "group": ("First-stage choices by group", ["group"], "reward:transition"),
    "images": ("First-stage choices by picture", ["condition", "picture"], "reward:transition"),
}
# For each table: the column that makes its panels, and its figure's caption.
FIGURES = {
    "overall": (
        "",
        "The chance of repeating a first-stage choice, by the previous trial's reward and transition. "
        "Model-free learning shows as an effect of reward, model-based learning as its interaction with "
        "transition.",
    ),
    "lag": ("lag", "Stay probabilities by the number of trials since load."),
    "second-stage": (
        "lag",
        "The chance of repeating the choice made on the last visit to a second state, by that visit's "
        "reward. Both kinds of learning agree here, so load should change nothing (Otto et al., Table S1).",
    ),
    "rt": ("lag", "Mean first-stage response times by the number of trials since load."),
    "group": ("group", "Stay probabilities by group."),
    "condition": ("condition", "Stay probabilities by block."),
    "picture": ("picture", "Stay probabilities by the picture shown on the previous trial."),
}


def write_study_report(results: StudyResults, out: Path | str) -> Path:
    """Write report.html, with every table as CSV and every figure as SVG."""
    page = Page("Study report", subtitle(results))
    add_exclusions(page, results.selection)  # first, since its warnings bear on all that follows
    add_main_effects(page, results)
    if "stay" in results.tables:
        page.tables["stay.csv"] = results.tables["stay"]
    for name in SECTIONS:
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


def p_text(p: float) -> str:
    return "< .001" if p < 0.001 else f"{p:.3f}".removeprefix("0")


def intervals(tests: pd.DataFrame) -> list[str]:
    """Of 95%. A test without degrees of freedom is a z test."""
    reach = tests["se"] * stdtrit(tests.get("df", np.inf), 0.975)
    return [f"[{x - y:z.3f}, {x + y:z.3f}]" for x, y in zip(tests["estimate"], reach, strict=True)]


def add_tests(page: Page, tests: pd.DataFrame, file: str, caption: str) -> None:
    """Rounded on the page, and in full in the file."""
    shown = {
        "estimate": tests["estimate"].map("{:z.3f}".format),
        "SE": tests["se"].map("{:.3f}".format),
        "95% interval": intervals(tests),
        **{name: tests[name].map(style.format) for name, style in STATISTICS.items() if name in tests},
        "p": tests["p"].map(p_text),
    }
    page.table(tests.iloc[:, :1].assign(**shown), caption=caption, numbers=shown)
    page.tables[file] = tests


def main_effects(regressions: dict[str, Regression]) -> pd.DataFrame:
    """The two kinds of learning, what covariates do to the model-based kind, and the planned contrasts."""
    parts = []
    for name, fit in regressions.items():
        if name == "stay":
            terms = fit.coefficients["term"]
            chosen = fit.coefficients[(terms == "reward") | terms.str.startswith("reward:transition")]
            effect = chosen["term"].replace(
                {"reward": "reward (model-free)", "reward:transition": "reward:transition (model-based)"}
            )
        else:
            chosen = fit.contrasts
            effect = f"{SECTIONS[name][2]}, " + chosen["contrast"]
        about = {"df": chosen.get("df", np.inf), "converged": fit.converged}
        parts.append(chosen[["estimate", "se", "p"]].assign(regression=name, effect=effect, **about))
    return pd.concat(parts).set_index(["regression", "effect"])


def add_main_effects(page: Page, results: StudyResults) -> None:
    samples = {"analysed": results.regressions, "everyone": results.everyone}
    effects = {sample: main_effects(fits) for sample, fits in samples.items() if fits}
    if not effects:
        return
    page.heading("Main effects")
    shown = {}
    for sample, table in effects.items():
        suffix = " with everyone" * (sample == "everyone")
        estimates = table["estimate"].map("{:z.3f} ".format) + intervals(table)
        shown[f"estimate{suffix}"] = estimates.where(table["converged"], "did not converge")
        shown[f"p{suffix}"] = table["p"].map(p_text).where(table["converged"])
    caption = "Estimates with 95% intervals, in log odds unless stated."
    if results.everyone:
        caption += f" “With everyone” is all {len(results.selection.dataset.participants):,}, none excluded."
    if any(fit.participants < FEW_PARTICIPANTS for fit in results.regressions.values()):
        page.text(
            f"With fewer than {FEW_PARTICIPANTS} participants, these tests are only a rough guide.", "warning"
        )
    table = pd.concat(shown, axis=1, sort=False).reset_index().drop(columns="regression")
    page.table(table, caption=caption, numbers=shown)
    page.tables["main_effects.csv"] = pd.concat(effects, names=["sample"]).reset_index()
    for name, fit in results.everyone.items():
        page.tables[f"regressions/everyone/{name}.csv"] = fit.coefficients


def add_section(page: Page, results: StudyResults, name: str) -> None:
    heading, tables, compared = SECTIONS[name]
    drawn = {key: results.tables[key] for key in tables if len(results.tables.get(key, ()))}
    fit = results.regressions.get(name)
    if not drawn and not fit:
        return
    page.heading(heading)
    for key, table in drawn.items():
        by, caption = FIGURES[key]
        file = key if key == "rt" else f"stay_{key}"
        page.figure(rt_figure(table) if key == "rt" else stay_figure(table, by), file, f"{caption} {BARS}")
        page.tables[f"figures/{file}.csv"] = table
    if not fit:
        page.text(f"The regression was left out. {results.left_out[f'{name} regression']}", "warning")
        return
    if not fit.converged:
        page.text("This fit did not converge. Do not rely on its estimates or p values.", "warning")
    for note in fit.notes:
        page.text(note, "warning")
    unit = "trials" if name == "rt" else "pairs"
    about = [fit.formula, f"{fit.participants:,} participants, {fit.observations:,} {unit}", *fit.coding]
    add_tests(page, fit.coefficients, f"regressions/{name}.csv", "; ".join(about) + ".")
    if len(fit.contrasts):
        add_tests(
            page,
            fit.contrasts,
            f"regressions/{name}_contrasts.csv",
            f"Contrasts of {compared}. {JACKKNIFE}",
        )
    if fit.singular:
        page.text("The fit is singular: participants differ in fewer ways than its random effects allow.")
    covariance = fit.random_effects.rename_axis("term").reset_index()
    page.tables[f"regressions/{name}_random_effects.csv"] = covariance


@styled(STYLE)
def rt_figure(table: pd.DataFrame) -> Figure:
    figure = new_figure(3.7, 2.8)
    axes = figure.add_subplot(xticks=[0, 1, 2], xlabel="lag", ylabel="response time (s)")
    for lag in range(3):
        draw_bar(axes, lag, table.loc[table["lag"] == lag, "rt"], BLUE)
    return figure


@styled(STYLE)
def add_trade_off(page: Page, trade_off: TradeOff) -> None:
    people = trade_off.participants
    page.heading("Trade-off between the two tasks")
    p = p_text(trade_off.p)
    page.text(
        "Stroop accuracy and the share of load trials that paid correlate at "
        f"r = {trade_off.r:z.2f} (95% interval {trade_off.low:z.2f} to {trade_off.high:z.2f}, "
        f"p {p if '<' in p else f'= {p}'}, n = {len(people):,}). A negative correlation would mean that "
        "people gave up one task for the other."
    )
    figure = new_figure(3.7, 2.8)
    axes = figure.add_subplot(xlabel="Stroop accuracy", ylabel="share of load trials rewarded")
    axes.plot(people["stroop_accuracy"], people["rewarded"], "o", ms=4, alpha=0.6, mew=0)
    page.figure(figure, "trade_off", "A dot for each participant.")
    page.tables["figures/trade_off.csv"] = people
    page.tables["trade_off.csv"] = pd.DataFrame([trade_off._asdict() | {"participants": len(people)}])
