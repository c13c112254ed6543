"""Applies an operation: a trace records it, and outside a trace it runs as a program by itself."""

import functools
from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._jit import Compiled, Internal

# A traced value, an array of NumPy, PyTorch or another DLPack library, or a number.
Array: TypeAlias = Any


def apply(
    name: str, operands: tuple[Array, ...], *settings: Hashable, last: tuple[Array, ...] = ()
) -> Any:
    """Applies the C++ library's operation `name`.

    Outside a trace, `settings` are compiled into the kernel, and `operands` are its arguments.
    `last` holds trailing operands that must stay constants if they are numbers, such as the
    exponent of `pow`.
    """
    if _core.is_tracing():
        return _core.record(name, operands + last, settings)
    if last and all(isinstance(each, (int, float, np.number)) for each in last):
        return _program(name, settings, *last)(*operands)
    return _program(name, settings)(*operands, *last)


@functools.lru_cache(maxsize=1024, typed=True)
def _program(name: str, settings: tuple[Hashable, ...], *numbers: Hashable) -> Compiled:
    return Internal(lambda *operands: _core.record(name, operands + numbers, settings), name)
