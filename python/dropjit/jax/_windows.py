"""Dropout and attention, in dropjit's operations, with an `offset` that is known only at run time.

dropjit's own operations need a fixed `offset`, so they are traced with 0 for each run-time entry.
The program's text is then edited: the distance that those entries move the window along the mask
stream is added to its `window` parameter.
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

    y = attend(mask, is_causal)  # This checks the arguments, even if `y` is replaced below.
    rows, columns = q.shape[-2], k.shape[-2]
    if is_causal and any(isinstance(each, dj.Value) for each in offset[-2:]):
        sees = dj.arange(rows)[:, None] + offset[-2] >= dj.arange(columns) + offset[-1]
        y = attend(sees if mask is None else hidden_unless(sees, mask), False)
    padded = [(1,) * (len(global_shape) - x.ndim) + x.shape[:-2] for x in (q, k)]
    heads = [of_k if of_q == 1 else of_q for of_q, of_k in zip(*padded, strict=True)]
    return _unless_outside(y, (*heads, rows, columns), global_shape, offset)


def hidden_unless(sees: Any, mask: Any) -> Any:
    """Combines a bool or additive attention `mask` with `sees`, which is false for hidden keys."""
    return sees & mask if mask.dtype == "bool" else dj.where(sees, mask, -math.inf)


def _known(offset: Offset) -> list[int]:
    return [0 if isinstance(each, dj.Value) else each for each in offset]


def _placed(operation: Callable[..., Any], offset: Offset, drawn: Shape, *operands: Any) -> Any:
    """Applies `operation` with its window moved by the run-time entries of `offset`.

    `drawn` is the shape of the whole dropout mask, which broadcasts to the global shape.
    """
    start, stride = dj.reshape(dj.to(0, "int64"), ()), 1
    for entry, extent in zip(reversed(offset), reversed(drawn), strict=False):
        if isinstance(entry, dj.Value) and extent > 1:
            # A stride past int64 is refused below, when `operation` is traced.
            start += dj.to(entry, "int64") * min(stride, 2**63 - 1)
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
    """Makes `y` NaN if the window is out of bounds, since a run-time offset cannot raise.

    An invalid `p` in an array gives NaN in the same way.
    """
    inside: Any = True
    for entry, extent, whole in zip(offset, shape, global_shape, strict=True):
        if isinstance(entry, dj.Value):
            wide = dj.to(entry, "int64")
            inside = (wide >= 0) & (wide <= whole - extent) & inside
    return y * dj.to(dj.where(inside, 1.0, math.nan), y.dtype)
