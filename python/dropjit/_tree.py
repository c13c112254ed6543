"""Nested tuples, lists and dicts as the flat lists that the library takes and gives."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from . import _core
from ._dtypes import is_dtype


class Structure(NamedTuple):
    """A tree without its leaves."""

    kind: type | None  # None for a leaf.
    fixed: Hashable = None  # A dict's keys, or the whole of something that is no container.
    children: tuple["Structure", ...] = ()

    def size(self) -> int:
        """The number of leaves."""
        return 1 if self.kind is None else sum(child.size() for child in self.children)


LEAF = Structure(None)


def flatten(
    tree: Any, is_leaf: Callable[[Any], bool] = _core.is_operand
) -> tuple[list[Any], Structure]:
    """The arrays, numbers and values in `tree`. None, strings and dtypes stay in the structure."""
    leaves: list[Any] = []
    return leaves, _take_leaves(tree, is_leaf, leaves)


def _take_leaves(tree: Any, is_leaf: Callable[[Any], bool], leaves: list[Any]) -> Structure:
    if isinstance(tree, (tuple, list, dict)):
        # Sorted, so that a dict of tangents or of axes matches its primals in whatever order.
        keys = tuple(sorted(tree, key=repr)) if isinstance(tree, dict) else None
        items = tree if keys is None else [tree[key] for key in keys]
        children = tuple([_take_leaves(item, is_leaf, leaves) for item in items])
        return Structure(type(tree), keys, children)
    if is_leaf(tree):
        leaves.append(tree)
        return LEAF
    if tree is None or isinstance(tree, (str, int)) or is_dtype(tree):
        return Structure(type(tree), tree)
    raise TypeError(
        "expected an array, a number, a string, a dtype, None, or a tuple, list or dict of them, "
        f"got {type(tree).__name__}"
    )


def unflatten(structure: Structure, leaves: Iterable[Any]) -> Any:
    """Undoes `flatten`."""
    return _put_leaves(structure, iter(leaves))


def _put_leaves(structure: Structure, leaves: Iterator[Any]) -> Any:
    kind: Any = structure.kind
    fixed: Any = structure.fixed
    if kind is None:
        return next(leaves)
    items = [_put_leaves(child, leaves) for child in structure.children]
    if issubclass(kind, dict):
        return dict(zip(fixed, items, strict=True))
    if issubclass(kind, (tuple, list)):
        return kind(*items) if hasattr(kind, "_fields") else kind(items)
    return fixed


def spread(label: str, prefix: Any, structure: Structure) -> list[Any]:
    """An entry for each leaf, where one entry of `prefix` may stand for a whole branch."""
    if not isinstance(prefix, (tuple, list, dict)):
        return [prefix] * structure.size()
    if isinstance(prefix, dict):
        keys = structure.fixed if isinstance(structure.fixed, tuple) else ()
        if set(prefix) != set(keys):
            raise ValueError(f"{label} has the keys {list(prefix)}, but should have {list(keys)}")
        prefix = [prefix[key] for key in keys]
    if len(prefix) != len(structure.children):
        raise ValueError(
            f"{label} has {len(prefix)} entries, but should have {len(structure.children)}"
        )
    return [
        entry
        for part, child in zip(prefix, structure.children, strict=True)
        for entry in spread(label, part, child)
    ]


class FlatFunction:
    """A function of trees as one from a list of leaves to a list of leaves."""

    def __init__(self, function: Callable[..., Any], arguments: Structure) -> None:
        self._function = function
        self._arguments = arguments
        self.results = LEAF  # Known once it has been called.

    def __call__(self, leaves: Iterable[Any]) -> list[Any]:
        results, self.results = flatten(self._function(*unflatten(self._arguments, leaves)))
        return results
