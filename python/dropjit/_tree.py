"""Converts between nested containers and the flat lists that the C++ library takes and returns.

A container's leaves come in the order in which the traced function sees them, so a dict is sorted
by its keys' `repr`. optree cannot replace this module: it sorts keys by `<` and shows the function
the unsorted dict, so a tuple of tangents or outputs would be matched with different leaves.
"""

import dataclasses
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from . import _core
from ._dtypes import is_dtype

IsLeaf = Callable[[Any], bool]


class Structure(NamedTuple):
    """A tree without its leaves."""

    kind: type | None  # None for a leaf.
    keys: tuple[Hashable, ...] = ()  # A dict's keys, or a dataclass's field names.
    children: tuple["Structure", ...] | None = None  # None unless it is a container.
    fixed: Hashable = None  # The item itself if it is neither leaf nor container, such as a str.

    def size(self) -> int:
        """The number of leaves."""
        return 1 if self.kind is None else sum(child.size() for child in self.children or ())


LEAF = Structure(None)


def is_container(item: Any) -> bool:
    if isinstance(item, (tuple, list, dict)):
        return True
    return dataclasses.is_dataclass(type(item)) and not hasattr(item, "__dlpack__")


def flatten(tree: Any, is_leaf: IsLeaf = _core.is_operand) -> tuple[list[Any], Structure]:
    """The arrays, numbers and values in `tree`, and its structure.

    None, strings and dtypes are not leaves, and stay in the structure.
    """
    leaves: list[Any] = []
    return leaves, _take_leaves(tree, is_leaf, leaves)


def _take_leaves(tree: Any, is_leaf: IsLeaf, leaves: list[Any]) -> Structure:
    keys: tuple[Any, ...] = ()
    if isinstance(tree, (tuple, list)):
        items = tree
    elif isinstance(tree, dict):
        # Dicts that differ only in their order share a trace, so the function must see one order.
        keys = tuple(tree if isinstance(tree, OrderedDict) else sorted(tree, key=repr))
        items = [tree[key] for key in keys]
    elif is_leaf(tree):
        leaves.append(tree)
        return LEAF
    elif tree is None or isinstance(tree, (str, int)) or is_dtype(tree):
        return Structure(type(tree), fixed=tree)
    else:
        keys = _fields(tree)
        items = [getattr(tree, key) for key in keys]
    return Structure(type(tree), keys, tuple([_take_leaves(x, is_leaf, leaves) for x in items]))


def _fields(instance: Any) -> tuple[str, ...]:
    name = type(instance).__name__
    if not is_container(instance):
        raise TypeError(
            "expected an array, a number, a string, a dtype, None, or a tuple, list, dict or "
            f"dataclass of them, got {name}"
        )
    fields = tuple([field.name for field in dataclasses.fields(instance)])
    for attribute in getattr(instance, "__dict__", ()):
        if attribute not in fields and not attribute.startswith("__"):
            raise TypeError(f"{name}.{attribute} is not a dataclass field, and would be lost")
    return fields


def unflatten(structure: Structure, leaves: Iterable[Any]) -> Any:
    """Undoes `flatten`. If there are more leaves than the structure needs, it ignores the rest."""
    return _put_leaves(structure, iter(leaves))


def _put_leaves(structure: Structure, leaves: Iterator[Any]) -> Any:
    kind: Any = structure.kind
    if structure.children is None:
        return next(leaves) if kind is None else structure.fixed
    items = [_put_leaves(child, leaves) for child in structure.children]
    if issubclass(kind, (tuple, list)):
        return kind(*items) if hasattr(kind, "_fields") else kind(items)
    pairs = zip(structure.keys, items, strict=True)
    # Not `kind(...)`: a subclass's constructor may take other arguments.
    if issubclass(kind, dict):
        return OrderedDict(pairs) if issubclass(kind, OrderedDict) else dict(pairs)
    # This skips `__init__`, as `copy` does: a `__post_init__` has already had its effect.
    instance = object.__new__(kind)
    for name, item in pairs:
        object.__setattr__(instance, str(name), item)
    return instance


class ResultStructures(dict[int, Structure]):
    """How a function nests its results, keyed by their count, which is all a flat call reveals."""

    def add(self, name: str, structure: Structure) -> None:
        if self.setdefault(structure.size(), structure) != structure:
            raise TypeError(f"{name}: the function's results are nested differently from before")

    def rebuild(self, results: Sequence[Any]) -> Any:
        return unflatten(self[len(results)], results)


class FlatFunction:
    """Wraps a function of nested arguments so that it takes and returns flat lists of leaves."""

    def __init__(self, function: Callable[..., Any], arguments: Structure) -> None:
        self._function = function
        self._arguments = arguments
        self.results = LEAF  # The structure of the results, known after the first call.

    def __call__(self, leaves: Iterable[Any]) -> list[Any]:
        results, self.results = flatten(self._function(*unflatten(self._arguments, leaves)))
        return results
