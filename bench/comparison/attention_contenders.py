"""Attention on PyTorch's tensors, by PyTorch and by dropjit."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.nn import functional

import dropjit as dj
import dropjit.torch as djt

from .attention_work import (
    AUTOGRAD,
    COMPILED,
    FLASH,
    FORWARD,
    JITTED,
    JITTED_PLAIN,
    Reference,
    Shape,
)
from .in_torch import to_tensor
from .work import P, Prepared


def _rate(name: str) -> float:
    return 0.0 if name in (FLASH, JITTED_PLAIN) else P


def _under_jit(name: str, shape: Shape, passes: str) -> Callable[..., Any]:
    def attend(key: Any, q: Any, k: Any, v: Any) -> Any:
        return dj.attention(key, q, k, v, _rate(name), is_causal=shape.is_causal)

    def run(key: Any, q: Any, k: Any, v: Any, cotangent: Any) -> list[Any]:
        if passes == FORWARD:
            return [attend(key, q, k, v)]
        result, pullback = dj.vjp(functools.partial(attend, key), q, k, v)
        return [result, *pullback(cotangent)]

    return functools.partial(dj.jit(run, name="attention"), dj.key(0))


def _under_autograd(name: str, shape: Shape, passes: str) -> Callable[..., Any]:
    attention = (djt if name == AUTOGRAD else functional).scaled_dot_product_attention
    p = _rate(name)

    def attend(q: Any, k: Any, v: Any) -> Any:
        return attention(q, k, v, dropout_p=p, is_causal=shape.is_causal)

    forward = torch.compile(attend, fullgraph=True, dynamic=False) if name == COMPILED else attend

    def run(q: Any, k: Any, v: Any, cotangent: Any) -> list[Any]:
        result = forward(q, k, v)
        if name == FLASH and "Flash" not in result.grad_fn.name():
            raise AssertionError(f"PyTorch does not use its flash kernel at {shape}")
        if passes == FORWARD:
            return [result]
        return [result, *torch.autograd.grad(result, (q, k, v), cotangent)]

    return run


def prepare(name: str, shape: Shape, passes: str, inputs: Sequence[Any]) -> Prepared:
    """Sets up one contender's call, without running or compiling it."""
    tensors = [to_tensor(array) for array in inputs]
    if name in (JITTED, JITTED_PLAIN):
        function = _under_jit(name, shape, passes)
    else:
        function = _under_autograd(name, shape, passes)
        for tensor in tensors[:3]:
            tensor.requires_grad_()

    def results() -> list[Any]:
        torch.manual_seed(0)
        return [y.detach().float().numpy() for y in function(*tensors)]

    return Prepared(function, tensors, results)


def reference_for(name: str, shape: Shape, inputs: Sequence[Any]) -> Reference:
    """The true results for an eager or jitted contender, with the mask that it draws.

    That mask is found by applying the same library's dropout to ones, with the same seed.
    """
    if _rate(name) == 0:
        return Reference(shape, inputs)
    ones = torch.ones(shape.scores)
    torch.manual_seed(0)
    if name == JITTED:
        dropped: Any = dj.dropout(dj.key(0), ones, P)
    else:
        dropped = (djt if name == AUTOGRAD else functional).dropout(ones, P)
    return Reference(shape, inputs, dropped.numpy() != 0)
