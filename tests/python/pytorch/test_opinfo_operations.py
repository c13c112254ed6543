"""PyTorch's own sample inputs for the operations around dropout, and for a value's methods."""

import operator

import pytest
import torch
from torch.testing import assert_close
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

import dropjit as dj

FUNCTIONS = """
    all any arange cat chunk clamp cos expm1 flip floor isnan log1p logsumexp masked_fill narrow pow
    sign sin square squeeze stack std transpose unsqueeze var nn.functional.elu
    nn.functional.leaky_relu nn.functional.selu nn.functional.softplus
""".split()  # noqa: SIM905
METHODS = """
    T mT amax amin bfloat16 bool clamp_max clamp_min expand expand_as flatten float int
    log_softmax max mean min norm permute reciprocal repeat_interleave reshape softmax split sum t
    unbind unflatten view view_as __getitem__ __rpow__
""".split()  # noqa: SIM905
OPERATORS = {
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "bitwise_not": operator.invert,
}
INFOS = [
    info
    for info in op_db
    if info.name in (*FUNCTIONS, *METHODS, *OPERATORS)
    and info.full_name not in ("norm.nuc", "norm.inf")
]
PLACEMENT = ("device", "requires_grad", "memory_format", "inplace")
DTYPES = (torch.float64, torch.int16, torch.bool)


def ours(name, first, *args, **options):
    if name in OPERATORS:
        return OPERATORS[name](first, *args)
    if name in METHODS:
        member = getattr(first, name)
        return member(*args, **options) if callable(member) else member
    return getattr(dj, name.rpartition(".")[2])(first, *args, **options)


def is_basic(index):
    entries = index if isinstance(index, tuple) else (index,)
    return all(each is None or each is ... or type(each) in (int, slice) for each in entries)


def is_covered(name, sample):
    """Whether dropjit supports the sample. docs/operations.md lists the cases that it does not."""
    if name == "__getitem__":
        return is_basic(sample.args[0])
    if name == "narrow":
        return not isinstance(sample.args[1], torch.Tensor)
    if name == "repeat_interleave":
        return isinstance(sample.kwargs["repeats"], int)
    if name == "norm":
        return sample.args[:1] in ((), (2,), ("fro",))
    reduces_all = name in ("std", "var", "logsumexp") and sample.kwargs.get("dim") == ()
    return not reduces_all


def check(info, sample):
    options = {name: value for name, value in sample.kwargs.items() if name not in PLACEMENT}
    leaves, structure = pytree.tree_flatten(((sample.input, *sample.args), options))
    tensors = [each for each in leaves if isinstance(each, torch.Tensor)]

    def call(function, given):
        given = iter(given)
        filled = [next(given) if isinstance(each, torch.Tensor) else each for each in leaves]
        args, kwargs = pytree.tree_unflatten(filled, structure)
        return pytree.tree_leaves(function(*args, **kwargs))

    for tensor in tensors:
        tensor.requires_grad_(tensor.is_floating_point())
    expected = call(info, tensors)
    floats = [y for y in expected if y.is_floating_point()]
    cotangents = [torch.randn_like(y) for y in floats]
    varied = [x for x in tensors if x.requires_grad]
    if any(y.requires_grad for y in floats):
        expected += torch.autograd.grad(floats, varied, cotangents, materialize_grads=True)
    else:
        cotangents = []

    def program(values, cotangents):
        def forward(*primals):
            primals = iter(primals)
            given = [
                next(primals) if x.requires_grad else v
                for x, v in zip(tensors, values, strict=True)
            ]
            return call(lambda *args, **kwargs: ours(info.name, *args, **kwargs), given)

        primals = [v for x, v in zip(tensors, values, strict=True) if x.requires_grad]
        if not cotangents:
            return forward(*primals)
        pullback = dj.vjp(
            lambda *primals: [y for y in forward(*primals) if "float" in y.dtype], *primals
        )[1]
        return [*forward(*primals), *pullback(cotangents)]

    found = dj.jit(program, specialize="never")([x.detach() for x in tensors], cotangents)
    for y, wanted in zip(found, expected, strict=True):
        assert_close(torch.as_tensor(y), wanted, equal_nan=True, msg=lambda why: f"{sample}: {why}")


def test_each_name_has_samples():
    assert {info.name for info in INFOS} == {*FUNCTIONS, *METHODS, *OPERATORS}


@pytest.mark.filterwarnings("ignore:.*(degrees of freedom|`x.T`|Tensor.m?T is)")
@pytest.mark.parametrize("info", INFOS, ids=lambda info: info.full_name)
def test_samples(info):
    torch.manual_seed(0)
    samples = [
        sample
        for dtype in DTYPES
        if dtype in info.supported_dtypes("cpu")
        for sample in info.sample_inputs("cpu", dtype)
    ]
    covered = [sample for sample in samples if is_covered(info.name, sample)]
    assert covered and (len(covered) >= len(samples) // 2 or info.name in ("__getitem__", "norm"))
    for sample in covered:
        check(info, sample)
