"""The parts of scripts/bench. Each measures something, and adds it to the figures."""

import argparse
import itertools
import json
import os
import platform
import re
import statistics
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from . import attention_parts
from .figures import FROM_BITS, JAX, Figures
from .processes import FIRST_CALL_PROCESSES, run_module, run_program
from .work import BACKWARD, FUSED, Case

Options = argparse.Namespace


def _processor() -> dict[str, str]:
    return dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))


def instruction_set() -> str:
    """The widest vector instruction set of this processor, which is the one that dropjit uses."""
    flags = _processor().get("flags", "").split()
    return "AVX-512" if "avx512bw" in flags else "AVX2" if "avx2" in flags else platform.machine()


def hardware() -> str:
    info = _processor()
    model = info.get("model name", platform.machine())
    family = f" (family {info['cpu family']}, model {info['model']})" if "model" in info else ""
    return f"{len(os.sched_getaffinity(0))} cores of {model}{family}, with {instruction_set()}"


def _time_cases(
    options: Options, figures: Figures, name: str, cases: Sequence[Case], timer: str
) -> list[float]:
    """Times `cases` in a new process. `timer` names the method of `Worker` that times each."""
    request = {"implementation": name, "cases": cases, "timer": timer, "budget": options.seconds}
    python = options.jax_python if name in JAX else sys.executable
    answer = run_module(python, "worker", json.dumps(request), warm_allocator=timer == "warm_call")
    figures.remark(answer["remarks"])
    return list(answer["seconds"])


def _warm_calls(options: Options, figures: Figures) -> None:
    combinations = itertools.product(options.sizes, options.dtypes, options.works)
    every = [Case(work, size, dtype) for size, dtype, work in combinations]
    backwards = [case for case in every if case.work == case.program + BACKWARD]
    for name in options.implementations:
        print(f"bench: {name}", file=sys.stderr)
        chosen = backwards if name == FROM_BITS else every
        large = [case for case in chosen if case.size == "large"]
        for cases, timer, table in (
            (chosen, "warm_call", figures.warm),
            (large, "repeated_call", figures.default_allocator),
        ):
            times = _time_cases(options, figures, name, cases, timer) if cases else []
            for case, seconds in zip(cases, times, strict=True):
                table.setdefault(case, {})[name] = seconds


def _first_calls(options: Options, figures: Figures) -> None:
    works = [work for work in ("dropout", *FUSED) if work in options.works]
    names = [name for name in ("dropjit", *JAX) if name in options.implementations]
    for work, name in itertools.product(works, names):
        case = Case(work, "medium", "float32")
        figures.first_call.setdefault(case, {})[name] = statistics.median(
            _time_cases(options, figures, name, [case], "first_call")[0]
            for _ in range(FIRST_CALL_PROCESSES)
        )


def _transformer(options: Options, figures: Figures) -> None:
    figures.transformer = run_module(sys.executable, "transformer")


def _model_rows(options: Options, mode: str) -> list[dict[str, object]]:
    rows = []
    for dtype, model in itertools.product(options.dtypes, options.models):
        print(f"bench: {model}, {dtype}, {mode}", file=sys.stderr)
        rows.append(run_module(sys.executable, "models", model, dtype, mode))
    return rows


def _models(options: Options, figures: Figures) -> None:
    figures.models = _model_rows(options, "eager")


def _compiled_models(options: Options, figures: Figures) -> None:
    figures.compiled_models = _model_rows(options, "compiled")


def _small_models(options: Options, figures: Figures) -> None:
    figures.small_models = run_module(sys.executable, "small_models")


def _blocks(options: Options, figures: Figures) -> None:
    warm, default = (
        run_module(sys.executable, "blocks", str(options.rounds), warm_allocator=is_warm)
        for is_warm in (True, False)
    )
    figures.remark(warm["remarks"])
    figures.blocks, figures.blocks_default_allocator = warm["seconds"], default["seconds"]


def _inside_jax(options: Options, figures: Figures) -> None:
    answer = run_module(options.jax_python, "inside_jax", str(options.rounds))
    figures.remark(answer["remarks"])
    figures.inside_jax = answer["seconds"]


def _kernels(options: Options, figures: Figures) -> None:
    levels: dict[str, list[str]] = {instruction_set(): []}
    if "AVX-512" in levels:
        levels["AVX2"] = ["x86-64-v3"]
    for name, level in levels.items():
        cases = run_program(f"{options.programs}/bench_bandwidth", "--json", "", *level)
        figures.kernels.append({"instruction_set": name, "cases": cases})


def _overhead(options: Options, figures: Figures) -> None:
    answer = run_program(f"{options.programs}/bench_overhead", "--benchmark_format=json")
    figures.overhead = {row["name"]: row["real_time"] * 1e-9 for row in answer["benchmarks"]}


def _growth(options: Options, figures: Figures) -> None:
    figures.growth = run_module(sys.executable, "growth")


PARTS: dict[str, Callable[[Options, Figures], None]] = {
    "bandwidth": _kernels,
    "warm": _warm_calls,
    "first-call": _first_calls,
    "transformer": _transformer,
    "models": _models,
    "compiled-models": _compiled_models,
    "small-models": _small_models,
    "blocks": _blocks,
    "jax": _inside_jax,
    **attention_parts.PARTS,
    "overhead": _overhead,
    "growth": _growth,
}
