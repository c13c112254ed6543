"""XLA's interface, computations that another process loads, and imports."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
import stream
from jax_calls import DJ_KEY, KEY, noise
from processes import TESTS, run_on_stand_in, run_python

import dropjit.jax as djx

HERE = Path(__file__).parent


def test_the_declarations_are_jaxlibs():
    folders = [f"-I{jax.ffi.include_dir()}", f"-I{TESTS.parent.parent}/python/binding"]
    compiler = os.environ.get("CXX", "c++")
    command = [compiler, "-std=c++20", "-fsyntax-only", *folders, HERE / "declarations.cpp"]
    subprocess.run(command, check=True)


def test_the_handlers_use_the_stream_the_memory_and_any_pool(monkeypatch):
    monkeypatch.setenv("DROPJIT_NUM_THREADS", "3")
    assert run_on_stand_in(HERE / "pretended_xla.py") == "passed\n"


def test_the_check_for_a_gpu_passes_on_the_cpu(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["on_device.py", "cpu"])
    runpy.run_path(str(HERE / "on_device.py"))
    assert capsys.readouterr().out == "passed\n"


ELSEWHERE = """
import sys
sys.modules["flax"] = None  # dropjit.jax must do without it.
import jax, jax.experimental.compilation_cache.compilation_cache, stream
from jax_calls import DJ_KEY, KEY, assert_same, noise
import dropjit.jax as djx

x = noise(4, 6)
drop = jax.export.deserialize(bytearray(open(sys.argv[1] + "/exported", "rb").read())).call
y, pullback = jax.vjp(lambda x: drop(KEY, x), x)
assert_same((y, pullback(x)), [stream.dropout(DJ_KEY, x, 0.25)] * 2)

# Two sharded calls that differ only in their programs must not share an entry of JAX's cache.
jax.config.update("jax_compilation_cache_dir", sys.argv[1] + "/cache")
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
jax.config.update("jax_remove_custom_partitioning_ptr_from_cache_key", True)
jax.experimental.compilation_cache.compilation_cache.reset_cache()
events = []
jax.monitoring.register_event_listener(lambda event, **_: events.append(event))
mesh = jax.make_mesh((2,), ("a",), (jax.sharding.AxisType.Auto,))
sharded = jax.device_put(x, jax.NamedSharding(mesh, jax.P("a")))
for p in (0.25, 0.5, 0.25):
    y = jax.jit(lambda key, x: djx.dropout(key, x, p))(KEY, sharded)
    assert_same(y, stream.dropout(DJ_KEY, x, p))
assert events.count("/jax/compilation_cache/cache_hits") == 1, events

# The process must end cleanly while XLA is still compiling and running a kernel.
djx.dropout(KEY, noise(512, 4096), 0.3)
"""


def test_a_computation_is_exported_and_cached_with_its_program(tmp_path):
    allowed = [jax.export.DisabledSafetyCheck.custom_call("dropjit")]
    drop, x = jax.jit(lambda key, x: djx.dropout(key, x, 0.25)), noise(4, 6)
    exported = jax.export.export(drop, disabled_checks=allowed)(KEY, x)
    np.testing.assert_array_equal(exported.call(KEY, x), stream.dropout(DJ_KEY, x, 0.25))
    (tmp_path / "exported").write_bytes(exported.serialize(vjp_order=1))
    run_python("-c", ELSEWHERE, tmp_path)


def test_it_lowers_for_cuda_and_for_no_other_accelerator():
    traced = jax.jit(lambda key, x: djx.dropout(key, x, 0.25)).trace(KEY, noise(4, 6))
    assert "custom_call @dropjit" in traced.lower(lowering_platforms=("cuda",)).as_text()
    with pytest.raises(NotImplementedError, match="dropjit.*tpu"):
        traced.lower(lowering_platforms=("tpu",))


def test_dropjit_imports_no_jax_and_an_old_one_is_refused():
    script = """
import sys, types, dropjit
assert "jax" not in sys.modules
sys.modules["jax"] = types.SimpleNamespace(__version__="0.9.2", __version_info__=(0, 9, 2))
try:
    import dropjit.jax
except ImportError as error:
    print(error)
"""
    assert run_python("-c", script)[0] == "dropjit.jax needs JAX 0.10 or later, got 0.9.2\n"
