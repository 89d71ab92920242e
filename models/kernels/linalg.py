"""Small dense algebra on wide, padded matrices, blocked for registers.

A *wide* matrix is C-contiguous, and its width is a multiple of `PAD`. At these sizes a BLAS call costs
more than its arithmetic.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from hyperprior.models.kernels.jit import entry, kernel
from hyperprior.models.kernels.simd import LANES, load, store, total, zero
from hyperprior.models.types import Floats

PAD = 2 * LANES
_CACHED_COLUMNS = 2048  # `inner` reads each line many times, so it takes long ones in parts that stay in the cache.


@entry
def wide_zeros(rows: int, columns: int) -> Floats:
    """A wide matrix of zeros that starts on a cache line."""
    width = -(-columns // PAD) * PAD
    memory = np.zeros(rows * width + 8)
    start = (64 - np.int64(memory.ctypes.data) % 64) % 64 // 8
    return memory[start : start + rows * width].reshape(rows, width)


@intrinsic
def as_matrix(_: Any, flat: Any, rows: Any, columns: Any) -> Any:
    """The first rows × columns entries of a contiguous vector, row by row: `reshape` without its checks."""
    matrix = types.Array(types.float64, 2, "A")

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = context.make_array(flat)(context, builder, args[0])
        view, item = context.make_array(matrix)(context, builder), source.itemsize
        strides = [builder.mul(args[2], item), item]
        context.populate_array(view, data=source.data, shape=args[1:], strides=strides, itemsize=item, meminfo=None)
        return view._getvalue()

    return matrix(flat, types.intp, types.intp), build


@kernel
def _add_scaled(sums: Any, scale: Any, terms: Any) -> Any:
    return (
        sums[0] + scale * terms[0],
        sums[1] + scale * terms[1],
        sums[2] + scale * terms[2],
        sums[3] + scale * terms[3],
    )


@kernel
def _store_four(out: Floats, row: int, column: int, vectors: Any) -> None:
    store(out, row, column, vectors[0])
    store(out, row + 1, column, vectors[1])
    store(out, row + 2, column, vectors[2])
    store(out, row + 3, column, vectors[3])


@kernel
def combine(coefficients: Floats, rows: Floats, out: Floats) -> None:
    """out = coefficientsᵀ rows, for wide `rows` and `out`."""
    terms, outputs = coefficients.shape
    blocked = outputs - outputs % 4
    for c in range(0, rows.shape[1], PAD):
        for j in range(0, blocked, 4):
            left = right = (zero(), zero(), zero(), zero())
            for i in range(terms):
                a = coefficients[i, j], coefficients[i, j + 1], coefficients[i, j + 2], coefficients[i, j + 3]
                left = _add_scaled(left, load(rows, i, c), a)
                right = _add_scaled(right, load(rows, i, c + LANES), a)
            _store_four(out, j, c, left)
            _store_four(out, j, c + LANES, right)
        for j in range(blocked, outputs):
            first = second = zero()
            for i in range(terms):
                first = first + coefficients[i, j] * load(rows, i, c)
                second = second + coefficients[i, j] * load(rows, i, c + LANES)
            store(out, j, c, first)
            store(out, j, c + LANES, second)


@kernel
def _load_four(matrix: Floats, row: int, column: int) -> Any:
    # Past the end the last row repeats, and `_write_totals` drops those sums.
    last = len(matrix) - 1
    return (
        load(matrix, row, column),
        load(matrix, min(row + 1, last), column),
        load(matrix, min(row + 2, last), column),
        load(matrix, min(row + 3, last), column),
    )


@kernel
def _write_totals(out: Floats, row: int, column: int, sums: Any, adding: bool) -> None:
    for k in range(min(4, out.shape[1] - column)):
        value = total(sums[0] if k == 0 else sums[1] if k == 1 else sums[2] if k == 2 else sums[3])
        out[row, column + k] = out[row, column + k] + value if adding else value


@kernel
def inner(a: Floats, b: Floats, out: Floats, lower: bool) -> None:
    """out = a bᵀ, for wide `a` and `b`. With `lower`, blocks above the diagonal are skipped."""
    blocked = len(a) - len(a) % 4
    for first in range(0, a.shape[1], _CACHED_COLUMNS):
        end = min(first + _CACHED_COLUMNS, a.shape[1])
        for i in range(0, blocked, 4):
            for j in range(0, i + 1 if lower else len(b), 4):
                s0 = s1 = s2 = s3 = (zero(), zero(), zero(), zero())
                for c in range(first, end, LANES):
                    four = _load_four(b, j, c)
                    s0 = _add_scaled(s0, load(a, i, c), four)
                    s1 = _add_scaled(s1, load(a, i + 1, c), four)
                    s2 = _add_scaled(s2, load(a, i + 2, c), four)
                    s3 = _add_scaled(s3, load(a, i + 3, c), four)
                _write_totals(out, i, j, s0, first > 0)
                _write_totals(out, i + 1, j, s1, first > 0)
                _write_totals(out, i + 2, j, s2, first > 0)
                _write_totals(out, i + 3, j, s3, first > 0)
        for i in range(blocked, len(a)):
            for j in range(0, len(b), 4):
                s0 = (zero(), zero(), zero(), zero())
                for c in range(first, end, LANES):
                    s0 = _add_scaled(s0, load(a, i, c), _load_four(b, j, c))
                _write_totals(out, i, j, s0, first > 0)


@kernel
def inverse_root(matrix: Floats, root: Floats) -> float:
    """Fill `root` with the lower-triangular V for which VᵀV = M⁻¹, and return log det M.

    Both are wide. M is read from the upper triangle of `matrix`, which is destroyed. The result is NaN
    if M is not positive definite.
    """
    size, width = matrix.shape
    for i in range(size):
        for c in range(0, width, LANES):
            store(root, i, c, 0.0)
        root[i, i] = 1.0
    log_det = 0.0
    for k in range(size):
        pivot = matrix[k, k]
        if not pivot > 0.0:
            return math.nan
        log_det += math.log(pivot)
        reciprocal = 1.0 / pivot
        for i in range(k + 1, size):
            factor = matrix[k, i] * reciprocal
            for c in range(i - i % LANES, size, LANES):
                store(matrix, i, c, load(matrix, i, c) - factor * load(matrix, k, c))
            for c in range(0, k + 1, LANES):
                store(root, i, c, load(root, i, c) - factor * load(root, k, c))
        scale = math.sqrt(reciprocal)
        for c in range(0, k + 1, LANES):
            store(root, k, c, scale * load(root, k, c))
    return log_det


@kernel
def finite(value: float) -> bool:
    """numba's `isfinite` tests value − value, which reassociation folds to 0."""
    return abs(value) < math.inf


@kernel
def dot(a: Floats, b: Floats) -> float:
    result = 0.0
    for i in range(len(a)):
        result += a[i] * b[i]
    return result


@kernel
def add_multiple(out: Floats, scale: float, term: Floats) -> None:
    """out += scale × term."""
    for i in range(len(out)):
        out[i] += scale * term[i]


@kernel
def assign(out: Floats, source: Floats) -> None:
    for i in range(len(out)):
        out[i] = source[i]


@kernel
def fill(out: Floats, value: float) -> None:
    for i in range(len(out)):
        out[i] = value
