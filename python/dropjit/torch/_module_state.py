"""The `self` of a fused method, as arguments: its tensors, and a description of the rest.

`describe` is Python that Dynamo can follow. So a compiled graph takes the module's parameters as
inputs, and is compiled again when a flag or a number changes.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn

import dropjit as dj

from .._torch_internals import MODULE_STORES
from ._reach import MODULE_INTERNALS, PLAIN, Reach, reads_all

# Nested tuples of constants. Each starts with its kind.
Form = tuple[Any, ...]

_SEQUENCES = {"tuple": tuple, "list": list}

# What graphs refer to by number. A graph does not say when it is done with one.
_in_graphs: dict[int, Any] = {}


@torch.compiler.assume_constant_result
def _number_for_graph(value: Any) -> int:
    _in_graphs[id(value)] = value
    return id(value)


@functools.lru_cache(maxsize=256)
def _searched(names: tuple[str, ...], kind: type) -> tuple[tuple[str, ...], bool]:
    found = Reach(kind.__module__, classes=[kind], names=names).names
    return tuple(sorted(found)), reads_all(kind, found)


@torch.compiler.assume_constant_result
def _names_within(names: tuple[str, ...], kind: type) -> tuple[tuple[str, ...], bool]:
    """`names` and those in the methods of `kind` that they lead to, and `reads_all` of them."""
    return _searched(names, kind)


def describe(
    value: Any, names: tuple[str, ...], tensors: list[Any], objects: dict[int, Any]
) -> Form:
    """The form of as much of `value` as code with those `names` can read.

    Its tensors are added to `tensors`, and whatever else is not in the form to `objects`.
    """
    kind = type(value)
    if kind in PLAIN:
        return (kind.__name__, value)  # With its type, since 1 equals True and 1.0.
    if isinstance(value, (torch.Tensor, dj.Value)):
        tensors.append(value)
        return ("tensor", len(tensors) - 1)
    if kind is tuple or kind is list:
        return (kind.__name__, *[describe(item, names, tensors, objects) for item in value])
    if kind is dict and all([type(key) in PLAIN for key in value]):
        return ("dict", *[(k, describe(v, names, tensors, objects)) for k, v in value.items()])
    if not isinstance(value, nn.Module):
        return ("object", _number(value, objects))

    names, takes_all = _names_within(names, kind)
    stores = [
        tuple(
            [
                (name, describe(item, names, tensors, objects))
                for name, item in store.items()
                if name not in MODULE_INTERNALS and (takes_all or name in names)
            ]
        )
        for store in [value.__dict__, *[getattr(value, store) for store in MODULE_STORES]]
    ]
    return ("module", _number(kind, objects), *stores)


def _number(value: Any, objects: dict[int, Any]) -> int:
    if torch.compiler.is_dynamo_compiling():
        return int(_number_for_graph(value))
    objects[id(value)] = value
    return id(value)


def from_graph(form: Any, objects: dict[int, Any]) -> Any:
    """A form that a graph passed, with its numbers fixed. Adds what it refers to to `objects`."""
    if isinstance(form, torch.SymInt):
        return int(form)
    if isinstance(form, torch.SymFloat):
        return float(form)
    if not isinstance(form, tuple):
        return form
    if len(form) > 1 and form[0] in ("module", "object") and isinstance(form[1], int):
        objects[form[1]] = _in_graphs[form[1]]
    return tuple(from_graph(part, objects) for part in form)


def _stand_in(form: Form, values: Sequence[dj.Value], objects: dict[int, Any]) -> Any:
    """Undoes `describe`, with traced values in the place of the tensors."""
    kind, *parts = form
    if kind == "tensor":
        return values[parts[0]]
    if kind == "object":
        return objects[parts[0]]
    if kind in _SEQUENCES:
        return _SEQUENCES[kind](_stand_in(part, values, objects) for part in parts)

    def entries(pairs: Any) -> dict[Any, Any]:
        return {name: _stand_in(part, values, objects) for name, part in pairs}

    if kind == "dict":
        return entries(parts)
    if kind != "module":
        return parts[0]
    number, attributes, *stores = parts
    module = object.__new__(objects[number])
    nn.Module.__init__(module)
    del module.training  # It is among the attributes if it can be read.
    vars(module).update(
        entries(attributes), **dict(zip(MODULE_STORES, map(entries, stores), strict=True))
    )
    return module


def with_stand_in(
    name: str,
    method: Callable[[Any], Any],
    form: Form,
    values: Sequence[dj.Value],
    objects: dict[int, Any],
) -> Any:
    """Calls `method` on a copy of the module, and raises if it changed that: the change is lost."""
    module = _stand_in(form, values, objects)

    def state() -> Any:
        tensors: list[Any] = []
        return describe(module, ("vars",), tensors, {}), [*map(id, tensors)]

    before = state()
    results = method(module)
    if state() != before:
        raise RuntimeError(
            f"{name}: it changes its module, but runs only to be traced, and on a copy of that: "
            "return the new value, and store it outside the fused method"
        )
    return results
