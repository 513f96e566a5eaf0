"""Vector arithmetic for Numba.

Numba does not keep an array of accumulators in registers. A function marked `@inlined` runs once,
while Numba compiles, and its arithmetic on `Int` and `Vector` objects writes LLVM instructions.
Its Python loops are thereby unrolled. LLVM lowers the vectors to AVX-512, AVX2 or NEON.
"""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic


def cpu_features() -> str:
    chosen = vars(config)["CPU_FEATURES"]  # NUMBA_CPU_FEATURES
    return binding.get_host_cpu_features().flatten() if chosen is None else chosen


WIDE = "+avx512f" in cpu_features()  # 32 registers of 16 floats; otherwise assume 16 of 8
LANES = 16 if WIDE else 8
QUAD = 4  # the lanes in 128 bits
FLOAT = 4  # bytes
VECTOR = LANES * FLOAT

_I32, _I64, _F32 = ir.IntType(32), ir.IntType(64), ir.FloatType()
_VECTOR = ir.VectorType(_F32, LANES)


class Vector:
    """LANES floats in a register."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def __add__(self, other: "Vector") -> "Vector":
        return Vector(self.builder, self.builder.fadd(self.value, other.value))

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(self.builder, self.builder.fsub(self.value, other.value))

    def __mul__(self, other: "Vector") -> "Vector":
        return Vector(self.builder, self.builder.fmul(self.value, other.value))

    def __truediv__(self, other: "Vector") -> "Vector":
        return Vector(self.builder, self.builder.fdiv(self.value, other.value))

    def filled(self, number: float) -> "Vector":
        """Another vector, with this constant in every lane."""
        return Vector(self.builder, ir.Constant(_VECTOR, [number] * LANES))

    def plus_product(self, left: "Vector", right: "Vector") -> "Vector":
        return left._call("fmuladd", right, self)

    def hypot(self, other: "Vector") -> "Vector":
        return (self * self).plus_product(other, other).sqrt()

    def sqrt(self) -> "Vector":
        return self._call("sqrt")

    def quick_sqrt(self) -> "Vector":
        """For AVX-512 alone, whose own root is slow: an estimate to 14 bits, and one Newton step."""
        is_positive = self.builder.fcmp_ordered(">", self.value, ir.Constant(_VECTOR, None))
        mask = self.builder.bitcast(is_positive, ir.IntType(LANES))
        signature = ir.FunctionType(_VECTOR, [_VECTOR, _VECTOR, mask.type])
        estimate = cgutils.get_or_insert_function(
            self.builder.module, signature, "llvm.x86.avx512.rsqrt14.ps.512"
        )
        inverse = Vector(self.builder, self.builder.call(estimate, [self.value, self.value, mask]))  # 0 for 0
        root = self * inverse
        return root * self.filled(1.5).plus_product(root, inverse * self.filled(-0.5))

    def positive_part(self) -> "Vector":
        return self._call("maxnum", Vector(self.builder, ir.Constant(_VECTOR, None)))

    def shuffled(self, other: "Vector", lanes: list[int]) -> "Vector":
        mask = ir.Constant(ir.VectorType(_I32, len(lanes)), lanes)
        return Vector(self.builder, self.builder.shuffle_vector(self.value, other.value, mask))

    def _call(self, name: str, *others: "Vector") -> "Vector":
        values = [self.value, *(other.value for other in others)]
        signature = ir.FunctionType(_VECTOR, [_VECTOR] * len(values))
        function = cgutils.get_or_insert_function(self.builder.module, signature, f"llvm.{name}.v{LANES}f32")
        return Vector(self.builder, self.builder.call(function, values))


class Int:
    """A count or a byte address."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def __add__(self, other: "Int | int") -> "Int":
        return Int(self.builder, self.builder.add(self.value, _raw(other)))

    def __mul__(self, other: "Int | int") -> "Int":
        return Int(self.builder, self.builder.mul(self.value, _raw(other)))

    def at_most(self, other: "Int | int") -> "Int":
        smaller = self.builder.icmp_signed("<", self.value, _raw(other))
        return Int(self.builder, self.builder.select(smaller, self.value, _raw(other)))

    def when_equal(self, number: int) -> AbstractContextManager[None]:
        return self.builder.if_then(self.builder.icmp_signed("==", self.value, _raw(number)))

    def unless_equal(self, number: int) -> AbstractContextManager[None]:
        return self.builder.if_then(self.builder.icmp_signed("!=", self.value, _raw(number)))

    def repeat(self, count: int, step: Callable[["Int", list[Vector]], list[Vector]]) -> list[Vector]:
        """Loop `totals = step(i, totals)` for i below this number (at least once), from `count` zeros."""
        builder = self.builder
        before, body, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        counter, carried = builder.phi(_I64), [builder.phi(_VECTOR) for _ in range(count)]
        totals = step(Int(builder, counter), [Vector(builder, value) for value in carried])
        following = builder.add(counter, _raw(1))
        for phi, value in zip(
            [counter, *carried], [following, *(total.value for total in totals)], strict=True
        ):
            phi.add_incoming(ir.Constant(phi.type, None), before)
            phi.add_incoming(value, builder.block)  # not `body`, if `step` has a loop of its own
        branch = builder.cbranch(builder.icmp_signed("<", following, self.value), body, after)
        branch.set_metadata("llvm.loop", _never_unrolled(builder.module))
        builder.position_at_end(after)
        return totals

    def load(self) -> Vector:
        return Vector(self.builder, self.builder.load(self._pointer(_VECTOR), align=FLOAT))

    def load_int(self) -> "Int":
        return Int(self.builder, self.builder.load(self._pointer(_I64)))

    def broadcast(self) -> Vector:
        """The float at this address, in every lane."""
        number = self.builder.load(self._pointer(_F32))
        first = Vector(self.builder, self.builder.insert_element(ir.Constant(_VECTOR, None), number, _I32(0)))
        return first.shuffled(first, [0] * LANES)

    def store(self, vector: Vector) -> None:
        self.builder.store(vector.value, self._pointer(_VECTOR), align=FLOAT)

    def store_sum(self, vector: Vector) -> None:
        """Store one float, the sum of the lanes."""
        for half in (LANES >> shift for shift in range(1, LANES.bit_length())):
            vector += vector.shuffled(vector, [lane % half + half for lane in range(LANES)])
        self.builder.store(self.builder.extract_element(vector.value, _I32(0)), self._pointer(_F32))

    def store_zeros(self) -> None:
        self.store(Vector(self.builder, ir.Constant(_VECTOR, None)))

    def store_float_from(self, source: "Int") -> None:
        self.builder.store(self.builder.load(source._pointer(_F32)), self._pointer(_F32))

    def _pointer(self, pointee: Any) -> Any:
        return self.builder.inttoptr(self.value, pointee.as_pointer())


def load_quads(addresses: list[Int]) -> Vector:
    """A vector of the QUAD floats at each address."""
    builder, quad = addresses[0].builder, ir.VectorType(_F32, QUAD)
    parts = [Vector(builder, builder.load(address._pointer(quad), align=FLOAT)) for address in addresses]
    while len(parts) > 1:
        lanes = list(range(2 * parts[0].value.type.count))
        parts = [left.shuffled(right, lanes) for left, right in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _never_unrolled(module: Any) -> Any:
    """Marks a loop. Its sums already fill the registers, so an unrolled copy would spill them to memory."""
    option = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = (loop, option)  # LLVM knows a loop's marks by their reference to themselves
    return loop


def _raw(number: Int | int) -> Any:
    return number.value if isinstance(number, Int) else _I64(number)


def inlined(emit: Callable[..., None]) -> Callable[..., None]:
    """Make a function of `Int`s callable, with integers, from compiled code."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emit(*(Int(builder, value) for value in values))

    def define(typing_context: Any, *arguments: Any) -> Any:
        return types.void(*[types.int64] * len(arguments)), generate

    context = inspect.Parameter("typing_context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    define.__dict__["__signature__"] = inspect.Signature(
        [context, *inspect.signature(emit).parameters.values()]
    )
    define.__name__ = emit.__name__
    return intrinsic(define)
