"""The state that a fused function was traced in. Its traces hold for as long as that does."""

import contextlib
import functools
import operator
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from .. import _torch_internals as internals
from .._captures import Captures, placement, version
from ._reach import PLAIN, Reach, Read

# Every call hashes the arrays that the function computed from. Above this size it takes a sample.
_MOST_BYTES_HASHED = 256 << 10
_SAMPLES = 256

# What PyTorch can say of a tensor without reading its elements, besides what starts with "is_".
_METADATA = frozenset(
    ("__get__", "__len__", "size", "dim", "numel", "stride", "data_ptr", "element_size")
)

# For each variable that a trace changed, its value before and after.
Changes = dict[Hashable, tuple[Any, Any]]


def _is_same(now: Any, then: Any) -> bool:
    if now is then:
        return True
    if type(now) is not type(then):
        return False
    if isinstance(now, tuple):
        return len(now) == len(then) and (
            all(map(operator.is_, now, then)) or all(map(_is_same, now, then))
        )
    if isinstance(now, float):
        return bool(now.hex() == then.hex())  # That tells the two zeros apart.
    return isinstance(now, (*PLAIN, np.generic, np.dtype)) and bool(now == then)


def _has_memory(array: Any) -> bool:
    if isinstance(array, np.ndarray):
        return not array.dtype.hasobject
    try:
        return bool(array.layout == torch.strided and not array.is_nested and array.data_ptr())
    except RuntimeError:  # It wraps another tensor, or is fake.
        return False


def _address(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage().data_ptr())


def _as_bytes(tensor: torch.Tensor) -> Any:
    """All the storage of a tensor on the CPU, as a NumPy array."""
    with internals.without_modes(), internals.without_transforms():
        memory = torch.empty(0, dtype=torch.uint8, device="cpu").set_(tensor.untyped_storage())
        return np.from_dlpack(memory)  # `numpy()` would forbid resizing the storage for good.


def _contents(array: Any) -> Any:
    """A value that changes when the array is written to, even through `tensor.data`."""
    if not isinstance(array, np.ndarray):
        return version(array), _contents(_as_bytes(array)) if array.is_cpu else None
    if array.nbytes <= _MOST_BYTES_HASHED:
        return version(array)
    return array.flat[:: array.size // _SAMPLES | 1].tobytes()


class _NoticingReads(TorchFunctionMode):
    """Collects the tensors that PyTorch is asked about, except those that it made meanwhile."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: dict[int, torch.Tensor] = {}  # By the address of their storage.
        self.read: set[int] = set()  # Those whose elements it has computed from.
        self._made: dict[int, torch.Tensor] = {}  # Held, so that the addresses are not reused.

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        results = function(*args, **(kwargs or {}))
        if torch.compiler.is_dynamo_compiling():
            return results
        inputs, outputs = self._by_address((args, kwargs)), self._by_address(results)
        name = getattr(function, "__name__", "")
        for address in inputs.keys() - self._made.keys():
            base = internals.base_of(inputs[address])
            self.seen.setdefault(address, inputs[address] if base is None else base)
            if address not in outputs and name not in _METADATA and not name.startswith("is_"):
                self.read.add(address)
        self._made |= {address: outputs[address] for address in outputs.keys() - self.seen.keys()}
        return results

    @staticmethod
    def _by_address(tree: Any) -> dict[int, torch.Tensor]:
        tensors = (leaf for leaf in internals.tree_leaves(tree) if isinstance(leaf, torch.Tensor))
        return {_address(tensor): tensor for tensor in tensors if _has_memory(tensor)}


class Guards:
    """The value of each variable that `search` finds, and of the data that traces have fixed.

    `on_changes` hears of what a trace itself changes.
    """

    def __init__(self, search: Callable[[], Reach], on_changes: Callable[[Changes], None]) -> None:
        self._search = search
        self._on_changes = on_changes
        self._data: dict[Hashable, Read] = {}
        self._is_new = True
        self.renew()

    def renew(self) -> None:
        """Expects everything to stay as it is now."""
        reach = self._search()
        self.names, self.generators = reach.names, reach.generators
        self._arrays = [array for array in reach.arrays if _has_memory(array)]
        self._expected = {name: (read, read()) for name, read in (reach.reads | self._data).items()}

    def fork(self) -> "Guards":
        """Guards for the present state, which leave these as they are."""
        return Guards(self._search, self._on_changes)

    def hold(self) -> bool:
        for read, then in self._expected.values():
            now = read()
            if now is not then and not _is_same(now, then):
                return False
        return True

    def absorb(self, changes: Changes) -> None:
        """Accepts what the function itself changed in another trace, such as a run counter."""
        expected = self._expected.copy()  # Another thread may be going through the old one.
        for name in expected.keys() & changes.keys():
            (read, then), (before, after) = expected[name], changes[name]
            if _is_same(before, then):
                expected[name] = read, after
        self._expected = expected

    def reaches(self, array: Any) -> bool:
        """False for an array that the function made for itself."""
        if isinstance(array, np.ndarray):
            others = (other for other in self._arrays if isinstance(other, np.ndarray))
            return any(np.may_share_memory(array, other) for other in others)
        tensors = (other for other in self._arrays if isinstance(other, torch.Tensor))
        return _address(array) in map(_address, tensors)

    @contextlib.contextmanager
    def tracing(self, captures: Captures) -> Iterator[None]:
        """Wraps a run of the function, and then guards the arrays that it computed from."""
        with _NoticingReads() as mode:
            yield
        now = {name: (then, read()) for name, (read, then) in self._expected.items()}
        changes = {name: pair for name, pair in now.items() if not _is_same(*pair)}
        if changes or self._is_new:  # It may also have imported a module or filled a cache.
            self._on_changes(changes)
            self.renew()
            self._is_new = False

        data: dict[Hashable, Read] = {}
        for address, tensor in mode.seen.items():
            if self.reaches(tensor) or address in mode.read:
                data["placement", address] = functools.partial(placement, tensor)
            if address in mode.read:
                data["contents", address] = functools.partial(_contents, tensor)
        # NumPy does not say what it reads, so every array in reach is guarded. The exception is a
        # large one that a kernel reads: we assume that NumPy did not read it too.
        captured = [array for array in captures.values() if isinstance(array, np.ndarray)]
        for array in (array for array in self._arrays if isinstance(array, np.ndarray)):
            is_large = array.nbytes > _MOST_BYTES_HASHED
            if not (is_large and any(np.may_share_memory(array, other) for other in captured)):
                data["placement", id(array)] = functools.partial(placement, array)
                data["contents", id(array)] = functools.partial(_contents, array)
        self._data = self._data | data
        self._expected = self._expected | {name: (read, read()) for name, read in data.items()}
