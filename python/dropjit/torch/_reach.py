"""What a Python function can read besides its arguments, found without running it.

The search starts at the function's closure, globals and defaults. From an object it follows the
attributes that any code on the way names, so it finds a little too much rather than too little.
Other installed packages' code counts for its names, but their global state is left out: through
that, nearly everything can be reached.
"""

import collections
import functools
import sys
import types
from collections.abc import Callable, Iterable, Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
import torch

from .. import _torch_internals as internals
from .._generators import is_generator

Read = Callable[[], Any]

# Values that never change, and that equal one another only if a function cannot tell them apart.
PLAIN = (bool, int, float, str, bytes, type(None), torch.dtype, torch.device)

# What `nn.Module` keeps for itself.
MODULE_INTERNALS = frozenset(vars(torch.nn.Module())) - {"training"}

# Every call checks all that was found. So the search, which takes the nearest first, ends at this
# many variables, and of a container with more items it notes only the length.
_MOST_FOUND = 4096

# Their code is not searched: it reads no state of the user's that the user's code does not name.
_LIBRARIES = sys.stdlib_module_names | {"dropjit", "numpy", "torch"}
# Python calls these without their being named.
_IMPLIED = ("__call__", "forward", "__getattr__", "__getattribute__", "__getitem__", "__iter__")
# Code that names one of these can read any attribute.
_WILDCARDS = frozenset(
    ("getattr", "attrgetter", "vars", "__dict__", "asdict", "state_dict")
    + ("parameters", "buffers", "children", "modules", *internals.MODULE_STORES)
    + ("named_parameters", "named_buffers", "named_children", "named_modules")
)
_ABSENT = object()


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _is_library(module: str | None) -> bool:
    return _package(module) in _LIBRARIES


def _names_in(code: types.CodeType) -> set[str]:
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            names |= _names_in(constant)
        elif isinstance(constant, str) and constant.isidentifier():
            names.add(constant)  # As for hasattr.
    return names


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _ABSENT


def _items(container: Any) -> tuple[Any, ...]:
    return (*container, *container.values()) if isinstance(container, dict) else tuple(container)


def _stores(value: Any) -> list[dict[str, Any]]:
    """The dicts that hold an object's attributes."""
    if isinstance(value, torch.nn.Module):
        return [vars(value), *(getattr(value, store) for store in internals.MODULE_STORES)]
    return [vars(value)]


def reads_all(kind: type, names: Iterable[str]) -> bool:
    """Whether code with those names may read attributes of a `kind` that it does not name."""
    forwards = any(
        "__getattr__" in vars(base) or "__getattribute__" in vars(base)
        for base in kind.__mro__
        if not _is_library(base.__module__)
    )
    return forwards or hasattr(kind, "__getitem__") or not _WILDCARDS.isdisjoint(names)


class Reach:
    """All that can be reached from `roots`, and from instances of `classes`.

    `module` is that of the function: its package is searched in full, installed or not.
    """

    def __init__(
        self,
        module: str | None,
        roots: Iterable[Any] = (),
        classes: Iterable[type] = (),
        names: Iterable[str] = (),
    ) -> None:
        self.names = {*_IMPLIED, *names}
        self._package = _package(module)
        known = 0
        while known < len(self.names):  # New names open attributes of objects that were passed.
            known = len(self.names)
            self.reads: list[Read] = []  # Each gives a variable, or the items of a container.
            self.arrays: list[Any] = []
            self.generators: list[Any] = []
            self._seen: dict[int, Any] = {}
            self._waiting = collections.deque(roots)
            for kind in classes:
                self._follow_class(kind)
            while self._waiting and len(self.reads) + len(self.arrays) < _MOST_FOUND:
                self._visit(self._waiting.popleft())

    def _is_foreign(self, namespace: Mapping[str, Any]) -> bool:
        """Whether these are the globals of another installed package."""
        folders = PurePath(namespace.get("__file__") or "").parts
        is_installed = "site-packages" in folders or "dist-packages" in folders
        return is_installed and _package(namespace.get("__name__")) != self._package

    def _follow(self, read: Read) -> None:
        self.reads.append(read)
        self._waiting.append(read())

    def _follow_entries(self, mapping: Mapping[str, Any], names: Iterable[str]) -> None:
        for name in mapping.keys() & names:
            self._follow(functools.partial(mapping.get, name, _ABSENT))

    def _visit(self, value: Any) -> None:
        if type(value) in PLAIN or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, (torch.Tensor, np.ndarray)):
            self.arrays.append(value)
        elif is_generator(value):
            self.generators.append(value)
        elif isinstance(value, types.FunctionType):
            self._visit_function(value)
        elif isinstance(value, types.ModuleType):
            self._visit_python_module(vars(value))
        elif isinstance(value, type):
            self._follow_class(value, "__init__")
        elif isinstance(value, (types.MethodType, types.BuiltinMethodType)):
            self._waiting += (value.__self__, getattr(value, "__func__", None))
        elif isinstance(value, functools.partial):
            self._waiting += (value.func, value.args, value.keywords)
        elif isinstance(value, (staticmethod, classmethod, property, functools.cached_property)):
            self._waiting += (getattr(value, name, None) for name in ("__func__", "fget", "func"))
        else:
            self._visit_object(value)

    def _visit_python_module(self, namespace: dict[str, Any]) -> None:
        if _is_library(namespace.get("__name__")):
            return
        names = self.names & namespace.keys()
        if self._is_foreign(namespace):
            names = {name for name in names if isinstance(namespace[name], types.FunctionType)}
        self._follow_entries(namespace, names)

    def _visit_function(self, function: types.FunctionType) -> None:
        code = function.__code__
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if name != "__class__":
                self._follow(functools.partial(_contents, cell))
        if _is_library(function.__globals__.get("__name__")):
            return
        names = _names_in(code)
        if self._is_foreign(function.__globals__):
            self.names |= names - _WILDCARDS
        else:
            self.names |= names
            self._follow_entries(function.__globals__, names)
            self._waiting += (function.__defaults__, function.__kwdefaults__)

    def _follow_class(self, kind: type, *more: str) -> None:
        for base in kind.__mro__:
            if not _is_library(base.__module__):
                self._follow_entries(vars(base), {*self.names, *more})

    def _visit_object(self, value: Any) -> None:
        kind = type(value)
        if isinstance(value, (tuple, frozenset, list, set, dict)):
            items = _items if len(value) <= _MOST_FOUND else lambda container: (len(container),)
            if not isinstance(value, (tuple, frozenset)):
                self.reads.append(functools.partial(items, value))
            self._waiting += items(value)
        self._follow_class(kind)
        for name in self.names:
            if isinstance(getattr(kind, name, None), types.MemberDescriptorType):
                self._follow(functools.partial(getattr, value, name, _ABSENT))

        attributes = getattr(value, "__dict__", None)
        if not isinstance(attributes, dict):
            return
        if _package(kind.__module__) == "dropjit":  # A compiled or fused function.
            self._waiting.append(attributes.get("_function"))
            return
        takes_all = reads_all(kind, self.names)
        for mapping in _stores(value):
            self.reads.append(mapping.__len__)  # A new attribute may hide one of the class.
            names = mapping.keys() - MODULE_INTERNALS if takes_all else self.names
            self._follow_entries(mapping, names)
