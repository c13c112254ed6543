"""Converts the shardings that XLA has chosen to `PartitionSpec`s."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from jax.sharding import Mesh, PartitionSpec


def finest(mesh: Mesh) -> Mesh:
    """The mesh with each axis split into axes of prime size.

    After a reshape, XLA may shard along only a part of a mesh axis, which no `PartitionSpec` of the
    original mesh can express.
    """
    sizes = [prime for size in mesh.axis_sizes for prime in _primes(size)]
    return Mesh(mesh.devices.reshape(sizes), [f"axis{index}" for index in range(len(sizes))])


def _primes(number: int) -> Iterator[int]:
    for divisor in range(2, number + 1):
        while number % divisor == 0:
            number //= divisor
            yield divisor


def spec_of(sharding: Any, rank: int, mesh: Mesh) -> PartitionSpec:
    """The `PartitionSpec` on `mesh` that describes `sharding`.

    It takes one step along each mesh axis, and sees along which axis of the array the shard moves,
    and how far. If no spec matches the sharding, the result is a different one, and XLA reshards.
    """
    windows = sharding.devices_indices_map((mesh.size,) * rank)
    moves: list[list[tuple[int, str]]] = [[] for _ in range(rank)]
    for name, step in zip(mesh.axis_names, np.eye(mesh.devices.ndim, dtype=int), strict=True):
        for axis, window in enumerate(windows[mesh.devices[tuple(step)]]):
            if window.start:
                moves[axis].append((-window.start, name))
                break
    return PartitionSpec(*(tuple(name for _, name in sorted(each)) or None for each in moves))
