"""A fused function as the text that a graph holds, and that text as a function again."""

import collections
import functools
import hashlib
import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import is_concrete_int

import dropjit as dj

from .. import _core
from .. import _torch_internals as internals
from .._jit import Internal
from . import _template
from ._generalize import Generalizer, Variable
from ._keyed_function import Body, KeyedFunction, Source, TensorType
from ._recipes import maker
from ._recorded import Recorded
from ._shapes import concrete, stand_in, traced_types

_serial_numbers: dict[str, Iterator[int]] = collections.defaultdict(itertools.count)


def fused(name: str, body: Body, recorded: Recorded) -> KeyedFunction:
    """The function of `body`, which replays `recorded`."""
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
        self._label = f"{name}#{next(_serial_numbers[name])}"  # Unique in this process.
        self._compiled = Internal(body, name)
        self._afresh = Internal(recorded.afresh, name)
        self._captures = recorded.captures
        self._written = functools.lru_cache(maxsize=8)(self._write)  # PyTorch asks many times.

    def result_types(self, key: Any, *operands: Any) -> Sequence[TensorType]:
        if not torch.compiler.is_exporting():
            return traced_types(self._compiled, key, *operands)
        return _result_types(self.source(key, *operands).text, key, *operands)

    def source(self, key: Any, *operands: Any) -> Source:
        """An exported graph has the text alone. A compiled one also finds the function itself in
        this process, which follows its captures, and serves the shapes that the text does not."""
        operands = (TensorType(torch.uint64, key.shape), *operands)
        types = tuple(concrete(operand, internals.example_extent) for operand in operands)
        symbols = _symbols_of(operands)
        if not torch.compiler.is_exporting():
            return self._written(types, tuple(symbols), None)[0]

        source, groups = self._written(types, tuple(symbols), tuple(self._captures.versions()))
        by_places = {variable.places: symbol for variable, symbol in symbols.items()}
        for first, *others in groups:
            symbol = by_places.pop(first.places)
            internals.assume(symbol % first.step == first.now % first.step)
            for other in others:
                internals.assume(by_places.pop(other.places) == symbol)
        for symbol in by_places.values():
            int(symbol)  # PyTorch fixes it, and objects if the user has declared it dynamic.
        return source._replace(origin="")

    def _write(
        self, types: tuple[Any, ...], variables: tuple[Variable, ...], copied: Hashable
    ) -> tuple[Source, list[list[Variable]]]:
        """For an export, `copied` are the versions of the captures, which its text holds."""
        arguments = list(map(stand_in, types))
        graph = self._compiled.dump("graph", *arguments)  # This also finds the captures.
        # In another process, the label alone may belong to another function.
        origin = f"{self._label}#{hashlib.sha256(graph.encode()).hexdigest()[:32]}"
        if self._captures and copied is None:
            return Source("", origin), []
        found = (
            self._generalizer(types).generalize(variables, copied is not None)
            if variables
            else None
        )
        text, groups = found or (self._compiled.program(*arguments), [])
        return Source(text, origin), groups

    def _generalizer(self, types: tuple[Any, ...]) -> Generalizer:
        def stand_ins(shapes: _template.Shapes) -> list[Any]:
            return [
                stand_in(TensorType(x.dtype, tuple(shape)) if isinstance(x, TensorType) else x)
                for x, shape in zip(types, shapes, strict=True)
            ]

        return Generalizer(
            _shapes_of(types),
            lambda shapes: self._afresh.program(*stand_ins(shapes)),
            lambda text, shapes: dj.load(text).program(*stand_ins(shapes)),
        )


@maker("fused")
def _loaded(name: str, template: str) -> KeyedFunction:
    """What a graph runs in place of a fused function that is not there."""

    def body(*operands: dj.Value) -> list[dj.Value]:
        shapes = [(*x.shape, 2) if x.dtype == "uint64" else x.shape for x in operands]
        return _core.Program(_template.filled(template, shapes).encode())(operands)

    function = KeyedFunction(name, body, functools.partial(_result_types, template))
    function.recipe = (("fused", name),)
    function.source = lambda *operands: Source(template)
    return function


def _result_types(template: str, *operands: Any) -> list[TensorType]:
    types = _template.result_types(template, _shapes_of(operands))
    return [TensorType(getattr(torch, dtype), shape) for dtype, shape in types]


def _shapes_of(operands: Sequence[Any]) -> _template.Shapes:
    return [getattr(operand, "shape", ()) for operand in operands]


def _symbols_of(operands: Sequence[Any]) -> dict[Variable, torch.SymInt]:
    """The distinct extents that are not constants."""
    places: dict[str, list[tuple[int, int]]] = {}
    extents = {}
    for argument, shape in enumerate(_shapes_of(operands)):
        for axis, extent in enumerate(shape):
            if not is_concrete_int(extent):
                places.setdefault(str(extent), []).append((argument, axis))
                extents[str(extent)] = extent
    return {
        Variable(tuple(places[name]), internals.example_extent(n), *internals.range_of(n)): n
        for name, n in extents.items()
    }
