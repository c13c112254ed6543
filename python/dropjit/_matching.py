"""Matches a tree of axes, tangents or outputs to the tree that it is for.

Two containers with keys match by those keys, whatever their order. A sequence matches by position.
"""

from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

from ._tree import Structure, flatten, is_container


def flatten_axes(axes: Any) -> tuple[list[Any], Structure]:
    """`flatten` for `in_dims` or `out_dims`, in which all but the containers are leaves."""
    return flatten(axes, lambda item: not is_container(item))


def spread(label: str, prefix: Any, structure: Structure) -> list[Any]:
    """An item of `prefix` for each leaf, where one item may stand for a whole branch."""
    items, given = flatten_axes(prefix)
    return [items[index] for index in _spread(label, given, 0, structure)]


def _spread(label: str, given: Structure, start: int, whole: Structure) -> list[int]:
    if given.children is None:
        return [start] * whole.size()
    branches, children = _branches(given, start), whole.children or ()
    if given.keys:
        if set(given.keys) != set(whole.keys):
            raise ValueError(
                f"{label} has the keys {list(given.keys)}, but should have {list(whole.keys)}"
            )
        branches = _by_keys(given, branches, whole)
    if len(branches) != len(children):
        raise ValueError(f"{label} has {len(branches)} entries, but should have {len(children)}")
    return [
        index
        for (part, at), child in zip(branches, children, strict=True)
        for index in _spread(label, part, at, child)
    ]


def order_like(label: str, given: Structure, model: Structure) -> list[int]:
    """For each leaf of `model`, the index of its leaf in `given`.

    They need not be nested alike: a pullback takes a result that is a tuple as several arguments.
    So containers with keys are paired by where their leaves start.
    """
    starting_at: dict[int, list[Structure]] = {}
    for container, start in keyed_containers(model):
        starting_at.setdefault(start, []).append(container)
    order: list[int] = []

    def visit(part: Structure, start: int) -> None:
        if part.kind is None:
            order.append(start)
        branches = _branches(part, start)
        candidates = starting_at.get(len(order)) if part.keys and part.size() else None
        if candidates and (partner := _take_partner(label, part, candidates)):
            branches = _by_keys(part, branches, partner)
        for child, at in branches:
            visit(child, at)

    visit(given, 0)
    return order


def keyed_containers(structure: Structure, start: int = 0) -> Iterator[tuple[Structure, int]]:
    """Each container that has keys and leaves, outermost first, and the index of its first leaf."""
    if structure.keys and structure.size():
        yield structure, start
    for child, at in _branches(structure, start):
        yield from keyed_containers(child, at)


def _take_partner(label: str, part: Structure, candidates: list[Structure]) -> Structure | None:
    keys = set(part.keys)
    for index, other in enumerate(candidates):
        # One may leave out the keys of what is no leaf, such as None.
        if keys <= set(other.keys) or keys >= set(other.keys):
            return candidates.pop(index)
    if all(map(_is_sorted, (part, *candidates))):
        return None  # Dicts with other keys, such as "x" and "dx", match in their sorted order.
    raise ValueError(
        f"{label}: the keys {list(part.keys)} do not match the keys {list(candidates[0].keys)}"
    )


def _is_sorted(container: Structure) -> bool:
    kind: Any = container.kind
    return issubclass(kind, dict) and not issubclass(kind, OrderedDict)


_Branches = list[tuple[Structure, int]]


def _branches(structure: Structure, start: int) -> _Branches:
    """Each child, and the index of its first leaf."""
    branches = []
    for child in structure.children or ():
        branches.append((child, start))
        start += child.size()
    return branches


def _by_keys(container: Structure, branches: _Branches, model: Structure) -> _Branches:
    """The container's branches in the order of the model's keys. Those that it lacks come last."""
    ranks = {key: rank for rank, key in enumerate(model.keys)}
    keys = container.keys
    order = sorted(range(len(keys)), key=lambda index: ranks.get(keys[index], len(ranks)))
    return [branches[index] for index in order]


def leaves_like(label: str, tree: Any, model: Structure) -> list[Any]:
    """The leaves of `tree`, in the order of those that they belong to in `model`."""
    leaves, structure = flatten(tree)
    return [leaves[index] for index in order_like(label, structure, model)]
