"""Results that are laid out, and owned, as PyTorch's own would be."""

from typing import Any

import torch

from .. import _core

_HUGE_PAGE = 2 << 20


def keeps_layout(name: str, memory_format: Any) -> bool:
    if memory_format is torch.contiguous_format or memory_format is torch.preserve_format:
        return memory_format is torch.preserve_format
    raise ValueError(
        f"{name}: memory_format must be torch.contiguous_format or torch.preserve_format, "
        f"got {memory_format!r}"
    )


def result_like(x: torch.Tensor, dtype: torch.dtype | None = None) -> torch.Tensor:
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


def ready_to_write(result: torch.Tensor) -> torch.Tensor:
    """Faulting in a large result 4 KiB at a time takes several times longer than computing it."""
    if result.nbytes >= 2 * _HUGE_PAGE and result.is_cpu:
        _core.advise_huge_pages(result.data_ptr(), result.nbytes)
    return result
