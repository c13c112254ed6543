"""The methods of a traced value. Each means what that of a PyTorch tensor does."""

import builtins
from typing import Any, NoReturn

from . import _core, _indexing, _operations
from ._dispatch import Array
from ._reduction_methods import ReductionMethods
from ._shape_methods import ShapeMethods

_INSTEAD = {
    "device": "it is on the device of each call, so leave device= out, and use dropjit.arange",
    "requires_grad": "the same trace serves calls with and without gradients",
    "type": "use to",
}


class Methods(ShapeMethods, ReductionMethods):
    """`install` copies all these to `Value`, which is a class of the extension."""

    __getitem__ = _indexing.take

    abs = _operations.abs
    clamp = _operations.clamp
    cos = _operations.cos
    detach = _operations.detach
    erf = _operations.erf
    exp = _operations.exp
    expm1 = _operations.expm1
    floor = _operations.floor
    isnan = _operations.isnan
    log = _operations.log
    log1p = _operations.log1p
    masked_fill = _operations.masked_fill
    pow = _operations.pow
    relu = _operations.relu
    rsqrt = _operations.rsqrt
    sigmoid = _operations.sigmoid
    sign = _operations.sign
    sin = _operations.sin
    sqrt = _operations.sqrt
    square = _operations.square
    tanh = _operations.tanh
    clip = _operations.clamp

    def __getattr__(self, name: str) -> NoReturn:
        advice = _INSTEAD.get(
            name, "dropjit has no such operation, so make it of others or do it outside"
        )
        if name.endswith("_") and hasattr(Methods, name.rstrip("_")):
            advice = f"a traced value never changes, so use the result of {name.rstrip('_')}"
        raise AttributeError(f"a traced value has no {name}: {advice}")

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise TypeError("a traced value has no item assignment: use where, masked_fill or cat")

    def __matmul__(self, other: Any) -> NoReturn:
        raise TypeError("a traced value has no @: multiply outside, or use dropjit.attention")

    def __floordiv__(self, other: Any) -> NoReturn:
        raise TypeError("a traced value has no // or %: use floor, or capture the number instead")

    __rmatmul__ = __matmul__
    __rfloordiv__ = __mod__ = __rmod__ = __floordiv__

    def __pos__(self) -> Array:
        return self

    # Dtypes.

    to = _operations.to

    def is_floating_point(self: Array) -> builtins.bool:
        return builtins.bool(self.dtype.is_floating_point)

    def type_as(self, other: Array) -> Array:
        return _operations.to(self, other.dtype)

    def double(self) -> Array:
        return _operations.to(self, "float64")

    def float(self) -> Array:
        return _operations.to(self, "float32")

    def half(self) -> Array:
        return _operations.to(self, "float16")

    def bfloat16(self) -> Array:
        return _operations.to(self, "bfloat16")

    def long(self) -> Array:
        return _operations.to(self, "int64")

    def int(self) -> Array:
        return _operations.to(self, "int32")

    def bool(self) -> Array:
        return _operations.to(self, "bool")

    # Arithmetic.

    def add(self: Array, other: Array) -> Array:
        return self + other

    def sub(self: Array, other: Array) -> Array:
        return self - other

    def mul(self: Array, other: Array) -> Array:
        return self * other

    def div(self: Array, other: Array) -> Array:
        return self / other

    def eq(self: Array, other: Array) -> Array:
        return self == other

    def ne(self: Array, other: Array) -> Array:
        return self != other

    def lt(self: Array, other: Array) -> Array:
        return self < other

    def le(self: Array, other: Array) -> Array:
        return self <= other

    def gt(self: Array, other: Array) -> Array:
        return self > other

    def ge(self: Array, other: Array) -> Array:
        return self >= other

    def neg(self: Array) -> Array:
        return -self

    def reciprocal(self: Array) -> Array:
        return 1 / self

    def maximum(self, other: Array) -> Array:
        return _operations.maximum(self, other)

    def minimum(self, other: Array) -> Array:
        return _operations.minimum(self, other)

    def clamp_min(self, min: Array) -> Array:
        return _operations.clamp(self, min=min)

    def clamp_max(self, max: Array) -> Array:
        return _operations.clamp(self, max=max)

    def where(self, condition: Array, other: Array) -> Array:
        return _operations.where(condition, self, other)


def install() -> None:
    for methods in (ShapeMethods, ReductionMethods, Methods):
        for name, member in vars(methods).items():
            if callable(member) or isinstance(member, property):
                setattr(_core.Value, name, member)
