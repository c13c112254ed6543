"""The single JAX primitive that runs any program. Its transform rules derive new programs."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir, partial_eval
from jax.sharding import NamedSharding

from . import _derived
from ._arrays import held_as, is_words
from ._internals import lower_with_devices, vary_alike
from ._lowering import lower, mesh_of, typed_cut
from ._program import Program, remembered, restricted

call_p = Primitive("dropjit")
call_p.multiple_results = True


def call(program: Program, operands: Sequence[Any]) -> list[Any]:
    """Runs a program through the primitive.

    Unused operands are left out, so `grad` does not save them for backward. A result that is just
    an operand is returned without a copy.
    """
    sources = program.passed_through
    computed = tuple(index for index, source in enumerate(sources) if source is None)
    part, inputs = restricted(program, computed)
    needed = vary_alike(*(operands[index] for index in inputs))
    results = iter(call_p.bind(*needed, program=part) if computed else ())
    return [next(results) if source is None else operands[source] for source in sources]


@remembered
def _jitted(program: Program) -> Any:
    return jax.jit(functools.partial(call_p.bind, program=program))


def _run_eagerly(*operands: Any, program: Program) -> Any:
    with jax.disable_jit(False):
        return _jitted(program)(*operands)


def _result_avals(*avals: Any, program: Program) -> list[Any]:
    for aval in avals:
        if any(t.unreduced or t.reduced for t in (aval.sharding.spec, aval.mat)):
            raise TypeError(f"{program.name}: it takes no reduced or unreduced array, got {aval}")
    mesh = mesh_of(avals)
    specs = typed_cut(program, avals).result_specs() if mesh.explicit_axes else None
    results = []
    for index, held in enumerate(map(held_as, program.result_types)):
        sharding = NamedSharding(mesh, specs[index] if specs else jax.P())
        aval = jax.core.ShapedArray(held.shape, held.dtype, sharding=sharding)
        results.append(aval.update(manual_axis_type=avals[0].mat) if avals else aval)
    return results


def _placed_like(aval: Any, array: Any) -> Any:
    """Gives a derivative the sharding in `aval`, since JAX requires it to have its value's type."""
    if missing := aval.mat.varying - jax.typeof(array).mat.varying:
        array = jax.lax.pcast(array, tuple(missing), to="varying")
    if aval.sharding.mesh.explicit_axes and aval.sharding != jax.typeof(array).sharding:
        array = jax.sharding.reshard(array, aval.sharding)
    return array


def _batch(operands: Sequence[Any], dims: Sequence[int | None], *, program: Program) -> Any:
    operands, dims = list(operands), list(dims)
    for index, dim in enumerate(dims):
        if dim is not None:
            size = operands[index].shape[dim]
            if is_words(operands[index]):  # A key's words must stay last.
                operands[index], dims[index] = jnp.moveaxis(operands[index], dim, 0), 0
    if not isinstance(size, int):
        raise TypeError(f"{program.name}: a program needs known extents, got a batch of {size}")
    batched, out_dims = _derived.batched(program, tuple(dims), size)
    return call(batched, operands), out_dims


def _jvp(primals: Sequence[Any], tangents: Sequence[Any], *, program: Program) -> Any:
    results = call_p.bind(*primals, program=program)
    inputs = tuple(
        index
        for index, type_ in enumerate(program.input_types)
        if type_.is_float and not isinstance(tangents[index], ad.Zero)
    )
    avals = [jax.typeof(result).to_tangent_aval() for result in results]
    derivatives = list(map(ad.Zero, avals))
    tangent, varying = _derived.tangent(program, inputs)
    found = call(tangent, [*primals, *(tangents[index] for index in inputs)])
    for index, derivative in zip(varying, found, strict=True):
        derivatives[index] = _placed_like(avals[index], derivative)
    return results, derivatives


def _transpose(cotangents: Sequence[Any], *operands: Any, program: Program) -> list[Any]:
    linear = tuple(index for index, each in enumerate(operands) if ad.is_undefined_primal(each))
    given = tuple(index for index, each in enumerate(cotangents) if not isinstance(each, ad.Zero))
    gradients: list[Any] = [None] * len(operands)
    if given:
        known = [each for each in operands if not ad.is_undefined_primal(each)]
        transposed = _derived.transposed(program, linear, given)
        found = call(transposed, [*known, *(cotangents[index] for index in given)])
        for index, gradient in zip(linear, found, strict=True):
            gradients[index] = _placed_like(operands[index].aval, gradient)
    return gradients


def _drop_unused(used: Sequence[bool], *rest: Any) -> tuple[list[bool], Any]:
    equation = rest[-1]  # Newer versions of JAX pass the live references before the equation.
    if not any(used):
        return [False] * len(equation.invars), None
    results = tuple(index for index, is_used in enumerate(used) if is_used)
    part, inputs = restricted(equation.params["program"], results)
    invars = [equation.invars[index] for index in inputs]
    outvars = [equation.outvars[index] for index in results]
    if _result_avals(*(var.aval for var in invars), program=part) != [v.aval for v in outvars]:
        return [True] * len(equation.invars), equation  # An unused operand decided a sharding.
    smaller = equation.replace(invars=invars, outvars=outvars, params={"program": part})
    return [index in inputs for index in range(len(equation.invars))], smaller


call_p.def_impl(_run_eagerly)
call_p.def_abstract_eval(_result_avals)
batching.primitive_batchers[call_p] = _batch
ad.primitive_jvps[call_p] = _jvp
ad.primitive_transposes[call_p] = _transpose
partial_eval.dce_rules[call_p] = _drop_unused
for platform in ("cpu", "cuda"):
    mlir.register_lowering(call_p, lower, platform=platform)
lower_with_devices(call_p)
