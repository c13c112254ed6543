"""Counts the calls that `install` ran on dropjit, and those that it left to PyTorch."""

from typing import NamedTuple

# Maps an operator and its reason for staying with PyTorch, or None, to the calls and elements.
Counts = dict[tuple[str, str | None], tuple[int, int]]


class Row(NamedTuple):
    """The calls of one operator that ran on dropjit, or that stayed with PyTorch for one reason.

    `reason` is None if dropjit ran the calls. `calls` is their number, and `elements` is the total
    size of their inputs, or for attention of their weights.
    """

    operator: str
    reason: str | None  # Why these calls were left to PyTorch. None if dropjit took them.
    calls: int
    elements: int


class Report(tuple[Row, ...]):
    """The result of `Installation.report`: a tuple of `Row`s, which prints as a table."""

    def __str__(self) -> str:
        if not self:
            return "No dropout has drawn a mask."
        lines = [("operator", "calls", "elements", "ran on")]
        for operator, reason, calls, elements in self:
            where = "dropjit" if reason is None else f"PyTorch: {reason}"
            lines.append((operator, f"{calls:,}", f"{elements:,}", where))
        first, second, third, _ = (max(map(len, column)) for column in zip(*lines, strict=True))
        return "\n".join(
            f"{operator:<{first}}  {calls:>{second}}  {elements:>{third}}  {where}"
            for operator, calls, elements, where in lines
        )


class Tally:
    """One row's counts. `+=` needs no lock, as Python switches threads only at calls and jumps."""

    __slots__ = ("calls", "elements")

    def __init__(self) -> None:
        self.calls = self.elements = 0


class Counter:
    def __init__(self) -> None:
        self._tallies: dict[tuple[str, str | None], Tally] = {}

    def tally(self, operator: str, reason: str | None) -> Tally:
        row = operator, reason
        return self._tallies.get(row) or self._tallies.setdefault(row, Tally())

    def counts(self) -> Counts:
        return {row: (each.calls, each.elements) for row, each in self._tallies.copy().items()}

    def since(self, start: Counts) -> Report:
        rows = []
        for (operator, reason), (calls, elements) in self.counts().items():
            old_calls, old_elements = start.get((operator, reason), (0, 0))
            if calls > old_calls:
                rows.append(Row(operator, reason, calls - old_calls, elements - old_elements))
        return Report(sorted(rows, key=lambda row: (row.operator, row.reason or "")))
