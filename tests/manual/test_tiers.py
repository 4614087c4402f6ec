"""The default tier has real-Slurm cases for each promise in the README, and each framework."""

import re
import subprocess

import pytest
from pages import ROOT

README = (ROOT / "README.md").read_text()
PROMISES = re.findall(r"^(\d+)\. ", README.partition("## Promises")[2], re.MULTILINE)
FRAMEWORKS = ["pytorch", "accelerate", "lightning", "transformers", "keras", "jax"]


def test_the_readme_lists_its_promises():
    assert len(PROMISES) >= 8


@pytest.mark.parametrize(
    "tag", [*(f"promise:{n}" for n in PROMISES), *(f"framework:{name}" for name in FRAMEWORKS)]
)
def test_the_default_tier_has_a_case(tag):
    files = [path for path in (ROOT / "tests/e2e").glob("*.bats") if tag in path.read_text()]
    assert files
    count = ["bats", "--count", "--filter-tags", f"{tag},!long", *files]
    assert int(subprocess.run(count, check=True, capture_output=True, text=True).stdout) > 0
