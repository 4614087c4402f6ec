"""The references and the man pages name all that the product has."""

import os
import re
import subprocess

import pytest
from pages import ROOT

MAN = ROOT / "docs" / "man"
BIN = os.environ.get("AUTORESUME_BIN", "autoresume")


def help_of(*command):
    return subprocess.run(
        [BIN, *command, "--help"], check=True, capture_output=True, text=True
    ).stdout


def names_in(path, pattern):
    names = set(re.findall(pattern, (ROOT / path).read_text(), re.MULTILINE))
    assert len(names) > 3, f"{pattern} no longer fits {path}"
    return names


def missing(names, *pages):
    text = "".join((ROOT / "docs" / page).read_text() for page in pages).replace("\\-", "-")
    text = re.sub(r"\\f[BIPR]", "", text)
    return sorted(name for name in names if not re.search(rf"(?<![\w-]){name}(?![\w-])", text))


def options():
    return {f"--{name}" for name in names_in("lib/config/options.c", r'\] = \{ "([a-z-]+)",')}


@pytest.mark.parametrize("page", sorted(MAN.glob("*.[0-9]")), ids=lambda page: page.name)
def test_a_man_page_is_sound_and_is_installed(page):
    groff = ["groff", "-man", "-ww", "-Tutf8", page]
    assert subprocess.run(groff, check=True, capture_output=True, text=True).stderr == ""
    assert page.name in (MAN / "local.mk").read_text()


@pytest.mark.parametrize("page", ["jobs.md", "man/autoresume.7"])
def test_every_option_is_described(page):
    assert missing(options(), page) == []


@pytest.mark.parametrize("pages", [["command.md", "admin.md"], ["man/autoresume.1"]])
def test_every_command_and_its_options_are_described(pages):
    commands = re.findall(r"^  ([a-z]+) ", help_of(), re.MULTILINE)
    assert "status" in commands
    flags = {flag for name in commands for flag in re.findall(r"--[a-z][a-z-]+", help_of(name))}
    assert missing({*commands, *flags} - options(), *pages) == []


def test_every_call_is_described():
    calls = names_in("lib/client/exports.map", r"(autoresume_\w+);")
    assert missing(calls, "man/autoresume.3") == []


@pytest.mark.parametrize("page", ["admin.md", "man/autoresume.yaml.5"])
def test_every_key_of_the_sample_is_described(page):
    # Below the top level, a key with no value is the name of a partition or a QOS.
    keys = names_in("contrib/examples/autoresume.yaml", r"^(?: +(?=\w+: \S))?(\w+):")
    assert missing(keys, page) == []
