"""Reads XLA's shardings as specs of a mesh."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from jax.sharding import Mesh, PartitionSpec


def finest(mesh: Mesh) -> Mesh:
    """The mesh with each axis split into prime ones. After a reshape, XLA may shard along a part of
    an axis, which no spec of the mesh itself can say."""
    sizes = [prime for size in mesh.axis_sizes for prime in _primes(size)]
    return Mesh(mesh.devices.reshape(sizes), [f"axis{index}" for index in range(len(sizes))])


def _primes(number: int) -> Iterator[int]:
    for divisor in range(2, number + 1):
        while number % divisor == 0:
            number //= divisor
            yield divisor


def spec_of(sharding: Any, rank: int, mesh: Mesh) -> PartitionSpec:
    """Finds which axis of the array a step along each axis of the mesh moves along, and how far.
    If the sharding does not suit the mesh the spec is another one, and XLA then moves the data."""
    windows = sharding.devices_indices_map((mesh.size,) * rank)
    moves: list[list[tuple[int, str]]] = [[] for _ in range(rank)]
    for name, step in zip(mesh.axis_names, np.eye(mesh.devices.ndim, dtype=int), strict=True):
        for axis, window in enumerate(windows[mesh.devices[tuple(step)]]):
            if window.start:
                moves[axis].append((-window.start, name))
                break
    return PartitionSpec(*(tuple(name for _, name in sorted(each)) or None for each in moves))
