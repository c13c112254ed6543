"""The methods of a traced value that report or change its shape."""

import itertools
import math
from typing import Any

from . import _core, _settings, _shapes
from ._dispatch import Array
from ._settings import Dims, axis_among


class ShapeMethods:
    chunk = _shapes.chunk
    """Cuts the value along `dim` into at most `chunks` equal parts. The last may be shorter."""
    narrow = _shapes.narrow
    """The slice of `length` elements along `dim` that begins at `start`."""
    transpose = _shapes.transpose
    """Swaps the axes `dim0` and `dim1`."""
    unsqueeze = _shapes.unsqueeze
    """Adds an axis of extent 1, which is axis `dim` of the result."""
    broadcast_to = _shapes.broadcast_to
    """Repeats the value along new leading axes and along axes of extent 1, to give it `shape`."""

    def size(self: Array, dim: int | None = None) -> Any:
        """The shape, or the extent of the axis `dim`."""
        return self.shape if dim is None else self.shape[axis_among("size", dim, self.ndim)]

    def dim(self: Array) -> int:
        """The number of axes."""
        return len(self.shape)

    def numel(self: Array) -> int:
        """The number of elements."""
        count: int = math.prod(self.shape)
        return count

    def contiguous(self) -> Array:
        """Returns the value itself, since a traced value has no memory layout."""
        return self

    clone = contiguous
    """Returns the value itself, since a traced value never changes."""

    def reshape(self, *extents: Any, shape: Dims | None = None) -> Array:
        """The same elements in row-major order, under another shape. One extent may be -1."""
        return _shapes.reshape(self, _listed("reshape", extents, shape))

    view = reshape
    """Another name for `reshape`."""

    def reshape_as(self, other: Array) -> Array:
        """Reshapes to the shape of `other`."""
        return _shapes.reshape(self, other.shape)

    view_as = reshape_as
    """Another name for `reshape_as`."""

    def flatten(self: Array, start_dim: int = 0, end_dim: int = -1) -> Array:
        """Merges the axes from `start_dim` to `end_dim`, inclusive, into one axis."""
        shape = self.shape or (1,)
        first, last = (axis_among("flatten", dim, len(shape)) for dim in (start_dim, end_dim))
        if first > last:
            raise ValueError(f"flatten: start_dim {start_dim} comes after end_dim {end_dim}")
        merged = math.prod(shape[first : last + 1])
        return _shapes.reshape(self, (*shape[:first], merged, *shape[last + 1 :]))

    def unflatten(self: Array, dim: int, sizes: Dims) -> Array:
        """Splits the axis `dim` into axes of the extents `sizes`, one of which may be -1."""
        axis = axis_among("unflatten", dim, self.ndim)
        parts = _settings.dims("unflatten: sizes", sizes)
        # Resolve the -1 here: `reshape` cannot infer it if another axis is empty.
        if -1 in parts and math.prod(parts) < 0:
            parts = tuple(self.shape[axis] // -math.prod(parts) if n == -1 else n for n in parts)
        if math.prod(parts) != self.shape[axis]:
            raise ValueError(
                f"unflatten: sizes {sizes} do not make up the extent {self.shape[axis]}"
            )
        return _shapes.reshape(self, (*self.shape[:axis], *parts, *self.shape[axis + 1 :]))

    def expand(self: Array, *sizes: Any) -> Array:
        """Broadcasts to the shape `sizes`, in which -1 keeps an existing axis's extent."""
        wanted = _settings.dims("expand: sizes", _listed("expand", sizes, None))
        if len(wanted) < self.ndim:
            raise ValueError(f"expand: sizes {list(wanted)} are fewer than the {self.ndim} axes")
        own = (-1,) * (len(wanted) - self.ndim) + self.shape
        kept = [extent if size == -1 else size for size, extent in zip(wanted, own, strict=True)]
        if any(extent < 0 for extent in kept):
            raise ValueError(f"expand: sizes {list(wanted)} may have -1 only for an existing axis")
        return _shapes.broadcast_to(self, kept)

    def expand_as(self, other: Array) -> Array:
        """Broadcasts to the shape of `other`."""
        return _shapes.broadcast_to(self, other.shape)

    def repeat_interleave(self: Array, repeats: int, dim: int | None = None) -> Array:
        """Repeats each element `repeats` times along `dim`, so `[a, b]` becomes `[a, a, b, b]`.

        `repeats` must be a single integer. If `dim` is None, the value is first flattened.
        """
        x = self.flatten() if dim is None else self
        axis = axis_among("repeat_interleave", dim or 0, x.ndim)
        count = _settings.integer("repeat_interleave: repeats", repeats)
        spread = (*x.shape[: axis + 1], count, *x.shape[axis + 1 :])
        return x.unsqueeze(axis + 1).broadcast_to(spread).flatten(axis, axis + 1)

    def permute(self, *axes: Any, dims: Dims | None = None) -> Array:
        """Reorders the axes: axis `i` of the result is the `i`-th of the axes given."""
        return _shapes.permute(self, _listed("permute", axes, dims))

    def flip(self, *axes: Any, dims: Dims | None = None) -> Array:
        """Reverses the order of the elements along the axes given."""
        return _shapes.flip(self, _listed("flip", axes, dims))

    def squeeze(self, *axes: Any, dim: Dims | None = None) -> Array:
        """Drops the axes of extent 1: all of them, or those among the axes given."""
        return _shapes.squeeze(self, _listed("squeeze", axes, dim))

    def t(self: Array) -> Array:
        """The transpose of a matrix. A value of rank 0 or 1 is unchanged."""
        if self.ndim > 2:
            raise ValueError(f"t: the value must have rank 2 or less, got shape {self.shape}")
        return self.T

    @property
    def T(self: Array) -> Array:
        """The value with the order of its axes reversed."""
        return _shapes.permute(self, range(self.ndim)[::-1])

    @property
    def mT(self) -> Array:
        """The value with its last two axes swapped."""
        return _shapes.transpose(self, -2, -1)

    def split(self: Array, split_size: Dims, dim: int = 0) -> tuple[Array, ...]:
        """Cuts the value into parts along `dim`. To split a random key, use `dropjit.split`.

        If `split_size` is an integer, each part has that length, except that the last may be
        shorter. If it is a list, it gives the length of each part.
        """
        if self.dtype in ("uint64", "saved_key"):
            raise TypeError("split: this method is for numbers: use dropjit.split for keys")
        extent = self.shape[axis_among("split", dim, self.ndim)]
        sizes = _settings.dims("split: split_size", split_size)
        if not _settings.is_list(split_size) and sizes[0] > 0:
            starts = range(0, max(extent, 1), sizes[0])
            return tuple(self.narrow(dim, at, min(sizes[0], extent - at)) for at in starts)
        if sum(sizes) != extent:
            raise ValueError(f"split: sizes {list(sizes)} do not add up to the extent {extent}")
        ends = itertools.accumulate(sizes)
        return tuple(self.narrow(dim, end - n, n) for end, n in zip(ends, sizes, strict=True))

    def unbind(self: Array, dim: int = 0) -> tuple[Array, ...]:
        """Returns a tuple of all the slices along `dim`, each without that axis."""
        axis = axis_among("unbind", dim, self.ndim)
        return tuple(_core.record("index", (self,), (i, axis)) for i in range(self.shape[axis]))


def _listed(operation: str, arguments: tuple[Any, ...], by_name: Dims | None) -> Any:
    """The list that `x.flip(2, 3)`, `x.flip((2, 3))` and `x.flip(dims=(2, 3))` all give."""
    if not arguments:
        return by_name
    if by_name is not None:
        raise TypeError(f"{operation}: its list was given twice, by position and by name")
    return arguments[0] if len(arguments) == 1 else arguments
