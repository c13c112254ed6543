"""Watches the arrays that a function captured, since their memory may move after it is traced."""

import contextlib
import sys
import threading
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from . import _core

# A function that creates arrays in its body captures new ones in each trace. Past these limits its
# traces are dropped, so that those arrays do not pile up.
_MOST_WATCHED = 1024
_MOST_EXTRA_BYTES = 16 << 20


def _is_tensor(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))


def placement(array: Any) -> Hashable:
    """The address, dtype and layout of an array, which a trace assumes will not change."""
    if isinstance(array, np.ndarray):
        is_masked = type(array) is not np.ndarray and np.ma.is_masked(array)
        return array.ctypes.data, array.dtype, array.shape, array.strides, is_masked
    return array.data_ptr(), array.dtype, array.shape, array.stride(), array.requires_grad


def version(array: Any) -> int:
    """A number that changes when the array is written to. NumPy has no counter, so it is hashed."""
    if not isinstance(array, np.ndarray):
        from ._torch_internals import version_of

        return 0 if array.is_inference() else version_of(array)
    distinct = np.asarray(array)[(*(slice(None if step else 1) for step in array.strides), ...)]
    as_runs: Any = [["readonly", "contig"]]
    runs = np.nditer(distinct, ["external_loop", "buffered", "grow_inner", "zerosize_ok"], as_runs)
    digest = 0
    for run in runs:
        digest = _core.digest(np.asarray(run), digest)
    return digest >> 1  # It must fit an operator's int64.


class Captures(dict[tuple[int, Hashable], Any]):
    """Captured arrays, keyed by their `id` and their `placement` at the time of capture.

    compiled.cpp clears it when it drops the function's traces.
    """

    _bytes = 0
    _bytes_of_one_trace = 0  # The most bytes that a single trace has captured.

    def add(self, traced: "Captures") -> None:
        """Adds the arrays that one trace captured."""
        if not self:
            self._bytes = self._bytes_of_one_trace = 0
        self._bytes += sum(array.nbytes for key, array in traced.items() if key not in self)
        size = sum(array.nbytes for array in traced.values())
        self._bytes_of_one_trace = max(self._bytes_of_one_trace, size)
        self.update(traced)

    def have_moved(self) -> bool:
        return any(placement(array) != then for (_, then), array in self.copy().items())

    def are_stale(self) -> bool:
        """Whether to drop the traces, because an array has moved or too many arrays are held."""
        too_large = self._bytes > 4 * self._bytes_of_one_trace + _MOST_EXTRA_BYTES
        return too_large or len(self) > _MOST_WATCHED or self.have_moved()

    def versions(self) -> list[int]:
        return [version(array) for array in self.copy().values()]

    def were_written_since(self, versions: list[int]) -> bool:
        return self.versions()[: len(versions)] != versions


class _Running(threading.local):
    captures: Captures | None = None


_running = _Running()


@contextlib.contextmanager
def collecting() -> Iterator[Captures]:
    """Collects the arrays that this thread's trace captures inside the `with` block."""
    outer, found = _running.captures, Captures()
    _running.captures = found
    try:
        yield found
    finally:
        _running.captures = outer


def note(array: Any) -> None:
    """Records a captured array. The binding calls this for each capture.

    Only NumPy and PyTorch arrays are watched: DLPack keeps other libraries' memory in place.
    """
    is_tensor = _is_tensor(array)
    if _running.captures is not None and (is_tensor or isinstance(array, np.ndarray)):
        _running.captures[id(array), placement(array)] = array
        if not is_tensor:
            return
        from ._torch_internals import base_of

        base = base_of(array)  # A view does not follow `base.data = new`, so watch the base too.
        if base is not None and base.layout == array.layout and not base.is_nested:
            note(base)


def note_again(captures: Captures) -> None:
    """Counts the arrays that an earlier trace captured as captured by the current trace too."""
    if _running.captures is not None:
        _running.captures.update(captures)
