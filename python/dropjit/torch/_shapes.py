"""The type rule of a user's fused function, which a graph needs before the function has run.

dropjit traces with concrete extents, and the function may compute with them in Python, as in
`min(len(x), 8)`. So one trace cannot tell whether a result's extent of 8 is a constant, equals an
argument's extent, or is neither. Three more traces decide that, with each symbol at its least
value, at its example value plus one, and at a much larger value. `dropjit::run` checks the
predicted types on every call.
"""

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
from ._keyed_function import TensorType

_TENSORS = (torch.Tensor, TensorType)


def concrete(operand: Any, extent_of: Callable[[Any], int]) -> Any:
    """The operand's type with concrete extents. A number becomes an arbitrary int or float."""
    if isinstance(operand, _TENSORS):
        return TensorType(operand.dtype, tuple(map(extent_of, operand.shape)))
    return 0.5 if isinstance(operand, (float, torch.SymFloat)) else 1


def stand_in(operand: Any) -> Any:
    """An argument to trace with, of the operand's type. It takes no memory."""
    operand = concrete(operand, internals.example_extent)
    if not isinstance(operand, TensorType):
        return operand
    dtype = dtype_name(operand.dtype)
    if dtype == "bfloat16":
        import ml_dtypes  # noqa: F401  # It registers the dtype with NumPy.
    try:
        element = np.empty((), dtype)
    except TypeError:
        raise TypeError(f"dropjit has no dtype {dtype}") from None
    return np.broadcast_to(element, operand.shape)


@functools.lru_cache(maxsize=1024)  # PyTorch asks several times while it makes one graph.
def _trace(compiled: dj.Compiled, *operands: Any) -> list[TensorType]:
    types = compiled.result_types(*map(stand_in, operands))
    return [TensorType(getattr(torch, dtype), shape) for dtype, shape in types]


def check_operands(compiled: dj.Compiled, key: Any, *operands: Any) -> None:
    """Raises the errors that a real call would, for a function whose type rule makes no trace."""
    operands = (TensorType(torch.uint64, key.shape), *operands)
    _trace(compiled, *[concrete(operand, internals.example_extent) for operand in operands])


def traced_types(compiled: dj.Compiled, key: Any, *operands: Any) -> Sequence[TensorType]:
    """The results' types in terms of the operands' symbols. If no rule fits, fixes the symbols."""
    operands = (TensorType(torch.uint64, key.shape), *operands)

    def trace(extent_of: Callable[[Any], int]) -> list[TensorType]:
        return _trace(compiled, *[concrete(operand, extent_of) for operand in operands])

    # The symbols by their example value. Symbols with the same value are guarded to stay equal.
    symbols: dict[int, Any] = {}
    constants = set()
    for extent in (n for x in operands if isinstance(x, _TENSORS) for n in x.shape):
        if is_concrete_int(extent):
            constants.add(int(extent))
        else:
            internals.assume(symbols.setdefault(internals.example_extent(extent), extent) == extent)

    # A parameter's extents are never symbols, so a symbol that must match one cannot change.
    for free in (symbols, {now: symbols[now] for now in symbols.keys() - constants}):
        with contextlib.suppress(Exception):  # The function may raise anything for a trial shape.
            if free:
                return _following(free, trace)
    return trace(int)


def _following(symbols: dict[int, Any], trace: Callable[..., list[TensorType]]) -> list[TensorType]:
    """Infers the results' types. Raises unless each extent is a constant or one of `symbols`."""

    def trials(now: int) -> tuple[int, ...]:
        return now, 2, now + 1, 16 * now + 1009  # PyTorch never lets a symbol be 0 or 1.

    def in_trial(index: int, extent: Any) -> int:
        now = internals.example_extent(extent)
        return trials(now)[index] if now in symbols and not is_concrete_int(extent) else int(extent)

    by_trials = {trials(now): symbol for now, symbol in symbols.items()}
    types = []
    for result in zip(*[trace(functools.partial(in_trial, i)) for i in range(4)], strict=True):
        (dtype,) = {y.dtype for y in result}
        axes = zip(*[y.shape for y in result], strict=True)
        shape = tuple(found[0] if len(set(found)) == 1 else by_trials[found] for found in axes)
        types.append(TensorType(dtype, shape))
    return types
