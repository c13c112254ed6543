"""The unpacked programs, and what this host must add to run them."""

import importlib.metadata
import importlib.util
import os
import platform
import re
import shutil
import site
import subprocess
import sys
from pathlib import Path

_FIRST_STABLE_ABI = (3, 12)


def module_mismatch(module: str, version: tuple[int, ...]) -> str | None:
    """Why that version of Python cannot load an extension module of that file name."""
    if match := re.search(r"\.cpython-(\d)(\d+)", module):
        fits, wanted = version == (int(match[1]), int(match[2])), f"{match[1]}.{match[2]} only"
    else:
        fits, wanted = version >= _FIRST_STABLE_ABI, "3.12 or newer"
    name = ".".join(map(str, version))
    return (
        None
        if fits
        else (
            f"the pack's {module} is for Python {wanted}, not {name}: "
            f"pack it with scripts/gpu-check --host-python {name}"
        )
    )


def lacks(*packages: str) -> str | None:
    missing = [name for name in packages if importlib.util.find_spec(name) is None]
    return f"Python has no {' or '.join(missing)}" if missing else None


def description() -> str:
    parts = [f"{len(os.sched_getaffinity(0))} cores", f"Python {platform.python_version()}"]
    for package in ("torch", "jax", "transformers"):
        try:
            parts.append(f"{package} {importlib.metadata.version(package)}")
        except importlib.metadata.PackageNotFoundError:
            parts.append(f"no {package}")
    return ", ".join(parts)


def _toolkits() -> list[Path]:
    names = (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda")
    return [Path(name) for name in names if name]


def find_sanitizer() -> str | None:
    folders = [*os.get_exec_path(), *(str(toolkit / "bin") for toolkit in _toolkits())]
    return shutil.which("compute-sanitizer", path=":".join(folders))


def _nvrtc_of_pip() -> list[Path]:
    """The folders of pip's NVRTC, which the C++ programs need if no CUDA toolkit has NVRTC."""
    if any(found for toolkit in _toolkits() for found in toolkit.glob("lib*/libnvrtc.so.*")):
        return []
    pattern = "nvidia/*/lib/libnvrtc.so.*"
    return [found.parent for each in site.getsitepackages() for found in Path(each).glob(pattern)]


def _library_path(first: Path, *last: Path) -> str:
    return ":".join(filter(None, [str(first), os.environ.get("LD_LIBRARY_PATH"), *map(str, last)]))


def _ldd(binary: Path, library_path: str) -> str:
    environment = {**os.environ, "LD_LIBRARY_PATH": library_path, "LC_ALL": "C"}
    done = subprocess.run(["ldd", binary], env=environment, capture_output=True, text=True)
    return done.stdout + done.stderr


class Pack:
    """Unpacks the programs in `source` into `work`."""

    def __init__(self, source: Path, work: Path) -> None:
        subprocess.run(["tar", "-C", work, "-xzf", source / "programs.tar.gz"], check=True)
        self.work = work
        self.python = work / "python"
        self.module = next(self.python.glob("dropjit/_core.*.so"), None)

        libraries = _library_path(work / "lib", *_nvrtc_of_pip())
        self.program_environment = {"LD_LIBRARY_PATH": libraries}
        self._loader: list[str | Path] = []
        if re.search("GLIBC_.*not found", _ldd(work / "bin/test_cuda", libraries)):
            loader = next(work.glob("glibc/ld-linux*"))
            self._loader = [loader, "--library-path", f"{work}/glibc:{libraries}"]

        # Python gets only those packed libraries that the host lacks, since its frameworks need
        # their own versions of the others.
        libraries = _library_path(self.python)
        self.python_environment = {"LD_LIBRARY_PATH": libraries, "PYTHONPATH": self._python_path()}
        if self.module is not None:
            for name in set(re.findall(r"(\S+) => not found", _ldd(self.module, libraries))):
                (self.python / name).symlink_to(work / "lib" / name)

    def _python_path(self) -> str:
        return ":".join(filter(None, [str(self.python), os.environ.get("PYTHONPATH")]))

    def program(self, name: str) -> list[str | Path]:
        """The start of a command that runs a packed program."""
        return [*self._loader, self.work / "bin" / name]

    def lines(self, name: str) -> list[str]:
        return (self.work / name).read_text().splitlines()

    def mismatch(self, is_rehearsal: bool) -> str | None:
        """Why Python cannot load the module, or None. A rehearsal checks the GPU host's too."""
        if self.module is None:
            return None
        if is_rehearsal:
            version = tuple(map(int, self.lines("host-python")[0].split(".")))
            if reason := module_mismatch(self.module.name, version):
                return reason
        return module_mismatch(self.module.name, sys.version_info[:2])
