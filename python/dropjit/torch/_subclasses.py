"""Tensor subclasses that override `__torch_function__`, and so choose the class of results."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import handle_torch_function

from .. import _torch_internals as internals
from ._launch import Tensors

_PLAIN = frozenset({torch.Tensor, torch.nn.Parameter, float, int})


def _overrides(operand: Any) -> bool:
    return isinstance(operand, torch.Tensor) and internals.overrides_functions(type(operand))


def keeping_subclass(function: Callable[..., Tensors], subject: Any, *operands: Any) -> Tensors:
    """`function(subject, *operands)`, by way of the operands' classes as with PyTorch's own."""
    for operand in operands:
        if type(operand) not in _PLAIN and _overrides(operand):
            if not internals.are_overrides_enabled():
                break
            results: Tensors = handle_torch_function(function, operands, subject, *operands)
            return results
    return function(subject, *operands)
