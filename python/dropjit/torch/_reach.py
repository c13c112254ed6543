"""Finds the state that a Python function can read besides its arguments, without running it.

The search starts at the function's closure, globals and defaults. In each object it follows the
attributes that any code found so far mentions, so it errs towards finding too much. Code in other
installed packages contributes the names that it mentions, but not its globals, through which nearly
everything could be reached.
"""

import collections
import contextvars
import dis
import functools
import gc
import re
import sys
import types
import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
import torch

from .. import _torch_internals as internals
from .._generators import is_generator

Read = Callable[[], Any]

# Immutable types, whose values can be guarded by comparing them.
PLAIN = (bool, int, float, str, bytes, type(None), torch.dtype, torch.device)

# The attributes that `nn.Module` uses for its own bookkeeping.
MODULE_INTERNALS = frozenset(vars(torch.nn.Module())) - {"training"}

# Every call checks every variable found. So the search, which is breadth-first, stops at this many
# variables, and guards only the length of a container with more items than this.
_MOST_FOUND = 4096

# These packages are not searched: they read only the state that the user's code hands them.
_LIBRARIES = sys.stdlib_module_names | {"dropjit", "numpy", "torch"}
# Methods that can be called without the code mentioning their names.
_IMPLIED = ("__call__", "forward", "__getattr__", "__getattribute__", "__getitem__", "__iter__")
# Code that names one of these can read any attribute.
_WILDCARDS = frozenset(
    ("getattr", "attrgetter", "vars", "__dict__", "asdict", "state_dict")
    + ("parameters", "buffers", "children", "modules", *internals.MODULE_STORES)
    + ("named_parameters", "named_buffers", "named_children", "named_modules")
)
_ABSENT = object()

# Matches the bytecode of `getattr(a.b, "name")`, with or without a constant default.
_GETATTR_OF_CONSTANT = re.compile(
    r"getattr (LOAD_(FAST\w*|DEREF|GLOBAL) )(LOAD_ATTR )*LOAD_CONST (LOAD_(CONST|SMALL_INT) )?"
    r"(PRE)?CALL"
)
_CACHED_FUNCTION = type(functools.cache(int))


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _is_library(module: str | None) -> bool:
    return _package(module) in _LIBRARIES


@functools.lru_cache(maxsize=1024)
def _names_in(code: types.CodeType) -> frozenset[str]:
    names = set(code.co_names)
    if "getattr" in names:
        steps = dis.get_instructions(code)
        text = " ".join("getattr" if step.argval == "getattr" else step.opname for step in steps)
        if "getattr" not in _GETATTR_OF_CONSTANT.sub("", text):
            names.remove("getattr")
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            names |= _names_in(constant)
        elif isinstance(constant, str) and constant.isidentifier():
            names.add(constant)  # The string may be passed to `getattr`.
    return frozenset(names)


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


def reads_unnamed(kind: type, names: Iterable[str]) -> str:
    """Which attributes of a `kind` can be read without being named, by code that mentions `names`.

    The answer is "all", "none", or "items" for the contents of a module that can be indexed.
    """
    forwards = any(
        "__getattr__" in vars(base) or "__getattribute__" in vars(base)
        for base in kind.__mro__
        if not _is_library(base.__module__)
    )
    if forwards or not _WILDCARDS.isdisjoint(names):
        return "all"
    if not hasattr(kind, "__getitem__"):
        return "none"
    return "items" if issubclass(kind, torch.nn.Module) else "all"


def can_read(name: str, value: Any, names: Any, unnamed: str) -> bool:
    """Whether an attribute may be read, given what `reads_unnamed` said."""
    if name in MODULE_INTERNALS:
        return False
    if name in names or unnamed == "all":
        return True
    is_item = name[0] == "_" or name.isdigit() or isinstance(value, (torch.Tensor, torch.nn.Module))
    return unnamed == "items" and is_item


class Reach:
    """The variables, arrays and generators reachable from `roots` and from instances of `classes`.

    `module` names the function's own module, whose package is searched in full even if it is an
    installed one.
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
        while known < len(self.names):  # A new name may apply to an object already visited.
            known = len(self.names)
            # Functions that each read one variable, or the items of one container.
            self.reads: dict[Hashable, Read] = {}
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

    def _follow(self, owner: Any, name: str, read: Read) -> None:
        self.reads[id(owner), name] = read
        self._waiting.append(read())

    def _follow_entries(self, owner: Any, mapping: Mapping[str, Any], names: Iterable[str]) -> None:
        for name in mapping.keys() & names:
            self._follow(owner, name, functools.partial(mapping.get, name, _ABSENT))

    def _follow_attributes(self, owner: Any, mapping: Mapping[str, Any], names: set[str]) -> None:
        self._follow_entries(owner, mapping, names)
        # An attribute that is added later may shadow another, or change the result of `hasattr`.
        self.reads[id(owner), None] = functools.partial(
            (names - mapping.keys()).isdisjoint, mapping
        )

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
        elif isinstance(value, weakref.ref):
            self._waiting.append(value())
        elif isinstance(value, contextvars.ContextVar):
            self._follow(value, "get", functools.partial(value.get, _ABSENT))
        elif isinstance(value, _CACHED_FUNCTION):  # Its function, and the results that it holds.
            self._waiting += gc.get_referents(value)
        else:
            self._visit_object(value)

    def _visit_python_module(self, namespace: dict[str, Any]) -> None:
        if _is_library(namespace.get("__name__")):
            return
        names = self.names & namespace.keys()
        if self._is_foreign(namespace):
            names = {name for name in names if isinstance(namespace[name], types.FunctionType)}
        self._follow_entries(namespace, namespace, names)

    def _visit_function(self, function: types.FunctionType) -> None:
        code = function.__code__
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if name != "__class__":
                self._follow(cell, name, functools.partial(_contents, cell))
        if _is_library(function.__globals__.get("__name__")):
            return
        names = _names_in(code)
        if self._is_foreign(function.__globals__):
            self.names |= names - _WILDCARDS
        else:
            self.names |= names
            self._follow_entries(function.__globals__, function.__globals__, names)
            self._waiting += (sys.modules[name] for name in names & sys.modules.keys())  # Imports.
            self._waiting += (function.__defaults__, function.__kwdefaults__)

    def _follow_class(self, kind: type, *more: str) -> None:
        for base in kind.__mro__:
            if not _is_library(base.__module__):
                self._follow_attributes(base, vars(base), {*self.names, *more})

    def _visit_object(self, value: Any) -> None:
        kind = type(value)
        if isinstance(value, (tuple, frozenset, list, set, dict, collections.deque)):
            items = _items if len(value) <= _MOST_FOUND else lambda container: (len(container),)
            if not isinstance(value, (tuple, frozenset)):
                self.reads[id(value), "[]"] = functools.partial(items, value)
            self._waiting += items(value)
        self._follow_class(kind)
        for name in self.names:
            if isinstance(getattr(kind, name, None), types.MemberDescriptorType):
                self._follow(value, name, functools.partial(getattr, value, name, _ABSENT))

        attributes = getattr(value, "__dict__", None)
        if not isinstance(attributes, dict):
            return
        if _package(kind.__module__) == "dropjit":  # A compiled or fused function.
            self._waiting.append(attributes.get("_function"))
            return
        unnamed = reads_unnamed(kind, self.names)
        for mapping in _stores(value):
            names = {k for k, v in mapping.items() if can_read(str(k), v, self.names, unnamed)}
            self._follow_attributes(mapping, mapping, names | (self.names - MODULE_INTERNALS))
            if unnamed == "all" or (unnamed == "items" and mapping is not attributes):
                self.reads[id(mapping), "len"] = mapping.__len__
