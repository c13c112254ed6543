"""`dropjit::run`, the opaque operator that stands for a call where PyTorch has to see it: in a
graph, under a dispatch mode, or on tensors without data."""

import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import _torch_internals as internals
from .._dtypes import dtype_name
from ._keyed_function import KeyedFunction, Memory
from ._launch import Tensors, launch, result_like
from ._shapes import check_operands
from ._stock import DTYPES

_by_label: weakref.WeakValueDictionary[str, KeyedFunction] = weakref.WeakValueDictionary()
_in_graphs: set[KeyedFunction] = set()  # Kept for good: a graph does not say when it is dropped.
before_graph_calls: list[Callable[[], None]] = []  # Called before a graph runs a forward function.


def call_operator(function: KeyedFunction, key: torch.Tensor, *operands: Any) -> Tensors:
    """An operator takes no Python objects, so this spells the call in strings and lists."""
    _by_label[function.label] = function
    if internals.is_making_graph():
        _in_graphs.add(function)
    if function.affine and not _is_surely_valid(key, operands[0]):
        check_operands(function.compiled, key, *operands)
    types = function.result_types(key, *operands)
    kinds = "".join(map(_kind, operands))
    of_kind = {kind: [x for x in operands if _kind(x) == kind] for kind in "tfi"}
    results = _operator(
        function.label,
        key,
        kinds,
        of_kind["t"],
        [float(number) for number in of_kind["f"]],
        of_kind["i"],
        " ".join(str(dtype_name(y.dtype)) for y in types),
        [len(y.shape) for y in types],
        [extent for y in types for extent in y.shape],
        function.captures.versions() if function.is_backward else [],
    )
    return tuple(results)


def _is_surely_valid(key: torch.Tensor, x: torch.Tensor) -> bool:
    """A dropout's type rule refuses nothing. So an unusual call is traced, to hear of any fault."""
    return key.dim() == 1 and x.dim() <= 6 and x.dtype in DTYPES


def _kind(operand: Any) -> str:
    if isinstance(operand, torch.Tensor):
        return "t"
    return "f" if isinstance(operand, (float, torch.SymFloat)) else "i"


# The results' types are arguments so that they are part of the key of Inductor's disk cache: in
# another process, the label may belong to another function.
@torch.library.custom_op("dropjit::run", mutates_args=())
def _operator(
    label: str,
    key: torch.Tensor,
    kinds: str,
    tensors: Sequence[torch.Tensor],
    floats: Sequence[float],
    integers: Sequence[int],
    dtypes: str,
    ranks: Sequence[int],
    extents: Sequence[int],
    versions: Sequence[int],
) -> list[torch.Tensor]:
    if label not in _by_label:
        raise RuntimeError(f"dropjit: the graph with {label} was traced in another process")
    function = _by_label[label]
    if not function.is_backward:
        function.check_current()
        for callback in before_graph_calls:
            callback()
    # A graph does not note the captures' versions in forward. So backward compares them with the
    # versions from when the graph was made.
    if versions and function.captures.were_written_since(list(versions)):
        raise RuntimeError(
            f"{function.name}: a captured array was modified in place after torch.compile saw it: "
            "pass it as an argument"
        )
    of_kind = {"t": iter(tensors), "f": iter(floats), "i": iter(integers)}
    with torch.no_grad():
        results = launch(function, key, *(next(of_kind[kind]) for kind in kinds))
    if not function.affine:
        _check_types(function, results, dtypes, ranks, extents)
    return list(results)


def _check_types(
    function: KeyedFunction,
    results: Tensors,
    dtypes: str,
    ranks: Sequence[int],
    extents: Sequence[int],
) -> None:
    """A fused function's types come from trying a few shapes, and it may treat another apart."""
    if (
        [extent for result in results for extent in result.shape] != list(extents)
        or [result.dim() for result in results] != list(ranks)
        or [result.dtype for result in results] != [getattr(torch, x) for x in dtypes.split()]
    ):
        found = ", ".join(f"{result.dtype} {list(result.shape)}" for result in results)
        raise RuntimeError(
            f"{function.name}: its results ({found}) do not follow the arguments' shapes as they "
            "did when torch.compile traced it: compile with dynamic=False"
        )


@_operator.register_fake
def _results_without_data(
    label: str,
    key: torch.Tensor,
    kinds: str,
    tensors: Sequence[torch.Tensor],
    floats: Sequence[float],
    integers: Sequence[int],
    dtypes: str,
    ranks: Sequence[int],
    extents: Sequence[int],
    versions: Sequence[int],
) -> list[torch.Tensor]:
    function = _by_label.get(label)
    if function is not None and function.memory is Memory.PYTORCH_LIKE_INPUT:
        return [result_like(tensors[0], getattr(torch, dtype)) for dtype in dtypes.split()]
    remaining = iter(extents)
    lead = next((tensor for tensor in tensors if tensor.dtype != torch.uint64), key)
    return [
        lead.new_empty(list(itertools.islice(remaining, rank)), dtype=getattr(torch, dtype))
        for dtype, rank in zip(dtypes.split(), ranks, strict=True)
    ]
