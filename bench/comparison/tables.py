"""Markdown tables, and the numbers and verdicts in them."""

from collections.abc import Sequence

Table = tuple[str, str]  # The name by which a page asks for the table, and the table's Markdown.


def markdown(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = [
        [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        for row in (header, rule, *rows)
    ]
    return "\n".join([f"{title}:", "", *(f"| {' | '.join(line)} |" for line in lines)])


def number(value: float | None, unit: str = "") -> str:
    if value is None:
        return "-"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}{unit}"


def against(value: float, target: float, unit: str = " x") -> str:
    return f"{number(value, unit)}, {'met' if value <= target else 'MISSED'}"


def at_least(value: float, target: float) -> str:
    return f"{number(value, ' x')}, {'met' if value >= target else 'MISSED'}"


def below(value: float, limit: float, unit: str = " x") -> str:
    """As `against`, for a limit that must not be reached."""
    return f"{number(value, unit)}, {'met' if value < limit else 'MISSED'}"
