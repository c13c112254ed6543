"""Autograd and `torch.func` support for `dropjit::run`, so that a loaded graph can be trained."""

import itertools
from typing import Any

import torch

from .. import _torch_internals as internals
from ._autograd import is_differentiated, run_past_export
from ._opaque import LIBRARY, OPERATOR, Call
from ._template import tensor_dtypes


@internals.never_compiled
def _under_autograd(*arguments: Any) -> list[torch.Tensor]:
    call = Call.of(arguments)
    if call.text and not call.origin and internals.is_any_autocast_enabled():
        call = _widened(call)
    if internals.is_transforming() or is_differentiated(call.tensors):
        return list(run_past_export(call.function(), call.key, *call.operands()))
    with internals.below_autograd():
        results: list[torch.Tensor] = OPERATOR(*call.arguments())
    return results


def _widened(call: Call) -> Call:
    """Converts tensors that autocast narrowed back to float32, if the saved function needs that."""
    wanted = tensor_dtypes(call.template())[1:]  # The first is the key.
    # A derivative's extra tensors, such as cotangents, come after the function's own. They already
    # have the right dtypes, so they are left alone.
    pairs = itertools.zip_longest(call.tensors, wanted)
    return call._replace(
        tensors=[
            x.float() if dtype == "float32" and x.dtype in (torch.bfloat16, torch.float16) else x
            for x, dtype in pairs
        ]
    )


def install() -> None:
    for key in ("Autograd", internals.TRANSFORM_KEY):
        LIBRARY.impl("run", _under_autograd, key)
