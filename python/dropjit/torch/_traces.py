"""The variants of one fused function, and the choice among them for each call."""

import functools
import weakref
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import torch

import dropjit as dj

from .. import _torch_internals as internals
from .._jit import name_of
from .._tree import Structure, flatten, unflatten
from ._autograd import run
from ._guards import Changes, Guards
from ._keys import key_for
from ._module_state import Form, with_stand_in
from ._reach import Reach
from ._subclasses import keeping_subclass
from ._variant import Variant

_NUMBERS = (int, float, np.integer, np.floating, torch.SymInt, torch.SymFloat)

_MOST_STATES = 4  # For the same arguments. Training and evaluation are two.
_MOST_BYTES = 24 << 20  # It starts afresh past this, beyond a few variants' own arrays.
_BYTES_OF_VARIANT = 64 << 10  # With the plans that its programs keep for good.

# The settings of PyTorch's that a function may ask for.
_SETTINGS = ("is_grad_enabled", "is_inference_mode_enabled", "get_default_dtype")


class HasProxyError(TypeError):
    """An argument stands for a tensor while torch.fx traces."""


def _is_operand(leaf: Any) -> bool:
    """A bool is none: it is fixed in the trace, so that it can be `train`."""
    if isinstance(leaf, torch.Tensor):
        return True
    if isinstance(leaf, np.ndarray):
        raise TypeError("fuse: arguments must be PyTorch tensors, got a NumPy array")
    if isinstance(leaf, torch.fx.Proxy):
        raise HasProxyError
    return isinstance(leaf, _NUMBERS) and not isinstance(leaf, bool)


class Traces:
    """A pending backward pass keeps its own variant alive, whatever is dropped here."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = name_of(function)
        self._function = function
        self._module = getattr(function, "__module__", None)
        self._variants: dict[Hashable, list[Variant]] = {}
        self._all_guards: weakref.WeakSet[Guards] = weakref.WeakSet()
        self._bytes = self._most_added = 0

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        """The attributes that it may read. Its globals may be defined after it, so this waits."""
        return tuple(sorted(Reach(self._module, [self._function]).names))

    @functools.cached_property
    def _settings(self) -> list[Callable[[], Any]]:
        return [getattr(torch, name) for name in _SETTINGS if name in self.names]

    @internals.never_compiled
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
        recorded = variant.recorded
        before = recorded.bytes + recorded.bytes_of_own_arrays
        uses = variant.uses(operands)
        if (added := recorded.bytes + recorded.bytes_of_own_arrays - before) > 0:
            self._bytes += added
            self._most_added = max(self._most_added, added)

        # A parameter that is not used gets no gradient, rather than one of zeros.
        unused = tuple([i for i in range(len(leaves), len(operands)) if not uses.operands[i]])
        for index in unused:
            operands[index] = operands[index].detach()

        data = [x for x in operands if isinstance(x, torch.Tensor) and x.dtype != torch.uint64]
        device = data[0].device if data else torch.device("cpu")
        program = variant.program(uses.key if key is None else None, unused)
        if key is None and not uses.key:  # The generator is left alone, and vmap does not object.
            key = torch.zeros(2, dtype=torch.int64, device=device)
        else:
            key = key_for(key, device, any([x.requires_grad for x in data]))
        results = keeping_subclass(run, program, key, *operands)
        return variant.results.rebuild(results)

    def _variant(self, structure: Structure, form: Form | None, objects: dict[int, Any]) -> Variant:
        if self._bytes > _MOST_BYTES + _MOST_STATES * self._most_added:
            self._variants, self._bytes = {}, 0
        place = (structure, form, *[setting() for setting in self._settings])
        known = self._variants.get(place, [])
        for variant in known:
            if variant.is_current():
                return variant

        classes = [value for value in objects.values() if isinstance(value, type)]
        others = [value for value in objects.values() if not isinstance(value, type)]
        search = functools.partial(Reach, self._module, [self._function, *others], classes)
        guards = Guards(search, functools.partial(_tell_all, self._all_guards))
        self._all_guards.add(guards)
        flat = functools.partial(_call_flat, self._function, structure, form, objects)
        variant = Variant(self.name, flat, guards)
        usable = [other for other in known if not other.is_full()]
        self._variants[place] = [variant, *usable[: _MOST_STATES - 1]]
        self._bytes += _BYTES_OF_VARIANT
        return variant


def _tell_all(all_guards: weakref.WeakSet[Guards], changes: Changes) -> None:
    for guards in list(all_guards) if changes else ():
        guards.absorb(changes)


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
        operands[len(structure.places) :],
        objects,
    )
