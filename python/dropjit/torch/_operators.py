"""The kernels that `install` registers for PyTorch's operators.

Each kernel either runs a call on dropjit or hands it back to PyTorch. The choice never depends on a
tensor's values, so a forward pass that a checkpoint repeats makes the same choice.
"""

import math
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_or_false

from .. import _torch_internals as internals
from .._torch_internals import example_extent, is_making_graph
from ._attention import autocast_applied, quickest_attention, scores_shape
from ._functional import drop
from ._plain import FEW_ELEMENTS_TRANSFORMED, drop_plain, plain_elements
from ._report import Counter
from ._stock import batch_elements, is_dtensor, why_not, why_not_subclass

Kernel = Callable[..., Any]

_DROPOUTS = ("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout")
_ATTENTION = "scaled_dot_product_attention"

# Up to these sizes, PyTorch draws its mask faster than Python can draw a key and launch a kernel.
_TINY_ELEMENTS = 1024
_TINY_ELEMENTS_TRANSFORMED = 4096  # In the whole batch.
# Below this, an opaque operator costs a compiled graph more than Inductor's own dropout.
_FEW_ELEMENTS_COMPILED = 65536


class _HandedBack(threading.local):
    """The operator being handed back. Each level of a transform dispatches the call here again."""

    operator: str | None = None


_handed_back = _HandedBack()


def _why_not_here(tensors: tuple[torch.Tensor, ...], elements: Any) -> str | None:
    if torch.compiler.is_exporting():
        return "an exported graph keeps PyTorch's operators"
    for tensor in tensors:
        if not tensor.is_cpu:
            return f"on {tensor.device.type}, dropjit has not been shown to be faster"
        if reason := why_not(tensor):
            return reason
    if is_making_graph():
        # Under a lower budget, PyTorch may draw its own mask again in backward.
        is_exact = internals.activation_memory_budget() == 1
        if is_exact and guard_or_false(batch_elements(elements) < _FEW_ELEMENTS_COMPILED):
            return "it is small, and so quicker fused into a compiled graph"
    return None


def _why_not_drop(name: str, input: torch.Tensor, elements: Any) -> str | None:
    if reason := _why_not_here((input,), elements):
        return reason
    if is_dtensor(input) and not (name == "dropout" and input.is_contiguous()):
        return "dropjit would have to gather or transpose the DTensor"
    return None


def _unusual_elements(input: torch.Tensor) -> int:
    """Like `plain_elements`, for tensors that are not plain, such as those of a subclass.

    Returns 0 in a graph, which has its own size limit, and if something other than size decides
    where the call runs.
    """
    is_in_graph = is_making_graph() or internals.is_in_torch_compile()
    if is_in_graph or not input.is_cpu or is_dtensor(input) or why_not(input):
        return 0
    return example_extent(batch_elements(input.numel()))


def _is_rehearsal() -> bool:
    """Whether `torch.compile` is only inferring the result's type, before it makes its graph."""
    return internals.is_in_torch_compile() and not is_making_graph()


class Operators:
    """Makes the kernels for `install`.

    They count each call that draws a mask in `counter`, and call `on_taken` before they run a call
    on dropjit.
    """

    def __init__(self, counter: Counter, on_taken: Callable[[], None]) -> None:
        self._counter = counter
        self._on_taken = on_taken

    def kernels(self) -> dict[tuple[Any, str], Kernel]:
        """Returns a kernel for each operator and dispatch key.

        This looks up PyTorch's own kernels, so dropjit's must not be registered at the time.
        """
        kernels = {}
        for name in (_ATTENTION, *_DROPOUTS, *(f"{name}_" for name in _DROPOUTS)):
            operator = getattr(torch.ops.aten, name).default
            for key in (
                "AutogradCPU",
                "AutogradCUDA",
                internals.INFERENCE_KEY,
                internals.TRANSFORM_KEY,
            ):
                stock = internals.stock_kernel(operator, key)
                hand_back = _way_back(name, key, stock)
                if name == _ATTENTION:
                    kernels[operator, key] = self._attention(stock, hand_back)
                else:
                    kernels[operator, key] = self._dropout(name, key, stock, hand_back)
        return kernels

    def _count(self, operator: str, reason: str | None, elements: int) -> None:
        tally = self._counter.tally(operator, reason)
        tally.calls += 1
        tally.elements += elements
        if reason is None:
            self._on_taken()

    def _dropout(self, operator: str, key: str, stock: Kernel, hand_back: Kernel) -> Kernel:
        name, inplace = operator.removesuffix("_"), operator.endswith("_")
        is_feature, is_transformed = "feature" in name, key == internals.TRANSFORM_KEY
        tiny_elements = _TINY_ELEMENTS_TRANSFORMED if is_transformed else _TINY_ELEMENTS
        tiny = self._counter.tally(operator, "it is tiny, and so quicker there")

        @internals.never_compiled
        def kernel(keys: Any, input: torch.Tensor, p: float, train: bool) -> Any:
            is_plain = type(input) is torch.Tensor
            if not (train and 0 < p < 1) or _handed_back.operator == operator:
                return (stock if is_plain else hand_back)(keys, input, p, train)
            if is_feature and input.dim() < 2:  # PyTorch refuses it.
                return stock(keys, input, p, train)

            # PyTorch needs only microseconds for a tiny tensor, so test the usual case first.
            is_usual = is_plain and not is_transformed and input.is_cpu
            plain = 0 if is_usual else plain_elements(input)
            elements = input.numel() if is_usual else plain or _unusual_elements(input)
            if 0 < elements <= tiny_elements:
                tiny.calls += 1
                tiny.elements += elements
                return (stock if is_usual else hand_back)(keys, input, p, train)

            if elements := plain or plain_elements(input):
                self._count(operator, None, elements)
                return drop_plain(name, input, elements, p, inplace)

            if not guard_or_false((elements := input.numel()) == 0) and not _is_rehearsal():
                reason = _why_not_drop(name, input, elements)
                self._count(operator, reason, example_extent(batch_elements(elements)))
                if reason is None:
                    return drop(name, input, p, inplace, None, True)
            return hand_back(keys, input, p, train)

        return kernel

    def _attention(self, stock: Kernel, hand_back: Kernel) -> Kernel:
        @internals.never_compiled
        def kernel(
            keys: Any,
            query: torch.Tensor,
            key: torch.Tensor,
            value: torch.Tensor,
            mask: torch.Tensor | None = None,
            p: float = 0.0,
            is_causal: bool = False,
            *,
            scale: float | None = None,
            enable_gqa: bool = False,
        ) -> Any:
            arguments = (keys, query, key, value, mask, p, is_causal)
            if not 0 < p < 1 or _handed_back.operator == _ATTENTION or _is_rehearsal():
                back = stock if type(query) is torch.Tensor else hand_back
                return back(*arguments, scale=scale, enable_gqa=enable_gqa)
            # Under a transform, the call comes here before autocast has seen it.
            with autocast_applied(query, key, value, mask) as tensors:
                reason, elements = _why_not_attend(tensors, is_causal, enable_gqa)
                self._count(_ATTENTION, reason, example_extent(batch_elements(elements)))
                if reason is None:
                    # PyTorch's batching rule comes before autocast, and keeps the query's dtype.
                    dtype = (query if internals.is_vmap_innermost() else tensors[0]).dtype
                    query, key, value, mask = tensors
                    attend = quickest_attention(query, key, is_causal)
                    y = attend(query, key, value, mask, p, is_causal, scale, enable_gqa, None)
                    return y.to(dtype)
            return hand_back(*arguments, scale=scale, enable_gqa=enable_gqa)

        return kernel


def _why_not_attend(
    tensors: list[Any], is_causal: bool, enable_gqa: bool
) -> tuple[str | None, Any]:
    """Returns why the call stays with PyTorch, or None, and the number of attention weights."""
    query, key, value, mask = tensors
    given = [x for x in tensors if x is not None]
    if any(x.is_nested or x.layout != torch.strided for x in given):
        return "the tensor is sparse or nested", 0
    try:
        elements = math.prod(scores_shape(query, key, value, mask, enable_gqa))
    except (TypeError, ValueError):
        return "the arguments do not fit together", 0
    if reason := _why_not_here((query, key, value), elements):
        return reason, elements
    if any(map(is_dtensor, given)):
        return "it is a DTensor", elements
    if mask is not None and (is_causal or not mask.is_cpu):
        return "the arguments do not fit together", elements
    if mask is not None and (reason := why_not_subclass(mask)):
        return reason, elements
    if guard_or_false(elements == 0) or (
        internals.is_transforming()
        and guard_or_false(batch_elements(elements) <= FEW_ELEMENTS_TRANSFORMED)
    ):
        return "it is small, and so quicker without a Python autograd function", elements
    return None, elements


def _way_back(operator: str, key: str, stock: Kernel) -> Kernel:
    """Returns a kernel that does what PyTorch itself would do with a call at that dispatch key."""
    overload = getattr(torch.ops.aten, operator).default

    def hand_back(keys: Any, *args: Any, **kwargs: Any) -> Any:
        definition = key != internals.TRANSFORM_KEY and internals.definition_for_graphs(overload)
        if definition:
            return definition(*args, **kwargs)
        outer, _handed_back.operator = _handed_back.operator, operator
        try:
            return stock(keys, *args, **kwargs)
        finally:
            _handed_back.operator = outer

    return hand_back
