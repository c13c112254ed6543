"""`console` blocks: each `$` line runs on a sample cache, and must print what the page shows.

Kernel ids change with the compiler, so the ids on the page are placeholders. Once an output has
shown the real id for a placeholder, later commands use the real id, as a reader would.
"""

import os
import re
import shutil
import sys
from pathlib import Path

from .blocks import Block
from .shell import BASH
from .workspace import Failure, Workspace

ID = r"\b(?:[0-9a-f]{32}|[0-9a-f]{12})\b"
ID_PREFIX = r"\b[0-9a-f]{4,32}\b"

# Patterns for output that depends on the machine or the time, and so is not compared.
UNSTABLE = {
    r"^(CPU target|threads|NVRTC|CUDA driver|devices|compiler) .*": r"\1 VALUE",
    r"/\S*/kernels\b": "FOLDER",
    r"\d{4}-\d\d-\d\dT[\d:]+Z": "DATE",
    r"\b\d+(\.\d)? (B|KiB|MiB|bytes)\b": "SIZE",
    r"\b\d+(\.\d)? (ms|s|min)\b": "DURATION",
}


def _stable(output: str) -> str:
    output = "\n".join(" ".join(line.split()) for line in output.splitlines())
    for pattern, placeholder in UNSTABLE.items():
        output = re.sub(pattern, placeholder, output, flags=re.MULTILINE)
    return output.strip()


def compare(shown: str, printed: str, ids: dict[str, str]) -> None:
    """Checks that `printed` matches `shown`, in which `...` stands for any text.

    For each kernel id in `shown`, it records the real id in `ids`.
    """
    expected = _stable(shown)
    parts = [re.escape(part).replace(r"\.\.\.", ".*?") for part in re.split(ID, expected)]
    found = re.fullmatch(f"({ID})".join(parts), _stable(printed), re.DOTALL)
    if not found:
        raise Failure(f"the page shows\n{shown}\nbut the output is\n{printed[:3000]}")
    for ours, real in zip(re.findall(ID, expected), found.groups(), strict=True):
        if len(ours) != len(real) or ids.setdefault(ours[:12], real[:12]) != real[:12]:
            raise Failure(f"the page shows {ours} in the place of another id")


def with_real_ids(command: str, ids: dict[str, str]) -> str:
    def real_id(word: re.Match[str]) -> str:
        return next((real for ours, real in ids.items() if ours.startswith(word[0])), word[0])

    return re.sub(ID_PREFIX, real_id, command)


def run_console(workspace: Workspace, blocks: list[Block]) -> None:
    sample = workspace.new_folder()
    filler = Path(__file__).with_name("sample_cache.py")
    variables = {"PYTHONPATH": workspace.build / "python", "DROPJIT_CACHE_DIR": sample}
    workspace.run([sys.executable, filler], workspace.scratch, variables)

    ids: dict[str, str] = {}
    for block in blocks:
        before, *exchanges = re.split(r"^\$ ", block.text, flags=re.MULTILINE)
        if before or not exchanges:
            raise Failure(f"{block} must start with a command, after '$ '")
        folder = workspace.new_folder()
        variables = {"DROPJIT_CACHE_DIR": shutil.copytree(sample, folder / "kernels")}
        path = f"{workspace.prefix}/bin:{os.environ['PATH']}"
        for exchange in exchanges:
            command, _, shown = exchange.partition("\n")
            printed = workspace.run(
                [*BASH, with_real_ids(command, ids)],
                folder,
                {**variables, "PATH": path, "CUDA_VISIBLE_DEVICES": ""},
            )
            compare(shown, printed, ids)
