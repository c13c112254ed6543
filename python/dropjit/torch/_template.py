"""A program's text in which some numbers are formulas of the arguments' extents.

`float32 [{x1_0}, {(3*x1_1+-1)/2}]` has axis 0 of argument 1, and then half of one less than three
times its axis 1. Exported graphs hold such texts, so this spelling stays readable for good.
"""

import math
import re
from collections.abc import Sequence
from typing import Any

Shapes = Sequence[Sequence[Any]]  # Of each argument. In a graph, an extent may be a symbol.

_FORMULA = re.compile(r"\{([^{}]*)\}")
_FRACTION = re.compile(r"\((.*)\)/([1-9]\d*)")
_EXTENT = re.compile(r"x(\d+)_(\d+)")
_TYPE = re.compile(r"(\w+) (?:number|\[([^]]*)\])")


def extent_name(argument: int, axis: int) -> str:
    return f"x{argument}_{axis}"


def spell_formula(terms: Sequence[Sequence[str]], denominator: int) -> str:
    """Each term is a product of integers and of names from `extent_name`."""
    total = "+".join("*".join(term) for term in terms)
    return f"{{{total}}}" if denominator == 1 else f"{{({total})/{denominator}}}"


def filled(template: str, shapes: Shapes) -> str:
    """The text for arguments of these shapes. `load` refuses it if they do not suit it."""
    return _FORMULA.sub(lambda formula: str(_evaluate(formula[1], shapes)), template)


def result_types(template: str, shapes: Shapes) -> list[tuple[str, tuple[Any, ...]]]:
    """The dtype and the shape of each result, as `Compiled.result_types` gives them."""
    *lines, returned, _ = template.splitlines()
    types: dict[str, tuple[str, str]] = {}
    for line in lines:
        names, is_statement, rest = line.partition(" = ")
        if is_statement:
            types.update(zip(names.split(", "), _TYPE.findall(rest.split(" : ")[-1]), strict=True))
    results = []
    for dtype, extents in map(types.__getitem__, re.findall(r"%\w+", returned)):
        shape = tuple(_evaluate(n.strip("{}"), shapes) for n in extents.split(", ") if n)
        results.append(("uint64", (*shape, 2)) if dtype == "key" else (dtype, shape))
    return results


def _evaluate(formula: str, shapes: Shapes) -> Any:
    if fraction := _FRACTION.fullmatch(formula):
        return _evaluate(fraction[1], shapes) // int(fraction[2])
    terms = (term.split("*") for term in formula.split("+"))
    return sum(math.prod(_factor(word, shapes) for word in term) for term in terms)


def _factor(word: str, shapes: Shapes) -> Any:
    if not (extent := _EXTENT.fullmatch(word)):
        return int(word)
    argument, axis = map(int, extent.groups())
    if argument >= len(shapes) or axis >= len(shapes[argument]):
        raise ValueError(f"the loaded program needs an axis {axis} of argument {argument}")
    return shapes[argument][axis]
