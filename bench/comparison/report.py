"""The figures as Markdown tables, with their targets."""

from collections.abc import Iterator
from typing import Any

from .attention_report import attention_tables
from .figures import JAX, Figures, speedup
from .kernel_report import kernel_tables
from .peer_report import peer_tables, verdict
from .tables import Table, against, at_least, markdown, number

TRANSFORMER_TARGET = 1.25
MODEL_TARGET = 1.10
BLOCK_WAYS = ("dropjit", "eager", "compile")
BLOCK_TARGETS = {"SwiGLU and dropout": 5, "Gaussian dropout": 5}  # The others must not be slower.
SMALL_BLOCK_TARGET = 7
SMALL_MODEL_TARGET = 1.15
HOST_TIME_TARGET = 20e-6
JAX_DROPOUT_TARGET = 10
FLAX_STEP_TARGET = 1.05
HEADLINE = {"bert": "BERT", "gpt2": "GPT-2", "t5": "T5's encoder", "llama-lora": "Llama with LoRA"}


def headline_ratios(models: list[dict[str, Any]]) -> dict[str, dict[str, tuple[float, float]]]:
    """For each README model and each way: the ratios of time and saved memory to those at p = 0."""
    return {
        HEADLINE[row["model"]]: {
            way: (row["ratios"][way], row["saved_bytes"][way] / row["saved_bytes"]["p = 0"])
            for way in ("stock", "installed")
        }
        for row in models
        if row["model"] in HEADLINE and row["dtype"] == "float32"
    }


def _headline(models: list[dict[str, Any]]) -> str:
    rows = [
        [
            model,
            *(number(time) for time, _ in ways.values()),
            *(number(memory) for _, memory in ways.values()),
        ]
        for model, ways in headline_ratios(models).items()
    ]
    after = "after `install()`"
    header = ["model", "time in PyTorch", after, "saved memory in PyTorch", after]
    return markdown("A float32 training step with dropout, over one without", header, rows)


def _model_tables(figures: Figures) -> Iterator[Table]:
    if figures.models:
        saved = "MiB saved: p = 0 / stock / installed"
        header = ["model", "draws reached", "ms at p = 0", "stock", "installed", saved]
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
            "saved for backward"
        )
        yield "models", markdown(title, header, rows)
        yield "headline of models", _headline(figures.models)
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
        yield "compiled models", markdown(title, ["model", "stock", "installed"], rows)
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
        header = ["work", "stock", "patched", "installed", "djt.dropout"]
        yield "small models", markdown(title, header, rows)
    if figures.transformer:
        rows = []
        for name, seconds in figures.transformer.items():
            ratio = seconds / figures.transformer["p = 0"]
            over = against(ratio, TRANSFORMER_TARGET) if name == "patched" else number(ratio, " x")
            rows.append([name, number(seconds * 1e3), over])
        title = f"Per-sample gradients of a 2-layer transformer (target {TRANSFORMER_TARGET} x)"
        yield "transformer", markdown(title, ["model", "milliseconds", "over p = 0"], rows)


def _block_table(figures: Figures) -> str:
    rows = []
    for name, warm in figures.blocks.items():
        runs = (warm, figures.blocks_default_allocator.get(name))
        target = SMALL_BLOCK_TARGET if name.startswith("small") else BLOCK_TARGETS.get(name, 1)
        leads = [at_least(speedup(run, "dropjit") or 0, target) if run else "-" for run in runs]
        times = [number(warm[way] * 1e3 if way in warm else None) for way in BLOCK_WAYS]
        rows.append([name, *times, f"{target} x", *leads])
    title = "Milliseconds of forward with backward, and the lead over the faster peer"
    header = ["block", *BLOCK_WAYS, "target", "lead", "with the default allocator"]
    return markdown(title, header, rows)


def _jax_tables(measured: dict[str, Any]) -> Iterator[Table]:
    seconds = measured["dropout"]
    row = [str(measured["shape"]), *(number(each * 1e3) for each in seconds.values())]
    lead = verdict(seconds, "dropjit", JAX_DROPOUT_TARGET, JAX)
    title = f"Dropout inside jax.jit: median milliseconds (target {JAX_DROPOUT_TARGET} x faster)"
    yield "dropout in JAX", markdown(title, ["shape", *seconds, "lead"], [[*row, lead]])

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
    yield "Flax", markdown(title, ["model", *ways, "over p = 0", "over Flax at p = 0"], rows)


def _growth_tables(growth: dict[str, Any]) -> Iterator[Table]:
    rows = [
        [name, number(row["milliseconds"]), f"{row['lengths']:,}", f"{row['mebibytes']:.0f}"]
        for name, row in growth["lengths"].items()
    ]
    header = ["program", "extra ms for a new length", "lengths tried", "growth in MiB"]
    yield "new lengths", markdown("What new lengths cost", header, rows)
    rows = [[f"{int(count):,}", number(time / 1e3)] for count, time in growth["chains"].items()]
    header = ["calls of `tanh` in a row", "seconds"]
    yield "long programs", markdown("The first call of a long program", header, rows)


def tables(figures: Figures) -> dict[str, str]:
    found = [*kernel_tables(figures), *peer_tables(figures), *_model_tables(figures)]
    if figures.blocks:
        found.append(("blocks", _block_table(figures)))
    if figures.inside_jax:
        found += _jax_tables(figures.inside_jax)
    if figures.growth:
        found += _growth_tables(figures.growth)
    return dict([*found, *attention_tables(figures)])


def report(figures: Figures) -> str:
    remarks = "\n".join(f"- {line}" for line in figures.remarks)
    return "\n\n".join([remarks, *tables(figures).values()])
