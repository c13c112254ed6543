"""Decides which tensors `patch` and `install` can run on dropjit instead of stock PyTorch."""

import math
import sys
from typing import Any

import torch

from .. import _torch_internals as internals

DTYPES = (torch.float32, torch.bfloat16, torch.float16, torch.float64)
_MAX_RANK = 12


def is_dtensor(tensor: Any) -> bool:
    distributed = sys.modules.get("torch.distributed.tensor")
    return distributed is not None and isinstance(tensor, distributed.DTensor)


def why_not(tensor: torch.Tensor) -> str | None:
    """Why dropjit cannot run this tensor here, or None. The data and the device play no part."""
    if tensor.layout is not torch.strided or tensor.is_nested:
        return "the tensor is sparse or nested"
    if tensor.dtype not in DTYPES:
        return f"its dtype is {tensor.dtype}"
    is_compiled = torch.compiler.is_exporting() or internals.is_in_torch_compile()
    if internals.is_making_graph() and not is_compiled:
        return "a traced graph keeps PyTorch's operators"
    if internals.is_legacy_batched(tensor):
        return "it is under is_grads_batched"
    sizes = internals.vmap_sizes()
    if sizes is None:
        return "it is under torch.func.functionalize"
    if tensor.dim() + len(sizes) > _MAX_RANK:
        return f"it has more than {_MAX_RANK} axes"
    return why_not_subclass(tensor)


def why_not_subclass(tensor: torch.Tensor) -> str | None:
    inner = internals.unwrapped(tensor)[0]
    if (
        internals.has_own_dispatch(inner)
        and not is_dtensor(tensor)
        and not internals.is_making_graph()
    ):
        return f"it is a {type(inner).__name__}"
    return None


def batch_elements(elements: Any) -> Any:
    """The elements of the whole batch under `torch.vmap`, given those of one member."""
    return elements * math.prod(internals.vmap_sizes() or ())
