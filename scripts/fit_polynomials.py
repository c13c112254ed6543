#!/usr/bin/env python3
"""Prints src/rules/polynomials.hpp: near-minimax fits for src/rules/approximations.cpp.

Needs mpmath. Run it as: scripts/fit_polynomials.py > src/rules/polynomials.hpp
"""

from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp

mp.mp.dps = 80

Real = Callable[[mp.mpf], mp.mpf]


@dataclass(frozen=True)
class Fit:
    """A function to fit on [low, high], and how much an error at each point costs the result."""

    name: str
    formula: str
    target: Real
    weight: Real
    low: float
    high: float


def fits(erf_limit: float) -> list[Fit]:
    """The five polynomials of one format."""
    root = mp.sqrt
    return [
        Fit(
            "exp",
            "exp(r) = 1 + r + r^2 P(r)",
            lambda r: (mp.exp(r) - 1 - r) / r**2,
            lambda r: r**2 / mp.exp(r),
            -0.3467,
            0.3468,
        ),
        Fit(
            "log",
            "2 atanh(s) = 2s + s^3 P(s^2)",
            lambda t: 2 * (mp.atanh(root(t)) / root(t) - 1) / t,
            lambda t: t / 2,
            0,
            0.02944,
        ),
        Fit(
            "tanh",
            "tanh(a) = a + a^3 P(a^2)",
            lambda t: (mp.tanh(root(t)) / root(t) - 1) / t,
            lambda t: t * root(t) / mp.tanh(root(t)),
            0,
            0.625**2,
        ),
        Fit(
            "erf_near",
            "erf(a) = a + a P(a^2)",
            lambda t: mp.erf(root(t)) / root(t) - 1,
            lambda t: root(t) / mp.erf(root(t)),
            0,
            1,
        ),
        Fit(
            "erf_far",
            "erf(a) = 1 - exp(P(a - 1))",
            lambda t: mp.log(mp.erfc(t + 1)),
            lambda t: mp.erfc(t + 1) / mp.erf(t + 1),
            0,
            erf_limit - 1,
        ),
    ]


def solve(fit: Fit, terms: int) -> tuple[list[mp.mpf], mp.mpf]:
    """Lawson's algorithm: least squares, reweighted by the error until its peaks are level."""
    count = 8 * terms
    middle, radius = (fit.low + fit.high) / 2, (fit.high - fit.low) / 2
    points = [middle + radius * mp.cospi((i + mp.mpf(0.5)) / count) for i in range(count)]
    rows = [[fit.weight(x) * x**power for power in range(terms)] for x in points]
    goals = [fit.weight(x) * fit.target(x) for x in points]
    columns = list(zip(*rows, strict=True))
    emphasis = [mp.mpf(1)] * count
    for _ in range(12):
        scaled = [
            [e * value for e, value in zip(emphasis, column, strict=True)] for column in columns
        ]
        normal = mp.matrix([[mp.fdot(a, b) for b in columns] for a in scaled])
        solution = list(mp.lu_solve(normal, mp.matrix([mp.fdot(a, goals) for a in scaled])))
        errors = [abs(mp.fdot(row, solution) - goal) for row, goal in zip(rows, goals, strict=True)]
        worst = max(errors)
        emphasis = [e * (error / worst + 0.01) for e, error in zip(emphasis, errors, strict=True)]
    return solution, worst


def print_format(name: str, precision: int, erf_limit: float) -> None:
    """Prints each fit with the fewest terms whose error is a fifth of a rounding error."""
    print(f"namespace {name}_polynomials {{")
    for fit in fits(erf_limit):
        terms = 3
        while (result := solve(fit, terms))[1] > 0.2 * 2.0**-precision:
            terms += 1
        print(f"\n/// {fit.formula}, for P's argument in [{fit.low:g}, {fit.high:g}].")
        print(f"inline constexpr std::array {fit.name} = {{")
        for coefficient in result[0]:
            print(f"    {float(coefficient)!r},")
        print("};")
    print(f"\n}}  // namespace {name}_polynomials\n")


def main() -> None:
    """Prints the header."""
    print("#pragma once\n")
    print("// Written by scripts/fit_polynomials.py. Each list starts with the constant term.\n")
    print("#include <array>\n")
    print("// clang-format off")
    print("namespace dropjit::rules {")
    print_format("float32", 24, erf_limit=4)
    print_format("float64", 53, erf_limit=6)
    print("}  // namespace dropjit::rules")
    print("// clang-format on")


if __name__ == "__main__":
    main()
