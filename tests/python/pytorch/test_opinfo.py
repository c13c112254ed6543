"""PyTorch's own sample inputs for the dropout operations."""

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
