"""Times dropjit beside PyTorch and JAX, and says which of its targets are met."""

import argparse
import itertools
import json
import os
import platform
import re
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from . import attention_parts
from .attention_work import SHAPES, Shape
from .figures import JAX, MODELS, OURS, PEERS, Figures
from .processes import FIRST_CALL_PROCESSES, run_module
from .report import report
from .work import DTYPES, FUSED, SIZES, WORKS, Case

PARTS = (
    "warm",
    "first-call",
    "transformer",
    "models",
    "compiled-models",
    "small-models",
    "blocks",
    "jax",
    *attention_parts.PARTS,
    "bandwidth",
)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def attention_shape(text: str) -> Shape:
    extents = text.removesuffix(",causal").split(",")
    if len(extents) != 4:
        raise argparse.ArgumentTypeError(f"{text!r} is not like 2,12,512,64 or 1,8,2048,128,causal")
    batch, heads, tokens, size = map(positive, extents)
    return Shape(batch, heads, tokens, size, text.endswith(",causal"))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    filters = {
        "parts": PARTS,
        "works": WORKS,
        "models": MODELS,
        "sizes": list(SIZES),
        "dtypes": DTYPES,
        "implementations": (*OURS, *PEERS),
    }
    for name, choices in filters.items():
        parser.add_argument(
            f"--{name}",
            nargs="+",
            choices=choices,
            default=list(choices),
            metavar="NAME",
            help=f"only some of: {', '.join(choices)}",
        )
    parser.add_argument("--seconds", type=float, default=0.25, help="how long to time each case")
    parser.add_argument(
        "--shapes",
        nargs="+",
        type=attention_shape,
        default=SHAPES,
        metavar="SHAPE",
        help="time the part `attention` at these instead: BATCH,HEADS,TOKENS,SIZE[,causal]",
    )
    parser.add_argument(
        "--rounds",
        type=positive,
        default=9,
        help="the rounds of turns in `blocks`, `jax`, `attention` and `attention-models`",
    )
    parser.add_argument("--json", type=Path, help="write the figures here")
    parser.add_argument("--chart", type=Path, help="draw them here, as SVG or PNG")
    parser.add_argument("--load", type=Path, help="measure nothing: take the figures of this JSON")
    parser.add_argument("--jax-python", default=sys.executable, help=argparse.SUPPRESS)
    parser.add_argument("--bandwidth-program", help=argparse.SUPPRESS)
    parser.add_argument("--peak-program", help=argparse.SUPPRESS)
    return parser.parse_args()


def hardware() -> str:
    info = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    model = info.get("model name", platform.machine())
    family = f" (family {info['cpu family']}, model {info['model']})" if "model" in info else ""
    vectors = [name for name in ("avx2", "avx512f") if name in info.get("flags", "").split()]
    return ", ".join([model + family, f"{len(os.sched_getaffinity(0))} cores", *vectors])


def measure(
    options: argparse.Namespace, figures: Figures, name: str, cases: Sequence[Case], first: bool
) -> list[float]:
    request = {"implementation": name, "cases": cases, "first_call": first}
    python = options.jax_python if name in JAX else sys.executable
    answer = run_module(python, "worker", json.dumps(request | {"budget": options.seconds}))
    figures.remark(answer["remarks"])
    return list(answer["seconds"])


def measure_all(options: argparse.Namespace) -> Figures:
    figures = Figures([hardware()])
    if "warm" in options.parts:
        combinations = itertools.product(options.sizes, options.dtypes, options.works)
        cases = [Case(work, size, dtype) for size, dtype, work in combinations]
        for name in options.implementations:
            print(f"bench: {name}", file=sys.stderr)
            times = measure(options, figures, name, cases, first=False)
            for case, seconds in zip(cases, times, strict=True):
                figures.warm.setdefault(case, {})[name] = seconds

    if "first-call" in options.parts:
        print("bench: first calls", file=sys.stderr)
        works = [work for work in ("dropout", *FUSED) if work in options.works]
        names = [name for name in ("dropjit", *JAX) if name in options.implementations]
        for work, name in itertools.product(works, names):
            case = Case(work, "medium", "float32")
            figures.first_call.setdefault(case, {})[name] = statistics.median(
                measure(options, figures, name, [case], first=True)[0]
                for _ in range(FIRST_CALL_PROCESSES)
            )

    if "transformer" in options.parts:
        print("bench: the transformer", file=sys.stderr)
        figures.transformer = run_module(sys.executable, "transformer")

    for part, mode, rows in (
        ("models", "eager", figures.models),
        ("compiled-models", "compiled", figures.compiled_models),
    ):
        if part in options.parts:
            for dtype, model in itertools.product(options.dtypes, options.models):
                print(f"bench: {model}, {dtype}, {mode}", file=sys.stderr)
                rows.append(run_module(sys.executable, "models", model, dtype, mode))

    if "small-models" in options.parts:
        print("bench: small models", file=sys.stderr)
        figures.small_models = run_module(sys.executable, "small_models")

    if "blocks" in options.parts:
        print("bench: blocks", file=sys.stderr)
        answer = run_module(sys.executable, "blocks", str(options.rounds))
        figures.remark(answer["remarks"])
        figures.blocks = answer["seconds"]

    if "jax" in options.parts:
        print("bench: inside JAX", file=sys.stderr)
        answer = run_module(options.jax_python, "inside_jax", str(options.rounds))
        figures.remark(answer["remarks"])
        figures.inside_jax = answer["seconds"]

    for part, measure_part in attention_parts.PARTS.items():
        if part in options.parts:
            measure_part(options, figures)
    return figures


def main() -> None:
    options = parse_options()
    for path in filter(None, (options.json, options.chart)):
        if not path.parent.is_dir():
            raise SystemExit(f"bench: there is no folder {path.parent}")
    if options.load:
        figures = Figures.from_json(json.loads(options.load.read_text()))
    else:
        if "bandwidth" in options.parts and options.bandwidth_program:
            subprocess.run([options.bandwidth_program], check=True)
            print()
        figures = measure_all(options)

    print(report(figures))
    if options.json:
        options.json.write_text(json.dumps(figures.to_json(), indent=1) + "\n")
    if options.chart:
        from .chart import draw

        draw(figures, options.chart)


if __name__ == "__main__":
    main()
