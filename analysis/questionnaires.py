"""The questionnaires, their cut-offs and their high groups. Item wording is never shipped."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Questionnaire:
    title: str
    items: int
    lowest: int
    highest: int
    high_from: int  # the lowest total in the high group
    spellings: tuple[str, ...]  # of its columns' names
    reversed_items: tuple[int, ...] = ()


QUESTIONNAIRES = {
    "pswq": Questionnaire("Worry (PSWQ)", 16, 1, 5, 62, ("pswq",), reversed_items=(1, 3, 8, 10, 11)),
    "bdi2": Questionnaire("Depression (BDI-II)", 21, 0, 3, 14, ("bdi2", "bdi_2", "bdi_ii", "bdiii", "bdi")),
    "ocir": Questionnaire("Obsessive-compulsive (OCI-R)", 18, 0, 4, 21, ("ocir", "oci_r", "oci")),
    "asrm": Questionnaire("Mania (ASRM)", 5, 0, 4, 6, ("asrm",)),
    "masq_aa": Questionnaire("Anxious arousal (MASQ-AA)", 10, 1, 5, 19, ("masq_aa", "masqaa")),
}


def high_groups(participants: pd.DataFrame) -> pd.DataFrame:
    """For each questionnaire with scores: "high", "low", or NaN without a score."""
    groups = {}
    for name, form in QUESTIONNAIRES.items():
        if name in participants and participants[name].notna().any():
            scores = participants[name].astype(float)
            # The MASQ-AA's rule is "over 18", which differs from "19 or more" for a prorated total.
            high = scores > form.high_from - 1 if name == "masq_aa" else scores >= form.high_from
            groups[name] = high.map({True: "high", False: "low"}).where(scores.notna())
    return pd.DataFrame(groups, index=participants.index)


def summarise_questionnaires(participants: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, group in high_groups(participants).items():
        scores = participants[name].astype(float)
        spread = scores.count(), scores.mean(), scores.std(), scores.median()
        rows.append((name, *spread, QUESTIONNAIRES[name].high_from, (group == "high").sum()))
    return pd.DataFrame(rows, columns=["questionnaire", "n", "mean", "sd", "median", "high_from", "n_high"])
