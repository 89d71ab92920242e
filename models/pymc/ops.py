"""The fused kernels as PyTensor Ops: one call gives the value and the gradient."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import register_funcify_and_cache_key

from hyperprior.models.kernels.jit import source_hash
from hyperprior.models.kernels.marginal import closed_form_density
from hyperprior.models.kernels.simd import LANES
from hyperprior.models.kernels.specification import Specification
from hyperprior.models.kernels.target import likelihood_at
from hyperprior.models.problem import Problem

_KERNELS: dict[str, Callable[..., Any]] = {
    "closed-form": closed_form_density,
    "likelihood": likelihood_at,
}


class FusedDensity(Op):
    """(point, *Specification) → (log density, its gradient in the point)."""

    __props__ = ("form",)

    def __init__(self, form: str) -> None:
        self.form = form

    def make_node(self, *inputs: Any) -> Apply:
        variables = [pt.as_tensor_variable(value) for value in inputs]
        return Apply(self, variables, [pt.dscalar(), variables[0].type()])

    def perform(self, node: Apply, inputs: Any, output_storage: Any) -> None:
        point, *rest = (np.array(array, order="C") if np.ndim(array) else array.item() for array in inputs)
        value, gradient = _KERNELS[self.form](point, Specification._make(rest))
        output_storage[0][0], output_storage[1][0] = np.array(value), gradient

    def infer_shape(self, node: Apply, shapes: Any) -> list[Any]:
        return [(), shapes[0]]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[index == 0] * 2 for index in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        if isinstance(cotangents[1].type, DisconnectedType):
            slope = cotangents[0] * outputs[1]
        else:
            slope = grad_not_implemented(self, 0, inputs[0], "Use the plain model for second derivatives.")
        return [slope, *(DisconnectedType()() for _ in inputs[1:])]


@register_funcify_and_cache_key(FusedDensity)
def _funcify(op: FusedDensity, **_: Any) -> tuple[Callable[..., Any], str]:
    kernel = _KERNELS[op.form]

    @numba.njit
    def fused_density(
        point: Any,
        sizes: Any,
        group: Any,
        x: Any,
        y: Any,
        weights: Any,
        priors: Any,
        activation: Any,
        family: Any,
        degrees: Any,
    ) -> Any:
        # Copies are contiguous and writable, so the kernel's one cached signature serves.
        arrays = sizes.copy(), group.copy(), x.copy(), y.copy(), weights.copy(), priors.copy()
        value, gradient = kernel(point.copy(), Specification(*arrays, activation.item(), family.item(), degrees.item()))
        return np.array(value), gradient

    # PyTensor's own keys ignore the code of a function, and would run an edited kernel stale.
    return fused_density, f"hyperprior_{op.form.replace('-', '_')}_{source_hash()}_{LANES}"


def fused_density(form: str, problem: Problem, point: Any) -> Any:
    # The kernels are compiled for double precision, whatever PyTensor's `floatX` is.
    return FusedDensity(form)(pt.cast(point, "float64"), *map(np.asarray, problem.density.specification))[0]
