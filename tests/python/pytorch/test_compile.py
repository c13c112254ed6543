"""torch.compile with `fullgraph=True`. Only one test waits for Inductor's C++ compiler."""

import collections

import pytest
import torch
import torch._inductor.config
from containers import Point
from torch import func, nn, vmap
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from variants import SHAPES, noise, ours, seeded

import dropjit as dj
import dropjit.torch as djt

KEY = torch.tensor(dj.key(2))


@djt.fuse
def block(key, x, bias, p):
    y = dj.dropout(key, dj.gelu(x + bias), p)
    return y, dj.sum(y, -1, keepdim=True)


@pytest.fixture(autouse=True)
def fresh_dynamo():
    torch.compiler.reset()


def compiled(function, backend="aot_eager", **options):
    return torch.compile(function, fullgraph=True, backend=backend, **options)


def with_gradients(function, *primals):
    y = seeded(function, *primals)
    return y, torch.autograd.grad(y.sin().sum(), primals)


def test_every_variant():
    drops = [ours(name) for name in SHAPES]
    primals = [noise(*shape).requires_grad_() for shape, _ in SHAPES.values()]

    def f(*primals):
        dropped = [drop(x, 0.3, True) for drop, x in zip(drops, primals, strict=True)]
        dropped.append(djt.dropout(primals[0] * 2, inplace=True))
        dropped.append(djt.dropout(primals[0], training=False))
        return torch.cat([y.flatten() for y in dropped])

    assert_close(with_gradients(compiled(f), *primals), with_gradients(f, *primals))


def test_per_sample_gradients_of_a_patched_model():
    model = djt.patch(nn.Sequential(nn.Linear(4, 32), nn.Dropout()))
    parameters = {name: value.detach() for name, value in model.named_parameters()}

    def loss(parameters, x):
        return func.functional_call(model, parameters, x).square().sum()

    each = vmap(func.grad(loss), (None, 0), randomness="different")
    found = seeded(compiled(each), parameters, torch.ones(3, 4))
    assert_close(found, seeded(each, parameters, torch.ones(3, 4)))
    assert len((found["0.bias"] == 0).unique(dim=0)) == 3


@torch._dynamo.config.patch(error_on_recompile=True)
def test_dynamic_shapes_take_one_graph():
    def f(x, bias):
        y, sums = block(djt.dropout(x), bias, 0.25)
        return y + sums

    dynamic = compiled(f, dynamic=True)
    for rows, columns in ((3, 8), (5, 6), (9, 2)):
        primals = noise(rows, columns).requires_grad_(), noise(columns).requires_grad_()
        assert_close(with_gradients(dynamic, *primals), with_gradients(f, *primals))


@torch._dynamo.config.patch(error_on_recompile=True)
def test_dynamic_shapes_of_attention_and_of_a_batch_take_one_graph():
    def f(x, bias):
        y = djt.scaled_dot_product_attention(x, x, x, dropout_p=0.5, is_causal=True)
        y = vmap(lambda x: block(x, bias, 0.25)[0], randomness="different")(y)
        return y * djt.native_dropout(y, 0.5, True)[1]

    dynamic = compiled(f, dynamic=True)
    for shape in ((3, 5, 8), (4, 7, 8), (9, 2, 8)):
        primals = noise(*shape).requires_grad_(), noise(shape[-1]).requires_grad_()
        assert_close(with_gradients(dynamic, *primals), with_gradients(f, *primals))


@torch._dynamo.config.patch(error_on_recompile=True)
def test_a_scale_that_follows_the_shape_takes_one_graph():
    def f(x):
        return djt.scaled_dot_product_attention(x, x, x, dropout_p=0.5, scale=1 / x.shape[-2])

    dynamic = compiled(f, dynamic=True)
    for length in (5, 7):
        x = noise(3, length, 8).requires_grad_()
        assert_close(with_gradients(dynamic, x), with_gradients(f, x))


def test_a_graph_of_dropout_and_attention_is_made_without_a_trace():
    class Model(nn.Module):
        def forward(self, x):
            return djt.dropout(djt.scaled_dot_product_attention(x, x, x, dropout_p=0.5))

    before, length = dj.stats()["traces"], torch.export.Dim("length")
    exported = torch.export.export(Model(), (noise(2, 11, 4),), dynamic_shapes=[{1: length}])
    assert dj.stats()["traces"] == before
    for x in (noise(2, 11, 4), noise(2, 4, 4)):
        assert torch.equal(seeded(exported.module(), x), seeded(Model(), x))


def test_a_shape_that_cannot_stay_symbolic_is_fixed():
    flatten = djt.fuse(lambda key, x: dj.reshape(x, -1))
    dynamic = compiled(lambda x: flatten(x) * 2, dynamic=True)
    for x in (noise(3, 4), noise(5, 2)):
        assert torch.equal(dynamic(x), x.flatten() * 2)


@pytest.mark.parametrize(
    "body",
    [
        lambda key, x: dj.pack_mask(x > 0),
        lambda key, x: dj.broadcast_to(x[0], (x.shape[0] // 8 + 1,)),
        lambda key, x: dj.broadcast_to(x[0], (min(x.shape[0], 8),)),
        lambda key, x: dj.broadcast_to(x[0], (min(x.shape[0], 32),)),
        lambda key, x: dj.broadcast_to(x[0], (max(x.shape[0], 8),)),
    ],
)
def test_an_extent_that_only_looks_constant_or_symbolic(body):
    fused = djt.fuse(body)

    def f(x):
        y = fused(x)
        return y.float().sum() / y.shape[0] + y.shape[0]

    dynamic = compiled(f, dynamic=True)
    for x in map(torch.ones, (12, 20, 40, 3)):
        assert_close(dynamic(x), f(x))


def test_a_shape_that_the_function_treats_apart_is_an_error_and_no_wrong_result():
    fused = djt.fuse(lambda key, x: dj.sum(x, 0, keepdim=True) if len(x) == 77 else x)
    dynamic = compiled(lambda x: fused(x).mean(), dynamic=True)
    assert dynamic(torch.ones(12)) == 1
    with pytest.raises(RuntimeError, match=r"float32 \[1\].*compile with dynamic=False"):
        dynamic(torch.ones(77))


def test_a_function_that_refuses_other_shapes():
    @djt.fuse
    def fused(key, x):
        assert len(x) % 4 == 0
        return x * 2

    dynamic = compiled(lambda x: fused(x), dynamic=True)
    for x in (noise(8), noise(12)):
        assert torch.equal(dynamic(x), x * 2)


@pytest.mark.torchscript
@pytest.mark.filterwarnings("ignore:.*torch.jit.trace", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize(
    "f",
    [
        lambda x: djt.dropout(x),
        lambda x: djt.dropout(x * 2, inplace=True),
        lambda x: block(x, x, 0.5),
    ],
)
def test_jit_trace_is_refused(f):
    with pytest.raises(RuntimeError, match="torch.jit.trace cannot record"):
        torch.jit.trace(f, torch.ones(4))


def test_the_functions_themselves_can_be_compiled_and_are_told_apart():
    x = noise(64)
    assert torch.equal(seeded(compiled(djt.dropout), x), seeded(djt.dropout, x))
    call = compiled(lambda f, x: f(x))
    for factor in (2, 3):
        scale = djt.fuse(lambda key, x, factor=factor: x * factor)
        assert torch.equal(compiled(scale)(x), x * factor)
        assert torch.equal(call(scale, x), x * factor)


def test_nested_arguments_and_a_numpy_key():
    @djt.fuse
    def fused(key, parts, *, train):
        return [dj.dropout(key, parts["x"] + parts["rest"][0], 0.5, train)]

    def f(x):
        return fused({"x": x, "rest": [x, None]}, train=True, key=dj.key(1))[0]

    assert torch.equal(compiled(f)(noise(64)), f(noise(64)))


@pytest.mark.filterwarnings("error:Dynamo detected a call")
def test_an_ordered_dict_keeps_its_order_in_a_graph():
    first = djt.fuse(lambda key, layers: next(iter(layers[0].values())))

    def f(x):
        return first([collections.OrderedDict(b=2 * x, a=3 * x)])

    x = noise(8)
    assert torch.equal(f(x), 2 * x)
    assert torch.equal(torch.compile(f, backend="aot_eager", fullgraph=True)(x), 2 * x)


def test_a_shape_that_changes_at_the_next_length_is_not_taken_for_a_rule():
    fused = djt.fuse(lambda key, x: dj.reshape(x * 2, (-1, 4)) if len(x) % 4 == 0 else x * 2)
    compiled = torch.compile(lambda x: fused(x) + 1, backend="aot_eager", dynamic=True)
    assert [compiled(noise(length)).shape for length in (7, 8)] == [(7,), (2, 4)]


def test_a_dataclass_and_a_jit_function_run_between_graphs():
    fused = djt.fuse(lambda key, point: point.x - point.y)
    jitted = dj.jit(lambda parts: {"sum": parts["x"] + parts["y"]})

    def f(x):
        return jitted({"y": fused(Point(3 * x, x)), "x": x})["sum"] + 1

    expected = f(noise(8))
    assert torch.equal(torch.compile(f, backend="aot_eager")(noise(8)), expected)


def test_checkpointing_and_forward_mode():
    def f(x):
        return checkpoint(lambda x: djt.dropout(x) * x, x, use_reentrant=False)

    x = torch.ones(64, requires_grad=True)
    y = compiled(f)(x)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], 2 * y)
    assert torch.equal(*compiled(lambda x: func.jvp(djt.dropout, (x,), (x,)))(x.detach()))
    y, linear = func.linearize(lambda x: djt.dropout(x, key=KEY), x.detach())
    assert torch.equal(linear(x.detach()), y)


@torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True)
def test_an_extent_that_depends_on_the_data():
    def f(x):
        return djt.dropout(x[x > 0], key=KEY)

    assert torch.equal(compiled(f)(noise(64)), f(noise(64)))


def test_a_changing_p():
    def f(x, p):
        return djt.dropout(block(x, x, p)[0], p)

    fast, x = compiled(f), noise(64)
    for p in (0.1, 0.5, 0.9):
        assert torch.equal(seeded(fast, x, p), seeded(f, x, p))


# With scalar code, Inductor skips its trial programs and vector headers, which take most of its
# time.
@torch._inductor.config.patch(
    {"cpp.simdlen": 1, "cpp.vec_isa_ok": True, "cpp_cache_precompile_headers": False}
)
def test_inductor():
    def f(x, bias):
        return djt.dropout(x), djt.dropout(x), block(x, bias, 0.25, key=KEY)[0]

    x, bias = torch.ones(2, 64, requires_grad=True), torch.zeros(64, requires_grad=True)
    fast = compiled(f, "inductor")
    first, second, fused = seeded(fast, x, bias)
    assert not torch.equal(first, second) and not torch.equal(first, fast(x, bias)[0])
    assert torch.equal(first, seeded(fast, x, bias)[0])

    expected = f(x, bias)[2]
    dx, dbias = torch.autograd.grad((first + fused).sum(), (x, bias))
    assert torch.equal(fused, expected)
    assert_close((dx - first, dbias), torch.autograd.grad(expected.sum(), (x, bias)))


def test_inductor_keeps_a_copy_of_attentions_mask():
    def f(x, mask):
        return djt.scaled_dot_product_attention(x, x, x, mask, 0.5, dropout_key=key)

    key, x, mask = torch.tensor(dj.key(1)), noise(5, 8).requires_grad_(), noise(5, 5)
    expected = torch.autograd.grad(f(x, mask).sum(), x)
    y = compiled(f, "inductor")(x, mask)
    mask.zero_()
    assert_close(torch.autograd.grad(y.sum(), x), expected)
