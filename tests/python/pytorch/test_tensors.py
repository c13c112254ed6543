"""PyTorch's tensors as arguments of dropjit's own functions."""

from pathlib import Path

import numpy as np
import pytest
import stream
import torch
from processes import run_on_stand_in, run_python
from torch.autograd import forward_ad
from torch.testing._internal.two_tensor import TwoTensor

import dropjit as dj
import dropjit.torch as djt

KEY = dj.key(42)
X = torch.arange(1.0, 25.0).reshape(4, 6)
identity = dj.jit(lambda x: x)


@pytest.mark.parametrize(
    "name",
    ["bool", "uint8", "int8", "int16", "int32", "int64", "half", "bfloat16", "float", "double"],
)
def test_every_dtype_passes_through(name):
    dtype = getattr(torch, name)
    torch.testing.assert_close(identity((X % 3).to(dtype)), (X % 3).to(dtype), rtol=0, atol=0)


@pytest.mark.parametrize("x", [X.T, X[1:, ::2], X[0].expand(4, 6), X[:0], X[1, 2]])
def test_views(x):
    expected = torch.tensor(stream.dropout(KEY, x.numpy(), 0.5))
    torch.testing.assert_close(dj.dropout(KEY, x, 0.5), expected, rtol=0, atol=0)


def test_the_data_decides_the_kind_of_result():
    assert type(dj.dropout(KEY, X, 0.5)) is torch.Tensor
    assert type(dj.dropout(torch.tensor(KEY), X.numpy(), 0.5)) is np.ndarray
    assert dj.to(X, torch.bfloat16).dtype == torch.bfloat16
    assert torch.equal(dj.jit(lambda x: X * x - X)(X), X * X - X)


@pytest.mark.from_torch("2.14")
def test_keys_are_those_of_torch_func():
    from torch.func import _random

    key = _random.key(42)
    assert key.tolist() == KEY.tolist()
    assert dj.split(key, 3).tolist() == _random.split(key, 3).tolist()
    assert dj.fold_in(KEY, 2**40).tolist() == _random.fold_in(key, 2**40).tolist()


def test_autograd_learns_of_an_overwritten_tensor():
    weight, x = torch.ones(4, 6, requires_grad=True), X.clone()
    loss = (weight * x).sum()
    assert dj.jit(dj.dropout)(KEY, x, 0.5, out=x) is x
    assert np.array_equal(x, stream.dropout(KEY, X.numpy(), 0.5))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_gradient_is_never_lost():
    weight = torch.nn.Parameter(X.clone())
    with pytest.raises(TypeError, match="argument 0: the tensor requires grad.*fuse"):
        identity(weight)
    with pytest.raises(TypeError, match="requires grad"):
        identity(X, out=weight * 2)
    with torch.no_grad():
        assert torch.equal(identity(weight), X)
        with pytest.raises(TypeError, match="requires grad"):
            dj.jit(lambda x: x + weight)(X)
    with forward_ad.dual_level():
        assert torch.equal(identity(X), X)
        with pytest.raises(TypeError, match="has a tangent"):
            identity(forward_ad.make_dual(X, X))


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: torch.vmap(identity)(X), "inside a torch.func transform"),
        (lambda: torch.func.jvp(identity, (X,), (X,)), "inside a torch.func transform"),
        (lambda: identity(torch.complex(X, X).conj().imag), "lazily negated"),
        (lambda: identity(X.to_sparse()), "must be dense"),
        (lambda: identity(TwoTensor(X, X)[1:]), "TwoTensor has no plain memory"),
        (lambda: identity(X.to("meta")), "cannot export"),
        (lambda: identity(torch.complex(X, X)), "no dtype"),
    ],
)
def test_tensors_that_are_not_their_memory(use, message):
    with pytest.raises(TypeError, match=message):
        use()


@pytest.mark.parametrize(
    "move",
    [
        lambda w: w.share_memory_(),
        lambda w: w.resize_(2**20).resize_(2**16),
        lambda w: w.untyped_storage().resize_(2**22),
        lambda w: w.set_(torch.empty(2**16)),
        lambda w: setattr(w, "data", torch.empty(2**16)),
        lambda w: setattr(w, "data", torch.empty(3, dtype=torch.float64)),
    ],
)
@pytest.mark.parametrize("use", [lambda x, w: x + w, lambda x, w: x + w[1:], lambda x, w: w])
def test_a_capture_is_followed_to_its_new_memory(move, use):
    captured, x = torch.ones(2**16), torch.ones(1)
    f = dj.jit(lambda x: use(x, captured))
    f(x)
    move(captured)
    captured.fill_(5)
    torch.testing.assert_close(f(x), use(x, captured), rtol=0, atol=0)
    traces = dj.stats()["traces"]
    f(x)
    assert dj.stats()["traces"] == traces


def test_a_capture_that_comes_to_require_grad():
    weight = torch.ones(6)
    scale = dj.jit(lambda x: x * weight)
    scale(X)
    weight.requires_grad_(True)
    with pytest.raises(TypeError, match="requires grad"):
        scale(X)
    weight.requires_grad_(False)
    assert torch.equal(scale(X), X)


@pytest.mark.parametrize("imports", ["dropjit as dj, torch", "torch, dropjit as dj"])
def test_the_threads_are_those_of_pytorch(imports):
    script = f"""if True:
        import os, re
        import {imports}

        x = torch.ones(2**20)
        for count in (1, 3):
            torch.set_num_threads(count)
            x + x
            before = set(os.listdir("/proc/self/task"))
            assert dj.relu(x).all()
            print(set(os.listdir("/proc/self/task")) == before)
        dj.relu(x.numpy())
        print(len(os.listdir("/proc/self/task")) - len(before))
        print(len(set(re.findall(r"/.*/lib[gi]?omp[^/]*[.]so.*", open("/proc/self/maps").read()))))
    """
    printed = run_python("-c", script, DROPJIT_NUM_THREADS="5", MKL_DYNAMIC="false")[0]
    assert printed.split() == ["True", "True", "2", "1"]  # The last counts OpenMP runtimes.


def test_cuda_calls_use_the_stream_and_the_allocator_of_pytorch():
    assert run_on_stand_in(Path(__file__).with_name("pretended_gpu.py")) == "done\n"


def test_a_tensor_without_data_is_refused_where_one_with_data_is():
    keys = torch.tensor(dj.split(dj.key(0), 5))
    with pytest.raises(ValueError, match="key must be one key"):
        djt.dropout(torch.ones(3, 4, device="meta"), key=keys)
    with pytest.raises(ValueError, match="rank 17 is past the limit"):
        djt.dropout(torch.ones([2] * 17, device="meta"))
