"""Any function in dropjit's operations as a PyTorch function."""

import functools
import inspect
import itertools
import operator
import sys
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.compiler import is_dynamo_compiling

import dropjit as dj

from .. import _core, _settings
from .._jit import name_of
from .._tree import Structure, flatten, unflatten
from ._autograd import run
from ._guards import Guards
from ._keys import key_for
from ._module_state import Form, describe, from_graph, with_stand_in
from ._reach import Reach
from ._recorded import MOST_BYTES
from ._subclasses import keeping_subclass
from ._variant import Variant

_NUMBERS = (int, float, np.integer, np.floating, torch.SymInt, torch.SymFloat)

_MOST_STATES = 4  # For the same arguments. Training and evaluation are two.
_BYTES_OF_VARIANT = 64 << 10  # With the plans that its programs keep for good.


def _is_operand(leaf: Any) -> bool:
    """A bool is none: it is fixed in the trace, so that it can be `train`."""
    if isinstance(leaf, np.ndarray):
        raise TypeError("fuse: arguments must be PyTorch tensors, got a NumPy array")
    return isinstance(leaf, (torch.Tensor, *_NUMBERS)) and not isinstance(leaf, bool)


class _Traces:
    """The variants of one function. A pending backward pass keeps its own alive."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._module = getattr(function, "__module__", None)
        self._variants: dict[tuple[Structure, Form | None], list[Variant]] = {}
        self._bytes = 0
        self.name = name_of(function)
        self.label = f"{self.name}#{next(_serial_numbers)}"
        _by_label[self.label] = self

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        """The attributes that it may read. Its globals may be defined after it, so this waits."""
        return tuple(sorted(Reach(self._module, [self._function]).names))

    def call(
        self,
        key: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        form: Form | None = None,
        tensors: Any = (),
        objects: Any = None,
    ) -> Any:
        """The last three are what `describe` made of a method's `self`."""
        leaves, structure = flatten((args, kwargs), _is_operand)
        operands = [leaf.item() if isinstance(leaf, np.generic) else leaf for leaf in leaves]
        operands += tensors
        variant = self._variant(structure, form, objects or {})
        before = variant.recorded.bytes
        uses = variant.uses(operands)
        self._bytes += max(variant.recorded.bytes - before, 0)

        if tensors and not any(map(_is_symbolic, operands)):
            # A parameter that is not used gets no gradient, rather than one of zeros.
            for index in range(len(leaves), len(operands)):
                if not uses.operands[index]:
                    operands[index] = operands[index].detach()

        data = (x for x in operands if isinstance(x, torch.Tensor) and x.dtype != torch.uint64)
        device = next((tensor.device for tensor in data), torch.device("cpu"))
        program = variant.program(uses.key if key is None else None)
        if key is None and not uses.key:  # The generator is left alone, and vmap does not object.
            key = torch.zeros(2, dtype=torch.int64, device=device)
        else:
            key = key_for(key, device, any(getattr(x, "requires_grad", False) for x in operands))
        results = keeping_subclass(run, program, key, *operands)
        return unflatten(variant.results[len(results)], results)

    def _variant(self, structure: Structure, form: Form | None, objects: dict[int, Any]) -> Variant:
        if self._bytes > MOST_BYTES:
            self._variants, self._bytes = {}, 0
        known = self._variants.get((structure, form), [])
        for variant in known:
            if variant.is_current():
                return variant

        classes = [value for value in objects.values() if isinstance(value, type)]
        others = [value for value in objects.values() if not isinstance(value, type)]
        guards = Guards(Reach(self._module, [self._function, *others], classes))
        flat = functools.partial(_call_flat, self._function, structure, form, objects)
        variant = Variant(self.name, flat, guards)
        self._variants[structure, form] = [variant, *known[: _MOST_STATES - 1]]
        self._bytes += _BYTES_OF_VARIANT
        return variant


def _is_symbolic(operand: Any) -> bool:
    return any(isinstance(extent, torch.SymInt) for extent in getattr(operand, "shape", ()))


def _call_flat(
    function: Callable[..., Any],
    structure: Structure,
    form: Form | None,
    objects: dict[int, Any],
    key: dj.Value,
    *operands: dj.Value,
) -> Any:
    args, kwargs = unflatten(structure, operands)
    if form is None:
        return function(key, *args, **kwargs)
    return with_stand_in(
        name_of(function),
        lambda module: function(module, key, *args, **kwargs),
        form,
        operands[structure.size() :],
        objects,
    )


_serial_numbers = itertools.count()
_by_label: weakref.WeakValueDictionary[str, _Traces] = weakref.WeakValueDictionary()


# Dynamo guards on the label's value. It tells closures apart only by their code, which all share.
@torch.compiler.allow_in_graph
def _call_function(label: str, key: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _by_label[label].call(key, args, kwargs)


@torch.compiler.allow_in_graph
def _call_method(
    label: str, key: Any, form: Form, tensors: Any, /, *args: Any, **kwargs: Any
) -> Any:
    objects: dict[int, Any] = {}
    return _by_label[label].call(key, args, kwargs, from_graph(form, objects), tensors, objects)


@torch.compiler.assume_constant_result
def _names(label: str) -> tuple[str, ...]:
    return _by_label[label].names


def _is_nested_call(name: str, key: Any) -> bool:
    """Whether the call is inside another trace, and so becomes part of that."""
    if is_dynamo_compiling() or not _core.is_tracing():
        return False
    if key is None:
        raise TypeError(f"{name}: inside another traced function, a fused function needs key=")
    return True


class _Fused:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._traces = _Traces(function)

    def __call__(self, /, *args: Any, key: Any = None, **kwargs: Any) -> Any:
        if _is_nested_call(self._traces.name, key):
            return self._function(key, *args, **kwargs)
        return _call_function(self._traces.label, key, *args, **kwargs)

    def __repr__(self) -> str:
        return f"<dropjit.torch.fuse of {self._traces.name}>"

    def __reduce__(self) -> Any:
        """By name if it is a decorator's result, since that name no longer finds the function."""
        name = getattr(self, "__qualname__", "")
        try:
            if operator.attrgetter(name)(sys.modules.get(self.__module__)) is self:
                return name
        except AttributeError:
            pass
        return fuse, (self._function,)


def _fuse_method(function: Callable[..., Any]) -> Callable[..., Any]:
    traces = _Traces(function)

    def method(self: Any, /, *args: Any, key: Any = None, **kwargs: Any) -> Any:
        if _is_nested_call(traces.name, key):
            return function(self, key, *args, **kwargs)
        tensors: list[Any] = []
        objects: dict[int, Any] = {}
        form = describe(self, _names(traces.label), tensors, objects)
        if is_dynamo_compiling():
            return _call_method(traces.label, key, form, tensors, *args, **kwargs)
        return traces.call(key, args, kwargs, form, tensors, objects)

    return method


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes `function(key, *args)` a differentiable and vmappable PyTorch function of `args`.

    The key comes from PyTorch's generator, unless the call gives `key=`. Tensors and numbers are
    traced; bools, strings, dtypes and None are passed as they are. Backward keeps the key and the
    arguments, and computes the rest again.

    It also decorates a method, `forward(self, key, x)`. The module's parameters and buffers are
    then traced like arguments.

    `function` runs once for each set of dtypes and shapes, and again if a flag, number or object
    that it reads has changed.
    """
    _settings.function("fuse", function)
    is_method = inspect.isfunction(function) and [*inspect.signature(function).parameters][:1] == [
        "self"
    ]
    fused = _fuse_method(function) if is_method else _Fused(function)
    functools.update_wrapper(fused, function, updated=())
    del fused.__wrapped__  # type: ignore[attr-defined]  # Its signature, with the key, is not ours.
    return fused
