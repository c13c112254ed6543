"""Keys. A key is a uint64 array of shape `(2,)`, and an array of keys one of shape `(..., 2)`."""

from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._dispatch import Array, apply
from ._settings import integer


def key(seed: SupportsIndex) -> NDArray[np.uint64]:
    """The key `(seed mod 2**64, 0)`."""
    return np.array([integer("key: seed", seed) % 2**64, 0], np.uint64)


def fold_in(key: Array, data: Array) -> Array:
    """A key that is independent of `key` and of every other integer `data`. They broadcast."""
    if isinstance(data, (int, np.integer)):
        data = int(data) % 2**64
        if _needs_no_kernel(key):
            return np.array(_core.fold_on_host(int(key[0]), int(key[1]), data), np.uint64)
        data -= 2**64 * (data >= 2**63)  # The same bits as int64.
    return apply("fold_in", (key, data))


def split(key: Array, count: SupportsIndex = 2) -> Array:
    """The keys `fold_in(key, 0)` to `fold_in(key, count - 1)`, along a new first axis."""
    count = integer("split: count", count)
    if _needs_no_kernel(key):
        return _core.split_on_host(int(key[0]), int(key[1]), count)
    return apply("split", (key,), count)


def save_key(key: Array) -> Array:
    """Seals a key for a backward pass in a later call, where `with_saved_key` opens it."""
    return apply("save_key", (key,))


def _needs_no_kernel(key: Array) -> bool:
    is_one_key = isinstance(key, np.ndarray) and key.shape == (2,) and key.dtype == np.uint64
    return is_one_key and not _core.is_tracing()
