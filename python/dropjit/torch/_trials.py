"""Traces a function at trial shapes, to see how its program's text depends on the extents."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ._extents import Assumption, noticing_assumptions
from ._template import Shapes, evaluate

Place = tuple[int, int]  # An argument, and one of its axes.

# Trials start just below this extent, where it is unlikely to equal a constant in the program.
_USUAL = 104
_FAR = 2**20
_FEW = 8


class NotGeneralError(Exception):
    """A variable cannot stay dynamic. The message says why."""


class Variable(NamedTuple):
    """A dynamic extent: `now` in the example, and from `least` to `most` in steps of `step`."""

    places: tuple[Place, ...]  # The axes that have this extent. All change by the same amount.
    now: int
    least: int
    most: int
    step: int

    def near(self, wanted: int) -> int:
        """The variable's allowed value that is closest to `wanted`."""
        lowest = -((self.now - self.least) // self.step)
        highest = (self.most - self.now) // self.step
        return self.now + self.step * min(max((wanted - self.now) // self.step, lowest), highest)

    def unbounded(self) -> "Variable":
        return self._replace(most=max(self.most, _FAR))


class Trial(NamedTuple):
    values: tuple[int, ...]  # Each variable's value.
    shapes: Shapes
    text: str
    assumptions: list[Assumption]

    def relations(self) -> list[str | None]:
        return [assumption.relation for assumption in self.assumptions]


class Tracer(NamedTuple):
    shapes: Shapes  # The shapes of the example call.
    derived: Sequence[tuple[Place, str]]  # The extents that are formulas of the variables.
    write: Callable[[Shapes], str]  # Traces the function for those shapes, and returns its text.

    def trace(self, variables: Sequence[Variable], values: Sequence[int]) -> Trial:
        shapes = [list(shape) for shape in self.shapes]
        for variable, value in zip(variables, values, strict=True):
            for argument, axis in variable.places:
                shapes[argument][axis] += value - variable.now
        for (argument, axis), formula in self.derived:
            shapes[argument][axis] = evaluate(formula, shapes)
        with noticing_assumptions() as assumptions:
            return Trial(tuple(values), shapes, self.write(shapes), assumptions)


class Trials:
    """Makes trials, and keeps only those that take the same branches as the example call."""

    def __init__(self, tracer: Tracer, variables: Sequence[Variable]) -> None:
        self._tracer = tracer
        self._variables = variables
        try:
            self.example = tracer.trace(variables, [variable.now for variable in variables])
        except Exception as error:
            raise NotGeneralError(f"it needs an extent to be a plain int: {error}") from error

    def near(self, attempt: int) -> list[Trial]:
        """Returns enough trials to fit polynomials to.

        They are a base, then each variable changed alone, and then all changed together. Each
        `attempt` uses another base. A variable may exceed its range, if the function accepts that.
        """
        variables = list(enumerate(self._variables))
        below = [(at + 3 + attempt * (2 * at + 1)) * v.step for at, v in variables]
        usual = [v.unbounded().near(_USUAL + 36 * at - below[at]) for at, v in variables]
        inside = [v.near(v.near(_USUAL + 36 * at) - below[at]) for at, v in variables]
        base = self._try(usual) or self._try(inside) or self.example
        trials, ways = [base], []
        for at in range(len(usual)):
            up, down = (self._along(base, at, way) for way in (1, -1))
            alone, way = list(up), 1
            if len(alone) < 2 and len(other := list(down)) > len(alone):
                alone, way = other, -1
            if not alone:
                raise NotGeneralError("it raises or takes another branch for the next extent")
            trials += alone
            ways.append(way)
        together = [
            self._moved(base, [way * steps * (at + 1) for at, way in enumerate(ways)])
            for steps in (3, 7)
        ]
        if len(ways) > 1 and not any(together):
            together = [self._moved(base, ways)]
            if not any(together):
                raise NotGeneralError("it raises or takes another branch if all extents change")
        return [*trials, *filter(None, together)]

    def least(self, base: Trial, holds: Callable[[Trial], bool]) -> list[int]:
        """Each variable's least value, after skipping the first few for which `holds` is false.

        The library records some operations differently for tiny extents, such as an empty slice.
        """
        found = []
        for at, variable in enumerate(self._variables):
            values = range(variable.near(0), variable.now + 1, variable.step)[:_FEW]
            for value in values:
                trial = self._try([*base.values[:at], value, *base.values[at + 1 :]])
                if trial is None or holds(trial):
                    break
            found.append(value)
        return found

    def far(self, base: Trial, least: Sequence[int]) -> Iterator[Trial]:
        """Trials with all variables at their least, and then with each at a very large value."""
        ends = [least]
        for at, variable in enumerate(self._variables):
            ends.append([*base.values[:at], variable.near(_FAR), *base.values[at + 1 :]])
        return filter(None, map(self._try, ends))

    def _along(self, base: Trial, at: int, way: int) -> Iterator[Trial]:
        seen = {base.values}
        for steps in (way, 2 * way):
            trial = self._moved(base, [steps * (i == at) for i in range(len(base.values))])
            if trial is None or trial.values in seen:
                return
            seen.add(trial.values)
            yield trial

    def _moved(self, base: Trial, steps: Sequence[int]) -> Trial | None:
        moves = zip(self._variables, base.values, steps, strict=True)
        return self._try([v.unbounded().near(value + count * v.step) for v, value, count in moves])

    def _try(self, values: Sequence[int]) -> Trial | None:
        with contextlib.suppress(Exception):  # The function may raise anything for a trial shape.
            trial = self._tracer.trace(self._variables, values)
            if trial.relations() == self.example.relations():
                return trial
        return None
