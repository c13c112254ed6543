"""The fast path for the usual input under `patch` and `install`: a plain tensor on the CPU."""

import functools
import math
from typing import Any

import numpy as np
import torch

from .. import _torch_internals as internals
from ._functional import VARIANTS, drop
from ._keys import draw_cpu_key

# Up to these sizes, `_multiply` is quicker than `drop`. Under `vmap`, they count the whole batch.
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


def plain_elements(input: torch.Tensor) -> int:
    """The size of a plain CPU tensor, times that of any `vmap` batch. 0 for any other tensor."""
    # A parameter must count as plain, since a checkpoint repeats the call with a tensor in its
    # place.
    if (
        not (type(input) is torch.Tensor or internals.has_plain_class(input))
        or not input.is_cpu
        or input.dtype not in _FACTORS
        or input.layout is not torch.strided
        or input.is_nested
        or input.dim() > _MAX_RANK
        or internals.is_jit_tracing()
        or (internals.count_modes() and internals.is_faking())
    ):
        return 0
    if not internals.is_transforming():
        return int(input.numel())
    sizes = internals.vmap_sizes()
    if sizes is None or len(sizes) > 4:
        return 0
    is_plain = internals.has_plain_class(internals.unwrapped(input)[0])
    return int(input.numel() * math.prod(sizes)) if is_plain else 0


def drop_plain(name: str, input: torch.Tensor, elements: int, p: float, inplace: bool) -> Any:
    """Runs the variant `name`, with PyTorch's layout. `elements` comes from `plain_elements`."""
    few = FEW_ELEMENTS_TRANSFORMED if internals.is_transforming() else _FEW_ELEMENTS
    if elements <= few and "alpha" not in name:
        return _multiply(name, input, p, inplace)
    return drop(name, input, p, inplace, None, True)


def _multiply(name: str, input: torch.Tensor, p: float, inplace: bool) -> torch.Tensor:
    """Lets PyTorch multiply `input` by dropjit's scaled mask, which gives the same bits as `drop`.

    Autograd then saves the mask instead of the key. In return, the call needs no Python autograd
    function, which under `torch.func` costs more than a small model's whole step.
    """
    shape, dtype = input.shape, _FACTORS[input.dtype]
    function, key = VARIANTS[name], draw_cpu_key()
    if not internals.is_transforming():
        factors = torch.empty_like(input, dtype=dtype, memory_format=torch.contiguous_format)
        function.compiled(key, _ones(shape, dtype), p, out=factors)
    else:
        key, batches = internals.unwrapped(key)
        for _ in batches:  # `torch.randint` puts each batch in front.
            function = function.batched((0, None, None))
        with internals.without_transforms():
            factors = torch.empty(key.shape[:-1] + shape, dtype=dtype, device=_CPU)
            function.compiled(key, _ones(shape, dtype), p, out=factors)
        for level, _ in batches:
            factors = internals.batched_at(factors, level)
    if inplace:
        return input.mul_(factors)
    return input * factors if input.dtype is dtype else (input * factors).to(input.dtype)


@functools.lru_cache(maxsize=256)
def _ones(shape: torch.Size, dtype: torch.dtype) -> Any:
    return np.broadcast_to(np.ones((), str(dtype).removeprefix("torch.")), shape)
