"""A run as an ArviZ DataTree, and back. `docs/run-folder.md` describes the groups."""

import json
from itertools import count, takewhile
from typing import Any

import numpy as np
import xarray as xr

from hyperprior.inference.approximations.linearised import GaussianMixture
from hyperprior.inference.approximations.supplied import Tabulated
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.ensemble import Ensemble
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.inference.posterior.predictive import Approximation
from hyperprior.inference.posterior.probes import Probes
from hyperprior.inference.records.run import RunRecord, read_record
from hyperprior.inference.run import Run
from hyperprior.models.activations import ACTIVATIONS
from hyperprior.models.data import Data, Scale
from hyperprior.models.defaults import NO_BETA
from hyperprior.models.hyperpriors import as_hyperprior
from hyperprior.models.likelihoods.spelling import as_likelihood
from hyperprior.models.network import Network
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats
from hyperprior.runs.derived import SAMPLE, derived_groups, readable, stored_groups
from hyperprior.runs.prediction import UNCERTIFIED


def to_tree(run: Run, derived: bool = True) -> xr.DataTree:
    """What `posterior.nc` holds. Groups that follow from the draws are left out if large, or unless `derived`."""
    data, draws = run.data, run.draws
    groups: dict[str, dict[str, Any]] = {
        "observed_data": {"y": (("row", "target"), data.y)},
        "constant_data": {
            "x": (("row", "input"), data.x),
            "x_centre": ("input", data.x_scale.centre),
            "x_spread": ("input", data.x_scale.spread),
            "y_centre": ("target", data.y_scale.centre),
            "y_spread": ("target", data.y_scale.spread),
        },
        "probes": {
            "among": (("probe_among", "input"), run.probes.among),
            "outside": (("probe_outside", "input"), run.probes.outside),
        },
    }
    if data.test_x is not None:
        groups["predictions_constant_data"] = {"x": (("row", "input"), data.test_x)}
        if data.test_y is not None:
            groups["predictions_constant_data"]["y"] = (("row", "target"), data.test_y)
    for group, weights in (("constant_data", data.row_weights), ("predictions_constant_data", data.test_weights)):
        if weights is not None:
            groups[group]["row_weight"] = ("row", weights)
    groups |= {name: _method_group(method, run.problem) for name, method in run.approximations.items()}
    if draws:
        alphas, statistics = run.problem.n_groups, {name: (SAMPLE, values) for name, values in draws.statistics.items()}
        sums = {"W": ((*SAMPLE, "group"), draws.squares[..., :alphas])}
        if run.problem.noisy_targets:
            sums["chi2"] = (*SAMPLE, "target"), draws.squares[..., alphas:]
        sampled: dict[str, dict[str, Any]] = {
            "posterior": _method_group(draws, run.problem) | sums,
            "sample_stats": statistics,
        }
        groups = sampled | (stored_groups(draws, data) if derived else {}) | groups
    if run.ensemble and run.ensemble.regions != (draws,):
        for k, (region, *ends) in enumerate(
            zip(run.ensemble.regions, run.ensemble.low, run.ensemble.high, strict=True)
        ):
            groups[f"region_{k}"] = _method_group(region, run.problem) | {"log_weight": ("end", ends)}
    tree = xr.DataTree.from_dict({name: _labelled(variables, run) for name, variables in groups.items()})
    tree.attrs["summary"] = json.dumps(run.summary)
    return _flagged(tree, run)


def _flagged(tree: xr.DataTree, run: Run) -> xr.DataTree:
    for name in ("posterior", "predictions", "posterior_predictive"):
        if run.ensemble and name in tree:
            tree[name].attrs["warning"] = UNCERTIFIED
    return tree


def to_idata(run: Run) -> xr.DataTree:
    """The tree with every group that follows from the draws."""
    tree = to_tree(run, derived=False)
    if run.draws:
        for name, variables in derived_groups(run.draws, run.data, run.record.seed).items():
            tree[name] = _labelled(variables, run)
    return _flagged(readable(tree, run.problem, run.data), run)


def _method_group(method: Approximation, problem: Problem) -> dict[str, Any]:
    def parameters(dims: tuple[str, ...], w: Floats, h: Floats) -> dict[str, Any]:
        alpha, beta = np.split(h, [problem.n_groups], axis=-1)
        noise = {"beta": ((*dims, "target"), beta)} if problem.noisy_targets else {}
        return {"alpha": ((*dims, "group"), alpha), **noise, "w": ((*dims, "weight"), w)}

    match method:
        case Gaussian():
            return parameters((), method.w, method.h) | {"covariance_root": (("direction", "weight"), method.root)}
        case GaussianMixture():
            return parameters(("component",), method.centres, method.precisions) | {
                "share": ("component", method.weights)
            }
        case Draws():
            return parameters(SAMPLE, method.w, method.precisions)
        case Tabulated():
            first, last = "draw" if method.sampled else "statistic", "class" if method.of_classes else "target"
            return {"x": (("row", "input"), method.x), "values": ((first, "row", last), method.values)}
    raise TypeError(f"No way to save a {type(method).__name__} is defined.")


def _labelled(variables: dict[str, Any], run: Run) -> xr.Dataset:
    data = run.data
    labels = {
        "group": run.problem.network.group_names,
        "target": data.targets,
        "input": data.inputs,
        "class": data.classes,
    }
    dataset = xr.Dataset(variables)
    coords = {
        dim: list(labels[str(dim)]) if dim in labels else np.arange(size) + (dim == "row")
        for dim, size in dataset.sizes.items()
        if dim not in dataset.coords
    }
    return dataset.assign_coords(coords)


def from_tree(tree: xr.DataTree) -> Run:
    record = read_record(json.loads(tree.attrs["summary"]), RunRecord)
    model = record.model

    def read(path: str) -> Any:
        group, name = path.split("/")
        return np.ascontiguousarray(tree[path].values) if group in tree and name in tree[group] else None

    def precisions(group: str) -> Any:
        return np.concatenate([read(f"{group}/{name}") for name in ("alpha", "beta") if name in tree[group]], axis=-1)

    likelihood, classes = as_likelihood(model.likelihood or "gaussian", model.classes or ()), model.classes or ()
    activation = ACTIVATIONS[model.activation or "tanh"]
    network = Network(model.inputs, model.hidden, likelihood.outputs(model.targets), model.groups, activation)
    x_scale = Scale(read("constant_data/x_centre"), read("constant_data/x_spread"))
    y_scale = Scale(read("constant_data/y_centre"), read("constant_data/y_spread"), model.transform)
    weights = read("constant_data/row_weight"), read("predictions_constant_data/row_weight")
    x, y = read("constant_data/x"), read("observed_data/y")
    test = read("predictions_constant_data/x"), read("predictions_constant_data/y")
    data = Data(network.inputs, model.targets, x, y, x_scale, y_scale, *test, classes, *weights)
    priors = as_hyperprior(model.alpha), as_hyperprior(model.beta or NO_BETA)
    problem = Problem(network, x_scale.to_model(x), y_scale.to_model(y), *priors, likelihood, data.row_weights)
    draws = None
    if "posterior" in tree:
        statistics = {str(name): values.values for name, values in tree["sample_stats"].data_vars.items()}
        draws = Draws(problem, read("posterior/w"), precisions("posterior"), statistics)

    def method(name: str) -> Approximation:
        if "values" in tree[name]:
            return Tabulated(read(f"{name}/x"), read(f"{name}/values"), "draw" in tree[name].dims, bool(classes))
        w, h = read(f"{name}/w"), precisions(name)
        if "covariance_root" in tree[name]:
            return Gaussian(network, likelihood, w, read(f"{name}/covariance_root"), h)
        if "share" in tree[name]:
            return GaussianMixture(problem, w, h, read(f"{name}/share"))
        return Draws(problem, w, h, {})

    methods = {name: method(name) for name in record.approximations if name in tree}
    ensemble = None
    if draws and record.reference and not record.reference.certified:
        ensemble = Ensemble.of(draws, bool(record.reference.complete))
        if names := list(takewhile(tree.__contains__, (f"region_{k}" for k in count()))):
            regions = tuple(Draws(problem, read(f"{name}/w"), precisions(name), {}) for name in names)
            low, high = np.transpose([read(f"{name}/log_weight") for name in names])
            ensemble = Ensemble(regions, low, high, ensemble.complete)
    return Run(data, problem, Probes(read("probes/among"), read("probes/outside")), draws, methods, record, ensemble)
