"""One template for all the shapes that a graph's symbols allow.

dropjit traces with concrete extents. So this traces several shapes, and finds a formula for each
number in the text that changes. A variable stays fixed unless the formulas give back every trial's
program, and the function's questions about its extents have one answer over the whole range.
"""

import contextlib
import itertools
import math
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ._extents import Question, noticing_questions
from ._formulas import Formulas, Series
from ._template import Shapes, extent_name, filled

_INTEGER = re.compile(r'(?<![%\w."])(-?\d+)(?![\w.])')

_USUAL = 101  # Few programs have a constant that such an extent could be mistaken for.
_FAR = 2**20
_FARTHEST = 2**40  # Only a slice's bound tells this from `_FAR`. A size may overflow here.
_ENDLESS = 2**63
_LONGEST_STEP = 128


class Variable(NamedTuple):
    """An extent that may change. It keeps its remainder by `step`."""

    places: tuple[tuple[int, int], ...]  # The arguments and axes that have it.
    now: int
    least: int
    most: int
    step: int

    def near(self, wanted: int) -> int:
        """The value that it may have that is closest to `wanted`."""
        lowest = -((self.now - self.least) // self.step)
        highest = (self.most - self.now) // self.step
        return self.now + self.step * min(max((wanted - self.now) // self.step, lowest), highest)

    def beside(self, value: int, steps: int) -> int:
        above = self.near(value + steps * self.step)
        return above if above != value else self.near(value - steps * self.step)


class Generalized(NamedTuple):
    template: str
    groups: list[list[Variable]]  # Those of a group must stay equal. Any other variable is fixed.


class _Trial(NamedTuple):
    values: Series
    text: str
    questions: list[Question]

    def parts(self) -> list[str]:
        """The integers are at the odd places."""
        return _INTEGER.split(self.text)


class Generalizer:
    def __init__(
        self, shapes: Shapes, write: Callable[[Shapes], str], rewrite: Callable[[str, Shapes], str]
    ) -> None:
        """`write` runs the function for some shapes. `rewrite` loads a text and writes it again."""
        self._shapes = shapes
        self._write = write
        self._rewrite = rewrite

    def generalize(self, variables: Sequence[Variable], may_narrow: bool) -> Generalized | None:
        """None if no variable can be left free. If it `may_narrow` them, a variable can come back
        with a longer step, as one must that is cut in halves."""
        with contextlib.suppress(Exception):  # It may refuse, in any way, a shape that no one gave.
            return self._with_free([[variable] for variable in variables])
        found = None
        remaining = list(variables)
        while remaining:
            group = self._smallest_group(remaining)
            remaining = [variable for variable in remaining[1:] if variable not in group]
            for step in _steps(group[0]) if may_narrow else [group[0].step]:
                narrowed = [variable._replace(step=step) for variable in group]
                with contextlib.suppress(Exception):
                    found = self._with_free([*(found.groups if found else ()), narrowed])
                    break
        return found

    def _smallest_group(self, variables: list[Variable]) -> list[Variable]:
        """The first variable, and those that must change with it, as the extents of `x + y` do."""

        def from_end(variable: Variable) -> set[int]:
            return {axis - len(self._shapes[argument]) for argument, axis in variable.places}

        first = variables[0]
        equal = [variable for variable in variables if variable.now == first.now]
        aligned = [variable for variable in equal if from_end(variable) & from_end(first)]
        for group in ([first], aligned):
            joined = _joined(group)
            for value in dict.fromkeys([joined.beside(joined.now, 1), joined.near(2 * joined.now)]):
                with contextlib.suppress(Exception):
                    if value != joined.now:
                        self._write(self._shapes_at([joined], (value,)))
                        return group
        return equal

    def _with_free(self, groups: list[list[Variable]]) -> Generalized:
        """Raises if it cannot be done."""
        free = [_joined(group) for group in groups]
        near = [self._try(free, values) for values in dict.fromkeys(_near_values(free))]
        # Where two numbers happen to be equal, a text has one line for both.
        model = max(near, key=lambda trial: len(trial.parts()))
        alike = [trial for trial in near if trial.parts()[::2] == model.parts()[::2]]
        columns = list(zip(*[trial.parts()[1::2] for trial in alike], strict=True))
        numbers = [tuple(map(int, column)) for column in columns]
        asked = list(zip(*[trial.questions for trial in alike], strict=True))
        subjects = [tuple(question.number for question in questions) for questions in asked]

        names = [extent_name(*variable.places[0]) for variable in free]
        formulas = Formulas(names, [trial.values for trial in alike], numbers + subjects)
        spelled = {n: formulas.spell(n) for n in dict.fromkeys(numbers) if len(set(n)) > 1}
        parts = model.parts()
        parts[1::2] = [spelled.get(n, same[0]) for n, same in zip(numbers, columns, strict=True)]
        template = "".join(parts)

        answers = [
            (question.compare, formulas.find(subject))
            for question, subject in zip(model.questions, subjects, strict=True)
        ]
        if not all(_has_one_answer(*answer, free) for answer in set(answers)):
            raise LookupError
        for trial in itertools.chain(near, self._far_trials(free, model.values)):
            self._check(template, answers, free, trial)
        return Generalized(template, groups)

    def _far_trials(self, free: list[Variable], usual: Series) -> Iterator[_Trial]:
        yield self._try(free, tuple(variable.near(0) for variable in free))
        for at, variable in enumerate(free):
            for far in dict.fromkeys([variable.near(_FAR), variable.near(_FARTHEST)]):
                try:
                    yield self._try(free, (*usual[:at], far, *usual[at + 1 :]))
                except ValueError:
                    if far <= _FAR:
                        raise

    def _check(
        self, template: str, answers: list[Any], free: list[Variable], trial: _Trial
    ) -> None:
        if trial.questions != [(compare, f(*trial.values)) for compare, f in answers]:
            raise LookupError
        shapes = self._shapes_at(free, trial.values)
        text = filled(template, shapes)
        if text != trial.text and self._rewrite(text, shapes) != self._rewrite(trial.text, shapes):
            raise LookupError

    def _try(self, free: list[Variable], values: Series) -> _Trial:
        with noticing_questions() as questions:
            return _Trial(values, self._write(self._shapes_at(free, values)), questions)

    def _shapes_at(self, free: list[Variable], values: Series) -> Shapes:
        shapes = [list(shape) for shape in self._shapes]
        for variable, value in zip(free, values, strict=True):
            for argument, axis in variable.places:
                shapes[argument][axis] = value
        return shapes


def _steps(variable: Variable) -> list[int]:
    """Its own, and then the longer ones that divide it and leave it more than a few values."""
    longest = min(variable.now, _LONGEST_STEP, (variable.most - variable.least) // 3)
    longer = range(2 * variable.step, longest + 1, variable.step)
    return [variable.step, *[step for step in longer if variable.now % step == 0]]


def _joined(group: Sequence[Variable]) -> Variable:
    places, _, least, most, steps = zip(*group, strict=True)
    return Variable(sum(places, ()), group[0].now, max(least), min(most), math.lcm(*steps))


def _near_values(free: list[Variable]) -> Iterator[Series]:
    """A usual value for each variable, each of them moved by a step, and then all moved."""
    usual = [
        variable.near(min(_USUAL + 36 * at, variable.most - at * variable.step))
        for at, variable in enumerate(free)
    ]
    yield tuple(usual)
    for at, variable in enumerate(free):
        yield (*usual[:at], variable.beside(usual[at], 1), *usual[at + 1 :])
    for steps in (2, 7):
        yield tuple(v.beside(usual[at], steps * (at + 1) ** 2) for at, v in enumerate(free))


def _has_one_answer(compare: Any, polynomial: Any, free: list[Variable]) -> bool:
    if polynomial.is_ground:
        return True
    if compare is None or max(polynomial.degree_list()) > 1:
        return False
    # Being linear in each variable, it is least and greatest at corners of their ranges.
    corners = itertools.product(*[(v.near(0), v.near(_ENDLESS)) for v in free])
    values = [int(polynomial(*corner)) for corner in corners]
    if compare in (operator.eq, operator.ne):
        return min(values) > 0 or max(values) < 0
    return bool(compare(min(values), 0) == compare(max(values), 0))
