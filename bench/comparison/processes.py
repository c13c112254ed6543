"""Runs a measurement in a fresh process."""

import json
import os
import subprocess
import tempfile
from typing import Any

FIRST_CALL_PROCESSES = 3


def run_module(python: str, module: str, *arguments: str, cold_inductor: bool = False) -> Any:
    """Runs it with an empty kernel cache, and gives the JSON that it prints."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {
            "DROPJIT_CACHE_DIR": cache,
            "JAX_PLATFORMS": "cpu",
            "JAX_CPU_ENABLE_ASYNC_DISPATCH": "false",  # Quicker, when each call is waited for.
            "JAX_ENABLE_COMPILATION_CACHE": "false",
            "OPENBLAS_NUM_THREADS": "1",  # NumPy's idle threads would spin.
        }
        if cold_inductor:  # It keeps precompiled headers in the temporary folder.
            environment |= {"TORCHINDUCTOR_CACHE_DIR": f"{cache}/inductor", "TMPDIR": cache}
        command = [python, "-m", f"{__package__}.{module}", *arguments]
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise SystemExit(f"bench: {module} failed with status {done.returncode}")
    return json.loads(done.stdout)
