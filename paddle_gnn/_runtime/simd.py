"""Vectors of float32 lanes for Numba, so that a kernel can sum a whole row in registers.

Numba's own loops would load and store the running sum once per edge. LLVM splits these vectors
into whatever registers the CPU has.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

_INT32 = ir.IntType(32)
Lowering = tuple[Any, Callable[..., Any]]


class Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes({count})")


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


def _whole_or_masked(builder: Any, vector: Any, used: Any, access: Callable[[Any], Any]) -> Any:
    """``access(mask)``, with a constant mask if all lanes are used. Masks are slow on AVX2."""
    if vector.count > 8:  # a branch would cost a wider vector its registers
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


@intrinsic(prefer_literal=True)
def zeros(_: Any, count: Any) -> Lowering:
    """``count`` lanes of 0; ``count`` is a constant."""
    lanes = Lanes(count.literal_value)
    return lanes(count), lambda context, *_: context.get_value_type(lanes)(None)


@intrinsic
def add_scaled(_: Any, total: Lanes, scale: Any, address: Any, used: Any) -> Lowering:
    """``total`` plus ``scale`` times the ``used`` floats at ``address``."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, count = args[0].type, total.count
        row = _load(builder, vector, args[2], args[3])
        factor = _splat(builder, args[1], count)
        return _call(builder, f"llvm.fmuladd.v{count}f32", vector, factor, row, args[0])

    return total(total, types.float32, types.int64, types.int64), lower


@intrinsic
def store_scaled(_: Any, total: Lanes, scale: Any, address: Any, used: Any) -> Lowering:
    """Write the first ``used`` lanes of ``scale * total`` to ``address``."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        row = builder.fmul(args[0], _splat(builder, args[1], total.count))
        pointer = builder.inttoptr(args[2], row.type.as_pointer())
        name = f"llvm.masked.store.v{total.count}f32.p0"
        store = partial(_call, builder, name, ir.VoidType(), row, pointer, _INT32(4))
        _whole_or_masked(builder, row.type, args[3], store)

    return types.void(total, types.float32, types.int64, types.int64), lower


@intrinsic
def dot(_: Any, left: Lanes, address: Any, used: Any) -> Lowering:
    """The sum of ``left`` times the ``used`` floats at ``address``."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total, count = builder.fmul(args[0], _load(builder, args[0].type, *args[1:])), left.count
        while count := count // 2:
            halves = (ir.VectorType(_INT32, count)([*range(at, at + count)]) for at in (0, count))
            total = builder.fadd(*(builder.shuffle_vector(total, total, each) for each in halves))
        return builder.extract_element(total, _INT32(0))

    return types.float32(left, types.int64, types.int64), lower


@intrinsic
def prefetch(_: Any, address: Any) -> Lowering:
    """Start fetching a cache line. Any address is safe."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.inttoptr(args[0], ir.IntType(8).as_pointer())
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _INT32(0), _INT32(3), _INT32(1))

    return types.void(types.int64), lower
