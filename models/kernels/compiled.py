"""A log density that was compiled elsewhere, such as a PyMC model's, seen through an affine change of coordinates.

It is the C function `double f(double *point, double *gradient)`. A position z moves the first coordinates of the point,
to centre + scale z, or to centre + Lz if the frame holds a matrix L. The others stay at the centre.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from hyperprior.models.kernels.jit import entry
from hyperprior.models.kernels.linalg import add_multiple, assign, dot, fill, finite
from hyperprior.models.types import Floats, Ints

# Lines of a frame. The first number of `LOG_VOLUME` is log det L. The lines from `ROOT` on are L, which is lower.
CENTRE, SCALE, LOG_VOLUME, _POINT, _SLOPE, ROOT = range(6)


class NoWeights(NamedTuple):
    group: Ints


class CompiledTarget(NamedTuple):
    """The counterpart of a net's `Target`, for one thread at a time. The rest is empty: it has no prior apart."""

    address: int
    frame: Floats
    priors: Floats = np.empty((0, 0))
    stiffness: Floats = np.empty(0)
    work: NoWeights = NoWeights(np.empty(0, np.int64))


@intrinsic
def _call(_: Any, address: Any, point: Any, gradient: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = [context.make_array(signature.args[i])(context, builder, args[i]).data for i in (1, 2)]
        kind = ir.FunctionType(ir.DoubleType(), [pointer.type for pointer in pointers])
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), pointers)

    return types.float64(address, point, gradient), build


def framed_density(
    target: CompiledTarget, position: Floats, power: float, gradient: Floats, with_gradient: bool
) -> tuple[float, float]:
    """Its `log_density`, all of which counts as likelihood."""
    address, frame = target.address, target.frame
    point, slope, dense = frame[_POINT], frame[_SLOPE], len(frame) > ROOT
    assign(point, frame[CENTRE])
    for i in range(len(position)):
        point[i] += dot(frame[ROOT + i, : i + 1], position) if dense else frame[SCALE, i] * position[i]
    value = _call(address, point, slope)
    fill(gradient, 0.0)
    for i in range(len(position)):
        if dense:
            add_multiple(gradient[: i + 1], power * slope[i], frame[ROOT + i])
        else:
            gradient[i] = power * frame[SCALE, i] * slope[i]
    if finite(value) and finite(dot(gradient, gradient)):
        return 0.0, value + frame[LOG_VOLUME, 0]
    fill(gradient, 0.0)
    return 0.0, -math.inf


@entry
def evaluate(address: int, points: Floats) -> tuple[Floats, Floats]:
    """The log density and its gradient at each point, in the function's own coordinates."""
    values, gradients = np.empty(len(points)), np.zeros(points.shape)
    for n in range(len(points)):
        values[n] = _call(address, points[n], gradients[n])
    return values, gradients
