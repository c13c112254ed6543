"""The fallback for attention: PyTorch's two matrix products, with one dropjit kernel between them.

Unlike the fused path, it stores the attention weights.
"""

import functools
import math
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

import dropjit as dj

from .. import _torch_internals as internals
from .._dtypes import dtype_name
from ._autograd import run
from ._keyed_function import KeyedFunction, Memory, TensorType
from ._keys import key_for
from ._recipes import maker


def _weights(dtype: str, key: Any, scores: Any, p: Any, *masks: Any) -> list[Any]:
    for mask in masks:
        scores = dj.where(mask, scores, -math.inf)
    # A row whose keys are all masked out gets zeros, and zero gradients, rather than NaN.
    sees = dj.max(scores, -1, keepdim=True) != -math.inf
    weights = dj.where(sees, dj.softmax(dj.where(sees, scores, 0)), 0)
    return [dj.to(dj.dropout(key, weights, p), dtype)]


@maker("attention_weights")
def _weights_function(dtype: str, is_gradient_resizable: bool) -> KeyedFunction:
    """The weights use PyTorch's memory: autograd saves them, and its hooks may resize them."""
    return KeyedFunction(
        "attention_weights",
        functools.partial(_weights, dtype),
        lambda key, scores, *rest: [TensorType(getattr(torch, dtype), scores.shape)],
        memory=Memory.PYTORCH,
        gradient_memory=Memory.PYTORCH if is_gradient_resizable else Memory.DROPJIT,
    )


def attend_unfused(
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
    """Call this inside `autocast_applied`, after `scores_shape` has given a non-empty shape."""
    if enable_gqa:
        key, value = (x.repeat_interleave(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    if scale is None:
        scale = 1 / math.sqrt(max(query.shape[-1], 1))
    # Backward uses copies of the query, the key and a bool mask, so the caller may overwrite them.
    masks = [mask.clone()] if mask is not None and mask.dtype == torch.bool else []
    if is_causal:
        rows, columns = (torch.arange(x.shape[-2], device=query.device) for x in (query, key))
        masks.append(columns <= rows[:, None])

    scores = _exact_copy(query).mul_(scale) @ _exact_copy(key).mT
    is_resizable = False
    if mask is not None and mask.dtype != torch.bool:
        fits = type(mask) is type(scores) and not internals.is_transforming()
        scores = scores.add_(mask) if fits else scores + mask
        # The scores' gradient then reaches the user as the mask's, and so must be resizable.
        is_resizable = mask.requires_grad and statically_known_true(mask.numel() == scores.numel())
    # In float16, the weights' gradient would overflow under loss scaling.
    dtype = "float32" if query.dtype == torch.float16 else dtype_name(query.dtype)
    dropout_key = key_for(dropout_key, query.device, scores.requires_grad or value.requires_grad)
    weights = run(_weights_function(dtype, is_resizable), dropout_key, scores, p, *masks)[0]
    return (weights @ value.to(weights.dtype)).to(query.dtype)


def _exact_copy(x: torch.Tensor) -> torch.Tensor:
    """Copies `x` in at least float32. In 16 bits, a score of 30 would leave its weight 10% off."""
    dtype = torch.promote_types(x.dtype, torch.float32)
    return x.to(dtype, copy=True, memory_format=torch.contiguous_format)
