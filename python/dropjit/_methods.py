"""The methods of a traced value. Each means what that of a PyTorch tensor does."""

import builtins
import itertools
import math
import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from . import _core, _indexing, _operations, _reductions, _settings, _shapes
from ._dispatch import Array
from ._settings import Dims


class Extremes(NamedTuple):
    """What `x.max(dim)` and `x.min(dim)` give."""

    values: Array
    indices: Array


class Methods:
    """`install` copies these to `Value`, which is a class of the extension."""

    __getitem__ = _indexing.take

    abs = _operations.abs
    clamp = _operations.clamp
    cos = _operations.cos
    detach = _operations.detach
    erf = _operations.erf
    exp = _operations.exp
    expm1 = _operations.expm1
    floor = _operations.floor
    isnan = _operations.isnan
    log = _operations.log
    log1p = _operations.log1p
    masked_fill = _operations.masked_fill
    pow = _operations.pow
    relu = _operations.relu
    rsqrt = _operations.rsqrt
    sigmoid = _operations.sigmoid
    sign = _operations.sign
    sin = _operations.sin
    sqrt = _operations.sqrt
    square = _operations.square
    tanh = _operations.tanh
    all = _reductions.all
    any = _reductions.any
    logsumexp = _reductions.logsumexp
    chunk = _shapes.chunk
    narrow = _shapes.narrow
    squeeze = _shapes.squeeze
    transpose = _shapes.transpose
    unsqueeze = _shapes.unsqueeze
    maximum = _operations.maximum
    minimum = _operations.minimum
    clip = _operations.clamp
    broadcast_to = _shapes.broadcast_to

    def __getattr__(self, name: str) -> NoReturn:
        advice = "dropjit has no such operation, so do it outside the traced function"
        if name.endswith("_") and name.rstrip("_") in vars(Methods):
            advice = f"a traced value never changes, so use the result of {name.rstrip('_')}"
        raise AttributeError(f"a traced value has no {name}: {advice}")

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise TypeError("a traced value has no item assignment: use where, masked_fill or cat")

    def __pos__(self) -> Array:
        return self

    # Shapes.

    def size(self: Array, dim: builtins.int | None = None) -> Any:
        return self.shape if dim is None else self.shape[_axis("size", dim, self.ndim)]

    def dim(self: Array) -> builtins.int:
        return len(self.shape)

    def numel(self: Array) -> builtins.int:
        return builtins.int(math.prod(self.shape))

    def contiguous(self) -> Array:
        return self

    clone = contiguous

    def reshape(self, *shape: Any) -> Array:
        return _shapes.reshape(self, _listed(shape))

    view = reshape

    def reshape_as(self, other: Array) -> Array:
        return _shapes.reshape(self, other.shape)

    view_as = reshape_as

    def flatten(self: Array, start_dim: builtins.int = 0, end_dim: builtins.int = -1) -> Array:
        shape = self.shape or (1,)
        first, last = (_axis("flatten", dim, len(shape)) for dim in (start_dim, end_dim))
        if first > last:
            raise ValueError(f"flatten: start_dim {start_dim} comes after end_dim {end_dim}")
        merged = math.prod(shape[first : last + 1])
        return _shapes.reshape(self, (*shape[:first], merged, *shape[last + 1 :]))

    def unflatten(self: Array, dim: builtins.int, sizes: Dims) -> Array:
        axis = _axis("unflatten", dim, self.ndim)
        parts = _settings.dims("unflatten: sizes", sizes)
        return _shapes.reshape(self, (*self.shape[:axis], *parts, *self.shape[axis + 1 :]))

    def expand(self: Array, *sizes: Any) -> Array:
        wanted = _settings.dims("expand: sizes", _listed(sizes))
        if len(wanted) < self.ndim:
            raise ValueError(f"expand: sizes {list(wanted)} are fewer than the {self.ndim} axes")
        own = (-1,) * (len(wanted) - self.ndim) + self.shape
        kept = [extent if size == -1 else size for size, extent in zip(wanted, own, strict=True)]
        return _shapes.broadcast_to(self, kept)

    def expand_as(self, other: Array) -> Array:
        return _shapes.broadcast_to(self, other.shape)

    def permute(self, *dims: Any) -> Array:
        return _shapes.permute(self, _listed(dims))

    def flip(self, *dims: Any) -> Array:
        return _shapes.flip(self, _listed(dims))

    def t(self: Array) -> Array:
        if self.ndim > 2:
            raise ValueError(f"t: the value must have rank 2 or less, got shape {self.shape}")
        return self.T

    @property
    def T(self: Array) -> Array:
        return _shapes.permute(self, range(self.ndim)[::-1])

    @property
    def mT(self) -> Array:
        return _shapes.transpose(self, -2, -1)

    def split(self: Array, split_size: Dims, dim: builtins.int = 0) -> tuple[Array, ...]:
        if self.dtype in ("uint64", "saved_key"):
            raise TypeError("split: this method cuts numbers apart: use dropjit.split for keys")
        extent = self.shape[_axis("split", dim, self.ndim)]
        sizes = _settings.dims("split: split_size", split_size)
        if not isinstance(split_size, Sequence) and sizes[0] > 0:
            starts = range(0, max(extent, 1), sizes[0])
            return tuple(self.narrow(dim, at, min(sizes[0], extent - at)) for at in starts)
        if sum(sizes) != extent:
            raise ValueError(f"split: sizes {list(sizes)} do not add up to the extent {extent}")
        ends = itertools.accumulate(sizes)
        return tuple(self.narrow(dim, end - n, n) for end, n in zip(ends, sizes, strict=True))

    def unbind(self: Array, dim: builtins.int = 0) -> tuple[Array, ...]:
        axis = _axis("unbind", dim, self.ndim)
        return tuple(_core.record("index", (self,), (i, axis)) for i in range(self.shape[axis]))

    # Dtypes.

    to = _operations.to

    def type_as(self, other: Array) -> Array:
        return _operations.to(self, other.dtype)

    def double(self) -> Array:
        return _operations.to(self, "float64")

    def float(self) -> Array:
        return _operations.to(self, "float32")

    def half(self) -> Array:
        return _operations.to(self, "float16")

    def bfloat16(self) -> Array:
        return _operations.to(self, "bfloat16")

    def long(self) -> Array:
        return _operations.to(self, "int64")

    def int(self) -> Array:
        return _operations.to(self, "int32")

    def bool(self) -> Array:
        return _operations.to(self, "bool")

    # Arithmetic.

    def add(self: Array, other: Array) -> Array:
        return self + other

    def sub(self: Array, other: Array) -> Array:
        return self - other

    def mul(self: Array, other: Array) -> Array:
        return self * other

    def div(self: Array, other: Array) -> Array:
        return self / other

    def neg(self: Array) -> Array:
        return -self

    def reciprocal(self: Array) -> Array:
        return 1 / self

    def clamp_min(self, min: Array) -> Array:
        return _operations.clamp(self, min=min)

    def clamp_max(self, max: Array) -> Array:
        return _operations.clamp(self, max=max)

    def where(self, condition: Array, other: Array) -> Array:
        return _operations.where(condition, self, other)

    # Reductions.

    def sum(
        self, dim: Dims | None = None, keepdim: builtins.bool = False, *, dtype: Any = None
    ) -> Array:
        return _cast(_reductions.sum(_cast(self, dtype), _or_all(dim), keepdim), dtype)

    def mean(
        self, dim: Dims | None = None, keepdim: builtins.bool = False, *, dtype: Any = None
    ) -> Array:
        return _reductions.mean(_cast(self, dtype), _or_all(dim), keepdim)

    def amax(self, dim: Dims = (), keepdim: builtins.bool = False) -> Array:
        return _reductions.max(self, _or_all(dim), keepdim)

    def amin(self, dim: Dims = (), keepdim: builtins.bool = False) -> Array:
        return _reductions.min(self, _or_all(dim), keepdim)

    def max(self, dim: Any = None, keepdim: builtins.bool = False) -> Any:
        return _extremes("max", self, dim, keepdim)

    def min(self, dim: Any = None, keepdim: builtins.bool = False) -> Any:
        return _extremes("min", self, dim, keepdim)

    def var(self, dim: Dims | None = None, *others: Any, **named: Any) -> Array:
        return _reductions.var(self, _or_all(dim), *others, **named)

    def std(self, dim: Dims | None = None, *others: Any, **named: Any) -> Array:
        return _reductions.std(self, _or_all(dim), *others, **named)

    def softmax(self, dim: builtins.int, dtype: Any = None) -> Array:
        return _reductions.softmax(_cast(self, dtype), dim)

    def log_softmax(self, dim: builtins.int, dtype: Any = None) -> Array:
        return _reductions.log_softmax(_cast(self, dtype), dim)


def install() -> None:
    for name, member in vars(Methods).items():
        if callable(member) or isinstance(member, property):
            setattr(_core.Value, name, member)


def _axis(operation: str, dim: int, rank: int) -> int:
    if not -rank <= _settings.axis(f"{operation}: dim", dim) < rank:
        raise ValueError(f"{operation}: axis {dim} is out of range for rank {rank}")
    return int(dim) % rank


def _listed(arguments: tuple[Any, ...]) -> Any:
    """The list that `x.view(2, 3)` and `x.view((2, 3))` both give."""
    return arguments[0] if len(arguments) == 1 else arguments


def _or_all(dim: Dims | None) -> Dims | None:
    """To most of PyTorch's reductions, an empty list means every axis."""
    return None if isinstance(dim, Sequence) and not dim else dim


def _cast(x: Array, dtype: Any) -> Array:
    return x if dtype is None else _operations.to(x, dtype)


def _extremes(name: str, x: Array, dim: Any, keepdim: bool) -> Any:
    """With a `dim`, PyTorch gives the first index of each extreme too, and only it a gradient."""
    reduce = _reductions.max if name == "max" else _reductions.min
    if dim is None:
        return reduce(x, None, keepdim)
    if hasattr(dim, "shape") and not isinstance(dim, numbers.Integral):
        return x.maximum(dim) if name == "max" else x.minimum(dim)
    axis = _axis(name, dim, max(x.ndim, 1))
    rows = x if x.ndim else x[None]
    places = _operations.arange(rows.shape[axis]).view(-1, *[1] * (rows.ndim - 1 - axis))
    values = reduce(rows, axis, True)
    is_extreme = (rows == values) | rows.isnan()
    first = _operations.where(is_extreme, places, rows.shape[axis]).amin(axis, True)
    if "float" in x.dtype:
        never = -math.inf if name == "max" else math.inf
        values = reduce(rows.where(places == first, never), axis, True)
    stays = _settings.flag(f"{name}: keepdim", keepdim) and x.ndim > 0
    return Extremes(*[each if stays else each.squeeze(axis) for each in (values, first)])
