"""`dropout` and `attention` for JAX. Unlike dropjit's own, they accept a traced `offset`."""

from typing import Any

import jax

import dropjit as dj

from .._dispatch import Array
from .._settings import Dims, dims, is_list, optional_dims
from . import _windows
from ._fuse import fuse
from ._windows import Shape

_dropout = fuse(dj.dropout)
_attention = fuse(dj.attention)
_dropout_at = fuse(_windows.dropout)
_attention_at = fuse(_windows.attention)


def dropout(
    key: Array,
    x: Array,
    p: Array,
    train: bool = True,
    *,
    mask_shape: Dims | None = None,
    global_shape: Dims | None = None,
    offset: Any = None,
) -> Array:
    """Zeroes each element of `x` with probability `p`, and scales the rest by `1 / (1 - p)`.

    This is `dropjit.dropout` for JAX's arrays and keys, with the same arguments. Each new Python
    number for `p` makes a new XLA computation, so pass a `p` that varies as an array.

    Inside `shard_map`, pass `global_shape` and `offset` to give each shard its part of the whole
    array's mask. The entries of `offset` may be traced, for example computed from
    `jax.lax.axis_index`. A traced `offset` that is out of bounds gives NaN.
    """
    mask_shape = optional_dims("dropout: mask_shape", mask_shape)
    global_shape = optional_dims("dropout: global_shape", global_shape)
    if _is_traced(offset):
        global_shape, offset = _window("dropout", global_shape, offset)
        return _dropout_at(key, x, p, train, mask_shape, global_shape, offset)
    offset = optional_dims("dropout: offset", offset)
    return _dropout(
        key, x, p, train, mask_shape=mask_shape, global_shape=global_shape, offset=offset
    )


def attention(
    key: Array,
    q: Array,
    k: Array,
    v: Array,
    p: Array,
    train: bool = True,
    *,
    mask: Array | None = None,
    is_causal: bool = False,
    scale: Array | None = None,
    global_shape: Dims | None = None,
    offset: Any = None,
) -> Array:
    """Scaled dot-product attention with dropout, which never stores the attention weights.

    This is `dropjit.attention` for JAX's arrays and keys, with the same arguments. `q`, `k` and `v`
    have the shape `[..., heads, length, depth]`.

    Inside `shard_map`, pass `global_shape` and `offset` to place each shard in the whole array of
    scores. The entries of `offset` may be traced, for example computed from `jax.lax.axis_index`. A
    traced `offset` that is out of bounds gives NaN.
    """
    global_shape = optional_dims("attention: global_shape", global_shape)
    options: dict[str, Any] = {"mask": mask, "is_causal": is_causal, "scale": scale}
    if _is_traced(offset):
        global_shape, offset = _window("attention", global_shape, offset)
        return _attention_at(key, q, k, v, p, train, global_shape, offset, **options)
    offset = optional_dims("attention: offset", offset)
    return _attention(key, q, k, v, p, train, global_shape=global_shape, offset=offset, **options)


def _is_traced(offset: Any) -> bool:
    return any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(offset))


def _window(name: str, global_shape: Shape | None, offset: Any) -> tuple[Shape, list[Any]]:
    if global_shape is None:
        raise ValueError(f"{name}: offset needs a global_shape")
    entries = list(offset) if is_list(offset) else [offset]
    if len(entries) != len(global_shape):
        raise ValueError(
            f"{name}: offset has {len(entries)} entries, but global_shape is {list(global_shape)}"
        )
    for axis, entry in enumerate(entries):
        if not isinstance(entry, jax.Array):
            (entries[axis],) = dims(f"{name}: offset", [entry])
        elif entry.shape != () or entry.dtype.kind != "i":
            raise TypeError(f"{name}: offset must hold signed integers, got {jax.typeof(entry)}")
    return global_shape, entries
