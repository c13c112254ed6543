"""The docs' checker fails on each kind of broken block, and passes a similar correct block."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
BUILD = CHECKOUT / os.environ.get("DROPJIT_BUILD_DIR", "build")

needs_nvrtc = pytest.mark.skipif(
    not (BUILD / "lib/stand_in").exists(), reason="the sample cache needs the CUDA toolkit"
)


def fenced(language, *texts):
    return "".join(f"```{language}\n{text}\n```\n\n" for text in texts)


@pytest.fixture
def check(tmp_path):
    """Checks a page, and returns the output. With `says`, the check must fail with that text."""

    def check(page, *options, says=None, checkout=tmp_path):
        (tmp_path / "page.md").write_text(page)
        done = subprocess.run(
            [sys.executable, "-m", "checker", "--build", BUILD, tmp_path / "page.md", *options],
            cwd=checkout,
            env=os.environ | {"PYTHONPATH": str(HERE)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == (1 if says else 0), done.stdout
        assert (says or "blocks passed") in done.stdout
        return done.stdout

    return check


@pytest.mark.parametrize(
    "block",
    [fenced("rust", "x"), fenced("", "x"), fenced("sh skip", "x"), "    x\n", "> ~~~zsh\n> x\n"],
)
def test_a_block_of_no_known_language_fails(check, block):
    check(fenced("python", "pass") + block, "--only", "python", says="cannot run a block")


def test_text_is_not_run_but_something_must_be(check):
    check(fenced("text", "false") + fenced("python", "pass"))
    check(fenced("text", "false"), says="there is no block to run")


@pytest.mark.parametrize("command", ["false && true", "false | true", "false; true"])
def test_any_failure_in_a_command_counts(check, tmp_path, command):
    check(fenced("sh", f"{command}\ntouch after"), says="status 1")
    assert not (tmp_path / "after").exists()


def test_a_command_may_not_count_on_an_earlier_shell(check):
    check(fenced("sh", "cd /\ntrue"), says="would not reach the next command")


def test_pip_is_not_the_developers(check):
    assert "/environment/lib/" in check(fenced("sh", "pip --version"))


def test_each_command_runs_once(check, tmp_path):
    page = fenced("sh", "echo a >>log  # first\necho b \\\n  >>log", "echo a >>log\necho c >>log")
    check(page, "--ran", "echo c >>log")
    assert (tmp_path / "log").read_text() == "a\nb\n"
    check(page, "--ran", "echo d", says="no page has the command echo d")


def test_python_blocks_share_their_names_and_get_no_others(check):
    check(fenced("python", "import dropjit as dj", "dj.key(0)"))
    output = check(fenced("python", "x = 1", "dj.key(x)"), says="NameError")
    assert "line 6" in output


def test_a_session_at_the_prompt_must_print_what_it_shows(check):
    first = '>>> text = "a\\n\\nb\\nc"'
    check(fenced("pycon", first, ">>> print(text)\na\n\nb\n..."))
    check(fenced("pycon", first, ">>> print(text)\na\nb\n..."), says="Failed example")


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_a_program_must_compile_and_succeed(check, language):
    program = "#include <dropjit/dropjit.h>\nint main(void) {{ return {}; }}".format
    check(fenced(language, program("!*dropjit_version()")))
    check(fenced(language, program("0"), program("3")), says="status 3")
    check(fenced(language, program("missing")), says="page.md:3:")


def test_a_fragment_must_be_in_its_context(check, tmp_path):
    check(fenced("c", "return 0;"), says='has no #include "1.inc"')
    context = tmp_path / "tests/docs/context/page.c"
    context.parent.mkdir(parents=True)
    context.write_text('int main(void) {\n#include "1.inc"\n}\n')
    check(fenced("c", "return 0;"))
    check(fenced("c", "return 4;"), says="status 4")
    check(fenced("c", "return 0;", "return 0;"), says='has no #include "2.inc"')


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="CMake blocks need a Git checkout")
def test_a_cmake_project_must_build(check):
    project = (
        "cmake_minimum_required(VERSION 3.22)\nproject(app C)\nfind_package(dropjit REQUIRED)\n"
        "add_executable(app app.c)\n"
    )
    link = "target_link_libraries(app PRIVATE dropjit::dropjit)"
    check(fenced("cmake", project + link), checkout=CHECKOUT)
    check(fenced("cmake", project), checkout=CHECKOUT, says="cmake --build")


LIST = "$ dropjit cache list --target cpu\nID ...\naaaa11111111 block ...\nbbbb22222222 block ..."
SHOW = "$ dropjit cache show aaaa\n...\nshapes key, [20, 128, 768], [768]\n..."
PRUNE = "$ dropjit cache prune --older-than 7d\nRemoved 1 entry (1 KiB), leaving 2 (2 KiB)."


@needs_nvrtc
def test_a_console_gets_real_ids_and_a_fresh_cache(check):
    check(fenced("console", LIST, SHOW, PRUNE, PRUNE))


@needs_nvrtc
@pytest.mark.parametrize(
    ("block", "says"),
    [
        (SHOW.replace("[20,", "[32,"), "but the output is"),
        (PRUNE.replace("leaving 2", "leaving 1"), "but the output is"),
        ("$ dropjit --version", "but the output is"),
        (LIST.replace("cpu", "cpu --reverse"), "in the place of another id"),
        ("$ dropjit cache lsit\n...", "status 2"),
        ("dropjit info", "must start with a command"),
    ],
)
def test_a_console_must_show_what_happens(check, block, says):
    check(fenced("console", LIST, block), says=says)
