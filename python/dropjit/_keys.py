"""Random keys. A key is a uint64 array of shape `(2,)`, and an array of keys has `(..., 2)`."""

from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._dispatch import Array, apply
from ._settings import integer


def key(seed: SupportsIndex) -> NDArray[np.uint64]:
    """Makes a random key from an integer seed.

    The key is the NumPy uint64 array `[seed mod 2**64, 0]`. It has no hidden state, so it gives the
    same mask on every use. Derive further keys with `split` or `fold_in`.
    """
    return np.array([integer("key: seed", seed) % 2**64, 0], np.uint64)


def fold_in(key: Array, data: Array) -> Array:
    """Derives a new key from `key` and the integer `data`, such as a step or layer number.

    The new key is independent of `key`, and of the key for any other `data`. An array of keys and
    an array of integers broadcast together.
    """
    if isinstance(data, (int, np.integer)):
        data = int(data) % 2**64
        if _needs_no_kernel(key):
            return np.array(_core.fold_on_host(int(key[0]), int(key[1]), data), np.uint64)
        data -= 2**64 * (data >= 2**63)  # The same bits as int64.
    return apply("fold_in", (key, data))


def split(key: Array, count: SupportsIndex = 2) -> Array:
    """Derives `count` independent keys from `key`, and stacks them along a new first axis.

    Key `i` of the result is `fold_in(key, i)`.
    """
    count = integer("split: count", count)
    if _needs_no_kernel(key):
        return _core.split_on_host(int(key[0]), int(key[1]), count)
    return apply("split", (key,), count)


def save_key(key: Array) -> Array:
    """Saves a key, so that a backward pass in a later call can draw the same masks again.

    Return the result from the forward function, and the caller gets a `SavedKey`. Drawing from a
    saved key directly is an error: open it with `with_saved_key`.
    """
    return apply("save_key", (key,))


def _needs_no_kernel(key: Array) -> bool:
    is_one_key = isinstance(key, np.ndarray) and key.shape == (2,) and key.dtype == np.uint64
    return is_one_key and not _core.is_tracing()
