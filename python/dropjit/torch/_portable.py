"""Converts a fused function to the template that a graph holds, and back again."""

import collections
import functools
import hashlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import torch

import dropjit as dj

from .. import _core
from .. import _torch_internals as internals
from .._jit import Internal
from . import _template
from ._generalize import Generalized, Generalizer
from ._keyed_function import Body, KeyedFunction, Source, TensorType
from ._recipes import maker
from ._recorded import Recorded
from ._shapes import concrete, stand_in, traced_types
from ._symbols import Symbols, symbols_of
from ._trials import Tracer, Variable

_serial_numbers: dict[str, Iterator[int]] = collections.defaultdict(itertools.count)


def fused(name: str, body: Body, recorded: Recorded) -> KeyedFunction:
    """Makes the `KeyedFunction` of a fused function, whose `body` replays `recorded`."""
    portable = _Portable(name, body, recorded)
    function = KeyedFunction(name, body, portable.result_types)
    function.recipe = (("fused", name),)
    function.source = portable.source
    function.captures = recorded.captures
    function.check_current = recorded.check_current
    return function


class _Portable:
    """The type rule and the `Source` of a fused function."""

    def __init__(self, name: str, body: Body, recorded: Recorded) -> None:
        self._name = name
        self._label = f"{name}#{next(_serial_numbers[name])}"  # Unique in this process.
        self._compiled = Internal(body, name)
        self._afresh = Internal(recorded.afresh, name)
        self._captures = recorded.captures
        self._for_compile = functools.lru_cache(maxsize=8)(self._compiled_source)

    def result_types(self, key: Any, *operands: Any) -> Sequence[TensorType]:
        if not torch.compiler.is_exporting():
            return traced_types(self._compiled, key, *operands)
        return _result_types(self.source(key, *operands).text, key, *operands)

    def source(self, key: Any, *operands: Any) -> Source:
        """What a graph stores for this call.

        An exported graph has only the template. A compiled graph also has an origin, which finds
        the function itself in this process. The function then tracks its captured variables, and
        serves the shapes that the template does not.
        """
        if not torch.compiler.is_exporting() and not internals.is_making_graph():
            return Source(origin=self._label)
        operands = (TensorType(torch.uint64, key.shape), *operands)
        types = tuple(concrete(operand, internals.example_extent) for operand in operands)
        shapes = _shapes_of(operands)
        symbols = symbols_of(shapes)
        if not torch.compiler.is_exporting():
            return self._for_compile(types, symbols)
        found = self._generalize(types, symbols, True)
        _tell_pytorch(found, symbols.variables, shapes)
        return Source(found.template)

    def _compiled_source(self, types: tuple[Any, ...], symbols: Symbols) -> Source:
        graph = self._compiled.dump("graph", *map(stand_in, types))  # This finds the captures too.
        # In another process, the label alone may belong to another function.
        origin = f"{self._label}#{hashlib.sha256(graph.encode()).hexdigest()[:32]}"
        text = "" if self._captures else self._generalize(types, symbols, False).template
        return Source(text, origin)

    def _generalize(
        self, types: tuple[Any, ...], symbols: Symbols, is_for_export: bool
    ) -> Generalized:
        def stand_ins(shapes: _template.Shapes) -> list[Any]:
            return [
                stand_in(TensorType(x.dtype, tuple(shape)) if isinstance(x, TensorType) else x)
                for x, shape in zip(types, shapes, strict=True)
            ]

        def write(shapes: _template.Shapes) -> str:
            return self._afresh.program(*stand_ins(shapes))

        def rewrite(text: str, shapes: _template.Shapes) -> str:
            return dj.load(text).program(*stand_ins(shapes))

        example = self._compiled.program(*map(stand_in, types))
        if not symbols.variables:
            return Generalized(example, [])
        tracer = Tracer(_shapes_of(types), symbols.derived, write)
        generalizer = Generalizer(self._name, tracer, example, rewrite, is_for_export)
        return generalizer.generalize(symbols.variables)


def _tell_pytorch(
    found: Generalized, variables: Sequence[Variable], shapes: _template.Shapes
) -> None:
    """Adds the template's limits as guards. PyTorch raises if they exclude a declared shape."""
    extents = {v.places: shapes[v.places[0][0]][v.places[0][1]] for v in variables}
    for first, *others in found.groups:
        extent = extents.pop(first.places)
        internals.assume(extent % first.step == first.now % first.step)
        for other in others:
            internals.assume(extents.pop(other.places) == extent + (other.now - first.now))
    for extent in extents.values():
        int(extent)  # Converting a symbol to an int fixes it at its example value.
    for is_met, _ in _template.requirements(found.template, shapes):
        internals.assume(is_met)


@maker("fused")
def _loaded(name: str, template: str) -> KeyedFunction:
    """The function that a graph makes from a template, if this process lacks the fused function."""

    def body(*operands: dj.Value) -> list[dj.Value]:
        shapes = [(*x.shape, 2) if x.dtype == "uint64" else x.shape for x in operands]
        try:
            text = _template.filled(template, shapes)
            types = _template.result_types(template, shapes)
            if all(0 in shape and dtype != "uint64" for dtype, shape in types):
                return [dj.broadcast_to(dj.to(0, dtype), shape) for dtype, shape in types]
            return _core.Program(text.encode())(operands)
        except (TypeError, ValueError) as error:
            raise type(error)(
                f"{name}: the saved function cannot take these tensors: {error}. Export the model "
                "with such shapes and dtypes"
            ) from None

    function = KeyedFunction(name, body, functools.partial(_result_types, template))
    function.recipe = (("fused", name),)
    function.source = lambda *operands: Source(template)
    return function


def _result_types(template: str, *operands: Any) -> list[TensorType]:
    types = _template.result_types(template, _shapes_of(operands))
    return [TensorType(getattr(torch, dtype), shape) for dtype, shape in types]


def _shapes_of(operands: Sequence[Any]) -> _template.Shapes:
    return [getattr(operand, "shape", ()) for operand in operands]
