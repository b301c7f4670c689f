"""Vectors of float32 lanes for Numba, so that a kernel can sum a whole row in registers.

Numba's own loops would load and store the running sum once per edge. LLVM splits these vectors
into whatever registers the CPU has.

A row in memory is float32 or *packed*: 16 or 32 int16, which count steps of one size. That size is
a bfloat16 whose bits are the lowest bits of the first 16 numbers, so 32 columns fill a cache line.
A number is off by at most 1/32,000 of the row's largest, where float16 would be off by 1/2,000.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

_INT16, _INT32, _FLOAT = ir.IntType(16), ir.IntType(32), ir.FloatType()
_STEP_BITS, _MOST_STEPS = 16, 32_764
_ROUNDER = 1.5 * 2**23  # adding it leaves a whole number in the lowest bits
Lowering = tuple[Any, Callable[..., Any]]


class Lanes(types.Type):
    def __init__(self, count: int, in_halves: bool = False) -> None:
        self.count, self.in_halves = count, in_halves
        super().__init__(f"Lanes({count}, {in_halves})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.FloatType(), lanes.count))


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _splat(builder: Any, value: Any, count: int) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INT32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, count)(None))


def _first_lanes(builder: Any, used: Any, count: int) -> Any:
    positions = ir.VectorType(_INT32, count)(list(range(count)))
    return builder.icmp_signed("<", positions, _splat(builder, builder.trunc(used, _INT32), count))


def _whole_or_masked(
    builder: Any, vector: Any, used: Any, access: Callable[[Any], Any], branch_up_to: int = 8
) -> Any:
    """``access(mask)``, with a constant mask if all lanes are used. Masks are slow on AVX2."""
    if vector.count > branch_up_to:  # a branch would cost a wider vector its registers
        return access(_first_lanes(builder, used, vector.count))
    results, whole = [], used.type(vector.count)
    with builder.if_else(builder.icmp_signed("==", used, whole)) as branches:
        for lanes, branch in zip((whole, used), branches):
            with branch:
                results.append((access(_first_lanes(builder, lanes, vector.count)), builder.block))
    if results[0][0].type == ir.VoidType():
        return None
    merged = builder.phi(vector)
    for result in results:
        merged.add_incoming(*result)
    return merged


def _load(builder: Any, vector: Any, address: Any, used: Any) -> Any:
    pointer = builder.inttoptr(address, vector.as_pointer())
    name = f"llvm.masked.load.v{vector.count}f32.p0"
    load = partial(_call, builder, name, vector, pointer, _INT32(4))
    return _whole_or_masked(builder, vector, used, lambda mask: load(mask, vector(None)))


def _store(builder: Any, row: Any, address: Any, used: Any) -> None:
    pointer = builder.inttoptr(address, row.type.as_pointer())
    name = f"llvm.masked.store.v{row.type.count}f32.p0"
    store = partial(_call, builder, name, ir.VoidType(), row, pointer, _INT32(4))
    _whole_or_masked(builder, row.type, used, store, branch_up_to=32)


def _half_pointers(builder: Any, count: int, address: Any, used: Any) -> list[Any]:
    offset = builder.mul(builder.sub(used, used.type(count // 2)), used.type(4))
    pointer = ir.VectorType(_FLOAT, count // 2).as_pointer()
    return [builder.inttoptr(each, pointer) for each in (address, builder.add(address, offset))]


def _halves_of(builder: Any, row: Any) -> list[Any]:
    half = row.type.count // 2
    picks = (ir.VectorType(_INT32, half)([*range(at, at + half)]) for at in (0, half))
    return [builder.shuffle_vector(row, row, each) for each in picks]


def _from_bfloat16(builder: Any, bits: Any) -> Any:
    return builder.bitcast(builder.shl(bits, _INT32(32 - _STEP_BITS)), _FLOAT)


def _unpack(builder: Any, count: int, address: Any) -> tuple[Any, Any]:
    """The whole numbers of a packed row as floats, and the size of a step."""
    whole, first = (
        builder.load(builder.inttoptr(address, ir.VectorType(_INT16, each).as_pointer()), align=2)
        for each in (count, _STEP_BITS)
    )
    bits = builder.bitcast(builder.trunc(first, ir.VectorType(ir.IntType(1), _STEP_BITS)), _INT16)
    step = _from_bfloat16(builder, builder.zext(bits, _INT32))
    return builder.sitofp(whole, ir.VectorType(_FLOAT, count)), step


def _pack(builder: Any, row: Any, address: Any) -> None:
    count = row.type.count
    integers, rest = ir.VectorType(_INT32, count), count - _STEP_BITS
    # Sizes compare as their bits do, and a NaN is then the largest.
    sizes = builder.and_(builder.bitcast(row, integers), integers([0x7FFFFFFF] * count))
    largest = _call(builder, f"llvm.vector.reduce.umax.v{count}i32", _INT32, sizes)
    least = builder.fmul(builder.bitcast(largest, _FLOAT), _FLOAT(1 / _MOST_STEPS))
    step = builder.lshr(builder.add(builder.bitcast(least, _INT32), _INT32(0xFFFF)), _INT32(16))
    inverse = builder.fdiv(_FLOAT(1), _from_bfloat16(builder, step))
    carries = integers([1] * _STEP_BITS + [0] * rest)
    places = integers([*range(_STEP_BITS)] + [0] * rest)
    bits = builder.and_(builder.lshr(_splat(builder, step, count), places), carries)
    # A lane that carries a bit is rounded to the nearest number that ends in that bit.
    steps = builder.fmul(row, _splat(builder, inverse, count))
    steps = builder.fsub(steps, builder.sitofp(bits, row.type))
    steps = builder.fmul(steps, row.type([0.5] * _STEP_BITS + [1.0] * rest))
    rounded = builder.bitcast(builder.fadd(steps, row.type([_ROUNDER] * count)), integers)
    packed = builder.trunc(
        builder.or_(builder.shl(rounded, carries), bits), ir.VectorType(_INT16, count)
    )
    builder.store(packed, builder.inttoptr(address, packed.type.as_pointer()), align=2)


@intrinsic(prefer_literal=True)
def zeros(_: Any, count: Any) -> Lowering:
    """``count`` lanes of 0; ``count`` is a constant."""
    lanes = Lanes(count.literal_value)
    return lanes(count), lambda context, *_: context.get_value_type(lanes)(None)


@intrinsic(prefer_literal=True)
def halves(_: Any, count: Any) -> Lowering:
    """`zeros` for float32 rows of ``count / 2`` to ``count`` numbers: a half for either end.

    The halves overlap, so they need no mask. A masked lane would still wait for its cache line.
    """
    lanes = Lanes(count.literal_value, in_halves=True)
    return lanes(count), lambda context, *_: context.get_value_type(lanes)(None)


@intrinsic
def add_scaled(_: Any, total: Lanes, scale: Any, array: Any, address: Any, used: Any) -> Lowering:
    """``total`` plus ``scale`` times the ``used`` numbers at ``address``, which is in ``array``."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, count, factor = args[0].type, total.count, args[1]
        if array.dtype == types.int16:
            row, step = _unpack(builder, count, args[3])
            factor = builder.fmul(factor, step)
        elif total.in_halves:
            ends = (builder.load(at, align=4) for at in _half_pointers(builder, count, *args[3:]))
            row = builder.shuffle_vector(*ends, ir.VectorType(_INT32, count)([*range(count)]))
        else:
            row = _load(builder, vector, args[3], args[4])
        factors = _splat(builder, factor, count)
        return _call(builder, f"llvm.fmuladd.v{count}f32", vector, factors, row, args[0])

    return total(total, types.float32, array, types.int64, types.int64), lower


@intrinsic
def store_scaled(_: Any, total: Lanes, scale: Any, array: Any, address: Any, used: Any) -> Lowering:
    """Write the first ``used`` lanes of ``scale * total`` to ``address``, which is in ``array``."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        row = builder.fmul(args[0], _splat(builder, args[1], total.count))
        if array.dtype == types.int16:
            _pack(builder, row, args[3])
        elif total.in_halves:
            places = _half_pointers(builder, total.count, *args[3:])
            for half, place in zip(_halves_of(builder, row), places):
                builder.store(half, place, align=4)
        else:
            _store(builder, row, args[3], args[4])

    return types.void(total, types.float32, array, types.int64, types.int64), lower


@intrinsic
def dot(_: Any, left: Lanes, address: Any, used: Any) -> Lowering:
    """The sum of ``left`` times the ``used`` floats at ``address``."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = builder.fmul(args[0], _load(builder, args[0].type, *args[1:]))
        while total.type.count > 1:
            total = builder.fadd(*_halves_of(builder, total))
        return builder.extract_element(total, _INT32(0))

    return types.float32(left, types.int64, types.int64), lower


@intrinsic
def prefetch(_: Any, address: Any) -> Lowering:
    """Start fetching a cache line. Any address is safe."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.inttoptr(args[0], ir.IntType(8).as_pointer())
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _INT32(0), _INT32(3), _INT32(1))

    return types.void(types.int64), lower
