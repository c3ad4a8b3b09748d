"""The live model, and the experimenter's page.

Beside each session runs a process (__main__) that follows the journal (follow) and appends its estimates
(posterior) to a file of its own (updates). Anywhere that sees the study, the watcher reads both, works out
where each session stands (status, alarms) and writes the page.
"""

from pathlib import Path


def watch(study: Path, out: Path | None = None, open_browser: bool = True) -> None:
    """Keep the live page up to date until Ctrl-C. It is written to `out`, or to a temporary folder."""
    from analysis.live.watcher import serve

    serve(study, out, open_browser)
