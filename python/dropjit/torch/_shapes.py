"""What a program makes of operands that have no data, and whose extents may be symbolic."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.fx.experimental.symbolic_shapes import is_concrete_int

import dropjit as dj

from .. import _torch_internals as internals
from .._dtypes import dtype_name
from ._program import Program

ResultTypes = list[tuple[str, tuple[Any, ...]]]
# For each operand, a dtype and a shape, or else a number of the same type.
Signature = tuple[tuple[str, tuple[int, ...]] | float | int, ...]

_Change = Callable[[int], int]

_UNKNOWN_EXTENT = 1021
# The other extents that a symbol is tried with: the next, the least that it can be, and a far one.
_CHANGES: tuple[_Change, ...] = (lambda n: n + 1, lambda n: 2, lambda n: 16 * n + 1009)


def example_extent(extent: Any) -> int:
    """The extent in the call that is being traced. Asking adds no guard."""
    hint = internals.hint_of(extent) if isinstance(extent, torch.SymInt) else extent
    return _UNKNOWN_EXTENT if hint is None else int(hint)


def signature_of(
    operands: Sequence[Any], concrete: Callable[[Any], int] = example_extent
) -> Signature:
    """The signature of the operands that follow the key."""
    return tuple(
        (str(dtype_name(operand.dtype)), tuple(map(concrete, operand.shape)))
        if isinstance(operand, torch.Tensor)
        else (0.5 if isinstance(operand, (float, torch.SymFloat)) else 1)
        for operand in operands
    )


def stand_ins(signature: Signature) -> list[Any]:
    """Arguments to trace with. They take no memory."""
    return [_stand_in(*entry) if isinstance(entry, tuple) else entry for entry in signature]


def _stand_in(dtype: str, shape: tuple[int, ...]) -> Any:
    if dtype == "bfloat16":
        import ml_dtypes  # noqa: F401  # It gives NumPy the name.
    try:
        element = np.empty((), dtype)
    except TypeError:
        raise TypeError(f"dropjit has no dtype {dtype}") from None
    return np.broadcast_to(element, shape)


@functools.lru_cache(maxsize=1024)
def _traced(compiled: dj.Compiled, signature: Signature) -> ResultTypes:
    return compiled.result_types(*stand_ins(signature))


def result_types(program: Program, key: torch.Tensor, operands: Sequence[Any]) -> ResultTypes:
    """The dtype and shape of each result, in terms of the operands' symbols where it can tell.

    A trace takes concrete shapes. So it traces again with other extents for the symbols, and sees
    which extents of the results follow. Failing that, the shapes are fixed. The operator checks the
    answer on each call.
    """

    def traced(concrete: Callable[[Any], int]) -> ResultTypes:
        keys = ("uint64", tuple(map(concrete, key.shape)))
        return _traced(program.compiled, (keys, *signature_of(operands, concrete)))

    symbols: dict[int, Any] = {}
    extents = [n for x in (key, *operands) if isinstance(x, torch.Tensor) for n in x.shape]
    for extent in extents:
        if not is_concrete_int(extent):
            internals.assume(symbols.setdefault(example_extent(extent), extent) == extent)

    now = traced(example_extent)
    if not symbols:
        return now

    def following(free: dict[int, Any]) -> ResultTypes:
        def traced_with(change: _Change) -> ResultTypes:
            def concrete(extent: Any) -> int:
                is_free = not is_concrete_int(extent) and example_extent(extent) in free
                return change(example_extent(extent)) if is_free else int(extent)

            return traced(concrete)

        # An affine program is one of our own, whose results have the shape of an operand.
        changes = _CHANGES[:1] if program.affine else _CHANGES
        return _generalized(now, [(change, traced_with(change)) for change in changes], free)

    # A parameter's extents are never symbols, and so fix those that must match them.
    fixed = {int(extent) for extent in extents if is_concrete_int(extent)}
    for free in (symbols, {hint: x for hint, x in symbols.items() if hint not in fixed}):
        with contextlib.suppress(Exception):  # It may refuse, in any way, a shape that no one gave.
            return following(free)
    return traced(int)


def _generalized(
    now: ResultTypes, trials: list[tuple[_Change, ResultTypes]], symbols: dict[int, Any]
) -> ResultTypes:
    """`now`, with a symbol for each extent that follows it. Raises unless all others stay put."""
    for _, types in trials:
        if [(dtype, len(shape)) for dtype, shape in types] != [(d, len(s)) for d, s in now]:
            raise ValueError("the dtypes or ranks depend on the extents")

    def general(result: int, axis: int, extent: int) -> Any:
        found = [types[result][1][axis] for _, types in trials]
        if all(other == extent for other in found):
            return extent
        if extent in symbols and found == [change(extent) for change, _ in trials]:
            return symbols[extent]
        raise ValueError("the extent is neither a constant nor that of an operand")

    return [
        (dtype, tuple(general(result, axis, extent) for axis, extent in enumerate(shape)))
        for result, (dtype, shape) in enumerate(now)
    ]
