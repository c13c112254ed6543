"""The methods of a traced value that reduce it."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

from . import _operations, _reductions, _settings
from ._dispatch import Array
from ._reductions import cast
from ._settings import Dims, axis_among


class Extremes(NamedTuple):
    """The result of `x.max(dim)` and `x.min(dim)`."""

    values: Array
    indices: Array


class ReductionMethods:
    all = _reductions.all
    """Whether every element is non-zero, over the axes `dim` or over all axes."""
    any = _reductions.any
    """Whether some element is non-zero, over the axes `dim` or over all axes."""
    logsumexp = _reductions.logsumexp
    """`log(sum(exp(x)))` over the axes `dim` or over all axes, without intermediate overflow."""
    softmax = _reductions.softmax
    """`exp(x)`, scaled to sum to 1 along the axis `dim`."""
    log_softmax = _reductions.log_softmax
    """The logarithm of `softmax`, which stays finite where `softmax` underflows to 0."""

    def sum(self, dim: Dims | None = None, keepdim: bool = False, *, dtype: Any = None) -> Array:
        """The sum over the axes `dim`, or over all axes if `dim` is None or empty.

        If `dtype` is given, the elements are first cast to it, and the result has that dtype.
        """
        return cast("sum", _reductions.sum(cast("sum", self, dtype), _or_all(dim), keepdim), dtype)

    def mean(self, dim: Dims | None = None, keepdim: bool = False, *, dtype: Any = None) -> Array:
        """The mean over the axes `dim`, or over all axes if `dim` is None or empty.

        If `dtype` is given, the elements are first cast to it.
        """
        return _reductions.mean(cast("mean", self, dtype), _or_all(dim), keepdim)

    def amax(self, dim: Dims = (), keepdim: bool = False) -> Array:
        """The largest element over the axes `dim`, or over all axes if `dim` is empty."""
        return _reductions.max(self, _or_all(dim), keepdim)

    def amin(self, dim: Dims = (), keepdim: bool = False) -> Array:
        """The smallest element over the axes `dim`, or over all axes if `dim` is empty."""
        return _reductions.min(self, _or_all(dim), keepdim)

    def max(self, dim: Any = None, keepdim: bool = False) -> Any:
        """The largest element, in any of the three forms of PyTorch's `Tensor.max`.

        `x.max()` reduces all axes. `x.max(dim)` reduces one axis, and returns the named tuple
        `(values, indices)`, with the first index at a tie. `x.max(other)` is `x.maximum(other)`.
        """
        return _extremes("max", self, dim, keepdim)

    def min(self, dim: Any = None, keepdim: bool = False) -> Any:
        """The smallest element, in any of the three forms of PyTorch's `Tensor.min`.

        `x.min()` reduces all axes. `x.min(dim)` reduces one axis, and returns the named tuple
        `(values, indices)`, with the first index at a tie. `x.min(other)` is `x.minimum(other)`.
        """
        return _extremes("min", self, dim, keepdim)

    def var(self, dim: Dims | None = None, *others: Any, **named: Any) -> Array:
        """The variance, with the arguments of `dropjit.var`. An empty `dim` means all axes."""
        return _reductions.var(self, _or_all(dim), *others, **named)

    def std(self, dim: Dims | None = None, *others: Any, **named: Any) -> Array:
        """The standard deviation, with the arguments of `var`. An empty `dim` means all axes."""
        return _reductions.std(self, _or_all(dim), *others, **named)

    def norm(self: Array, p: Any = 2, dim: Dims | None = None, keepdim: bool = False) -> Array:
        """The Euclidean norm over the axes `dim`, or over all axes. `p` must be 2 or "fro"."""
        if not isinstance(p, (int, float, str)) or p not in (2, "fro"):
            raise ValueError(f"norm: dropjit has only the Euclidean norm, got p={p!r}")
        if not self.is_floating_point():
            raise TypeError(f"norm: x must be floating-point, got {self.dtype}")
        # In float64, the square of a narrower float cannot overflow.
        squares = self.double().square().sum(dim, keepdim)
        # `sqrt` has no derivative at 0. The two fills make the gradient 0 there, as in PyTorch.
        return (
            squares.masked_fill(squares == 0, 1).sqrt().masked_fill(squares == 0, 0).to(self.dtype)
        )


def _or_all(dim: Dims | None) -> Dims | None:
    """Turns an empty `dim` into None, since most of PyTorch's reductions take it as all axes."""
    return None if isinstance(dim, Sequence) and not dim else dim


def _extremes(name: str, x: Array, dim: Any, keepdim: bool) -> Any:
    """`Tensor.max` or `min`. With a `dim`, the first tied element gets the index and gradient."""
    reduce = _reductions.max if name == "max" else _reductions.min
    if dim is None:
        return reduce(x, None, keepdim)
    if hasattr(dim, "shape") and not isinstance(dim, Integral):
        return x.maximum(dim) if name == "max" else x.minimum(dim)
    axis = axis_among(name, dim, max(x.ndim, 1))
    rows = x if x.ndim else x[None]
    places = _operations.arange(rows.shape[axis]).view(-1, *[1] * (rows.ndim - 1 - axis))
    values = reduce(rows, axis, True)
    is_extreme = (rows == values) | rows.isnan()
    first = _operations.where(is_extreme, places, rows.shape[axis]).amin(axis, True)
    if x.is_floating_point():
        values = rows.where(places == first, 0).sum(axis, True)
    stays = _settings.flag(f"{name}: keepdim", keepdim) and x.ndim > 0
    return Extremes(*[each if stays else each.squeeze(axis) for each in (values, first)])
