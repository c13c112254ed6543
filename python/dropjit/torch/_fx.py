"""`torch.fx.symbolic_trace` records a call of ours as one node."""

from collections.abc import Callable
from typing import Any

from torch import fx

from .. import _torch_internals as internals


def find_tracer(arguments: Any) -> Any:
    """The tracer of the first proxy among the nested `arguments`, or None."""
    leaves = internals.tree_leaves(arguments)
    return next((leaf.tracer for leaf in leaves if isinstance(leaf, fx.Proxy)), None)


def record_in_fx(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    tracer = find_tracer((args, kwargs))
    return tracer.create_proxy("call_function", function, tuple(args), kwargs)
