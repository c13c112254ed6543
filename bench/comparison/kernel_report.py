"""What bench_bandwidth and bench_overhead have measured, as Markdown tables."""

from collections.abc import Iterator
from typing import Any

from .figures import Figures
from .tables import Table, against, markdown, number

COPY = "a copy"
CALLS = {
    "dropout": "C++",
    "block_with_new_views": "C++, with a bias and a residual, on new views",
    "dropout_from_c": "C",
}


def _ratio(case: dict[str, Any]) -> str:
    return against(case["ratio"], case["target"]) if case["target"] else number(case["ratio"], " x")


def _kernel_tables(levels: list[dict[str, Any]]) -> Iterator[Table]:
    names = [level["instruction_set"] for level in levels]
    beside_copy, beside_other = [], []
    for cases in zip(*(level["cases"] for level in levels), strict=True):
        name, beside, target = (cases[0][key] for key in ("name", "beside", "target"))
        limit = f"{target} x" if target else ""
        if beside == COPY:
            cells = [(number(case["milliseconds"]), _ratio(case)) for case in cases]
            beside_copy.append([name, limit, *(cell for pair in cells for cell in pair)])
        else:
            beside_other.append([name, beside, limit, *map(_ratio, cases)])

    header = ["work", "target", *(f"{name}{unit}" for name in names for unit in (", ms", ""))]
    title = "A kernel's time, and that over a copy of as many bytes"
    yield "kernels beside a copy", markdown(title, header, beside_copy)
    title = "A kernel's time for each element, over another kernel's"
    header = ["work", "over", "target", *names]
    yield "kernels beside each other", markdown(title, header, beside_other)


def kernel_tables(figures: Figures) -> Iterator[Table]:
    if figures.kernels:
        yield from _kernel_tables(figures.kernels)
    if figures.overhead:
        rows = [
            [label, *(number(figures.overhead[f"{name}/train:{train}"] * 1e9) for train in (0, 1))]
            for name, label in CALLS.items()
        ]
        title = "Nanoseconds of a warm call on 16 elements, into the caller's output"
        yield "overhead", markdown(title, ["from", "drawing nothing", "with a mask drawn"], rows)
