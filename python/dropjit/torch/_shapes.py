"""What a program makes of operands that have no data, and whose extents may be symbolic."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

import dropjit as dj

from .._settings import dtype_name
from ._program import Program

ResultTypes = list[tuple[str, tuple[Any, ...]]]
# For each operand, a dtype and a shape, or else a number of the same type.
Signature = tuple[tuple[str, tuple[int, ...]] | float | int, ...]

_UNKNOWN_EXTENT = 1021


def example_extent(extent: Any) -> int:
    """The extent in the call that is being traced. Asking adds no guard."""
    hint = extent.node.hint if isinstance(extent, torch.SymInt) else extent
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

    A trace takes concrete shapes. So it traces twice, with other extents for the symbols the second
    time, and sees which extents of the results follow. Failing that, the shapes are fixed.
    """

    def traced(concrete: Callable[[Any], int]) -> ResultTypes:
        keys = ("uint64", tuple(map(concrete, key.shape)))
        return _traced(program.compiled, (keys, *signature_of(operands, concrete)))

    symbols: dict[int, Any] = {}
    for tensor in (key, *operands):
        for extent in tensor.shape if isinstance(tensor, torch.Tensor) else ():
            if isinstance(extent, torch.SymInt):
                torch._check(symbols.setdefault(example_extent(extent), extent) == extent)

    now = traced(example_extent)
    if not symbols:
        return now
    try:
        later = traced(lambda extent: example_extent(extent) + isinstance(extent, torch.SymInt))
        return [
            (dtype, tuple(_extent(*pair, symbols) for pair in zip(shape, grown, strict=True)))
            for (dtype, shape), (_, grown) in zip(now, later, strict=True)
        ]
    except ValueError:
        return traced(int)


def _extent(now: int, later: int, symbols: dict[int, Any]) -> Any:
    if later == now:
        return now
    if later == now + 1 and now in symbols:
        return symbols[now]
    raise ValueError("the extent is not that of an operand")
