"""The operations that reshape, slice and join arrays."""

from collections.abc import Sequence

from . import _settings
from ._dispatch import Array, apply
from ._settings import Dims

__all__ = [
    "broadcast_to",
    "cat",
    "chunk",
    "flip",
    "narrow",
    "permute",
    "reshape",
    "squeeze",
    "stack",
    "transpose",
    "unsqueeze",
]


def broadcast_to(x: Array, shape: Dims) -> Array:
    """Repeats `x` along new leading axes and along axes of extent 1, to give it `shape`."""
    return apply("broadcast_to", (x,), _settings.dims("broadcast_to: shape", shape))


def reshape(x: Array, shape: Dims) -> Array:
    """The same elements in row-major order under another shape. One extent may be -1."""
    return apply("reshape", (x,), _settings.dims("reshape: shape", shape))


def permute(x: Array, dims: Dims) -> Array:
    """Reorders the axes: axis `i` of the result is axis `dims[i]` of `x`."""
    return apply("permute", (x,), _settings.dims("permute: dims", dims))


def transpose(x: Array, dim0: int, dim1: int) -> Array:
    """Swaps the axes `dim0` and `dim1`."""
    axes = _settings.axis("transpose: dim0", dim0), _settings.axis("transpose: dim1", dim1)
    return apply("transpose", (x,), *axes)


def squeeze(x: Array, dim: Dims | None = None) -> Array:
    """Drops the axes of extent 1: all of them, or those among `dim`."""
    return apply("squeeze", (x,), _settings.optional_dims("squeeze: dim", dim))


def unsqueeze(x: Array, dim: int) -> Array:
    """Adds an axis of extent 1, which is axis `dim` of the result."""
    return apply("unsqueeze", (x,), _settings.axis("unsqueeze: dim", dim))


def narrow(x: Array, dim: int, start: int, length: int) -> Array:
    """The `length` elements along `dim` from `start` on, which must all lie within the axis."""
    return apply(
        "narrow",
        (x,),
        _settings.axis("narrow: dim", dim),
        _settings.bounded("narrow: start", start, 64),
        _settings.bounded("narrow: length", length, 64),
    )


def chunk(x: Array, chunks: int, dim: int = 0) -> tuple[Array, ...]:
    """Cuts `x` along `dim` into at most `chunks` equal parts. The last may be shorter."""
    count = _settings.bounded("chunk: chunks", chunks, 64)
    parts = apply("chunk", (x,), count, _settings.axis("chunk: dim", dim))
    return parts if isinstance(parts, tuple) else (parts,)


def flip(x: Array, dims: Dims) -> Array:
    """Reverses the order of the elements along the axes `dims`."""
    return apply("flip", (x,), _settings.dims("flip: dims", dims))


def cat(tensors: Sequence[Array], dim: int = 0) -> Array:
    """Joins arrays end to end along `dim`. Their other extents must agree."""
    return _join("cat", tensors, dim)


def stack(tensors: Sequence[Array], dim: int = 0) -> Array:
    """Joins arrays of the same shape along a new axis, which is axis `dim` of the result."""
    return _join("stack", tensors, dim)


def _join(name: str, tensors: Sequence[Array], dim: int) -> Array:
    if not isinstance(tensors, (list, tuple)):
        raise TypeError(f"{name}: tensors must be a list or a tuple, got {type(tensors).__name__}")
    return apply(name, tuple(tensors), _settings.axis(f"{name}: dim", dim))
