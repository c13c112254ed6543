"""Templates: program texts in which some numbers are formulas of the arguments' extents.

`x1_0` is the extent of axis 0 of argument 1, and a formula stands in braces, as in the type
`float32 [{x1_0}, {(3*x1_1+-1)/2}]`. A line such as `# requires {x1_0+-8} >= 0`, before the
program's heading, limits the shapes. Exported graphs hold templates, so every later release must
still read this syntax.
"""

import math
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

Shapes = Sequence[Sequence[Any]]  # Each argument's shape. In a graph, extents may be symbols.

RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

_REQUIREMENT = re.compile(r"# requires (\S+) ([=!]=|[<>]=?) 0\n")
_FORMULA = re.compile(r"\{([^{}]*)\}")
_FRACTION = re.compile(r"\((.*)\)/([1-9]\d*)")
_EXTENT = re.compile(r"x(\d+)_(\d+)")
_TYPE = re.compile(r"(\w+) (?:number|\[([^]]*)\])")


def extent_name(argument: int, axis: int) -> str:
    return f"x{argument}_{axis}"


def spell_formula(terms: Sequence[Sequence[str]], denominator: int) -> str:
    """Writes a sum of `terms` over `denominator`. A term multiplies integers and `extent_name`s."""
    total = "+".join("*".join(term) for term in terms)
    return f"{{{total}}}" if denominator == 1 else f"{{({total})/{denominator}}}"


def with_requirements(template: str, required: Sequence[tuple[str, str]]) -> str:
    """Prepends requirements. Each is a formula, and the relation that compares it with 0."""
    return (
        "".join(f"# requires {formula} {relation} 0\n" for formula, relation in required) + template
    )


def requirements(template: str, shapes: Shapes) -> Iterator[tuple[Any, str]]:
    """Yields, for each requirement, whether `shapes` meet it and its text for error messages."""
    for formula, relation in _REQUIREMENT.findall(template):
        words = _EXTENT.sub(r"tensor\1.shape[\2]", formula.strip("{}")).replace("+-", "-")
        yield RELATIONS[relation](evaluate(formula, shapes), 0), f"{words} {relation} 0"


def filled(template: str, shapes: Shapes) -> str:
    """The program's text for these shapes. Raises `ValueError` if they fail a requirement.

    Shapes that do not suit the program in another way give a text that `load` refuses.
    """
    for is_met, words in requirements(template, shapes):
        if not is_met:
            raise ValueError(f"it was traced for shapes with {words}")
    text = _REQUIREMENT.sub("", template)
    return _FORMULA.sub(lambda formula: str(evaluate(formula[0], shapes)), text)


def tensor_dtypes(template: str) -> list[str]:
    """The dtypes of the template's arguments, except those that are numbers."""
    return re.findall(r" = input : (\w+) \[", template)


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
        shape = tuple(evaluate(n, shapes) for n in extents.split(", ") if n)
        results.append(("uint64", (*shape, 2)) if dtype == "key" else (dtype, shape))
    return results


def evaluate(formula: str, shapes: Shapes) -> Any:
    formula = formula.strip("{}")
    if fraction := _FRACTION.fullmatch(formula):
        return evaluate(fraction[1], shapes) // int(fraction[2])
    terms = (term.split("*") for term in formula.split("+"))
    return sum(math.prod(_factor(word, shapes) for word in term) for term in terms)


def _factor(word: str, shapes: Shapes) -> Any:
    if not (extent := _EXTENT.fullmatch(word)):
        return int(word)
    argument, axis = map(int, extent.groups())
    if argument >= len(shapes) or axis >= len(shapes[argument]):
        raise ValueError(f"the loaded program needs an axis {axis} of argument {argument}")
    return shapes[argument][axis]
