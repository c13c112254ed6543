"""`dropjit.attention` for PyTorch's autograd and transforms."""

import functools
import itertools
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

import dropjit as dj

from .. import _torch_internals as internals
from ._autograd import run
from ._keyed_function import KeyedFunction, Memory, TensorType
from ._keys import key_for


def _attention(
    is_causal: bool, has_mask: bool, key: Any, q: Any, k: Any, v: Any, p: Any, *rest: Any
) -> list[Any]:
    """`rest` is the mask and the scale, where they are given."""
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


# By `is_causal`, and whether there is a mask. Hooks may resize the results and the gradients.
_FUNCTIONS = {
    flags: KeyedFunction(
        "attention",
        functools.partial(_attention, *flags),
        _result_type,
        memory=Memory.PYTORCH,
        gradient_memory=Memory.PYTORCH,
    )
    for flags in itertools.product((False, True), repeat=2)
}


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
    """Runs inside `autocast_applied`. `scores_shape` must accept the tensors, and hold no 0."""
    if enable_gqa and key.shape[-3] != value.shape[-3]:
        key, value = (x.repeat_interleave(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    tensors = [query, key, value] if mask is None else [query, key, value, mask]
    has_backward = any(x.requires_grad for x in tensors)
    # With dropout, PyTorch's own backward keeps copies, so a caller may write to its tensors.
    if torch.is_grad_enabled() and (has_backward or internals.is_transforming()):
        tensors = [_copy(x) for x in tensors]
    operands: list[Any] = [*tensors[:3], p, *tensors[3:]]
    if scale is not None:
        operands.append(scale if isinstance(scale, torch.Tensor) else torch.sym_float(scale))
    function = _FUNCTIONS[bool(is_causal), mask is not None]
    return run(function, key_for(dropout_key, query.device, has_backward), *operands)[0]


def _copy(x: torch.Tensor) -> torch.Tensor:
    """An axis along which `x` only repeats itself stays that way, unless `x` has a derivative."""
    may_vary = x.requires_grad or internals.is_transforming() or internals.has_dual_level()
    if x.is_floating_point() and may_vary:
        return x.clone(memory_format=torch.contiguous_format)
    once = [slice(1 if statically_known_true(stride == 0) else None) for stride in x.stride()]
    return x[tuple(once)].clone(memory_format=torch.contiguous_format).expand(x.shape)
