"""`c` and `cpp` blocks, built against the installed library and run.

A block with a `main` is a program. The other blocks of a page are fragments. The file
tests/docs/context/PAGE.LANGUAGE includes them as 1.inc, 2.inc and so on, to make one program.
"""

import re
from pathlib import Path

from .blocks import Block
from .workspace import Failure, Workspace

COMPILERS = {"c": ("CMAKE_C_COMPILER", "-std=c99"), "cpp": ("CMAKE_CXX_COMPILER", "-std=c++20")}
WARNINGS = ("-Wall", "-Wpedantic", "-Werror")


def _write(block: Block, path: Path) -> None:
    path.write_text(f'#line {block.line} "{block.page}"\n{block.text}')


def _build_and_run(workspace: Workspace, language: str, source: Path, folder: Path) -> None:
    compiler, standard = COMPILERS[language]
    libraries = str(workspace.prefix / workspace.setting("CMAKE_INSTALL_LIBDIR"))
    flags = [f"-I{folder}", f"-I{workspace.prefix}/include", f"-L{libraries}", "-ldropjit"]
    if "#include <cuda.h>" in source.read_text():
        toolkit = Path(workspace.setting("CUDAToolkit_BIN_DIR")).parent
        stand_in = workspace.build / "lib/stand_in"
        flags += [f"-isystem{toolkit}/include", f"-L{stand_in}", "-lcuda"]
        libraries += f":{stand_in}"
    command = [workspace.setting(compiler), standard, *WARNINGS, str(source), *flags]
    workspace.run([*command, "-o", "program"], folder)
    workspace.run(["./program"], folder, {"LD_LIBRARY_PATH": libraries})


def run_programs(workspace: Workspace, blocks: list[Block]) -> None:
    page, language = blocks[0].page, blocks[0].language
    folder = workspace.new_folder()
    context = workspace.checkout / f"tests/docs/context/{page.stem}.{language}"
    context_lines = context.read_text().splitlines() if context.exists() else []

    programs = [block for block in blocks if re.search(r"^int main\(", block.text, re.MULTILINE)]
    fragments = [block for block in blocks if block not in programs]
    for number, block in enumerate(fragments, 1):
        if (include := f'#include "{number}.inc"') not in context_lines:
            raise Failure(f"{block} has no main, and {context} has no {include}")
        _write(block, folder / f"{number}.inc")
    if fragments:
        _build_and_run(workspace, language, context, folder)
    for block in programs:
        source = folder / f"main.{language}"
        _write(block, source)
        _build_and_run(workspace, language, source, folder)
