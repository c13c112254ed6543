"""`fuse`, which turns a function written in dropjit's operations into a PyTorch function."""

import functools
import inspect
import itertools
import operator
import sys
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from .. import _core, _settings
from ._cases import Cases, HasProxyError
from ._fx import find_tracer, record_in_fx, refuse_dataclasses
from ._in_graph import packed, unpacked
from ._module_state import Form, describe, from_graph

# Before PyTorch 2.12, Dynamo cannot list a module's attributes, as `describe` needs to.
_DYNAMO_READS_MODULES = torch.__version__ >= (2, 12)

_serial_numbers = itertools.count()
_by_label: weakref.WeakValueDictionary[str, Cases] = weakref.WeakValueDictionary()


def _label(cases: Cases) -> str:
    label = f"{cases.name}#{next(_serial_numbers)}"
    _by_label[label] = cases
    return label


# The function is identified by a label, because Dynamo guards on strings, but cannot tell apart
# closures that share their code.
@torch.compiler.allow_in_graph
def _call_function(label: str, key: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _by_label[label].call(key, unpacked(args), unpacked(kwargs))


@torch.compiler.allow_in_graph
def _call_method(
    label: str, key: Any, form: Form, tensors: Any, /, *args: Any, **kwargs: Any
) -> Any:
    objects: dict[int, Any] = {}
    args, kwargs = unpacked((args, kwargs))
    return _by_label[label].call(key, args, kwargs, from_graph(form, objects), tensors, objects)


@torch.compiler.assume_constant_result
def _names(label: str) -> tuple[str, ...]:
    return _by_label[label].names


def _is_nested_call(name: str, key: Any) -> bool:
    """Whether the call is made inside another dropjit trace, which it then becomes part of."""
    if is_dynamo_compiling() or not _core.is_tracing():
        return False
    if key is None:
        raise TypeError(f"{name}: inside another traced function, a fused function needs key=")
    return True


class _Fused:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._cases = Cases(function)
        self._label = _label(self._cases)

    def __call__(self, /, *args: Any, key: Any = None, **kwargs: Any) -> Any:
        if _is_nested_call(self._cases.name, key):
            return self._function(key, *args, **kwargs)
        if is_dynamo_compiling():
            return _call_function(self._label, key, *packed(args), **packed(kwargs))
        try:
            return self._cases.call(key, args, kwargs)
        except HasProxyError:
            refuse_dataclasses(self._cases.name, (args, kwargs))
            return record_in_fx(self, args, kwargs | {"key": key})

    def __repr__(self) -> str:
        return f"<dropjit.torch.fuse of {self._cases.name}>"

    def __reduce__(self) -> Any:
        """Pickles a decorated function by name: the name leads here, and not to `_function`."""
        name = getattr(self, "__qualname__", "")
        try:
            if operator.attrgetter(name)(sys.modules.get(self.__module__)) is self:
                return name
        except AttributeError:
            pass
        return fuse, (self._function,)


def _fuse_method(function: Callable[..., Any]) -> Callable[..., Any]:
    cases = Cases(function)
    label = _label(cases)

    def method(self: Any, /, *args: Any, key: Any = None, **kwargs: Any) -> Any:
        if _is_nested_call(cases.name, key):
            return function(self, key, *args, **kwargs)
        if not _DYNAMO_READS_MODULES and is_dynamo_compiling():
            return outside_graph(self, *args, key=key, **kwargs)
        tensors: list[Any] = []
        objects: dict[int, Any] = {}
        form = describe(self, _names(label), tensors, objects)
        if is_dynamo_compiling():
            return _call_method(label, key, form, tensors, *packed(args), **packed(kwargs))
        try:
            return cases.call(key, args, kwargs, form, tensors, objects)
        except HasProxyError:
            refuse_dataclasses(cases.name, (args, kwargs))
            if self is find_tracer((args, kwargs)).root:
                raise TypeError(
                    f"{cases.name}: torch.fx cannot record a fused method of the module that it "
                    "traces: put that module inside another"
                ) from None
            return record_in_fx(method, (self, *args), kwargs | {"key": key})

    if not _DYNAMO_READS_MODULES:
        outside_graph = torch.compiler.disable(
            method, reason="dropjit: a fused method needs PyTorch 2.12 to be part of a graph"
        )
    return method


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Turns `function(key, *args)`, written in dropjit's operations, into a PyTorch function.

    The result runs forward as one fused program and backward as another, and works under autograd,
    `torch.func` and `torch.compile`. Autograd saves only the key and the arguments, and backward
    recomputes the rest.

        @djt.fuse
        def add_dropped(key, x, residual, p):
            return dj.dropout(key, x, p) + residual

        y = add_dropped(x, residual, 0.1)

    Callers leave out the random key: it is drawn from PyTorch's generator, unless the call passes
    `key=`. Tensors and numbers are traced, so a new `p` compiles nothing. Bools, strings, dtypes
    and None reach `function` unchanged. Arguments and results may be nested in containers.

    `fuse` also decorates a method, such as `forward(self, key, x)`. The module's parameters and
    buffers are then traced like arguments, and get their gradients. The method may not change
    `self`.

    `function` runs only to be recorded: once for each combination of dtypes and shapes, and again
    if a flag, number or object that it captures has changed. It is an error for it to capture a
    tensor that requires grad, or to draw from a global or captured random generator.
    """
    _settings.function("fuse", function)
    is_method = inspect.isfunction(function) and [*inspect.signature(function).parameters][:1] == [
        "self"
    ]
    fused = _fuse_method(function) if is_method else _Fused(function)
    functools.update_wrapper(fused, function, updated=())
    # Given `__wrapped__`, `inspect.signature` would list the key among the parameters.
    del fused.__wrapped__  # type: ignore[attr-defined]
    if not getattr(fused, "__name__", "").isidentifier():  # torch.fx writes the name into code.
        fused.__name__ = "fused"
    return fused
