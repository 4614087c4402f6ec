"""docs/troubleshooting.md quotes messages that the source still has."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
C_STRING = r'"((?:[^"\\\n]|\\.)*)"'
# Comments and character constants are matched so that a quote in one starts no string.
C_TOKEN = re.compile(rf"/\*.*?\*/|'(?:[^'\\]|\\.)+'|(?P<text>(?:(?:{C_STRING}|PRI\w+)\s*)+)", re.S)


def c_strings(source):
    for token in C_TOKEN.finditer(source):
        if token["text"]:
            yield "".join(re.findall(C_STRING, token["text"])).replace('\\"', '"')


def python_strings(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.JoinedStr):
            yield "".join(p.value if isinstance(p, ast.Constant) else "%s" for p in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


@pytest.fixture(scope="module")
def messages():
    found = []
    for pattern, strings in [
        ("lib/**/*.c", c_strings),
        ("plugin/**/*.[ch]", c_strings),
        ("contrib/python/autoresume/**/*.py", python_strings),
    ]:
        found += [text for path in ROOT.glob(pattern) for text in strings(path.read_text())]
    return found


@pytest.fixture(scope="module")
def quotes():
    """Each message of the first columns, with a pattern that finds it."""
    lines = (ROOT / "docs/troubleshooting.md").read_text().splitlines()
    rows = [line.split(" | ") for line in lines if line.startswith("| ")]
    found = {}
    for message, advice in rows:
        texts = re.findall("`([^`]+)`", message)
        assert texts or (message, advice) == ("| Message", "What to know |")
        found |= {t: re.compile(".+".join(map(re.escape, t.split("...")))) for t in texts}
    return found


def test_each_quoted_message_is_in_the_source(messages, quotes):
    assert quotes
    gone = [text for text, pattern in quotes.items() if not any(map(pattern.search, messages))]
    assert gone == [], "reword or remove these in docs/troubleshooting.md"


def test_each_warning_is_explained(messages, quotes):
    warnings = [text for text in messages if text.startswith("WARNING: ")]
    assert warnings
    missing = [text for text in warnings if not any(p.search(text) for p in quotes.values())]
    assert missing == [], "add a row for each of these to docs/troubleshooting.md"
