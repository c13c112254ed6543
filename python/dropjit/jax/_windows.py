"""Dropout and attention, in dropjit's operations, at an offset that is known only when they run.

The operation is traced with 0 for each such entry. What those add to the window's start is then
added to that parameter of its text.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import dropjit as dj

from ._listing import Listing, Statement, Type
from ._program import apply_edited

Shape = tuple[int, ...]
Offset = Sequence[int | dj.Value]


def dropout(
    key: Any,
    x: Any,
    p: Any,
    train: bool,
    mask_shape: Shape | None,
    global_shape: Shape,
    offset: Offset,
) -> Any:
    def dropout(_start: dj.Value, key: Any, x: Any, p: Any) -> Any:
        return dj.dropout(
            key,
            x,
            p,
            train,
            mask_shape=mask_shape,
            global_shape=global_shape,
            offset=_known(offset),
        )

    y = _placed(dropout, offset, global_shape if mask_shape is None else mask_shape, key, x, p)
    return _unless_outside(y, y.shape, global_shape, offset)


def attention(
    key: Any,
    q: Any,
    k: Any,
    v: Any,
    p: Any,
    train: bool,
    global_shape: Shape,
    offset: Offset,
    *,
    mask: Any,
    is_causal: bool,
    scale: Any,
) -> Any:
    def attention(_start: Any, key: Any, q: Any, k: Any, v: Any, p: Any, *more: Any) -> Any:
        options = dict(zip(("mask", "is_causal", "scale"), more, strict=True))
        return dj.attention(
            key, q, k, v, p, train, global_shape=global_shape, offset=_known(offset), **options
        )

    def attend(mask: Any, is_causal: bool) -> Any:
        return _placed(attention, offset, global_shape, key, q, k, v, p, mask, is_causal, scale)

    y = attend(mask, is_causal)  # It checks the arguments, even if the one below takes its place.
    rows, columns = q.shape[-2], k.shape[-2]
    if is_causal and any(isinstance(each, dj.Value) for each in offset[-2:]):
        sees = dj.arange(rows)[:, None] + offset[-2] >= dj.arange(columns) + offset[-1]
        y = attend(sees if mask is None else hidden_unless(sees, mask), False)
    padded = [(1,) * (len(global_shape) - x.ndim) + x.shape[:-2] for x in (q, k)]
    heads = [of_k if of_q == 1 else of_q for of_q, of_k in zip(*padded, strict=True)]
    return _unless_outside(y, (*heads, rows, columns), global_shape, offset)


def hidden_unless(sees: Any, mask: Any) -> Any:
    """An attention's mask, bool or added, that also hides where `sees` is false."""
    return sees & mask if mask.dtype == "bool" else dj.where(sees, mask, -math.inf)


def _known(offset: Offset) -> list[int]:
    return [0 if isinstance(each, dj.Value) else each for each in offset]


def _placed(operation: Callable[..., Any], offset: Offset, drawn: Shape, *operands: Any) -> Any:
    """`drawn` is the shape of the whole mask, which broadcasts to the global one."""
    start, stride = dj.reshape(dj.to(0, "int64"), ()), 1
    for entry, extent in zip(reversed(offset), reversed(drawn), strict=False):
        if isinstance(entry, dj.Value) and extent > 1:
            start += dj.to(entry, "int64") * min(stride, 2**63 - 1)  # More is refused below.
        stride *= extent
    return apply_edited(operation, _add_first_input_to_window, start, *operands)


def _add_first_input_to_window(listing: Listing) -> Listing:
    def moved(statement: Statement) -> Iterator[Statement]:
        if statement.operation == "parameter" and statement.details.startswith("window="):
            yield statement._replace(names=("%known",))
            terms = ("%known", listing.inputs()[0])
            yield Statement(statement.names, "add", terms, "", (Type("int64"),))
        else:
            yield statement

    return listing.with_statements(new for old in listing.statements for new in moved(old))


def _unless_outside(y: Any, shape: Shape, global_shape: Shape, offset: Offset) -> Any:
    """A traced offset cannot raise, so a bad one gives NaN, as a bad traced `p` does."""
    inside: Any = True
    for entry, extent, whole in zip(offset, shape, global_shape, strict=True):
        if isinstance(entry, dj.Value):
            wide = dj.to(entry, "int64")
            inside = (wide >= 0) & (wide <= whole - extent) & inside
    return y * dj.to(dj.where(inside, 1.0, math.nan), y.dtype)
