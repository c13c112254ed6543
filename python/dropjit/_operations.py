"""The operations around dropout. Operands broadcast and promote as in PyTorch."""

from typing import Any, Literal

from . import _settings
from ._dispatch import Array, apply
from ._dtypes import dtype_name
from ._settings import Dims

__all__ = [
    "abs",
    "broadcast_to",
    "clamp",
    "erf",
    "exp",
    "gelu",
    "layer_norm",
    "log",
    "log_softmax",
    "max",
    "maximum",
    "mean",
    "minimum",
    "permute",
    "relu",
    "reshape",
    "rms_norm",
    "rsqrt",
    "sigmoid",
    "silu",
    "softmax",
    "sqrt",
    "sum",
    "tanh",
    "to",
    "where",
]


def where(condition: Array, a: Array, b: Array) -> Array:
    """`a` where the bool `condition` holds, and `b` elsewhere."""
    return apply("where", (condition, a, b))


def minimum(a: Array, b: Array) -> Array:
    """The smaller of the two, or NaN if either is."""
    return apply("minimum", (a, b))


def maximum(a: Array, b: Array) -> Array:
    """The larger of the two, or NaN if either is."""
    return apply("maximum", (a, b))


def clamp(x: Array, min: Array, max: Array) -> Array:
    """`x` raised to `min`, then lowered to `max`."""
    return apply("clamp", (x, min, max))


def abs(x: Array) -> Array:
    """The absolute value."""
    return apply("abs", (x,))


def exp(x: Array) -> Array:
    """The exponential."""
    return apply("exp", (x,))


def log(x: Array) -> Array:
    """The natural logarithm."""
    return apply("log", (x,))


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


def gelu(x: Array, approximate: Literal["none", "tanh"] = "none") -> Array:
    """The GELU that `erf` defines, or its approximation by `tanh`."""
    return apply("gelu", (x,), _settings.text("gelu: approximate", str(approximate)))


def to(x: Array, dtype: Any) -> Array:
    """Casts to a dtype, which is a name, one of NumPy or PyTorch, or that of another array."""
    name = dtype_name(dtype)
    if name is None:
        return apply("to", (x, dtype), None)
    return apply("to", (x,), _settings.text("to: dtype", name))


def broadcast_to(x: Array, shape: Dims) -> Array:
    """Repeats `x` along new leading axes and along axes of extent 1."""
    return apply("broadcast_to", (x,), _settings.dims("broadcast_to: shape", shape))


def reshape(x: Array, shape: Dims) -> Array:
    """The same elements in row-major order under another shape. One extent may be -1."""
    return apply("reshape", (x,), _settings.dims("reshape: shape", shape))


def permute(x: Array, dims: Dims) -> Array:
    """Reorders the axes: axis `i` of the result is axis `dims[i]` of `x`."""
    return apply("permute", (x,), _settings.dims("permute: dims", dims))


def sum(x: Array, dim: Dims | None = None, keepdim: bool = False) -> Array:
    """The sum over the axes `dim`, or over all. Integers and bools give int64."""
    return _reduce("sum", x, dim, keepdim)


def mean(x: Array, dim: Dims | None = None, keepdim: bool = False) -> Array:
    """The mean of a floating-point `x` over the axes `dim`, or over all."""
    return _reduce("mean", x, dim, keepdim)


def max(x: Array, dim: Dims | None = None, keepdim: bool = False) -> Array:
    """The largest element over the axes `dim`, or over all; NaN if any is. It gives no indices."""
    return _reduce("max", x, dim, keepdim)


def softmax(x: Array, dim: int = -1) -> Array:
    """`exp(x)`, scaled to sum to 1 along `dim`."""
    return apply("softmax", (x,), _settings.axis("softmax: dim", dim))


def log_softmax(x: Array, dim: int = -1) -> Array:
    """The logarithm of `softmax`, which stays finite where that is too small to hold."""
    return apply("log_softmax", (x,), _settings.axis("log_softmax: dim", dim))


def layer_norm(
    x: Array, weight: Array | None = None, bias: Array | None = None, eps: Array = 1e-5
) -> Array:
    """Gives each row mean 0 and variance 1, then multiplies by `weight` and adds `bias`.

    A row is the last axis of `x`, or as many last axes as `weight` or `bias` has.
    """
    return apply("layer_norm", (x, weight, bias, eps))


def rms_norm(x: Array, weight: Array | None = None, eps: Array | None = None) -> Array:
    """Divides each row by its root mean square, then multiplies by `weight`."""
    return apply("rms_norm", (x, weight, eps))


def _reduce(name: str, x: Array, dim: Dims | None, keepdim: bool) -> Array:
    axes = _settings.optional_dims(f"{name}: dim", dim)
    return apply(name, (x,), axes, _settings.flag(f"{name}: keepdim", keepdim))
