import importlib.metadata
import importlib.util
import os

import pytest
from packaging.version import Version

HAS_TORCH = importlib.util.find_spec("torch") is not None
collect_ignore_glob = [] if HAS_TORCH else ["pytorch/*"]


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


def pytest_terminal_summary(terminalreporter):
    if not HAS_TORCH:
        terminalreporter.write_line("skipped tests/python/pytorch: PyTorch is not installed")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and (reporter.stats.get("skipped") or not HAS_TORCH):
        reporter.write_line("\nerror: tests were skipped, and --no-skips is set")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """The runtime starts on first use, and so finds this."""
    os.environ["DROPJIT_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
