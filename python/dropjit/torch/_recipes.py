"""Recipes, which name a `KeyedFunction` in a graph so that any process can make it again.

A recipe is a maker's name and arguments, followed by the derivations applied to its function:

    (('dropout', 'dropout1d', False), ('batched', (0, 0, None)), ('linear_part',))

Exported graphs hold recipes, so once a name has been released, its arguments and its meaning must
not change.
"""

import ast
import functools
from collections.abc import Callable
from typing import Any

from ._keyed_function import DERIVATIONS, KeyedFunction

Maker = Callable[..., KeyedFunction]

_makers: dict[str, Maker] = {}


def maker(name: str) -> Callable[[Maker], Maker]:
    """Registers a function that makes a `KeyedFunction` from plain values, for recipes to name."""

    def register(make: Maker) -> Maker:
        @functools.lru_cache(maxsize=256)
        def made(*arguments: Any) -> KeyedFunction:
            function = make(*arguments)
            function.recipe = function.recipe or ((name, *arguments),)
            return function

        _makers[name] = made
        return made

    return register


def follow(recipe: str, *further: Any) -> KeyedFunction:
    """Makes the function that a recipe names. Its maker also gets the `further` arguments."""
    (name, *arguments), *derivations = ast.literal_eval(recipe)
    try:
        function = _makers[name](*arguments, *further)
        for name, *how in derivations:
            function = DERIVATIONS[name](function, *how)
    except (KeyError, TypeError) as error:
        raise RuntimeError(
            f"dropjit: the graph calls {recipe}, which only a newer release has: upgrade"
        ) from error
    return function
