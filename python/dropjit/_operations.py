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
    """`a` where the bool `condition` is true, and `b` elsewhere. All three broadcast."""
    return apply("where", (condition, a, b))


def masked_fill(x: Array, mask: Array, value: Array) -> Array:
    """`x`, with the scalar `value` where the bool `mask` is true. The dtype stays that of `x`."""
    return apply("masked_fill", (x, mask, value))


def minimum(a: Array, b: Array) -> Array:
    """The smaller of `a` and `b` at each position, or NaN if either is NaN."""
    return apply("minimum", (a, b))


def maximum(a: Array, b: Array) -> Array:
    """The larger of `a` and `b` at each position, or NaN if either is NaN."""
    return apply("maximum", (a, b))


def clamp(x: Array, min: Array | None = None, max: Array | None = None) -> Array:
    """Limits each element of `x` to the range from `min` to `max`.

    One of the bounds may be None. Where `min` is above `max`, the result is `max`. Where any
    operand is NaN, the result is NaN.
    """
    return apply("clamp", (x, min, max))


def abs(x: Array) -> Array:
    """The absolute value of each element."""
    return apply("abs", (x,))


def sign(x: Array) -> Array:
    """The sign of each element: -1, 0 or 1. NaN gives 0."""
    return apply("sign", (x,))


def floor(x: Array) -> Array:
    """Rounds each element down to a whole number. The dtype stays the same."""
    return apply("floor", (x,))


def isnan(x: Array) -> Array:
    """Whether each element is NaN."""
    return apply("isnan", (x,))


def detach(x: Array) -> Array:
    """The same value as `x`, which `grad`, `vjp` and `jvp` treat as a constant."""
    return apply("detach", (x,))


def square(x: Array) -> Array:
    """`x * x`."""
    return apply("square", (x,))


def pow(x: Array, exponent: Array) -> Array:
    """`x ** exponent`. An integer array to an integer power gives integers."""
    return apply("pow", (x,), last=(exponent,))


def exp(x: Array) -> Array:
    """The exponential of each element."""
    return apply("exp", (x,))


def log(x: Array) -> Array:
    """The natural logarithm of each element."""
    return apply("log", (x,))


def expm1(x: Array) -> Array:
    """`exp(x) - 1`, computed accurately for `x` near 0."""
    return apply("expm1", (x,))


def log1p(x: Array) -> Array:
    """`log(1 + x)`, computed accurately for `x` near 0."""
    return apply("log1p", (x,))


def sin(x: Array) -> Array:
    """The sine of each element, in radians."""
    return apply("sin", (x,))


def cos(x: Array) -> Array:
    """The cosine of each element, in radians."""
    return apply("cos", (x,))


def sqrt(x: Array) -> Array:
    """The square root of each element."""
    return apply("sqrt", (x,))


def rsqrt(x: Array) -> Array:
    """`1 / sqrt(x)`."""
    return apply("rsqrt", (x,))


def tanh(x: Array) -> Array:
    """The hyperbolic tangent of each element."""
    return apply("tanh", (x,))


def sigmoid(x: Array) -> Array:
    """The logistic function, `1 / (1 + exp(-x))`."""
    return apply("sigmoid", (x,))


def erf(x: Array) -> Array:
    """The error function of each element."""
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
    """The SELU activation: a scaled `elu`, for self-normalising networks. See `alpha_dropout`."""
    return apply("selu", (x,))


def softplus(x: Array, beta: Array = 1.0, threshold: Array = 20.0) -> Array:
    """`log(1 + exp(beta * x)) / beta`, or just `x` where `beta * x` is above `threshold`."""
    return apply("softplus", (x, beta, threshold))


def gelu(x: Array, approximate: Literal["none", "tanh"] = "none") -> Array:
    """The GELU activation, `x * (1 + erf(x / sqrt(2))) / 2`.

    With `approximate="tanh"`, this computes the usual approximation by `tanh` instead.
    """
    return apply("gelu", (x,), _settings.text("gelu: approximate", str(approximate)))


def to(x: Array, dtype: Any) -> Array:
    """Casts `x` to another dtype.

    `dtype` is a name such as "bfloat16", a dtype of NumPy or PyTorch, or an array whose dtype to
    use. A cast from float to integer truncates and saturates, and NaN gives 0.
    """
    name = dtype_name(dtype)
    if name is None:
        return apply("to", (x, dtype), None)
    return apply("to", (x,), _settings.text("to: dtype", name))


def arange(
    start: float = 0, end: float | None = None, step: float = 1, *, dtype: Any = None
) -> Array:
    """The numbers from `start` up to but not including `end`, in steps of `step`.

    `arange(n)` counts from 0 up to `n`. The three numbers must be plain numbers, and not traced
    values. Without a `dtype`, integers give int64 and other numbers give float32. Outside a trace,
    the result is a NumPy array.
    """
    name = None if dtype is None else _settings.dtype("arange: dtype", dtype)
    return apply("arange", (), name, last=(0, start, step) if end is None else (start, end, step))


def __getattr__(name: str) -> Any:
    """Pickles from release 0.1 look up the reductions and the shape operations in this module."""
    for module in (_reductions, _shapes):
        if name in module.__all__:
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
