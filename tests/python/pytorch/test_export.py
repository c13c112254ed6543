"""What `torch.export` and `torch.compile` record needs nothing of the process that recorded it."""

import copy
import io
import json
import math

import numpy as np
import pytest
import torch
from exported_models import train
from processes import TESTS, run_python
from torch import func, nn, vmap
from torch._dynamo.backends.common import aot_autograd
from torch.autograd import forward_ad
from torch.export import Dim, export
from torch.testing import assert_close
from variants import noise, seeded

import dropjit as dj
import dropjit.torch as djt

KEY = torch.tensor(dj.key(2))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.bias, self.weight = nn.Parameter(torch.randn(8)), nn.Parameter(torch.randn(8))

    @djt.fuse
    def forward(self, key, x, residual):
        y = dj.layer_norm(dj.dropout(key, x + self.bias, 0.25) + residual, self.weight, None)
        return y - dj.mean(y, 1, keepdim=True)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.dropout, self.block = nn.Linear(8, 8), nn.Dropout(0.5), Block()

    def forward(self, x):
        y = self.block(self.dropout(self.linear(x)), x)
        return djt.scaled_dot_product_attention(y, y, y, dropout_p=0.25, is_causal=True)


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def reloaded(function, *inputs, dynamic=None, **options):
    shapes = dynamic and (tuple(dynamic),)
    file = io.BytesIO()
    torch.export.save(export(Calling(function), inputs, dynamic_shapes=shapes, **options), file)
    return torch.export.load(io.BytesIO(file.getvalue())).module()


def with_gradient(function, x):
    y = seeded(function, x.requires_grad_())
    return y, torch.autograd.grad(y.sin().sum(), x)[0]


def test_a_saved_model_trains_in_another_process_with_other_shapes(tmp_path):
    model = djt.patch(seeded(Network))
    shapes = [{0: Dim("batch"), 1: Dim("length")}]
    program = export(model, (torch.ones(4, 4, 8),), dynamic_shapes=shapes)
    assert "aten.dropout" not in str(program.graph)
    batches = [noise(*shape, 8, dtype=torch.float32) for shape in ((3, 5), (1, 8), (2, 1), (8, 40))]
    torch.export.save(program, tmp_path / "model.pt2")
    torch.save(batches, tmp_path / "batches.pt")
    run_python(TESTS / "exported_models.py", tmp_path)
    assert_close(torch.load(tmp_path / "out.pt"), train(model, batches))


def unsaved(function, *inputs, **options):
    """Exports without saving, since PyTorch 2.10 cannot save a uint64 tensor such as a key."""
    return export(Calling(function), inputs, **options).module()


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    "exported", [unsaved, pytest.param(reloaded, marks=pytest.mark.from_torch("2.14"))]
)
def test_an_exported_graph_has_every_derivative_and_is_batched(exported, strict):
    fused = djt.fuse(lambda key, x: dj.softmax(dj.dropout(key, x * x, 0.5)))

    def f(x):
        return djt.dropout(fused(x, key=KEY), key=KEY)

    def tangent(f, x):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(f(forward_ad.make_dual(x, x))).tangent

    x, loaded = noise(6), exported(f, noise(6), strict=strict)
    for use in (
        with_gradient,
        tangent,
        lambda f, x: func.hessian(lambda x: f(x).square().sum())(x),
        lambda f, x: vmap(func.grad(lambda x: f(x).square().sum()))(torch.stack([x, 2 * x])),
    ):
        assert_close(use(loaded, x.clone()), use(f, x.clone()), rtol=1e-12, atol=1e-12)


def test_an_exported_graph_is_decomposed_compiled_and_exported_again():
    model, x = djt.patch(seeded(Network)), noise(2, 3, 8, dtype=torch.float32)
    shapes = [{1: Dim("length")}]
    program = export(model, (x,), dynamic_shapes=shapes)
    torch.compiler.reset()
    for module in (
        copy.deepcopy(program).run_decompositions().module(),
        torch.compile(program.module(), backend="aot_eager", dynamic=True),
        export(program.module(), (x,), dynamic_shapes=shapes).module(),
    ):
        y = noise(2, 7, 8, dtype=torch.float32)
        assert_close(with_gradient(module, y.clone()), with_gradient(model, y.clone()))


def test_eval_mode_exports_no_operator():
    model = nn.Sequential(nn.Linear(4, 32), djt.Dropout()).eval()
    assert "dropjit" not in str(export(model, (torch.ones(2, 4),)).graph)


def branching(key, x):
    return x * 2 if x.shape[0] > 1 and x.shape[0] * x.shape[1] != 3 else x


@pytest.mark.parametrize(
    "body",
    [
        lambda key, x: dj.dropout(key, x, 0.5).flatten() / x.numel(),
        lambda key, x: dj.var(x) * x.reshape(x.shape[1], -1),
        lambda key, x: dj.cat([x[1:], x.flip(0), x[:1] * x.shape[0]]),
        lambda key, x: dj.attention(key, x[:, :2], x[:, :2], x[:, :2], 0.5, is_causal=True),
        lambda key, x: dj.vmap(lambda row: dj.dropout(key, row, 0.5), randomness="different")(x),
        lambda key, x: x * dj.arange(x.shape[1]) + np.float64(0.5),
        branching,
    ],
    ids=range(7),
)
def test_a_dynamic_export_follows_what_the_function_does_with_its_shapes(body):
    fused = djt.fuse(body)
    loaded = reloaded(fused, noise(4, 4), dynamic=[{0: Dim("rows"), 1: Dim("columns")}])
    for x in (noise(2, 3), noise(77, 5)):
        assert_close(with_gradient(loaded, x.clone()), with_gradient(fused, x), rtol=0, atol=0)


def in_rows_if_possible(key, x):
    try:
        return dj.softmax(x.reshape(-1, 77)).flatten()
    except ValueError:
        return x


@pytest.mark.parametrize(
    "body",
    [
        lambda key, x: x * 2 if len(x) == 77 else x,
        lambda key, x: x * 2 if x.shape[0] % 1000 == 77 else x,
        lambda key, x: x * {77: 2}.get(x.shape[0], 1),
        lambda key, x: x * ([1] * 77 + [2] * 10**6)[x.shape[0]],
        lambda key, x: x * 2 if math.log2(x.shape[0]).is_integer() else x,
        lambda key, x: x * 2 if isinstance(x.shape[0], int) else x,
        lambda key, x: x * x.shape[0] ** -0.5,
        lambda key, x: x[::1000],
        lambda key, x: x * np.arange(x.shape[0]),
        lambda key, x: sum(x),
        lambda key, x: x * {"77": 2}.get(f"{x.shape[0]}", 1),
        in_rows_if_possible,
    ],
    ids=range(12),
)
def test_an_extent_that_no_formula_covers_is_fixed_when_it_is_exported(body, caplog):
    fused, x = djt.fuse(body), noise(12)
    with pytest.raises(Exception, match="specialized it to be a constant"):
        reloaded(fused, x, dynamic=[{0: Dim("rows")}])
    with caplog.at_level("INFO", "dropjit"):
        assert torch.equal(reloaded(fused, x, dynamic=[{0: Dim.AUTO}])(x), fused(x))
    assert "axis 0 of tensor 1 is fixed: " in caplog.text


@pytest.mark.parametrize(
    ("body", "refused"),
    [
        (lambda key, x, y: x * 2 if x.shape[0] == 77 else x, (77, 9)),
        (lambda key, x, y: x * 2 if (x + x)[1:].shape == (76,) else x, (77, 9)),
        (lambda key, x, y: x[:5_000_000], (5_000_001, 9)),
        (lambda key, x, y: x[: y.shape[0]], (5, 9)),
        (lambda key, x, y: dj.sum((x[:, None] * y).flatten()[:4000]), (128, 300)),
        (lambda key, x, y: x / max(x.shape[0] - 1, 1), (1, 9)),
        (lambda key, x, y: dj.squeeze(x[:, None]), (1, 9)),
    ],
    ids=range(7),
)
def test_a_shape_for_which_the_function_would_take_another_branch_is_refused(body, refused):
    fused = djt.fuse(body)
    loaded = reloaded(fused, noise(12), noise(10), dynamic=[{0: Dim.AUTO}] * 2)
    assert torch.equal(loaded(noise(30), noise(7)), fused(noise(30), noise(7)))
    with pytest.raises(Exception, match=r"Guard failed|traced for shapes with|Expected|assertion"):
        loaded(*map(torch.ones, [(n,) for n in refused]))


@pytest.mark.parametrize(
    "body",
    [
        lambda key, x: dj.grad(lambda x: dj.sum(dj.square(x[2:])))(x),
        lambda key, x: x ** x.shape[0],
    ],
    ids=range(2),
)
def test_a_text_that_differs_for_the_least_extents_serves_all_others(body):
    fused = djt.fuse(body)
    loaded = reloaded(fused, noise(8, 2), dynamic=[{0: Dim.AUTO, 1: Dim("columns")}])
    for x in (noise(5, 2), noise(7, 3), noise(11, 9)):
        assert torch.equal(loaded(x), fused(x))


def test_extents_that_depend_on_each_other_stay_dynamic():
    fused = djt.fuse(
        lambda key, flat, x, more: flat.view(x.shape) + more[1:] * dj.rsqrt(x.shape[1])
    )

    def f(x, more):
        return fused(x.flatten(), x, more)

    length = Dim("length", max=128)
    shapes = [{0: Dim("batch"), 1: length}, {0: length + 1}]
    loaded = reloaded(f, noise(3, 6), noise(7), dynamic=shapes)
    assert torch.equal(loaded(noise(5, 128), noise(129)), f(noise(5, 128), noise(129)))


@pytest.mark.parametrize("most", [8, 128])
def test_bounded_dimensions_whose_values_meet_the_constants(most):
    @djt.fuse
    def fused(key, x):
        y = dj.layer_norm(x - x.mean((0, 1)), None, None) / x.std(1, keepdim=True)
        return dj.attention(key, y, y, y, 0.1)

    shapes = [{0: Dim("batch", max=16), 1: Dim("length", max=most)}]
    loaded = reloaded(fused, noise(3, 4, 8), dynamic=shapes)
    for x in (noise(2, most, 8), noise(0, 5, 8)):
        assert torch.equal(seeded(loaded, x), seeded(fused, x))


@pytest.mark.from_torch("2.14")
@pytest.mark.parametrize("strict", [False, True])
def test_a_model_that_uses_vmap_is_exported(strict):
    patched, x = djt.patch(nn.Dropout()), noise(3, 8)
    fused = djt.fuse(lambda key, x: dj.softmax(dj.dropout(key, x, 0.5)))

    def f(x):
        return vmap(lambda row: fused(patched(row)), randomness="different")(x)

    loaded = export(Calling(f), (x,), strict=strict).module()
    assert_close(with_gradient(loaded, x.clone()), with_gradient(f, x.clone()))


def test_a_loaded_model_under_autocast_and_in_another_dtype():
    model, x = djt.patch(seeded(Network)), noise(2, 3, 8, dtype=torch.float32)
    loaded = export(model, (x,)).module()
    with torch.autocast("cpu"):
        assert_close(seeded(loaded, x), seeded(model, x).float(), rtol=0.05, atol=0.05)
    with pytest.raises(TypeError, match="forward: the saved function cannot take these tensors"):
        loaded.double()(x.double())

    dropping = export(djt.Dropout(), (x,)).module()
    with torch._subclasses.FakeTensorMode():
        assert dropping(torch.ones(2, 3, 8, dtype=torch.float64)).dtype == torch.float64


def test_no_list_that_may_be_empty_is_passed_empty():
    """AOTInductor turns an empty list into None, so the schema must make such a list optional."""
    graph = export(Calling(djt.fuse(lambda key, x: dj.sum(x))), (noise(3),)).graph
    (node,) = [node for node in graph.nodes if "dropjit" in str(node.target)]
    assert [] not in node.args


def test_the_range_and_the_step_of_a_dimension_count():
    @djt.fuse
    def gated(key, x):
        assert x.shape[0] <= 64
        a, b = dj.chunk(x[:100], 2)
        return a * b + dj.sum(x[:8])

    loaded = reloaded(gated, noise(12), dynamic=[{0: 2 * Dim("half", min=4, max=32)}])
    for x in (noise(8), noise(64)):
        assert torch.equal(loaded(x), gated(x))


def test_pytorch_is_told_that_an_extent_must_be_a_multiple():
    fused = djt.fuse(lambda key, x, y: dj.reshape(x + y, (-1, 4))[:, 0] + x[::4])
    with pytest.raises(Exception, match=r"rows = 4\*_rows"):
        reloaded(fused, noise(12), noise(12), dynamic=[{0: Dim("rows")}] * 2)
    loaded = reloaded(fused, noise(12), noise(12), dynamic=[{0: 4 * Dim("rows")}] * 2)
    assert torch.equal(loaded(noise(20), noise(20)), fused(noise(20), noise(20)))


def test_an_export_copies_what_the_function_captures():
    table, flags = torch.arange(4.0), {"scale": 2}
    fused, x = djt.fuse(lambda key, x: x * table * flags["scale"]), torch.ones(3, 4)
    first = export(Calling(fused), (x,), dynamic_shapes=[({0: Dim("rows")},)]).module()
    table.data += 1
    second = reloaded(fused, x)
    flags["scale"] = 0
    assert first(x[:2]).tolist() == [[0, 2, 4, 6]] * 2
    assert second(x).tolist() == [[2, 4, 6, 8]] * 3


def compiled_calls(function, x):
    """The strings among the arguments of each `dropjit::run`, forward and backward."""
    calls = []

    def note(graph, inputs):
        calls.extend(node.args[:3] for node in graph.graph.nodes if "dropjit" in str(node.target))
        return torch._functorch.aot_autograd.make_boxed_func(graph)

    torch.compiler.reset()
    backend = aot_autograd(fw_compiler=note)
    with_gradient(torch.compile(lambda x: function(x, key=KEY), backend=backend, dynamic=True), x)
    return calls


def run_operator(recipe, text, origin, *tensors):
    types = ("float64", [tensors[0].dim()], list(tensors[0].shape))
    kinds = "t" * len(tensors)
    return torch.ops.dropjit.run(recipe, text, origin, KEY, kinds, tensors, [], [], *types, [])[0]


def test_a_compiled_graph_runs_where_its_function_is_not():
    fused = djt.fuse(lambda key, x: dj.dropout(key, x, 0.5) * dj.mean(x))
    forward, backward = [(*call[:2], "other#0") for call in compiled_calls(fused, noise(3, 4))]
    x = noise(5, 7).requires_grad_()
    y = fused(x, key=KEY)
    assert torch.equal(run_operator(*forward, x), y)
    assert torch.equal(run_operator(*backward, x, y), torch.autograd.grad(y, x, y)[0])


def test_a_compiled_graph_that_follows_captures_says_that_it_cannot_leave():
    table = noise(4)
    recipe, text, origin = compiled_calls(djt.fuse(lambda key, x: x * table), noise(4))[0]
    with pytest.raises(RuntimeError, match="runs only in the process that made it"):
        run_operator(recipe, text, origin + "0", noise(4))


def test_a_warm_inductor_cache_serves_only_its_own_program(tmp_path):
    script = """
import sys, torch, dropjit.torch as djt
from torch._dynamo.utils import counters
torch._inductor.config.cpp.vec_isa_ok = True
for factor in map(int, sys.argv[1:]):
    torch.compiler.reset()
    scale = djt.fuse(lambda key, x: x * factor)
    key = torch.zeros(2, dtype=torch.uint64)
    y = torch.compile(lambda x: scale(x, key=key))(torch.ones(4))
    print(int(y[0]), counters["inductor"]["fxgraph_cache_hit"])
"""
    cache = {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path)}
    assert run_python("-c", script, 2, 3, **cache)[0].split() == ["2", "0", "3", "0"]
    assert run_python("-c", script, 5, 3, **cache)[0].split() == ["5", "0", "3", "1"]


def test_the_calls_of_format_1_still_run():
    x, p = noise(6, 4, 4).requires_grad_(), 0.5
    rows = dj.vmap(lambda x: dj.dropout(KEY, x, p), randomness="same")(x.detach())
    expected = {
        "dropout": dj.feature_dropout(KEY, x.detach(), p),
        "window": dj.dropout(KEY, x.detach(), p, global_shape=(9, 4, 4), offset=(2, 0, 0)),
        "batched": rows,
        "linear_part": djt.dropout(x, p, key=KEY),
        "attention": djt.scaled_dot_product_attention(x, x, x, None, p, True, dropout_key=KEY),
        "attention_weights": dj.dropout(KEY, dj.softmax(x.detach()), p),
        "copy": x,
        "fused": x / 48,
        "pulled_back": x / 48,
        "pushed_forward": x / 48,
    }
    calls = json.loads((TESTS / "pytorch/operator-calls-1.json").read_text())
    assert calls.keys() == expected.keys()
    for name, (recipe, text, kinds) in calls.items():
        operands = ([x] * kinds.count("t"), [p] * kinds.count("f"), [])
        found = torch.ops.dropjit.run(
            recipe, text, "", KEY, kinds, *operands, "float64", [3], list(x.shape), []
        )
        assert_close(found[0], expected[name])


@pytest.mark.from_torch("2.14")
def test_a_model_that_the_first_release_saved_still_trains():
    loaded = torch.export.load(TESTS / "pytorch/network-1.pt2").module()
    model = djt.patch(Network())
    model.load_state_dict(loaded.state_dict())
    batches = [noise(3, 5, 8, dtype=torch.float32), noise(1, 9, 8, dtype=torch.float32)]
    assert_close(train(loaded, batches), train(model, batches))


def test_a_graph_from_a_newer_release_says_so():
    with pytest.raises(RuntimeError, match="novelty.*, which only a newer release has"):
        run_operator("(('novelty',),)", "", "", noise(4))
