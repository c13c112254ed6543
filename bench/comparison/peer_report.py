"""The figures of calls beside PyTorch and JAX as Markdown tables, with their targets."""

from collections.abc import Iterator, Sequence

from .figures import JAX, OURS, PEERS, Figures, Seconds, speedup
from .tables import Table, markdown, number
from .work import BACKWARD, BOTH, FUSED, SIZES, Case

FIRST_CALL_TARGET = 20
BACKWARD_TARGET = 1.1
# The target speed-up for every large float32 case, when the peers have the default allocator.
LARGE_TARGET = 2
HEADLINE = {
    "dropout": "dropout",
    "gelu block": "GELU, dropout and a residual",
    "softmax": "softmax and dropout",
    "layer norm": "dropout, a residual and layer norm",
}


def target_speedup(case: Case) -> float | None:
    """How many times faster than the fastest peer a case should be."""
    if case.is_pullback or case.work == "native_dropout_backward":
        return BACKWARD_TARGET
    if case.dtype != "float32":
        return None
    if case.size == "small":
        return 5
    if case.work == "dropout":
        return 12
    if case.work in FUSED:
        return 7
    return 2 if case.size == "large" else 1


def verdict(seconds: dict[str, float], ours: str, target: float, peers: Sequence[str]) -> str:
    ratio = speedup(seconds, ours)
    if ratio is None:
        return "-"
    complete = all(peer in seconds for peer in peers)
    return f"{ratio:.2f} x, {'MISSED' if ratio < target else 'met' if complete else 'unknown'}"


def _leads(seconds: dict[str, float]) -> str:
    """The speed-up of each of `OURS` over the fastest peer, in bold if below `BACKWARD_TARGET`."""
    leads = [lead for name in OURS if (lead := speedup(seconds, name))]
    marked = [f"**{number(x)}**" if round(x, 2) < BACKWARD_TARGET else number(x) for x in leads]
    return " / ".join(marked) or "-"


def _times(title: str, table: Seconds) -> str:
    names = [name for name in (*OURS, *PEERS) if any(name in row for row in table.values())]
    rows = [
        [
            case.work,
            *(number(seconds[name] * 1e6 if name in seconds else None) for name in names),
            _leads(seconds),
        ]
        for case, seconds in table.items()
    ]
    return markdown(title, ["work", *names, "fastest peer / ours"], rows)


def _lead_table(figures: Figures, dtype: str) -> str:
    cases = [case for case in figures.warm if case.dtype == dtype]
    sizes = dict.fromkeys(case.size for case in cases)
    columns = {f"`{list(SIZES[size])}`": (figures.warm, size) for size in sizes}
    if figures.default_allocator:
        columns[f"`{list(SIZES['large'])}`, default allocator"] = (
            figures.default_allocator,
            "large",
        )
    rows = [
        [work, *(_leads(table[Case(work, size, dtype)]) for table, size in columns.values())]
        for work in dict.fromkeys(case.work for case in cases)
    ]
    title = (
        f"The fastest peer's time over ours in {dtype}: on NumPy arrays / on PyTorch tensors / "
        "from stored bits"
    )
    return markdown(title, ["work", *columns], rows)


def _headline(figures: Figures) -> Iterator[Table]:
    def lead(work: str) -> str:
        seconds = figures.warm.get(Case(work, "large", "float32"), {})
        return number(speedup(seconds, "dropjit-torch"), " x")

    rows = [
        [name, *(lead(work + passes) for passes in ("", BACKWARD, BOTH))]
        for work, name in HEADLINE.items()
    ]
    if all("-" not in row for row in rows):
        title = (
            "Speed over the fastest of PyTorch, `torch.compile` and JAX, for float32 "
            f"`{list(SIZES['large'])}`"
        )
        header = ["work", "forward", "backward", "both, under autograd"]
        yield "headline of peers", markdown(title, header, rows)


def _targets(figures: Figures) -> str:
    cases = [(str(case), target_speedup(case), row) for case, row in figures.warm.items()]
    cases += [
        (f"{case}, default allocator", LARGE_TARGET, row)
        for case, row in figures.default_allocator.items()
        if case.dtype == "float32"
    ]
    rows = [
        [name, f"{target} x", *(verdict(seconds, ours, target, PEERS) for ours in OURS)]
        for name, target, seconds in cases
        if target
    ]
    header = ["case", "target", "on NumPy arrays", "on PyTorch tensors", "from stored bits"]
    return markdown(
        "Speed over the fastest peer, with a warm allocator unless stated", header, rows
    )


def _first_calls(table: Seconds) -> str:
    names = [name for name in ("dropjit", *JAX) if any(name in row for row in table.values())]
    rows = [
        [
            case.work,
            *(number(seconds[name] * 1e3) for name in names),
            verdict(seconds, "dropjit", FIRST_CALL_TARGET, JAX),
        ]
        for case, seconds in table.items()
    ]
    shape = list(next(iter(table)).shape)
    title = f"Milliseconds of a process's first call with an empty cache, at `{shape}`"
    return markdown(title, ["work", *names, f"lead (target {FIRST_CALL_TARGET} x)"], rows)


def peer_tables(figures: Figures) -> Iterator[Table]:
    for allocator, times in (("warm", figures.warm), ("default", figures.default_allocator)):
        for size, dtype in dict.fromkeys(case[1:] for case in times):
            table = {case: row for case, row in times.items() if case[1:] == (size, dtype)}
            title = (
                f"Microseconds a call at `{list(SIZES[size])}` in {dtype}, {allocator} allocator"
            )
            yield f"{size} {dtype}, {allocator}", _times(title, table)
    for dtype in dict.fromkeys(case.dtype for case in figures.warm):
        yield f"leads in {dtype}", _lead_table(figures, dtype)
    if figures.warm:
        yield from _headline(figures)
        yield "targets beside peers", _targets(figures)
    if figures.first_call:
        yield "first calls", _first_calls(figures.first_call)
