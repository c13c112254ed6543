"""Runs the code blocks of README.md, CONTRIBUTING.md and docs/*.md as they are written."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from .blocks import Block, read_blocks
from .cmake import run_cmake
from .console import run_console
from .programs import run_programs
from .pycon import run_pycon
from .python import run_python
from .shell import commands, identity, run_shell
from .workspace import Failure, Workspace

# A runner is called once for each page, with all the page's blocks in its language.
RUNNERS: dict[str, Callable[[Workspace, list[Block]], None]] = {
    "sh": run_shell,
    "console": run_console,
    "cmake": run_cmake,
    "c": run_programs,
    "cpp": run_programs,
    "python": run_python,
    "pycon": run_pycon,
}
NOT_CODE = "text"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/check-docs", description=__doc__)
    pages = [Path("README.md"), Path("CONTRIBUTING.md"), *sorted(Path("docs").rglob("*.md"))]
    parser.add_argument("pages", nargs="*", type=Path, default=pages, help="only these pages")
    parser.add_argument(
        "--only", action="append", choices=RUNNERS, help="only this language; may be repeated"
    )
    parser.add_argument(
        "--ran",
        action="append",
        default=[],
        metavar="COMMAND",
        help="a command of the pages that has just passed, and need not run again",
    )
    parser.add_argument("--build", type=Path, default=Path("build"), help=argparse.SUPPRESS)
    return parser.parse_args()


def refusals(blocks: list[Block], ran: list[str]) -> list[str]:
    """The problems that show before anything runs: unknown languages and unknown commands."""
    known = (*RUNNERS, NOT_CODE)
    shown = {identity(c) for block in blocks if block.language == "sh" for c in commands(block)}
    return [
        f"{block}: cannot run a block of '{block.language}': mark it as one of {', '.join(known)}"
        for block in blocks
        if block.language not in known
    ] + [f"--ran: no page has the command {c}" for c in ran if identity(c) not in shown]


def main() -> None:
    options = parse_options()
    blocks = [block for page in options.pages for block in read_blocks(page)]
    if problems := refusals(blocks, options.ran):
        raise SystemExit("\n".join(problems))

    groups: dict[tuple[Path, str], list[Block]] = {}
    for block in blocks:
        if block.language in (options.only or RUNNERS):
            groups.setdefault((block.page, block.language), []).append(block)
    if not groups:
        raise SystemExit("check-docs: there is no block to run")

    failed = []
    with tempfile.TemporaryDirectory(prefix="dropjit-docs-") as scratch:
        workspace = Workspace(options.build, Path(scratch))
        workspace.passed.update(map(identity, options.ran))
        for (page, language), group in groups.items():
            start = time.monotonic()
            try:
                RUNNERS[language](workspace, group)
                print(f"{page}, {language}: passed in {time.monotonic() - start:.0f} s")
            except Failure as failure:
                print(f"{page}, {language}: FAILED: {failure}")
                failed.append(f"{page} ({language})")
    if failed:
        raise SystemExit(f"check-docs: failed: {', '.join(failed)}")
    print(f"check-docs: all {sum(map(len, groups.values()))} blocks passed")


if __name__ == "__main__":
    main()
