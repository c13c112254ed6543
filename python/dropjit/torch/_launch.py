"""Runs a program below autograd: directly, or as an operator where PyTorch has to see the call."""

import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from .. import _torch_internals as internals
from ._layout import ready_to_write, result_like
from ._program import Program
from ._shapes import result_types

Tensors = tuple[torch.Tensor, ...]

_by_label: weakref.WeakValueDictionary[str, Program] = weakref.WeakValueDictionary()
_in_graphs: set[Program] = set()  # A graph does not say when it is done with one.
before_graph_calls: list[Callable[[], None]] = []  # Called before a graph runs a forward program.


def is_making_graph() -> bool:
    return get_proxy_mode() is not None


def are_plain(operands: Sequence[Any]) -> bool:
    """Whether each tensor is just its memory, and nothing is watching the operators."""
    for operand in operands:
        if isinstance(operand, torch.Tensor) and not internals.is_just_memory(operand):
            return False
    return not internals.is_jit_tracing()


def _results_like(program: Program, x: torch.Tensor) -> Tensors:
    return (result_like(x), result_like(x, torch.bool)) if program.has_mask else (result_like(x),)


def _new_results(program: Program, key: torch.Tensor, operands: Sequence[Any]) -> Tensors:
    if program.keeps_layout:
        return _results_like(program, operands[0])
    return tuple(
        operands[0].new_empty(shape, dtype=getattr(torch, dtype))
        for dtype, shape in result_types(program, key, operands)
    )


def call_compiled(program: Program, key: torch.Tensor, *operands: Any, out: Any = None) -> Tensors:
    if program.pytorch_allocates and out is None:
        out = tuple(map(ready_to_write, _new_results(program, key, operands)))
    if key.dtype is not torch.uint64:  # PyTorch drew it as int64.
        key = key.view(torch.uint64)
    results: Tensors = program.compiled(key, *operands, out=out)
    return results


def launch(program: Program, key: torch.Tensor, *operands: Any) -> Tensors:
    if are_plain((key, *operands)):
        return call_compiled(program, key, *operands)

    _by_label[program.label] = program
    if is_making_graph():
        _in_graphs.add(program)
    types = result_types(program, key, operands)
    kinds = "".join(map(_kind, operands))
    of_kind = {kind: [x for x in operands if _kind(x) == kind] for kind in "tfi"}
    results = _operator(
        program.label,
        key,
        kinds,
        of_kind["t"],
        [float(number) for number in of_kind["f"]],
        of_kind["i"],
        " ".join(dtype for dtype, _ in types),
        [len(shape) for _, shape in types],
        [extent for _, shape in types for extent in shape],
        program.captures.versions() if program.is_backward else [],
    )
    return tuple(results)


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
    program = _by_label[label]
    if not program.is_backward:
        program.check_current()
        for function in before_graph_calls:
            function()
    # A graph keeps no note of what forward read, so backward can trust only what never changed.
    if versions and program.captures.were_written_since(list(versions)):
        raise RuntimeError(
            f"{program.name}: a captured array was modified in place after torch.compile saw it: "
            "pass it as an argument"
        )
    of_kind = {"t": iter(tensors), "f": iter(floats), "i": iter(integers)}
    with torch.no_grad():
        results = call_compiled(program, key, *(next(of_kind[kind]) for kind in kinds))
    if not program.affine:
        _check_types(program, results, dtypes, ranks, extents)
    return list(results)


def _check_types(
    program: Program, results: Tensors, dtypes: str, ranks: Sequence[int], extents: Sequence[int]
) -> None:
    """The graph's types were found by trying a few shapes, and a function may treat one apart."""
    if (
        [extent for result in results for extent in result.shape] != list(extents)
        or [result.dim() for result in results] != list(ranks)
        or [result.dtype for result in results] != [getattr(torch, x) for x in dtypes.split()]
    ):
        found = ", ".join(f"{result.dtype} {list(result.shape)}" for result in results)
        raise RuntimeError(
            f"{program.name}: its results ({found}) do not follow the arguments' shapes as they "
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
    program = _by_label.get(label)
    if program is not None and program.keeps_layout:
        return list(_results_like(program, tensors[0]))
    remaining = iter(extents)
    lead = next((tensor for tensor in tensors if tensor.dtype != torch.uint64), key)
    return [
        lead.new_empty(list(itertools.islice(remaining, rank)), dtype=getattr(torch, dtype))
        for dtype, rank in zip(dtypes.split(), ranks, strict=True)
    ]
