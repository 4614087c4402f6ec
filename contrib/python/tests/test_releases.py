"""What a release's helpers have stored resumes exactly. The cases are in cases/released.py."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, call
from test_loops import run_harness

pytestmark = pytest.mark.long

RELEASE, COMMIT = "0.2.0", "1d2b739"


@pytest.fixture(scope="module")
def released_site(tmp_path_factory):
    """That release's package, built from git history."""
    if subprocess.run(["git", "-C", ROOT, "cat-file", "-e", COMMIT], check=False).returncode:
        pytest.skip("this copy of the tree has no git history")
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("released")
    call("git", "-C", ROOT, "archive", "--output", source / "tree.tar", COMMIT)
    call("tar", "-xf", "tree.tar", cwd=source)
    call(sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, source)
    return target


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_releases_checkpoints_resume_exactly(ranks, torch_python, released_site, site, tmp_path):
    def run_cases(name, package, pattern):
        (folder := tmp_path / name).mkdir()
        path = f"{package}:{Path(__file__).parent}"
        cases = [f"released:{pattern}"]
        for results in run_harness(torch_python, path, folder, ranks, cases, RELEASE=RELEASE):
            assert results
            assert not any(results.values()), "\n".join(filter(None, results.values()))

    run_cases("release", released_site, "case_store")
    run_cases("today", site, "case_(?!store)")
