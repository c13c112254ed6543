"""`scaled_dot_product_attention`, against its formula with the stream's mask."""

import inspect
import math

import pytest
import stream
import torch
from torch import func, vmap
from torch.autograd import forward_ad
from torch.nn import functional
from torch.testing import assert_close
from variants import noise, seeded

import dropjit as dj
import dropjit.torch as djt
from dropjit import _torch_internals as internals
from dropjit.torch import _attention

KEY, P = dj.key(3), 0.3
attend = djt.scaled_dot_product_attention


@pytest.fixture(params=["fused", "unfused"])
def either_way(request, monkeypatch):
    """Runs a test on the fused path, and on the unfused path that a CPU without FMA takes."""
    monkeypatch.setattr(_attention, "_HAS_FMA", request.param == "fused")


def formula(query, key, value, attn_mask=None, is_causal=False, scale=None, enable_gqa=False):
    """The expected result. PyTorch's attention, with the identity as values, gives the weights."""
    identity = torch.eye(key.shape[-2], dtype=key.dtype).expand(*key.shape[:-1], -1)
    options = {"is_causal": is_causal, "scale": scale, "enable_gqa": enable_gqa}
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        weights = functional.scaled_dot_product_attention(
            query, key, identity, attn_mask, **options
        )
    if enable_gqa:
        value = value.repeat_interleave(query.shape[-3] // value.shape[-3], -3)
    return weights * torch.tensor(stream.mask(KEY, tuple(weights.shape), P)) / (1 - P) @ value


def ours(*operands, **options):
    return attend(*operands, dropout_p=P, dropout_key=KEY, **options)


def operands(*shapes, dtype=torch.float64):
    return [noise(*shape, dtype=dtype, seed=n).requires_grad_() for n, shape in enumerate(shapes)]


def with_gradients(function, tensors, **options):
    y = function(*tensors, **options)
    return y, torch.autograd.grad(y.sin().sum(), [x for x in tensors if x.requires_grad])


HEADS = (2, 4, 5, 3), (2, 4, 7, 3), (2, 4, 7, 6)
CASES = {
    "heads": (HEADS, {}),
    "no heads": (((5, 3), (7, 3), (7, 6)), {}),
    "a scale": (HEADS, {"scale": -0.7}),
    "causal": (HEADS, {"is_causal": True}),
    "causal, with more queries": (((7, 3), (5, 3), (5, 6)), {"is_causal": True}),
    "grouped heads": (((2, 4, 5, 3), (2, 2, 7, 3), (2, 1, 7, 6)), {"enable_gqa": True}),
    "broadcast": (((4, 5, 3), (2, 1, 7, 3), (3, 1, 1, 7, 6)), {}),
    "a bool mask": (HEADS, {"attn_mask": noise(2, 1, 5, 7) > -0.5}),
    "an added mask": ((*HEADS, (4, 1, 7)), {}),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.usefixtures("either_way")
def test_it_is_the_formula(case):
    shapes, options = CASES[case]
    tensors = operands(*shapes)
    assert_close(
        with_gradients(ours, tensors, **options), with_gradients(formula, tensors, **options)
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.usefixtures("either_way")
def test_large_scores_lose_only_the_last_roundings(dtype):
    query, key, value = (x.detach() for x in operands(*HEADS, dtype=dtype))
    found = ours(query * 8, key, value)
    expected = formula(query.double() * 8, key.double(), value.double())
    bound = 8 * torch.finfo(dtype).eps if dtype != torch.float32 else 2e-5
    assert found.dtype == dtype
    assert_close(found.double(), expected, rtol=0, atol=bound)


@pytest.mark.parametrize("is_bool", [True, False])
@pytest.mark.usefixtures("either_way")
def test_a_row_that_sees_nothing_gives_zeros(is_bool):
    seen = torch.ones(5, 7, dtype=torch.bool).index_fill(0, torch.tensor(2), False)
    mask = seen if is_bool else torch.zeros(5, 7, dtype=torch.float64).masked_fill(~seen, -math.inf)
    y, gradients = with_gradients(ours, operands(*HEADS), attn_mask=mask)
    assert not y[..., 2, :].any() and not gradients[0][..., 2, :].any()
    assert_close((y, gradients), with_gradients(formula, operands(*HEADS), attn_mask=mask))


@pytest.mark.parametrize("mask", [noise(5, 7) > -0.5, noise(5, 7)])
@pytest.mark.parametrize("p", [0, P])
@pytest.mark.usefixtures("either_way")
def test_a_mask_may_come_with_is_causal(mask, p):
    hidden = False if mask.dtype == torch.bool else -math.inf
    both = torch.where(torch.ones(5, 7, dtype=torch.bool).tril(), mask, hidden)
    found = attend(*operands(*HEADS), mask, p, True, dropout_key=KEY)
    assert_close(found, attend(*operands(*HEADS), both, p, dropout_key=KEY))


def test_the_ends_of_p_and_empty_operands():
    tensors, state = operands(*HEADS), torch.get_rng_state()
    assert torch.equal(attend(*tensors), functional.scaled_dot_product_attention(*tensors))
    assert torch.equal(torch.get_rng_state(), state)
    assert not attend(*tensors, dropout_p=1).any()
    for shapes in (((0, 3), (7, 3), (7, 6)), ((5, 3), (0, 3), (0, 6))):
        expected = functional.scaled_dot_product_attention(*operands(*shapes), dropout_p=P)
        assert torch.equal(ours(*operands(*shapes)), expected)


@pytest.mark.usefixtures("either_way")
def test_scores_that_all_overflow_give_zeros():
    big = torch.full((3, 4), 1e20)
    assert torch.equal(ours(-big, big, big), torch.zeros(3, 4))


@pytest.mark.usefixtures("either_way")
def test_a_scaled_loss_does_not_overflow_float16():
    tensors = operands(*[(2, 32, 64)] * 3, dtype=torch.float16)
    cotangent = noise(2, 32, 64, dtype=torch.float16, seed=9) * 4096
    found = torch.autograd.grad(ours(*tensors), tensors, cotangent)
    expected = torch.autograd.grad(formula(*(x.double() for x in tensors)), tensors, cotangent)
    assert_close(found, expected, rtol=2e-3, atol=0.1)


@pytest.mark.parametrize("mask", [noise(5, 7) > -0.5, noise(5, 7)])
@pytest.mark.usefixtures("either_way")
def test_backward_does_not_need_the_callers_query_key_or_mask(mask):
    leaves = operands(*HEADS)
    expected = with_gradients(ours, leaves, attn_mask=mask)[1]
    query, key, given = leaves[0].clone(), leaves[1].clone(), mask.clone()
    y = ours(query, key, leaves[2], given)
    for tensor in (query, key, given):
        tensor.zero_()
    assert_close(torch.autograd.grad(y.sin().sum(), leaves), expected)
    with torch.inference_mode():
        cached = mask.clone()
    assert_close(with_gradients(ours, leaves, attn_mask=cached)[1], expected)


@pytest.mark.usefixtures("either_way")
def test_all_that_it_saves_and_gives_can_be_resized():
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        y, gradients = with_gradients(ours, operands(*HEADS, (2, 4, 5, 7)))
    assert len(saved) >= 4
    assert all(x.untyped_storage().resizable() for x in (y, *gradients, *saved))


def test_meta_tensors_give_the_shape():
    assert attend(*(x.to("meta") for x in operands(*HEADS)), dropout_p=P).shape == (2, 4, 5, 6)


def test_it_has_pytorchs_parameters():
    schema = torch.ops.aten.scaled_dot_product_attention.default._schema
    names = [argument.name for argument in schema.arguments]
    assert list(inspect.signature(attend).parameters) == [*names, "dropout_key"]


@pytest.mark.usefixtures("either_way")
def test_vmap_equals_the_loop_and_follows_its_randomness():
    keys, x = torch.tensor(dj.split(KEY, 3)), noise(3, 2, 9, 4)

    def gradient(key, x):
        return func.grad(lambda x: attend(x, x, x, None, P, dropout_key=key).sin().sum())(x)

    assert_close(vmap(gradient)(keys, x), torch.stack(list(map(gradient, keys, x))))
    for mode, masks in (("same", 1), ("different", 3)):
        ys = seeded(vmap(lambda _: attend(*x, dropout_p=P), randomness=mode), keys)
        assert len(ys.unique(dim=0)) == masks


@pytest.mark.usefixtures("either_way")
def test_forward_mode_and_second_derivatives():
    x = noise(3, 4, 2)
    for transform in (func.jacfwd, func.hessian, lambda f: func.jacrev(func.jacrev(f))):
        found = transform(lambda x: ours(*x, is_causal=True))(x)
        assert_close(found, transform(lambda x: formula(*x, is_causal=True))(x))


def test_gradcheck_and_gradgradcheck():
    tensors = operands((2, 3, 2), (1, 4, 2), (1, 4, 3), (3, 4))
    checks = {"check_batched_grad": True}
    assert torch.autograd.gradcheck(
        ours, tensors, check_forward_ad=True, check_batched_forward_grad=True, **checks
    )
    assert torch.autograd.gradgradcheck(ours, tensors, check_fwd_over_rev=True, **checks)


def test_per_sample_gradients_equal_the_loop_bit_for_bit():
    keys, x = torch.tensor(dj.split(KEY, 3)), noise(3, 2, 70, 8, dtype=torch.float32)

    def gradient(key, q):
        attended = func.vjp(lambda q, k: attend(q, k, k, None, P, dropout_key=key), q, x[0])
        return torch.cat(attended[1](q))

    assert torch.equal(vmap(gradient)(keys, x), torch.stack(list(map(gradient, keys, x))))


@pytest.mark.parametrize("shape", [(), (5, 1)])
def test_a_scale_that_is_a_tensor_has_a_gradient(shape):
    *tensors, scale = operands(*HEADS, shape)
    given = [x.detach().clone() for x in tensors]
    y = ours(*given, scale=scale)
    given[1].zero_()
    found = torch.autograd.grad(y.sin().sum(), scale)
    scaled = formula(tensors[0] * scale, *tensors[1:], scale=1.0)
    assert_close(found, torch.autograd.grad(scaled.sin().sum(), scale))


def saved_bytes(function, *tensors, **options):
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        function(*tensors, **options)
    return sum(x.untyped_storage().nbytes() for x in saved)


def test_backward_keeps_only_the_inputs_and_the_key():
    tensors = operands(*HEADS)
    padding = (noise(2, 1, 1, 7) > -0.5).expand(2, 4, 5, 7)
    expected = sum(x.nbytes for x in tensors) + 2 * 7 + 16
    assert saved_bytes(ours, *tensors, attn_mask=padding) == expected


@pytest.mark.parametrize("context", [forward_ad.dual_level, lambda: torch.autocast("cpu")])
def test_an_expanded_mask_stays_expanded(context):
    tensors = operands(*HEADS, dtype=torch.float32)
    padding = noise(2, 1, 1, 7, dtype=torch.float32)
    with context():
        expected = saved_bytes(ours, *tensors, padding)
        assert saved_bytes(ours, *tensors, padding.expand(2, 4, 5, 7)) == expected


def test_the_value_and_the_result_may_be_overwritten_before_backward():
    leaves, cotangent = operands(*HEADS), noise(2, 4, 5, 6)
    expected = torch.autograd.grad(ours(*leaves), leaves, cotangent)
    value = leaves[2].clone()
    y = ours(*leaves[:2], value).add_(1)
    value.zero_()
    assert_close(torch.autograd.grad(y, leaves, cotangent), expected, rtol=0, atol=0)


def test_a_repeated_mask_gets_a_gradient_for_each_element():
    mask = noise(7).expand(2, 4, 5, 7).requires_grad_()
    tensors = [*operands(*HEADS), mask]
    assert_close(with_gradients(ours, tensors), with_gradients(formula, tensors))

    def through_vmap(mask):
        return vmap(lambda q: ours(q, *tensors[1:3], mask))(tensors[0][None])[0].sin().sum()

    assert_close(func.grad(through_vmap)(mask), with_gradients(formula, tensors)[1][3])


@pytest.mark.parametrize(
    ("dtype", "has_amx", "is_causal", "is_fused"),
    [
        (torch.bfloat16, False, False, True),
        (torch.bfloat16, True, False, False),
        (torch.bfloat16, True, True, True),
        (torch.float32, True, False, True),
    ],
)
def test_install_uses_pytorchs_products_where_they_are_quicker(
    monkeypatch, dtype, has_amx, is_causal, is_fused
):
    assert isinstance(internals.has_matrix_instructions(), bool)
    monkeypatch.setattr(internals, "has_matrix_instructions", lambda: has_amx)
    tensors = operands((40, 8), (40, 8), (40, 8), dtype=dtype)
    options = {"dropout_p": P, "is_causal": is_causal}
    expected = seeded(attend, *tensors, **options)
    with djt.install():
        found = seeded(functional.scaled_dot_product_attention, *tensors, **options)
        kept = saved_bytes(functional.scaled_dot_product_attention, *tensors, **options)
    assert_close(found, expected, rtol=0, atol=4 * torch.finfo(dtype).eps)
    assert (kept == sum(x.nbytes for x in tensors) + 16) == is_fused


def test_under_install_vmap_equals_the_loop_bit_for_bit():
    q, k = noise(3, 2, 4, 8), noise(2, 4096, 8)

    def step(q):
        return functional.scaled_dot_product_attention(q, k, k, None, P)

    with djt.install() as installed:
        found = seeded(vmap(step, randomness="same"), q)
        assert torch.equal(found, torch.stack([seeded(step, member) for member in q]))
    assert [row.reason for row in installed.report()] == [None]


def test_fx_records_one_call():
    graph = torch.fx.symbolic_trace(lambda x: attend(x, x, x, dropout_p=P))
    assert [node.target for node in graph.graph.nodes if node.op == "call_function"] == [attend]
    x = noise(9, 4)
    assert torch.equal(seeded(graph, x), seeded(attend, x, x, x, dropout_p=P))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"dropout_p": 1.5}, ValueError, "dropout_p must be between 0 and 1, got 1.5"),
        ({"dropout_p": math.nan}, ValueError, "dropout_p must be between"),
        ({"key": noise(2, 4, 7, 2)}, ValueError, r"do not fit together.*key \[2, 4, 7, 2\]"),
        ({"key": noise(2, 3, 7, 3), "enable_gqa": True}, ValueError, "do not fit together"),
        ({"query": noise(2, 1, 5, 3), "enable_gqa": True}, ValueError, "must divide query's 1"),
        ({"value": noise(6)}, ValueError, "value needs 2 or more axes"),
        ({"value": noise(7, 6).float()}, TypeError, "value must have query's dtype"),
        ({"attn_mask": noise(5, 6)}, ValueError, r"attn_mask \[5, 6\] does not broadcast"),
        ({"attn_mask": noise(5, 7).long()}, TypeError, "attn_mask must be bool"),
        ({"dropout_key": 3}, TypeError, "key must be a uint64"),
    ],
)
def test_bad_arguments_are_named(change, error, message):
    arguments = dict(zip(("query", "key", "value"), operands(*HEADS), strict=True))
    with pytest.raises(error, match=message):
        attend(**arguments | {"dropout_p": P} | change)
