"""The commands that stand around a session: init, check, demo and note. And the arguments of all commands."""
