"""The dropout family. `key` is one key, `x` is floating-point, and `p` the chance of dropping."""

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
    """Zeroes each element with probability `p`, and scales the rest by `1 / (1 - p)`.

    With `mask_shape`, a mask of that shape is drawn and broadcast. With `global_shape`, `x` is the
    window at `offset` of a larger tensor, and gets that window of its mask.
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
    """`dropout` and its bool mask, as a pair. An absent `train` means true."""
    train = None if train is None else flag("native_dropout: train", train)
    return apply("native_dropout", (key, x, p), train)


def native_dropout_backward(grad: Array, mask: Array, scale: Array) -> Array:
    """`grad * mask * scale`, broadcast. A numeric mask counts by its value."""
    return apply("native_dropout_backward", (grad, mask, scale))


def dropout_scale(p: Array) -> Array:
    """`1 / (1 - p)` in float64, and 0 at `p = 1`: the `scale` for `native_dropout_backward`."""
    return apply("dropout_scale", (p,))


def feature_dropout(key: Array, x: Array, p: Array, train: bool = True) -> Array:
    """Drops whole channels: one draw for each `(N, C)` of an `(N, C, ...)` input."""
    return _variant("feature_dropout", key, x, p, train)


def dropout1d(key: Array, x: Array, p: Array, train: bool = True) -> Array:
    """Drops whole channels of a `(C, L)` or `(N, C, L)` input."""
    return _variant("dropout1d", key, x, p, train)


def dropout2d(key: Array, x: Array, p: Array, train: bool = True) -> Array:
    """Drops whole channels of a `(C, H, W)` or `(N, C, H, W)` input."""
    return _variant("dropout2d", key, x, p, train)


def dropout3d(key: Array, x: Array, p: Array, train: bool = True) -> Array:
    """Drops whole channels of a `(C, D, H, W)` or `(N, C, D, H, W)` input."""
    return _variant("dropout3d", key, x, p, train)


def alpha_dropout(key: Array, x: Array, p: Array, train: bool = True) -> Array:
    """Dropout for SELU networks: it keeps a mean of 0 and a variance of 1."""
    return _variant("alpha_dropout", key, x, p, train)


def feature_alpha_dropout(key: Array, x: Array, p: Array, train: bool = True) -> Array:
    """`alpha_dropout` with one draw for each `(N, C)`."""
    return _variant("feature_alpha_dropout", key, x, p, train)


def gaussian_dropout(key: Array, x: Array, p: Array, train: bool = True) -> Array:
    """`x * (1 + sqrt(p / (1 - p)) * normal(key, x.shape))`, which has the moments of `dropout`."""
    return _variant("gaussian_dropout", key, x, p, train)


def pure_dropout(generator: Array | None, x: Array, p: Array, train: bool = True) -> Array:
    """`dropout` with `fold_in(generator, 0)`, and the next generator, `fold_in(generator, 1)`.

    Without a generator it gives `x` and None.
    """
    return _variant("pure_dropout", generator, x, p, train)


def keep_mask(key: Array, shape: Dims, p: Array) -> Array:
    """The bool mask that `dropout` draws for an `x` of this shape."""
    return apply("keep_mask", (key, p), dims("keep_mask: shape", shape))


def uniform(key: Array, shape: Dims, dtype: Any = "float32") -> Array:
    """Numbers that are uniform in [0, 1), and independent of the key's mask."""
    name = _settings.dtype("uniform: dtype", dtype)
    return apply("uniform", (key,), dims("uniform: shape", shape), name)


def normal(key: Array, shape: Dims, dtype: Any = "float32") -> Array:
    """Standard normal numbers, independent of the key's mask and of its `uniform`."""
    name = _settings.dtype("normal: dtype", dtype)
    return apply("normal", (key,), dims("normal: shape", shape), name)


def pack_mask(mask: Array) -> Array:
    """Packs a bool mask along its last axis into uint8, eight elements a byte, lowest bit first."""
    return apply("pack_mask", (mask,))


def unpack_mask(bits: Array, extent: SupportsIndex) -> Array:
    """Undoes `pack_mask`. `extent` is the last extent of the mask that was packed."""
    return apply("unpack_mask", (bits,), integer("unpack_mask: extent", extent))


def _variant(name: str, key: Array, x: Array, p: Array, train: bool) -> Array:
    return apply(name, (key, x, p), flag(f"{name}: train", train))
