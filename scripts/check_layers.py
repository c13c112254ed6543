"""Checks that each folder includes only headers of lower layers. Usage: check_layers.py [ROOT]"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the lowest layer up. Folders of one layer may not include each other.
LAYERS = [
    ["src/jit/text"],
    ["src/jit/process", "src/jit/tensor"],
    ["src/jit/emit"],
    ["src/jit/graph"],
    ["src/jit/transform", "src/jit/program", "src/jit/plan", "src/rules"],
    ["src/jit/backend", "src/rules/attention"],
    ["src/jit/cache", "src/jit/cpu", "src/jit/cuda"],
    ["src/jit/runtime", "src/jit/machine"],
]
# The compiler knows no operation by name, so only the rules may include this folder's headers.
RULES = "src/rules"
PUBLIC = "include/dropjit"
# These folders use dropjit as any user does, through its public headers only.
CLIENTS = ["src/c", "tools", "python/binding", "examples"]

HEIGHTS = {folder: height for height, layer in enumerate(LAYERS) for folder in layer}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def may_include(folder: str, other: str) -> bool:
    if other in (folder, PUBLIC):
        return True
    if folder not in HEIGHTS or other not in HEIGHTS:
        return False
    if folder.startswith(RULES) != other.startswith(RULES):
        return folder.startswith(RULES) and HEIGHTS[other] < HEIGHTS[RULES]
    return HEIGHTS[other] < HEIGHTS[folder]


def folder_of(header: str, source: Path, root: Path) -> str | None:
    """The folder of an included header, or None if it is not one of the project's."""
    for base in (source.parent, root / "src", root / "include", root):
        if (base / header).is_file():
            return (base / header).resolve().parent.relative_to(root).as_posix()
    return None


def faults(root: Path) -> Iterator[str]:
    for top in ("include", "src", "tools", "python/binding", "examples"):
        for source in sorted((root / top).rglob("*")):
            if source.suffix not in (".c", ".h", ".cpp", ".hpp"):
                continue
            name = source.relative_to(root)
            folder = name.parent.as_posix()
            if folder not in (*HEIGHTS, *CLIENTS, PUBLIC):
                yield f"{name}: its folder has no place among the layers"
                continue
            for header in INCLUDE.findall(source.read_text(encoding="utf-8")):
                other = folder_of(header, source, root)
                if other is not None and not may_include(folder, other):
                    yield f"{name}: {folder} may not include {header}"


def main() -> None:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1]
    sys.exit("\n".join(faults(root.resolve())) or None)


if __name__ == "__main__":
    main()
