"""Making a session happen: the trial flow, the rigs and their checks."""
