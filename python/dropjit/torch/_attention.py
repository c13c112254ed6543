"""`scaled_dot_product_attention`: checks its arguments, and chooses the fused or unfused path."""

import contextlib
import math
import platform
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.nn import functional

from .. import _torch_internals as internals
from ._fused_attention import attend_fused, without_repeats
from ._fx import record_in_fx
from ._stock import DTYPES, is_dtensor
from ._unfused_attention import attend_unfused

_NAME = "scaled_dot_product_attention"

_IS_X86 = platform.machine() == "x86_64"
# Without an FMA instruction, each multiply-add in the fused kernels calls the C library.
_HAS_FMA = not _IS_X86 or torch.backends.cpu.get_cpu_capability().startswith("AVX")
# With more keys than this, the memory for the unfused path's weights outweighs the speed of AMX.
_MOST_KEYS_FOR_AMX = 2048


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
    """The scores' shape, `[..., H, L, S]`. If an argument does not fit, the error names it."""
    operands = {"query": query, "key": key, "value": value}
    for name, tensor in operands.items():
        if tensor.dtype != query.dtype or tensor.dtype not in DTYPES:
            raise TypeError(
                f"{_NAME}: {name} must have query's dtype, a floating-point one, got {tensor.dtype}"
            )
        if tensor.dim() < 2 + enable_gqa:
            raise ValueError(
                f"{_NAME}: {name} needs {2 + enable_gqa} or more axes, got {list(tensor.shape)}"
            )

    leading = [list(tensor.shape[:-2]) for tensor in operands.values()]
    for shape in leading[1:] if enable_gqa else ():
        if shape[-1] != query.shape[-3] and (shape[-1] == 0 or query.shape[-3] % shape[-1] != 0):
            raise ValueError(
                f"{_NAME}: the shapes do not fit together: with enable_gqa, the {shape[-1]} heads "
                f"of key or value must divide query's {query.shape[-3]}"
            )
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
    """Yields the tensors cast as autocast casts them for attention, and turns autocast off."""
    device = tensors[0].device.type
    if not torch.amp.is_autocast_available(device) or not torch.is_autocast_enabled(device):
        yield list(tensors)
        return
    dtype = torch.get_autocast_dtype(device)

    def cast(x: Any) -> Any:
        if x is None or not x.is_floating_point() or x.dtype in (torch.float64, dtype):
            return x
        is_plain = x.layout == torch.strided and not x.is_nested and not is_dtensor(x)
        return without_repeats(lambda x: x.to(dtype), x) if is_plain else x.to(dtype)

    converted = list(map(cast, tensors))
    with torch.autocast(device, enabled=False):
        yield converted


def _can_fuse(query: torch.Tensor) -> bool:
    return bool(query.is_cuda) or (_HAS_FMA and bool(query.is_cpu))


def quickest_attention(
    query: torch.Tensor, key: torch.Tensor, is_causal: bool
) -> Callable[..., torch.Tensor]:
    """Chooses the fused or the unfused path for `install`.

    The choice ignores the size of a `vmap` batch, so `vmap` takes the same path as a loop.
    """
    if not query.is_cpu or not _can_fuse(query):  # The GPU's kernels have not been timed.
        return attend_unfused
    suits_amx = (
        query.dtype is torch.bfloat16
        and not is_causal
        and statically_known_true(key.shape[-2] <= _MOST_KEYS_FOR_AMX)
        and internals.has_matrix_instructions()
    )
    return attend_unfused if suits_amx else attend_fused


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
    """Computes `dropout(softmax(scale * query @ key.mT + attn_mask), dropout_p) @ value`.

    This replaces `torch.nn.functional.scaled_dot_product_attention`, and takes the same arguments.
    `query` is `[..., H, L, E]`, `key` is `[..., H, S, E]` and `value` is `[..., H, S, Ev]`. The
    result is `[..., H, L, Ev]`.

    - `attn_mask` broadcasts to the weights' shape, `[..., H, L, S]`. A bool mask is true where a
      query may attend to a key, and a float mask is added to the scores. A query whose keys are all
      masked out gives zeros.
    - `is_causal` hides the keys after each query's position. It may be combined with `attn_mask`.
    - `scale` is `1 / sqrt(E)` by default.
    - `enable_gqa` lets `key` and `value` have fewer heads than `query`. Their number must divide
      `H`.
    - `dropout_key` is the random key, like `key=` of `dropout`. By default it is drawn from
      PyTorch's generator. The dropped weights are those that `dropout` would drop from a tensor of
      their shape.

    The fused kernels never store the attention weights. A fallback that does store them runs on an
    x86 processor without AVX2, or if `scale` is a tensor of rank 1 or more. With `dropout_p=0`, the
    call goes to PyTorch's own function.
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
                has_one_scale = not isinstance(scale, torch.Tensor) or scale.dim() == 0
                attend = attend_fused if _can_fuse(query) and has_one_scale else attend_unfused
                return attend(
                    query, key, value, attn_mask, p, is_causal, scale, enable_gqa, dropout_key
                )
    if is_causal and attn_mask is not None:  # PyTorch refuses the two together, so merge them.
        seen = torch.ones(query.shape[-2], key.shape[-2], dtype=torch.bool, device=query.device)
        hidden = False if attn_mask.dtype == torch.bool else -math.inf
        attn_mask, is_causal = torch.where(seen.tril(), attn_mask, hidden), False
    return functional.scaled_dot_product_attention(
        query, key, value, attn_mask, 0.0, is_causal, scale=scale, enable_gqa=enable_gqa
    )
