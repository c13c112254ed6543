"""Converts between nested containers and the flat lists that the library takes and gives.

optree takes the containers apart and rebuilds them. This module adds two rules. A leaf is only what
a kernel can take, so strings, dtypes and None stay in the structure. And the leaves of every kind
of dict come in the order of their keys' `repr`, so that a dict of tangents or of outputs matches
its primals in whatever order it was filled, even if its keys cannot be compared.
"""

import collections
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import optree

from . import _core
from ._dtypes import is_dtype

_NAMESPACE = "dropjit"  # The classes that are registered here stay leaves for optree's other users.
_USUAL_CONTAINERS = frozenset({tuple, list, dict})


class Structure(NamedTuple):
    """A tree without its leaves. A place is an index among what optree takes for leaves."""

    spec: optree.PyTreeSpec
    places: tuple[int, ...]  # The place of each of our leaves.
    fixed: tuple[tuple[int, type, Hashable], ...]  # The place, type and value of all the others.
    keywords: tuple[str, ...] = ()  # In a call, the names of the last arguments.


Flat = tuple[list[Any], Structure]
IsLeaf = Callable[[Any], bool]


def flatten(tree: Any, is_leaf: IsLeaf = _core.is_operand, keywords: tuple[str, ...] = ()) -> Flat:
    """The arrays, numbers and values in `tree`, and its structure."""
    items, spec = optree.tree_flatten(tree, none_is_leaf=True, namespace=_NAMESPACE)
    if flat := _split(items, spec, _sorted_places(spec), is_leaf, keywords):
        return flat
    for item in items:
        if not is_leaf(item) and not _is_fixed(item):
            _register(item)
    return flatten(tree, is_leaf, keywords)


def flatten_call(args: tuple[Any, ...], kwargs: dict[str, Any], is_leaf: IsLeaf) -> Flat:
    """`flatten` for the arguments of a call."""
    keywords: tuple[str, ...] = ()
    if kwargs:
        keywords = tuple(sorted(kwargs))
        args += tuple(map(kwargs.get, keywords))
    # Most calls have no container, and optree would take as long as a small kernel to say so.
    if _USUAL_CONTAINERS.isdisjoint(map(type, args)) and (
        flat := _split(args, _tuple_spec(len(args)), range(len(args)), is_leaf, keywords)
    ):
        return flat
    return flatten(args, is_leaf, keywords)


@functools.cache
def _tuple_spec(length: int) -> optree.PyTreeSpec:
    return flatten((0,) * length)[1].spec


def _split(
    items: Sequence[Any], spec: Any, order: Iterable[int], is_leaf: IsLeaf, keywords: Any
) -> Flat | None:
    """Separates our leaves from the fixed items. Gives None if an item is neither."""
    leaves, places, fixed = [], [], []
    for place in order:
        item = items[place]
        if is_leaf(item):
            leaves.append(item)
            places.append(place)
        elif _is_fixed(item):
            fixed.append((place, type(item), item))
        else:
            return None
    return leaves, Structure(spec, tuple(places), tuple(fixed), keywords)


def _is_fixed(item: Any) -> bool:
    return item is None or isinstance(item, (str, int)) or is_dtype(item)


def unflatten(structure: Structure, leaves: Sequence[Any]) -> Any:
    """Undoes `flatten`. It ignores any leaves past those that the structure has places for."""
    spec, places, fixed, _ = structure
    items: list[Any] = [None] * spec.num_leaves
    for index, place in enumerate(places):
        items[place] = leaves[index]
    for place, _kind, value in fixed:
        items[place] = value
    return spec.traverse(items, _with_sorted_keys)


def unflatten_call(structure: Structure, leaves: Sequence[Any]) -> tuple[Any, dict[str, Any]]:
    """Undoes `flatten_call`."""
    values = unflatten(structure, leaves)
    count = len(values) - len(structure.keywords)
    return values[:count], dict(zip(structure.keywords, values[count:], strict=True))


def _with_sorted_keys(node: Any) -> Any:
    """Dicts that differ only in their order share a trace, so the function must see one order."""
    if type(node) in (dict, collections.defaultdict) and len(node) > 1:
        for key in sorted(node, key=repr):
            node[key] = node.pop(key)
    return node


def _branches(spec: optree.PyTreeSpec) -> list[tuple[Any, optree.PyTreeSpec, int]]:
    """The key, structure and first place of each child of a container, in our order."""
    branches, start = [], 0
    for key, child in zip(spec.entries(), spec.children(), strict=True):
        branches.append((key, child, start))
        start += child.num_leaves
    return sorted(branches, key=lambda branch: repr(branch[0])) if _is_dict(spec) else branches


def _is_dict(spec: optree.PyTreeSpec) -> bool:
    return spec.type is not None and issubclass(spec.type, dict)


@functools.lru_cache(maxsize=1024)
def _sorted_places(spec: optree.PyTreeSpec) -> tuple[int, ...]:
    if spec.is_leaf():
        return (0,)
    return tuple(start + at for _, child, start in _branches(spec) for at in _sorted_places(child))


def is_container(item: Any) -> bool:
    if isinstance(item, (tuple, list, dict, collections.deque)):
        return True
    return dataclasses.is_dataclass(type(item)) and not hasattr(item, "__dlpack__")


def _register(item: Any) -> None:
    """Teaches optree the class of `item`: a dataclass, or a subclass of tuple, list or dict."""
    kind = type(item)
    parts: Any
    rebuild: Callable[[Any, Any], Any]
    if isinstance(item, dict):  # Its constructor may take anything, so it becomes a plain dict.
        parts, rebuild = _dict_parts, lambda keys, values: dict(zip(keys, values, strict=True))
    elif isinstance(item, (tuple, list)):
        parts, rebuild = lambda items: (tuple(items), None), lambda _, items: kind(list(items))
    elif dataclasses.is_dataclass(kind) and is_container(item):
        parts, rebuild = _dataclass_parts, functools.partial(_dataclass_from_parts, kind)
    else:
        raise TypeError(
            "expected an array, a number, a string, a dtype, None, or a tuple, list, dict or "
            f"dataclass of them, got {kind.__name__}"
        )
    with contextlib.suppress(ValueError):  # Another thread has just registered it.
        optree.register_pytree_node(kind, parts, rebuild, namespace=_NAMESPACE)


def _dict_parts(mapping: dict[Any, Any]) -> tuple[Any, Any, Any]:
    keys = tuple(sorted(mapping, key=repr))
    return [mapping[key] for key in keys], keys, keys


def _dataclass_parts(instance: Any) -> tuple[Any, Any]:
    names = tuple(field.name for field in dataclasses.fields(instance))
    return [getattr(instance, name) for name in names], names


def _dataclass_from_parts(kind: type, names: tuple[str, ...], values: Iterable[Any]) -> Any:
    """Skips `__init__`, as `copy` does: a `__post_init__` has already had its effect."""
    instance: Any = object.__new__(kind)
    for name, value in zip(names, values, strict=True):
        object.__setattr__(instance, name, value)
    return instance


LEAF = flatten(0)[1]


def flatten_entries(tree: Any) -> tuple[list[Any], Structure]:
    """`flatten` for a tree of options, in which all but the containers are leaves."""
    return flatten(tree, lambda item: not is_container(item))


def spread(label: str, prefix: Any, structure: Structure) -> list[Any]:
    """An entry for each leaf, where one entry of `prefix` may stand for a whole branch.

    Unlike `optree.broadcast_prefix`, this lets a tuple or a list stand for any container.
    """
    entries, given = flatten_entries(prefix)
    remaining, by_place = iter(entries), {}

    def visit(part: optree.PyTreeSpec, whole: optree.PyTreeSpec, start: int) -> None:
        if part.is_leaf():
            by_place.update(dict.fromkeys(range(start, start + whole.num_leaves), next(remaining)))
            return
        keys = whole.entries() if _is_dict(whole) else []
        if _is_dict(part) and set(part.entries()) != set(keys):
            raise ValueError(f"{label} has the keys {part.entries()}, but should have {keys}")
        if part.num_children != whole.num_children:
            raise ValueError(
                f"{label} has {part.num_children} entries, but should have {whole.num_children}"
            )
        for (_, entry, _), (_, child, at) in zip(_branches(part), _branches(whole), strict=True):
            visit(entry, child, start + at)

    visit(given.spec, structure.spec, 0)
    return [by_place[place] for place in structure.places]


class ResultStructures(dict[int, Structure]):
    """How a function nests its results, by their number. That is all that a flat call tells."""

    def add(self, name: str, structure: Structure) -> None:
        known = self.setdefault(len(structure.places), LEAF if structure == LEAF else structure)
        # `==` would tell two defaultdicts apart if each run of the function makes a new factory.
        if known.fixed != structure.fixed or not known.spec <= structure.spec <= known.spec:
            raise TypeError(f"{name}: the function's results are nested differently from before")

    def rebuild(self, results: tuple[Any, ...]) -> Any:
        structure = self[len(results)]
        return results[0] if structure is LEAF else unflatten(structure, results)


class FlatFunction:
    """A function of trees as one from a list of leaves to a list of leaves."""

    def __init__(self, function: Callable[..., Any], arguments: Structure) -> None:
        self._function = function
        self._arguments = arguments
        self.results = LEAF  # Known once it has been called.

    def __call__(self, leaves: Sequence[Any]) -> list[Any]:
        results, self.results = flatten(self._function(*unflatten(self._arguments, leaves)))
        return results
