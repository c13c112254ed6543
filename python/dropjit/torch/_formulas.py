"""Finds a polynomial in the variable extents that gives a number's value in every trial trace."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import sympy

from ._template import spell_formula

Series = tuple[int, ...]  # A number's value in each trial.

_MOST_FACTORS = 6


def spelled(polynomial: Any) -> str:
    """Writes a polynomial in a template's syntax. Its symbols must be named by `extent_name`."""
    denominator, whole = polynomial.clear_denoms()
    terms = []
    for powers, coefficient in whole.terms():
        names = [str(x) for x, n in zip(whole.gens, powers, strict=True) for _ in range(n)]
        terms.append(names if names and coefficient == 1 else [str(coefficient), *names])
    return spell_formula(terms, int(denominator))


class Formulas:
    """Fits formulas: an extent is linear in the variables, and a stride or count is a product."""

    def __init__(
        self, names: Sequence[str], trials: Sequence[Series], numbers: Iterable[Series]
    ) -> None:
        """Each trial has a value for each name. `numbers` lists every series that `find` gets."""
        self._symbols = [sympy.Symbol(name) for name in names]
        self._trials = sympy.Matrix([[*trial, 1] for trial in trials])
        wanted = dict.fromkeys([*zip(*trials, strict=True), *numbers])
        varying = [series for series in wanted if len(set(series)) > 1]
        self._sums = {series: f for series in varying if (f := self._as_sum(series)) is not None}

    def find(self, series: Series) -> Any:
        """Returns the polynomial that fits `series`. Raises `LookupError` if there is none."""
        if len(set(series)) == 1:
            formula = sympy.Integer(series[0])
        else:
            formula = self._sums[series] if series in self._sums else self._as_product(series)
        return sympy.Poly(formula, *self._symbols)

    def _as_sum(self, series: Series) -> Any:
        try:
            weights, free = self._trials.gauss_jordan_solve(sympy.Matrix(series))
        except ValueError:
            return None
        return weights.subs(dict.fromkeys(free, 0)).dot([*self._symbols, 1])

    def _as_product(self, series: Series) -> Any:
        """Fits `series` as a multiple of a product of the linear formulas, plus a constant."""
        other = next(at for at, value in enumerate(series) if value != series[0])
        rise = series[other] - series[0]
        for count in range(2, _MOST_FACTORS + 1):
            for factors in itertools.combinations_with_replacement(self._sums, count):
                product = [math.prod(values) for values in zip(*factors, strict=True)]
                run = product[other] - product[0]
                if run and all(
                    (y - series[0]) * run == (x - product[0]) * rise
                    for x, y in zip(product, series, strict=True)
                ):
                    change = math.prod(map(self._sums.__getitem__, factors)) - product[0]
                    return series[0] + sympy.Rational(rise, run) * change
        raise LookupError
