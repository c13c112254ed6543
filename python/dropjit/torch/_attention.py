"""Attention with dropout: PyTorch's two matrix products around one fused kernel."""

import contextlib
import functools
import math
from collections.abc import Iterator
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.nn import functional

import dropjit as dj

from .. import _torch_internals as internals
from ._autograd import run
from ._fx import record_in_fx
from ._keyed_function import KeyedFunction, Memory, TensorType
from ._keys import key_for

_NAME = "scaled_dot_product_attention"


def _weights(dtype: str, key: Any, scores: Any, p: Any, *masks: Any) -> list[Any]:
    for mask in masks:
        scores = dj.where(mask, scores, -math.inf)
    # A row that sees nothing gets zeros, and zero gradients, rather than NaN.
    sees = dj.max(scores, -1, keepdim=True) != -math.inf
    weights = dj.where(sees, dj.softmax(dj.where(sees, scores, 0)), 0)
    return [dj.to(dj.dropout(key, weights, p), dtype)]


def _weights_function(dtype: str, gradient_memory: Memory) -> KeyedFunction:
    """Autograd saves the weights, and hooks for saved tensors may resize what it saves."""
    return KeyedFunction(
        "attention_weights",
        functools.partial(_weights, dtype),
        lambda key, scores, *rest: [TensorType(getattr(torch, dtype), scores.shape)],
        memory=Memory.PYTORCH,
        gradient_memory=gradient_memory,
    )


# By the query's dtype and the gradient's memory.
_WEIGHTS = {
    getattr(torch, name): {
        memory: _weights_function(name, memory) for memory in (Memory.DROPJIT, Memory.PYTORCH)
    }
    for name in ("float64", "float32", "bfloat16")
}
# In float16, the weights' gradient would overflow under loss scaling.
_WEIGHTS[torch.float16] = _WEIGHTS[torch.float32]


def _broadcast(*shapes: Any) -> tuple[Any, ...] | None:
    try:
        return tuple(torch.broadcast_shapes(*shapes))
    except RuntimeError:
        return None


def scores_shape(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    enable_gqa: bool,
) -> tuple[Any, ...]:
    """`[..., H, L, S]`. Raises an error that names an argument that does not fit the others."""
    operands = {"query": query, "key": key, "value": value}
    for name, tensor in operands.items():
        if tensor.dtype != query.dtype or tensor.dtype not in _WEIGHTS:
            raise TypeError(
                f"{_NAME}: {name} must have query's dtype, a floating-point one, got {tensor.dtype}"
            )
        if tensor.dim() < 2 + enable_gqa:
            raise ValueError(
                f"{_NAME}: {name} needs {2 + enable_gqa} or more axes, got {list(tensor.shape)}"
            )

    leading = [list(tensor.shape[:-2]) for tensor in operands.values()]
    for shape in leading[1:] if enable_gqa else ():
        if shape[-1] != 0 and query.shape[-3] % shape[-1] == 0:
            shape[-1] = query.shape[-3]
    fit = query.shape[-1] == key.shape[-1] and key.shape[-2] == value.shape[-2]
    is_alike = leading[0] == leading[1] == leading[2]
    if not fit or not (is_alike or _broadcast(*leading) is not None):
        shapes = ", ".join(f"{name} {list(tensor.shape)}" for name, tensor in operands.items())
        raise ValueError(f"{_NAME}: the shapes do not fit together: {shapes}")
    batch = leading[0] if is_alike else _broadcast(*leading[:2]) or ()
    scores = (*batch, query.shape[-2], key.shape[-2])

    if mask is not None and mask.dtype not in (torch.bool, torch.float32, query.dtype):
        raise TypeError(
            f"{_NAME}: attn_mask must be bool, float32 or of query's dtype, got {mask.dtype}"
        )
    if mask is not None and _broadcast(mask.shape, scores) != scores:
        raise ValueError(
            f"{_NAME}: attn_mask {list(mask.shape)} does not broadcast to the scores {list(scores)}"
        )
    return scores


@contextlib.contextmanager
def autocast_applied(*tensors: Any) -> Iterator[list[Any]]:
    """Gives the tensors as autocast would hand them to PyTorch's attention, and turns it off."""
    device = tensors[0].device.type
    if not torch.amp.is_autocast_available(device) or not torch.is_autocast_enabled(device):
        yield list(tensors)
        return
    dtype = torch.get_autocast_dtype(device)
    cast = [
        x.to(dtype) if x is not None and x.is_floating_point() and x.dtype != torch.float64 else x
        for x in tensors
    ]
    with torch.autocast(device, enabled=False):
        yield cast


def attend(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
    dropout_key: Any,
) -> torch.Tensor:
    """Runs inside `autocast_applied`. `scores_shape` must accept the tensors, and hold no 0."""
    if enable_gqa:
        key, value = (x.repeat_interleave(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    if scale is None:
        scale = 1 / math.sqrt(max(query.shape[-1], 1))
    # Backward keeps copies of the query, the key and a bool mask: the caller may write to its own.
    masks = [mask.clone()] if mask is not None and mask.dtype == torch.bool else []
    if is_causal:
        rows, columns = (torch.arange(x.shape[-2], device=query.device) for x in (query, key))
        masks.append(columns <= rows[:, None])

    scores = _exact_copy(query).mul_(scale) @ _exact_copy(key).mT
    gradient_memory = Memory.DROPJIT
    if mask is not None and mask.dtype != torch.bool:
        fits = type(mask) is type(scores) and not internals.is_transforming()
        scores = scores.add_(mask) if fits else scores + mask
        # The scores' gradient then reaches the user as the mask's, and so must be resizable.
        if mask.requires_grad and statically_known_true(mask.numel() == scores.numel()):
            gradient_memory = Memory.PYTORCH
    dropout_key = key_for(dropout_key, query.device, scores.requires_grad or value.requires_grad)
    weights = run(_WEIGHTS[query.dtype][gradient_memory], dropout_key, scores, p, *masks)[0]
    return (weights @ value.to(weights.dtype)).to(query.dtype)


def _exact_copy(x: torch.Tensor) -> torch.Tensor:
    """In 16 bits, a score of 30 would put an error of a tenth on its weight."""
    dtype = torch.promote_types(x.dtype, torch.float32)
    return x.to(dtype, copy=True, memory_format=torch.contiguous_format)


@torch.compiler.allow_in_graph
def scaled_dot_product_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    *,
    dropout_key: Any = None,
) -> torch.Tensor:
    """`dropout(softmax(scale * query @ key.mT + attn_mask), dropout_p) @ value`.

    Its mask is that of `dropout` on the weights, `[..., H, L, S]`. `is_causal` may be given with
    `attn_mask`. Without dropout, this is PyTorch's own function.
    """
    arguments = (query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa)
    if any(isinstance(x, torch.fx.Proxy) for x in (*arguments, dropout_key)):
        return record_in_fx(scaled_dot_product_attention, arguments, {"dropout_key": dropout_key})
    if not 0 <= dropout_p <= 1:
        raise ValueError(f"{_NAME}: dropout_p must be between 0 and 1, got {dropout_p}")
    if dropout_p > 0:
        if any(x.layout != torch.strided or x.is_nested for x in (query, key, value)):
            raise TypeError(f"{_NAME}: the tensors must be dense, and not sparse or nested")
        with autocast_applied(query, key, value, attn_mask) as (query, key, value, attn_mask):
            if 0 not in scores_shape(query, key, value, attn_mask, enable_gqa):
                p = float(dropout_p)
                return attend(
                    query, key, value, attn_mask, p, is_causal, scale, enable_gqa, dropout_key
                )
    if is_causal and attn_mask is not None:  # PyTorch takes only one of them.
        seen = torch.ones(query.shape[-2], key.shape[-2], dtype=torch.bool, device=query.device)
        hidden = False if attn_mask.dtype == torch.bool else -math.inf
        attn_mask, is_causal = torch.where(seen.tril(), attn_mask, hidden), False
    return functional.scaled_dot_product_attention(
        query, key, value, attn_mask, 0.0, is_causal, scale=scale, enable_gqa=enable_gqa
    )
