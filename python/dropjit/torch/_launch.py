"""The last step of every call: allocates the results and runs the kernels on real memory."""

from typing import Any

import torch

from .. import _core
from ._keyed_function import KeyedFunction, Memory

Tensors = tuple[torch.Tensor, ...]

_HUGE_PAGE = 2 << 20
_DROPJIT = Memory.DROPJIT  # Looking up the enum member each time would slow a small call.


def launch(function: KeyedFunction, key: torch.Tensor, *operands: Any, out: Any = None) -> Tensors:
    if function.memory is not _DROPJIT and out is None:
        x, types = operands[0], function.result_types(key, *operands)
        if function.memory is Memory.PYTORCH_LIKE_INPUT:
            out = tuple([_with_huge_pages(result_like(x, y.dtype)) for y in types])
        else:
            out = tuple([_with_huge_pages(x.new_empty(y.shape, dtype=y.dtype)) for y in types])
    if key.dtype is not torch.uint64:  # PyTorch drew it as int64.
        key = key.view(torch.uint64)
    results: Tensors = function.compiled(key, *operands, out=out)
    return results


def result_like(x: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """An empty tensor with the strides that a pointwise operation gives its result.

    That differs from `empty_like` only in the strides of axes of extent 1.
    """
    if x.is_contiguous():
        memory_format = torch.contiguous_format
    elif x.dim() == 4 and x.is_contiguous(memory_format=torch.channels_last):
        memory_format = torch.channels_last
    else:
        memory_format = torch.preserve_format
    return torch.empty_like(x, dtype=dtype, memory_format=memory_format)


def _with_huge_pages(result: torch.Tensor) -> torch.Tensor:
    """Faulting in a large result 4 KiB at a time takes several times longer than computing it."""
    if result.nbytes >= 2 * _HUGE_PAGE and result.is_cpu:
        _core.advise_huge_pages(result.data_ptr(), result.nbytes)
    return result
