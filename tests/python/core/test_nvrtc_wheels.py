"""NVRTC is found where NVIDIA's wheels put it. The tests' wheels hold the stand-in NVRTC."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
WHEEL_FOLDERS = {12: "nvidia/cuda_nvrtc/lib", 13: "nvidia/cu13/lib"}
PROGRAM_TEXT = """\
dropjit program 1
%x = input : float32 [8]
%y = tanh %x : float32 [8]
return %y
end
"""


def from_ctest(name: str) -> Path:
    if name not in os.environ:
        pytest.skip(
            f"{name} is not set: CTest sets it if the CUDA toolkit and the program are there"
        )
    return Path(os.environ[name])


def install_wheel(packages: Path, major: int) -> Path:
    library = next(from_ctest("DROPJIT_STAND_IN_DIR").rglob(f"libnvrtc.so.{major}"))
    folder = packages / WHEEL_FOLDERS[major]
    folder.mkdir(parents=True)
    return Path(shutil.copy(library, folder))


def without_system_nvrtc(executable: Path | str) -> list[str]:
    """A command that runs `executable` without the libraries in ldconfig's cache."""
    loader = re.search(r"/\S*/ld-\S*\.so\S*", Path("/proc/self/maps").read_text())
    assert loader
    return [loader[0], "--inhibit-cache", str(executable)]


def run(command: list[str], folder: Path, text: str = "", **variables: str) -> str:
    environment = os.environ | {"LD_LIBRARY_PATH": "", "CUDA_HOME": "", "CUDA_PATH": ""} | variables
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment,
        input=text,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Installation:
    """A virtual environment with the command as pip lays it out, and the stand-in driver."""

    def __init__(self, root: Path) -> None:
        self.root = root
        venv.create(root, symlinks=True)
        self.packages = next(root.glob("lib/python3*/site-packages"))
        (self.packages / "dropjit").mkdir()
        program = shlex.join(without_system_nvrtc(from_ctest("DROPJIT_PROGRAM")))
        launcher = (ROOT / "tools/launcher.sh.in").read_text()
        for script, text in {
            self.packages / "dropjit/program": f'#!/bin/sh\nexec {program} "$@"\n',
            root / "bin/dropjit": launcher.replace("@wheel_program@", "program"),
        }.items():
            script.write_text(text)
            script.chmod(0o755)
        (root / "driver").mkdir()
        shutil.copy(from_ctest("DROPJIT_STAND_IN_DIR") / "libcuda.so.1", root / "driver")

    def dropjit(self, *arguments: str, driver: int = 13, text: str = "") -> str:
        return run(
            ["bin/dropjit", *arguments],
            self.root,
            text,
            LD_LIBRARY_PATH=str(self.root / "driver"),
            STAND_IN_DRIVER_VERSION=str(driver * 1000),
            DROPJIT_CACHE_DIR=str(self.root / "cache"),
        )

    def nvrtc(self, driver: int) -> dict[str, str]:
        found: dict[str, str] = json.loads(self.dropjit("info", "--json", driver=driver))["nvrtc"]
        return found


@pytest.fixture
def installation(tmp_path: Path) -> Installation:
    return Installation(tmp_path / "an environment")


def test_python_loads_a_wheel_on_its_path_and_only_for_a_cuda_kernel(tmp_path: Path) -> None:
    packages = tmp_path / os.fsdecode(b"not UTF-8 \xff")
    library = install_wheel(packages, 13)
    install_wheel(tmp_path, 13)  # In the working folder, which is on the path as "".
    script = f"""
import sys
sys.path += [None, "relative"]
sys.path.insert(1, {str(packages)!r})
import numpy as np, dropjit as dj

def loaded():
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        return {{line[line.index("/"):-1] for line in maps if "libnvrtc" in line}}

f, x = dj.jit(dj.tanh), np.ones(8, np.float32)
f(x)
assert not loaded()
assert f.build(x, target="sm_90")[0].startswith(b"stand-in 90")
assert loaded() == {{{str(library)!r}}}, loaded()
"""
    run([*without_system_nvrtc(sys.executable), "-c", script], tmp_path)


def test_the_command_takes_the_newest_wheel_that_the_driver_supports(
    installation: Installation,
) -> None:
    for major in WHEEL_FOLDERS:
        install_wheel(installation.packages, major)
    assert installation.nvrtc(driver=13)["version"] == "13.99"
    assert installation.nvrtc(driver=12)["version"] == "12.99"


def test_the_command_builds_with_a_wheel_elsewhere_on_its_python_path(
    installation: Installation, tmp_path: Path
) -> None:
    install_wheel(tmp_path / "shared", 13)
    (installation.packages / "shared.pth").write_text(f"{tmp_path / 'shared'}\n")
    installation.dropjit("build", "-", "--target", "sm_90", text=PROGRAM_TEXT)
    assert "NVRTC 13.99" in installation.dropjit("cache", "list", "--json")


def test_the_command_needs_no_python_for_a_wheel_beside_it(installation: Installation) -> None:
    install_wheel(installation.packages, 13)
    for python in installation.root.glob("bin/python*"):
        python.unlink()
    assert installation.nvrtc(driver=13)["version"] == "13.99"


def test_the_library_path_comes_before_a_wheel(installation: Installation) -> None:
    wheel = install_wheel(installation.packages, 13)
    older = install_wheel(installation.packages, 12)
    # The version that is reported shows which library was loaded.
    shutil.copy(older, installation.root / "driver" / wheel.name)
    assert installation.nvrtc(driver=13)["version"] == "12.99"


def test_a_driver_that_is_too_old_for_the_wheel_is_told_which_to_install(
    installation: Installation,
) -> None:
    if any(Path("/usr/local/cuda").glob("lib*/libnvrtc.so.12")):
        pytest.skip("this machine's toolkit has NVRTC 12")
    install_wheel(installation.packages, 13)
    assert "`pip install nvidia-cuda-nvrtc-cu12`" in installation.nvrtc(driver=12)["problem"]
