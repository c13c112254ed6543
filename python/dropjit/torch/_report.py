"""What `install` did with each call that draws."""

import threading
from typing import NamedTuple

# For each operator and the reason that it was left to PyTorch, if it was: calls and elements.
Counts = dict[tuple[str, str | None], tuple[int, int]]


class Row(NamedTuple):
    operator: str
    reason: str | None  # Why these calls were left to PyTorch. None if dropjit took them.
    calls: int
    elements: int


class Report(tuple[Row, ...]):
    """A row for each operator and reason. It prints as a table."""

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


class Counter:
    def __init__(self) -> None:
        self._counts: Counts = {}
        self._lock = threading.Lock()

    def add(self, operator: str, reason: str | None, elements: int) -> None:
        with self._lock:
            calls, before = self._counts.get((operator, reason), (0, 0))
            self._counts[operator, reason] = calls + 1, before + elements

    def counts(self) -> Counts:
        return self._counts.copy()

    def since(self, start: Counts) -> Report:
        rows = []
        for (operator, reason), (calls, elements) in self.counts().items():
            old_calls, old_elements = start.get((operator, reason), (0, 0))
            if calls > old_calls:
                rows.append(Row(operator, reason, calls - old_calls, elements - old_elements))
        return Report(sorted(rows, key=lambda row: (row.operator, row.reason or "")))
