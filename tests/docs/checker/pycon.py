"""`pycon` blocks: those of a page are one session at Python's prompt, checked by doctest."""

from .blocks import Block
from .workspace import Workspace


def run_pycon(workspace: Workspace, blocks: list[Block]) -> None:
    lines: list[str] = []
    for block in blocks:
        # The padding makes a failure's line numbers those of the page.
        lines += [""] * (block.line - 1 - len(lines))
        lines += [line or "<BLANKLINE>" for line in block.text.splitlines()]
    session = workspace.new_folder() / f"{blocks[0].page.name}.txt"
    session.write_text("\n".join(lines) + "\n")
    command = [workspace.python_for(blocks), "-m", "doctest", "-o", "ELLIPSIS", str(session)]
    workspace.run(command, session.parent, {"PYTHONPATH": workspace.build / "python"})
