"""Every kind of file that twostep opens, into one trial table and one participants table."""

from analysis.readers.dataset import Dataset, read_data, read_trials
from analysis.readers.trials import tidy

__all__ = ["Dataset", "read_data", "read_trials", "tidy"]
