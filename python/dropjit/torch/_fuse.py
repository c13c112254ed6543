"""Any function in dropjit's operations as a PyTorch function."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

import dropjit as dj

from .._jit import name_of
from .._tree import LEAF, Structure, flatten, unflatten
from ._autograd import run
from ._keys import key_for
from ._program import Program
from ._shapes import Signature, signature_of, stand_ins

_NUMBERS = (int, float, np.integer, np.floating, torch.SymInt, torch.SymFloat)


def _is_operand(leaf: Any) -> bool:
    """A bool is none: it is fixed in the trace, so that it can be `train`."""
    if isinstance(leaf, np.ndarray):
        raise TypeError("fuse: arguments must be PyTorch tensors, got a NumPy array")
    return isinstance(leaf, (torch.Tensor, *_NUMBERS)) and not isinstance(leaf, bool)


class _Variant:
    """The function for one nesting of its arguments, and one choice of those that are fixed."""

    def __init__(self, function: Callable[..., Any], arguments: Structure) -> None:
        def body(key: dj.Value, *leaves: dj.Value) -> list[Any]:
            args, kwargs = unflatten(arguments, leaves)
            results, self.results = flatten(function(key, *args, **kwargs))
            return results

        self.results = LEAF  # Known once it has been traced.
        self.program = Program(name_of(function), body)
        self._has_drawn = False
        self._drawless: set[Signature] = set()

    def needs_key(self, operands: Sequence[Any]) -> bool:
        """If not, the generator is left alone, and `vmap` has no reason to object."""
        if self._has_drawn:
            return True
        signature = signature_of(operands)
        if signature not in self._drawless:
            self._has_drawn = self._uses_key(signature)
            if not self._has_drawn:
                self._drawless.add(signature)
        return self._has_drawn

    def _uses_key(self, signature: Signature) -> bool:
        refusing = dj.jit(dj.vmap(self.program.body, None, 0, "error", batch_size=1))
        try:
            types = refusing.result_types(dj.key(0), *stand_ins(signature))
        except ValueError:  # If the cause is another than a draw, the call itself will tell.
            return True
        return any(dtype in ("uint64", "saved_key") for dtype, _ in types)


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes `function(key, *args)` a differentiable and vmappable PyTorch function of `args`.

    The key comes from PyTorch's generator, unless the call gives `key=`. Tensors and numbers are
    traced; bools, strings and None are passed as they are. Backward keeps the key and the
    arguments, and computes the rest again.
    """
    if not callable(function):
        raise TypeError(f"fuse: expected a function, got {type(function).__name__}")
    variants: dict[Structure, _Variant] = {}

    def fused(*args: Any, key: Any = None, **kwargs: Any) -> Any:
        leaves, structure = flatten((args, kwargs), _is_operand)
        operands = [leaf.item() if isinstance(leaf, np.generic) else leaf for leaf in leaves]
        variant = variants.get(structure)
        if variant is None:
            variant = variants.setdefault(structure, _Variant(function, structure))

        data = (x for x in operands if isinstance(x, torch.Tensor) and x.dtype != torch.uint64)
        device = next((tensor.device for tensor in data), torch.device("cpu"))
        if key is None and not variant.needs_key(operands):
            key = torch.zeros(2, dtype=torch.int64, device=device)
        else:
            key = key_for(key, device)
        results = run(variant.program, key, *operands)
        return unflatten(variant.results, results)

    functools.update_wrapper(fused, function, updated=())
    del fused.__wrapped__  # type: ignore[attr-defined]  # Its signature, with the key, is not ours.
    torch.compiler.allow_in_graph(fused)
    return fused
