"""scripts/check_layers.py, which scripts/lint runs, catches includes that break the layers."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[3] / "scripts" / "check_layers.py"


def check(root, source, include):
    for header in ("jit/graph", "jit/plan", "jit/cuda", "rules", "../include/dropjit"):
        (root / "src" / header).mkdir(parents=True)
        (root / "src" / header / "a.hpp").touch()
    (root / source).parent.mkdir(parents=True, exist_ok=True)
    (root / source).write_text(f"#include <vector>\n#include {include}\n")
    return subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("source", "include"),
    [
        ("src/jit/plan/b.cpp", '"jit/graph/a.hpp"'),
        ("src/jit/plan/b.cpp", '"jit/plan/a.hpp"'),
        ("src/rules/b.cpp", '"jit/graph/a.hpp"'),
        ("src/rules/attention/b.cpp", '"rules/a.hpp"'),
        ("tools/b.cpp", "<dropjit/a.hpp>"),
    ],
)
def test_lower_layers_and_public_headers_are_allowed(tmp_path, source, include):
    assert check(tmp_path, source, include).returncode == 0


@pytest.mark.parametrize(
    ("source", "include"),
    [
        ("src/jit/graph/b.cpp", '"jit/plan/a.hpp"'),
        ("src/jit/graph/b.cpp", '"../plan/a.hpp"'),
        ("src/jit/cpu/b.cpp", '"jit/cuda/a.hpp"'),
        ("src/jit/runtime/b.cpp", '"rules/a.hpp"'),
        ("src/rules/attention/b.cpp", '"jit/plan/a.hpp"'),
        ("src/c/b.cpp", '"jit/graph/a.hpp"'),
        ("python/binding/b.cpp", "<jit/graph/a.hpp>"),
        ("include/dropjit/b.hpp", '"jit/graph/a.hpp"'),
        ("src/jit/loose.cpp", "<dropjit/a.hpp>"),
    ],
)
def test_anything_else_is_refused(tmp_path, source, include):
    result = check(tmp_path, source, include)
    assert result.returncode == 1 and result.stderr.startswith(f"{source}: ")
