"""Vectors of eight 64-bit lanes for compiled loops.

numba vectorises only simple loops, and cannot keep a vector in a register across a loop with
indirect loads. These are LLVM's portable vectors, which it lowers to whatever the processor has.
Offsets count elements of a contiguous array, and no bounds are checked.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, overload, register_model

from dask_sk.compute.jit import intrinsic

LANES = 8
_I8, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


class Lanes(types.Type):
    """Eight float64 or eight uint64 values."""

    def __init__(self, floating: bool) -> None:
        self.floating = floating
        super().__init__(name=f"Lanes(floating={floating})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = ir.DoubleType() if lanes.floating else _I64
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _pointer(context: Any, builder: Any, signature: Any, args: Any, count: int = LANES) -> Any:
    """The address of ``count`` elements of the array ``args[0]``, from offset ``args[1]``."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    offset = context.cast(builder, args[1], signature.args[1], types.intp)
    element = context.get_data_type(signature.args[0].dtype)
    vector = ir.VectorType(element, count)
    return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())


def _repeat(builder: Any, value: Any, count: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, count), None)
    first = builder.insert_element(empty, value, _I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_I32, count), None))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """``array[offset:offset + 8]``; float32 is widened."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(_pointer(context, builder, signature, args), align=1)
        if array.dtype == types.float32:
            return builder.fpext(value, ir.VectorType(ir.DoubleType(), LANES))
        return value

    return Lanes(isinstance(array.dtype, types.Float))(array, offset), build


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """``array[offset:offset + 8] = value``; for float32 it is narrowed."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes = args[2]
        if array.dtype == types.float32:
            lanes = builder.fptrunc(lanes, ir.VectorType(ir.FloatType(), LANES))
        builder.store(lanes, _pointer(context, builder, signature, args), align=1)

    return types.void(array, offset, value), build


@intrinsic
def copy_lanes(_: Any, target: Any, to: Any, source: Any, start: Any) -> Any:
    """``target[to:to + 8] = source[start:start + 8]``, for arrays of any one type."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        reading = _pointer(context, builder, types.void(source, start), args[2:])
        values = builder.load(reading, align=1)
        builder.store(values, _pointer(context, builder, signature, args), align=1)

    return types.void(target, to, source, start), build


@intrinsic
def transpose_lanes(_: Any, target: Any, to: Any, source: Any, start: Any) -> Any:
    """Copy the 8 x 8 square at an offset in one matrix, transposed, to an offset in another."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def rows(kind: Any, array: Any, first: Any) -> list[Any]:
            shape = context.make_array(kind)(context, builder, array).shape
            width = builder.extract_value(shape, 1)
            offsets = (builder.add(first, builder.mul(width, _I64(k))) for k in range(LANES))
            typed = types.void(kind, types.intp)
            return [_pointer(context, builder, typed, [array, offset]) for offset in offsets]

        vectors = [builder.load(row, align=1) for row in rows(source, *args[2:])]
        orders = ([0, 8, 1, 9, 2, 10, 3, 11], [4, 12, 5, 13, 6, 14, 7, 15])
        halves = [ir.Constant(ir.VectorType(_I32, LANES), order) for order in orders]
        # Three perfect shuffles transpose it.
        for _ in range(3):
            pairs = zip(vectors[:4], vectors[4:], strict=True)
            vectors = [builder.shuffle_vector(a, b, half) for a, b in pairs for half in halves]
        for vector, row in zip(vectors, rows(target, *args[:2]), strict=True):
            builder.store(vector, row, align=1)

    return types.void(target, types.intp, source, types.intp), build


@intrinsic
def zeros_like(_: Any, array: Any) -> Any:
    """Zero lanes of the type that ``load(array, ...)`` gives."""
    lanes = Lanes(isinstance(array.dtype, types.Float))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ir.Constant(context.get_value_type(lanes), None)

    return lanes(array), build


@intrinsic
def in_every_lane(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _repeat(builder, args[0], LANES)

    return Lanes(True)(types.float64), build


def row_of(array: Any, row: Any) -> Any:
    """In a compiled loop, ``array[row]`` of a vector or of a matrix with eight columns."""


def set_row(array: Any, row: Any, value: Any) -> None:
    """In a compiled loop, ``array[row] = value``, as `row_of` reads it."""


def as_row(array: Any, value: Any) -> Any:
    """In a compiled loop, a number or a row as a row of ``array``."""


# numba compares these signatures with those of the lambdas, so they carry no annotations.
overload(row_of, inline="always")(
    lambda array, row: (
        (lambda array, row: array[row])
        if array.ndim == 1
        else (lambda array, row: load(array, LANES * np.int64(row)))
    )
)
overload(set_row, inline="always")(
    lambda array, row, value: (
        (lambda array, row, value: operator.setitem(array, row, value))
        if array.ndim == 1
        else (lambda array, row, value: store(array, LANES * np.int64(row), value))
    )
)
overload(as_row, inline="always")(
    lambda array, value: (
        (lambda array, value: value)
        if array.ndim == 1 or isinstance(value, Lanes)
        else (lambda array, value: in_every_lane(value))
    )
)


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start fetching ``array[offset]`` into the cache."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_pointer(context, builder, signature, args), _I8.as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _I32(0), _I32(3), _I32(1)])

    return types.void(array, offset), build


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """The place of the lowest set bit of a uint64 that is not zero."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(1))

    return types.uint64(types.uint64), build


@intrinsic
def set_bits(_: Any, word: Any) -> Any:
    """How many bits of an integer are set, in its own type."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return word(word), build


@intrinsic
def count_below(_: Any, array: Any, offset: Any, key: Any) -> Any:
    """How many of the uint64 values ``array[offset:offset + 8]`` are less than ``key``."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = builder.load(_pointer(context, builder, signature, args), align=1)
        below = builder.icmp_unsigned("<", values, _repeat(builder, args[2], LANES))
        return builder.zext(builder.ctpop(builder.bitcast(below, _I8)), _I64)

    return types.uint64(array, offset, key), build


@intrinsic
def paired_with(_: Any, array: Any, offset: Any, key: Any) -> Any:
    """Of four uint64 keys and then four words at ``array[offset]``, the word of ``key``, or 0."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = _pointer(context, builder, signature, args, LANES // 2)
        keys, words = (builder.load(builder.gep(first, [_I64(k)]), align=1) for k in range(2))
        is_key = builder.icmp_unsigned("==", keys, _repeat(builder, args[2], LANES // 2))
        kind = ir.FunctionType(_I64, [words.type])
        union = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.or.v4i64")
        return builder.call(union, [builder.select(is_key, words, ir.Constant(words.type, None))])

    return types.uint64(array, offset, key), build


@intrinsic
def add_planes(_: Any, counts: Any, offset: Any, planes: Any, shift: Any) -> Any:
    """Add 512 bit-sliced bytes, shifted left, to ``counts[offset:offset + 512]``.

    Bit ``k`` of the value ``64 * t + j`` is bit ``t`` of byte ``j`` of the ``k``-th of the eight
    vectors in ``planes``.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source = _pointer(context, builder, types.void(planes, types.intp), [args[2], _I64(0)])
        vectors = [builder.load(builder.gep(source, [_I64(k)]), align=1) for k in range(8)]
        target = _pointer(context, builder, signature, args, 64)
        by = _repeat(builder, context.cast(builder, args[3], shift, counts.dtype), 64)
        for t, vector in enumerate(_transpose_bits(builder, vectors)):
            place = builder.gep(target, [_I64(t)])
            old = builder.load(place, align=1)
            values = builder.zext(builder.bitcast(vector, ir.VectorType(_I8, 64)), old.type)
            builder.store(builder.add(old, builder.shl(values, by)), place, align=1)

    return types.void(counts, offset, planes, shift), build


def _transpose_bits(builder: Any, vectors: list[Any]) -> list[Any]:
    """In every byte, swap bit ``t`` of vector ``k`` with bit ``k`` of vector ``t``."""
    for step, byte in ((1, 0x55), (2, 0x33), (4, 0x0F)):
        by, mask = (_repeat(builder, _I64(n), LANES) for n in (step, byte * 0x0101010101010101))
        for k in (k for k in range(8) if not k & step):
            low, high = vectors[k], vectors[k + step]
            differing = builder.and_(builder.xor(builder.lshr(low, by), high), mask)
            vectors[k] = builder.xor(low, builder.shl(differing, by))
            vectors[k + step] = builder.xor(high, differing)
    return vectors


def _define(python_operator: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args)

        return left(left, right), build

    @overload(python_operator)
    def _(left: Any, right: Any) -> Any:
        if not (isinstance(left, Lanes) and left == right):
            return None

        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation


_define(operator.xor, "xor")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
