"""Packs a fused function's arguments for a graph, which would turn an OrderedDict into a dict."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import torch

# An OrderedDict is packed as a dict with this one key, whose value is the list of its items.
_ORDERED = "<items of an OrderedDict>"


def packed(tree: Any) -> Any:
    if isinstance(tree, OrderedDict):
        return {_ORDERED: [(key, packed(item)) for key, item in tree.items()]}
    return with_items(tree, packed)


def unpacked(tree: Any) -> Any:
    if isinstance(tree, dict) and _ORDERED in tree:
        return OrderedDict((key, unpacked(item)) for key, item in tree[_ORDERED])
    return with_items(tree, unpacked)


def with_items(tree: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(tree, dict):
        return {key: convert(item) for key, item in tree.items()}
    if not isinstance(tree, (tuple, list)) or isinstance(tree, torch.Size):
        return tree
    items = [convert(item) for item in tree]
    return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)
