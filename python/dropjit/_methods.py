"""The methods of a traced value. Each behaves like the PyTorch tensor method of the same name."""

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
    """Methods for `Value`. That class is defined in C++, so `install` copies them to it."""

    __getitem__ = _indexing.take

    abs = _operations.abs
    """The absolute value of each element."""
    clamp = _operations.clamp
    """Limits each element to the range from `min` to `max`. One bound may be None."""
    cos = _operations.cos
    """The cosine of each element, in radians."""
    detach = _operations.detach
    """The same value, treated as a constant by derivatives."""
    erf = _operations.erf
    """The error function of each element."""
    exp = _operations.exp
    """The exponential of each element."""
    expm1 = _operations.expm1
    """`exp(x) - 1`, computed accurately near 0."""
    floor = _operations.floor
    """Rounds each element down to a whole number."""
    isnan = _operations.isnan
    """Whether each element is NaN."""
    log = _operations.log
    """The natural logarithm of each element."""
    log1p = _operations.log1p
    """`log(1 + x)`, computed accurately near 0."""
    masked_fill = _operations.masked_fill
    """Replaces elements with the scalar `value` where the bool `mask` is true."""
    pow = _operations.pow
    """Raises each element to the power `exponent`."""
    relu = _operations.relu
    """Replaces negative elements with 0."""
    rsqrt = _operations.rsqrt
    """`1 / sqrt(x)`."""
    sigmoid = _operations.sigmoid
    """The logistic function, `1 / (1 + exp(-x))`."""
    sign = _operations.sign
    """The sign of each element: -1, 0 or 1. NaN gives 0."""
    sin = _operations.sin
    """The sine of each element, in radians."""
    sqrt = _operations.sqrt
    """The square root of each element."""
    square = _operations.square
    """`x * x`."""
    tanh = _operations.tanh
    """The hyperbolic tangent of each element."""
    clip = _operations.clamp
    """Another name for `clamp`."""

    def __getattr__(self, name: str) -> NoReturn:
        advice = _INSTEAD.get(
            name, "dropjit has no such operation, so compose it from others or do it outside"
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
    """Casts to `dtype`, as `dropjit.to` does. It cannot move a value to another device."""

    def is_floating_point(self: Array) -> builtins.bool:
        """Whether the dtype is a floating-point type."""
        return builtins.bool(self.dtype.is_floating_point)

    def type_as(self, other: Array) -> Array:
        """Casts to the dtype of `other`."""
        return _operations.to(self, other.dtype)

    def double(self) -> Array:
        """Casts to float64."""
        return _operations.to(self, "float64")

    def float(self) -> Array:
        """Casts to float32."""
        return _operations.to(self, "float32")

    def half(self) -> Array:
        """Casts to float16."""
        return _operations.to(self, "float16")

    def bfloat16(self) -> Array:
        """Casts to bfloat16."""
        return _operations.to(self, "bfloat16")

    def long(self) -> Array:
        """Casts to int64."""
        return _operations.to(self, "int64")

    def int(self) -> Array:
        """Casts to int32."""
        return _operations.to(self, "int32")

    def bool(self) -> Array:
        """Casts to bool: true where an element is not zero."""
        return _operations.to(self, "bool")

    # Arithmetic.

    def add(self: Array, other: Array) -> Array:
        """`self + other`."""
        return self + other

    def sub(self: Array, other: Array) -> Array:
        """`self - other`."""
        return self - other

    def mul(self: Array, other: Array) -> Array:
        """`self * other`."""
        return self * other

    def div(self: Array, other: Array) -> Array:
        """`self / other`, which is true division for integers too."""
        return self / other

    def eq(self: Array, other: Array) -> Array:
        """`self == other`, element by element."""
        return self == other

    def ne(self: Array, other: Array) -> Array:
        """`self != other`, element by element."""
        return self != other

    def lt(self: Array, other: Array) -> Array:
        """`self < other`, element by element."""
        return self < other

    def le(self: Array, other: Array) -> Array:
        """`self <= other`, element by element."""
        return self <= other

    def gt(self: Array, other: Array) -> Array:
        """`self > other`, element by element."""
        return self > other

    def ge(self: Array, other: Array) -> Array:
        """`self >= other`, element by element."""
        return self >= other

    def neg(self: Array) -> Array:
        """`-self`."""
        return -self

    def reciprocal(self: Array) -> Array:
        """`1 / self`."""
        return 1 / self

    def maximum(self, other: Array) -> Array:
        """The larger of `self` and `other` at each position, or NaN if either is NaN."""
        return _operations.maximum(self, other)

    def minimum(self, other: Array) -> Array:
        """The smaller of `self` and `other` at each position, or NaN if either is NaN."""
        return _operations.minimum(self, other)

    def clamp_min(self, min: Array) -> Array:
        """Replaces elements that are below `min` with `min`."""
        return _operations.clamp(self, min=min)

    def clamp_max(self, max: Array) -> Array:
        """Replaces elements that are above `max` with `max`."""
        return _operations.clamp(self, max=max)

    def where(self, condition: Array, other: Array) -> Array:
        """`self` where the bool `condition` is true, and `other` elsewhere."""
        return _operations.where(condition, self, other)


def install() -> None:
    for methods in (ShapeMethods, ReductionMethods, Methods):
        for name, member in vars(methods).items():
            if callable(member) or isinstance(member, property):
                setattr(_core.Value, name, member)
