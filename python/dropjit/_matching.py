"""Matches a tree of axes, tangents or outputs to the tree of arguments or results that it is for.

Two containers with keys match by those keys, in any order. A sequence matches by position.
"""

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from typing import Any

from ._tree import Structure, flatten, is_container


def flatten_axes(axes: Any) -> tuple[list[Any], Structure]:
    """`flatten` for `in_dims` or `out_dims`: anything but a container is a leaf, even None."""
    return flatten(axes, lambda item: not is_container(item))


def spread(label: str, prefix: Any, structure: Structure) -> list[Any]:
    """Returns an item of `prefix` for each leaf of `structure`. One item may cover a subtree."""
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
    """For each leaf of `model`, the index of the matching leaf in `given`.

    The two may be nested differently: a pullback, for example, takes a tuple result as several
    arguments. So two containers are paired if they start at the same leaf, and have the same number
    of leaves under each key.
    """
    containers = list(keyed_containers(model))
    if all(_is_sorted(each) for each, _ in (*containers, *keyed_containers(given))):
        return list(range(given.size()))  # Even dicts with other keys, such as "x" and "dx", match.
    partners = {(start, _sizes(each)): each for each, start in containers}
    order: list[int] = []

    def visit(part: Structure, start: int) -> None:
        if part.kind is None:
            order.append(start)
        branches = _branches(part, start)
        if part.keys and (partner := partners.get((len(order), _sizes(part)))):
            branches = _by_keys(part, branches, partner)
        for child, at in branches:
            visit(child, at)

    visit(given, 0)
    paths = list(_paths(given))
    for index, wanted in zip(order, _paths(model), strict=False):  # The caller checks the count.
        _check_keys(label, paths[index], wanted)
    return order


def keyed_containers(structure: Structure, start: int = 0) -> Iterator[tuple[Structure, int]]:
    """Yields each dict or dataclass that has leaves, with the index of its first leaf."""
    if structure.keys and structure.size():
        yield structure, start
    for child, at in _branches(structure, start):
        yield from keyed_containers(child, at)


def _sizes(container: Structure) -> frozenset[tuple[Hashable, int]]:
    """The number of leaves under each key. Keys with none, as for a None, are left out."""
    sizes = [child.size() for child in container.children or ()]
    return frozenset(pair for pair in zip(container.keys, sizes, strict=True) if pair[1] > 0)


_Path = tuple[tuple[Structure, Hashable], ...]


def _paths(structure: Structure, above: _Path = ()) -> Iterator[_Path]:
    """For each leaf, the dicts and dataclasses that enclose it, each with the key to the leaf."""
    if structure.kind is None:
        yield above
    for index, child in enumerate(structure.children or ()):
        step = ((structure, structure.keys[index]),) if structure.keys else ()
        yield from _paths(child, above + step)


def _check_keys(label: str, given: _Path, wanted: _Path) -> None:
    """Raises if a leaf under one key is about to be matched with a leaf under a different key."""
    if not given or not wanted or all(_is_sorted(each) for each, _ in (*given, *wanted)):
        return
    given_keys, wanted_keys = [key for _, key in given], [key for _, key in wanted]
    if not (_is_among(given_keys, wanted_keys) or _is_among(wanted_keys, given_keys)):
        raise ValueError(f"{label}: expected the keys {wanted_keys}, got {given_keys}")


def _is_among(keys: list[Hashable], others: list[Hashable]) -> bool:
    """Whether `others` has all of `keys`, in that order."""
    remaining = iter(others)
    return all(key in remaining for key in keys)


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
    """The container's branches in the order of the model's keys. Keys not in the model go last."""
    ranks = {key: rank for rank, key in enumerate(model.keys)}
    keys = container.keys
    order = sorted(range(len(keys)), key=lambda index: ranks.get(keys[index], len(ranks)))
    return [branches[index] for index in order]


def leaves_like(label: str, tree: Any, model: Structure) -> list[Any]:
    """The leaves of `tree`, in the order of the matching leaves of `model`."""
    leaves, structure = flatten(tree)
    return [leaves[index] for index in order_like(label, structure, model)]
