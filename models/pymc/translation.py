"""A user's PyMC model, compiled: its log density for the kernels, and its variables as functions of a point."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_fn
from pymc.model.transform.optimization import freeze_dims_and_data
from pymc.pytensorf import compile as compile_graph, find_rng_nodes, reseed_rngs, rewrite_pregrad, rvs_in_graph
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import graph_inputs

from hyperprior.models.errors import InputError
from hyperprior.models.pymc import roles, screening
from hyperprior.models.pymc.entries import at_probes
from hyperprior.models.pymc.hierarchy import LogDensity
from hyperprior.models.types import Floats

_LARGEST_KEPT = 2000  # Values of a deterministic. `pm.compute_deterministics` gives the larger ones.
_C_SIGNATURE = numba.float64(numba.types.CPointer(numba.float64), numba.types.CPointer(numba.float64))

Arrays = dict[str, Floats]


@dataclass(frozen=True)
class Values:
    """By name. Arrays begin as the points did."""

    variables: Arrays  # Free and deterministic, in their own shapes.
    f: Arrays  # For each observed variable, at its probes: its first parameter that depends on a latent variable.
    log_hyperpriors: Arrays  # Of each hyperparameter's unconstrained coordinates.


class Translation:
    """It works on a copy of the model, with the data as they are now. Whatever can be refused is refused at once."""

    def __init__(self, model: pm.Model, hyperparameters: Sequence[str] | None, variables: Sequence[str] = ()) -> None:
        screening.refuse_unusable(model)
        self.original, self.constants = model, {each.name: each.eval() for each in model.data_vars}
        try:
            self.model = model = freeze_dims_and_data(model)
            self._first = model.initial_point(random_seed=0)
        except (NotImplementedError, ValueError, TypeError) as error:
            raise InputError(f"PyMC cannot copy this model, or find its initial point: {error}") from error
        for kind in ("free_RVs", "observed_RVs", "deterministics"):  # Copying loses the user's order.
            order = [each.name for each in getattr(self.original, kind)]
            getattr(model, kind).sort(key=lambda each, order=order: order.index(each.name))
        sizes = {each.name: self._start_of(each).size for each in model.free_RVs}
        if hyperparameters is None:
            self.hyperparameters = roles.find_hyperparameters(model, sizes)
        else:
            self.hyperparameters = _named(hyperparameters, model.free_RVs, "free variable")
        self.latent = [each for each in model.free_RVs if each not in self.hyperparameters]
        self.named = [each.name for each in _named(variables, model.unobserved_RVs, "free or deterministic variable")]
        self._free = self.latent + self.hyperparameters
        ends = np.cumsum([sizes[each.name] for each in self._free]).tolist()
        self.places = {
            each.name: slice(end - sizes[each.name], end) for each, end in zip(self._free, ends, strict=True)
        }
        self.size, self.n_latent = ends[-1], sum(sizes[each.name] for each in self.latent)
        screening.refuse_too_large(self.n_latent, self.size - self.n_latent)
        self.start = self.point_of(self._first)

    def _start_of(self, variable: Any) -> Floats:
        return self._first[self.model.rvs_to_values[variable].name]

    def point_of(self, values: Mapping[str, Any]) -> Floats:
        """From PyMC's own kind of point, which is keyed by the transformed variables' names."""
        return np.concatenate([np.ravel(values[self.model.rvs_to_values[each].name]) for each in self._free])

    def as_pymc_point(self, point: Floats) -> Arrays:
        return {
            self.model.rvs_to_values[each].name: point[self.places[each.name]].reshape(self._start_of(each).shape)
            for each in self._free
        }

    def coordinate_names(self, variables: list[Any]) -> list[str]:
        names = []
        for each in variables:
            transform, shape = roles.transform_name(self.model, each), self._start_of(each).shape
            stem = {None: "", "log": "log ", "logodds": "logit "}.get(transform, "unconstrained ") + each.name
            labels = [self.model.coords.get(dim) for dim in self.model.named_vars_to_dims.get(each.name, ())]
            if [len(own or ()) for own in labels] != list(shape):
                labels = [range(length) for length in shape]
            for index in np.ndindex(shape):
                inside = ", ".join(str(own[i]) for own, i in zip(labels, index, strict=True))
                names.append(f"{stem}[{inside}]" if math.prod(shape) > 1 else stem)
        return names

    def _of_point(self, graphs: list[Any], point: Any) -> list[Any]:
        """Graphs of the model's value variables, as graphs of one vector. Shared data become constants."""
        replaced = {}
        for each in self._free:
            value, part = self.model.rvs_to_values[each], point[self.places[each.name]]
            replaced[value] = value.type.filter_variable(part.reshape(self._start_of(each).shape))
        for shared in graph_inputs(graphs):
            if isinstance(shared, SharedVariable) and isinstance(shared.type, pt.TensorType):
                replaced[shared] = pt.constant(shared.get_value())
        return clone_replace(list(map(_tensor, graphs)), replaced, rebuild_strict=False)

    def _log_jacobian(self) -> Any:
        model = self.model
        terms = [
            _tensor(transform.log_jac_det(model.rvs_to_values[each], *each.owner.inputs)).sum()
            for each in model.free_RVs
            if (transform := model.rvs_to_transforms[each])
        ]
        return sum(model.replace_rvs_by_values(terms), pt.constant(0.0, dtype="float64"))

    @cached_property
    def function(self) -> LogDensity:
        point = pt.tensor("point", shape=(self.size + 1,), dtype="float64")
        try:
            logp, log_jacobian = self._of_point([self.model.logp(), self._log_jacobian()], point)
            if find_rng_nodes([logp]) and rvs_in_graph(logp):
                raise InputError("The model's log density is random, as with `pm.Minibatch`. Give it all the data.")
            logp = rewrite_pregrad(logp + (point[-1] - 1) * log_jacobian)
            graph = compile_graph([point], [logp, pt.grad(logp, point)], mode="NUMBA")
        except InputError:
            raise
        except (NotImplementedError, TypeError, ValueError) as error:
            raise InputError(f"The model's log density has no gradient that PyMC can take: {error}") from error
        names = self.coordinate_names(self.latent), self.coordinate_names(self.hyperparameters)
        found = LogDensity(_as_c_function(graph.vm.jit_fn, self.size + 1), *names, work=self._work(graph))
        value, gradient = found(self.start[None])
        if not (np.isfinite(value).all() and np.isfinite(gradient).all()):
            raise InputError(self._why_no_start())
        return found

    def _why_no_start(self) -> str:
        terms = self.model.compile_fn(self.model.logp(sum=False), mode="FAST_COMPILE")
        with np.errstate(all="ignore"):
            values = zip(self.model.basic_RVs + self.model.potentials, terms(self._first), strict=True)
        bad = [each.name for each, value in values if not np.isfinite(value).all()]
        what = f"The log density of {', '.join(bad)}" if bad else "The gradient of the log density"
        return f"{what} is not finite at the model's initial point. Check the data and bounds, or give an `initval`."

    def _work(self, graph: Any) -> float:
        """A call for each node, some arithmetic for each value that it makes, and more for a square matrix."""
        work = 30_000.0 + 200 * (self.size + sum(values.size for values in self.observed.values()))
        for node in graph.maker.fgraph.apply_nodes:
            shape = [length or 1 for length in getattr(node.outputs[0].type, "shape", ())]
            work += 500 + math.prod(shape) * (20 + (shape[0] if len(shape) == 2 and shape[0] == shape[1] else 0))
        return work

    @cached_property
    def observed(self) -> Arrays:
        values = {each.name: _tensor(self.model.rvs_to_values[each]) for each in self.model.observed_RVs}
        return {name: np.asarray(value.eval(mode="FAST_COMPILE")) for name, value in values.items()}

    @property
    def equations(self) -> list[str]:
        return [line.strip() for line in self.original.str_repr().splitlines()]

    @cached_property
    def prior_centre(self) -> Floats:
        """PyMC's own initial point, whatever `initval` the user gave."""
        overrides = dict.fromkeys(self.model.free_RVs, "support_point")
        return self.point_of(make_initial_point_fn(model=self.model, overrides=overrides)(0))

    @cached_property
    def _prior_draw(self) -> Callable[[int], Arrays]:
        return make_initial_point_fn(model=self.model, overrides=dict.fromkeys(self.model.free_RVs, "prior"))

    def draw_from_prior(self, rng: np.random.Generator) -> Floats | None:
        """None if PyMC cannot make one."""
        try:
            with np.errstate(all="ignore"):
                return self.point_of(self._prior_draw(int(rng.integers(2**31))))
        except (NotImplementedError, ValueError, np.linalg.LinAlgError):
            return None

    def _f(self, variable: Any) -> Any:
        """The first parameter of its distribution, or of one that this wraps, to depend on a latent variable.

        A mixture has none: its components' labels may mean nothing.
        """
        node = variable.owner
        if node is None or "Mixture" in type(node.op).__name__:
            return None
        try:
            parameters = node.op.dist_params(node)
        except (AttributeError, TypeError, ValueError):
            parameters = node.inputs
        for each in parameters:
            if roles.sources(self.model, [each]) & set(self.latent):
                return self._f(each) if rvs_in_graph(self.model.replace_rvs_by_values([each])) else each
        return None

    @cached_property
    def _evaluator(self) -> tuple[Any, list[tuple[str, str]]]:
        model = self.model
        graphs = {("variables", each.name): each for each in model.unobserved_RVs}
        graphs |= {("f", each.name): f for each in model.observed_RVs if (f := self._f(each)) is not None}
        graphs = dict(zip(graphs, model.replace_rvs_by_values(list(graphs.values())), strict=True))
        graphs |= {("log_hyperpriors", each.name): model.logp(each) for each in self.top_level}
        point = pt.tensor("point", shape=(self.size,), dtype="float64")
        outputs = self._of_point(list(graphs.values()), point)
        return compile_graph([point], outputs, mode="NUMBA", on_unused_input="ignore", random_seed=0), list(graphs)

    @cached_property
    def top_level(self) -> list[Any]:
        """The hyperparameters whose priors depend on no latent variable."""
        return [each for each in self.hyperparameters if not roles.parents(self.model, each) & set(self.latent)]

    def values(self, points: Floats) -> Values:
        function, keys = self._evaluator
        flat, needed = points.reshape(-1, self.size), {*self.places, *self.named}
        first = function(flat[0].copy())
        kept = [
            i for i, (kind, name) in enumerate(keys) if kind == "f" or name in needed or first[i].size <= _LARGEST_KEPT
        ]
        columns = _gather(function, flat, {i: keys[i][0] == "f" for i in kept})
        found: dict[str, Arrays] = {"variables": {}, "f": {}, "log_hyperpriors": {}}
        for i, column in columns.items():
            found[keys[i][0]][keys[i][1]] = column.reshape((*points.shape[:-1], *column.shape[1:]))
        return Values(**found)

    @cached_property
    def _simulator(self) -> tuple[Any, list[Any]] | None:
        model, point = self.model, pt.tensor("point", shape=(self.size,), dtype="float64")
        if not model.observed_RVs:
            return None
        anew = [each.owner.clone().outputs[each.index] for each in model.observed_RVs]
        try:
            graphs = self._of_point(model.replace_rvs_by_values(anew), point)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Numba will use object mode")
                function, updates = compile_graph(
                    [point], graphs, mode="NUMBA", on_unused_input="ignore", return_updates=True
                )
                function(self.start)
        except (NotImplementedError, ValueError):  # A distribution that has a density and nothing more.
            return None
        return function, list(updates)

    def simulate(self, points: Floats, rng: np.random.Generator) -> Arrays:
        """A new observation at each probe, for each point. Empty if PyMC cannot draw them."""
        if self._simulator is None:
            return {}
        function, streams = self._simulator
        reseed_rngs(streams, int(rng.integers(2**31)))
        names = [each.name for each in self.model.observed_RVs]
        columns = _gather(function, points.reshape(-1, self.size), dict.fromkeys(range(len(names)), True))
        return {names[i]: column.reshape(*points.shape[:-1], -1).astype(float) for i, column in columns.items()}

    def points_of(self, draws: Mapping[str, Floats]) -> Floats:
        """The inverse of `values`, for draws of the free variables that begin with one axis."""
        model, inputs = self.model, [each.type() for each in self._free]
        forward = [
            transform.forward(each, *each.owner.inputs) if (transform := model.rvs_to_transforms[each]) else each
            for each in self._free
        ]
        point = pt.concatenate([_tensor(each).ravel() for each in forward])
        graph = clone_replace(point, dict(zip(self._free, inputs, strict=True)))
        function = compile_graph(inputs, graph, mode="FAST_COMPILE")
        with np.errstate(all="ignore"):
            return np.array([function(*one) for one in zip(*(draws[each.name] for each in self._free), strict=True)])


def _gather(function: Any, points: Floats, probed: dict[int, bool]) -> dict[int, Floats]:
    """The outputs numbered in `probed` at every point, either whole or at the probes."""
    first, points = function(points[0].copy()), np.ascontiguousarray(points)
    where = {i: at_probes(np.arange(first[i].size), 0) if some else slice(None) for i, some in probed.items()}
    columns = {i: np.empty((len(points), first[i].ravel()[own].size), first[i].dtype) for i, own in where.items()}
    for n, point in enumerate(points):
        outputs = function(point)
        for i, own in where.items():
            columns[i][n] = outputs[i].ravel()[own]
    return {i: column if probed[i] else column.reshape(-1, *first[i].shape) for i, column in columns.items()}


def _tensor(graph: Any) -> Any:
    return pt.as_tensor(graph, allow_xtensor_conversion=True)


def _named(names: Sequence[str], among: list[Any], kind: str) -> list[Any]:
    known = [each.name for each in among]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"The model has no {kind} {unknown[0]!r}. It has {', '.join(known)}.")
    return [each for each in among if each.name in names]


def _as_c_function(jitted: Any, size: int) -> Any:
    """What `kernels/compiled.py` calls. An error inside the model makes the point impossible."""

    def density(point: Any, gradient: Any) -> float:
        try:
            value, slope = jitted(numba.carray(point, (size,)))
            for i in range(size):
                gradient[i] = slope[i]
            return value.item()
        except Exception:
            return -math.inf

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", numba.NumbaWarning)  # That large constants are not cached.
        return numba.cfunc(_C_SIGNATURE)(density)
