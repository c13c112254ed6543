"""Turns a fused function into one template, which serves the shapes that a graph's symbols allow.

dropjit traces with concrete extents. So this module makes trial traces at several shapes, and finds
a formula for each number that changes, both in the program's text and in the trace's assumptions.
The assumptions become the template's requirements. A variable extent is fixed at its example value
unless the template reproduces the program of every trial.
"""

import contextlib
import functools
import itertools
import logging
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ._formulas import Formulas, spelled
from ._template import Shapes, extent_name, filled, spell_formula, with_requirements
from ._trials import NotGeneralError, Tracer, Trial, Trials, Variable

_INTEGER = re.compile(r'(?<![%\w."])(-?\d+)(?![\w.])')
_VALUE = re.compile(r"%\w+")
_LONGEST_STEP = 128
_ATTEMPTS = 3  # The extents of one attempt may happen to equal the function's constants.

_log = logging.getLogger("dropjit")


class Generalized(NamedTuple):
    template: str
    # The variables that stay dynamic. Those in one group change together, and any other is fixed.
    groups: list[list[Variable]]


class Generalizer(NamedTuple):
    name: str
    tracer: Tracer
    example: str  # The text for the example's shapes.
    rewrite: Callable[[str, Shapes], str]  # Loads a text, and writes it again.
    # An exported graph cannot fall back on the function. So its template is also checked at extreme
    # shapes, and a variable may be given a longer step: 2, say, for an extent that is cut in
    # halves.
    is_for_export: bool

    def generalize(self, variables: Sequence[Variable]) -> Generalized:
        with contextlib.suppress(NotGeneralError):
            return self._with_free([[variable] for variable in variables])
        found = Generalized(self.example, [])
        remaining = list(variables)
        while remaining:
            group = self._smallest_group(remaining)
            remaining = [variable for variable in remaining if variable not in group]
            found = self._with_one_more(found, group)
        return found

    def _smallest_group(self, variables: list[Variable]) -> list[Variable]:
        """The first variable, and those that must change with it, as the extents of `x + y` do."""

        def from_end(variable: Variable) -> set[int]:
            return {axis - len(self.tracer.shapes[argument]) for argument, axis in variable.places}

        first = variables[0]
        equal = [variable for variable in variables if variable.now == first.now]
        aligned = [variable for variable in variables if from_end(variable) & from_end(first)]
        both = [variable for variable in equal if variable in aligned]
        group = next(filter(self._can_move, ([first], both, equal, aligned)), [first])
        for other in group[1:]:
            if self._can_move(fewer := [variable for variable in group if variable != other]):
                group = fewer
        return group

    def _can_move(self, group: list[Variable]) -> bool:
        joined = _joined(group)
        others = (joined.now + joined.step, joined.now - joined.step, 2 * joined.now)
        for value in sorted({joined.near(other) for other in others} - {joined.now}):
            with contextlib.suppress(Exception):
                self.tracer.trace([joined], [value])
                return True
        return False

    def _with_one_more(self, found: Generalized, group: list[Variable]) -> Generalized:
        reasons = []
        for step in _steps(group[0]) if self.is_for_export else [group[0].step]:
            try:
                return self._with_free([*found.groups, [v._replace(step=step) for v in group]])
            except NotGeneralError as reason:
                reasons.append(reason)
        argument, axis = group[0].places[0]
        _log.info("%s: axis %d of tensor %d is fixed: %s", self.name, axis, argument, reasons[0])
        return found

    def _with_free(self, groups: list[list[Variable]]) -> Generalized:
        variables = [_joined(group) for group in groups]
        trials = Trials(self.tracer, variables)
        names = [extent_name(*variable.places[0]) for variable in variables]
        for attempt in range(_ATTEMPTS):
            near = trials.near(attempt)
            template = _template_of(names, near)
            far: Iterable[Trial] = ()
            if self.is_for_export:
                least = trials.least(near[0], functools.partial(self._gives_back, template))
                template = with_requirements(template, _at_least(names, variables, least))
                far = trials.far(near[0], least)
            checks = itertools.chain([trials.example._replace(text=self.example)], near, far)
            wrong = next((trial for trial in checks if not self._gives_back(template, trial)), None)
            if wrong is None:
                return Generalized(template, groups)
        raise NotGeneralError(f"no formula gives its program for shapes {wrong and wrong.shapes}")

    def _gives_back(self, template: str, trial: Trial) -> bool:
        with contextlib.suppress(ValueError, TypeError):
            text = filled(template, trial.shapes)
            if text == trial.text:
                return True
            ours, theirs = (self.rewrite(each, trial.shapes) for each in (text, trial.text))
            known: dict[str, int] = {}
            return _numbered(ours, known) == _numbered(theirs, known)
        return False


def _numbered(text: str, known: dict[str, int]) -> set[int]:
    """Value numbering: lines that compute the same thing get the same number, in any order."""
    meanings: dict[str, str] = {}
    lines = set()
    for line in text.splitlines():
        names, _, work = line.rpartition(" = ")
        work = line if work.startswith("input") else _VALUE.sub(lambda x: meanings[x[0]], work)
        lines.add(number := known.setdefault(work, len(known)))
        meanings.update({name: f"#{number}.{at}" for at, name in enumerate(names.split(", "))})
    return lines


def _template_of(names: list[str], trials: list[Trial]) -> str:
    # If two numbers happen to be equal, a text has one line for both. So use the longest text.
    # The parts at odd indices are the numbers.
    parts_of = {trial.text: _INTEGER.split(trial.text) for trial in trials}
    longest = max(parts_of.values(), key=len)
    parts = list(longest)
    alike = [trial for trial in trials if parts_of[trial.text][::2] == parts[::2]]
    columns = zip(*[parts_of[trial.text][1::2] for trial in alike], strict=True)
    numbers = [tuple(map(int, column)) for column in columns]
    assumed = [
        (assumptions[0].relation, tuple(assumption.number for assumption in assumptions))
        for assumptions in zip(*[trial.assumptions for trial in alike], strict=True)
    ]
    changing = [(relation, series) for relation, series in assumed if len(set(series)) > 1]
    if any(relation is None for relation, _ in changing):
        raise NotGeneralError("it uses a dynamic extent as a plain Python number")

    formulas = Formulas(names, [t.values for t in alike], numbers + [n for _, n in changing])
    try:
        found = {n: spelled(formulas.find(n)) for n in dict.fromkeys(numbers) if len(set(n)) > 1}
        required = {
            (spelled(formulas.find(series)), str(relation)) for relation, series in changing
        }
    except LookupError:
        raise NotGeneralError("a number in it is no sum or product of the extents") from None
    parts[1::2] = [found.get(n, same) for n, same in zip(numbers, parts[1::2], strict=True)]
    return with_requirements("".join(parts), sorted(required))


def _at_least(
    names: list[str], variables: list[Variable], least: list[int]
) -> list[tuple[str, str]]:
    return [
        (spell_formula([[name], [str(-value)]], 1), ">=")
        for name, variable, value in zip(names, variables, least, strict=True)
        if value > variable.near(0)
    ]


def _steps(variable: Variable) -> list[int]:
    """The steps to try: the variable's own, and then multiples of it.

    Each multiple must divide the example extent, and leave the variable more than a few values.
    """
    longest = min(variable.now, _LONGEST_STEP, (variable.most - variable.least) // 3)
    longer = range(2 * variable.step, longest + 1, variable.step)
    return [variable.step, *[step for step in longer if variable.now % step == 0]]


def _joined(group: Sequence[Variable]) -> Variable:
    now = group[0].now
    return Variable(
        sum((variable.places for variable in group), ()),
        now,
        now - min(variable.now - variable.least for variable in group),
        now + min(variable.most - variable.now for variable in group),
        math.lcm(*[variable.step for variable in group]),
    )
