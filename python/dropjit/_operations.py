"""The pointwise operations. Operands broadcast and promote as in PyTorch."""

from typing import Any, Literal

from . import _reductions, _settings, _shapes
from ._dispatch import Array, apply
from ._dtypes import dtype_name

__all__ = [
    "abs",
    "arange",
    "clamp",
    "cos",
    "detach",
    "elu",
    "erf",
    "exp",
    "expm1",
    "floor",
    "gelu",
    "isnan",
    "leaky_relu",
    "log",
    "log1p",
    "masked_fill",
    "maximum",
    "minimum",
    "relu",
    "rsqrt",
    "selu",
    "sigmoid",
    "sign",
    "silu",
    "sin",
    "softplus",
    "sqrt",
    "square",
    "tanh",
    "to",
    "where",
]


def where(condition: Array, a: Array, b: Array) -> Array:
    """`a` where the bool `condition` holds, and `b` elsewhere."""
    return apply("where", (condition, a, b))


def masked_fill(x: Array, mask: Array, value: Array) -> Array:
    """`x`, with the scalar `value` where the bool `mask` holds. It keeps the dtype of `x`."""
    return apply("masked_fill", (x, mask, value))


def minimum(a: Array, b: Array) -> Array:
    """The smaller of the two, or NaN if either is."""
    return apply("minimum", (a, b))


def maximum(a: Array, b: Array) -> Array:
    """The larger of the two, or NaN if either is."""
    return apply("maximum", (a, b))


def clamp(x: Array, min: Array | None = None, max: Array | None = None) -> Array:
    """`x` raised to `min`, then lowered to `max`. One of the two is enough."""
    return apply("clamp", (x, min, max))


def abs(x: Array) -> Array:
    """The absolute value."""
    return apply("abs", (x,))


def sign(x: Array) -> Array:
    """-1, 0 or 1. NaN gives 0."""
    return apply("sign", (x,))


def floor(x: Array) -> Array:
    """The largest whole number that is not above `x`."""
    return apply("floor", (x,))


def isnan(x: Array) -> Array:
    """Whether each element is NaN."""
    return apply("isnan", (x,))


def detach(x: Array) -> Array:
    """`x`, with no derivative."""
    return apply("detach", (x,))


def square(x: Array) -> Array:
    """`x * x`."""
    return apply("square", (x,))


def pow(x: Array, exponent: Array) -> Array:
    """`x ** exponent`. Two integers give an integer."""
    return apply("pow", (x,), last=(exponent,))


def exp(x: Array) -> Array:
    """The exponential."""
    return apply("exp", (x,))


def log(x: Array) -> Array:
    """The natural logarithm."""
    return apply("log", (x,))


def expm1(x: Array) -> Array:
    """`exp(x) - 1`, which keeps its digits near 0."""
    return apply("expm1", (x,))


def log1p(x: Array) -> Array:
    """`log(1 + x)`, which keeps its digits near 0."""
    return apply("log1p", (x,))


def sin(x: Array) -> Array:
    """The sine."""
    return apply("sin", (x,))


def cos(x: Array) -> Array:
    """The cosine."""
    return apply("cos", (x,))


def sqrt(x: Array) -> Array:
    """The square root."""
    return apply("sqrt", (x,))


def rsqrt(x: Array) -> Array:
    """`1 / sqrt(x)`."""
    return apply("rsqrt", (x,))


def tanh(x: Array) -> Array:
    """The hyperbolic tangent."""
    return apply("tanh", (x,))


def sigmoid(x: Array) -> Array:
    """`1 / (1 + exp(-x))`."""
    return apply("sigmoid", (x,))


def erf(x: Array) -> Array:
    """The error function."""
    return apply("erf", (x,))


def relu(x: Array) -> Array:
    """`x` where it is positive or NaN, and 0 elsewhere."""
    return apply("relu", (x,))


def silu(x: Array) -> Array:
    """`x * sigmoid(x)`."""
    return apply("silu", (x,))


def leaky_relu(x: Array, negative_slope: Array = 0.01) -> Array:
    """`x` where it is positive, and `x * negative_slope` elsewhere."""
    return apply("leaky_relu", (x, negative_slope))


def elu(x: Array, alpha: Array = 1.0) -> Array:
    """`x` where it is positive, and `alpha * expm1(x)` elsewhere."""
    return apply("elu", (x, alpha))


def selu(x: Array) -> Array:
    """The scaled `elu` that goes with `alpha_dropout`."""
    return apply("selu", (x,))


def softplus(x: Array, beta: Array = 1.0, threshold: Array = 20.0) -> Array:
    """`log(1 + exp(beta * x)) / beta`, or just `x` where `beta * x` is above `threshold`."""
    return apply("softplus", (x, beta, threshold))


def gelu(x: Array, approximate: Literal["none", "tanh"] = "none") -> Array:
    """The GELU that `erf` defines, or its approximation by `tanh`."""
    return apply("gelu", (x,), _settings.text("gelu: approximate", str(approximate)))


def to(x: Array, dtype: Any) -> Array:
    """Casts to a dtype, which is a name, one of NumPy or PyTorch, or that of another array."""
    name = dtype_name(dtype)
    if name is None:
        return apply("to", (x, dtype), None)
    return apply("to", (x,), _settings.text("to: dtype", name))


def arange(
    start: float = 0, end: float | None = None, step: float = 1, *, dtype: Any = None
) -> Array:
    """The numbers from `start` on that come before `end`. One number alone is the end, from 0.

    With no `dtype`, integers give int64 and other numbers float32.
    """
    name = None if dtype is None else _settings.dtype("arange: dtype", dtype)
    return apply("arange", (), name, last=(0, start, step) if end is None else (start, end, step))


def __getattr__(name: str) -> Any:
    """Pickles of release 0.1 look for the reductions and the shape operations here."""
    for module in (_reductions, _shapes):
        if name in module.__all__:
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
