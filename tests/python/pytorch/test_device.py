"""dropjit.torch on `--device`, against the CPU. scripts/gpu-check runs this on a GPU."""

import pytest
import torch
from torch import func, vmap
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from variants import SHAPES, noise, ours, seeded

import dropjit as dj
import dropjit.torch as djt

KEY = dj.key(4)


@pytest.fixture
def device(request):
    return torch.device(request.config.getoption("--device"))


@djt.fuse
def block(key, x, bias):
    return dj.dropout(key, dj.gelu(x + bias), 0.1)


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_key_on_either_side_gives_the_bits_of_the_cpu(device, name, dtype):
    def run(where, key):
        x = noise(*SHAPES[name][0], dtype=dtype).to(where).requires_grad_()
        y = ours(name)(x, 0.3, True, key=key)
        assert y.device == x.device
        return y.cpu(), torch.autograd.grad(y, x, x.detach())[0].cpu()

    for key in (KEY, torch.tensor(KEY).to(device)):
        assert_close(run(device, key), run("cpu", KEY), rtol=0, atol=0)


def test_per_sample_gradients(device):
    each = vmap(func.grad(lambda bias, x, key: block(x, bias, key=key).sum()), (None, 0, 0))
    bias, x, keys = noise(96), noise(4, 33, 96), torch.tensor(dj.split(KEY, 4))
    assert_close(each(bias.to(device), x.to(device), keys).cpu(), each(bias, x, keys))


@pytest.mark.parametrize("is_causal", [False, True])
def test_attention_and_its_gradients(device, is_causal):
    def run(where, dtype):
        q, k, v, cotangent = (noise(2, 3, 70, 64, seed=seed).to(where, dtype) for seed in range(4))
        primals = [x.requires_grad_() for x in (q, k, v)]
        y = djt.scaled_dot_product_attention(*primals, None, 0.3, is_causal, dropout_key=KEY)
        return [x.cpu().double() for x in (y, *torch.autograd.grad(y, primals, cotangent))]

    expected = run("cpu", torch.float64)
    assert_close(run(device, torch.float32), expected, rtol=1e-4, atol=1e-4)
    for actual, exact in zip(run(device, torch.bfloat16), expected, strict=True):
        assert (actual - exact).norm() < 0.02 * exact.norm()


def test_the_generator_and_checkpointing(device):
    x = torch.ones(4, 64, device=device, requires_grad=True)
    drop = vmap(djt.dropout, randomness="different")
    y = seeded(checkpoint, drop, x, use_reentrant=True)
    y.sum().backward()
    assert torch.equal(x.grad, y) and torch.equal(y, seeded(drop, x))
    assert len(y.unique(dim=0)) == 4


@pytest.mark.gpu
def test_the_current_stream(device):
    expected = djt.dropout(torch.ones(4096), key=KEY)
    x = torch.zeros(4096, device=device)
    djt.dropout(x, key=KEY)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        # This delays the fill, so a kernel on any other stream would still see zeros.
        torch.cuda._sleep(10**8)
        assert torch.equal(djt.dropout(x.fill_(1), key=KEY).cpu(), expected)


@pytest.mark.gpu
def test_the_allocator(device):
    x = torch.ones(2**18, device=device)
    before = torch.cuda.memory_allocated()
    y = djt.dropout(x, key=KEY)
    assert torch.cuda.memory_allocated() == before + x.nbytes
    del y
    assert torch.cuda.memory_allocated() == before


@pytest.mark.gpu
def test_each_replay_of_a_graph_draws_anew(device):
    x = torch.ones(4096, device=device)
    djt.dropout(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = djt.dropout(x)
    graph.replay()
    first = y.clone()
    graph.replay()
    assert y.unique().tolist() == [0, 2] and not torch.equal(y, first)


@pytest.mark.gpu
def test_inductor(device):
    x = torch.ones(4096, device=device, requires_grad=True)
    y = torch.compile(lambda x: djt.dropout(x * 2), fullgraph=True)(x)
    assert y.unique().tolist() == [0, 4] and torch.equal(torch.autograd.grad(y.sum(), x)[0], y)
