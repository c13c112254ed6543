"""`dropjit::run`, the opaque operator that represents a call of dropjit to PyTorch.

It is used wherever PyTorch must see the call: in a graph, under a dispatch mode, or on tensors
without data. Its arguments describe the whole computation, so a graph can be saved, and a
compiler's cache can use them as its key.
"""

import functools
import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from .. import _torch_internals as internals
from .._dtypes import dtype_name
from ._keyed_function import KeyedFunction, Memory, Source, TensorType
from ._launch import Tensors, launch, result_like
from ._recipes import follow
from ._shapes import check_operands
from ._stock import DTYPES

# This process's fused functions, indexed by the `recipe` and `origin` of their calls.
_present: weakref.WeakValueDictionary[tuple[str, str], KeyedFunction] = (
    weakref.WeakValueDictionary()
)
# Keeps alive the functions that graphs use, since nothing signals that a graph has been discarded.
_in_graphs: set[KeyedFunction] = set()
before_graph_calls: list[Callable[[], None]] = []  # Called before a graph runs a forward function.

# PyTorch pastes string arguments into generated Python and C++, and does not always escape them. So
# newlines and double quotes become semicolons and single quotes, which no program's text contains.
_TO_ONE_LINE, _TO_LINES = str.maketrans('\n"', ";'"), str.maketrans(";'", '\n"')

LIBRARY = torch.library.Library("dropjit", "DEF")
LIBRARY.define(
    # The lists that may be empty are optional, since AOTInductor passes None for those.
    "run(str recipe, str text, str origin, Tensor key, str kinds, Tensor[] tensors,"
    " float[]? floats, SymInt[]? integers, str dtypes, SymInt[]? ranks, SymInt[]? extents,"
    " SymInt[]? versions) -> Tensor[]",
    tags=(torch.Tag.pt2_compliant_tag,),
)
OPERATOR = torch.ops.dropjit.run.default
_OPTIONAL = ("floats", "integers", "ranks", "extents", "versions")


class Call(NamedTuple):
    """The operator's arguments, as strings and lists: an operator takes no Python objects."""

    recipe: str
    text: str  # A fused function's template: see `Source`.
    # Identifies a fused function in the process that made the graph. Empty if exported.
    origin: str
    key: torch.Tensor
    kinds: str  # A letter for each operand, "t", "f" or "i", naming the list below that holds it.
    tensors: Sequence[torch.Tensor]
    floats: Sequence[float]
    integers: Sequence[int]
    dtypes: str  # This and the next two fields give the results' types.
    ranks: Sequence[int]
    extents: Sequence[int]
    versions: Sequence[int]  # For a backward function, the versions of the captured arrays.

    @classmethod
    def of(cls, arguments: Sequence[Any]) -> "Call":
        return cls._make([] if argument is None else argument for argument in arguments)

    def arguments(self) -> list[Any]:
        pairs = zip(self._fields, self, strict=True)
        return [(value or None) if name in _OPTIONAL else value for name, value in pairs]

    def function(self) -> KeyedFunction:
        function = _present.get((self.recipe, self.origin))
        if function is None and self.origin and not self.text:
            raise RuntimeError(
                f"{self.origin.split('#')[0]}: it captures arrays, so its compiled graph runs only "
                "in the process that made it: pass them as arguments, or use torch.export"
            )
        return function or _from_graph(self.recipe, self.text)

    def template(self) -> str:
        return self.text.translate(_TO_LINES)

    def operands(self) -> list[Any]:
        of_kind = {"t": iter(self.tensors), "f": iter(self.floats), "i": iter(self.integers)}
        return [next(of_kind[kind]) for kind in self.kinds]

    def result_types(self) -> list[TensorType]:
        remaining = iter(self.extents)
        return [
            TensorType(getattr(torch, dtype), tuple(itertools.islice(remaining, rank)))
            for dtype, rank in zip(self.dtypes.split(), self.ranks, strict=True)
        ]


@functools.lru_cache(maxsize=1024)
def _from_graph(recipe: str, text: str) -> KeyedFunction:
    return follow(recipe, text.translate(_TO_LINES)) if text else follow(recipe)


def call_operator(function: KeyedFunction, key: torch.Tensor, *operands: Any) -> Tensors:
    if function.affine and not _is_surely_valid(key, operands[0]):
        check_operands(function.compiled, key, *operands)
    types = function.result_types(key, *operands)
    recipe = repr(function.recipe)
    source = function.source(key, *operands) if function.source else Source()
    if source.origin:
        _present[recipe, source.origin] = function
        if internals.is_making_graph():
            _in_graphs.add(function)
    of_kind = {kind: [x for x in operands if _kind(x) == kind] for kind in "tfi"}
    call = Call(
        recipe,
        source.text.translate(_TO_ONE_LINE),
        source.origin,
        key,
        "".join(map(_kind, operands)),
        of_kind["t"],
        [float(number) for number in of_kind["f"]],
        of_kind["i"],
        " ".join(str(dtype_name(y.dtype)) for y in types),
        [len(y.shape) for y in types],
        [extent for y in types for extent in y.shape],
        function.captures.versions() if function.is_backward and source.origin else [],
    )
    return tuple(OPERATOR(*call.arguments()))


def _is_surely_valid(key: torch.Tensor, x: torch.Tensor) -> bool:
    """Whether a dropout's operands are clearly valid.

    A dropout's type rule checks nothing, so any other call is traced to raise its errors early.
    """
    return key.dim() == 1 and x.dim() <= 6 and x.dtype in DTYPES


def _kind(operand: Any) -> str:
    if isinstance(operand, torch.Tensor):
        return "t"
    return "f" if isinstance(operand, (float, torch.SymFloat)) else "i"


@internals.never_compiled
def _results(*arguments: Any) -> list[torch.Tensor]:
    call = Call.of(arguments)
    function = call.function()
    if not function.is_backward:
        function.check_current()
        for callback in before_graph_calls:
            callback()
    # A graph does not record the captured arrays' versions in forward. So backward compares them
    # with their versions when the graph was made.
    if call.versions and function.captures.were_written_since(list(call.versions)):
        raise RuntimeError(
            f"{function.name}: a captured array was modified in place after torch.compile saw it: "
            "pass it as an argument"
        )
    with torch.no_grad():
        results = launch(function, call.key, *call.operands())
    # A fused function's result types were inferred from a few trial shapes, and the function may
    # treat this shape differently.
    if call.origin and [(y.dtype, y.shape) for y in results] != call.result_types():
        found = ", ".join(f"{result.dtype} {list(result.shape)}" for result in results)
        raise RuntimeError(
            f"{function.name}: its results ({found}) do not follow the arguments' shapes as they "
            "did when torch.compile traced it: compile with dynamic=False"
        )
    return list(results)


def _results_without_data(*arguments: Any) -> list[torch.Tensor]:
    call = Call.of(arguments)
    if call.origin:
        types: Sequence[TensorType] = call.result_types()
    else:  # A loaded model may have been given other dtypes.
        function = call.function()
        types = function.result_types(call.key, *call.operands())
        if function.memory is Memory.PYTORCH_LIKE_INPUT:
            return [result_like(call.tensors[0], y.dtype) for y in types]
    lead = next((tensor for tensor in call.tensors if tensor.dtype != torch.uint64), call.key)
    return [lead.new_empty(y.shape, dtype=y.dtype) for y in types]


LIBRARY.impl("run", _results, "CompositeExplicitAutograd")
torch.library.register_fake(OPERATOR, _results_without_data, lib=LIBRARY)
