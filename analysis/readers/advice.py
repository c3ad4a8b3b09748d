"""A command that opens a table which was refused. The guesses are tried first, and the user judges them."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass, field, replace
from itertools import chain, islice, product

import numpy as np
import pandas as pd

from analysis.readers.codes import NO, YES
from analysis.readers.formats import read_table
from analysis.readers.layout import NONE, OURS, TableOptions
from analysis.readers.numbering import PERSON, changing_columns, is_jspsych, practice_condition
from analysis.readers.rows import keep_rows
from analysis.readers.sheets import Sheet, name_key, snake, stack
from analysis.readers.trials import session_numbers, tidy
from analysis.readers.values import FILE, as_codes, as_numbers, count_codes, parse_numbers
from conditions.columns import CHOICE_COLUMNS
from conditions.errors import UserError

# What labs call each column, as patterns for a whole name key, the likeliest first.
CHOSEN = r"(choice|chosen|pick|select|stim|action|act|ship|rocket|alien|ch|c|a)[a-z]*"
PRESSED = r"(resp|key)[a-z]*"
FIRST = r"((stage|step|level|s)?0?1(st)?|first|one)(stage|step|level)?"
SECOND = r"((stage|step|level|s)?0?2(nd)?|second|two)(stage|step|level)?"
TIME = r"(rt|reactiontime|responsetime|latency)(ms|s)?"
PAID = r"(is)?(rew|rwd|win|won|money|outcome|points?|feedback|treasure|coin|pay)[a-z]*"


def _either_order(what: str, stage: str) -> str:
    return f"{what}{stage}(keys)?|{stage}{what}"


USUAL_NAMES = {
    "participant": [PERSON, "who|sid"],
    "stage": [r"(trial|task)?(stage|step|level)(n.*)?", r"trial(id|part)|phase|task|screen"],
    "choice": [CHOSEN, PRESSED],
    "choice1": [_either_order(CHOSEN, FIRST), ".*(ship|rocket)(choice)?", _either_order(PRESSED, FIRST)],
    "state2": [f"({SECOND})?state({SECOND})?", ".*(state|planet|room).*", f"{SECOND}|st|s"],
    "choice2": [_either_order(CHOSEN, SECOND), "alien(choice)?", _either_order(PRESSED, SECOND)],
    "reward": [PAID, "r|.*(reward|won|win)"],
    "transition": [r"(is)?(trans|common)[a-z]*"],
    "trial": [r"(trials?|t)(n|count|counter)?|n", r"(?!block|prac).+thisn"],
    "rt1": [f"[a-z]*{FIRST}[a-z]*{TIME}", f"{TIME}{FIRST}(ms|s)?"],
    "rt2": [f"[a-z]*{SECOND}[a-z]*{TIME}", f"{TIME}{SECOND}(ms|s)?"],
}
# Where those fail, as in another language, the values must decide.
ANY_NAMES = {"choice1": ".*1", "choice2": ".*2", "state2": ".*[^1]", "reward": ".+", "participant": ".+"}
ANY_NAMES |= {"trial": ".+"}
FEW_CODES = (*CHOICE_COLUMNS, "transition")
MAY_BE_NAMESAKES = ("key1", "key2", "picture", "load", "lag", "correct")
CODES_FOR_A_MISS = ("-1", "-9", "-99", "-999", "99", "999", "9", "0", "miss", "missed", "timeout")
BLOCK_NAMES = re.compile(r"block|run|loop|thisn|thisrepn")
PLAIN = re.compile(r"[\w./:=-]+")  # no shell needs quotes around this
QUOTABLE = re.compile(r"[\w .,/\\:=<>*?()\[\]+&'#@~-]+(?<!\\)")  # and double quotes are enough for this
SAMPLE_ROWS = 50_000
SAMPLE_FILES = 30
MOST_TRIES = 30


@dataclass
class Guess:
    columns: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    rows: str | None = None

    def plus(self, **columns: str) -> "Guess":
        return replace(self, columns=self.columns | columns)


def advise(sheets: Sequence[Sheet], layout: TableOptions, paths: Sequence[str]) -> str:
    """What to add to a refusal: options with which these sheets open, or nothing if none were found."""
    sample = _sample(sheets)
    given = Guess(layout.typed, layout.missing, layout.rows)
    if _opens(sample, given):  # so the fault lies further on, in the data
        return ""
    try:
        frame = stack(sample, [snake(name) for name in sample[0].header])
        guesses = islice(_guesses(frame, sample[0].header, given), MOST_TRIES)
        guess = next((guess for guess in guesses if _opens(sample, guess)), None)
    except UserError:
        return ""
    if guess is None:
        return ""
    name, _, codes = guess.columns.get("reward", "").rpartition(":")
    if name and guess.columns["reward"] != given.columns.get("reward") and float(codes.split("/")[0]) > 0:
        low, high = codes.split("/")  # such as 1 and 2, of which either may be the reward
        other = guess.plus(reward=f"{name}:{high}/{low}")
        return (
            f"\nIf {high} is a reward, and the other guesses are right, this opens it:\n  "
            f"{_command(paths, guess)}\nIf {low} is a reward:\n  {_command(paths, other)}"
        )
    return f"\nThis opens it, but check that its guesses are right:\n  {_command(paths, guess)}"


def _sample(sheets: Sequence[Sheet]) -> list[Sheet]:
    sample = []
    room = SAMPLE_ROWS
    for sheet in sheets[:SAMPLE_FILES]:
        if room > 0:
            sample.append(replace(sheet, cells=sheet.cells[:room], rows=sheet.rows[:room]))
        room -= len(sheet.rows)
    return sample


def _opens(sheets: list[Sheet], guess: Guess) -> bool:
    try:
        layout = TableOptions(guess.columns, guess.missing, guess.rows)
        if layout.kind(sheets[0].header) != "trials":
            return False
        with redirect_stderr(io.StringIO()):  # an alert is for the real reading, once
            return not tidy(read_table(keep_rows(sheets, layout, []), layout, [])).empty
    except UserError:
        return False


def _guesses(frame: pd.DataFrame, header: tuple[str, ...], given: Guess) -> Iterator[Guess]:
    """The likeliest first. `frame` has the table's own names."""
    given = replace(given, rows=given.rows or practice_condition(frame) or None)
    for named in chain(_namings(frame, header, given, False), _namings(frame, header, given, True)):
        layout = TableOptions(named.columns, named.missing)
        ours = frame.rename(columns=dict(zip(map(snake, header), layout.rename(header), strict=True)))
        if not ours.columns.is_unique:
            continue
        guess = _with_codes(ours, layout, named)
        yield guess
        if "trial" in ours:
            yield from _renumberings(ours, layout, guess)
        if "stage" in ours and "trial" not in guess.columns:
            yield guess.plus(trial=NONE)


def _namings(frame: pd.DataFrame, header: tuple[str, ...], given: Guess, by_values: bool) -> Iterator[Guess]:
    """Each way to name the columns that are still lacking."""
    names = TableOptions(given.columns, ()).rename(header)
    has = {*names, *given.columns, *(["choice2", "state2"] if "level2_choice" in names else [])}
    free = [own for own, name in zip(header, names, strict=True) if name not in OURS and snake(own) in frame]
    candidates = {ours: _candidates(frame, free, ours) for ours in USUAL_NAMES}
    if by_values:
        taken = {own for found in candidates.values() for own in found[:1]}
        for ours in ANY_NAMES:
            others = [
                own for own in free if own not in taken and re.fullmatch(ANY_NAMES[ours], name_key(own))
            ]
            candidates[ours] = candidates[ours] or [own for own in others if _looks_like(frame, own, ours)]
    by_stage = "stage" in given.columns or not ("choice1" in has or candidates["choice1"])
    needless = ("choice1", "choice2", "rt1", "rt2") if by_stage else ("stage", "choice")
    has -= {"stage", "choice"} - set(given.columns)  # these count only once they are named
    if "state2" in has or candidates["state2"]:
        has.add("transition")
    options: dict[str, list[str]] = {}
    for ours, found in candidates.items():
        if ours not in has and ours not in needless and found:
            options[ours] = found[:3] if ours in (*CHOICE_COLUMNS, "stage", "choice") else found[:1]
    if "choice1" in names and "choice1" not in given.columns and candidates["choice1"]:
        options["choice1"] = ["", *candidates["choice1"][:2]]  # the table's own may be the side
    ranks = sorted(product(*(range(len(found)) for found in options.values())), key=sum)
    for rank in ranks:
        chosen = {
            ours: options[ours][at] for ours, at in zip(options, rank, strict=True) if options[ours][at]
        }
        if len(set(chosen.values())) == len(chosen):
            yield given.plus(**{ours: _typable(own) for ours, own in chosen.items()})


def _candidates(frame: pd.DataFrame, free: list[str], ours: str) -> list[str]:
    found = []
    for usual in USUAL_NAMES[ours]:
        for own in free:
            field_name = own.rpartition(".")[2]  # as in MATLAB's task.choice1
            is_our_name = name_key(field_name) == ours and ours in CHOICE_COLUMNS
            if is_our_name or re.fullmatch(usual, name_key(own)):
                found.append(own)
    most = 5 if ours in FEW_CODES else len(frame)
    fewest = 1 if ours in ("participant", "rt1", "rt2") else 2
    counts = {own: len(count_codes(as_codes(frame[snake(own)]))) for own in found}
    return [own for own, count in counts.items() if fewest <= count <= most]


def _looks_like(frame: pd.DataFrame, own: str, ours: str) -> bool:
    codes = set(count_codes(as_codes(frame[snake(own)])))
    if ours == "participant":  # of a single file that holds everyone
        is_one_file = frame[FILE].nunique() == 1
        runs = changing_columns(frame[[snake(own)]], np.zeros(len(frame), int))
        return is_one_file and bool(runs) and not BLOCK_NAMES.search(name_key(own))
    if ours == "trial":
        steps = np.diff(np.nan_to_num(as_numbers(frame, snake(own), strict=False), posinf=0))
        return bool(np.sum(steps == 1) > 0.8 * len(frame)) and not is_jspsych(frame)
    if ours == "reward":
        return codes - {"-1"} == {"0", "1"}
    return 2 <= len(codes) <= 5


def _typable(name: str) -> str:
    return name if re.fullmatch(r"[\w.]+", name) else snake(name)


def _with_codes(frame: pd.DataFrame, layout: TableOptions, guess: Guess) -> Guess:
    """Add the code for a miss, the codes of the reward, and columns that only bear one of our names."""
    first = next((name for name in ("choice1", "choice") if name in frame), None)
    if first is None or "reward" not in frame:
        return guess
    choices = as_codes(frame[first])
    counts = count_codes(choices)
    if not guess.missing and len(counts) > 2:
        scarce = [code for code in CODES_FOR_A_MISS if 0 < counts.get(code, 0) < max(counts.values()) / 3]
        guess = replace(guess, missing=scarce[:1])
    answered = choices.notna() & ~choices.isin(guess.missing)
    if "choice2" in frame:
        answered &= ~as_codes(frame["choice2"]).isin(guess.missing)
    rewards = parse_numbers(pd.Series(list(count_codes(as_codes(frame["reward"][answered]))), dtype="str"))
    amounts = sorted(rewards[rewards.abs() < float("inf")])
    if len(amounts) == 2 and amounts != [0, 1] and "reward" not in layout.codes:
        guess = guess.plus(reward=f"{layout.theirs.get('reward', 'reward')}:{amounts[0]:g}/{amounts[1]:g}")
    for name in frame.columns.intersection(MAY_BE_NAMESAKES).difference(list(guess.columns)):
        found = set(count_codes(as_codes(frame[name]))) - set(guess.missing)
        if found and found.isdisjoint([*map(str, OURS[name].levels), *YES, *NO]):
            guess = guess.plus(**{name: NONE})
    return guess


def _renumberings(frame: pd.DataFrame, layout: TableOptions, guess: Guess) -> Iterator[Guess]:
    """Remedies for trial numbers that are lacking, or start again."""
    numbered = as_numbers(frame, "trial", strict=False) >= 0
    if np.sum(~numbered) > 1 and not guess.rows:  # practice has a loop of its own, or counts up to 0
        guess = replace(guess, rows=f"{layout.theirs.get('trial', 'trial')} >= 0")
        yield guess
    frame = frame[numbered]
    if "participant" not in frame:
        frame = frame.assign(participant=frame[FILE].astype("str"))
    parts = changing_columns(frame, session_numbers(frame))
    for name in parts:
        if not BLOCK_NAMES.search(name):
            yield guess.plus(session=name)
    if any(map(BLOCK_NAMES.search, parts)):
        yield guess.plus(trial=NONE)


def _command(paths: Sequence[str], guess: Guess) -> str:
    """As it can be pasted into any shell. Text that might run as a command there is left out."""
    options = {
        "--columns": ",".join(f"{ours}={theirs}" for ours, theirs in guess.columns.items()),
        "--rows": guess.rows,
    }
    if not paths:
        missing = f", missing={guess.missing!r}" if guess.missing else ""
        given = "".join(f", {option[2:]}={text!r}" for option, text in options.items() if text)
        return f"analysis.read_data(table{given}{missing})"
    words = ["twostep", "convert", *(_quoted(path, "DATA") for path in paths)]
    for option, text in options.items():
        if text:
            words += [option, _quoted(text, "TEXT")]
    return " ".join(words + [f"--missing={_quoted(code, 'CODE')}" for code in guess.missing])


def _quoted(text: str, instead: str) -> str:
    if PLAIN.fullmatch(text):
        return text
    return f'"{text}"' if QUOTABLE.fullmatch(text.replace("!=", "=")) else instead
