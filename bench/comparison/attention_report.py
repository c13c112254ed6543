"""The figures of attention as Markdown tables, with their targets."""

from collections.abc import Iterator
from typing import Any

from .attention_work import (
    AUTOGRAD,
    COMPILED,
    FLASH,
    JITTED,
    JITTED_PLAIN,
    LONG_SHAPE,
    SHAPES,
    STOCK,
    Shape,
)
from .figures import Figures
from .tables import Table, against, below, markdown, number
from .work import P

FLASH_TARGETS = {JITTED: 1.0, AUTOGRAD: 1.0, JITTED_PLAIN: 0.9}
MEBIBYTES_TARGET = 100
FIRST_CALL_TARGET = 0.25
MODEL_TARGET = 1.03
MODELS_WITH_BYTES_TARGET = ("bert", "gpt2")


def _work(row: dict[str, Any]) -> str:
    return f"{Shape(*row['shape'])}, {row['passes']}"


def _over(row: dict[str, Any], name: str, yardstick: str) -> float:
    return float(row["seconds"][name] / row["seconds"][yardstick])


def _times(dtype: str, rows: list[dict[str, Any]]) -> str:
    title = (
        f"Attention in {dtype}: milliseconds, at p = {P} unless stated. All take turns but JAX, "
        "which has a process of its own"
    )
    lines = [[_work(row), *(number(s * 1e3) for s in row["seconds"].values())] for row in rows]
    return markdown(title, ["work", *rows[0]["seconds"]], lines)


def _beside_flash(rows: list[dict[str, Any]]) -> str:
    header = [f"{name} (at most {target} x)" for name, target in FLASH_TARGETS.items()]
    lines = [
        [_work(row), *(against(_over(row, name, FLASH), x) for name, x in FLASH_TARGETS.items())]
        for row in rows
    ]
    title = "Attention in float32, over PyTorch's flash kernel at p = 0"
    return markdown(title, ["work", *header], lines)


def _beside_stock(rows: list[dict[str, Any]]) -> str:
    names = (JITTED, AUTOGRAD)
    lines = [[_work(row), *(below(_over(row, name, STOCK), 1) for name in names)] for row in rows]
    title = "Attention in bfloat16, over PyTorch's with dropout (target: under 1 x)"
    return markdown(title, ["work", *names], lines)


def _shares(rows: list[dict[str, Any]], peak: dict[str, Any]) -> str:
    names, rate = (JITTED, JITTED_PLAIN, FLASH), peak["multiply_adds_a_second"]
    lines = [
        [_work(row), *(f"{row['multiply_adds'] / row['seconds'][n] / rate:.0%}" for n in names)]
        for row in rows
    ]
    title = (
        f"Useful float32 multiply-adds, as a share of the measured peak: {rate / 1e9:.0f} billion "
        f"a second, with {peak['instruction_set']} on {peak['threads']} threads"
    )
    return markdown(title, ["work", *names], lines)


def _memory(sizes: dict[str, int]) -> str:
    lines = [
        [name, number(size / 2**20) if name == FLASH else below(size / 2**20, MEBIBYTES_TARGET, "")]
        for name, size in sizes.items()
    ]
    title = (
        f"Attention at {LONG_SHAPE}, forward with backward: peak resident memory beyond inputs and "
        f"outputs (target: under {MEBIBYTES_TARGET} MiB)"
    )
    return markdown(title, ["contender", "MiB"], lines)


def _first_calls(seconds: dict[str, float]) -> str:
    lines = [
        [
            name,
            number(time * 1e3),
            "-" if name == COMPILED else below(time / seconds[COMPILED], FIRST_CALL_TARGET),
        ]
        for name, time in seconds.items()
    ]
    title = (
        f"Attention at {SHAPES[0]}, forward with backward: a process's first call, with no cache "
        f"(target: under {FIRST_CALL_TARGET} x {COMPILED})"
    )
    return markdown(title, ["contender", "milliseconds", f"of {COMPILED}"], lines)


def _models(rows: list[dict[str, Any]]) -> str:
    def line(row: dict[str, Any]) -> list[str]:
        saved = row["saved_bytes"]
        ratio = saved["installed"] / saved["p = 0"]
        has_target = row["model"] in MODELS_WITH_BYTES_TARGET
        return [
            row["model"],
            number(row["seconds"] * 1e3),
            number(row["ratios"]["stock"], " x"),
            against(row["ratios"]["installed"], MODEL_TARGET),
            number(saved["p = 0"] / 2**20),
            number(saved["stock"] / saved["p = 0"], " x"),
            against(ratio, MODEL_TARGET) if has_target else number(ratio, " x"),
        ]

    header = [
        "model",
        "ms at p = 0",
        "stock",
        "installed",
        "MiB saved at p = 0",
        "stock",
        "installed",
    ]
    title = (
        "A float32 training step at 512 tokens over one at p = 0, in time and in bytes saved for "
        f"backward (target: at most {MODEL_TARGET} x)"
    )
    return markdown(title, header, [line(row) for row in rows])


def _per_sample(seconds: dict[str, float]) -> str:
    ratios = {way: time / seconds["p = 0"] for way, time in seconds.items()}
    lines = [
        [way, number(seconds[way] * 1e3), below(x, 1) if way == "installed" else number(x, " x")]
        for way, x in ratios.items()
    ]
    title = "Per-sample gradients of BERT, by `vmap(grad)` (target: under 1 x)"
    return markdown(title, ["model", "milliseconds", "of p = 0"], lines)


def attention_tables(figures: Figures) -> Iterator[Table]:
    if rows := [row for row in figures.attention if row["dtype"] == "float32"]:
        yield "attention", _times("float32", rows)
        yield "attention beside flash", _beside_flash(rows)
        if figures.peak:
            yield "attention's share of the peak", _shares(rows, figures.peak)
    if rows := [row for row in figures.attention if row["dtype"] == "bfloat16"]:
        yield "attention in bfloat16", _times("bfloat16", rows)
        yield "attention in bfloat16 beside PyTorch", _beside_stock(rows)
    if figures.attention_memory:
        yield "attention's memory", _memory(figures.attention_memory)
    if figures.attention_first_call:
        yield "attention's first call", _first_calls(figures.attention_first_call)
    if figures.attention_models:
        yield "attention in models", _models(figures.attention_models)
    if figures.attention_per_sample:
        yield "per-sample gradients of BERT", _per_sample(figures.attention_per_sample)
