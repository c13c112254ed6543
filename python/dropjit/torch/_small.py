"""Dropout of a small tensor, as PyTorch's own product with dropjit's scaled mask.

It has the bits of `dropjit.torch`'s functions. Backward keeps the mask rather than the key. In
return there is no Python autograd function, which under `torch.func` costs more than a small
model's whole step.
"""

import functools
import math
from typing import Any

import numpy as np
import torch

from .. import _torch_internals as internals
from ._functional import PROGRAMS
from ._keys import draw_key

# With the other members of the batch.
_FEW_ELEMENTS = 16384
FEW_ELEMENTS_TRANSFORMED = 65536

_CPU = torch.device("cpu")
_MAX_RANK = 8  # Leaves room for the axes of the batch.
_FACTORS = {
    torch.float32: torch.float32,
    torch.bfloat16: torch.float32,
    torch.float16: torch.float32,
    torch.float64: torch.float64,
}


def small_elements(input: torch.Tensor) -> int:
    """The elements of an ordinary small tensor on the CPU, with its batch. 0 for any other."""
    if (
        type(input) is not torch.Tensor
        or not input.is_cpu
        or input.dtype not in _FACTORS
        or input.layout is not torch.strided
        or input.is_nested
        or input.dim() > _MAX_RANK
        or internals.is_jit_tracing()
        or (internals.count_modes() and internals.is_faking())
    ):
        return 0
    elements = input.numel()
    if not internals.is_transforming():
        return elements if elements <= _FEW_ELEMENTS else 0
    sizes = internals.vmap_sizes()
    if sizes is None or len(sizes) > 4 or type(internals.unwrapped(input)[0]) is not torch.Tensor:
        return 0
    elements *= math.prod(sizes)
    return elements if elements <= FEW_ELEMENTS_TRANSFORMED else 0


def drop_small(name: str, input: torch.Tensor, p: float, inplace: bool) -> torch.Tensor:
    """The program `name`, which must be linear, on an input that has `small_elements`."""
    shape, dtype = input.shape, _FACTORS[input.dtype]
    program, key = PROGRAMS[name], draw_key(_CPU, torch.uint64)
    if not internals.is_transforming():
        factors = torch.empty_like(input, dtype=dtype, memory_format=torch.contiguous_format)
        program.compiled(key, _ones(shape, dtype), p, out=factors)
    else:
        key, batches = internals.unwrapped(key)
        for _ in batches:  # `torch.randint` puts each batch in front.
            program = program.batched((0, None, None))
        with internals.without_transforms():
            factors = torch.empty(key.shape[:-1] + shape, dtype=dtype, device=_CPU)
            program.compiled(key, _ones(shape, dtype), p, out=factors)
        for level, _ in batches:
            factors = internals.batched_at(factors, level)
    if inplace:
        return input.mul_(factors)
    return input * factors if input.dtype is dtype else (input * factors).to(input.dtype)


@functools.lru_cache(maxsize=256)
def _ones(shape: torch.Size, dtype: torch.dtype) -> Any:
    return np.broadcast_to(np.ones((), str(dtype).removeprefix("torch.")), shape)
