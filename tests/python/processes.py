"""Tests that need an interpreter to themselves."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
EXAMPLES = TESTS.parent.parent / "examples"


def run_python(*arguments, **environment):
    """Runs Python, which must exit cleanly, and returns its stdout and stderr."""
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(TESTS)]))
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": path} | environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout, done.stderr


def run_on_stand_in(script):
    """Runs a script against the stand-in CUDA driver, whose folder CTest provides."""
    folder = os.environ.get("DROPJIT_STAND_IN_DIR")
    if not folder:
        pytest.skip("there is no stand-in CUDA driver: it needs the CUDA toolkit")
    return run_python(script, LD_LIBRARY_PATH=folder)[0]
