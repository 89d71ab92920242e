"""A vector of doubles in one register, for numba.

LLVM vectorises only innermost loops, and a matrix product needs its sums kept in registers across one.
Vectors take + - * / with each other and with scalars.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

LANES = 8 if "+avx512f" in get_host_cpu_features() else 4
_IR = ir.VectorType(ir.DoubleType(), LANES)


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Vector")


VECTOR = VectorType()


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _IR)


def _widen(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == VECTOR:
        return value
    scalar = context.cast(builder, value, numba_type, types.float64)
    first = builder.insert_element(_IR(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], array, args[1:3])
    return builder.bitcast(pointer, _IR.as_pointer())


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + LANES], unchecked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), typ=_IR, align=8)

    return VECTOR(matrix, types.intp, types.intp), build


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """matrix[row, column : column + LANES] = value, unchecked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = _widen(context, builder, args[3], value)
        builder.store(vector, _address(context, builder, signature, args), align=8)

    return types.void(matrix, types.intp, types.intp, value), build


@intrinsic
def zero(_: Any) -> Any:
    return VECTOR(), lambda *_: _IR(None)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        double = ir.DoubleType()
        name = f"llvm.vector.reduce.fadd.v{LANES}f64"
        reduce = cgutils.get_or_insert_function(builder.module, ir.FunctionType(double, [double, _IR]), name)
        return builder.call(reduce, [double(-0.0), args[0]], fastmath=("reassoc",))

    return types.float64(vector), build


@intrinsic
def clip(_: Any, vector: Any, low: Any, high: Any) -> Any:
    """Each lane held between two scalars. NaN stays NaN."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        for comparison, limit in (("<", args[1]), (">", args[2])):
            bound = _widen(context, builder, limit, types.float64)
            value = builder.select(builder.fcmp_ordered(comparison, value, bound), bound, value)
        return value

    return VECTOR(vector, types.float64, types.float64), build


def _define(python_operator: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = _widen(context, builder, args[0], left), _widen(context, builder, args[1], right)
            return getattr(builder, instruction)(*operands, flags=("contract",))

        return VECTOR(left, right), build

    @overload(python_operator)
    def choose(left, right):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        # numba wants this signature identical to the lambda's, annotations included.
        return (lambda left, right: apply(left, right)) if VECTOR in (left, right) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
