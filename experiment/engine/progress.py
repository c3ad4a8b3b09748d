"""Where a session stands. It follows from the records alone, so a resumed session stands where it stood."""

from collections import Counter
from dataclasses import dataclass, field

from conditions.records import Begin, Cell, Pause, Planned, Record, Resume, Step, Trial


@dataclass
class Progress:
    repeats_broken: bool  # whether a broken trial is shown again
    steps: dict[tuple[str, int], dict[str, Cell]] = field(default_factory=dict)
    done: Counter[bool] = field(default_factory=Counter)  # the last trial's number, by practice or not
    open_trial: Begin | None = None  # begun, with no word of its end
    rewards: int = 0
    last_time: float = 0
    just_cut: bool = False  # there has been a pause or a resume since the last trial
    cuts: int = 0  # how often that has happened since the first real trial began
    high_tones: int = 0  # since the last count or cut

    def as_planned(self, trial: Planned) -> dict[str, Cell]:
        """The columns that are known before the trial is shown."""
        return {
            name: value + self.cuts if name in ("stretch", "tone_block") else value
            for name, value in trial["columns"].items()
            if name not in ("picture", "picture_id")  # these count only once seen
        }

    def add(self, record: Record) -> None:
        match record:
            case Begin():
                self.open_trial = record
                self.just_cut = False
            case Trial(columns=columns):
                self.open_trial = None
                if not (self.repeats_broken and columns.get("interrupted")):
                    self.done[record.practice] = record.trial
                self.rewards += not record.practice and columns.get("reward") == 1
                self.high_tones += int(columns.get("tones_high") or 0)
                self.last_time = max([self.last_time, *(e.onset + (e.duration or 0) for e in record.events)])
            case Step():
                self.steps[record.name, record.index] = record.columns
                self.high_tones *= not record.name.endswith("count")
            case Pause() | Resume():
                self.open_trial = self.open_trial if isinstance(record, Resume) else None
                began = self.done[False] or (self.open_trial and not self.open_trial.practice)
                self.cuts += bool(began) and not self.just_cut
                self.just_cut, self.high_tones = True, 0
