"""`sh` blocks: each command runs in the checkout, in a shell of its own."""

import os
import re
import shlex
import time

from .blocks import Block
from .workspace import Failure, Workspace

BASH = ("bash", "-euo", "pipefail", "-c")


def commands(block: Block) -> list[str]:
    lines = re.split(r"(?<!\\)\n", block.text)
    return [line for line in lines if shlex.split(line, comments=True)]


def identity(command: str) -> str:
    """The command without its comment, its line breaks and its spare spaces."""
    return shlex.join(shlex.split(command.replace("\\\n", ""), comments=True))


def _search_path(workspace: Workspace, command: str) -> str:
    """A PATH that starts with a virtual environment, so `pip` leaves the developer's alone."""
    environment = workspace.scratch / "environment"
    if re.search(r"\bpip", command) and not environment.exists():
        python = os.environ.get("PYTHON", "python3")
        workspace.run([python, "-m", "venv", environment], workspace.scratch)
    return f"{environment}/bin:{os.environ['PATH']}"


def run_shell(workspace: Workspace, blocks: list[Block]) -> None:
    # Run each command alone: in one script, `set -e` would miss a failure of `a` in `a && b`.
    for command in (command for block in blocks for command in commands(block)):
        if re.fullmatch(r"(cd|export|source|\.) .*|\w+=\S*", identity(command)):
            raise Failure(f"this would not reach the next command, so do without it: {command}")
        if identity(command) in workspace.passed:
            print(f"$ {identity(command)}  (has passed already)")
            continue
        path = _search_path(workspace, command)
        print(f"$ {command}")
        start = time.monotonic()
        workspace.run([*BASH, command], workspace.checkout, {"PATH": path}, capture=False)
        print(f"({time.monotonic() - start:.0f} s)")
        workspace.passed.add(identity(command))
