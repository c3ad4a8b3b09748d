"""The report on one session."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis.readers.journals import Session
from analysis.reports.page import BLUE, GREEN, GREY, ORANGE, RED, STYLE, Page, styled
from analysis.reports.scores import MEANING
from analysis.reports.stay import stay_figure
from analysis.results.session import REWARD_WINDOW, SessionResults, course_table, parameter_table, score_table
from analysis.selection.exclusions import FLAGGED, NOT_COMPUTED, RULES, describe_rule, describe_value
from conditions.records import Milestone, Pause, Signed, Sitting


def add_summary(page: Page, session: Session) -> None:
    journal = session.journal
    if session.kind != "real":
        page.text(f"This is a {session.kind} session. It is never pooled with real ones.", "warning")
    if not session.finished:
        page.text("This session is unfinished. The same run command resumes it.", "warning")
    earned = journal.earnings
    won = "right answers" if session.protocol.revaluation else "coins"
    due = "Bonus to pay" if session.finished else "Earned so far"
    page.text(f"{due}: {earned.bonus:.2f}, for {earned.rewards} {won}.")
    for step in journal.all(Milestone):
        if step.name == "quiz":
            page.text(f"The quiz was passed at attempt {step.columns['attempts']}.")
        if step.name == "transitions":
            answer = "correctly" if step.columns["correct"] else "wrongly"
            page.text(f"Asked at the end which picture usually led where, the participant answered {answer}.")


def add_verdict(page: Page, results: SessionResults) -> None:
    page.heading("Exclusions")
    verdict = results.verdict
    rules = results.exclusions
    if verdict.outcome == "undecided":
        page.text(f"There is no verdict, as the study cannot be analysed. {verdict.reason}", "warning")
    elif verdict.outcome == "left out":
        page.text(f"Left out of the analysis. {verdict.reason}", "warning")
    elif verdict.outcome == "excluded":
        page.text(
            verdict.reason if verdict.reason.startswith("Excluded") else f"Excluded: {verdict.reason}",
            "warning",
        )
    elif rules is not None and rules["note"].str.startswith((FLAGGED, NOT_COMPUTED)).any():
        page.text("No rule excludes this participant, but see the notes.", "warning")
    else:
        page.text("No rule excludes this participant.", "good")
    page.text(
        "That is the verdict of twostep analyse, on all of this participant's sessions, when this report was "
        "made. twostep status gives the present one, and twostep rebuild renews the report."
    )
    if rules is not None:
        page.tables["exclusions.csv"] = rules
        add_rules(page, rules[rules["rule"].isin(RULES)])


def rule_verdict(excluded: bool, value: float) -> str:
    if excluded:
        return "excluded"
    return "none" if np.isnan(value) else "passed"


def add_rules(page: Page, rules: pd.DataFrame) -> None:
    verdicts = [
        {
            "excluded when": describe_rule(row.rule, row.threshold),
            "value": describe_value(row.rule, row.value),
            "verdict": rule_verdict(row.excluded, row.value),
            "note": row.note,
        }
        for row in rules.itertuples()
    ]
    if verdicts:
        page.table(pd.DataFrame(verdicts))


@styled(STYLE)
def parameter_figure(table: pd.DataFrame) -> Figure:
    rows = math.ceil(len(table) / 4)
    figure = Figure(figsize=(9, 0.9 * rows))
    figure.subplots_adjust(0.02, 0.3 / rows, 0.98, 1 - 0.3 / rows, wspace=0.15, hspace=1.6)
    for place, (name, mean, low, high, median, usual_low, usual_high) in enumerate(table.to_numpy()):
        axes = figure.add_subplot(rows, 4, place + 1, yticks=[], ylim=(-0.7, 1.7), title=name)
        axes.spines["left"].set_visible(False)
        axes.locator_params("x", nbins=4)
        axes.plot([usual_low, median, usual_high], [0] * 3, "|-", color=GREY, markevery=[1], ms=8)
        axes.plot([low, mean, high], [1] * 3, "o-", color=BLUE, markevery=[1], lw=2)
    return figure


@styled(STYLE)
def course_figure(course: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 5))
    figure.subplots_adjust(0.1, 0.09, 0.98, 0.95, hspace=0.35)
    choices, rewards, times = figure.subplots(3, sharex=True)

    for reward, offset, colour, label in [(1, 0.1, GREEN, "rewarded"), (0, -0.1, GREY, "unrewarded")]:
        rows = course[course["reward"] == reward]
        choices.plot(rows["trial"], rows["choice1"] + offset, "|", color=colour, label=label)
    missed = course["trial"][course["missed"]]
    choices.plot(missed, np.full(len(missed), 1.5), "x", color=RED, label=f"missed ({len(missed)})")
    choices.set(yticks=[1, 2], ylim=(0.7, 2.3), ylabel="first choice")

    rewards.plot(course["trial"], course["reward_rate"], color=GREEN)
    rewards.set(ylim=(0, 1), ylabel=f"reward rate\n({REWARD_WINDOW} trials)")
    for trial in course["trial"][course["after_break"]]:
        rewards.axvline(trial - 0.5, color=GREY, lw=0.5)

    for stage, colour in [(1, BLUE), (2, ORANGE)]:
        rt = course[f"rt{stage}"]
        median = f", median {rt.dropna().median():.2f} s" if rt.count() else ""
        times.plot(course["trial"], rt, ".", ms=3, color=colour, label=f"stage {stage}{median}")
    times.set(ylim=(0, None), xlabel="trial", ylabel="RT (s)")
    for axes in (choices, times):
        axes.legend(ncols=3, loc="lower right", bbox_to_anchor=(1, 0.93))
    return figure


def add_fit(page: Page, results: SessionResults) -> None:
    page.heading(f"Model: {results.fit.model.name if results.fit else results.settings.model}")
    if not results.fit or results.population is None:
        page.text(f"The fit failed ({results.fit_failure}). The data is safe.", "warning")
        return
    fit = results.fit
    table = parameter_table(fit, results.population)
    for row in score_table(fit, results.population).itertuples():
        page.text(
            f"{row.score} is {row.mean:z.2f} (95% interval {row.low:z.2f} to {row.high:z.2f}), "
            f"which is above {row.share_below:.0%} of the population."
        )
    page.text(f"{MEANING} The population's distributions: {fit.prior_source}.")
    page.figure(
        parameter_figure(table),
        "parameters",
        "Blue: the posterior mean and 95% interval. Grey: the population's median and middle 95%.",
    )
    page.table(table.round(3))
    if len(fit.differences):
        differences = fit.differences[["contrast", "difference", "low", "high"]].round(3)
        page.table(differences, caption="Differences, with 95% intervals.")
    page.tables["participants.csv"] = fit.participants
    for note in fit.notes:
        page.text(note)


def add_timing(page: Page, results: SessionResults) -> None:
    page.heading("Timing")
    journal = results.session.journal
    for warning in dict.fromkeys(text for sitting in journal.all(Sitting) for text in sitting.warnings):
        page.text(warning, "warning")
    late = results.late_frames
    if len(late):
        page.text(
            f"Screens came late in {len(late)} trials, by {late['late_frames'].sum()} frames in all.",
            "warning",
        )
        page.table(late, caption="The trials with late frames", folded=True)
    else:
        page.text("No frame was late.", "good")
    if results.dropouts:
        page.text(
            f"The sound dropped out in {results.dropouts} trials, so tones may have come late.", "warning"
        )
    page.table(results.timing.rename(columns=lambda name: name.replace("_", " ").replace(" ms", " (ms)")))


def session_page(results: SessionResults) -> Page:
    session = results.session
    start = results.session.journal.start
    about = [start.protocol.name, start.group and f"group {start.group}", f"seed {start.seed}"]
    page = Page(f"Session report: {session.journal.who}", " · ".join(filter(None, about)))
    add_summary(page, session)
    add_verdict(page, results)
    if results.stay is not None:
        add_fit(page, results)
        page.heading("Choices")
        if len(results.stay):
            page.tables["stay.csv"] = results.stay
            caption = (
                "How often the first choice was repeated, by the previous trial's reward and transition."
            )
            page.figure(stay_figure(results.stay), "stay", caption)
        page.figure(
            course_figure(course_table(session.trials)),
            "course",
            "The session, trial by trial. Lines mark breaks.",
        )
    if len(session.blocks):
        page.heading("Blocks")
        page.table(session.blocks[["condition", "correct"]])
    add_timing(page, results)
    page.heading("Log")
    log = [
        (
            f"{entry.time:%Y-%m-%d %H:%M}",
            type(entry).__name__.lower(),
            entry.station,
            entry.experimenter,
            entry.note,
        )
        for entry in session.journal.all(Signed)
    ]
    page.table(pd.DataFrame(log, columns=["time", "what", "station", "experimenter", "note"]))
    for correction in session.journal.corrections:
        signature = f"{correction.time:%Y-%m-%d %H:%M}, {correction.experimenter}"
        page.text(f"Correction ({signature}): {correction.what} {correction.note}")
    if pauses := session.journal.all(Pause):
        page.text(f"Interruptions: {'; '.join(pause.reason for pause in pauses)}.")
    return page
