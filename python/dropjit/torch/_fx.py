"""`torch.fx.symbolic_trace` records a call of ours as one node."""

import dataclasses
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from torch import fx

from .. import _torch_internals as internals
from ._in_graph import with_items


def find_tracer(arguments: Any) -> Any:
    """The tracer of the first proxy among the nested `arguments`, or None."""
    leaves = internals.tree_leaves(arguments)
    return next((leaf.tracer for leaf in leaves if isinstance(leaf, fx.Proxy)), None)


def refuse_dataclasses(name: str, arguments: Any) -> None:
    """A graph would run a dataclass's `__init__` again, which may change its fields."""
    if any(dataclasses.is_dataclass(type(leaf)) for leaf in internals.tree_leaves(arguments)):
        raise TypeError(f"{name}: torch.fx cannot record a call with a dataclass: use a dict")


def record_in_fx(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    tracer = find_tracer((args, kwargs))

    def keeping_order(tree: Any) -> Any:
        """A graph turns an OrderedDict into a dict, unless a node of its own makes it."""
        if not isinstance(tree, OrderedDict):
            return with_items(tree, keeping_order)
        items = [(key, keeping_order(item)) for key, item in tree.items()]
        return tracer.create_proxy("call_function", OrderedDict, (items,), {})

    return tracer.create_proxy(
        "call_function", function, keeping_order(tuple(args)), keeping_order(kwargs)
    )
