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
from .._tree import Structure, flatten, unflatten
from ._autograd import run
from ._keys import key_for
from ._program import Program
from ._recorded import Recorded
from ._shapes import Signature, signature_of, stand_ins
from ._subclasses import keeping_subclass

_NUMBERS = (int, float, np.integer, np.floating, torch.SymInt, torch.SymFloat)


def _is_operand(leaf: Any) -> bool:
    """A bool is none: it is fixed in the trace, so that it can be `train`."""
    if isinstance(leaf, np.ndarray):
        raise TypeError("fuse: arguments must be PyTorch tensors, got a NumPy array")
    return isinstance(leaf, (torch.Tensor, *_NUMBERS)) and not isinstance(leaf, bool)


class _Variant:
    """The function for one nesting of its arguments, and one choice of those that are fixed."""

    def __init__(self, function: Callable[..., Any], arguments: Structure) -> None:
        name = name_of(function)

        def body(key: dj.Value, *leaves: dj.Value) -> list[Any]:
            args, kwargs = unflatten(arguments, leaves)
            results, structure = flatten(function(key, *args, **kwargs))
            if any(getattr(result, "dtype", None) == "saved_key" for result in results):
                raise TypeError("fuse: a saved key is no tensor, and backward has the key anyway")
            if self.results.setdefault(len(results), structure) != structure:
                raise TypeError(
                    f"{name}: the function's results are nested differently from before"
                )
            return results

        # Only a graph with dynamic shapes can bring it shapes that `needs_key` has not seen.
        def keyless_body(*operands: dj.Value) -> list[dj.Value]:
            if self._recorded.uses_key(*operands):
                raise RuntimeError(
                    f"{name}: it draws a mask, but drew none when torch.compile traced it: pass "
                    "what decides that as an argument, or compile with dynamic=False"
                )
            return self._recorded(*operands)

        self.results: dict[int, Structure] = {}  # By their number, which is all that a call tells.
        self._recorded = Recorded(name, body)
        self.captures = self._recorded.captures
        self.program = Program(name, self._recorded, captures=self.captures)
        self.keyless = Program(name, keyless_body, captures=self.captures)
        self._has_drawn = False
        self._drawless: set[Signature] = set()

    def needs_key(self, operands: Sequence[Any]) -> bool:
        """If not, the generator is left alone, and `vmap` has no reason to object."""
        if self._has_drawn:
            return True
        signature = signature_of(operands)
        if signature not in self._drawless:
            probe = functools.partial(self._probe, signature)
            dj.jit(probe, name=self.program.name).result_types(dj.key(0), *stand_ins(signature))
        return self._has_drawn

    def _probe(self, signature: Signature, key: dj.Value, *operands: dj.Value) -> dj.Value:
        if self._recorded.uses_key(key, *operands):
            self._has_drawn = True
        else:
            self._drawless.add(signature)
        return key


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
        if variant is None or (variant.captures and variant.captures.are_stale()):
            variant = self._variants[structure] = _Variant(self._function, structure)

        data = (x for x in operands if isinstance(x, torch.Tensor) and x.dtype != torch.uint64)
        device = next((tensor.device for tensor in data), torch.device("cpu"))
        if key is None and not variant.needs_key(operands):
            program, key = variant.keyless, torch.zeros(2, dtype=torch.int64, device=device)
        else:
            program, key = variant.program, key_for(key, device)
        results = keeping_subclass(run, program, key, *operands)
        return unflatten(variant.results[len(results)], results)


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

    `function` runs once for each set of dtypes and shapes, which fixes the flags and numbers that
    it captures. So pass what may change, such as a module's `training`, as an argument.
    """
    if not callable(function):
        raise TypeError(f"fuse: expected a function, got {type(function).__name__}")
    state = _Fused(function)

    def fused(*args: Any, key: Any = None, **kwargs: Any) -> Any:
        return _call_fused(state.label, key, *args, **kwargs)

    functools.update_wrapper(fused, function, updated=())
    del fused.__wrapped__  # type: ignore[attr-defined]  # Its signature, with the key, is not ours.
    return fused
