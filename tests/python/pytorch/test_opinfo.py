"""PyTorch's own sample inputs for the dropout operations and for attention."""

import functools

import pytest
import torch
from torch.testing import assert_close
from torch.testing._internal.common_methods_invocations import op_db
from variants import formula, seeded

import dropjit as dj
import dropjit.torch as djt

OPERATIONS = [info for info in op_db if info.name.startswith("nn.") and "dropout" in info.name]


def test_the_samples_are_found():
    assert len({info.name for info in OPERATIONS}) >= 5


@pytest.mark.filterwarnings("ignore:dropout2d")
@pytest.mark.parametrize("info", OPERATIONS, ids=lambda info: info.full_name)
@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_samples(info, dtype):
    name = info.name.rpartition(".")[2]
    drop = getattr(djt, name)
    for sample in info.sample_inputs("cpu", dtype, requires_grad=True):
        x, options = sample.input, sample.kwargs
        y, expected = seeded(drop, x, **options), info(x, **options)
        p = options.get("p", 0.5)
        if 0 < p < 1 and options.get("training", "alpha" not in name):
            assert (y.shape, y.dtype) == (expected.shape, expected.dtype)
            zeros, ones = (seeded(drop, torch.full_like(x, c), **options) for c in (0, 1))
            expected = formula(name, x.double(), zeros != ones, p).to(dtype)
        assert_close(y, expected)
        assert_close(torch.autograd.grad(y.sum(), x), torch.autograd.grad(expected.sum(), x))


def test_samples_of_native_dropout_backward():
    (info,) = (info for info in op_db if info.name == "native_dropout_backward")
    samples = list(info.sample_inputs("cpu", torch.float32))
    assert samples
    for sample in samples:
        arguments = (sample.input, *sample.args)
        assert_close(dj.native_dropout_backward(*arguments), info(*arguments))


def attention_without_dropout(is_causal, key, q, k, v, *mask):
    return dj.attention(key, q, k, v, 0.0, mask=next(iter(mask), None), is_causal=is_causal)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_samples_of_attention(dtype):
    """`djt` leaves p = 0 to PyTorch, so this goes through `fuse`."""
    (info,) = (info for info in op_db if info.name.endswith(".scaled_dot_product_attention"))
    samples = list(info.sample_inputs("cpu", dtype, requires_grad=True))
    assert len(samples) >= 10
    fused = {
        is_causal: djt.fuse(functools.partial(attention_without_dropout, is_causal))
        for is_causal in (False, True)
    }
    for sample in samples:
        tensors, options = (sample.input, *sample.args), sample.kwargs | {"dropout_p": 0.0}
        assert options.keys() <= {"dropout_p", "is_causal", "attn_mask", "enable_gqa"}
        mask = [] if options.get("attn_mask") is None else [options["attn_mask"]]
        y = fused[options.get("is_causal", False)](*tensors, *mask, key=dj.key(0))
        if mask:
            options["attn_mask"] = mask[0].double()
        expected = info(*(x.double() for x in tensors), **options)
        found = (y, *torch.autograd.grad(y.sum(), tensors))
        wanted = (expected, *torch.autograd.grad(expected.sum(), tensors))
        for ours, theirs in zip(found, wanted, strict=True):
            bound = (2e-5 + torch.finfo(dtype).eps) * max(theirs.abs().max().item(), 10)
            assert_close(ours.double(), theirs.double(), rtol=0, atol=bound)
