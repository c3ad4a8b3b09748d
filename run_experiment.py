"""The command line. Each command imports what it needs when it runs, so that --help answers at once."""

import sys

if not (3, 11) <= sys.version_info[:2] <= (3, 12):
    sys.exit(
        "twostep needs Python 3.11 or 3.12, as PsychoPy runs on nothing newer. `python start.py` gets one."
    )

import argparse
import io
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from conditions.errors import UserError

Options = argparse.Namespace
Command = Callable[[Options], int | None]


def pairs(typed: Sequence[str], option: str) -> dict[str, str]:
    for pair in typed:
        if "=" not in pair:
            raise UserError(f"{option} {pair} lacks a value. Write it as NAME=VALUE, without spaces.")
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in typed)}


def overrides(options: Options) -> dict[str, Any]:
    from conditions.protocol import parse_value

    return {key: parse_value(value) for key, value in pairs(options.set, "--set").items()}


def tell(notes: Sequence[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)


def ask(question: str) -> str:
    try:
        return input(question).strip()
    except EOFError:
        raise UserError("No participant ID was given. Add --participant ID.") from None


def demo(options: Options) -> None:
    """Simulate and analyse a small study, with no set-up."""
    from experiment.demo import run_demo

    print(f"Report: {run_demo(options.out, options.seed)}")


def init(options: Options) -> None:
    """Make a study folder with a commented protocol.toml."""
    from conditions.protocol import preset
    from experiment.new_study import create_study

    study = create_study(options.study, preset(options.protocol, overrides(options)))
    print(f'Edit {study.protocol_file} and {study.words_file}, then: twostep check "{study.root}"')


def check(options: Options) -> None:
    """Test this computer for the study's protocol."""
    from experiment.computer_check import check_computer

    findings = check_computer(options.study, overrides(options), options.windowed)
    for part, verdict, text in findings:
        print(f"{verdict:8} {part:9} {text}")
    if failed := [finding.part for finding in findings if finding.verdict == "FAILED"]:
        raise UserError(f"This computer is not ready: mend {', '.join(failed)}, as it says above.")


def run(options: Options) -> int:
    """Run one participant, or resume them; then fit and report."""
    from conditions.protocol import load_protocol
    from experiment.preparation import Request
    from experiment.session import run_session

    settings = overrides(options)
    load_protocol(options.study, settings)  # a mistake shows before the ID is asked for
    options.participant = options.participant or ask("Participant ID: ")
    given = {name: value for name, value in vars(options).items() if name in Request.__dataclass_fields__}
    request = Request(**given, overrides=settings)
    if sys.stdin and sys.stdin.isatty():
        request.confirm = lambda question: not ask(f"{question} [Y/n] ").lower().startswith("n")
    return 0 if run_session(request) else 1


def note(options: Options) -> None:
    """Add the experimenter's note to a session."""
    from experiment.preparation import Request
    from experiment.session import add_note

    add_note(Request(**{name: value for name, value in vars(options).items() if name != "command"}))
    print("The note is in the journal and in the session's report.")


def watch(options: Options) -> None:
    """Show the experimenter's live page."""
    from analysis.live import watch

    watch(options.study, options.out, open_browser=not options.no_browser)


def read(options: Options) -> Any:
    from analysis.readers import read_data

    return read_data(options.data, options.participants, options.columns, options.missing, options.rows)


def selected(options: Options) -> Any:
    from analysis.selection import select

    model = next((name for name in options.model or () if name not in ("all", "none")), None)
    how = {"priors": options.priors, "keep_unfinished": options.unfinished, "pool": options.pool}
    selection = select(read(options), options.exclusions, options.where, options.seed, model, **how)
    tell(selection.dataset.notes + selection.notes)
    return selection


def fit_options(options: Options) -> dict[str, Any]:
    from analysis.readers.sheets import snake  # headers are read in that spelling

    split = {name: snake(column) for name, column in pairs(options.split, "--split").items()}
    return {"priors": options.priors, "by": options.by and snake(options.by), "split": split or None}


def convert(options: Options) -> None:
    """Print the trial table as CSV."""
    from analysis.output import table_text

    dataset = read(options)
    tell(dataset.notes)
    sys.stdout.buffer.write(table_text(dataset.trials if len(dataset.trials) else dataset.blocks).encode())


def fit(options: Options) -> None:
    """Fit and compare models."""
    from analysis.fitting import compare
    from analysis.reports.fit import write_fit_report

    selection = selected(options)
    comparison = compare(selection.trials, options.model, seed=options.seed, **fit_options(options))
    print(comparison.table.round(1).to_string(index=False))
    print(f"Report: {write_fit_report(selection, comparison, options.out)}")


def analyse(options: Options) -> None:
    """Exclusions, regressions, the fit and the study report."""
    from analysis.readers.sheets import snake
    from analysis.reports.study import write_study_report
    from analysis.study import analyse

    covariates = [snake(name) for name in options.covariates.split(",") if name.strip()]
    results = analyse(selected(options), covariates, options.model, options.seed, **fit_options(options))
    print(f"Report: {write_study_report(results, options.out)}")


def simulate(options: Options) -> None:
    """Write simulated participants' trial table, and their true parameters."""
    from analysis.output import write_table
    from analysis.simulation import simulate
    from conditions.protocol import load_protocol

    protocol = load_protocol(options.study, overrides(options))
    simulation = simulate(protocol, options.model, options.n, options.seed, options.priors)
    truth = options.out.with_name(f"{options.out.stem}_parameters.csv")
    print(
        f"Wrote {write_table(options.out, simulation.trials)} and {write_table(truth, simulation.parameters)}"
    )


def pilot(options: Options) -> None:
    """Try a design on simulated participants."""
    from analysis.pilot import write_pilot
    from analysis.pilot.designs import parse_values

    varied = pairs(options.vary, "--vary")
    if len(varied) < len(options.vary):
        raise UserError("--vary names a key twice. Give all its values at once, as in trials=100,200.")
    report = write_pilot(
        options.kind,
        options.study,
        options.out,
        overrides=overrides(options),
        vary={key: parse_values(values) for key, values in varied.items()},
        effect=options.effect,
        test=options.test,
        models=options.model,
        n=options.n,
        repeats=options.repeats,
        priors=options.priors,
        cluster=options.cluster,
        workers=options.workers,
        seed=options.seed,
    )
    print(f"Report: {report}")


def export(options: Options) -> None:
    """Make a copy of a study that is safe to publish."""
    from analysis.export import export

    tell(export(options.study, options.out))
    print(f"Exported to {options.out}")


def rebuild(options: Options) -> None:
    """Make a study's tables and session reports again from its journals."""
    from analysis.derive import rebuild

    print(f"Sessions rebuilt: {rebuild(options.study)}")


def natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("twostep", description="Run, model and pilot the two-step task.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    running: list[Command] = [init, check, run, note, watch]
    reading: list[Command] = [convert, fit, analyse]
    added = {}
    for command in [demo, *running, *reading, simulate, pilot, export, rebuild]:
        about = command.__doc__
        added[command] = commands.add_parser(command.__name__, help=about, description=about)
        added[command].set_defaults(command=command)

    def add(to: Sequence[Command], name: str, text: str, metavar: str = "", **how: Any) -> None:
        how |= {"metavar": metavar} if metavar else {}
        for command in to:
            added[command].add_argument(name, help=text, **how)

    switch: dict[str, Any] = {"action": "store_true"}
    repeated: dict[str, Any] = {"action": "append", "default": []}
    several: dict[str, Any] = {"action": "extend", "nargs": "+"}
    add([pilot], "kind", "what to find out", choices=["recovery", "models", "power"])
    add([*running, simulate, pilot, export, rebuild], "study", "its folder", "STUDY", type=Path)
    add(reading, "data", "study folders, tables, folders of tables", "DATA", type=Path, nargs="+")
    add([note], "note", "the note, in quotes", "TEXT")
    add([fit, analyse, pilot, export], "--out", "the folder to write to", "DIR", type=Path, required=True)
    add([demo], "--out", "the folder to write to (twostep-demo)", "DIR", type=Path, default="twostep-demo")
    add([simulate], "--out", "the CSV file to write", "FILE", type=Path, required=True)
    add([watch], "--out", "the folder for the page (a temporary one)", "DIR", type=Path)
    add([watch], "--no-browser", "only write the page", **switch)
    add([init], "--protocol", "standard, stroop, tones, images or revaluation", "NAME", default="standard")

    add([run], "--participant", "letters and digits; asked for if left out", "ID")
    add([note], "--participant", "whose session", "ID", required=True)
    add([run, note], "--session", "a label for this visit, if there are several", "S", default="")
    add([run], "--group", "in place of the balanced assignment", "G")
    add([run, check], "--windowed", "a window in place of the full screen", **switch)
    add([run], "--agent", "let this model press the keys", "MODEL", default="")
    add([run], "--headless", "with --agent: no display and no real time", **switch)
    add([run], "--pilot", "a try-out, never pooled with real sessions", **switch)
    add([run, note], "--station", "this computer's name (its host name)", "NAME", default="")
    add([run, note], "--experimenter", "your name (your login name)", "NAME", default="")
    add([run], "--note", "a note to keep with the session", "TEXT", default="")
    add([run], "--take-over", "resume a session that another station began", **switch)
    add([init, check, run, simulate, pilot], "--set", "change a protocol's setting", "KEY=VALUE", **repeated)

    add([fit], "--model", "the models, or all", "NAME", required=True, **several)
    add([analyse], "--model", "the models, all or none (the protocol's)", "NAME", **several)
    add([pilot], "--model", "the models (the protocol's)", "NAME", **several)
    add([simulate], "--model", "the model that plays", "NAME", required=True)
    add([fit, analyse], "--priors", "hold the group distributions fixed at these", "FILE")
    add([simulate, pilot], "--priors", "the distributions to draw parameters from (built in)", "FILE")
    add([fit, analyse], "--by", "give each of this column's groups its own distributions", "COLUMN")
    add([fit, analyse], "--split", "let a parameter differ by a trial column", "PARAMETER=COLUMN", **repeated)
    add([analyse], "--covariates", "columns of the participants table", "A,B", default="")
    add([fit, analyse], "--exclusions", "otto-stroop, otto-tones, gillan or none (the protocol's)", "SET")
    add([fit, analyse], "--where", 'a subset, such as "age >= 18 and beta_mb > 2.5"', "TEXT")
    add([fit, analyse], "--unfinished", "keep unfinished sessions", **switch)
    add([fit, analyse], "--pool", "analyse sessions of different designs together", **switch)
    add(reading, "--participants", "a table with a row a participant", "FILE")
    add(reading, "--columns", "your names for our columns", "choice1=NAME,...")
    add(reading, "--rows", 'keep only these rows of a table, such as "practice == 0"', "TEXT")
    add(reading, "--missing", "your code for a miss", "CODE", **repeated)

    add([simulate], "-n", "how many participants", "N", type=natural, required=True)
    add([pilot], "-n", "participants in a study; several numbers are all tried", "N", type=natural, **several)
    add([pilot], "--repeats", "simulated studies for each design", "R", type=natural)
    add([pilot], "--vary", "sweep a setting of the protocol", "KEY=A,B,...", **repeated)
    add([pilot], "--effect", 'power: the shift to detect, such as "beta_mb x0.5 by group"', "TEXT")
    add([pilot], "--test", "power: what is to detect it (regression)", choices=["regression", "fit"])
    add([pilot], "--workers", "how many of this computer's cores to use (all)", "N", type=natural)
    add([pilot], "--cluster", "a Dask scheduler's address", "ADDRESS")
    add([demo, fit, analyse, simulate, pilot], "--seed", "repeats a result (0)", "N", type=natural, default=0)
    add([run], "--seed", "fixes the schedule (a new one for each session)", "N", type=natural)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    for console in (sys.stdout, sys.stderr):
        if isinstance(console, io.TextIOWrapper):  # an old Windows code page lacks many letters
            console.reconfigure(errors="backslashreplace", line_buffering=True)
    options = make_parser().parse_args(arguments)
    try:
        return options.command(options) or 0
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (UserError, OSError) as error:
        remedy = (
            "" if isinstance(error, UserError) else ". Check the path, its permissions and the free space."
        )
        print(f"twostep: {error}{remedy}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
