"""How dropjit's values are held in JAX's arrays.

dropjit's keys are uint64 `[..., 2]`, which JAX cannot hold unless x64 is on. So they are held as
*words*: uint32 `[..., 4]` with the same bytes.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ._listing import Type

_NUMBERS = {"bool", "uint8", "int8", "int16", "int32", "int64"}
_NUMBERS |= {"float16", "bfloat16", "float32", "float64"}


def is_array(item: Any) -> bool:
    return isinstance(item, (jax.Array, np.ndarray))


def is_typed_key(array: Any) -> bool:
    return bool(jnp.issubdtype(array.dtype, jax.dtypes.prng_key))


def is_words(array: Any) -> bool:
    return bool(array.dtype == np.uint32)


def held_as(type_: Type) -> jax.ShapeDtypeStruct:
    if type_.dtype == "key":
        return jax.ShapeDtypeStruct((*type_.shape, 4), np.uint32)
    return jax.ShapeDtypeStruct(type_.shape, jnp.dtype(type_.dtype))


def type_of(operand: Any) -> Type:
    if is_words(operand):
        return Type("key", operand.shape[:-1])
    return Type(operand.dtype.name, operand.shape)


def to_operand(name: str, array: Any) -> jax.Array:
    """Checks a caller's array, and converts it to words if it holds keys."""
    if not all(isinstance(extent, int) for extent in array.shape):
        raise TypeError(f"{name}: a program needs known extents, got shape {array.shape}")
    if is_typed_key(array):
        array = jax.random.key_data(array)
        if array.shape[-1:] not in ((2,), (4,)):
            raise TypeError(f"{name}: a key must have 2 or 4 words, got {array.shape[-1]}")
    if array.dtype == np.uint32 and array.shape[-1:] in ((2,), (4,)):
        return _to_words(array)
    if array.dtype == np.uint64 and array.shape[-1:] == (2,):
        if not jax.config.jax_enable_x64:  # `jax.jit` would truncate it to a different, uint32 key.
            raise TypeError(f"{name}: a uint64 key needs x64: use jax.random.key instead")
        return jax.lax.bitcast_convert_type(array, np.uint32).reshape(*array.shape[:-1], 4)
    if array.dtype.name not in _NUMBERS:
        is_like_key = array.dtype in (np.uint32, np.uint64)
        raise TypeError(
            f"{name}: there are no operations on {array.dtype.name}{list(array.shape)}"
            + (". A raw key is uint32, with a last extent of 2 or 4" if is_like_key else "")
        )
    return jnp.asarray(array)


@functools.partial(jax.jit, inline=True)
def _to_words(data: jax.Array) -> jax.Array:
    """Swaps the halves of each 64-bit number, and pads the key to four words.

    A JAX key has the high half first, but dropjit's little-endian uint64 has the low half first.
    """
    *shape, count = data.shape
    swapped = jnp.flip(data.reshape(*shape, count // 2, 2), -1).reshape(data.shape)
    return jax.lax.pad(swapped, np.uint32(0), [(0, 0, 0)] * len(shape) + [(0, 4 - count, 0)])


def to_key(words: jax.Array, typed: bool) -> jax.Array:
    """Converts words to a JAX key. A typed key is "rbg", a generator whose keys have four words."""
    data = _to_words(words)  # Swapping the halves undoes itself.
    return jax.random.wrap_key_data(data, impl="rbg") if typed else data
