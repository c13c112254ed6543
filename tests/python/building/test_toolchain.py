"""How scripts/build chooses a toolchain, on mock machines whose programs only log their calls."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

SCRIPTS = Path(__file__).parents[3] / "scripts"
BASICS = "bash cat dirname env grep head ln mkdir mv nproc realpath rm sed touch"
NOBODY = 65534

# `create` makes the folder that follows --prefix.
CONDA = 'mkdir -p "$5/bin" && ln -s /bin/true "$5/bin/python"'
# Configuring records the -D options, as CMake's cache does.
CMAKE = """[[ $1 == -B ]] || exit 0
mkdir -p "$2" && touch "$2/Makefile"
for each; do [[ $each != -D* ]] || echo "${each#-D}"; done |
  sed 's/=/:STRING=/' >>"$2/CMakeCache.txt"
"""
INSTALLED = "echo installed"
MISSING = "false"


class Machine:
    def __init__(self, root):
        self.root = root
        shutil.copytree(SCRIPTS, root / "scripts")
        (root / "bin").mkdir()
        for name in BASICS.split():
            (root / "bin" / name).symlink_to(shutil.which(name))
        self.has(cmake=CMAKE, uname="[[ $1 == -m ]] && echo x86_64 || echo Linux x86_64")

    def has(self, **programs):
        for name, body in programs.items():
            name = name.replace("_", "-")
            path = self.root / "bin" / name
            path.write_text(f'#!/usr/bin/env bash\necho "{name} $*" >>"$HOME/calls"\n{body}\n')
            path.chmod(0o755)

    def build(self, *options, **environment):
        """Builds as a user who is not root, and keeps the calls that it made."""
        (self.root / "calls").unlink(missing_ok=True)
        done = subprocess.run(
            [self.root / "scripts/build", "all", *options],
            env={"PATH": self.root / "bin", "HOME": self.root, **environment},
            user=NOBODY if os.geteuid() == 0 else None,
            capture_output=True,
            text=True,
        )
        calls = self.root / "calls"
        self.calls = calls.read_text() if calls.exists() else ""
        return done

    def compiler(self):
        cache = (self.root / "build/CMakeCache.txt").read_text()
        _, found, rest = cache.partition(f"CMAKE_CXX_COMPILER:STRING={self.root}/build/")
        return rest.split("/")[0] if found else "system"


@pytest.fixture
def machine():
    with TemporaryDirectory() as folder:  # `nobody` cannot enter pytest's.
        os.chmod(folder, 0o777)
        yield Machine(Path(folder).resolve())


@pytest.mark.parametrize(
    ("programs", "expected"),
    [
        ({"micromamba": CONDA}, "conda-gcc"),
        ({"conda": CONDA}, "conda-gcc"),
        ({"mamba": CONDA, "apt_get": "", "dpkg_query": MISSING}, "conda-gcc"),
        ({"mamba": CONDA, "apt_get": "", "dpkg_query": MISSING, "sudo": "false"}, "conda-gcc"),
        # With sudo, but a release that offers no recent LLVM.
        (
            {"mamba": CONDA, "apt_get": "", "apt_cache": "", "dpkg_query": MISSING, "sudo": ""},
            "conda-gcc",
        ),
        ({"micromamba": CONDA, "apt_get": "", "dpkg_query": INSTALLED}, "system"),
        ({}, "system"),
    ],
)
def test_the_choice(machine, programs, expected):
    machine.has(**programs)
    done = machine.build()
    assert done.returncode == 0, done.stderr
    assert machine.compiler() == expected
    assert ("--channel conda-forge" in machine.calls) == (expected != "system")
    assert ("put micromamba, mamba or conda on the PATH" in done.stderr) == (not programs)


def test_a_compiler_or_an_llvm_of_the_users_own_is_used(machine):
    machine.has(micromamba=CONDA)
    assert machine.build("-DLLVM_DIR=/own", DROPJIT_BUILD_DIR="first").returncode == 0
    assert "micromamba" not in machine.calls
    assert machine.build(CXX="own", DROPJIT_BUILD_DIR="second").returncode == 0
    assert "micromamba" not in machine.calls


def test_another_architecture_uses_its_own(machine):
    machine.has(micromamba=CONDA, uname="echo aarch64")
    assert machine.build().returncode == 0 and machine.compiler() == "system"


def test_a_path_with_a_space_is_refused_before_any_download(machine):
    machine.has(micromamba=CONDA)
    done = machine.build(DROPJIT_BUILD_DIR="my build")
    assert done.returncode == 1 and "set DROPJIT_BUILD_DIR to a path with no spaces" in done.stderr
    assert "micromamba" not in machine.calls


def test_a_failure_of_apt_is_not_hidden(machine):
    machine.has(micromamba=CONDA, apt_get="exit 100", dpkg_query=MISSING, sudo='"$@"')
    assert machine.build().returncode == 100
    assert "micromamba" not in machine.calls


def test_a_folder_keeps_its_toolchain(machine):
    machine.has(micromamba=CONDA, apt_get="", dpkg_query=INSTALLED)
    assert machine.build(DROPJIT_TOOLCHAIN="conda-clang").returncode == 0
    assert machine.compiler() == "conda-clang"
    assert machine.build().returncode == 0
    assert "micromamba" not in machine.calls and "dpkg-query" not in machine.calls

    done = machine.build(DROPJIT_TOOLCHAIN="system")
    assert done.returncode == 2 and "was built with conda-clang" in done.stderr


def test_a_folder_that_failed_to_configure_can_change_its_toolchain(machine):
    machine.has(cmake=CMAKE.replace('touch "$2/Makefile"', "true") + "false")
    assert machine.build().returncode == 1
    machine.has(cmake=CMAKE, micromamba=CONDA)
    assert machine.build().returncode == 0
    assert machine.compiler() == "conda-gcc"


@pytest.mark.parametrize("mark", ["outer.pth", "theirs.pth"])
def test_only_the_scripts_own_python_gives_way_to_the_toolchains(machine, mark):
    build = machine.root / "build"
    packages = "lib/python3.11/site-packages"
    (build / "python-env" / packages).mkdir(parents=True)
    (build / "python-env" / packages / mark).touch()
    for folder in (build, build / "python-env"):
        folder.chmod(0o777)

    machine.has(micromamba=CONDA + "; false")
    assert machine.build().returncode == 1 and (build / "python-env").exists()
    machine.has(micromamba=CONDA)
    assert machine.build().returncode == 0
    kept = "python-env.old" if mark == "outer.pth" else "python-env"
    assert [path.name for path in build.glob("python-env*")] == [kept]
    assert (build / kept / packages / mark).exists()


def test_an_interrupted_download_is_repeated(machine):
    machine.has(micromamba=CONDA + "; false")
    assert machine.build().returncode == 1 and "cmake -B" not in machine.calls
    machine.has(micromamba=CONDA)
    assert machine.build().returncode == 0 and "micromamba create" in machine.calls


def test_a_folder_of_the_users_is_left_alone(machine):
    machine.has(micromamba=CONDA)
    theirs = machine.root / "build/conda-gcc/theirs"
    theirs.mkdir(parents=True)
    done = machine.build()
    assert done.returncode == 1 and "this script did not make it" in done.stderr
    assert theirs.exists()


def test_an_unknown_toolchain_is_named(machine):
    done = machine.build(DROPJIT_TOOLCHAIN="clang")
    assert done.returncode == 2
    assert "expected system, conda-gcc or conda-clang, got 'clang'" in done.stderr
