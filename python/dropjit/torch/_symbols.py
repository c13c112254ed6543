"""Sorts a call's symbolic extents into independent variables, and formulas of those variables."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sympy
from torch.fx.experimental.symbolic_shapes import is_concrete_int

from .. import _torch_internals as internals
from ._formulas import spelled
from ._template import extent_name
from ._trials import Place, Variable


class Symbols(NamedTuple):
    variables: tuple[Variable, ...]
    # Each such extent's place and formula, such as `b * t` if `b` and `t` are variables.
    derived: tuple[tuple[Place, str], ...]


def symbols_of(shapes: Sequence[Sequence[Any]]) -> Symbols:
    places: dict[Any, list[Place]] = {}
    for argument, shape in enumerate(shapes):
        for axis, extent in enumerate(shape):
            if not is_concrete_int(extent):
                places.setdefault(internals.expression_of(extent), []).append((argument, axis))

    solved: dict[Any, Any] = {}  # PyTorch's symbols, in terms of the variables' names.
    variables, derived = [], []
    for expression in sorted(places, key=sympy.count_ops):
        where, symbols = places[expression], expression.free_symbols
        polynomial = expression.as_poly(*symbols) if expression.is_polynomial() else None
        if polynomial is not None and symbols <= solved.keys():
            formula = spelled(expression.subs(solved).as_poly())
            derived += [(place, formula) for place in where]
            continue
        if polynomial is not None and len(symbols) == 1 and polynomial.degree() == 1:
            factor, constant = polynomial.all_coeffs()
            solved[polynomial.gen] = (sympy.Symbol(extent_name(*where[0])) - constant) / factor
        extent = shapes[where[0][0]][where[0][1]]
        now = internals.example_extent(extent)
        variables.append(Variable(tuple(where), now, *internals.range_of(extent)))
    return Symbols(tuple(variables), tuple(derived))
