"""`check`, `sample`, `fit`, `compare` and `validate`, for PyMC models of the user's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from scipy.special import logit
from threadpoolctl import threadpool_limits

from hyperprior.inference.approximations.supplied import LEAST_DRAWS, checked_array
from hyperprior.inference.diagnosis.verdicts import TOLERANCES
from hyperprior.inference.hierarchical.outcomes import HierarchyJudge, Outcomes
from hyperprior.inference.hierarchical.records import KIND, MethodRecord, RunRecord
from hyperprior.inference.plain import Summary, plain
from hyperprior.inference.records.run import Header
from hyperprior.inference.sampling.attempt import Budget
from hyperprior.inference.selection import ranking
from hyperprior.inference.workers import Workers
from hyperprior.jobs import pymc_source
from hyperprior.jobs.compare import prior_probabilities
from hyperprior.jobs.validate import NAME
from hyperprior.models.errors import InputError
from hyperprior.models.pymc.entries import at_probes
from hyperprior.options import Options, read_tolerances
from hyperprior.runs.prediction import UNCERTIFIED
from hyperprior.runs.pymc_results import ModelComparison, ModelResult, judged_groups, tree_of, with_summary
from hyperprior.runs.record import header, path_or

if TYPE_CHECKING:
    from hyperprior.models.pymc.translation import Translation

_POTENTIALS = (
    "The potentials ({}) count as likelihood. If one is a prior or a constraint, the log evidence lacks its "
    "normalising constant. Predictions ignore them."
)


def _methods(model: "Translation") -> list[str]:
    """Those that differ from each other for this model."""
    if not model.hyperparameters:
        return ["evidence"]
    return ["evidence", "exact", "averaged", "map"] if model.latent else ["evidence", "averaged"]


@dataclass(frozen=True)
class ModelJob:
    """A job that has been found possible, and has not begun."""

    model: "Translation"
    start: RunRecord
    options: Options

    @classmethod
    def of(cls, job: str, given: Any, model: Any, options: Options) -> "ModelJob":
        translation = pymc_source.translated(model, options)
        description = pymc_source.describe(translation, options)
        if job == "fit" and options.method not in _methods(translation):
            raise InputError(f"For this model, method must be one of {', '.join(_methods(translation))}.")
        notes = [description.no_evidence] if description.no_evidence and job != "sample" else []
        notes += [_POTENTIALS.format(", ".join(description.potentials))] if description.potentials else []
        spelt = {"hyperparameters": description.hyperparameters or [""], "variables": description.variables}
        start = RunRecord(
            **vars(header(job, [path_or(given, "model.py")], options, spelt)),
            data=path_or(given, "") or None,
            model=description,
            notes=tuple(notes),
            approximations={},
        )
        return cls(translation, start, options)

    def run(self, workers: Workers) -> ModelResult:
        from hyperprior.inference.hierarchical.diagnosis import Diagnosis

        options, job = self.options, self.start.job
        found = Diagnosis(self.model, self.start, options.restarts, workers)
        methods = [name for name in _methods(self.model) if options.explain or name != "averaged"]
        with threadpool_limits(1):
            workers.progress("Compiling the model (the first run compiles the samplers too)", None)
            self.model.function  # noqa: B018
            if job != "fit":
                found.sample(
                    Budget(options.chains, options.draws, options.max_draws), job == "check" and options.log_evidence
                )
            if job == "fit":
                found.approximate([options.method])
            elif job == "check":
                found.approximate([*methods, *["advi"] * options.advi])
                found.judge(TOLERANCES | read_tolerances(options.tolerance), options.explain)
        if found.record.reference and not found.record.reference.certified:
            found.record = replace(found.record, notes=(*found.record.notes, UNCERTIFIED))
        return ModelResult(tree_of(found), self.model)


def refuse_incomparable(summaries: Sequence[Summary], options: Options) -> None:
    if len(summaries) < 2:
        raise InputError("At least 2 models are needed for a comparison.")
    prior_probabilities(options, len(summaries))
    first = summaries[0]["model"]
    for number, model in enumerate((summary["model"] for summary in summaries), start=1):
        if model["no_evidence"]:
            raise InputError(f"Model {number} cannot be compared. {model['no_evidence']}")
        if model["potentials"]:
            raise InputError(
                f"Model {number} has a potential, {model['potentials'][0]}, whose normalising constant is unknown. "
                "Write it as a distribution, or check each model and compare the log evidences yourself."
            )
        if model["observed_digest"] != first["observed_digest"]:
            raise InputError(f"Models 1 and {number} observe different data, so their evidences cannot be compared.")
        if model["discrete"] != first["discrete"]:
            raise InputError(
                "The evidence of counts is a probability, and that of numbers a density. They do not compare."
            )


def rank(results: list[ModelResult], heading: Header, options: Options) -> ModelComparison:
    checked, prior, models = not options.fast, prior_probabilities(options, len(results)), list[Summary]()
    for number, summary in enumerate((result.summary for result in results), start=1):
        laplace = summary["approximations"].get("evidence", {}).get("log_evidence", {}).get("value")
        truth = summary.get("reference", {}).get("log_evidence")
        if (truth if checked else laplace) is None:
            raise InputError(
                f"Model {number} has no {'true' if checked else 'Laplace'} log evidence. `check` gives the true one."
            )
        evidence = truth if checked else {"value": laplace, "se": None, "certified": False}
        free = ", ".join(summary["model"]["hyperparameters"] + summary["model"]["latent"])
        name = f"{number}: {summary['data'] or free}"
        models.append({"name": name, "log_evidence": evidence, "laplace": {"value": laplace}})
    values, errors = (np.array([model["log_evidence"][key] or 0.0 for model in models]) for key in ("value", "se"))
    p, p_se = ranking.probabilities(values, errors, prior)
    best, *rest = order = np.argsort(-(values + np.log(prior)), kind="stable").tolist()
    for i, model in enumerate(models):
        model |= {"rank": order.index(i) + 1, "prior": prior[i], "probability": p[i]}
        model["probability_se"] = p_se[i] if checked else None
    factors = [
        plain(
            ranking.bayes_factor(
                values[best] - values[i], float(np.hypot(errors[best], errors[i])) if checked else None
            )
        )
        | {"better": best, "worse": i}
        for i in rest
    ]
    by_laplace = np.array([model["laplace"]["value"] for model in models], float) + np.log(prior)
    laplace_best = None if np.isnan(by_laplace).any() else int(by_laplace.argmax())
    ranked = {"models": models, "best": best, "laplace_best": laplace_best, "bayes_factors": factors}
    return ModelComparison(plain(heading) | plain({"kind": KIND, "checked": checked, **ranked}), results)


def validate(result: ModelResult, given: Any, command: str, options: Options) -> ModelResult:
    """`given` holds draws: a DataTree, or a mapping from the variables' names to arrays that begin with the draw."""
    summary = result.summary
    if "reference" not in summary:
        raise InputError("This run has no reference to judge against. Make one with `sample` or `check`.")
    workers, reference = Workers(summary["seed"], options.cores), result._outcomes()["reference"]
    yours: Any = _supplied(result, given, workers.rng(NAME))
    with threadpool_limits(1):
        tolerances = TOLERANCES | read_tolerances(options.tolerance)
        verdicts, measures = HierarchyJudge(reference, summary["reference"]["certified"], workers, tolerances).verdicts(
            yours
        )
    if not verdicts:
        raise InputError("These draws answer no question. Give the hyperparameters, or a posterior_predictive group.")
    means = {name: values.mean() for name, values in yours.h.items()}
    found = plain(MethodRecord(unconstrained=means, verdicts=verdicts, measures=measures))
    judged = {key: value for key, value in summary.items() if key != "sensitivity"} | {
        "job": "validate",
        "command": summary["command"].splitlines()[0] + "\n" + command,
        "approximations": {NAME: found},
        "verdicts": found["verdicts"],
        "measures": found["measures"],
    }
    groups = {
        node.path[1:]: node.to_dataset()
        for node in result.idata.descendants
        if not set(node.path.split("/")[1:3]) & set(summary["approximations"])
    }
    return ModelResult(with_summary(groups | judged_groups(NAME, yours), judged), result._model)


def _supplied(result: ModelResult, given: Any, rng: np.random.Generator) -> Outcomes:
    """With the model at hand its free variables are enough. Without it, only what the draws hold can be judged."""
    drawn, model, description = _draws_in(result, given), result._model, result.summary["model"]
    if model and set(model.places) <= set(drawn):
        from hyperprior.inference.hierarchical.reading import read

        if not np.isfinite(points := model.points_of(drawn)).all():
            raise InputError("Some of the draws lie outside the support of their priors.")
        return read(model, points, rng)[1]

    h, forward = dict[str, Any](), {None: np.positive, "log": np.log, "logodds": logit}
    for name, coordinates in description["coordinates"].items():
        if name in drawn and (transform := description["transforms"][name]) in forward:
            with np.errstate(all="ignore"):
                values = forward[transform](drawn[name]).reshape(1, len(drawn[name]), -1)
            if not np.isfinite(values).all():
                raise InputError(f"Some draws of {name} lie outside the support of its prior.")
            h |= {coordinate: values[..., j, None] for j, coordinate in enumerate(coordinates)}
    y, named = (
        {name: at_probes(drawn[name][None], 2) for name in description[key] if name in drawn}
        for key in ("observed", "variables")
    )
    return Outcomes(h, y, {}, named)


def _draws_in(result: ModelResult, given: Any) -> dict[str, Any]:
    """Each array that the run knows by name, with its shape checked, as (draw, ...)."""
    tree = result.idata
    observed = tree["observed_data"].data_vars if "observed_data" in tree else {}
    shapes = {name: values.shape[2:] for name, values in tree["posterior"].data_vars.items()}
    shapes |= {name: values.shape for name, values in observed.items()}
    if isinstance(given, xr.DataTree):
        for name, values in given["observed_data"].data_vars.items() if "observed_data" in given else ():
            if name in observed and not (values.shape == shapes[name] and np.allclose(values, observed[name])):
                raise InputError(f"The DataTree's observed {name} is not this run's: it was fitted to other data.")
        groups = [given[name].data_vars for name in ("posterior_predictive", "posterior") if name in given]
        given = {name: values for group in groups for name, values in group.items()}
        given = {
            name: np.concatenate(values.transpose(*("chain", "draw"), ...).values) for name, values in given.items()
        }
    if not isinstance(given, Mapping) or not set(given) & set(shapes):
        raise InputError(
            "For a PyMC model, give draws of its variables: a DataTree or its .nc file, or a dict or .npz file of "
            f"arrays that begin with the draw. It has {', '.join(map(str, shapes))}."
        )
    drawn = {
        str(name): checked_array(str(name), given[name], (-1, *shape), "the draw, and then the variable's own shape")
        for name, shape in shapes.items()
        if name in given
    }
    if (fewest := min(map(len, drawn.values()))) < LEAST_DRAWS:
        raise InputError(f"There are {fewest} draws; at least {LEAST_DRAWS} are needed.")
    return {name: values[:fewest] for name, values in drawn.items()}
