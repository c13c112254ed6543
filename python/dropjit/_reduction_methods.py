"""The methods of a traced value that reduce it."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

from . import _operations, _reductions, _settings
from ._dispatch import Array
from ._reductions import cast
from ._settings import Dims, axis_among


class Extremes(NamedTuple):
    """What `x.max(dim)` and `x.min(dim)` give."""

    values: Array
    indices: Array


class ReductionMethods:
    all = _reductions.all
    any = _reductions.any
    logsumexp = _reductions.logsumexp
    softmax = _reductions.softmax
    log_softmax = _reductions.log_softmax

    def sum(self, dim: Dims | None = None, keepdim: bool = False, *, dtype: Any = None) -> Array:
        return cast("sum", _reductions.sum(cast("sum", self, dtype), _or_all(dim), keepdim), dtype)

    def mean(self, dim: Dims | None = None, keepdim: bool = False, *, dtype: Any = None) -> Array:
        return _reductions.mean(cast("mean", self, dtype), _or_all(dim), keepdim)

    def amax(self, dim: Dims = (), keepdim: bool = False) -> Array:
        return _reductions.max(self, _or_all(dim), keepdim)

    def amin(self, dim: Dims = (), keepdim: bool = False) -> Array:
        return _reductions.min(self, _or_all(dim), keepdim)

    def max(self, dim: Any = None, keepdim: bool = False) -> Any:
        return _extremes("max", self, dim, keepdim)

    def min(self, dim: Any = None, keepdim: bool = False) -> Any:
        return _extremes("min", self, dim, keepdim)

    def var(self, dim: Dims | None = None, *others: Any, **named: Any) -> Array:
        return _reductions.var(self, _or_all(dim), *others, **named)

    def std(self, dim: Dims | None = None, *others: Any, **named: Any) -> Array:
        return _reductions.std(self, _or_all(dim), *others, **named)

    def norm(self: Array, p: Any = 2, dim: Dims | None = None, keepdim: bool = False) -> Array:
        if not isinstance(p, (int, float, str)) or p not in (2, "fro"):
            raise ValueError(f"norm: dropjit has only the Euclidean norm, got p={p!r}")
        if not self.is_floating_point():
            raise TypeError(f"norm: x must be floating-point, got {self.dtype}")
        squares = self.double().square().sum(dim, keepdim)  # No narrower float overflows here.
        # The root has no derivative at 0. As in PyTorch, that counts as 0.
        return (
            squares.masked_fill(squares == 0, 1).sqrt().masked_fill(squares == 0, 0).to(self.dtype)
        )


def _or_all(dim: Dims | None) -> Dims | None:
    """To most of PyTorch's reductions, an empty list means every axis."""
    return None if isinstance(dim, Sequence) and not dim else dim


def _extremes(name: str, x: Array, dim: Any, keepdim: bool) -> Any:
    """With a `dim`, PyTorch gives the first index of each extreme too, and only it a gradient."""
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
