"""The dropout family, and random numbers.

Throughout, `key` is a single key, `x` is floating-point, and `p` is the probability of dropping.
"""

from typing import Any, SupportsIndex

from . import _settings
from ._dispatch import Array, apply
from ._settings import Dims, dims, flag, integer, optional_dims

__all__ = [
    "alpha_dropout",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "dropout_scale",
    "feature_alpha_dropout",
    "feature_dropout",
    "gaussian_dropout",
    "keep_mask",
    "native_dropout",
    "native_dropout_backward",
    "normal",
    "pack_mask",
    "pure_dropout",
    "uniform",
    "unpack_mask",
]


def dropout(
    key: Array,
    x: Array,
    p: Array,
    train: bool = True,
    *,
    mask_shape: Dims | None = None,
    global_shape: Dims | None = None,
    offset: Dims | None = None,
) -> Array:
    """Zeroes each element of `x` with probability `p`, and scales the rest by `1 / (1 - p)`.

    The mask depends only on `key`, `p` and the element's position, so give each use of dropout its
    own key, from `split` or `fold_in`. `x` must be floating-point, and a dropped NaN or infinity
    gives NaN. If `train` is false, the result is just `x`.

    `p` is a number in [0, 1], or an array that broadcasts to the mask's shape. A number outside
    that range raises `ValueError`. In an array, such a `p` gives NaN wherever it applies.

    With `mask_shape`, a mask of that shape is drawn and broadcast, so elements can share a draw.
    With `global_shape`, `x` is the window at `offset` in a larger array of that shape, such as one
    shard of it, and gets that window of the larger array's mask.
    """
    return apply(
        "dropout",
        (key, x, p),
        flag("dropout: train", train),
        optional_dims("dropout: mask_shape", mask_shape),
        optional_dims("dropout: global_shape", global_shape),
        optional_dims("dropout: offset", offset),
    )


def native_dropout(key: Array, x: Array, p: Array, train: bool | None = None) -> Array:
    """Returns the result of `dropout` and its bool mask, which is true where an element is kept.

    A `train` of None means true. If `train` is false, the mask is all true.
    """
    train = None if train is None else flag("native_dropout: train", train)
    return apply("native_dropout", (key, x, p), train)


def native_dropout_backward(grad: Array, mask: Array, scale: Array) -> Array:
    """The gradient of dropout, from a stored mask: `grad * mask * scale`.

    The operands broadcast. For `scale`, pass `dropout_scale(p)`. If `mask` is numeric and not bool,
    the gradient is multiplied by its values.
    """
    return apply("native_dropout_backward", (grad, mask, scale))


def dropout_scale(p: Array) -> Array:
    """The factor by which dropout scales kept elements: `1 / (1 - p)`, or 0 at `p = 1`.

    The result is float64. It is the `scale` that `native_dropout_backward` takes.
    """
    return apply("dropout_scale", (p,))


def feature_dropout(key: Array, x: Array, p: Array, train: bool = True) -> Array:
    """`dropout` of whole channels: one draw for each `(N, C)` of an `(N, C, ...)` input."""
    return _variant("feature_dropout", key, x, p, train)


def dropout1d(key: Array, x: Array, p: Array, train: bool = True) -> Array:
    """`dropout` of whole channels, for an input of shape `(C, L)` or `(N, C, L)`."""
    return _variant("dropout1d", key, x, p, train)


def dropout2d(key: Array, x: Array, p: Array, train: bool = True) -> Array:
    """`dropout` of whole channels, for an input of shape `(C, H, W)` or `(N, C, H, W)`."""
    return _variant("dropout2d", key, x, p, train)


def dropout3d(key: Array, x: Array, p: Array, train: bool = True) -> Array:
    """`dropout` of whole channels, for an input of shape `(C, D, H, W)` or `(N, C, D, H, W)`."""
    return _variant("dropout3d", key, x, p, train)


def alpha_dropout(key: Array, x: Array, p: Array, train: bool = True) -> Array:
    """Dropout for SELU networks, which preserves a mean of 0 and a variance of 1.

    Each element is set to SELU's negative limit with probability `p`, and the result is then scaled
    and shifted. The arguments are those of `dropout`.
    """
    return _variant("alpha_dropout", key, x, p, train)


def feature_alpha_dropout(key: Array, x: Array, p: Array, train: bool = True) -> Array:
    """`alpha_dropout` of whole channels: one draw for each `(N, C)` of an `(N, C, ...)` input."""
    return _variant("feature_alpha_dropout", key, x, p, train)


def gaussian_dropout(key: Array, x: Array, p: Array, train: bool = True) -> Array:
    """Multiplies `x` by Gaussian noise, so that the result has the mean and variance of `dropout`.

    The result is `x * (1 + sqrt(p / (1 - p)) * normal(key, x.shape))`, or `x` if `train` is false.
    """
    return _variant("gaussian_dropout", key, x, p, train)


def pure_dropout(generator: Array | None, x: Array, p: Array, train: bool = True) -> Array:
    """Returns the result of `dropout`, and the generator to pass to the next call.

    `generator` is a key. The mask is drawn from `fold_in(generator, 0)`, and the next generator is
    `fold_in(generator, 1)`. If `generator` is None, this returns `(x, None)`.
    """
    return _variant("pure_dropout", generator, x, p, train)


def keep_mask(key: Array, shape: Dims, p: Array) -> Array:
    """The bool mask that `dropout(key, x, p)` draws for an `x` of this shape. True means kept."""
    return apply("keep_mask", (key, p), dims("keep_mask: shape", shape))


def uniform(key: Array, shape: Dims, dtype: Any = "float32") -> Array:
    """Random floats that are uniform in [0, 1).

    They depend only on `key` and on each element's position. They are independent of the dropout
    mask that the same key gives.
    """
    name = _settings.dtype("uniform: dtype", dtype)
    return apply("uniform", (key,), dims("uniform: shape", shape), name)


def normal(key: Array, shape: Dims, dtype: Any = "float32") -> Array:
    """Random floats from the normal distribution with mean 0 and variance 1.

    They depend only on `key` and on each element's position. They are independent of the dropout
    mask and of the `uniform` numbers that the same key gives.
    """
    name = _settings.dtype("normal: dtype", dtype)
    return apply("normal", (key,), dims("normal: shape", shape), name)


def pack_mask(mask: Array) -> Array:
    """Packs a bool mask along its last axis into uint8, eight elements a byte, lowest bit first."""
    return apply("pack_mask", (mask,))


def unpack_mask(bits: Array, extent: SupportsIndex) -> Array:
    """Undoes `pack_mask`. `extent` is the length of the last axis of the mask that was packed."""
    return apply("unpack_mask", (bits,), integer("unpack_mask: extent", extent))


def _variant(name: str, key: Array, x: Array, p: Array, train: bool) -> Array:
    return apply(name, (key, x, p), flag(f"{name}: train", train))
