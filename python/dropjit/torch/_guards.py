"""The state that a fused function was traced in. Its traces hold for as long as that does."""

import contextlib
import functools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from .. import _torch_internals as internals
from .._captures import Captures, placement, version
from ._reach import PLAIN, Reach, Read

# A larger NumPy array that a kernel reads is not hashed on each call, in case NumPy read it too.
_MOST_BYTES_HASHED_ON_SUSPICION = 1 << 20


def _is_same(now: Any, then: Any) -> bool:
    if now is then:
        return True
    if type(now) is not type(then):
        return False
    if isinstance(now, tuple):
        return len(now) == len(then) and (
            all(map(operator.is_, now, then)) or all(map(_is_same, now, then))
        )
    return isinstance(now, (*PLAIN, np.generic, np.dtype)) and bool(now == then)


def _has_memory(array: Any) -> bool:
    if isinstance(array, np.ndarray):
        return not array.dtype.hasobject
    try:
        return bool(array.layout == torch.strided and not array.is_nested and array.data_ptr())
    except RuntimeError:  # It wraps another tensor, or is fake.
        return False


def _contents(tensor: torch.Tensor) -> int:
    """On the CPU this also sees a write through `tensor.data`, which PyTorch does not count."""
    if tensor.device.type != "cpu":
        return version(tensor)
    with internals.without_modes(), internals.without_transforms():
        return version(tensor.detach().unsqueeze(-1).view(torch.uint8).numpy())


def _is_captured(array: Any, captures: Captures) -> bool:
    if isinstance(array, np.ndarray):
        others = (other for other in captures.values() if isinstance(other, np.ndarray))
        return any(np.may_share_memory(array, other) for other in others)
    return any(other is array for other in captures.values())


class _NoticingReads(internals.DispatchMode):
    """Collects the tensors that PyTorch computes from, except those that it made meanwhile."""

    def __init__(self) -> None:
        super().__init__()
        self.read: dict[Any, torch.Tensor] = {}
        self._made: dict[int, torch.Tensor] = {}  # Held, so that no other gets the address.

    def __torch_dispatch__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        results = function(*args, **(kwargs or {}))
        if function is torch.ops.aten.lift_fresh.default or not function.is_view:
            for address, tensor in self._by_address(results):
                self._made[address] = tensor
            for address, tensor in self._by_address((args, kwargs)):
                if address not in self._made:
                    self.read[placement(tensor)] = tensor
        return results

    @staticmethod
    def _by_address(tree: Any) -> Iterator[tuple[int, torch.Tensor]]:
        for leaf in internals.tree_leaves(tree):
            if isinstance(leaf, torch.Tensor) and _has_memory(leaf):
                yield leaf.untyped_storage().data_ptr(), leaf


class Guards:
    """The present value of each variable in `reach`."""

    def __init__(self, reach: Reach) -> None:
        self.generators = reach.generators
        self._arrays = [array for array in reach.arrays if _has_memory(array)]
        self._expected: dict[Any, tuple[Read, Any]] = {
            number: (read, read()) for number, read in enumerate(reach.reads)
        }

    def hold(self) -> bool:
        for read, then in self._expected.values():
            now = read()
            if now is not then and not _is_same(now, then):
                return False
        return True

    @contextlib.contextmanager
    def tracing(self, captures: Captures) -> Iterator[None]:
        """Wraps a run of the function, which fills `captures`, and guards the data it fixed."""
        with _NoticingReads() as mode:
            yield
        # What the function itself changes, such as a count of its runs, is no reason to run it
        # again. What it fills in on first use is one, since the next run reads that.
        self._expected = {
            name: (read, then)
            for name, (read, then) in self._expected.items()
            if then is None or _is_same(read(), then)
        }
        for where, tensor in mode.read.items():
            self._expect(where, functools.partial(_contents, tensor))
        for array in self._arrays:
            is_small = (
                isinstance(array, np.ndarray) and array.nbytes <= _MOST_BYTES_HASHED_ON_SUSPICION
            )
            if is_small or not _is_captured(array, captures):
                self._expect(("placement", id(array)), functools.partial(placement, array))
                self._expect(("version", id(array)), functools.partial(version, array))

    def _expect(self, name: Any, read: Read) -> None:
        # A new dict, since another thread may be going through the old one.
        self._expected = self._expected | {name: (read, read())}
