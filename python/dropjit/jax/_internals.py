"""Every private name of JAX that dropjit uses. If JAX removes one, importing this file fails."""

from typing import Any

from jax._src import core
from jax._src.dispatch import prim_requires_devices_during_lowering
from jax._src.sharding_impls import ShardingContext

_insert_casts = getattr(core, "standard_insert_pvary", None) or core.auto_insert_reshard


def vary_alike(*arrays: Any) -> list[Any]:
    """Inside `shard_map`, makes each array vary along the axes that any of them varies along."""
    return list(_insert_casts(*arrays))


def lower_with_devices(primitive: Any) -> None:
    """Lets the primitive's lowering use `custom_partitioning`, which needs to know the devices."""
    prim_requires_devices_during_lowering.add(primitive)


def devices_to_partition(context: Any) -> int:
    """The number of devices that XLA will partition the computation over: 1 inside `shard_map`."""
    axes = context.module_context.axis_context
    return int(axes.num_devices) if isinstance(axes, ShardingContext) else 1
