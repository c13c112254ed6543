"""Lowers a program to an XLA custom call: whole on one device, or cut into shards on several."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jax
from jax.experimental.custom_partitioning import (
    ArrayMapping,
    CompoundFactor,
    SdyShardingRule,
    custom_partitioning,
)
from jax.experimental.xla_metadata import set_xla_metadata
from jax.interpreters import mlir
from jax.sharding import NamedSharding

from .. import _core
from ._arrays import held_as
from ._factors import Factor, factors_of
from ._internals import devices_to_partition
from ._meshes import finest, spec_of
from ._program import Program
from ._shards import Cut

TARGET = "dropjit"

for platform, handler in _core.xla_handlers().items():
    jax.ffi.register_ffi_target(TARGET, handler, platform)


def lower(context: Any, *operands: Any, program: Program) -> Any:
    mesh = mesh_of(context.avals_in)
    if mesh.explicit_axes:
        run = functools.partial(_run_as_typed, program, mesh)
    elif operands and devices_to_partition(context) > 1:
        run = functools.partial(_run_as_partitioned, program)
    else:
        return jax.ffi.ffi_lowering(TARGET)(context, *operands, **_attributes(program))
    return mlir.lower_fun(run)(context, *operands)


def mesh_of(avals: Sequence[Any]) -> Any:
    meshes = (aval.sharding.mesh for aval in avals if not aval.sharding.mesh.empty)
    return next(meshes, jax.sharding.get_abstract_mesh())


def typed_cut(program: Program, avals: Sequence[Any]) -> Cut:
    """The cut for a mesh with `Explicit` axes, where each operand's type gives its sharding."""
    return Cut(program, mesh_of(avals).shape, [aval.sharding.spec for aval in avals])


def _attributes(program: Program) -> dict[str, str]:
    return {"program": program.text, "name": program.name, "digest": program.digest}


def _run(program: Program, *operands: jax.Array) -> list[jax.Array]:
    call = jax.ffi.ffi_call(TARGET, list(map(held_as, program.result_types)))
    return list(call(*operands, **_attributes(program)))


def _run_shard(cut: Cut, *operands: jax.Array) -> list[jax.Array]:
    indices = map(jax.lax.axis_index, cut.mesh_axes.values())
    terms = _run(cut.program_of_a_shard(), *indices, *operands)
    results = zip(terms, cut.summed_axes(), cut.result_dtypes(), strict=True)
    return [jax.lax.psum(y, axes).astype(dtype) if axes else y for y, axes, dtype in results]


def _run_as_typed(program: Program, mesh: Any, *operands: jax.Array) -> Any:
    cut = typed_cut(program, list(map(jax.typeof, operands)))
    specs = tuple(cut.input_specs())
    with jax.sharding.use_abstract_mesh(mesh):
        return jax.shard_map(
            functools.partial(_run_shard, cut),
            in_specs=specs,
            out_specs=cut.result_specs(),
            axis_names=set(mesh.explicit_axes),
            check_vma=False,
        )(*jax.sharding.reshard(operands, specs))


def _run_as_partitioned(program: Program, *operands: jax.Array) -> Any:
    """Runs on a mesh with `Auto` axes. The cut is made later, once XLA has chosen the shardings."""

    def partition(mesh: Any, inputs: Sequence[Any], results: Sequence[Any]) -> Any:
        mesh = finest(mesh)
        specs = [spec_of(each.sharding, each.ndim, mesh) for each in (*inputs, *results)]
        cut = Cut(program, mesh.shape, specs)
        return (
            mesh,
            functools.partial(_run_shard, cut),
            [NamedSharding(mesh, spec) for spec in cut.result_specs()],
            tuple(NamedSharding(mesh, spec) for spec in cut.input_specs()),
        )

    call = custom_partitioning(lambda *arrays: _run(program, *arrays))
    call.def_partition(partition, decode_shardings=False, sharding_rule=_sharding_rule(program))
    # The program's text enters the computation only after partitioning. Without the digest, JAX's
    # persistent cache could not tell two programs apart.
    with set_xla_metadata(dropjit_digest=program.digest):
        return call(*operands)


def _sharding_rule(program: Program) -> SdyShardingRule:
    """Tells Shardy, XLA's partitioner, which axes to shard in the same way.

    Each extent is described as its factor's size times a remainder that no other axis shares.
    """
    factors, types = factors_of(program), program.listing.types()
    sizes: dict[str, int] = {}
    whole_axes: set[str] = set()

    def entry(extent: int, factor: Factor | None) -> str | CompoundFactor:
        size = 1 if factor is None else factors.size(factor)
        parts = {f"cut{factor}": size} if size > 1 else {}
        if size != extent or not parts:
            parts[f"rest{len(sizes)}"] = extent // size
        sizes.update(parts)
        if len(parts) > 1:
            return CompoundFactor(*parts)
        whole_axes.update(parts)
        return next(iter(parts))

    def mapping(value: str) -> ArrayMapping:
        axes = itertools.zip_longest(held_as(types[value]).shape, factors.axes[value])
        return ArrayMapping(*itertools.starmap(entry, axes))  # A key's words have no factor.

    inputs = tuple(map(mapping, program.listing.inputs()))
    results = tuple(map(mapping, program.listing.results))
    unknown = {name: size for name, size in sizes.items() if name not in whole_axes}
    return SdyShardingRule(inputs, results, **unknown)
