"""A fused function keeps bounded memory, however many shapes and states it meets."""

import ctypes
import gc

import torch
from torch import nn

import dropjit as dj
import dropjit.torch as djt


class MallocInfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def mebibytes_in_use():
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    counts = mallinfo().counts
    return (counts[4] + counts[7]) / 2**20  # hblkhd and uordblks.


def test_ten_times_the_shapes_keep_no_more_and_a_pending_backward_survives():
    module, bias = nn.Dropout(), torch.zeros(8, requires_grad=True)

    @djt.fuse
    def block(key, x, bias):
        return dj.layer_norm(dj.dropout(key, dj.gelu(x + bias), 0.1, module.training) + x)

    def step(n):
        x = torch.randn(n, 8, generator=torch.Generator().manual_seed(n), requires_grad=True)
        return x, block(x, bias, key=dj.key(0)).sin().sum()

    expected = torch.autograd.grad(*step(3)[::-1])[0]
    x, pending = step(3)
    module.eval()
    step(3)
    module.train()

    start, compiles = mebibytes_in_use(), []
    for sizes in (range(10, 410), range(410, 4410)):
        for n in sizes:
            step(n)[1].backward()
        assert mebibytes_in_use() - start < 48
        compiles.append(dj.stats()["compiles"])
    # The only new kernels are for sums over more than one block of rows.
    assert compiles[1] - compiles[0] <= 4

    module.eval()
    assert torch.equal(torch.autograd.grad(pending, x)[0], expected)


def test_a_number_that_changes_on_every_call():
    class Scheduled(nn.Module):
        @djt.fuse
        def forward(self, key, x):
            return dj.dropout(key, x, self.p) * self.scale

    module, x = Scheduled(), torch.ones(64, requires_grad=True)

    def run(steps):
        for step in steps:
            module.p, module.scale = step / 2000, step + 0.25
            y = module(x)
            assert torch.allclose(y.max(), torch.tensor(module.scale / (1 - module.p)))
            assert torch.allclose(torch.autograd.grad(y.sum(), x)[0], y)
        return dj.stats()["compiles"], mebibytes_in_use()

    (compiles, kept), (later_compiles, later_kept) = run(range(1, 100)), run(range(100, 1000))
    assert later_compiles == compiles and later_kept - kept < 8
