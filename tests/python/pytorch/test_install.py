"""`install`: which calls it takes over, which it leaves to PyTorch, and that it can be undone."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch._functorch.config
from processes import run_python
from torch import func, nn, vmap
from torch.nn import functional
from torch.testing import assert_close
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils._python_dispatch import TorchDispatchMode
from variants import noise, seeded

import dropjit as dj
import dropjit.torch as djt
from dropjit import _torch_internals as internals

FUNCTIONS = ("dropout", "dropout2d", "dropout3d", "alpha_dropout", "feature_alpha_dropout")
# For backward, dropjit saves a small tensor's mask and a large tensor's key. SMALL still counts as
# small in a batch of 4.
SMALL, LARGE = 2000, 70_000
sizes = pytest.mark.parametrize("size", [SMALL, LARGE])


@pytest.fixture(autouse=True)
def nothing_stays_installed():
    yield
    djt.uninstall()


class StockDraws(TorchDispatchMode):
    """Counts the masks that PyTorch draws, without asking dropjit."""

    count = 0

    def __torch_dispatch__(self, operator, _, args=(), kwargs=None):
        self.count += "bernoulli" in operator.name() or "native_dropout" in operator.name()
        return operator(*args, **(kwargs or {}))


def reasons(installed):
    return [row.reason for row in installed.report()]


def with_gradient(function, x):
    x = x.detach().requires_grad_()
    y = seeded(function, x)
    return y, torch.autograd.grad(y.sin().sum(), x)[0]


def compiled(function, **options):
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("inplace", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@sizes
def test_each_function_gives_dropjits_bits(name, inplace, dtype, size):
    x = noise(10, 5, 4, size // 200, dtype=dtype)
    expected = with_gradient(lambda x: getattr(djt, name)(x * 1, 0.3, True, inplace), x)
    with djt.install() as installed:
        found = with_gradient(lambda x: getattr(functional, name)(x * 1, 0.3, True, inplace), x)
        target = x.clone()
        assert (getattr(functional, name)(target, 0.3, True, inplace) is target) == inplace
    assert_close(found, expected, rtol=0, atol=0)
    assert [row[1:] for row in installed.report()] == [(None, 2, 2 * size)]


class OwnDropout(nn.Dropout):
    def forward(self, input):
        return super().forward(input) + 1


MODELS = {
    "a subclass": lambda: OwnDropout(),
    "attention with its weights": lambda: nn.MultiheadAttention(32, 2, 0.5),
    "encoder": lambda: nn.TransformerEncoderLayer(32, 2, 32),
    "rnn": lambda: nn.RNN(32, 32, 2, dropout=0.5),
    "gru": lambda: nn.GRU(32, 32, 2, dropout=0.5),
    "lstm": lambda: nn.LSTM(32, 32, 2, dropout=0.5),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_is_reached_whole_and_eval_mode_keeps_its_bits(name):
    model, x = MODELS[name](), noise(24, 4, 32, dtype=torch.float32).requires_grad_()

    def run():
        y = model(x, x, x) if isinstance(model, nn.MultiheadAttention) else model(x)
        return y[0] if isinstance(y, tuple) else y

    with StockDraws() as stock:
        run()
    with djt.install() as installed, StockDraws() as left:
        run().sum().backward()
    assert left.count == 0 and sum(row.calls for row in installed.report()) == stock.count > 0

    model.eval()
    for mode in (torch.enable_grad, torch.no_grad, torch.inference_mode):
        with mode():
            expected = run()
            with djt.install() as installed:
                assert torch.equal(run(), expected) and not installed.report()


def test_attention_is_dropjits_and_pytorchs_own_without_dropout():
    operands = noise(3, 2, 2, 9, 4, dtype=torch.float32)
    attend = functional.scaled_dot_product_attention
    options = {"is_causal": True, "scale": 0.3}
    expected = seeded(djt.scaled_dot_product_attention, *operands, dropout_p=0.3, **options)
    without = with_gradient(lambda x: attend(*x, **options), operands)
    with djt.install() as installed:
        assert torch.equal(seeded(attend, *operands, dropout_p=0.3, **options), expected)
        for run in (lambda f: f, compiled):
            found = with_gradient(run(lambda x: attend(*x, **options)), operands)
            assert_close(found, without, rtol=0, atol=0)
    assert list(installed.report()) == [("scaled_dot_product_attention", None, 1, 2 * 2 * 9 * 9)]


def test_it_nests_and_is_undone():
    x = noise(SMALL)
    stock, ours = seeded(functional.dropout, x), seeded(djt.dropout, x)
    with djt.install() as outer:
        functional.dropout(x)
        with djt.install() as inner:
            functional.dropout(x)
        assert torch.equal(seeded(functional.dropout, x), ours)
        assert (outer.report()[0].calls, inner.report()[0].calls) == (3, 2)
    assert torch.equal(seeded(functional.dropout, x), stock)

    djt.install()
    assert torch.equal(seeded(functional.dropout, x), ours)
    djt.uninstall()
    djt.uninstall()
    assert torch.equal(seeded(functional.dropout, x), stock)
    with pytest.raises(KeyError), djt.install():
        raise KeyError
    assert torch.equal(seeded(functional.dropout, x), stock)
    assert outer.report()[0].calls == 3


def test_installing_leaves_the_generator_alone_and_compiles_nothing():
    state, before = torch.get_rng_state(), dj.stats()["launches"]
    with torch.no_grad(), torch.device("meta"), djt.install() as installed:
        assert str(installed.report()) == "No dropout has drawn a mask."
    assert torch.equal(torch.get_rng_state(), state) and dj.stats()["launches"] == before


def test_the_report_prints_as_a_table():
    with djt.install() as installed:
        functional.dropout(torch.ones(SMALL))
        functional.dropout(torch.ones(8), inplace=True)
    assert str(installed.report()).splitlines() == [
        "operator  calls  elements  ran on",
        "dropout       1     2,000  dropjit",
        "dropout_      1         8  PyTorch: it is tiny, and so quicker there",
    ]


@pytest.mark.parametrize(
    ("name", "value"),
    [("TRANSFORM_KEY", "NoSuchKey"), ("TRANSFORM_KEY", "Meta"), ("wrap_recomputations", None)],
)
def test_other_internals_are_refused_and_nothing_changes(monkeypatch, name, value):
    x = noise(SMALL)
    stock = seeded(functional.dropout, x)
    monkeypatch.setattr(internals, name, value)
    with pytest.raises(RuntimeError, match="cannot take over the operators of PyTorch 2"):
        djt.install()
    assert torch.equal(seeded(functional.dropout, x), stock)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("torch.__version__ = '2.9.1'", "needs PyTorch 2.10 or later, got 2.9.1"),
        ("del torch._C._dispatch_isTensorSubclassLike", "does not work with the internals of"),
    ],
)
def test_the_import_says_why_it_cannot_work(change, message):
    script = f"import torch; {change}\ntry: import dropjit.torch\nexcept ImportError as e: print(e)"
    assert message in run_python("-c", script)[0]


def test_only_the_first_installation_tries_the_operators():
    with djt.install():
        pass
    with torch.profiler.profile() as profile, djt.install():
        pass
    assert not [event.name for event in profile.events() if event.name.startswith("aten::")]


def test_other_threads():
    started = threading.Barrier(4)

    def work(_):
        started.wait()
        return [functional.dropout(torch.ones(SMALL)) for _ in range(25)]

    with ThreadPoolExecutor(4) as pool, djt.install() as installed:
        results = torch.stack([y for ys in pool.map(work, range(4)) for y in ys])
    assert list(installed.report()) == [("dropout", None, 100, 100 * SMALL)]
    assert len(results.unique(dim=0)) == 100


class Wrapper(torch.Tensor):
    @staticmethod
    def __new__(cls, inner):
        self = torch.Tensor._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype)
        self.inner = inner
        return self

    @classmethod
    def __torch_dispatch__(cls, operator, _, args=(), kwargs=None):
        inner = [x.inner if isinstance(x, Wrapper) else x for x in args]
        return Wrapper(operator(*inner, **(kwargs or {})))


HANDED_BACK = {
    "tiny": lambda x: functional.dropout(x[:100]),
    "complex": lambda x: functional.dropout(x.to(torch.complex128)),
    "more than 12 axes": lambda x: functional.dropout(x.view(-1, *[1] * 12)),
    "functionalize": func.functionalize(functional.dropout),
    "Wrapper": lambda x: functional.dropout(Wrapper(x)).inner,
}


def test_attention_with_a_mask_of_another_kind_is_handed_back():
    x, mask = noise(8, 4), TwoTensor(noise(8, 8), noise(8, 8, seed=1))
    with djt.install() as installed:
        y = functional.scaled_dot_product_attention(x, x, x, mask, 0.5)
    assert type(y) is TwoTensor and set(reasons(installed)) == {"it is a TwoTensor"}


@pytest.mark.parametrize("reason", HANDED_BACK)
def test_what_is_handed_back_has_pytorchs_bits_and_a_reason(reason):
    def outcome():
        try:
            return seeded(HANDED_BACK[reason], noise(LARGE)).tolist()
        except RuntimeError as error:
            return str(error)

    expected = outcome()
    with djt.install() as installed:
        assert outcome() == expected
    (row,) = installed.report()
    assert reason in row.reason and row.calls == 1


@pytest.mark.parametrize(
    "call",
    [
        lambda x: torch.dropout(x, 1.5, True),
        lambda x: torch.feature_dropout(x, 0.5, True),
        lambda x: functional.dropout(x.long()),
        lambda x: functional.dropout(x.requires_grad_(), inplace=True),
        lambda x: functional.dropout(x[:1].expand(len(x)), inplace=True),
        lambda x: vmap(functional.dropout)(x.view(2, -1)),
        lambda x: functional.scaled_dot_product_attention(x[None], x[None, 1:], x[None], None, 0.5),
    ],
)
@sizes
def test_an_error_stays_an_error(call, size):
    with pytest.raises(RuntimeError) as stock:
        call(noise(size))
    with djt.install(), pytest.raises(RuntimeError) as ours:
        call(noise(size))
    assert str(ours.value)[:30] == str(stock.value)[:30]


def batched_gradients(f, x):
    x = x.detach().requires_grad_()
    return torch.autograd.grad(f(x), x, noise(3, len(x)), is_grads_batched=True)


def dual(f, x):
    with torch.autograd.forward_ad.dual_level():
        y = f(torch.autograd.forward_ad.make_dual(x, x.cos()))
        return tuple(torch.autograd.forward_ad.unpack_dual(y))


def loss(f):
    return lambda x: f(x).sin().sum()


def of_three(f, x):
    return lambda w: f(x * w.sum() + w[0]).sin().sum()


TRANSFORMS = {
    "vmap, different": lambda f, x: vmap(f, randomness="different")(x.expand(4, -1)),
    "vmap, same": lambda f, x: vmap(f, randomness="same")(x.expand(4, -1)),
    "vmap, unbatched": lambda f, x: vmap(lambda _: f(x), randomness="different")(x[:4]),
    "nested vmap": lambda f, x: vmap(vmap(f, randomness="same"), randomness="different")(
        x.expand(2, 2, -1)
    ),
    "vmap(grad)": lambda f, x: vmap(func.grad(loss(f)), randomness="different")(x.expand(4, -1)),
    "grad(grad)": lambda f, x: func.grad(loss(func.grad(loss(f))))(x),
    "jvp": lambda f, x: func.jvp(f, (x,), (x.cos(),)),
    "jacrev": lambda f, x: func.jacrev(lambda x: f(x)[:3])(x),
    "hessian": lambda f, x: func.jacfwd(func.jacrev(of_three(f, x)), randomness="same")(x[:3]),
    "is_grads_batched": batched_gradients,
    "dual tensors": dual,
    "inference mode": lambda f, x: torch.inference_mode()(lambda: f(x.clone()))(),
}


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("size", [4200, LARGE])
def test_transforms_give_what_they_do_on_dropjits_function(transform, size):
    def run(drop):
        return seeded(TRANSFORMS[transform], lambda x: drop(x.tanh(), 0.3), noise(size))

    expected = run(djt.dropout)
    with djt.install() as installed:
        assert_close(run(functional.dropout), expected, rtol=0, atol=0)
    assert reasons(installed) == [None]


@pytest.mark.parametrize("autocast", [False, True])
def test_per_sample_gradients_through_attention(autocast, monkeypatch):
    # With AMX, `install` would use PyTorch's matrix products, which round differently.
    monkeypatch.setattr("dropjit._torch_internals.has_matrix_instructions", lambda: False)
    x = noise(3, 3, 1, 160, 4, dtype=torch.float32)

    def each(attend):
        gradient = func.grad(loss(lambda x: attend(*x, dropout_p=0.3)))
        with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
            return seeded(vmap(gradient, randomness="different"), x)

    expected = each(djt.scaled_dot_product_attention)
    with djt.install() as installed:
        assert torch.equal(each(functional.scaled_dot_product_attention), expected)
    assert list(installed.report()) == [("scaled_dot_product_attention", None, 1, 3 * 160 * 160)]


@pytest.mark.parametrize(
    "transform",
    [
        lambda f, x: vmap(f, randomness="same")(x),
        lambda f, x: vmap(lambda _: f(x), randomness="same")(x),
        lambda f, x: vmap(lambda x: func.vjp(f, x)[0], randomness="same")(x),
        lambda f, x: func.vjp(vmap(f, randomness="same"), x)[0],
    ],
)
def test_transformed_attention_under_autocast_has_pytorchs_dtype(transform):
    def attend(x):
        return functional.scaled_dot_product_attention(x, x, x, dropout_p=0.5)

    x = noise(2, 2, 1, 200, 4, dtype=torch.float32)
    with torch.autocast("cpu"):
        expected = transform(attend, x).dtype
        with djt.install() as installed:
            assert transform(attend, x).dtype == expected and reasons(installed) == [None]


def test_autocast_gives_pytorchs_dtypes():
    model, x = nn.TransformerEncoderLayer(32, 2, 32), noise(24, 4, 32, dtype=torch.float32)

    def dtypes():
        with torch.autocast("cpu", torch.bfloat16):
            attended = functional.scaled_dot_product_attention(x, x, x, dropout_p=0.5)
            return model(x).dtype, attended.dtype, functional.dropout(x).dtype

    expected = dtypes()
    with djt.install() as installed:
        assert dtypes() == expected and reasons(installed) == [None, None]


@pytest.mark.parametrize("dynamic", [False, True])
def test_torch_compile_follows_install_and_uninstall(dynamic):
    def f(x):
        y = functional.dropout(x.tanh(), 0.3).view(1, 2, -1, 125)
        return functional.scaled_dot_product_attention(y, y, y, dropout_p=0.3)

    fast, x = compiled(f, dynamic=dynamic), noise(LARGE)
    stock = with_gradient(fast, x)
    with djt.install() as installed:
        found = with_gradient(fast, x)
        assert reasons(installed) == [None, None]
        assert_close(found, with_gradient(f, x))
    assert not torch.equal(found[0], stock[0])
    assert_close(with_gradient(fast, x), stock, rtol=0, atol=0)


def test_a_small_dropout_stays_in_a_compiled_graph():
    fast, x = compiled(lambda x: functional.dropout(x)), noise(SMALL)
    expected = with_gradient(fast, x)
    with djt.install() as installed:
        assert_close(with_gradient(fast, x), expected, rtol=0, atol=0)
    assert reasons(installed) == ["it is small, and so quicker fused into a compiled graph"]


@djt.fuse
def fused_dropout(key, x):
    return dj.dropout(key, x, 0.5)


@pytest.fixture(params=["install", "patch", "function", "fuse"])
def any_dropout(request):
    torch.compiler.reset()
    if request.param == "install":
        djt.install()
    others = {"patch": djt.patch(nn.Dropout()), "function": djt.dropout, "fuse": fused_dropout}
    return others.get(request.param, nn.Dropout())


@pytest.mark.filterwarnings("error:Dynamo does not know")
def test_a_backward_that_runs_eagerly_in_a_compiled_step_is_not_compiled(any_dropout):
    forward = torch.compiler.disable(lambda x: any_dropout(x))

    def step(x):
        forward(x).backward(x)
        return x.grad

    graphs = []
    fast = torch.compile(step, backend=lambda graph, _: graphs.append(graph) or graph)
    found, expected = (seeded(f, torch.ones(LARGE, requires_grad=True)) for f in (fast, step))
    assert torch.equal(found, expected) and graphs == []


@pytest.mark.filterwarnings("error:Dynamo does not know")
def test_nor_is_an_operator_that_dynamo_leaves_to_run_eagerly():
    model, x = nn.LSTM(8, 8, 2, dropout=0.5), noise(4, 64, 8, dtype=torch.float32)
    graphs = []
    with djt.install() as installed:
        fast = torch.compile(model, backend=lambda graph, _: graphs.append(graph) or graph)
        assert torch.equal(seeded(fast, x)[0], seeded(model, x)[0])
    assert graphs == [] and [(row.reason, row.calls) for row in installed.report()] == [(None, 2)]


@pytest.mark.parametrize(
    "setting",
    [
        {"activation_memory_budget": 0.0001},
        {"activation_memory_budget": 0.5},
        {"aggressive_recomputation": True},
    ],
    ids=str,
)
def test_a_compiled_backward_that_saves_memory_draws_no_new_key(any_dropout, setting):
    x = torch.ones(LARGE, requires_grad=True)
    with torch._functorch.config.patch(setting):
        y = compiled(lambda x: any_dropout(any_dropout(x) * x))(x)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], 2 * y)


@sizes
def test_a_budget_of_zero_is_refused(any_dropout, size):
    fast, x = compiled(lambda x: any_dropout(x)), torch.ones(size, requires_grad=True)
    with torch._functorch.config.patch(activation_memory_budget=0):
        with pytest.raises(RuntimeError, match="activation_memory_budget = 0"):
            fast(x)
        assert fast(x.detach()).unique().tolist() == [0, 2]


@pytest.mark.from_torch("2.14")
def test_so_is_that_of_a_region(any_dropout):
    def f(x):
        with torch.autograd.graph.region_activation_memory_budget(0.0):
            return any_dropout(x)

    with pytest.raises(RuntimeError, match="activation_memory_budget = 0"):
        compiled(f)(torch.ones(LARGE, requires_grad=True))


@pytest.mark.filterwarnings("ignore:.*torch.jit", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("scripts", [False, pytest.param(True, marks=pytest.mark.torchscript)])
def test_exported_and_scripted_graphs_keep_pytorchs_operators(scripts):
    class Model(nn.Module):
        def forward(self, x):
            y = functional.dropout(x, 0.5, self.training)
            return functional.scaled_dot_product_attention(y, y, y, dropout_p=0.5)

    model, x = Model(), noise(2, 280, 125)

    def graphs():
        if scripts:
            return [torch.jit.script(model).code, torch.jit.trace(model, x, check_trace=False).code]
        exported = torch.export.export(model, (x,))
        return [
            str(exported.graph),
            str(copy.deepcopy(exported).run_decompositions().graph),
            str(torch.export.export(model, (x,), strict=True).graph),
            torch.fx.symbolic_trace(model).code,
        ]

    expected = graphs()
    with djt.install():
        assert graphs() == expected
