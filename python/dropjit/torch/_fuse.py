"""Any function in dropjit's operations as a PyTorch function."""

import functools
import itertools
import weakref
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
            if any(getattr(result, "dtype", None) == "saved_key" for result in results):
                raise TypeError("fuse: a saved key is no tensor, and backward has the key anyway")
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
        return any(dtype == "uint64" for dtype, _ in types)


class _Fused:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._variants: dict[Structure, _Variant] = {}
        self.label = f"{name_of(function)}#{next(_serial_numbers)}"
        _by_label[self.label] = self

    def call(self, key: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        leaves, structure = flatten((args, kwargs), _is_operand)
        operands = [leaf.item() if isinstance(leaf, np.generic) else leaf for leaf in leaves]
        variant = self._variants.get(structure)
        if variant is None:
            variant = self._variants.setdefault(structure, _Variant(self._function, structure))

        data = (x for x in operands if isinstance(x, torch.Tensor) and x.dtype != torch.uint64)
        device = next((tensor.device for tensor in data), torch.device("cpu"))
        if key is None and not variant.needs_key(operands):
            key = torch.zeros(2, dtype=torch.int64, device=device)
        else:
            key = key_for(key, device)
        results = run(variant.program, key, *operands)
        return unflatten(variant.results, results)


_serial_numbers = itertools.count()
_by_label: weakref.WeakValueDictionary[str, _Fused] = weakref.WeakValueDictionary()


# Dynamo guards on the label's value. It tells closures apart only by their code, which all share.
@torch.compiler.allow_in_graph
def _call_fused(label: str, key: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _by_label[label].call(key, args, kwargs)


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes `function(key, *args)` a differentiable and vmappable PyTorch function of `args`.

    The key comes from PyTorch's generator, unless the call gives `key=`. Tensors and numbers are
    traced; bools, strings and None are passed as they are. Backward keeps the key and the
    arguments, and computes the rest again.
    """
    if not callable(function):
        raise TypeError(f"fuse: expected a function, got {type(function).__name__}")
    state = _Fused(function)

    def fused(*args: Any, key: Any = None, **kwargs: Any) -> Any:
        return _call_fused(state.label, key, *args, **kwargs)

    functools.update_wrapper(fused, function, updated=())
    del fused.__wrapped__  # type: ignore[attr-defined]  # Its signature, with the key, is not ours.
    return fused
