"""Lets `torch.fx.symbolic_trace` record a call of dropjit as one node."""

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
    """Raises for a dataclass: a graph would rerun its `__init__`, which may change its fields."""
    if any(dataclasses.is_dataclass(type(leaf)) for leaf in internals.tree_leaves(arguments)):
        raise TypeError(f"{name}: torch.fx cannot record a call with a dataclass: use a dict")


def record_in_fx(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    tracer = find_tracer((args, kwargs))

    def keeping_order(tree: Any) -> Any:
        """Builds each OrderedDict in a node of its own, or the graph would turn it into a dict."""
        if not isinstance(tree, OrderedDict):
            return with_items(tree, keeping_order)
        items = [(key, keeping_order(item)) for key, item in tree.items()]
        return tracer.create_proxy("call_function", OrderedDict, (items,), {})

    return tracer.create_proxy(
        "call_function", function, keeping_order(tuple(args)), keeping_order(kwargs)
    )
