import copy
import functools
import gc
import operator
import pickle
import weakref

import pytest
import stream
import torch
from containers import CONTAINERS, parts_of
from torch import func, vmap
from torch.autograd import gradcheck, gradgradcheck
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from variants import noise, seeded

import dropjit as dj
import dropjit.torch as djt

KEY = dj.key(11)
KEYS = torch.tensor(dj.split(KEY, 3))


@djt.fuse
def block(key, x, bias, residual, p=0.3, training=True):
    """A block."""
    return dj.dropout(key, dj.gelu(x + bias), p, training) + residual


def reference(mask, x, bias, residual, p=0.3):
    return functional.gelu(x + bias) * mask / (1 - p) + residual


def mask_of(key, shape=(2, 5), p=0.3):
    return torch.tensor(stream.mask(key, shape, p))


def inputs(*batch):
    shapes = ((*batch, 2, 5), (5,), (*batch, 2, 5))
    return [noise(*shape, seed=seed).requires_grad_() for seed, shape in enumerate(shapes)]


def test_forward_is_one_launch_and_backward_is_fused():
    primals, cotangent = inputs(), noise(2, 5, seed=7)
    start = dj.stats()["launches"]
    y = block(*primals, key=KEY)
    assert dj.stats()["launches"] == start + 1
    gradients = torch.autograd.grad(y, primals, cotangent)
    assert dj.stats()["launches"] <= start + 3  # The bias's gradient takes a sum.

    expected = reference(mask_of(KEY), *primals)
    assert_close(y, expected)
    assert_close(gradients, torch.autograd.grad(expected, primals, cotangent))
    assert (block.__name__, block.__doc__) == ("block", "A block.")


def test_backward_keeps_the_key_and_the_arguments():
    primals, saved = inputs(), []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        block(*primals)
    assert saved[0].nbytes == 16 and list(map(id, saved[1:])) == list(map(id, primals))


def test_gradcheck():
    def f(*primals):
        return block(*primals, key=KEY)

    options = {"check_batched_grad": True}
    assert gradcheck(f, inputs(), check_forward_ad=True, check_batched_forward_grad=True, **options)
    assert gradgradcheck(f, inputs(), check_fwd_over_rev=True, **options)


def test_per_sample_gradients_of_a_shared_bias():
    x, bias, residual = (primal.detach() for primal in inputs(3))

    def each(f, randomness):
        gradient = func.grad(lambda *args: f(*args).square().sum(), (1, 2))
        return vmap(gradient, (0, 0, None, 1))(randomness, x, bias, residual.movedim(0, 1))

    found = each(lambda key, *primals: block(*primals, key=key), KEYS)
    assert_close(found, each(reference, torch.stack([mask_of(key) for key in KEYS])))


@pytest.mark.parametrize(("mode", "masks"), [("same", 1), ("different", 3)])
def test_monte_carlo_and_its_gradient(mode, masks):
    primals = inputs()
    y = seeded(vmap(lambda _: block(*primals), randomness=mode), torch.ones(3))
    kept = y != primals[2]
    assert len(kept.unique(dim=0)) == masks
    expected = reference(kept, *primals)
    assert_close(y, expected)
    assert_close(
        torch.autograd.grad(y.sum(), primals), torch.autograd.grad(expected.sum(), primals)
    )


def test_higher_derivatives():
    x, bias, residual = (primal.detach() for primal in inputs())
    for transform in (func.jacrev, func.hessian, lambda f: func.jacfwd(func.jacfwd(f))):
        found = transform(lambda bias: block(x, bias, residual, key=KEY))(bias)
        assert_close(
            found, transform(lambda bias: reference(mask_of(KEY), x, bias, residual))(bias)
        )


def test_checkpointing_and_autocast():
    primals = inputs()
    with torch.autocast("cpu"):
        y = seeded(checkpoint, block, *primals, use_reentrant=False)
    expected = seeded(block, *primals)
    assert_close(
        torch.autograd.grad(y.sum(), primals), torch.autograd.grad(expected.sum(), primals)
    )


def test_a_changing_number_compiles_nothing():
    primals = inputs()
    block(*primals, p=0.1)
    compiles = dj.stats()["compiles"]
    assert_close(block(*primals, p=0.6, key=KEY), reference(mask_of(KEY, p=0.6), *primals, p=0.6))
    assert dj.stats()["compiles"] == compiles
    with pytest.raises(ValueError, match="p must be between 0 and 1, got 1.5"):
        block(*primals, p=1.5)


def test_without_a_draw_the_generator_is_left_alone():
    x, bias, residual = inputs(3)
    state = torch.get_rng_state()
    y = vmap(block, (0, None, 0))(x, bias, residual, training=False)
    assert_close(y, reference(1, x, bias, residual, p=0))
    assert torch.equal(torch.get_rng_state(), state)
    with pytest.raises(RuntimeError, match="randomness error mode"):
        vmap(block, (0, None, 0))(x, bias, residual)


@pytest.mark.parametrize(
    "draw",
    [
        lambda key, x: dj.with_saved_key(dj.save_key(key), lambda key: dj.dropout(key, x, 0.5)),
        lambda key, x: dj.vmap(dj.dropout, (0, None, None))(dj.split(key), x, 0.5),
        lambda key, x: dj.grad(lambda x: dj.sum(dj.dropout(key, x, 0.5)))(x),
        lambda key, x: dj.fold_in(key, 1),
    ],
)
def test_any_use_of_the_key_gets_a_new_one(draw):
    f, x = djt.fuse(draw), torch.ones(64)
    assert seeded(f, x).tolist() == seeded(f, x).tolist() != f(x).tolist()


def test_a_p_of_0_is_traced_and_so_takes_a_key():
    x, bias, residual = inputs(3)
    with pytest.raises(RuntimeError, match="randomness error mode"):
        vmap(block, (0, None, 0))(x, bias, residual, p=0.0)
    y = vmap(block, (0, None, 0), randomness="same")(x, bias, residual, p=0.0)
    assert_close(y, reference(1, x, bias, residual, p=0))


def test_a_subclass_is_kept():
    class Marked(torch.Tensor):
        pass

    x, bias, residual = inputs()
    y, expected = (
        seeded(block, x, bias.as_subclass(Marked), residual),
        seeded(block, x, bias, residual),
    )
    assert type(y) is Marked and torch.equal(y, expected)
    assert torch.equal(*(torch.autograd.grad(z.sum(), bias)[0] for z in (y, expected)))


def test_several_results_of_which_some_are_unused_or_not_floats():
    @djt.fuse
    def f(key, parts, count):
        y, mask = dj.native_dropout(key, parts["x"] * count, 0.3)
        return {"y": y, "mask": mask, "rest": (dj.sum(parts["x"]), parts["unused"] + 1)}

    x, _, unused = inputs()
    count = torch.arange(5)
    results = f({"x": x, "unused": unused}, count, key=KEY)
    assert torch.equal(results["mask"], mask_of(KEY)) and not results["mask"].requires_grad
    (results["y"].sum() + results["rest"][0]).backward()
    assert_close(x.grad, mask_of(KEY).double() * count / 0.7 + 1)
    assert not unused.grad.any()

    def y_of(x):
        return f({"x": x, "unused": x}, count, key=KEY)["y"]

    assert_close(*func.jvp(y_of, (x.detach(),), (x.detach(),)))


def test_a_vmap_inside_folds_the_key_in_backward_as_in_forward():
    f = djt.fuse(dj.vmap(lambda key, x: dj.dropout(key, x, 0.5), (None, 0), 0, "different"))
    x = torch.ones(3, 16, requires_grad=True)
    y = f(x, key=KEY)
    assert torch.equal(y, torch.stack([2.0 * mask_of(key, (16,), 0.5) for key in KEYS]))
    assert torch.equal(func.jacrev(lambda x: f(x, key=KEY))(x).sum((0, 1)), y)


def test_misuse():
    x, bias, residual = inputs()
    with pytest.raises(TypeError, match="requires grad.*pass the tensor as an argument"):
        djt.fuse(lambda key, x: x + bias)(x)
    with pytest.raises(TypeError, match="must be PyTorch tensors"):
        block(x, bias.detach().numpy(), residual)
    with pytest.raises(TypeError, match="a saved key is no tensor"):
        djt.fuse(lambda key, x: (x, dj.save_key(key)))(x)
    with pytest.raises(ValueError, match="broadcast"):
        block(x, bias[1:], residual)


def test_a_fused_function_can_be_collected():
    def function(key, x):
        return dj.dropout(key, x, 0.5)

    watch = weakref.ref(function)
    djt.fuse(function)(inputs()[0]).sum().backward()
    del function
    gc.collect()
    assert watch() is None


def test_pickling_and_copying():
    x = torch.ones(64)
    for f in (djt.fuse(dj.dropout), djt.fuse(functools.partial(dj.dropout, train=True))):
        expected = f(x, 0.5, key=KEY)
        for other in (pickle.loads(pickle.dumps(f)), copy.deepcopy(f)):
            assert torch.equal(other(x, 0.5, key=KEY), expected)
    assert pickle.loads(pickle.dumps(block)) is block


def test_dtypes_as_arguments_and_in_comparisons():
    @djt.fuse
    def cast(key, x, dtype):
        return x + 1 if x.dtype == dtype else dj.to(x, dtype)

    for call in (cast, torch.compile(cast, fullgraph=True, backend="aot_eager")):
        assert call(torch.ones(1), torch.float32) == 2
        assert call(torch.ones(1), torch.bfloat16).dtype == torch.bfloat16

    def compare(x):
        assert x.dtype == torch.float32 and torch.float32 == x.dtype  # noqa: SIM300
        assert x.dtype != torch.float64 and x.dtype not in (torch.float16, torch.bfloat16)
        assert (x.dtype != torch.float32) is False
        return x

    assert dj.jit(compare)(torch.ones(1)) == 1


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (functional.silu, "use dropjit.silu"),
        (functional.gelu, "use dropjit.gelu"),
        (lambda x: functional.dropout(x, 0.5), "use dropjit.dropout"),
        (lambda x: torch.amax(x, 0), "use dropjit.max"),
        (lambda x: torch.add(torch.ones(2), x), "use the operator \\+"),
        (torch.randn_like, "draw from the key, with dropjit.normal"),
        (lambda x: torch.split(x, 1), "use the value's method split"),
        (lambda x: functional.linear(x, torch.eye(2)), "dropjit has no such operation"),
    ],
)
def test_pytorchs_functions_say_what_to_use_on_a_traced_value(function, advice):
    with pytest.raises(TypeError, match=f"cannot take a traced value: {advice}"):
        djt.fuse(lambda key, x: function(x))(torch.ones(2))


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "and_",
        "or_",
        "eq",
        "ne",
        "lt",
        "le",
        "gt",
        "ge",
        "iadd",
        "imul",
    ],
)
def test_a_tensor_on_the_left_of_a_traced_value(name):
    apply, left, right = getattr(operator, name), torch.tensor([1.0, 4.0]), torch.tensor([2.0, 4.0])
    if name.endswith("_"):
        left, right = left > 1, right > 1
    assert torch.equal(djt.fuse(lambda key, x: apply(left, x))(right), apply(left.clone(), right))


@pytest.mark.parametrize("make", CONTAINERS.values(), ids=CONTAINERS.keys())
def test_a_container_comes_back_as_itself(make):
    @djt.fuse
    def scale(key, given):
        assert type(given) is type(make(0, 0))
        x, y = parts_of(given)
        return make(2 * x, 3 * y)

    x, y = (torch.ones(4, requires_grad=True) for _ in range(2))
    results = scale(make(x, y))
    assert type(results) is type(make(0, 0))
    sum(parts_of(results)).sum().backward()
    assert x.grad.tolist() == [2] * 4 and y.grad.tolist() == [3] * 4
