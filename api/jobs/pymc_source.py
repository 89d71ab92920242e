"""Taking a user's PyMC model from an object or a file, and describing it. Importing this does not import PyMC."""

import contextlib
import hashlib
import re
import runpy
import sys
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hyperprior.inference.hierarchical.records import Description
from hyperprior.jobs.pytensor_cache import provide_pytensor_cache
from hyperprior.models.errors import InputError
from hyperprior.options import Columns, Curvature, Net, Options, OwnModel, Reading, Sampler, TestRows, as_list
from hyperprior.tables.define import Definition

if TYPE_CHECKING:
    import pymc as pm

    from hyperprior.models.pymc.translation import Translation

_FILE = re.compile(r"(.*\.py)(?::(\w+))?", re.DOTALL)
_ORIGIN = "_hyperprior_origin"


def is_model(given: Any) -> bool:
    if isinstance(given, str | PathLike):
        return bool(_FILE.fullmatch(str(given)))
    return "pymc" in sys.modules and isinstance(given, sys.modules["pymc"].Model)


def opened(given: Any) -> "pm.Model":
    """A file is run, as an import would run it. What it prints goes to standard error, which leaves --json whole."""
    if not (isinstance(given, str | PathLike) and (spelt := _FILE.fullmatch(str(given)))):
        return given
    path, name = Path(spelt[1]), spelt[2] or "model"
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    provide_pytensor_cache()
    import pymc as pm

    sys.path.insert(0, folder := str(path.resolve().parent))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            found = runpy.run_path(str(path), run_name=path.stem)
    except (Exception, SystemExit) as error:
        raise InputError(f"Running {path} failed with {error!r}.") from error
    finally:
        sys.path.remove(folder)
    if not isinstance(found.get(name), pm.Model):
        others = [key for key, value in found.items() if isinstance(value, pm.Model)]
        remedy = f"Name one that it has, as in {path}:{others[0]}." if others else "Write `with pm.Model() as model:`."
        raise InputError(f"{path} has no PyMC model named {name}. {remedy}")
    return found[name]


def _given(options: Options, *groups: Any) -> list[str]:
    differing = [own for group in groups for own in fields(group) if getattr(options, own.name) is not own.default]
    return [own.name for own in differing if own.default is None or getattr(options, own.name) != own.default]


def refuse_other_options(options: Options, for_model: bool, y: Any = None) -> None:
    if not for_model and (given := _given(options, OwnModel)):
        raise InputError(f"{given[0]} is an option for a PyMC model of your own, not for a table.")
    if for_model and (given := ["y"] * (y is not None) + _given(options, Columns, Reading, Net, TestRows)):
        raise InputError(f"{given[0]} is for a table and a net. A PyMC model holds its own data and assumptions.")


@dataclass(frozen=True)
class Origin:
    """What `build_model` made a model from."""

    definition: Definition
    keywords: dict[str, Any]
    state: tuple[Any, ...]


def _state(model: "pm.Model") -> tuple[Any, ...]:
    data = [each.get_value().tobytes() for each in model.data_vars]
    return (*map(id, model.named_vars.values()), *map(id, model.rvs_to_transforms.values()), *data)


def note_origin(model: "pm.Model", definition: Definition, keywords: dict[str, Any]) -> "pm.Model":
    setattr(model, _ORIGIN, Origin(definition, keywords, _state(model)))
    return model


def unchanged_net(model: "pm.Model", options: Options) -> Origin | None:
    """A net that nothing was done to is checked as a net, whose symmetries and linearisation are known."""
    origin = vars(model).get(_ORIGIN)
    return origin if origin and origin.state == _state(model) and not _given(options, OwnModel) else None


def translated(model: "pm.Model", options: Options) -> "Translation":
    from hyperprior.models.pymc.translation import Translation

    def names(given: Any) -> list[str]:
        whole = [[each] if each in model.named_vars else each.split(",") for each in as_list(_by_name(given))]
        return [name.strip() for each in whole for name in each if name.strip()]

    if given := _given(options, Curvature, Sampler):
        raise InputError(f"{given[0]} is an option for nets, not for a PyMC model of your own.")
    hyperparameters = None if options.hyperparameters is None else names(options.hyperparameters)
    return Translation(model, hyperparameters, names(options.variables))


def _by_name(given: Any) -> Any:
    several = given if isinstance(given, list | tuple | set) else [given] * (given is not None)
    return [getattr(each, "name", each) for each in several]


def describe(model: "Translation", options: Options) -> Description:
    from hyperprior.models.pymc.roles import transform_name
    from hyperprior.models.pymc.screening import why_no_evidence

    # Neither the names of the observed variables nor how the values are shared between them changes an evidence.
    values = np.sort(np.concatenate([np.empty(0), *(each.ravel() for each in model.observed.values())])) + 0.0
    return Description(
        hyperparameters=[each.name for each in model.hyperparameters],
        worked_out=options.hyperparameters is None,
        latent=[each.name for each in model.latent],
        latent_size=model.n_latent,
        observed={name: each.size for name, each in model.observed.items()},
        observed_digest=hashlib.sha256(values.tobytes()).hexdigest()[:16],
        discrete=sum(each.size for each in model.observed.values() if each.dtype.kind != "f"),
        potentials=[each.name for each in model.model.potentials],
        variables=model.named,
        coordinates={each.name: model.coordinate_names([each]) for each in model.hyperparameters},
        transforms={each.name: transform_name(model.model, each) for each in model.hyperparameters},
        equations=model.equations,
        no_evidence=why_no_evidence(model.model),
    )
