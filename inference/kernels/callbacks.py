"""The collapsed density as the C functions that nutpie calls. One compilation serves every net and data set."""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from hyperprior.models.kernels.jit import YES, callback, entry, kernel
from hyperprior.models.kernels.linalg import assign, dot, finite
from hyperprior.models.kernels.target import Target, log_density, make_target
from hyperprior.models.types import Floats, Ints

_DOUBLES = types.CPointer(types.double)


@cache
def _target_type() -> Any:
    ones, line = np.ones(2, np.int64), np.ones((1, 1))
    return numba.typeof(make_target(ones, line, line, 0 * ones, np.ones((2, 5)), line, np.ones(1)))


@intrinsic
def _write(_: Any, address: Any, target: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[1], builder.inttoptr(args[0], args[1].type.as_pointer()))

    return types.void(address, target), build


@intrinsic
def _read(_: Any, pointer: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        layout = context.get_value_type(signature.return_type)
        return builder.load(builder.bitcast(args[0], layout.as_pointer()), typ=layout)

    return _target_type()(pointer), build


@entry
def pin(target: Target) -> Ints:
    """numba's own record of `target`, as memory that C can hand back. Keep `target` alive while it is used."""
    record = np.zeros(1024, np.int64)  # Room for over a hundred arrays.
    _write(record.ctypes.data, target)
    return record


@kernel
def _evaluate(pinned: Any, position: Floats, gradient: Floats) -> float:
    # Only a kernel may read the record: code that counts references would free its arrays.
    prior, likelihood = log_density(_read(pinned), position, 1.0, gradient, YES)
    return prior + likelihood


def _log_density(size: int, position: Any, gradient: Any, value: Any, pinned: Any) -> int:
    slopes = numba.carray(gradient, size)
    value[0] = _evaluate(pinned, numba.carray(position, size), slopes)
    # A positive status is a divergence; a negative one would end the chain.
    return 0 if finite(value[0] + dot(slopes, slopes)) else 1


def _copy(size: int, expanded_size: int, position: Any, expanded: Any, pinned: Any) -> int:
    assign(numba.carray(expanded, size), numba.carray(position, size))
    return 0


@cache
def callbacks() -> tuple[Any, Any]:
    """The log density with its gradient, and the function that records a position."""
    _target_type()
    return (
        callback(types.int64(types.uint64, _DOUBLES, _DOUBLES, _DOUBLES, types.voidptr), _log_density),
        callback(types.int64(types.uint64, types.uint64, _DOUBLES, _DOUBLES, types.voidptr), _copy),
    )
