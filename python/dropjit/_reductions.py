"""Reductions, softmax and the norms."""

from typing import Any

from . import _settings
from ._dispatch import Array, apply
from ._settings import Dims

__all__ = [
    "layer_norm",
    "log_softmax",
    "logsumexp",
    "max",
    "mean",
    "rms_norm",
    "softmax",
    "std",
    "sum",
    "var",
]


def sum(x: Array, dim: Dims | None = None, keepdim: bool = False) -> Array:
    """The sum over the axes `dim`, or over all axes if `dim` is None.

    `keepdim` keeps the reduced axes, with extent 1. Integers and bools give int64.
    """
    return _reduce("sum", x, dim, keepdim)


def mean(x: Array, dim: Dims | None = None, keepdim: bool = False) -> Array:
    """The mean of a floating-point `x` over the axes `dim`, or over all axes if `dim` is None.

    `keepdim` keeps the reduced axes, with extent 1.
    """
    return _reduce("mean", x, dim, keepdim)


def max(x: Array, dim: Dims | None = None, keepdim: bool = False) -> Array:
    """The largest element over the axes `dim`, or over all axes if `dim` is None.

    `keepdim` keeps the reduced axes, with extent 1. The result is NaN if any element is NaN. Like
    `torch.amax`, this returns no indices.
    """
    return _reduce("max", x, dim, keepdim)


def min(x: Array, dim: Dims | None = None, keepdim: bool = False) -> Array:
    """The smallest element over the axes `dim`, or over all axes if `dim` is None.

    `keepdim` keeps the reduced axes, with extent 1. The result is NaN if any element is NaN. Like
    `torch.amin`, this returns no indices.
    """
    return _reduce("min", x, dim, keepdim)


def any(x: Array, dim: Dims | None = None, keepdim: bool = False) -> Array:
    """Whether some element is non-zero, over the axes `dim`, or over all axes if `dim` is None."""
    return _reduce("any", x, dim, keepdim)


def all(x: Array, dim: Dims | None = None, keepdim: bool = False) -> Array:
    """Whether every element is non-zero, over the axes `dim`, or over all axes if `dim` is None."""
    return _reduce("all", x, dim, keepdim)


def var(
    x: Array,
    dim: Dims | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """The variance over the axes `dim`, or over all axes if `dim` is None.

    The sum of the squared deviations is divided by the number of terms minus `correction`, which
    defaults to 1. `unbiased=False` is another way to write `correction=0`, and you may give only
    one of the two. `keepdim` keeps the reduced axes, with extent 1.
    """
    return _spread("var", x, dim, unbiased, keepdim, correction)


def std(
    x: Array,
    dim: Dims | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """The standard deviation: the square root of `var`, with the same arguments."""
    return _spread("std", x, dim, unbiased, keepdim, correction)


def logsumexp(x: Array, dim: Dims | None = None, keepdim: bool = False) -> Array:
    """`log(sum(exp(x)))` over the axes `dim`, or over all axes, without intermediate overflow."""
    return _reduce("logsumexp", x, dim, keepdim)


def softmax(x: Array, dim: int = -1, dtype: Any = None) -> Array:
    """`exp(x)`, scaled to sum to 1 along `dim`. If `dtype` is given, `x` is first cast to it."""
    return apply("softmax", (cast("softmax", x, dtype),), _settings.axis("softmax: dim", dim))


def log_softmax(x: Array, dim: int = -1, dtype: Any = None) -> Array:
    """The logarithm of `softmax`, which stays finite where `softmax` underflows to 0."""
    return apply(
        "log_softmax", (cast("log_softmax", x, dtype),), _settings.axis("log_softmax: dim", dim)
    )


def layer_norm(
    x: Array, weight: Array | None = None, bias: Array | None = None, eps: Array = 1e-5
) -> Array:
    """Normalises each row to mean 0 and variance 1, then multiplies by `weight` and adds `bias`.

    The result is `(x - mean) / sqrt(variance + eps) * weight + bias`, with the biased variance. A
    row is the last axis of `x`, or as many trailing axes as `weight` or `bias` has.
    """
    return apply("layer_norm", (x, weight, bias, eps))


def rms_norm(x: Array, weight: Array | None = None, eps: Array | None = None) -> Array:
    """Divides each row by its root mean square, then multiplies by `weight`.

    The result is `x / sqrt(mean(x * x) + eps) * weight`. A row is the last axis of `x`, or as many
    trailing axes as `weight` has. `eps` defaults to the machine epsilon of float32, or to that of
    float64 for a float64 `x`.
    """
    return apply("rms_norm", (x, weight, eps))


def cast(name: str, x: Array, dtype: Any) -> Array:
    """Applies a reduction's optional `dtype` argument, which in PyTorch casts the input first."""
    return x if dtype is None else apply("to", (x,), _settings.dtype(f"{name}: dtype", dtype))


def _reduce(name: str, x: Array, dim: Dims | None, keepdim: bool, *numbers: float) -> Array:
    axes = _settings.optional_dims(f"{name}: dim", dim)
    return apply(name, (x,), axes, _settings.flag(f"{name}: keepdim", keepdim), last=numbers)


def _spread(
    name: str,
    x: Array,
    dim: Dims | None,
    unbiased: bool | None,
    keepdim: bool,
    correction: float | None,
) -> Array:
    if isinstance(dim, bool) and unbiased is None:  # PyTorch also takes `var(x, unbiased)`.
        dim, unbiased = None, dim
    if unbiased is not None:
        if correction is not None:
            raise TypeError(f"{name}: it takes unbiased or correction, but not both")
        correction = int(_settings.flag(f"{name}: unbiased", unbiased))
    return _reduce(name, x, dim, keepdim, 1 if correction is None else correction)
