"""The code blocks of a page."""

from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt


@dataclass(frozen=True)
class Block:
    page: Path
    line: int  # The page's line number of the first line of code, counted from 1.
    language: str  # All that follows the opening fence. Empty for an indented block.
    text: str

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"


def read_blocks(page: Path) -> list[Block]:
    blocks = []
    for token in MarkdownIt().parse(page.read_text()):
        if token.map and token.type in ("fence", "code_block"):
            line = token.map[0] + (2 if token.type == "fence" else 1)
            blocks.append(Block(page, line, token.info.strip(), token.content))
    return blocks
