"""The `compare` job and its result."""

import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hyperprior.inference.compilation import compile_sampling
from hyperprior.inference.plain import Summary, plain
from hyperprior.inference.records.run import Header, read_record
from hyperprior.inference.run import Run
from hyperprior.inference.selection.model_terms import ModelTerms, model_terms
from hyperprior.inference.selection.standings import rank
from hyperprior.inference.sweep import Store, sweep
from hyperprior.inference.workers import Workers, available_cores
from hyperprior.jobs.cost import Cost, of_job
from hyperprior.jobs.pipeline import Pipeline
from hyperprior.models.data import Data
from hyperprior.models.errors import HyperpriorWarning, InputError
from hyperprior.models.types import Floats
from hyperprior.options import VARIED, Options, read_options
from hyperprior.reports.model_names import identifiers, labelled
from hyperprior.reports.paper.effects import averaged_slope_table
from hyperprior.runs import storage
from hyperprior.runs.checkpoints import Checkpoints
from hyperprior.runs.export import Exportable
from hyperprior.runs.prediction import NEGLIGIBLE, UNCERTIFIED, predict
from hyperprior.runs.result import Result
from hyperprior.runs.saved import SummaryOnly
from hyperprior.tables.define import Definition, choose_columns, define
from hyperprior.tables.targets import wants_classes
from hyperprior.tables.training import load_table

if TYPE_CHECKING:
    from hyperprior.reports.figures.style import Picture

MAX_MODELS = 64
_UNSURE_WEIGHTS = "Some evidences are not certified, so the weights of the models in this average may be wrong."
_MEASURED = 99  # More stages than any pipeline has.


class Comparison(SummaryOnly, Exportable):
    """Several models of the same data, ranked. `results` holds each one's own run, in the order given."""

    def __init__(self, summary: Summary, results: list[Result]) -> None:
        super().__init__(summary)
        self.results = results

    def predict(
        self, X: Any, method: str | None = None, level: float | None = 0.95, function: bool = False, **reading: Any
    ) -> pd.DataFrame:
        """As `Result.predict`, averaged over the models by their probabilities."""
        shares = np.array([model["probability"] for model in self.summary["models"]])
        if self._unsure_weights:
            warnings.warn(_UNSURE_WEIGHTS, HyperpriorWarning, stacklevel=2)
        return predict([result._run for result in self.results], shares, X, method, level, function, **reading)

    def effects(self, method: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """As `Result.effects`, averaged over the models by probability. An input that a model lacks counts 0."""
        table = self._averaged_effects(method, level)
        self._warn()
        return table

    def _averaged_effects(self, method: str | None = None, level: float = 0.95) -> pd.DataFrame:
        shares = np.array([model["probability"] for model in self.summary["models"]])
        kept = np.flatnonzero(shares > NEGLIGIBLE)
        return averaged_slope_table([self.results[i]._effects_by(method) for i in kept], shares[kept], level)

    @property
    def _unsure_weights(self) -> bool:
        models = self.summary["models"]
        return self.summary["checked"] and not all(model["log_evidence"]["certified"] for model in models)

    @property
    def _doubt(self) -> str | None:
        unsure_draws = any(result._doubt for result in self.results)
        return " ".join([_UNSURE_WEIGHTS] * self._unsure_weights + [UNCERTIFIED] * unsure_draws) or None

    def _draw(self) -> "list[Picture]":
        from hyperprior.reports.figures import models, style

        with style.house_style(self.summary["models"]):
            own = [picture for pictures in models.pictures(labelled(self.summary)).values() for picture in pictures]
        best = self.results[self.summary["best"]]._draw_effects()
        return own + [replace(picture, title=f"Best model: {picture.title}") for picture in best]

    def _tabulate(self) -> dict[str, pd.DataFrame]:
        from hyperprior.reports.paper.tables import of_comparison

        tables = of_comparison(labelled(self.summary))
        with suppress(InputError):  # The models read a column in different ways.
            tables["effects"] = self._averaged_effects().assign(**{"certified": False} if self._doubt else {})
        return tables

    def _texts(self) -> dict[str, str]:
        from hyperprior.reports.paper.methods import of_comparison

        return {"methods.md": of_comparison(labelled(self.summary))}

    def _repr_html_(self) -> str:
        from hyperprior.reports.notebook import of_comparison

        return of_comparison(self.summary)

    def _write_numbers(self, folder: Path) -> None:
        for number, result in enumerate(self.results, start=1):
            result._write_numbers(storage.model_folder(folder, number))
        super()._write_numbers(folder)

    def _render(self) -> str:
        from hyperprior.reports.page import render_comparison

        return render_comparison(self.summary)


@dataclass(frozen=True)
class Candidate:
    definition: Definition
    options: Options

    def cost(self) -> Cost:
        return of_job("fit" if self.options.fast else "check", self.definition.problem, self.options)


def split_options(keywords: dict[str, Any]) -> tuple[Options, dict[str, list[Any]]]:
    """The options that all candidates share, and the values of each one that varies."""
    varied = {}
    for name in VARIED:
        if (value := keywords.get(name)) is not None:
            varied[name] = list(value) if isinstance(value, list | tuple | range | np.ndarray) else [value]
    return read_options("compare", {name: value for name, value in keywords.items() if name not in VARIED}), varied


def candidates(X: Any, y: Any, shared: Options, varied: dict[str, list[Any]]) -> list[Candidate]:
    """Every combination, on the rows that all of them can use. A repeated model gets the next seed."""
    count = prod(map(len, varied.values()))
    if not 2 <= count <= MAX_MODELS:
        raise InputError(
            f"There must be 2 to {MAX_MODELS} models to compare, not {count}. Give several values of "
            f"{', '.join(VARIED[:-1])} or {VARIED[-1]}, such as --hidden 0 --hidden 4."
        )
    choices = [
        replace(shared, explain=False, **dict(zip(varied, values, strict=True))) for values in product(*varied.values())
    ]
    if len({wants_classes(options.likelihood) for options in choices} - {None}) > 1:
        raise InputError(
            "The evidence of classes is a probability, and that of numbers a density. They do not compare."
        )
    table = load_table(X, y, choices[0])
    needed = [name for options in choices for name in choose_columns(table, options)[0]]
    found, seen = [], Counter[Any]()
    for options in choices:
        definition = define(table, options, needed)
        problem = definition.problem
        if not problem.proper:
            raise InputError("An improper hyperprior has no evidence to compare. Give it a cut-off, such as flat:1e6.")
        if not problem.network.hidden and options.activation != choices[0].activation:
            continue  # A linear model has no activation to vary.
        model = problem.network, problem.alpha, problem.beta, problem.likelihood, definition.data.y_scale.transform
        found.append(Candidate(definition, replace(options, seed=shared.seed + seen[model])))
        seen[model] += 1
    return found


def check_comparable(runs: Sequence[Run], checked: bool) -> None:
    if len(runs) < 2:
        raise InputError("At least 2 runs are needed for a comparison.")
    first = runs[0].data
    for number, run in enumerate(runs, start=1):
        if run.data.targets != first.targets:
            raise InputError(
                f"Run {number} predicts {', '.join(run.data.targets)}, and run 1 {', '.join(first.targets)}."
            )
        shared = [name for name in run.data.inputs if name in first.inputs]
        same = (
            run.data.classes == first.classes
            and np.array_equal(run.data.y, first.y)
            and all(
                np.array_equal(run.data.x[:, run.data.inputs.index(name)], first.x[:, first.inputs.index(name)])
                for name in shared
            )
        )
        if not same:
            raise InputError(
                f"Runs 1 and {number} were fitted to different data, so their evidences cannot be compared."
            )
        mackay, reference = run.record.approximations.get("evidence"), run.record.reference
        if not (mackay and mackay.log_evidence) or (checked and not (reference and reference.log_evidence)):
            raise InputError(f"Run {number} has no log evidence. Make it with `check`; with --fast, `fit` will do.")


def prior_probabilities(options: Options, count: int) -> Floats:
    odds = np.ones(count) if options.prior_odds is None else _positive("prior_odds", options.prior_odds)
    if len(odds) != count:
        raise InputError(f"prior_odds has {len(odds)} numbers, but there are {count} models.")
    return odds / odds.sum()


def data_precision(options: Options, data: Data) -> Floats:
    if data.classes:  # They are sent exactly.
        return np.ones(1)
    y = data.y
    precision = y.std(0) / 1000 if options.precision is None else _positive("precision", options.precision)
    if len(precision) not in (1, y.shape[1]):
        raise InputError(f"precision needs one number, or one for each of the {y.shape[1]} targets.")
    return np.broadcast_to(np.where(precision > 0, precision, 1e-3), y.shape[1])


def _positive(name: str, given: Any) -> Floats:
    try:
        values = np.array(given.split(",") if isinstance(given, str) else np.ravel(given), float)
    except ValueError:
        values = np.array([np.nan])
    if not ((values > 0) & (values < np.inf)).all():
        raise InputError(f"{name} must be positive numbers, such as 1,1,2; not {given!r}.")
    return values


def run_comparison(
    models: Sequence[Candidate | Run], options: Options, header: Header, workers: Workers, kept: Checkpoints
) -> Comparison:
    """Fit each model that is not yet a run, measure them all, and rank them."""
    checked = not options.fast
    workers.progress("Loading the kernels (the first run compiles them)", None)
    if checked and not workers.scheduler:
        compile_sampling()
    # A remote worker has its own cores, and no sight of this disk.
    spare = 1 if workers.scheduler else (workers.cores or available_cores()) // len(models)
    own, stages = replace(workers.alone(), cores=max(1, spare)), Checkpoints() if workers.scheduler else kept
    named = {f"model-{number}": model for number, model in enumerate(models, start=1)}

    def size(name: str) -> int:
        model = named[name]
        return (model.definition if isinstance(model, Candidate) else model).problem.network.n_weights

    def find(name: str) -> tuple[Run, ModelTerms] | None:
        found, terms = kept.find(name), kept.values.find(name)
        return (found[0], read_record(terms, ModelTerms)) if found and terms else None

    def keep(name: str, measured: tuple[Run, ModelTerms]) -> None:
        kept.keep(name, measured[0], _MEASURED)
        kept.values.keep(name, plain(measured[1]))

    jobs = {name: (named[name], checked, own, stages, name) for name in sorted(named, key=size, reverse=True)}
    finished = sweep(f"Fitting {len(models)} models", _measure, jobs, Store(find, keep), workers, in_threads=True)
    runs, terms = zip(*(finished[name] for name in named), strict=True)

    first, precision = runs[0], data_precision(options, runs[0].data)
    log_cell = len(first.data.y) * np.log(precision).sum()
    standings = plain(rank(terms, prior_probabilities(options, len(runs)), log_cell, checked))
    described = zip(identifiers([run.summary["model"] for run in runs]), runs, standings["models"], strict=True)
    about = {
        "checked": checked,
        **{key: first.summary[key] for key in ("data", "rows_used", "rows_dropped")},
        "notes": list(dict.fromkeys(note for run in runs for note in run.record.notes or ())),
        "targets": first.data.targets,
        "precision": dict(zip(first.data.targets, precision, strict=True)),
        "models": [{"name": name, **run.summary["model"], **standing} for name, run, standing in described],
    }
    return Comparison(plain(header) | standings | plain(about), [Result(run) for run in runs])


def _measure(
    model: Candidate | Run, checked: bool, workers: Workers, kept: Checkpoints, name: str
) -> tuple[Run, ModelTerms]:
    if isinstance(model, Candidate):
        fitting = replace(workers, seed=model.options.seed)
        model = Pipeline("check" if checked else "fit", model.definition, model.options, fitting, kept, name).finish()
    return model, model_terms(model, checked, workers)
