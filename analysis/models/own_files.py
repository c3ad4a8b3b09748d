"""Models in a lab's own Python file, named as FILE.py or FILE.py:MODEL.

Only the calls here run such a file. `get_model` never does, so someone else's protocol runs nothing.
"""

from collections.abc import Iterable
from functools import cache
from os import PathLike
from pathlib import Path

from analysis.models import MODELS, OWN_FILE, Model, get_model
from conditions.errors import UserError, listed, suggest
from conditions.files import read_text
from conditions.own_code import module_of

RESERVED = ("all", "none")  # words of --model


@cache
def models_in_source(file: str, source: str) -> dict[str, Model]:
    found: dict[str, Model] = {}
    try:
        variables = vars(module_of(file, source))
    except UserError as error:
        raise UserError(str(error) if file in str(error) else f"{file}: {error}") from error
    for variable, model in variables.items():
        if not isinstance(model, Model) or variable.startswith("_") or MODELS.get(model.name) is model:
            continue
        if model.name in (*MODELS, *RESERVED) or found.setdefault(model.name, model) is not model:
            raise UserError(f"{file}: the name {model.name} is taken. Give each of your models its own.")
        # A worker has no such module, so it is sent the file's text, and makes the model again.
        model.pickle_as(model_in_source, file, source, model.name)
    if not found:
        raise UserError(f"{file} makes no model. End it with a line such as: model = analysis.Model(...)")
    return found


def model_in_source(file: str, source: str, name: str) -> Model:
    return models_in_source(file, source)[name]


def models_named(name: str | Model, folder: Path) -> list[Model]:
    """A built-in model, or one of a file's, or all of a file's."""
    match = OWN_FILE.fullmatch(name) if isinstance(name, str) else None
    if not match:
        return [get_model(name)]
    file = folder / match["file"]
    found = models_in_source(file.name, read_text(file))
    wanted = match["model"]
    if wanted and wanted not in found:
        raise UserError(f"{file} has no model called {wanted}. {suggest(wanted, found)}")
    return [found[wanted]] if wanted else list(found.values())


def load_model(name: str | PathLike[str] | Model, *, folder: str | PathLike[str] = ".") -> Model:
    """Run a Python file, and take the model that it makes. A built-in model's name does as well.

    Args:
        name: "FILE.py", or "FILE.py:MODEL" where the file makes several.
        folder: The folder from which the file is named.
    """
    models = models_named(name if isinstance(name, Model) else str(name), Path(folder))
    if len(models) > 1:
        names = [model.name for model in models]
        raise UserError(f"{name} makes the models {listed(names)}. Name one, as in {name}:{names[0]}.")
    return models[0]


def with_files_run(names: Iterable[str | Model], folder: Path) -> list[str | Model]:
    """A list of models, in which each file has given way to those that it makes."""
    models: list[str | Model] = []
    for name in names:
        is_file = isinstance(name, str) and OWN_FILE.fullmatch(name)
        models += models_named(name, folder) if is_file else [name]
    return models
