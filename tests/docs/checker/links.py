"""The links between the project's pages, and from them to its files."""

import functools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token


@functools.cache
def _tokens(page: Path) -> list[Token]:
    return MarkdownIt().enable("table").parse(page.read_text())


def _anchors(page: Path) -> set[str]:
    """The headings' anchors, as GitHub makes them: lower case, no punctuation, repeats numbered."""
    tokens = _tokens(page)
    counts: Counter[str] = Counter()
    for opening, heading in zip(tokens, tokens[1:], strict=False):
        if opening.type == "heading_open":
            words = "".join(part.content for part in heading.children or [])
            counts[re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")] += 1
    return {f"{name}-{i}" if i else name for name, count in counts.items() for i in range(count)}


def _links(page: Path) -> Iterator[str]:
    for token in _tokens(page):
        for part in token.children or []:
            if address := part.attrs.get("href") or part.attrs.get("src"):
                yield str(address)


def broken_links(page: Path) -> list[str]:
    """A message for each relative link that leads nowhere. Links to the web are not followed."""
    problems = []
    for link in _links(page):
        address = urlsplit(link)
        if address.scheme:
            continue
        target = page.parent / unquote(address.path) if address.path else page
        heading = unquote(address.fragment)
        if not target.exists():
            problems.append(f"{page}: {link}: there is no such file")
        elif heading and target.suffix == ".md" and heading not in _anchors(target):
            problems.append(f"{page}: {link}: there is no such heading")
    return problems
