"""cmake/Notices.cmake, on mock packages. The scripts that check installs try real ones."""

import json
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[3] / "cmake/Notices.cmake"
HEADERS = {"LLVM": "llvm/IR/Module.h", "fmt": "fmt/format.h", "xxHash": "xxhash.h"}


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def collect(tmp_path):
    """Runs it on a conda environment, and gives its outcome and the notices."""
    for name, header in HEADERS.items():
        record = {
            "name": name,
            "files": [f"include/{header}"],
            "link": {"source": str(tmp_path / name)},
        }
        write(tmp_path / "env/include" / header)
        write(tmp_path / f"env/conda-meta/{name}.json", json.dumps(record))
        write(tmp_path / name / "info/licenses/LICENSE", f'By {name}; "as is" ${{x}} [\\')

    def run(*options):
        folders = ["LLVM_INCLUDE_DIRS", "DROPJIT_FMT_INCLUDE", "DROPJIT_XXHASH_INCLUDE"]
        done = subprocess.run(
            ["cmake", f"-DPROJECT_BINARY_DIR={tmp_path}", *options]
            + [f"-D{name}={tmp_path}/env/include" for name in folders]
            + ["-P", SCRIPT],
            capture_output=True,
            text=True,
        )
        return done, (tmp_path / "THIRD_PARTY_NOTICES.txt").read_text()

    return run


def test_each_notice_stands_unchanged_under_its_name(collect):
    done, notices = collect()
    assert (done.returncode, done.stderr) == (0, "")
    for name in HEADERS:
        assert f'{name}\n{"=" * 80}\n\nBy {name}; "as is" ${{x}} [\\\n' in notices


def test_a_copy_in_the_environment_outlasts_the_cache_of_packages(collect, tmp_path):
    (tmp_path / "env/share/licenses").mkdir(parents=True)
    (tmp_path / "fmt/info/licenses").rename(tmp_path / "env/share/licenses/fmt")
    done, notices = collect("-DDROPJIT_REQUIRE_NOTICES=ON")
    assert done.returncode == 0 and "By fmt" in notices


def test_a_missing_notice_is_named_and_can_be_given(collect, tmp_path):
    (tmp_path / "fmt/info/licenses/LICENSE").rename(tmp_path / "moved")
    done, notices = collect()
    assert done.returncode == 0 and "DROPJIT_NOTICE_fmt" in done.stderr
    assert "was not found" in notices

    assert collect("-DDROPJIT_REQUIRE_NOTICES=ON")[0].returncode == 1
    done, notices = collect(
        "-DDROPJIT_REQUIRE_NOTICES=ON", f"-DDROPJIT_NOTICE_fmt={tmp_path}/moved"
    )
    assert done.returncode == 0 and "By fmt" in notices
