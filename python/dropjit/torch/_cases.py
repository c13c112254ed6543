"""The cases of one fused function, and the choice among them for each call.

A case holds the recordings for one nesting of the arguments, one value of each setting among them
(such as a bool), and one value of each variable that the function captures.
"""

import functools
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

import dropjit as dj

from .. import _torch_internals as internals
from .._jit import Internal, name_of
from .._tree import ResultStructures, Structure, flatten, unflatten
from ._autograd import USUAL_CLASSES, run
from ._guards import Changes, Guards
from ._keyed_function import KeyedFunction
from ._keys import key_for
from ._module_state import Form, with_stand_in
from ._portable import fused
from ._reach import Reach
from ._recorded import MOST_BYTES, Recorded
from ._shapes import stand_in

_NUMBERS = (int, float, np.integer, np.floating, torch.SymInt, torch.SymFloat)

# The most cases kept for the same arguments, each with another state of the captured variables.
# Training and eval mode are two such states.
_MOST_STATES = 4
# Past this total, all cases are dropped. The limit is raised to leave room for a few of the largest
# recordings, including the arrays that the function created in them.
_MOST_TOTAL_BYTES = 24 << 20
_BYTES_OF_CASE = 64 << 10  # The overhead of a case, including the plans that it never frees.

# PyTorch's global modes that a function may query. Those that it names help to select the case.
_MODES = ("is_grad_enabled", "is_inference_mode_enabled", "get_default_dtype")


class HasProxyError(TypeError):
    """Signals that an argument is a torch.fx proxy, so the call must be recorded and not run."""


def _is_operand(leaf: Any) -> bool:
    """Whether an argument is traced. A bool is not, so that it can be a setting such as `train`."""
    if isinstance(leaf, Tensor):
        return True
    if isinstance(leaf, np.ndarray):
        raise TypeError("fuse: arguments must be PyTorch tensors, got a NumPy array")
    if isinstance(leaf, torch.fx.Proxy):
        raise HasProxyError
    return isinstance(leaf, _NUMBERS) and not isinstance(leaf, bool)


@functools.cache
def _flat_structure(count: int) -> Structure:
    return flatten(((0.0,) * count, {}))[1]


def _take_apart(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Sequence[Any], Structure]:
    if not kwargs and USUAL_CLASSES.issuperset(map(type, args)):
        return args, _flat_structure(len(args))
    leaves, structure = flatten((args, kwargs), _is_operand)
    return [leaf.item() if isinstance(leaf, np.generic) else leaf for leaf in leaves], structure


class Cases:
    """The cases of one function. A dropped case lives on while a backward pass still needs it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = name_of(function)
        self._function = function
        self._module = getattr(function, "__module__", None)
        self._cases: dict[Hashable, list[Case]] = {}
        self._all_guards: weakref.WeakSet[Guards] = weakref.WeakSet()
        self._bytes = self._most_added = 0

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        """The attribute names that the function may read.

        They are found on first use, because the function's globals may be defined after it.
        """
        return tuple(sorted(Reach(self._module, [self._function]).names))

    @functools.cached_property
    def _modes(self) -> list[Callable[[], Any]]:
        return [getattr(torch, name) for name in _MODES if name in self.names]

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
        """Runs one call. For a method, `form`, `tensors` and `objects` come from `describe`."""
        leaves, structure = _take_apart(args, kwargs)
        operands = [*leaves, *tensors]
        case = self._case(structure, form, objects or {})
        recorded = case.recorded
        before = recorded.bytes + recorded.bytes_of_own_arrays
        uses = case.uses(operands)
        if (added := recorded.bytes + recorded.bytes_of_own_arrays - before) > 0:
            self._bytes += added
            self._most_added = max(self._most_added, added)

        # A parameter that is not used gets no gradient, rather than one of zeros.
        unused = tuple([i for i in range(len(leaves), len(operands)) if not uses.operands[i]])
        for index in unused:
            operands[index] = operands[index].detach()

        data = [x for x in operands if isinstance(x, Tensor) and x.dtype != torch.uint64]
        device = data[0].device if data else torch.device("cpu")
        keyed = case.keyed_function(uses.key if key is None else None, unused)
        if key is None and not uses.key:  # The generator is left alone, and vmap sees no draw.
            key = torch.zeros(2, dtype=torch.int64, device=device)
        else:
            key = key_for(key, device, any([x.requires_grad for x in data]))
        return case.results.rebuild(run(keyed, key, *operands))

    def _case(self, structure: Structure, form: Form | None, objects: dict[int, Any]) -> "Case":
        if self._bytes > _MOST_TOTAL_BYTES + _MOST_STATES * self._most_added:
            self._cases, self._bytes = {}, 0
        place = (structure, form, *[mode() for mode in self._modes])
        known = self._cases.get(place, [])
        for case in known:
            if case.is_current():
                return case

        classes = [value for value in objects.values() if isinstance(value, type)]
        others = [value for value in objects.values() if not isinstance(value, type)]
        search = functools.partial(Reach, self._module, [self._function, *others], classes)
        guards = Guards(search, functools.partial(_tell_all, self._all_guards))
        self._all_guards.add(guards)
        flat = functools.partial(_call_flat, self._function, structure, form, objects)
        case = Case(self.name, flat, guards)
        usable = [other for other in known if not other.is_full()]
        self._cases[place] = [case, *usable[: _MOST_STATES - 1]]
        self._bytes += _BYTES_OF_CASE
        return case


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
        operands[structure.size() :],
        objects,
    )


class Uses(NamedTuple):
    """Whether a call's results depend on the key, and on each operand."""

    key: bool
    operands: tuple[bool, ...]


class Case:
    """One case of a fused function, as `function(key, *operands)`. Its results may be nested."""

    def __init__(self, name: str, function: Callable[..., Any], guards: Guards) -> None:
        structures = ResultStructures()

        def body(*operands: dj.Value) -> list[Any]:
            results, structure = flatten(function(*operands))
            if any(getattr(result, "dtype", None) == "saved_key" for result in results):
                raise TypeError(
                    "fuse: a saved key is no tensor, so do not return it: backward keeps the key"
                )
            structures.add(name, structure)
            return results

        self.results = structures
        self.recorded = Recorded(name, body, guards)
        self._name = name
        self._uses: dict[Hashable, Uses] = {}
        self._keyed_functions: dict[Hashable, KeyedFunction] = {}

    def is_full(self) -> bool:
        return self.recorded.bytes > MOST_BYTES

    def is_current(self) -> bool:
        captures = self.recorded.captures
        return (
            not self.is_full()
            and self.recorded.guards.hold()
            and not (captures and captures.are_stale())
        )

    def uses(self, operands: Sequence[Any]) -> Uses:
        """Which inputs a call with these dtypes and shapes uses, regardless of earlier calls."""
        types: Any = tuple(
            [(x.dtype, x.shape) if isinstance(x, Tensor) else type(x) for x in operands]
        )
        try:
            uses = self._uses.get(types)
        except TypeError:  # An extent is a symbol, which has no hash.
            uses = types = None
        if uses is None:
            uses = self._uses[types] = self._probe(operands)
        return uses

    def _probe(self, operands: Sequence[Any]) -> Uses:
        used: list[bool] = []

        def probe(*values: dj.Value) -> dj.Value:
            used.extend(map(self.recorded.recording(values).depends_on, range(len(values))))
            return values[0]

        Internal(probe, self._name).result_types(dj.key(0), *map(stand_in, operands))
        return Uses(used[0], tuple(used[1:]))

    def keyed_function(self, draws: bool | None, unused: tuple[int, ...]) -> KeyedFunction:
        """The `KeyedFunction` for one kind of call.

        `draws` is True if the call draws a key from the generator, False if it uses a dummy key of
        zeros, and None if the caller passes `key=`. The operands at `unused` have been detached.
        """
        if (draws, unused) not in self._keyed_functions:
            body = _insisting(self._name, self.recorded, draws, unused)
            self._keyed_functions.setdefault(
                (draws, unused), fused(self._name, body, self.recorded)
            )
        return self._keyed_functions[draws, unused]


def _insisting(
    name: str, recorded: Recorded, draws: bool | None, unused: tuple[int, ...]
) -> Callable[..., list[dj.Value]]:
    """Wraps `recorded` to raise if its use of the key or a parameter is not what the caller
    assumed.

    That can happen only in a graph with dynamic shapes, which does not call `Case.uses` again for
    each new shape.
    """

    def body(*operands: dj.Value) -> list[dj.Value]:
        depends_on = recorded.recording(operands).depends_on
        if draws is not None and depends_on(0) != draws:
            change = "draws no mask, but drew one" if draws else "draws a mask, but drew none"
        elif any(depends_on(1 + index) for index in unused):
            change = "uses a parameter that it did not use"
        else:
            return recorded(*operands)
        raise RuntimeError(
            f"{name}: it {change} when torch.compile traced it: pass what decides that as an "
            "argument, or compile with dynamic=False"
        )

    return body
