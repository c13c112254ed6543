"""Runs a measurement in a fresh process."""

import json
import os
import subprocess
import tempfile
from typing import Any

FIRST_CALL_PROCESSES = 3

# With these, glibc's malloc never hands memory back to the system, and takes it in huge pages. A
# new result then costs no page faults, which can otherwise be most of a peer's time.
WARM_ALLOCATOR = {"mmap_max": 0, "trim_threshold": 2**40, "arena_max": 1, "hugetlb": 1}


def run_module(
    python: str,
    module: str,
    *arguments: str,
    cold_inductor: bool = False,
    warm_allocator: bool = False,
) -> Any:
    """Runs a module of this package with an empty kernel cache, and returns its JSON output."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {
            "DROPJIT_CACHE_DIR": cache,
            "JAX_PLATFORMS": "cpu",
            "JAX_CPU_ENABLE_ASYNC_DISPATCH": "false",  # Quicker, when each call is waited for.
            "JAX_ENABLE_COMPILATION_CACHE": "false",
            "OPENBLAS_NUM_THREADS": "1",  # NumPy's idle threads would spin.
        }
        if cold_inductor:  # Inductor keeps precompiled headers in the temporary folder.
            environment |= {"TORCHINDUCTOR_CACHE_DIR": f"{cache}/inductor", "TMPDIR": cache}
        if warm_allocator:
            settings = [f"glibc.malloc.{name}={value}" for name, value in WARM_ALLOCATOR.items()]
            environment["GLIBC_TUNABLES"] = ":".join(settings)
        command = [python, "-m", f"{__package__}.{module}", *arguments]
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    return _answer(module, done)


def run_program(*command: str) -> Any:
    """Runs a program, and returns its JSON output."""
    return _answer(command[0], subprocess.run(command, stdout=subprocess.PIPE, text=True))


def _answer(name: str, done: subprocess.CompletedProcess[str]) -> Any:
    if done.returncode != 0:
        raise SystemExit(f"bench: {name} failed with status {done.returncode}")
    return json.loads(done.stdout)
