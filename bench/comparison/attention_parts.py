"""The parts of scripts/bench that measure attention. Each adds to the figures."""

import argparse
import itertools
import json
import statistics
import sys

from .attention_work import AUTOGRAD, COMPILED, FLASH, JITTED, PRODUCTS
from .figures import ATTENTION_MODELS, Figures
from .processes import FIRST_CALL_PROCESSES, run_module, run_program


def _raise_peak(program: str, figures: Figures) -> None:
    """Measures the peak rate again, and keeps the highest.

    A low reading from a busy moment would inflate every contender's share of the peak.
    """
    peak = run_program(program)
    if peak and peak["multiply_adds_a_second"] > figures.peak.get("multiply_adds_a_second", 0):
        figures.peak = peak


def _warm_calls(options: argparse.Namespace, figures: Figures) -> None:
    for dtype, shape in itertools.product(options.dtypes, options.shapes):
        print(f"bench: attention, {shape}, {dtype}", file=sys.stderr)
        _raise_peak(f"{options.programs}/bench_peak", figures)
        case = {"shape": shape, "dtype": dtype}
        request = json.dumps(case | {"rounds": options.rounds, "budget": options.seconds})
        in_turns = run_module(sys.executable, "attention", request)
        in_jax = run_module(options.jax_python, "attention_in_jax", request)
        figures.remark(in_turns["remarks"])
        figures.remark(in_jax["remarks"])
        for passes in PRODUCTS:
            seconds = in_turns["seconds"][passes] | in_jax["seconds"][passes]
            work = {"passes": passes, "multiply_adds": shape.multiply_adds(passes)}
            figures.attention.append(case | work | {"seconds": seconds})


def _memory(options: argparse.Namespace, figures: Figures) -> None:
    print("bench: the memory of attention", file=sys.stderr)
    for name in (FLASH, JITTED, AUTOGRAD):
        figures.attention_memory[name] = run_module(sys.executable, "attention_memory", name)


def _first_calls(options: argparse.Namespace, figures: Figures) -> None:
    print("bench: first calls of attention", file=sys.stderr)
    for name in (COMPILED, JITTED, AUTOGRAD):
        figures.attention_first_call[name] = statistics.median(
            run_module(sys.executable, "attention_first_call", name, cold_inductor=True)
            # torch.compile is slow, so it gets only one process.
            for _ in range(1 if name == COMPILED else FIRST_CALL_PROCESSES)
        )


def _models(options: argparse.Namespace, figures: Figures) -> None:
    rounds = str(options.rounds)
    for model in options.models:
        if model in ATTENTION_MODELS:
            print(f"bench: attention in {model}", file=sys.stderr)
            row = run_module(sys.executable, "models", model, "float32", "eager", rounds)
            figures.attention_models.append(row)
    if "bert" in options.models:
        print("bench: per-sample gradients of bert", file=sys.stderr)
        figures.attention_per_sample = run_module(sys.executable, "per_sample", rounds)


PARTS = {
    "attention": _warm_calls,
    "attention-memory": _memory,
    "attention-first-call": _first_calls,
    "attention-models": _models,
}
