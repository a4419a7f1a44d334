"""A 64-byte vector type for kernels.

The auto-vectorizer gives up on minima and on ordered sums unless ``fastmath`` is on, and ``fastmath``
would change which of two tied distances wins. These vectors say the parallelism outright and keep
IEEE arithmetic in each lane. LLVM splits them on processors with narrower registers.

Arithmetic and comparisons use the ordinary operators; a scalar operand is broadcast. Positions count
elements from the start of a C-contiguous array, and nothing checks bounds.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8  # of float64; a vector of 32-bit numbers has twice as many

_ELEMENTS = {
    types.float64: ir.DoubleType(),
    types.float32: ir.FloatType(),
    types.int32: ir.IntType(32),
    types.boolean: ir.IntType(1),
}


class Vector(types.Type):
    """The numba type of ``lanes`` values of ``dtype``."""

    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype = dtype
        self.lanes = lanes or 512 // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {self.lanes})")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(_ELEMENTS[self.dtype], self.lanes)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _vector_among(*operands: Any) -> Any:
    return next((operand for operand in operands if isinstance(operand, Vector)), None)


def _broadcast(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    scalar = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(vector.llvm(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.lanes)(None))


def _lanewise(name: Any, arity: int, emit: Callable[..., Any], compares: bool = False) -> Any:
    """Teach kernels that ``name`` applies ``emit(builder, vector, *operands)`` lane by lane."""

    def result(*operands: Any) -> Any:
        vector = _vector_among(*operands)
        if vector is None or not all(o == vector or isinstance(o, types.Number) for o in operands):
            return None
        return Vector(types.boolean, vector.lanes) if compares else vector

    typers = {1: lambda a: result(a), 2: lambda a, b: result(a, b), 3: lambda a, b, c: result(a, b, c)}
    type_callable(name)(lambda context: typers[arity])

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _vector_among(*signature.args)
        return emit(
            builder,
            vector,
            *(_broadcast(context, builder, *pair, vector) for pair in zip(values, signature.args)),
        )

    for kinds in {
        (Vector,) * arity,
        *(tuple(types.Number if i == j else Vector for i in range(arity)) for j in range(arity) if arity > 1),
    }:
        lower_builtin(name, *kinds)(lower)
    return name


def _named(name: str) -> Any:
    def function(*operands: Any) -> Any:
        raise NotImplementedError("only kernels can call this")

    function.__name__ = function.__qualname__ = name
    return function


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, vector: Vector, *operands: Any) -> Any:
        kind = ir.FunctionType(vector.llvm, [vector.llvm] * len(operands))
        symbol = f"llvm.{name}.v{vector.lanes}f{vector.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), operands)

    return emit


def _instruction(name: str) -> Callable[..., Any]:
    return lambda builder, vector, a, b: getattr(builder, name)(a, b)


def _comparison(sign: str) -> Callable[..., Any]:
    def emit(builder: Any, vector: Vector, a: Any, b: Any) -> Any:
        return (builder.fcmp_ordered if isinstance(vector.dtype, types.Float) else builder.icmp_signed)(sign, a, b)

    return emit


def _pick(sign: str) -> Callable[..., Any]:
    return lambda builder, vector, a, b: builder.select(builder.fcmp_ordered(sign, b, a), b, a)


for _name, _opcode in {
    "add": "fadd",
    "sub": "fsub",
    "mul": "fmul",
    "truediv": "fdiv",
    "and_": "and_",
    "or_": "or_",
}.items():
    _lanewise(getattr(operator, _name), 2, _instruction(_opcode))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "eq": "=="}.items():
    _lanewise(getattr(operator, _name), 2, _comparison(_sign), compares=True)

sqrt = _lanewise(_named("sqrt"), 1, _llvm("sqrt"))
absolute = _lanewise(_named("absolute"), 1, _llvm("fabs"))
power = _lanewise(_named("power"), 2, _llvm("pow"))
fma = _lanewise(_named("fma"), 3, _llvm("fmuladd"))  # a * b + c, rounded once or twice as the processor likes
minimum = _lanewise(_named("minimum"), 2, _pick("<"))  # a NaN in the second operand is passed over
maximum = _lanewise(_named("maximum"), 2, _pick(">"))


def _address(context: Any, builder: Any, array_type: Any, array: Any, position: Any, target: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [position]), target.as_pointer())


@intrinsic
def load(typing: Any, array: Any, position: Any) -> Any:
    """The vector that starts at ``position``."""
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], values[1], vector.llvm), align=4)

    return vector(array, types.intp), emit


@intrinsic
def add_pair_squares(typing: Any, total: Any, pairs: Any, query: Any) -> Any:
    """Each 32-bit lane of ``pairs`` holds two 16-bit coordinates: add their squared differences from the query's two.

    LLVM turns this shape into one multiply-add instruction where the processor has it.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves, result = ir.VectorType(ir.IntType(16), 2 * total.lanes), values[0]
        sides = values[1], _broadcast(context, builder, values[2], query, total)
        steps = builder.sub(*(builder.bitcast(side, halves) for side in sides))
        wide = builder.sext(steps, ir.VectorType(ir.IntType(32), halves.count))
        squares = builder.mul(wide, wide)
        even, odd = (
            builder.shuffle_vector(squares, squares, total.llvm([*range(i, halves.count, 2)])) for i in range(2)
        )
        return builder.add(result, builder.add(even, odd))

    return total(total, pairs, types.int32), emit


@intrinsic
def to_float32(typing: Any, integers: Any) -> Any:
    vector = Vector(types.float32)
    return vector(integers), lambda context, builder, _, values: builder.sitofp(values[0], vector.llvm)


@intrinsic
def store(typing: Any, array: Any, position: Any, vector: Any) -> Any:
    """Write the vector from ``position`` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, values[0], values[1], vector.llvm), align=4)
        return context.get_dummy_value()

    return types.void(array, types.intp, Vector(array.dtype)), emit


@intrinsic
def prefetch(typing: Any, array: Any, position: Any) -> Any:
    """Start fetching an element that will soon be written. Any position is safe."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, word = _address(context, builder, array, values[0], values[1], ir.IntType(8)), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind),
            [address, word(1), word(3), word(1)],
        )
        return context.get_dummy_value()

    return types.void(array, types.intp), emit


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """The value in every lane."""
    vector = Vector(value)
    return vector(value), lambda context, builder, _, values: _broadcast(context, builder, values[0], value, vector)


@intrinsic
def where(typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    """``yes`` in the lanes where the mask holds, and ``no`` in the others."""
    vector = _vector_among(yes, no)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sides = (_broadcast(context, builder, *pair, vector) for pair in zip(values[1:], (yes, no)))
        return builder.select(values[0], *sides)

    return vector(mask, yes, no), emit


@intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """The mask as an integer, lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def lowest_bit(typing: Any, value: Any) -> Any:
    """The position of the lowest set bit."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.cttz(values[0], ir.IntType(1)(0))


def _across(emit: Callable[..., Any]) -> Any:
    """A reduction of the lanes by halving, in the same order on every processor."""

    def reduction(typing: Any, vector: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value, width = values[0], vector.lanes // 2
            while width:
                order = ir.VectorType(ir.IntType(32), vector.lanes)([i ^ width for i in range(vector.lanes)])
                value, width = (
                    emit(builder, vector, value, builder.shuffle_vector(value, value, order)),
                    width // 2,
                )
            return builder.extract_element(value, ir.IntType(32)(0))

        return vector.dtype(vector), lower

    return intrinsic(reduction)


lane_sum = _across(_instruction("fadd"))
lane_min = _across(_pick("<"))
lane_max = _across(_pick(">"))


@intrinsic
def pointer(typing: Any, address: Any, dtype: Any) -> Any:
    """The memory at ``address`` as an array of ``dtype``, without length or bounds."""
    target = types.CPointer(dtype.instance_type)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(target))

    return target(types.int64, dtype), emit
