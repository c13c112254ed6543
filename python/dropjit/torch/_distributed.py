"""Dropout of a `DTensor`. Its shards reassemble to what one process would get from the same key."""

from typing import Any

import torch
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor

from .. import _torch_internals as internals
from ._autograd import run
from ._functional import window_dropout
from ._keyed_function import KeyedFunction
from ._keys import key_for
from ._launch import Tensors


def run_on_shards(
    function: KeyedFunction, input: DTensor, p: float, key: Any, has_windows: bool
) -> Tensors:
    """Runs dropout on each rank's own shard if `has_windows`, and otherwise on the whole tensor."""
    mesh = input.device_mesh
    is_drawn, key = key is None, key_for(key, input.device, input.requires_grad)
    if is_drawn:  # The ranks' generators may differ, so all use the first rank's key.
        key = distribute_tensor(key, mesh, [Replicate()] * mesh.ndim).to_local()

    working = [
        placement if has_windows and type(placement) is Shard else Replicate()
        for placement in input.placements
    ]
    local = input.redistribute(mesh, working).to_local()
    if has_windows and local.numel() > 0:
        function = window_dropout(tuple(input.shape), internals.shard_offset(input, working))

    final = [Replicate() if placement.is_partial() else placement for placement in input.placements]
    strides = torch.empty(input.shape, device="meta").stride()
    return tuple(
        DTensor.from_local(result, mesh, working, shape=input.shape, stride=strides).redistribute(
            mesh, final
        )
        for result in run(function, key, local, p)
    )
