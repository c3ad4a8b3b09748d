"""The designs of a sweep: each protocol, how long it lasts, and who plays it."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from analysis.models import MODELS, Model, get_model
from analysis.models.distributions import Beta, Gamma, Normal
from analysis.models.priors import BUILT_IN, AnyPriors, PriorSource, load_priors
from analysis.models.scores import SCORES
from analysis.pilot.effects import Effect, read_effect
from analysis.pilot.score_effects import scaled_to_score
from analysis.simulation import RT_LOG_SD
from conditions.errors import UserError
from conditions.protocol import Protocol, load_protocol, parse_value, resolve, toml_value

StudySource = str | PathLike[str] | Protocol
MOST_DESIGNS = 500
SHARP = {  # Sharp, Dolan and Eldar, Figure S4 and Note S1
    "alpha": Beta(1.76, 0.57),
    "gamma": Beta(0.5, 3.6),
    "decay": Beta(1.5, 3.5),
    "beta_mb": Gamma(0.5, 10, shift=2.5),
    "beta_mf0": Gamma(0.6, 0.2),
    "beta_mf1": Gamma(1.02, 1.32),
    "stick": Normal(0.84, 0.73),
    "beta2": Gamma(3.03, 0.8),
}


@dataclass(frozen=True)
class Design:
    """One protocol, and one model that plays it. With a size and a seed, it settles a simulated study."""

    label: str
    varied: dict[str, Any]
    protocol: Protocol
    model: str | Model
    priors: AnyPriors
    prior_source: str  # in words
    candidates: Sequence[str | Model]  # every model of the pilot
    effect: Effect | None
    test: str
    independent: bool  # whether fits are by the paper's method


def session_minutes(protocol: Protocol) -> float:
    """Trials and practice trials, with the gaps between them; not instructions, the quiz or rests."""
    timing, stroop = protocol.timing, protocol.stroop
    stage = timing.response_window
    if timing.end_on_response:
        stage = min(stage, protocol.agent.rt * math.exp(RT_LOG_SD**2 / 2)) + timing.chosen
    seconds = 2 * stage + timing.outcome + timing.between_trials
    seconds += stroop.cue + stroop.probe + stroop.feedback if stroop else 0
    seconds += protocol.pictures.duration if protocol.pictures else 0
    return (protocol.trials + protocol.practice_trials) * seconds / 60


def generating_priors(
    model: Model, asked: PriorSource, protocol: Protocol, folder: Path, independent: bool
) -> tuple[AnyPriors, str]:
    if asked is None and protocol.analysis.priors and model.name == protocol.analysis.model:
        asked = folder / protocol.analysis.priors
    if asked is None or asked == BUILT_IN:
        return load_priors(model, independent=independent), "the built-in distributions"
    if asked == "sharp":
        if lacking := [name for name in model.families if name not in SHARP]:
            raise UserError(
                f"--priors sharp has no {lacking[0]}, which {model.name} needs. Take istl or typical."
            )
        return load_priors(model, SHARP), "the distributions of Sharp, Dolan and Eldar's recovery"
    if isinstance(asked, Mapping):
        return load_priors(model, asked), "the distributions given"
    if not Path(asked).exists():
        raise UserError(
            f"The priors {asked} do not exist. Name a priors.json, a fit's folder, sharp or built-in."
        )
    file = Path(asked, model.name, "priors.json") if Path(asked).is_dir() else Path(asked)
    return load_priors(model, file), f"the distributions in {Path(*file.parts[-2:]).as_posix()}"


def parse_values(text: str) -> list[Any]:
    """What follows --vary KEY=: TOML values, which may hold commas of their own, or else plain words."""
    values = parse_value(f"[{text}]")
    return values if isinstance(values, list) else [parse_value(word.strip()) for word in text.split(",")]


def changed_protocol(study: StudySource, settings: Mapping[str, Any]) -> Protocol:
    if not isinstance(study, Protocol):
        return load_protocol(Path(study), settings)
    own = study.model_dump()
    own["walks"]["file"] = ""  # it has been read
    return resolve(own, settings, Path(), f"The {study.name} protocol")


def chosen_models(kind: str, asked: Sequence[str | Model], protocol: Protocol) -> list[str | Model]:
    asked = asked or [protocol.analysis.model, *(protocol.analysis.rivals if kind == "models" else ())]
    if "all" in asked:
        asked = [*(name for name, x in MODELS.items() if protocol.stroop or not x.by_load), *asked]
    models = list(dict.fromkeys(get_model(model) for model in asked if model != "all"))
    if len({model.name for model in models}) < len(models):
        raise UserError("Two different models have one name. Give each its own.")
    if kind == "models" and len(models) < 2:
        raise UserError("Telling models apart takes two or more. Name them, as in --model istl typical.")
    return [model.name if MODELS.get(model.name) is model else model for model in models]


def chosen_test(asked: str | None, effect: Effect | None, independent: bool) -> str:
    """The regression, unless its planned test of reward:transition would miss the point."""
    if effect and effect.parameter == "model_free":
        if asked == "regression":
            raise UserError("The regressions' planned tests are of model-based choice. Take --test fit.")
        asked = "fit"
    if effect and effect.parameter in SCORES and asked == "fit" and independent:
        raise UserError("The paper's method tests parameters, not scores. Leave out --independent.")
    return asked or "regression"


def make_designs(
    kind: str,
    study: StudySource,
    overrides: Mapping[str, Any],
    vary: Mapping[str, Sequence[Any]],
    models: Sequence[str | Model],
    priors: PriorSource,
    effect: str | None,
    test: str | None,
    independent: bool,
) -> list[Design]:
    """Every combination of the varied values, for each model. A mistake shows before the long work."""
    for key, values in vary.items():
        if key in overrides:
            raise UserError(f"{key} is both set and varied. Leave out its --set or its --vary.")
        if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
            raise UserError(f"{key} needs a list of values to vary over, as in --vary trials=100,200.")
    if (count := math.prod(map(len, vary.values()))) > MOST_DESIGNS:
        raise UserError(
            f"--vary makes {count:,} designs, and the limit is {MOST_DESIGNS}. Take fewer values."
        )
    folder = Path() if isinstance(study, Protocol) else Path(study)
    designs = {}
    for values in itertools.product(*vary.values()):
        settings = {key: x.item() if hasattr(x, "item") else x for key, x in zip(vary, values, strict=True)}
        protocol = changed_protocol(study, {**overrides, **settings})
        if protocol.revaluation:
            raise UserError("Revaluation has no two-step choices to model. Pilot one of the other protocols.")
        varied = {key: toml_value(x) if isinstance(x, list | dict) else x for key, x in settings.items()}
        label = ", ".join(f"{key}={value}" for key, value in varied.items()) or protocol.name
        candidates = chosen_models(kind, models, protocol)
        for given in candidates:
            model = get_model(given)
            generating, source = generating_priors(model, priors, protocol, folder, independent)
            change = read_effect(effect, protocol, model) if effect else None
            own_test = chosen_test(test, change, independent)
            if change and change.parameter not in model.families:
                change = scaled_to_score(change, protocol, model, generating)
            designs[label, model.name] = Design(
                label, varied, protocol, given, generating, source, candidates, change, own_test, independent
            )
    return list(designs.values())
