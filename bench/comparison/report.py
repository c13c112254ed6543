"""The figures as Markdown tables, ending with the targets."""

from collections.abc import Iterator, Sequence
from typing import Any

from .attention_report import attention_tables
from .figures import JAX, OURS, PEERS, Figures, Seconds, speedup
from .tables import against, markdown, number
from .work import FUSED, SIZES, Case

FIRST_CALL_TARGET = 4
TRANSFORMER_TARGET = 1.25
MODEL_TARGET = 1.10
BLOCK_WAYS = ("dropjit", "eager", "compile")
BLOCK_TARGETS = {"SwiGLU and dropout": 5, "Gaussian dropout": 5}  # The others must not be slower.
SMALL_MODEL_TARGET = 1.15
HOST_TIME_TARGET = 20e-6
JAX_DROPOUT_TARGET = 10
FLAX_STEP_TARGET = 1.05


def target_speedup(case: Case) -> int:
    """How many times faster than the fastest peer a float32 case should be."""
    is_backward = case.work.endswith("backward")
    if case.size == "small" and not is_backward:
        return 5
    if case.work == "dropout":
        return 12
    if case.work in FUSED:
        return 7
    return 2 if case.size == "large" else 1


def _times(title: str, table: Seconds, unit: float) -> str:
    names = [name for name in (*OURS, *PEERS) if any(name in row for row in table.values())]
    ours = [name for name in OURS if name in names]
    rows = [
        [
            case.work,
            *(number(seconds[name] / unit if name in seconds else None) for name in names),
            " / ".join(number(speedup(seconds, name), " x") for name in ours),
        ]
        for case, seconds in table.items()
    ]
    return markdown(title, ["work", *names, "fastest peer / ours"], rows)


def _verdict(seconds: dict[str, float], ours: str, target: int, peers: Sequence[str]) -> str:
    ratio = speedup(seconds, ours)
    if ratio is None:
        return "-"
    complete = all(peer in seconds for peer in peers)
    return f"{ratio:.2f} x, {'MISSED' if ratio < target else 'met' if complete else 'unknown'}"


def _targets(figures: Figures) -> Iterator[list[str]]:
    for case, seconds in figures.warm.items():
        if case.dtype == "float32":
            target = target_speedup(case)
            verdicts = [_verdict(seconds, ours, target, PEERS) for ours in OURS]
            yield [f"{case.work}, {list(SIZES[case.size])}", f"{target} x faster", *verdicts]
    for case, seconds in figures.first_call.items():
        verdict = _verdict(seconds, "dropjit", FIRST_CALL_TARGET, JAX)
        yield [f"first call of {case.work}", f"{FIRST_CALL_TARGET} x faster than JAX", verdict, "-"]
    if figures.transformer:
        ratio = figures.transformer["patched"] / figures.transformer["p = 0"]
        verdict = against(ratio, TRANSFORMER_TARGET)
        yield ["patched transformer", f"at most {TRANSFORMER_TARGET} x p = 0", "-", verdict]


def _model_tables(figures: Figures) -> Iterator[str]:
    if figures.models:
        header = ["model", "draws reached", "ms at p = 0", "stock", "installed", "MiB saved"]
        rows = [
            [
                f"{row['model']}, {row['dtype']}",
                f"{row['reach']:.0%}, {'met' if row['reach'] == 1 else 'MISSED'}",
                number(row["seconds"] * 1e3),
                number(row["ratios"]["stock"], " x"),
                against(row["ratios"]["installed"], MODEL_TARGET),
                " / ".join(f"{size / 2**20:.0f}" for size in row["saved_bytes"].values()),
            ]
            for row in figures.models
        ]
        title = (
            f"A training step over one at p = 0 (target {MODEL_TARGET:.2f} x), and the memory "
            "saved for backward at p = 0, stock and installed"
        )
        yield markdown(title, header, rows)
    if figures.compiled_models:
        rows = [
            [
                f"{row['model']}, {row['dtype']}",
                number(row["ratios"]["stock"], " x"),
                against(row["ratios"]["installed"], row["ratios"]["stock"]),
            ]
            for row in figures.compiled_models
        ]
        title = "A step under torch.compile over an eager one at p = 0 (target: stock's)"
        yield markdown(title, ["model", "stock", "installed"], rows)
    if figures.small_models:
        rows = [
            [
                use,
                number(seconds["stock"] * 1e6, " us"),
                *(
                    against(seconds[way] / seconds["stock"], SMALL_MODEL_TARGET)
                    if use.startswith("MLP")
                    else against(seconds[way] * 1e6, HOST_TIME_TARGET * 1e6, " us")
                    for way in ("patched", "installed")
                ),
                against(seconds["djt.dropout"] * 1e6, HOST_TIME_TARGET * 1e6, " us")
                if "djt.dropout" in seconds
                else "-",
            ]
            for use, seconds in figures.small_models.items()
        ]
        title = (
            f"Small work (targets: {SMALL_MODEL_TARGET} x stock for a step, "
            f"{HOST_TIME_TARGET * 1e6:.0f} us for one dropout)"
        )
        yield markdown(title, ["work", "stock", "patched", "installed", "djt.dropout"], rows)


def _block_table(blocks: dict[str, dict[str, float]]) -> str:
    rows = []
    for name, seconds in blocks.items():
        ahead, target = speedup(seconds, "dropjit") or 0, BLOCK_TARGETS.get(name, 1)
        times = [seconds[way] * 1e3 if way in seconds else None for way in BLOCK_WAYS]
        verdict = f"{number(ahead, ' x')}, {'met' if ahead >= target else 'MISSED'}"
        rows.append([name, *map(number, times), f"{target} x", verdict])
    title = "Blocks under autograd, float32: median milliseconds of forward with backward"
    return markdown(title, ["block", *BLOCK_WAYS, "target", "ahead of the faster peer"], rows)


def _jax_tables(measured: dict[str, Any]) -> Iterator[str]:
    seconds = measured["dropout"]
    row = [str(measured["shape"]), *(number(each * 1e3) for each in seconds.values())]
    verdict = _verdict(seconds, "dropjit", JAX_DROPOUT_TARGET, JAX)
    title = f"Dropout inside jax.jit: median milliseconds (target {JAX_DROPOUT_TARGET} x faster)"
    yield markdown(title, ["shape", *seconds, "ahead of the faster"], [[*row, verdict]])

    ways = ("p = 0", "dropjit", "Flax at p = 0", "Flax")
    rows = [
        [
            model,
            *(number(step[way] * 1e3) for way in ways),
            *(against(step["dropjit"] / step[way], FLAX_STEP_TARGET) for way in ways[::2]),
        ]
        for model, step in measured["steps"].items()
    ]
    title = f"A Flax training step: median milliseconds (target {FLAX_STEP_TARGET} x p = 0)"
    yield markdown(title, ["model", *ways, "over p = 0", "over Flax at p = 0"], rows)


def report(figures: Figures) -> str:
    parts = ["\n".join(f"- {line}" for line in figures.remarks)]
    for size, dtype in dict.fromkeys((case.size, case.dtype) for case in figures.warm):
        table = {case: row for case, row in figures.warm.items() if case[1:] == (size, dtype)}
        title = f"{list(SIZES[size])}, {dtype}: median microseconds of a call that allocates"
        parts.append(_times(title, table, 1e-6))
    if figures.first_call:
        shape = list(next(iter(figures.first_call)).shape)
        title = f"{shape}, float32: median milliseconds of a process's first call, with no cache"
        parts.append(_times(title, figures.first_call, 1e-3))
    if figures.transformer:
        rows = [
            [name, number(seconds * 1e3), number(seconds / figures.transformer["p = 0"], " x")]
            for name, seconds in figures.transformer.items()
        ]
        title = "Per-sample gradients of a 2-layer transformer"
        parts.append(markdown(title, ["model", "median milliseconds", "of p = 0"], rows))
    parts += _model_tables(figures)
    if figures.blocks:
        parts.append(_block_table(figures.blocks))
    if figures.inside_jax:
        parts += _jax_tables(figures.inside_jax)
    parts += attention_tables(figures)
    if targets := list(_targets(figures)):
        header = ["case", "target", "on NumPy arrays", "on PyTorch tensors"]
        parts.append(markdown("Targets, in float32, against the fastest peer", header, targets))
    return "\n\n".join(parts)
