"""Reads the manual's pages."""

import re
from dataclasses import dataclass

from program import ROOT

PAGES = sorted(ROOT.glob("*.md")) + sorted((ROOT / "docs").glob("*.md"))
FENCE = re.compile(r"(?P<skip>^<!-- not run: \S.* -->\n+)?^```(?P<language>\w*)\n(?P<text>(?s:.*?))^```$", re.M)


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    text: str
    is_skipped: bool


def blocks(page):
    text = page.read_text()
    return [Block(text.count("\n", 0, found.start("text")), found["language"], found["text"], bool(found["skip"]))
            for found in FENCE.finditer(text)]


def prose(page):
    return FENCE.sub("", page.read_text())
