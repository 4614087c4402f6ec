"""Reads the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def name_of(path):
    return str(path.relative_to(ROOT))


def blocks(page):
    """The page's code; a block of `text` shows output."""
    return [code for language, code in FENCE.findall(page.read_text()) if language != "text"]


def prose(page):
    return FENCE.sub("", page.read_text())
