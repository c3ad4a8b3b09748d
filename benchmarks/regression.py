"""The logistic mixed model beside lme4's glmer: python benchmarks/regression.py [--gillan FOLDER]

glmer, with its default settings, gets the same binomial cells and the same columns, and is timed once,
without R's start or the reading of the cells. Our time is the median of five whole `regress` calls,
from the trial table to the contrasts, with the kernel compiled. Both are CPU time on one core.
A positive deviance gap means that glmer stopped at a worse fit than ours.
"""

import argparse
import io
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.regression import make_design, regress
from analysis.simulation import simulate
from conditions.protocol import preset

GLMER = """
suppressMessages(library(lme4))
cells <- read.csv(file("stdin"))
seconds <- system.time({
  fit <- glmer(as.formula(commandArgs(TRUE)[1]), cells, binomial,
               control = glmerControl(check.nobs.vs.nRE = "ignore"))  # or one empty cell stops it
  table <- coef(summary(fit))
})[["user.self"]]
deviance <- 2 * sum(lchoose(cells$pairs, cells$stays)) - 2 * c(logLik(fit))
write.csv(data.frame(estimate = table[, 1], se = table[, 2], seconds, deviance), row.names = FALSE)
"""
Case = tuple[str, pd.DataFrame, str, pd.DataFrame | None, list[str]]


def cases(gillan: Path | None) -> Iterator[Case]:
    stroop = simulate(preset("stroop"), "otto", 28, seed=1).trials
    yield "simulated", simulate(preset("tones"), "istl", 75, seed=1).trials, "group", None, []
    yield "simulated", simulate(preset("images"), "istl", 40, seed=1).trials, "images", None, []
    yield "simulated", stroop, "second-stage", None, []
    yield "simulated", stroop, "lag", None, []
    if gillan:
        trials, people = (pd.read_csv(gillan / name) for name in ("trials.csv.gz", "participants.csv"))
        yield "Gillan", trials, "stay", None, []
        yield "Gillan", trials, "stay", people, ["compulsivity", "iq_z", "age_z", "gender"]


def glmer(*arguments: Any) -> pd.DataFrame:
    design = make_design(*arguments)
    names = {term: f"x{index}" for index, term in enumerate(design.fixed)}
    cells = design.rows[["participant", "stays", "pairs"]].assign(
        **{names[term]: values for term, values in design.fixed.items()}
    )
    fixed, random = (" + ".join(names[term] for term in terms) for terms in (design.fixed, design.random))
    formula = f"cbind(stays, pairs - stays) ~ 0 + {fixed} + (0 + {random} | participant)"
    command = ["Rscript", "-e", GLMER, formula]
    done = subprocess.run(command, input=cells.to_csv(), capture_output=True, encoding="utf-8", check=True)
    return pd.read_csv(io.StringIO(done.stdout))


def measure(data: str, *arguments: Any) -> dict[str, object]:
    ours, times = regress(*arguments), []
    for _ in range(5):
        start = time.process_time()
        regress(*arguments)
        times.append(time.process_time() - start)
    seconds, theirs = statistics.median(times), glmer(*arguments)
    return {
        "data": data,
        "model": ours.name,
        "people": ours.participants,
        "terms": len(ours.coefficients),
        "singular": ours.singular,
        "ours (ms)": f"{1000 * seconds:.0f}",
        "glmer (s)": f"{theirs['seconds'][0]:.1f}",
        "speed-up": f"{theirs['seconds'][0] / seconds:,.0f}",
        "max estimate gap": f"{(ours.coefficients['estimate'] - theirs['estimate']).abs().max():.4f}",
        "max SE gap": f"{(ours.coefficients['se'] / theirs['se'] - 1).abs().max():.1%}",
        "deviance gap": f"{theirs['deviance'][0] - ours.deviance:z.3f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gillan", type=Path, help="a folder with trials.csv.gz and participants.csv")
    gillan = parser.parse_args().gillan
    print(__doc__)
    print(pd.DataFrame([measure(*case) for case in cases(gillan)]).to_string(index=False))


if __name__ == "__main__":
    main()
