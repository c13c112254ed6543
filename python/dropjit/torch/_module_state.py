"""Turns the `self` of a fused method into arguments: its tensors, and a form describing the rest.

Dynamo can trace `describe`. So a compiled graph takes the module's parameters as inputs, and is
compiled again when one of its flags or numbers changes.
"""

import functools
import types
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch
from torch import nn

import dropjit as dj

from .. import _torch_internals as internals
from ._reach import MODULE_INTERNALS, PLAIN, Reach, can_read, reads_unnamed

# The description of a value: nested tuples of constants, each of which starts with the value's
# kind.
Form = tuple[Any, ...]

_SEQUENCES = {"tuple": tuple, "list": list}
_DATA = frozenset((*PLAIN, tuple, list, dict, set, OrderedDict, torch.Tensor))
_UNREAD = ("unread",)

# The objects that graphs refer to by `id`. They are never freed, because nothing signals that a
# graph has been discarded.
_in_graphs: dict[int, Any] = {}


@torch.compiler.assume_constant_result
def _number_for_graph(value: Any) -> int:
    _in_graphs[id(value)] = value
    return id(value)


@functools.lru_cache(maxsize=256)
def _searched(names: tuple[str, ...], code: Any) -> tuple[tuple[str, ...], str]:
    if not isinstance(code, type):
        return tuple(sorted(Reach(code.__module__, [code], names=names).names)), "none"
    found = Reach(code.__module__, classes=[code], names=names).names
    return tuple(sorted(found)), reads_unnamed(code, found)


@torch.compiler.assume_constant_result
def _names_within(names: tuple[str, ...], code: Any) -> tuple[tuple[str, ...], str]:
    """Returns `names` plus the names that they lead to in `code`, and `reads_unnamed` of all."""
    return _searched(names, code)


def _names_of_module(module: nn.Module, names: tuple[str, ...]) -> tuple[tuple[str, ...], str]:
    """`_names_within` for a module and its helpers, since a helper may be passed the module."""
    count = -1
    while count < len(names):
        names, unnamed = _names_within(names, type(module))
        count = len(names)
        for name, held in module.__dict__.items():
            if name in names and type(held) not in _DATA and type(held) is not _Unread:
                is_function = isinstance(held, types.FunctionType)
                names = _names_within(names, held if is_function else type(held))[0]
    return names, unnamed


def describe(
    value: Any,
    names: tuple[str, ...],
    tensors: list[Any],
    objects: dict[int, Any],
    outer: tuple[Any, ...] = (),
) -> Form:
    """Returns the form of `value`, covering only what code that mentions `names` can read.

    Tensors are appended to `tensors`, and other objects that a form cannot hold are added to
    `objects`. `outer` lists the modules that contain `value`.
    """
    kind = type(value)
    if kind in PLAIN:
        return (kind.__name__, value)  # The type is included because 1 equals True and 1.0.
    if kind is _Unread:
        return _UNREAD
    if isinstance(value, (torch.Tensor, dj.Value)):
        if isinstance(value, torch.Tensor) and value.dtype.is_complex:
            return _UNREAD
        for index, known in enumerate(tensors):
            if known is value:
                return ("tensor", index)
        tensors.append(value)
        return ("tensor", len(tensors) - 1)
    if kind is tuple or kind is list:
        return (kind.__name__, *[describe(item, names, tensors, objects, outer) for item in value])
    if kind is dict and all([type(key) in PLAIN for key in value]):
        items = value.items()
        return ("dict", *[(k, describe(v, names, tensors, objects, outer)) for k, v in items])
    if not isinstance(value, nn.Module) or any([value is module for module in outer]):
        return ("object", _number(value, objects))

    names, unnamed = _names_of_module(value, names)
    stores = []
    for store in [value.__dict__, *[getattr(value, name) for name in internals.MODULE_STORES]]:
        entries = []
        for name, item in store.items():
            if name in MODULE_INTERNALS:
                continue
            if item is None or can_read(name, item, names, unnamed):
                entries.append((name, describe(item, names, tensors, objects, (*outer, value))))
            else:
                entries.append((name, _UNREAD))
        stores.append(tuple(entries))
    return ("module", _number(kind, objects), internals.has_forward_hooks(value), *stores)


def _number(value: Any, objects: dict[int, Any]) -> int:
    if torch.compiler.is_dynamo_compiling():
        return int(_number_for_graph(value))
    objects[id(value)] = value
    return id(value)


def from_graph(form: Any, objects: dict[int, Any]) -> Any:
    """Makes the symbols in a graph's form concrete, and adds the objects it names to `objects`."""
    if isinstance(form, torch.SymInt):
        return int(form)
    if isinstance(form, torch.SymFloat):
        return float(form)
    if not isinstance(form, tuple):
        return form
    if len(form) > 1 and form[0] in ("module", "object") and isinstance(form[1], int):
        objects[form[1]] = _in_graphs[form[1]]
    return tuple(from_graph(part, objects) for part in form)


class _Unread:
    """Stands for an attribute that the method was not expected to read."""

    def __init__(self, name: str) -> None:
        self._name = name

    def refuse(self, *_: Any) -> NoReturn:
        raise TypeError(
            f"fuse: the method uses '{self._name}' of a module, which fuse cannot supply. Either "
            "it is a complex number or tensor, or it is read only by PyTorch or by a helper that "
            "fuse cannot see. Pass it as an argument"
        )

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):  # A library is probing for a protocol, such as DLPack.
            raise AttributeError(name)
        self.refuse()

    __getitem__ = __call__ = __bool__ = __eq__ = __float__ = __index__ = refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __lt__ = __gt__ = refuse


def _refuse_call(module: nn.Module, _: Any) -> NoReturn:
    raise TypeError(
        f"fuse: the method calls a {type(module).__name__} that has forward hooks, which cannot "
        "run inside it: call that module outside the fused method"
    )


def _stand_in(form: Form, values: Sequence[dj.Value], objects: dict[int, Any]) -> Any:
    """Undoes `describe`, with traced values in the place of the tensors."""
    kind, *parts = form
    if kind == "tensor":
        return values[parts[0]]
    if kind == "unread":
        return _Unread("a tensor")
    if kind == "object":
        return objects[parts[0]]
    if kind in _SEQUENCES:
        return _SEQUENCES[kind](_stand_in(part, values, objects) for part in parts)

    def entries(pairs: Any) -> dict[Any, Any]:
        return {
            name: _Unread(name) if part == _UNREAD else _stand_in(part, values, objects)
            for name, part in pairs
        }

    if kind == "dict":
        return entries(parts)
    if kind != "module":
        return parts[0]
    number, has_hooks, attributes, *stores = parts
    module = object.__new__(objects[number])
    nn.Module.__init__(module)
    if has_hooks:
        module.register_forward_pre_hook(_refuse_call)
    vars(module).update(
        entries(attributes), **dict(zip(internals.MODULE_STORES, map(entries, stores), strict=True))
    )
    return module


def with_stand_in(
    name: str,
    method: Callable[[Any], Any],
    form: Form,
    values: Sequence[dj.Value],
    objects: dict[int, Any],
) -> Any:
    """Calls `method` on a copy of the module. A change to the copy would be lost, so it raises."""
    module = _stand_in(form, values, objects)

    def state() -> Any:
        tensors: list[Any] = []
        return describe(module, ("vars",), tensors, {}), [*map(id, tensors)]

    before = state()
    results = method(module)
    if state() != before:
        raise RuntimeError(
            f"{name}: it changes its module, and the change would be lost, because a fused method "
            "is only traced, on a copy. Return the new value, and store it outside the method"
        )
    return results
