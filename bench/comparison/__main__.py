"""Times dropjit beside PyTorch and JAX, and says which of its targets are met."""

import argparse
import json
import sys
from pathlib import Path

from . import pages
from .attention_work import SHAPES, Shape
from .figures import MODELS, OURS, PEERS, Figures
from .parts import PARTS, hardware
from .report import report
from .work import DTYPES, SIZES, WORKS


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
        "parts": list(PARTS),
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
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--load", type=Path, help="measure nothing: take the figures of this JSON")
    source.add_argument(
        "--record", action="store_true", help="save each part in bench/figures, and then do --docs"
    )
    source.add_argument(
        "--docs",
        action="store_true",
        help="measure nothing: write the docs' tables and chart from bench/figures",
    )
    parser.add_argument("--jax-python", default=sys.executable, help=argparse.SUPPRESS)
    parser.add_argument("--programs", help=argparse.SUPPRESS)
    return parser.parse_args()


def measure(options: argparse.Namespace) -> Figures:
    figures = Figures([hardware()])
    for part in (part for part in PARTS if part in options.parts):
        print(f"bench: the part {part}", file=sys.stderr)
        measured = Figures([hardware()])
        PARTS[part](options, measured)
        if options.record:
            pages.record(part, measured)
        figures.add(measured)
    return figures


def main() -> None:
    options = parse_options()
    if options.docs:
        return pages.write()
    for path in filter(None, (options.json, options.chart)):
        if not path.parent.is_dir():
            raise SystemExit(f"bench: there is no folder {path.parent}")
    if options.load:
        figures = Figures.from_json(json.loads(options.load.read_text()))
    else:
        figures = measure(options)

    print(report(figures))
    if options.json:
        options.json.write_text(json.dumps(figures.to_json(), indent=1) + "\n")
    if options.chart:
        from .chart import draw

        draw(figures, options.chart)
    if options.record:
        pages.write()


if __name__ == "__main__":
    main()
