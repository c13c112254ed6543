"""The work in PyTorch, eager or compiled. Backward uses what its forward saved."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch._functorch.config
from torch.nn import functional

from .work import EPS, Case, P, Prepared

MEMBERS: dict[str, Callable[..., Any]] = {
    "dropout": lambda x: functional.dropout(x, P),
    "gelu block": lambda x, bias, residual: (
        functional.dropout(functional.gelu(x + bias), P) + residual
    ),
    "softmax": lambda x: functional.dropout(x.softmax(-1), P),
    "layer norm": lambda x, residual, weight, bias: functional.layer_norm(
        functional.dropout(x, P) + residual, weight.shape, weight, bias, EPS
    ),
    "feature dropout": lambda x: functional.dropout1d(x, P),
    "native_dropout_backward": lambda x, mask: torch.ops.aten.native_dropout_backward.default(
        x, mask, 1 / (1 - P)
    ),
}

# A compiled backward is timed many times, so it must not overwrite the tensors that forward saved.
torch._functorch.config.donated_buffer = False


def describe() -> str:
    return f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads"


def to_tensor(array: Any) -> Any:
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _prepared(function: Callable[..., Any], arguments: list[Any]) -> Prepared:
    def results() -> list[Any]:
        torch.manual_seed(0)
        found = function(*arguments)
        return [y.float().numpy() for y in (found if isinstance(found, tuple) else [found])]

    return Prepared(function, arguments, results)


def both_passes(forward: Any, case: Case, primals: list[Any], cotangent: Any) -> Prepared:
    tensors, seed = [to_tensor(primal) for primal in primals], to_tensor(cotangent)
    varied = [tensors[index].requires_grad_() for index in case.varied]
    return _prepared(lambda: torch.autograd.grad(forward(*tensors), varied, seed), [])


def prepare(name: str, case: Case, primals: list[Any], cotangent: Any) -> Prepared:
    # Call it on the whole batch. Each member still gets its own mask, without the cost of
    # `torch.vmap`.
    forward = MEMBERS[case.program]
    if name == "compile":
        torch.compiler.reset()  # So that no call checks the guards of another case.
        forward = torch.compile(forward, fullgraph=True, dynamic=False)
    if case.has_both_passes:
        return both_passes(forward, case, primals, cotangent)
    tensors = [to_tensor(primal) for primal in primals]
    if not case.is_pullback:
        return _prepared(forward, tensors)
    varied = [tensors[index].requires_grad_() for index in case.varied]
    torch.manual_seed(0)
    return _prepared(torch.autograd.grad, [forward(*tensors), varied, to_tensor(cotangent), True])
