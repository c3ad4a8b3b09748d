"""The questionnaires, their cut-offs and their high groups. Item wording is never shipped."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Questionnaire:
    title: str
    items: int
    lowest: int
    highest: int
    cutoff: int
    spellings: tuple[str, ...]  # of its columns' names
    reversed_items: tuple[int, ...] = ()
    above: bool = False  # whether the high group lies above the cut-off, rather than at it or above

    @property
    def cutoff_text(self) -> str:
        return f"over {self.cutoff}" if self.above else f"{self.cutoff} or more"


QUESTIONNAIRES = {
    "pswq": Questionnaire("Worry (PSWQ)", 16, 1, 5, 62, ("pswq",), reversed_items=(1, 3, 8, 10, 11)),
    "bdi2": Questionnaire("Depression (BDI-II)", 21, 0, 3, 14, ("bdi2", "bdi_2", "bdi_ii", "bdiii", "bdi")),
    "ocir": Questionnaire("Obsessive-compulsive (OCI-R)", 18, 0, 4, 21, ("ocir", "oci_r", "oci")),
    "asrm": Questionnaire("Mania (ASRM)", 5, 0, 4, 6, ("asrm",)),
    "masq_aa": Questionnaire("Anxious arousal (MASQ-AA)", 10, 1, 5, 18, ("masq_aa", "masqaa"), above=True),
}


def high_groups(participants: pd.DataFrame) -> pd.DataFrame:
    """For each questionnaire with scores: "low", "high", or NaN without a score."""
    groups = {}
    for name, form in QUESTIONNAIRES.items():
        if name in participants and participants[name].notna().any():
            scores = participants[name].astype(float)
            high = scores > form.cutoff if form.above else scores >= form.cutoff
            groups[name] = pd.Categorical.from_codes(
                high.astype(int).where(scores.notna(), -1), ["low", "high"]
            )
    return pd.DataFrame(groups, index=participants.index)


def summarise_questionnaires(participants: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, group in high_groups(participants).items():
        scores = participants[name].astype(float)
        spread = scores.count(), scores.mean(), scores.std(), scores.median()
        rows.append((name, *spread, QUESTIONNAIRES[name].cutoff_text, (group == "high").sum()))
    return pd.DataFrame(rows, columns=["questionnaire", "n", "mean", "sd", "median", "cutoff", "n_high"])
