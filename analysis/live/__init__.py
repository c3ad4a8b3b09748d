"""The live model, and the experimenter's page.

Beside each session runs a process (__main__) that follows the journal (follow) and appends its estimates
(posterior) to a file of its own (updates). Anywhere that sees the study, the watcher reads both, works out
where each session stands (status, alarms) and writes the page.
"""

from pathlib import Path


def watch(study: Path | str, out: Path | str | None = None, *, open_browser: bool = True) -> None:
    """Keep the live page up to date until Ctrl-C.

    study: the study's folder.
    out: the folder to write the page to. By default it is a temporary one.
    open_browser: show the page at once.
    """
    from analysis.live.watcher import serve

    serve(Path(study), Path(out) if out else None, open_browser)
