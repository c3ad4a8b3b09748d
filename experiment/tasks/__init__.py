"""The tasks: what a trial is made of, and the order of a session."""
