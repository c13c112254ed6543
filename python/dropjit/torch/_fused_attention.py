"""`dropjit.attention` for PyTorch's autograd and transforms."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

import dropjit as dj

from .. import _torch_internals as internals
from ._autograd import run
from ._keyed_function import KeyedFunction, Memory, TensorType, like_input
from ._keys import key_for
from ._recipes import maker


def _attention(
    is_causal: bool, has_mask: bool, key: Any, q: Any, k: Any, v: Any, p: Any, *rest: Any
) -> list[Any]:
    """`rest` holds the mask and then the scale. Either may be absent."""
    given = iter(rest)
    mask = next(given) if has_mask else None
    return [dj.attention(key, q, k, v, p, mask=mask, is_causal=is_causal, scale=next(given, None))]


def _result_type(key: Any, q: Any, k: Any, v: Any, *rest: Any) -> list[TensorType]:
    heads = q.shape[:-2]
    others = [x.shape[:-2] for x in (k, v) if x.shape[:-2] != heads]
    if others and heads and heads[-1] != 1:  # A group of keys serves several heads.
        others = [(*shape[:-1], 1) for shape in others]
    if others:
        heads = torch.broadcast_shapes(heads, *others)
    return [TensorType(q.dtype, (*heads, q.shape[-2], v.shape[-1]))]


@maker("attention")
def _function(is_causal: bool, has_mask: bool) -> KeyedFunction:
    """Results and gradients use PyTorch's memory, because hooks may resize their storage."""
    return KeyedFunction(
        "attention",
        functools.partial(_attention, is_causal, has_mask),
        _result_type,
        memory=Memory.PYTORCH,
        gradient_memory=Memory.PYTORCH,
    )


@maker("copy")
def _copying() -> KeyedFunction:
    return KeyedFunction("attention_mask", lambda key, x: [x], like_input, memory=Memory.PYTORCH)


def attend_fused(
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
    if enable_gqa and key.shape[-3] != value.shape[-3]:
        key, value = (x.repeat_interleave(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    tensors = [query, key, value] if mask is None else [query, key, value, mask]
    factors = [] if scale is None else [_as_operand(scale, query)]
    has_backward = any(getattr(x, "requires_grad", False) for x in (*tensors, *factors))
    # With dropout, PyTorch's attention saves copies for backward, so callers may overwrite their
    # tensors after the call. Copy them here too, to keep such code working.
    if torch.is_grad_enabled() and (has_backward or internals.is_transforming()):
        tensors = [without_repeats(_copy_of_mask if x is mask else _copy, x) for x in tensors]
    function = _function(bool(is_causal), mask is not None)
    dropout_key = key_for(dropout_key, query.device, has_backward)
    return run(function, dropout_key, *tensors[:3], p, *tensors[3:], *factors)[0]


def _as_operand(scale: Any, query: torch.Tensor) -> Any:
    """Turns a symbolic scale into a tensor, or the graph would be recompiled for each value."""
    if isinstance(scale, (torch.SymFloat, torch.SymInt)):
        return torch.ones((), dtype=torch.float64, device=query.device) * scale
    return scale if isinstance(scale, torch.Tensor) else float(scale)


def without_repeats(
    convert: Callable[[torch.Tensor], torch.Tensor], x: torch.Tensor
) -> torch.Tensor:
    """`convert(x)`, but an expanded `x` stays expanded unless it may need a derivative."""
    repeats = [statically_known_true(stride == 0) for stride in x.stride()]
    if not any(repeats) or internals.may_have_derivative(x):
        return convert(x)
    return convert(x[tuple(slice(1 if each else None) for each in repeats)]).expand(x.shape)


def _copy(x: torch.Tensor) -> torch.Tensor:
    return x.clone(memory_format=torch.contiguous_format)


def _copy_of_mask(mask: torch.Tensor) -> torch.Tensor:
    """Copies the mask for backward.

    In a graph, dropjit's opaque operator makes the copy. Inductor would optimise a `clone` away,
    and save the caller's own mask.
    """
    if not internals.is_making_graph() or internals.may_have_derivative(mask):
        return _copy(mask)
    return run(_copying(), torch.zeros(2, dtype=torch.int64, device=mask.device), mask)[0]
