"""Guards on the state that a fused function captures. Its traces are valid until that changes."""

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

# Every call hashes the arrays that NumPy or PyTorch computed from inside the function. An array
# above this size is only sampled.
_MOST_BYTES_HASHED = 256 << 10
_SAMPLES = 256

# The tensor methods that read no elements, apart from those whose names start with "is_".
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
        return bool(now.hex() == then.hex())  # Unlike ==, this tells 0.0 from -0.0.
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
        return np.from_dlpack(memory)  # `numpy()` would make the storage permanently unresizable.


def _contents(array: Any) -> Any:
    """A value that changes when the array is written to, even through `tensor.data`."""
    if not isinstance(array, np.ndarray):
        return version(array), _contents(_as_bytes(array)) if array.is_cpu else None
    if array.nbytes <= _MOST_BYTES_HASHED:
        return version(array)
    return array.flat[:: array.size // _SAMPLES | 1].tobytes()


class _NoticingReads(TorchFunctionMode):
    """Collects the tensors passed to PyTorch's functions, except those created under this mode."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: dict[int, torch.Tensor] = {}  # By the address of their storage.
        self.read: set[int] = set()  # The addresses of those whose elements were read.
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
    """The expected value of each variable that `search` finds, and of data baked into the traces.

    `on_changes` is called with the variables that the function itself changed during a trace.
    """

    def __init__(self, search: Callable[[], Reach], on_changes: Callable[[Changes], None]) -> None:
        self._search = search
        self._on_changes = on_changes
        self._data: dict[Hashable, Read] = {}
        self._is_new = True
        self.renew()

    def renew(self) -> None:
        """Takes the current value of every variable as the expected one."""
        reach = self._search()
        self.names, self.generators = reach.names, reach.generators
        self._arrays = [array for array in reach.arrays if _has_memory(array)]
        self._expected = {name: (read, read()) for name, read in (reach.reads | self._data).items()}

    def fork(self) -> "Guards":
        """Returns separate guards for the current state, and leaves these unchanged."""
        return Guards(self._search, self._on_changes)

    def hold(self) -> bool:
        for read, then in self._expected.values():
            now = read()
            if now is not then and not _is_same(now, then):
                return False
        return True

    def absorb(self, changes: Changes) -> None:
        """Accepts what the function itself changed in another trace, such as a run counter."""
        expected = self._expected.copy()  # Another thread may be iterating over the old dict.
        for name in expected.keys() & changes.keys():
            (read, then), (before, after) = expected[name], changes[name]
            if _is_same(before, then):
                expected[name] = read, after
        self._expected = expected

    def reaches(self, array: Any) -> bool:
        """Whether `array` shares memory with a captured array. False if the function created it."""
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
        # Search again: the function may also have imported a module or filled a cache.
        if changes or self._is_new:
            self._on_changes(changes)
            self.renew()
            self._is_new = False

        data: dict[Hashable, Read] = {}
        for address, tensor in mode.seen.items():
            if self.reaches(tensor) or address in mode.read:
                data["placement", address] = functools.partial(placement, tensor)
            if address in mode.read:
                data["contents", address] = functools.partial(_contents, tensor)
        # NumPy does not report what it reads, so every reachable array is guarded. The exception is
        # a large array that a kernel reads, which NumPy is assumed not to have read too.
        captured = [array for array in captures.values() if isinstance(array, np.ndarray)]
        for array in (array for array in self._arrays if isinstance(array, np.ndarray)):
            is_large = array.nbytes > _MOST_BYTES_HASHED
            if not (is_large and any(np.may_share_memory(array, other) for other in captured)):
                data["placement", id(array)] = functools.partial(placement, array)
                data["contents", id(array)] = functools.partial(_contents, array)
        self._data = self._data | data
        self._expected = self._expected | {name: (read, read()) for name, read in data.items()}
