"""Every example in the manual is one that the tests run.

A block passes in one of three ways: it is quoted from a file in contrib/examples that a test names;
a test takes it from the page, with manual_block or follow_manual; or COMMANDS names its test.
"""

import re

import pytest
from pages import PAGES, ROOT, blocks, name_of

# Blocks that a test cannot run word for word, by a text in them, and the file that does the same.
COMMANDS = {
    "contrib/quickstart demo": (".ci/run", "contrib/quickstart demo"),
    "autoreconf -fi && ./configure --prefix=": ("tests/e2e/install.bats", "./configure --prefix="),
    "make deb": ("tests/packages/run", './configure; make "$kind"'),
    "apt-get install ./packages/": ("tests/packages/deb.bats", "apt-get install --yes"),
    "ln -s /usr/share/autoresume/": ("tests/packages/life.bash", "ln -s /usr/share/autoresume/"),
    "pip install .": ("contrib/python/tests/test_packaging.py", '"pip", "install"'),
    "sbatch loop.sbatch torch_loop.py": ("tests/e2e/loops.bats", "loop.sbatch torch_loop.py"),
    "--ckpt-dir=out venv.sbatch": ("tests/e2e/examples-scripts.bats", "--ckpt-dir=out venv.sbatch"),
    "scancel --signal=USR1 --batch": ("tests/e2e/background.bats", "scancel --signal=USR1 --batch"),
}
# These pages tell how to run and write the tests.
ABOUT_TESTS = ("CONTRIBUTING.md", "docs/testing.md")


def files_below(*folders):
    found = (path for folder in folders for path in (ROOT / folder).rglob("*"))
    return {
        path: path.read_text(errors="replace")
        for path in found
        if path.is_file() and "__pycache__" not in path.parts and path.suffix not in (".o", ".gz")
    }


TESTS = files_below("tests/e2e", "tests/cuda", "tests/unit/core", "contrib/python/tests")
EXAMPLES = files_below("contrib/examples")
TAKEN = re.findall(r"""(?:manual_block|follow_manual) (\S+) '([^']+)'""", "".join(TESTS.values()))


def is_run(example):
    """By a test, or by another example that is."""
    short = example.stem if "-" in example.stem else example.name
    name = re.compile(rf"\b{re.escape(short)}|import {example.stem}\b")
    return any(name.search(text) for text in TESTS.values()) or any(
        other.parent == example.parent
        and other.suffix in (".sbatch", ".sh")
        and other != example
        and name.search(text)
        and is_run(other)
        for other, text in EXAMPLES.items()
    )


def lines_of(code):
    bare = (re.sub(r"\s+(#|/\*) .*", "", line).strip() for line in code.splitlines())
    return [line for line in bare if line not in ("", "...")]


def is_quoted(block, source):
    """Its lines are there in the same order; lines and comments may have been left out."""
    rest = iter(lines_of(source))
    return all(line in rest for line in lines_of(block))


def is_tested(page, block):
    return (
        any(is_quoted(block, text) and is_run(path) for path, text in EXAMPLES.items())
        or any(taken == name_of(page) and text in block for taken, text in TAKEN)
        or any(text in block for text in COMMANDS)
    )


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page) and name_of(page) not in ABOUT_TESTS],
    ids=name_of,
)
def test_examples_are_run(page):
    assert [block for block in blocks(page) if not is_tested(page, block)] == []


def test_a_changed_example_would_be_noticed():
    block = next(block for block in blocks(PAGES[0]) if "attach()" in block)
    assert is_tested(PAGES[0], block)
    assert not is_tested(PAGES[0], block.replace("run.latest.path", "run.latest.folder"))


@pytest.mark.parametrize("text", COMMANDS)
def test_a_listed_command_is_in_the_manual_and_in_its_test(text):
    test, sign = COMMANDS[text]
    assert any(text in block for page in PAGES for block in blocks(page))
    assert sign in (ROOT / test).read_text()
