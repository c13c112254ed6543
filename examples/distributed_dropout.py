"""Dropout across processes: independent ranks, replicas, and the shards of one tensor.

    torchrun --standalone --nproc-per-node 2 examples/distributed_dropout.py

The ranks may share one kernel cache folder, as they do by default.
"""

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor

import dropjit as dj
import dropjit.torch as djt

P = 0.25


def from_all_ranks(local: torch.Tensor) -> list[torch.Tensor]:
    parts = [torch.empty_like(local) for _ in range(dist.get_world_size())]
    dist.all_gather(parts, local)
    return parts


def report(claim: str, holds: bool) -> None:
    if not holds:
        raise SystemExit(f"rank {dist.get_rank()}: it is not true that {claim}")
    if dist.get_rank() == 0:
        print(claim)


def show_all() -> None:
    rank, ranks = dist.get_rank(), dist.get_world_size()
    key = dj.key(42)
    x = torch.randn(64, 48 * ranks, generator=torch.Generator().manual_seed(0))
    whole = djt.dropout(x, P, key=key)  # What a single process gets.

    # Data parallel: fold the rank into the key.
    first, *others = from_all_ranks(djt.dropout(x, P, key=dj.fold_in(key, rank)) != 0)
    by_chance = P**2 + (1 - P) ** 2
    report(
        "data-parallel ranks have independent masks",
        all(abs((first == other).float().mean().item() - by_chance) < 0.03 for other in others),
    )

    # Replicas: use one key.
    report("replicas have the same mask", all(y.equal(whole) for y in from_all_ranks(whole)))

    # Shards: give this shard's offset in the whole tensor.
    shard = dj.dropout(key, x.chunk(ranks, 1)[rank], P, global_shape=x.shape, offset=(0, 48 * rank))
    report("shards reassemble bit for bit", torch.cat(from_all_ranks(shard), 1).equal(whole))

    # A DTensor knows where its shards lie.
    sharded = distribute_tensor(x, init_device_mesh("cpu", (ranks,)), [Shard(1)])
    report("so does a DTensor", djt.dropout(sharded, P, key=key).full_tensor().equal(whole))


if __name__ == "__main__":
    dist.init_process_group("gloo")
    show_all()
    dist.destroy_process_group()
