"""Where the blocks run: the checkout, a finished build, and a temporary folder."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from .blocks import Block

Variables = Mapping[str, str | Path]


class Failure(Exception):
    """A block does not work as it is written."""


class Workspace:
    def __init__(self, build: Path, scratch: Path) -> None:
        self.checkout = Path.cwd()
        self.build = build.resolve()
        self.scratch = scratch
        self.passed: set[str] = set()  # The shell commands that need not run again.
        self._environment = {
            name: value for name, value in os.environ.items() if not name.startswith("DROPJIT_")
        } | {"DROPJIT_CACHE_DIR": str(scratch / "cache")}

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def run(
        self,
        command: Sequence[str | Path],
        folder: Path,
        variables: Variables | None = None,
        *,
        capture: bool = True,
    ) -> str:
        """Runs a command. With `capture`, returns its stdout and stderr instead of showing them."""
        done = subprocess.run(
            command,
            cwd=folder,
            env={**self._environment, **(variables or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if capture else None,
            stderr=subprocess.STDOUT,
            text=True,
        )
        output = done.stdout or ""
        if done.returncode != 0:
            raise Failure(f"status {done.returncode}: {shlex.join(map(str, command))}\n{output}")
        return output

    def python_for(self, blocks: Sequence[Block]) -> str:
        """The interpreter for these blocks: that of the JAX environment, if one imports JAX."""
        imports_jax = any(re.search(r"\bimport (dropjit\.)?jax\b", each.text) for each in blocks)
        return self.setting("DROPJIT_JAX_PYTHON") if imports_jax else sys.executable

    def setting(self, name: str) -> str:
        """The value of a variable in the build's CMake cache."""
        cache = (self.build / "CMakeCache.txt").read_text()
        if found := re.search(rf"^{name}:\w+=(.+)$", cache, re.MULTILINE):
            return found[1]
        raise Failure(f"{self.build} was configured without {name}")

    @cached_property
    def prefix(self) -> Path:
        """A temporary folder into which the build has been installed."""
        prefix = self.new_folder()
        self.run(["cmake", "--install", self.build, "--prefix", prefix], self.scratch)
        return prefix
