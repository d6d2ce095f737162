"""The documentation's pages, and the code blocks, spans and links in them."""

import re
from dataclasses import dataclass
from functools import cache

import pytest
from markdown_it import MarkdownIt

from tests.support.projects import REPOSITORY

PAGES = [
    path.relative_to(REPOSITORY).as_posix()
    for pattern in ("README.md", "docs/**/*.md", "examples/**/README.md")
    for path in sorted(REPOSITORY.glob(pattern))
]
SHELL_LANGUAGES = ("sh", "console")


@dataclass(frozen=True)
class Command:
    text: str
    shown: str = ""
    """The output under it, in a console block."""


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def commands(self):
        text = self.text.replace("\\\n", "")
        if self.language == "console":
            return [Command(*found) for found in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)]
        lines = text.splitlines() if self.language == "sh" else ()
        return [Command(line) for line in lines if line.strip() and not line.startswith("#")]


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse((REPOSITORY / page).read_text())


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks_of(page):
    code = (token for token in _tokens(page) if token.type in ("fence", "code_block"))
    return [Block(page, token.map[0] + 1, token.info, token.content) for token in code]


def block_with(page, phrase):
    """The first that has the phrase. One that ends in a line break ends a line, and `^` starts the block."""
    found = (block for block in blocks_of(page) if phrase in f"^{block.text}")
    if block := next(found, None):
        return block
    raise LookupError(f"no block of {page} has {phrase!r}, which tests/docs looks for")


def spans_of(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links_of(page):
    """Those within the repository, each as a path and an anchor."""
    linked = (token.attrs.get("href") or token.attrs.get("src") for token in _inline(page))
    local = (link.partition("#") for link in linked if link and not link.startswith("https:"))
    here = REPOSITORY / page
    return [((here.parent / path).resolve() if path else here.resolve(), anchor) for path, _, anchor in local]


def anchors_of(path):
    tokens = _tokens(path.relative_to(REPOSITORY.resolve()).as_posix())
    headings = (tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open")
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def none_of(mistakes):
    """Fail with all of them, where a plain assertion would show the first."""
    if found := list(mistakes):
        pytest.fail("\n".join(found), pytrace=False)
