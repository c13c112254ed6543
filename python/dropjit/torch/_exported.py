"""The derivatives and the batching of `dropjit::run`, for a graph that is run as a model."""

from typing import Any

import torch

from .. import _torch_internals as internals
from ._autograd import is_differentiated, run
from ._opaque import LIBRARY, OPERATOR, Call


@internals.never_compiled
def _under_autograd(*arguments: Any) -> list[torch.Tensor]:
    call = Call(*arguments)
    if internals.is_transforming() or is_differentiated(call.tensors):
        return list(run(call.function(), call.key, *call.operands()))
    with internals.below_autograd():
        results: list[torch.Tensor] = OPERATOR(*arguments)
    return results


def install() -> None:
    for key in ("Autograd", internals.TRANSFORM_KEY):
        LIBRARY.impl("run", _under_autograd, key)
