#!/usr/bin/env python3
"""Prints src/rules/polynomials.hpp: near-minimax fits, and other constants of the rules.

Needs mpmath. Run it as: scripts/fit_polynomials.py > src/rules/polynomials.hpp
"""

from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp

mp.mp.dps = 80

Real = Callable[[mp.mpf], mp.mpf]


@dataclass(frozen=True)
class Fit:
    """A function to fit on [low, high]. `weight` turns the fit's error into the result's error."""

    name: str
    formula: str
    target: Real
    weight: Real
    low: float
    high: float


def fits(erf_limit: float) -> list[Fit]:
    """The polynomials for one floating-point format."""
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
        Fit(
            "expm1",
            "expm1(x) = x + x^2 P(x)",
            lambda x: (mp.expm1(x) - x) / x**2,
            lambda x: abs(x**2 / mp.expm1(x)),
            -0.7001,
            0.7002,
        ),
        Fit(
            "sin",
            "sin(r) = r + r^3 P(r^2)",
            lambda t: (mp.sinc(root(t)) - 1) / t,
            lambda t: t / mp.sinc(root(t)),
            0,
            1,
        ),
        Fit(
            "cos",
            "cos(r) = 1 + r^2 P(r^2)",
            lambda t: (mp.cos(root(t)) - 1) / t,
            lambda t: t / mp.cos(root(t)),
            0,
            1,
        ),
        Fit(
            "normal_log",
            "log(1 + f) = f P(f)",
            lambda f: mp.log1p(f) / f,
            lambda f: abs(f) / 4,
            -0.2929,
            0.4143,
        ),
    ]


# `pow` magnifies the relative error of its logarithm by up to 745.
WIDE_LOG = Fit(
    "wide_log",
    "2 atanh(s) = 2s + 2s^3 / 3 + s^5 P(s^2)",
    lambda t: 2 * (mp.atanh(mp.sqrt(t)) / mp.sqrt(t) - 1 - t / 3) / t**2,
    lambda t: 745 * t**2 / 2,
    0,
    0.02944,
)


def chebyshev_points(low: float, high: float, count: int) -> list[mp.mpf]:
    """Points that crowd towards the ends, where the error of a fit grows."""
    middle, radius = (low + high) / 2, (high - low) / 2
    return [middle + radius * mp.cospi((i + mp.mpf(0.5)) / count) for i in range(count)]


def least_squares(
    rows: list[list[mp.mpf]], goals: list[mp.mpf], emphasis: list[mp.mpf]
) -> list[mp.mpf]:
    """The coefficients that bring the rows closest to their goals, weighted by `emphasis`."""
    columns = list(zip(*rows, strict=True))
    scaled = [[e * value for e, value in zip(emphasis, column, strict=True)] for column in columns]
    normal = mp.matrix([[mp.fdot(a, b) for b in columns] for a in scaled])
    return list(mp.lu_solve(normal, mp.matrix([mp.fdot(a, goals) for a in scaled])))


def solve(fit: Fit, terms: int) -> tuple[list[mp.mpf], mp.mpf]:
    """Lawson's algorithm: least squares, reweighted by the error until its peaks are level."""
    points = chebyshev_points(fit.low, fit.high, 8 * terms)
    rows = [[fit.weight(x) * x**power for power in range(terms)] for x in points]
    goals = [fit.weight(x) * fit.target(x) for x in points]
    emphasis = [mp.mpf(1)] * len(points)
    for _ in range(12):
        solution = least_squares(rows, goals, emphasis)
        errors = [abs(mp.fdot(row, solution) - goal) for row, goal in zip(rows, goals, strict=True)]
        worst = max(errors)
        emphasis = [e * (error / worst + 0.01) for e, error in zip(emphasis, errors, strict=True)]
    return solution, worst


def solve_quantile(high: float, degree: int) -> tuple[list[mp.mpf], list[mp.mpf]]:
    """Fits P and Q so that sqrt(2) erfinv(x) = x P(w) / Q(w), where w = -log(1 - x^2).

    The residual P / goal - Q is linear in the coefficients of both, so least squares can minimise
    it. Each round divides it by the previous round's Q, which makes it tend to the relative error.
    """
    points = chebyshev_points(0, high, 12 * degree)
    goals = [mp.sqrt(2) * mp.erfinv(x) / x for x in (mp.sqrt(-mp.expm1(-w)) for w in points)]
    rows = [
        [w**power / goal for power in range(degree + 1)]
        + [-(w**power) for power in range(1, degree + 1)]
        for w, goal in zip(points, goals, strict=True)
    ]
    ones = [mp.mpf(1)] * len(points)
    emphasis = ones
    for _ in range(8):
        solution = least_squares(rows, ones, emphasis)
        above, below = solution[: degree + 1], [mp.mpf(1), *solution[degree + 1 :]]
        emphasis = [mp.polyval(below[::-1], w) ** -2 for w in points]
    return above, below


def print_array(name: str, comment: str, entries: list[str], element: str = "") -> None:
    """Prints one list, with an entry on each line."""
    print(f"\n/// {comment}.")
    spelled = f"<{element}, {len(entries)}>" if element else ""
    print(f"inline constexpr std::array{spelled} {name} = {{")
    for entry in entries:
        print(f"    {entry},")
    print("};")


def print_fit(fit: Fit, precision: int) -> None:
    """Prints the fit with the fewest terms whose error is a fifth of a rounding error."""
    terms = 3
    while (result := solve(fit, terms))[1] > 0.2 * 2.0**-precision:
        terms += 1
    comment = f"{fit.formula}, for P's argument in [{fit.low:g}, {fit.high:g}]"
    print_array(fit.name, comment, [repr(float(each)) for each in result[0]])


def print_quantile(high: float, degree: int) -> None:
    """Prints the numerator and the denominator of the normal quantile's approximation."""
    formula = f"sqrt(2) erfinv(x) = x P(w) / Q(w), for w = -log(1 - x^2) in [0, {high:g}]"
    for name, letter, side in zip(
        ("above", "below"), "PQ", solve_quantile(high, degree), strict=True
    ):
        print_array(f"normal_{name}", f"{letter} of {formula}", [repr(float(x)) for x in side])


def print_turns(precision: int, words: int) -> None:
    """Prints the bits of ulp(1) / (2 pi): the last place of a float in [1, 2), in turns."""
    with mp.workprec(32 * words + 64):
        bits = int(mp.ldexp(1 / (2 * mp.pi), 32 * words - (precision - 1)))
    entries = [f"{bits >> 32 * place & 0xFFFFFFFF:#010x}" for place in reversed(range(words))]
    comment = f"The bits of 2^-{precision - 1} / (2 pi) after the point, the highest first"
    print_array("turns", comment, entries, "std::uint32_t")


def main() -> None:
    """Prints the header."""
    print("#pragma once\n")
    print(
        "// Written by scripts/fit_polynomials.py. Each polynomial starts with the constant term."
    )
    print("// Those named normal_* define the bits of `normal`, and must never change.\n")
    print("#include <array>\n#include <cstdint>\n")
    print("// clang-format off")
    print("namespace dropjit::rules {")
    print("namespace float32_polynomials {")
    for fit in fits(erf_limit=4):
        print_fit(fit, precision=24)
    print_quantile(high=21.5, degree=6)
    print_turns(precision=24, words=7)
    print("\n}  // namespace float32_polynomials\n")
    print("namespace float64_polynomials {")
    for fit in [*fits(erf_limit=6), WIDE_LOG]:
        print_fit(fit, precision=53)
    print_quantile(high=36.1, degree=15)
    print_turns(precision=53, words=38)
    print("\n}  // namespace float64_polynomials\n")
    print("}  // namespace dropjit::rules")
    print("// clang-format on")


if __name__ == "__main__":
    main()
