import importlib.metadata
import importlib.util
import os
import tempfile
from pathlib import Path

import pytest
from packaging.version import Version

# The folders whose framework is not installed.
MISSING = {
    folder: framework
    for folder, framework in {"pytorch": "torch", "in_jax": "jax"}.items()
    if importlib.util.find_spec(framework) is None
}
collect_ignore_glob = [f"{folder}/*" for folder in MISSING]


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="where pytorch/test_device.py runs")
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


def applies(item):
    if item.get_closest_marker("gpu") and item.config.getoption("--device") == "cpu":
        return False
    if item.get_closest_marker("torchscript"):
        return hasattr(importlib.import_module("torch.jit"), "script")
    since = item.get_closest_marker("from_torch")
    return not since or Version(importlib.metadata.version("torch")) >= Version(*since.args)


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


def left_out(config):
    """The folders that were asked for, and lack their framework."""
    asked = [(config.invocation_params.dir / each).resolve() for each in config.args]
    folders = (Path(__file__).resolve().parent / folder for folder in MISSING)
    return [each.name for each in folders if any(map(each.is_relative_to, asked))]


def pytest_terminal_summary(terminalreporter, config):
    for folder in left_out(config):
        terminalreporter.write_line(f"skipped {folder}: {MISSING[folder]} is not installed")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped") or left_out(session.config)
    if session.config.getoption("--no-skips") and skipped:
        reporter.write_line("\nerror: tests were skipped, and --no-skips is set")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_configure(config):
    """Gives the run a cache of its own, before the import of a test can start the runtime."""
    cache = tempfile.TemporaryDirectory(prefix="dropjit-tests-")
    config.add_cleanup(cache.cleanup)
    os.environ["DROPJIT_CACHE_DIR"] = cache.name
