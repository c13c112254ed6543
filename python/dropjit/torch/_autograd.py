"""Runs a `KeyedFunction` so that it is differentiable and vmappable to any depth.

The key is an operand like any other, so nothing here is random. Registering the derivative and
batching rules on the operator `dropjit::run` would take less code than an autograd function, but
that raises under `vmap(grad)` and gives zero tangents under `jvp`.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch.overrides import handle_torch_function

from .. import _torch_internals as internals
from ._keyed_function import KeyedFunction, chosen, scattered
from ._launch import Tensors, launch
from ._opaque import call_operator

USUAL_CLASSES = frozenset({torch.Tensor, torch.nn.Parameter, float, int})


def run(function: KeyedFunction, *operands: Any) -> Tensors:
    """Calls `function`. The first operand is the key, and the others are tensors and numbers."""
    results: Tensors
    # As with PyTorch's operators, a tensor subclass sees the user's own call, but not the batched
    # or backward calls that derive from it.
    if not function.is_derived and _has_overriding_class(operands):
        results = handle_torch_function(run, operands, function, *operands)
    elif internals.is_jit_tracing():
        raise RuntimeError(
            f"{function.name}: torch.jit.trace cannot record dropjit's kernels: use torch.compile, "
            "or trace a model that has no fused function, in eval mode or before patch"
        )
    elif internals.is_transforming() and torch.compiler.is_exporting():
        # An export records the transforms themselves, around the plain operator.
        results = call_operator(function, *operands)
    else:
        results = run_past_export(function, *operands)
    return results


def run_past_export(function: KeyedFunction, *operands: Any) -> Tensors:
    """The last part of `run`. `dropjit::run` also calls it, under autograd and `torch.func`."""
    results: Tensors
    if internals.is_transforming():
        results = _Run.apply(function, *operands)
    elif is_differentiated(operands) or not _are_just_memory(operands):
        results = _RunOutsideTransforms.apply(function, *operands)
    else:
        results = launch(function, *operands)
    return results


def _has_overriding_class(operands: Sequence[Any]) -> bool:
    """Whether a tensor's class has a `__torch_function__`, which chooses the results' class."""
    for x in operands:
        is_subclass = type(x) not in USUAL_CLASSES and isinstance(x, torch.Tensor)
        if is_subclass and internals.overrides_functions(type(x)):
            return bool(internals.are_overrides_enabled())
    return False


def is_differentiated(operands: Sequence[Any]) -> bool:
    if torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in operands):
        return True
    return internals.has_dual_level() and internals.is_forward_grad_enabled()


def _are_just_memory(operands: Sequence[Any]) -> bool:
    for operand in operands:
        if isinstance(operand, torch.Tensor) and not internals.is_just_memory(operand):
            return False
    return True


class _Run(torch.autograd.Function):
    """The autograd function of every `KeyedFunction`. Each rule runs a derived function."""

    @staticmethod
    def forward(function: KeyedFunction, *operands: Any) -> Tensors:
        return (launch if _are_just_memory(operands) else call_operator)(function, *operands)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensors) -> None:
        ctx.function, *operands = inputs
        if ctx.function.affine:
            operands[1] = None
        ctx.versions = ctx.function.captures.versions() if ctx.function.captures else None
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
        if ctx.versions and ctx.function.captures.were_written_since(ctx.versions):
            raise RuntimeError(
                f"{ctx.function.name}: a captured array was modified in place between forward and "
                "backward, which needs its earlier values"
            )
        gradients = _differentiate(
            ctx, chosen(cotangents, seeded), KeyedFunction.pulled_back, varied, seeded
        )
        return None, *scattered(gradients, varied)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: torch.Tensor | None) -> tuple[Any, ...]:
        varied = tuple(tangent is not None for tangent in tangents)
        derivatives = _differentiate(
            ctx, chosen(tangents, varied), KeyedFunction.pushed_forward, varied
        )
        return tuple(scattered(derivatives, ctx.is_float))

    @staticmethod
    def vmap(
        info: Any, in_dims: tuple[int | None, ...], function: KeyedFunction, *operands: Any
    ) -> tuple[Tensors, int]:
        batched, in_front = _over_batch(function, operands, in_dims[1:], info.batch_size)
        return run(batched, *in_front), 0


class _RunOutsideTransforms(_Run):
    """`_Run` with a `forward` that takes `ctx`. That is quicker, but `torch.func` refuses it."""

    setup_context = torch.autograd.Function.setup_context

    @staticmethod
    def forward(ctx: Any, function: KeyedFunction, *operands: Any) -> Tensors:  # type: ignore[override]
        results = _Run.forward(function, *operands)
        _Run.setup_context(ctx, (function, *operands), results)
        return results


class EagerDropout(torch.autograd.Function):
    """A shortcut for eager dropout of a plain tensor, which has less overhead than `run`."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, call: tuple[KeyedFunction, torch.Tensor, float]) -> Any:
        ctx.function, key, ctx.p = call
        ctx.save_for_backward(key)
        return launch(ctx.function, key, x, ctx.p)[0]

    @staticmethod
    @internals.never_compiled
    def backward(ctx: Any, cotangent: torch.Tensor) -> tuple[torch.Tensor, None]:
        operands = (*ctx.saved_tensors, cotangent, ctx.p)
        return _run_under_legacy_vmap(ctx.function.linear_part(), operands)[0], None


def _over_batch(
    function: KeyedFunction, operands: Sequence[Any], dims: Sequence[int | None], size: int
) -> tuple[KeyedFunction, list[Any]]:
    """Returns the batched function, and the operands with their batch axes moved to the front."""
    in_front = [x.movedim(dim, 0) if dim else x for x, dim in zip(operands, dims, strict=True)]
    in_dims = [None if dim is None else 0 for dim in dims]
    if function.affine and dims[1] is None:  # The first operand must have the result's shape.
        in_front[1], in_dims[1] = in_front[1].expand(size, *in_front[1].shape), 0
    return function.batched(tuple(in_dims)), in_front


def _differentiate(ctx: Any, seeds: list[Any], derive: Any, *how: Any) -> Tensors:
    operands = scattered(ctx.saved_tensors, ctx.is_tensor, ctx.numbers)
    if ctx.function.affine:
        operands[1] = seeds[0]
        return _run_under_legacy_vmap(ctx.function.linear_part(), operands)
    return _run_under_legacy_vmap(derive(ctx.function, *how), operands + seeds)


def _is_legacy_batched(operand: Any) -> bool:
    return isinstance(operand, torch.Tensor) and internals.is_legacy_batched(operand)


def _run_under_legacy_vmap(function: KeyedFunction, operands: Sequence[Any]) -> Tensors:
    """Like `run`, but also takes tensors that are batched by `is_grads_batched`.

    That option uses PyTorch's older vmap, which would loop over the rows and lose the autograd
    graph.
    """
    if not any(map(_is_legacy_batched, operands)):
        return run(function, *operands)
    level, size = max(map(internals.innermost_legacy_batch, filter(_is_legacy_batched, operands)))
    dims = [0 if _is_legacy_batched(x) else None for x in operands]
    unwrapped = [
        x if dim is None else internals.without_legacy_batch(x, level, size)
        for x, dim in zip(operands, dims, strict=True)
    ]
    results = _run_under_legacy_vmap(*_over_batch(function, unwrapped, dims, size))
    return tuple(internals.with_legacy_batch(result, level) for result in results)
