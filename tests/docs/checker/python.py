"""`python` blocks: those of a page run as one script, with no imports or set-up added."""

from .blocks import Block
from .workspace import Workspace


def run_python(workspace: Workspace, blocks: list[Block]) -> None:
    lines: list[str] = []
    for block in blocks:
        # The padding makes a traceback's line numbers those of the page.
        lines += [""] * (block.line - 1 - len(lines)) + block.text.splitlines()
    script = workspace.new_folder() / f"{blocks[0].page.name}.py"
    script.write_text("\n".join(lines) + "\n")
    variables = {"PYTHONPATH": workspace.build / "python"}
    workspace.run([workspace.python_for(blocks), script], script.parent, variables)
