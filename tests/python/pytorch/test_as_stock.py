"""A model that is patched, or runs under `install`, does whatever the stock one did."""

import copy
import io
import itertools
import pickle

import pytest
import torch
from torch import fx, nn
from torch.fx.experimental.proxy_tensor import make_fx
from variants import noise, seeded

import dropjit as dj
import dropjit.torch as djt

MODULES = ("Dropout", "Dropout2d", "AlphaDropout", "FeatureAlphaDropout")
# The extent of the last axis. See test_install.py for why sizes matter.
sizes = pytest.mark.parametrize("size", [100, 2000])
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit", "ignore::torch.jit.TracerWarning")


@pytest.fixture(params=["patch", "install"])
def convert(request):
    def install(model):
        djt.install()
        return model

    yield djt.patch if request.param == "patch" else install
    djt.uninstall()


def network():
    return nn.Sequential(nn.Linear(8, 4096), nn.Dropout(0.25), nn.Linear(4096, 4))


def layouts(size):
    x = noise(2, 3, 4, size, dtype=torch.float32)
    yield from (x.permute(order) for order in itertools.permutations(range(4)))
    yield x.to(memory_format=torch.channels_last)
    yield x.transpose(1, 3)[:, ::2]
    yield x[:, :1].expand(x.shape)
    yield x.view(24, 1, 1, size).transpose(0, 3)


def result_and_gradient(module, x):
    x = x.detach().requires_grad_()
    y = seeded(module, x)
    return y, torch.autograd.grad(y, x, y)[0]


def strides(tensor):
    return [step for step, extent in zip(tensor.stride(), tensor.shape, strict=True) if extent > 1]


@pytest.mark.parametrize("name", MODULES)
@sizes
def test_results_have_pytorchs_strides_and_the_one_mask(convert, name, size):
    stock = [result_and_gradient(getattr(nn, name)(), x) for x in layouts(size)]
    module, launches = convert(getattr(nn, name)()), dj.stats()["launches"]
    found = [result_and_gradient(module, x) for x in layouts(size)]
    assert dj.stats()["launches"] >= launches + len(stock)
    for x, ours, theirs in zip(layouts(size), found, stock, strict=True):
        assert list(map(strides, ours)) == list(map(strides, theirs))
        expected = result_and_gradient(getattr(djt, name)(), x)
        torch.testing.assert_close(ours, expected, rtol=0, atol=0)


@pytest.mark.parametrize("rows", [4, 400, 40_000])
def test_a_transposed_result_can_be_viewed(convert, rows):
    assert convert(nn.Dropout())(torch.ones(rows, 6).t()).t().view(-1).shape == (rows * 6,)


def test_dropjits_own_functions_are_row_major_unless_asked():
    x, keep = noise(6, 5).t(), {"memory_format": torch.preserve_format}
    assert djt.dropout(x).is_contiguous() and djt.Dropout()(x).is_contiguous()
    for y in (seeded(djt.dropout, x, **keep), seeded(djt.Dropout(**keep), x)):
        assert y.stride() == x.stride() and torch.equal(y, seeded(djt.dropout, x))
    assert [y.stride() for y in djt.native_dropout(x, 0.5, True, **keep)] == [x.stride()] * 2
    with pytest.raises(ValueError, match="memory_format must be.*got torch.channels_last"):
        djt.dropout(x, memory_format=torch.channels_last)


@sizes
def test_a_result_and_a_gradient_own_storage_that_can_be_resized(convert, size):
    for tensor in result_and_gradient(convert(nn.Dropout()), noise(24, size)):
        saved, storage = tensor.detach().clone(), tensor.untyped_storage()
        assert storage.resize_(0).nbytes() == 0
        storage.resize_(saved.nbytes)
        assert torch.equal(tensor.detach().copy_(saved), saved)


@sizes
def test_a_result_can_be_written_saved_and_shared(convert, size):
    x = torch.ones(24, size, requires_grad=True)
    y = convert(nn.Dropout())(x).relu_()
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)
    assert torch.equal(pickle.loads(pickle.dumps(y.detach())), y.detach().share_memory_())


def test_a_traced_graph_follows_eval_and_train(convert):
    model, x = network(), torch.ones(8)
    expected = copy.deepcopy(model).eval()(x)
    graph = fx.symbolic_trace(convert(model))
    assert torch.equal(graph.eval()(x), expected)
    assert torch.equal(seeded(graph.train(), x), seeded(model, x))
    assert not torch.equal(graph(x), expected)


@pytest.mark.torchscript
@pytest.mark.parametrize(
    "record", [lambda m: torch.jit.script(m), lambda m: torch.jit.trace(m, torch.ones(8))]
)
def test_torchscript(convert, record):
    model, x = network().eval(), torch.ones(8)
    expected, file = model(x), io.BytesIO()
    torch.jit.save(record(convert(model)), file)
    assert torch.equal(torch.jit.load(io.BytesIO(file.getvalue()))(x), expected)


def exported(model, x):
    program = torch.export.export(model, (x,))
    is_patched = isinstance(model[1], djt.Dropout)
    assert ("aten.dropout" in str(program.graph)) != is_patched
    assert ("dropjit" in str(program.graph)) == is_patched
    return program.module()


@pytest.mark.parametrize(
    "record",
    [exported, pytest.param(lambda m, _: torch.jit.script(m), marks=pytest.mark.torchscript)],
)
def test_a_scripted_or_exported_model_can_be_trained(convert, record):
    x = torch.ones(20, 8)
    recorded = record(convert(network()), x)
    assert not torch.equal(recorded(x), recorded(x))
    assert torch.autograd.grad(recorded(x).sum(), next(recorded.parameters()))[0].any()


def test_a_graph_from_make_fx_can_be_trained(convert):
    x = torch.ones(300, 300, requires_grad=True)
    y = make_fx(convert(nn.Dropout()))(x)(x)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)


@pytest.mark.filterwarnings("ignore:.*quantiz")
def test_a_patched_module_is_the_identity_in_a_quantized_model():
    x = torch.quantize_per_tensor(torch.ones(8), 0.5, 0, torch.quint8)
    assert djt.patch(nn.Dropout())(x) is x


@pytest.mark.filterwarnings("ignore:.*nested tensors")
@pytest.mark.parametrize("layout", [torch.jagged, torch.strided])
def test_nested_tensors(convert, layout):
    x = torch.nested.nested_tensor([torch.ones(300, 8), torch.ones(5, 8)], layout=layout)
    expected = seeded(nn.Dropout(), x).unbind()
    torch.testing.assert_close(seeded(convert(nn.Dropout()), x).unbind(), expected)


class Tagged(torch.Tensor):
    pass


@sizes
def test_other_kinds_of_tensor(convert, size):
    module, x = convert(nn.Dropout()), torch.ones(24, size)
    assert type(module(x.as_subclass(Tagged))) is Tagged
    assert type(module(nn.Parameter(x))) is torch.Tensor
    assert module(x.to("meta")).is_meta and module(x[:0]).shape == (0, size)
    assert module(x._neg_view()).unique().tolist() == [-2, 0]
    with torch._subclasses.FakeTensorMode() as mode:
        assert module(mode.from_tensor(x).t()).stride() == (1, size)


@pytest.mark.parametrize("inplace", [False, True])
@sizes
def test_the_default_dtype_and_device_make_no_difference(convert, inplace, size):
    module, x = convert(nn.Dropout(inplace=inplace)), torch.ones(24, size)
    expected = seeded(module, x.clone())
    with torch.device("meta"):
        assert torch.equal(seeded(module, x.clone()), expected)


def test_patch_reaches_through_the_hooks_of_accelerate():
    accelerate = pytest.importorskip("accelerate")
    model, x = network(), torch.ones(8)
    expected, stock = seeded(djt.patch(copy.deepcopy(model)), x), seeded(model, x)
    hooked = accelerate.dispatch_model(model, dict.fromkeys("012", "cpu"), force_hooks=True)
    assert "forward" in vars(hooked[1])
    assert torch.equal(seeded(djt.patch(hooked), x), expected)
    assert torch.equal(seeded(djt.unpatch(hooked), x), stock)
    accelerate.hooks.remove_hook_from_submodules(djt.patch(hooked))
    assert torch.equal(seeded(hooked, x), expected)


def test_patch_warns_of_a_forward_that_it_cannot_reach():
    model = network()
    inner = model[1].forward
    model[1].forward = lambda x: inner(x)
    with pytest.warns(UserWarning, match="the forward of 1 has been replaced"):
        assert type(djt.patch(model)[1]) is nn.Dropout
