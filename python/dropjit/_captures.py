"""The arrays that a function captured. Its trace holds their addresses, which may change."""

import contextlib
import sys
import threading
import zlib
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

# A function that makes arrays of its own captures new ones with each trace.
_MOST_WATCHED = 1024


def _is_tensor(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))


def _placement(array: Any) -> Hashable:
    """All that a trace takes for granted."""
    if isinstance(array, np.ndarray):
        return array.ctypes.data, array.dtype, array.shape, array.strides
    return array.data_ptr(), array.dtype, array.shape, array.stride(), array.requires_grad


def _version(array: Any) -> int:
    if isinstance(array, np.ndarray):
        return zlib.crc32(array.tobytes())
    return 0 if array.is_inference() else int(array._version)


class Captures(dict[tuple[int, Hashable], Any]):
    """Each array under its `id` and its placement when it was captured. program.cpp clears it."""

    def have_moved(self) -> bool:
        return any(_placement(array) != then for (_, then), array in self.copy().items())

    def are_stale(self) -> bool:
        """Whether the traces that captured these should be dropped."""
        return len(self) > _MOST_WATCHED or self.have_moved()

    def versions(self) -> list[int]:
        """For each array, a number that changes when it is written to."""
        return [_version(array) for array in self.copy().values()]

    def were_written_since(self, versions: list[int]) -> bool:
        return self.versions()[: len(versions)] != versions


class _Running(threading.local):
    captures: Captures | None = None


_running = _Running()


@contextlib.contextmanager
def collecting() -> Iterator[Captures]:
    """Gathers what this thread's trace captures meanwhile."""
    outer, found = _running.captures, Captures()
    _running.captures = found
    try:
        yield found
    finally:
        _running.captures = outer


def note(array: Any) -> None:
    """Called for each capture. DLPack itself keeps the memory of other libraries in place."""
    is_tensor = _is_tensor(array)
    if _running.captures is not None and (is_tensor or isinstance(array, np.ndarray)):
        _running.captures[id(array), _placement(array)] = array
        base = array._base if is_tensor else None  # Its `data` may be replaced under the view.
        if base is not None and base.layout == array.layout and not base.is_nested:
            note(base)


def note_again(captures: Captures) -> None:
    """Makes what an earlier trace captured count as captured by this one."""
    if _running.captures is not None:
        _running.captures.update(captures)
