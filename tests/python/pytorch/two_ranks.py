"""One of two ranks. It runs the example, then tests DTensor. test_examples.py starts both."""

import copy
import runpy
import sys

import stream
import torch
import torch.distributed as dist
from processes import EXAMPLES
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from variants import noise, ours, seeded

import dropjit as dj
import dropjit.torch as djt

rank = int(sys.argv[1])
dist.init_process_group("gloo", init_method=f"file://{sys.argv[2]}", rank=rank, world_size=2)
runpy.run_path(EXAMPLES / "distributed_dropout.py")["show_all"]()

mesh, key = init_device_mesh("cpu", (2,)), dj.key(1)
x = noise(5, 1, 7)  # The shards are uneven, and along the middle axis one is empty.
assert torch.equal(djt.dropout(x, key=key) != 0, torch.tensor(stream.mask(key, x.shape, 0.5)))
for name in ("dropout", "dropout1d", "alpha_dropout", "native_dropout"):
    whole = x.clone().requires_grad_()
    expected = ours(name)(whole, 0.5, True, key=key)
    expected.square().sum().backward()
    for placement in (Shard(0), Shard(1), Shard(2), Replicate()):
        spread = distribute_tensor(x, mesh, [placement]).requires_grad_()
        y = ours(name)(spread, 0.5, True, key=key)
        assert y.placements == (placement,) and torch.equal(y.full_tensor(), expected)
        y.full_tensor().square().sum().backward()
        assert torch.equal(spread.grad.full_tensor(), whole.grad)

halves = DTensor.from_local(x / 2, mesh, [Partial()])
assert torch.equal(djt.dropout(halves, key=key).full_tensor(), djt.dropout(x, key=key))
spread = distribute_tensor(x.clone(), mesh, [Shard(0)])
assert djt.dropout(spread, inplace=True, key=key) is spread
assert torch.equal(spread.full_tensor(), djt.dropout(x, key=key))

# The first rank's generator gives a DTensor's key, so replicas agree however the others are seeded.
torch.manual_seed(0)
expected = djt.dropout(x)
for placement in (Shard(2), Replicate()):
    torch.manual_seed(rank)
    assert torch.equal(djt.dropout(distribute_tensor(x, mesh, [placement])).full_tensor(), expected)

# Under `install`, PyTorch's own dropout of a DTensor gives the same result.
big = noise(5, 3, 700)
expected = seeded(djt.dropout, big)
with djt.install() as installed:
    for placement in (Shard(0), Shard(2), Replicate()):
        spread = distribute_tensor(big, mesh, [placement]).requires_grad_()
        y = seeded(torch.nn.functional.dropout, spread, seed=rank)
        assert y.placements == (placement,) and torch.equal(y.full_tensor(), expected)
        y.full_tensor().sum().backward()
        assert torch.equal(spread.grad.full_tensor(), 2.0 * (expected != 0))
assert list(installed.report()) == [("dropout", None, 3, 3 * big.numel())]

# DistributedDataParallel averages the gradients of the masks that each rank drew.
layer = seeded(torch.nn.TransformerEncoderLayer, 32, 2, 32).double()
alone, words = copy.deepcopy(layer), noise(24, 4, 32)
with djt.install() as installed:
    parallel = torch.nn.parallel.DistributedDataParallel(layer)
    seeded(parallel, words, seed=rank).sin().sum().backward()
    for seed in range(2):
        (seeded(alone, words, seed=seed).sin().sum() / 2).backward()
assert [row.reason for row in installed.report()] == [None, None]
torch.testing.assert_close(*([x.grad for x in each.parameters()] for each in (layer, alone)))

assert dj.stats()["disk_errors"] == dj.stats()["damaged_entries"] == 0
dist.destroy_process_group()
