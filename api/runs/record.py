"""What a summary says of how its run was made."""

import shlex
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from os import PathLike
from platform import python_version
from typing import Any

import numpy as np

from hyperprior.inference.records.run import Header, ModelRecord, RunRecord
from hyperprior.options import Options, as_list, flag, options_of, spell_tolerances
from hyperprior.runs.storage import FORMAT
from hyperprior.tables.define import Definition

_PACKAGES = ("hyperprior", "pymc", "pytensor", "arviz", "nutpie", "numba", "numpy", "scipy")


def header(job: str, arguments: Sequence[str], options: Options, spelt: Mapping[str, Sequence[Any]]) -> Header:
    line = command(job, arguments, options, spelt)
    return Header(format=FORMAT, job=job, command=line, seed=options.seed, versions=_versions())


def preamble(job: str, definition: Definition, options: Options) -> RunRecord:
    """A run's record before anything is found."""
    data, problem = definition.data, definition.problem
    hidden = ",".join(map(str, problem.network.hidden)) or "0"
    # The model is spelt out, in case a default changes.
    spelt: dict[str, Sequence[Any]] = {
        "target": data.targets,
        "hidden": [hidden],
        "alpha": [problem.alpha],
        "beta": [] if data.classes else [problem.beta],
        "likelihood": [problem.likelihood],
    }
    model = ModelRecord(
        **vars(definition.encoding),
        left_out=definition.left_out,
        inputs=data.inputs,
        targets=data.targets,
        hidden=problem.network.hidden,
        groups=problem.network.groups,
        weights=problem.network.n_weights,
        alpha=str(problem.alpha),
        beta=None if data.classes else str(problem.beta),
        standardize=bool(options.standardize),
        likelihood=str(problem.likelihood),
        classes=data.classes or None,
        activation=problem.network.activation.name,
        transform=data.y_scale.transform,
    )
    return RunRecord(
        **vars(header(job, [definition.source or "DATA.csv"], options, spelt)),
        data=definition.source,
        rows_used=len(data.y),
        rows_dropped=definition.rows_dropped,
        model=model,
        notes=definition.notes,
        far_values=definition.far_values,
        lines=definition.lines,
        approximations={},
    )


@cache
def _versions() -> dict[str, str]:
    return {"python": python_version(), **{name: version(name) for name in _PACKAGES}}


def path_or(table: Any, stand_in: str) -> str:
    return str(table) if isinstance(table, str | PathLike) else stand_in


def command(job: str, arguments: Sequence[str], options: Options, spelt: Mapping[str, Sequence[Any]]) -> str:
    """The command that repeats a run: each option that is in `spelt` or is not its default."""
    spelt = {
        "test": [] if options.test is None else [path_or(options.test, "TEST.csv")],
        "tolerance": spell_tolerances(options.tolerance),
        "weights": [] if options.weights is None else [options.weights if np.isscalar(options.weights) else "COL"],
        "method": [options.method],
        "seed": [options.seed],
        "cores": [],
        "scheduler": [],
        "missing": as_list(options.missing),
        "categorical": as_list(options.categorical),
        **spelt,
    }
    words = ["hyperprior", job, *arguments]
    for option in options_of(job):
        value = getattr(options, option.name)
        if option.name not in spelt:
            spelt[option.name] = [] if value is None or np.array_equal(value, option.default) else [value]
        for each in spelt[option.name]:
            text = ",".join(map(str, np.ravel(each)))
            if isinstance(option.default, bool):
                words.append(flag(option))
            else:  # A value such as -1e30 would pass for an option.
                words += [f"{flag(option)}={text}"] if text.startswith("-") else [flag(option), text]
    return shlex.join(words)
