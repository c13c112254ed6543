"""An operation is recorded inside a trace. Outside one, it runs as a program of its own."""

import functools
from collections.abc import Hashable
from typing import Any, TypeAlias

from . import _core
from ._jit import Compiled, Internal

# A traced value, an array of NumPy, PyTorch or another DLPack library, or a number.
Array: TypeAlias = Any


def apply(name: str, operands: tuple[Array, ...], *settings: Hashable) -> Any:
    """Uses the library's operation `name`. Only its `settings` are part of the kernel."""
    if _core.is_tracing():
        return _core.record(name, operands, settings)
    return _program(name, settings)(*operands)


@functools.lru_cache(maxsize=1024)
def _program(name: str, settings: tuple[Hashable, ...]) -> Compiled:
    return Internal(lambda *operands: _core.record(name, operands, settings), name)
