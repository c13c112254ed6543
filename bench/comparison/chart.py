"""The figures as charts."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .figures import Figures
from .report import headline_ratios
from .work import SIZES

BARS = {
    "dropjit": ("dropjit", "#0072b2"),
    "eager": ("PyTorch eager", "#e69f00"),
    "compile": ("torch.compile", "#d55e00"),
    "jax-threefry2x32": ("JAX threefry2x32", "#999999"),
    "jax-rbg": ("JAX rbg", "#444444"),
}


def _save(figure: Figure, path: Path) -> None:
    # Keep labels as SVG text, and make the file depend only on the figures.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "dropjit"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def _best(warm: dict[str, float], default: dict[str, float]) -> dict[str, float]:
    """Each implementation's time with whichever allocator is faster for it.

    dropjit's time is the one on PyTorch tensors, if that was measured.
    """
    times = {name: min(time, default.get(name, time)) for name, time in warm.items()}
    return times | ({"dropjit": times["dropjit-torch"]} if "dropjit-torch" in times else {})


def draw(figures: Figures, path: Path) -> None:
    """Draws the float32 times at the largest size that was measured."""
    measured = {case.size for case in figures.warm if case.dtype == "float32"}
    if not measured:
        raise SystemExit("bench: the chart needs warm calls in float32")
    size = max(measured, key=list(SIZES).index)
    table = {
        case.work: _best(row, figures.default_allocator.get(case, {}))
        for case, row in figures.warm.items()
        if case[1:] == (size, "float32")
    }

    figure = Figure(figsize=(8, 1.2 + 0.75 * len(table)), layout="constrained")
    axes = figure.subplots()
    height = 1 / (len(BARS) + 1)
    for position, (name, (label, colour)) in enumerate(BARS.items()):
        times = {y: 1e3 * row[name] for y, row in enumerate(table.values()) if name in row}
        if times:
            places = [y + (position - len(BARS) // 2) * height for y in times]
            bars = axes.barh(places, list(times.values()), height, label=label, color=colour)
            axes.bar_label(bars, fmt="%.3g", padding=2, fontsize=7)
    axes.set_yticks(range(len(table)), list(table))
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.set_xlabel(f"milliseconds a call at {list(SIZES[size])} in float32 (less is better)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(BARS), frameon=False, fontsize=9)
    _save(figure, path)


def draw_models(figures: Figures, path: Path) -> None:
    """Draws what dropout costs the README's models in float32, with and without `install()`."""
    rows = headline_ratios(figures.models)
    figure = Figure(figsize=(8, 2.8), layout="constrained")
    time, memory = figure.subplots(1, 2, sharey=True)
    ways = {"stock": ("PyTorch's dropout", "eager"), "installed": ("after install()", "dropjit")}
    for position, (way, (label, name)) in enumerate(ways.items()):
        places = [y + 0.4 * position - 0.2 for y in range(len(rows))]
        times, saved = zip(*(row[way] for row in rows.values()), strict=True)
        for axes, ratios in ((time, times), (memory, saved)):
            bars = axes.barh(places, ratios, 0.4, label=label, color=BARS[name][1])
            axes.bar_label(
                bars, fmt="%.2f", padding=2, fontsize=8, backgroundcolor="white", zorder=0.9
            )
    for axes, title in ((time, "a training step's time"), (memory, "saved memory")):
        axes.axvline(1, color="#444444", linestyle=":", zorder=0.5, label="no dropout")
        axes.set_xlabel(f"{title}, over that without dropout")
        axes.margins(x=0.12)
        axes.spines[["top", "right"]].set_visible(False)
    time.set_yticks(range(len(rows)), list(rows))
    time.invert_yaxis()
    figure.legend(
        *time.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    _save(figure, path)
