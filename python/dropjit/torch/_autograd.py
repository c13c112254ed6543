"""A program as a PyTorch function that is differentiable and vmappable to any depth.

The key is an operand like any other, so nothing here is random. Registering these rules on the
operator would be shorter, but raises under `vmap(grad)` and gives zero tangents under `jvp`.
"""

from collections.abc import Sequence
from typing import Any

import torch

from .. import _torch_internals as internals
from ._keys import draw_cpu_key, draw_key, given_key
from ._launch import Tensors, are_plain, call_compiled, launch
from ._program import Program, chosen, scattered

_MAX_LEGACY_LEVELS = 64


def is_untracked(operands: Sequence[Any]) -> bool:
    """Whether neither autograd nor a transform nor a tracer takes an interest in a call."""
    if internals.is_transforming() or internals.has_dual_level():
        return False
    if torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in operands):
        return False
    return are_plain(operands)


def run(program: Program, *operands: Any) -> Tensors:
    """Calls `program` on a key, and then on tensors and numbers."""
    if is_untracked(operands):
        return call_compiled(program, *operands)
    if internals.is_jit_tracing():
        raise RuntimeError(
            f"{program.name}: torch.jit.trace cannot record dropjit's kernels: use torch.compile, "
            "or trace a model that has no fused function, in eval mode or before patch"
        )
    function = _Run if internals.is_transforming() else _RunOutsideTransforms
    results: Tensors = function.apply(program, *operands)
    return results


def run_affine(program: Program, key: Any, x: torch.Tensor, p: float) -> torch.Tensor | None:
    """The usual call of a dropout, in a third of the time of `run`. None if it is not that."""
    if (
        not internals.has_plain_class(x)
        or internals.is_transforming()
        or internals.has_dual_level()
        or not internals.is_just_memory(x)
        or internals.is_jit_tracing()
        or x.is_nested
    ):
        return None
    if key is None:
        key = draw_cpu_key() if x.is_cpu else draw_key(x.device)
    elif type(key := given_key(key)) is not torch.Tensor or not are_plain([key]):
        return None
    if x.requires_grad and torch.is_grad_enabled():
        return _RunAffine.apply(x, (program, key, float(p)))
    return call_compiled(program, key, x, float(p))[0]


class _RunAffine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, call: tuple[Program, torch.Tensor, float]) -> Any:
        ctx.program, key, ctx.p = call
        ctx.save_for_backward(key)
        # A tensor that requires grad would be checked again, and slowly.
        return call_compiled(ctx.program, key, x.detach(), ctx.p)[0]

    @staticmethod
    @internals.never_compiled
    def backward(ctx: Any, cotangent: torch.Tensor) -> tuple[torch.Tensor, None]:
        operands = (*ctx.saved_tensors, cotangent, ctx.p)
        return _run_under_legacy_vmap(ctx.program.linear_part(), operands)[0], None


class _Run(torch.autograd.Function):
    @staticmethod
    def forward(program: Program, *operands: Any) -> Tensors:
        return launch(program, *operands)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensors) -> None:
        ctx.program, *operands = inputs
        if ctx.program.affine:
            operands[1] = None
        ctx.versions = ctx.program.captures.versions() if ctx.program.captures else None
        ctx.is_tensor = tuple(isinstance(operand, torch.Tensor) for operand in operands)
        ctx.numbers = [None if isinstance(x, torch.Tensor) else x for x in operands]
        ctx.is_float = tuple(result.is_floating_point() for result in output)
        tensors = chosen(operands, ctx.is_tensor)
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)
        ctx.mark_non_differentiable(*[y for y in output if not y.is_floating_point()])
        ctx.set_materialize_grads(False)

    @staticmethod
    @internals.never_compiled
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[Any, ...]:
        varied = ctx.needs_input_grad[1:]
        seeded = tuple(cotangent is not None for cotangent in cotangents)
        if not any(seeded):
            return (None,) * len(ctx.needs_input_grad)
        if ctx.versions and ctx.program.captures.were_written_since(ctx.versions):
            raise RuntimeError(
                f"{ctx.program.name}: a captured array was modified in place between forward and "
                "backward, which needs its earlier values"
            )
        gradients = _differentiate(
            ctx, chosen(cotangents, seeded), Program.pulled_back, varied, seeded
        )
        return None, *scattered(gradients, varied)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: torch.Tensor | None) -> tuple[Any, ...]:
        varied = tuple(tangent is not None for tangent in tangents)
        derivatives = _differentiate(ctx, chosen(tangents, varied), Program.pushed_forward, varied)
        return tuple(scattered(derivatives, ctx.is_float))

    @staticmethod
    def vmap(
        info: Any, in_dims: tuple[int | None, ...], program: Program, *operands: Any
    ) -> tuple[Tensors, int]:
        batched, in_front = _over_batch(program, operands, in_dims[1:], info.batch_size)
        return run(batched, *in_front), 0


class _RunOutsideTransforms(_Run):
    """The older form of an autograd function. It is quicker, but `torch.func` refuses it."""

    setup_context = torch.autograd.Function.setup_context

    @staticmethod
    def forward(ctx: Any, program: Program, *operands: Any) -> Tensors:  # type: ignore[override]
        results = launch(program, *operands)
        _Run.setup_context(ctx, (program, *operands), results)
        return results


def _over_batch(
    program: Program, operands: Sequence[Any], dims: Sequence[int | None], size: int
) -> tuple[Program, list[Any]]:
    """The program over a batch, and the operands with their batch axes in front."""
    in_front = [x.movedim(dim, 0) if dim else x for x, dim in zip(operands, dims, strict=True)]
    in_dims = [None if dim is None else 0 for dim in dims]
    if program.affine and dims[1] is None:  # It must keep the shape of the result.
        in_front[1], in_dims[1] = in_front[1].expand(size, *in_front[1].shape), 0
    return program.batched(tuple(in_dims)), in_front


def _differentiate(ctx: Any, seeds: list[Any], derive: Any, *how: Any) -> Tensors:
    operands = scattered(ctx.saved_tensors, ctx.is_tensor, ctx.numbers)
    if ctx.program.affine:
        operands[1] = seeds[0]
        return _run_under_legacy_vmap(ctx.program.linear_part(), operands)
    return _run_under_legacy_vmap(derive(ctx.program, *how), operands + seeds)


def _is_legacy_batched(operand: Any) -> bool:
    return isinstance(operand, torch.Tensor) and internals.is_legacy_batched(operand)


def _legacy_batch_size(operand: Any, level: int) -> int | None:
    if not _is_legacy_batched(operand):
        return None
    one, two = (internals.without_legacy_batch(operand, level, size).shape[0] for size in (1, 2))
    return int(one) if one == two else None


def _run_under_legacy_vmap(program: Program, operands: Sequence[Any]) -> Tensors:
    """`run`, also for `is_grads_batched`, whose vmap would loop over rows and lose the graph."""
    if not any(map(_is_legacy_batched, operands)):
        return run(program, *operands)
    for level in range(_MAX_LEGACY_LEVELS):
        sizes = [_legacy_batch_size(operand, level) for operand in operands]
        size = next((size for size in sizes if size is not None), None)
        if size is not None:
            dims = [None if size is None else 0 for size in sizes]
            unwrapped = [
                x if dim is None else internals.without_legacy_batch(x, level, size)
                for x, dim in zip(operands, dims, strict=True)
            ]
            results = _run_under_legacy_vmap(*_over_batch(program, unwrapped, dims, size))
            return tuple(internals.with_legacy_batch(result, level) for result in results)
    raise RuntimeError("dropjit: a batched gradient has no batch level")
