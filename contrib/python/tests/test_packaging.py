"""Every way to install the package, and what the wheel holds."""

import os
import re
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest
from support import ROOT, call, copy_source

pytestmark = pytest.mark.long

VERSION = re.search(r"AC_INIT\(\[autoresume\], \[(.*?)\]", (ROOT / "configure.ac").read_text())[1]

USE = """
import importlib.metadata, sys
import autoresume

for _ in range(2):
    with autoresume.attach(dir="run") as run:
        step = run.latest.step + 1 if run.latest else 1
        # Enough calls to crash, if one of them returned a constant without taking a reference.
        for _ in range(50_000):
            with run.busy():
                assert not (run.should_checkpoint(step) or run.reason or run.time_left)
        with run.checkpoint(step) as folder:
            (folder / "model").write_text("weights")
print(step, autoresume.__version__, importlib.metadata.version("slurm-autoresume"))
"""


def make_venv(path):
    venv.create(path, with_pip=True)
    return path / "bin/python"


def install_and_use(tmp_path, requirement, cwd=None):
    python = make_venv(tmp_path / "venv")
    call(python, "-m", "pip", "install", requirement, cwd=cwd)
    assert call(python, "-c", USE, cwd=tmp_path) == f"2 {VERSION} {VERSION}\n"
    hooked = "import sys; print('_autoresume_hook' in sys.modules)"
    assert call("env", "AUTORESUME_CKPT_DIR=run", python, "-c", hooked) == "True\n"


def test_installs_from_the_root(tmp_path):
    install_and_use(tmp_path, ".", cwd=copy_source(tmp_path / "source"))


def test_installs_from_a_wheel(tmp_path, wheel):
    install_and_use(tmp_path, wheel)


def test_installs_from_an_sdist(tmp_path):
    builder = make_venv(tmp_path / "builder")
    call(builder, "-m", "pip", "install", "build")
    call(builder, "-m", "build", "--sdist", "-o", tmp_path, copy_source(tmp_path / "source"))
    install_and_use(tmp_path, tmp_path / f"slurm_autoresume-{VERSION}.tar.gz")


def test_installs_from_a_git_url(tmp_path):
    source = copy_source(tmp_path / "source")
    call("git", "init", cwd=source)
    call("git", "add", ".", cwd=source)
    call("git", "-c", "user.name=test", "-c", "user.email=test", "commit", "-m", "Add", cwd=source)
    install_and_use(tmp_path, f"git+{source.as_uri()}")


def test_the_wheel_is_abi3_and_typed_and_holds_only_the_package(wheel):
    assert wheel.name.startswith(f"slurm_autoresume-{VERSION}-cp39-abi3-linux_")
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert {"autoresume/py.typed", "autoresume/_native.pyi", "autoresume/_native.abi3.so"} <= names
    beside = {name for name in names if not name.startswith("autoresume/")}
    assert beside == {"autoresume-hook.pth", "_autoresume_hook.py"}


def test_the_extension_needs_only_libc(site):
    dynamic = call("readelf", "--dynamic", site / "autoresume/_native.abi3.so")
    needed = set(re.findall(r"\(NEEDED\).*\[(.*?)[.-]", dynamic))
    assert needed - {"ld", "libpthread"} == {"libc"}  # those two are parts of glibc


def test_the_extension_exports_only_its_entry_point(site):
    listing = call("nm", "--dynamic", "--defined-only", site / "autoresume/_native.abi3.so")
    names = {line.split()[-1] for line in listing.splitlines()}
    assert {name for name in names if not name.startswith("_")} == {"PyInit__native"}


def find_interpreters():
    """One working CPython for each minor version that the wheel claims, oldest first."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    folders = [*map(Path, os.get_exec_path()), *pyenv.glob("versions/3.*/bin")]
    found = {sys.version_info.minor: sys.executable}
    for path in (path for folder in folders for path in folder.glob("python3.*")):
        minor = path.suffix[1:]
        if minor.isdigit() and int(minor) >= 9 and int(minor) not in found:
            probe = subprocess.run(
                [path, "-m", "pip", "--version"], capture_output=True, check=False
            )
            if probe.returncode == 0:
                found[int(minor)] = str(path)
    return {f"3.{minor}": found[minor] for minor in sorted(found)}


INTERPRETERS = find_interpreters()


@pytest.fixture(scope="module")
def newest_site(tmp_path_factory):
    """Built with the newest headers, which are the likeliest to assume too much."""
    work = tmp_path_factory.mktemp("newest")
    *_, newest = INTERPRETERS.values()
    call(newest, "-m", "pip", "install", "--target", work / "site", copy_source(work / "source"))
    return work / "site"


@pytest.mark.parametrize("version", INTERPRETERS)
def test_one_build_runs_on_every_interpreter(version, newest_site, tmp_path):
    program = f"import sys; sys.path.insert(0, sys.argv[1])\n{USE}"
    output = call(INTERPRETERS[version], "-X", "dev", "-c", program, newest_site, cwd=tmp_path)
    assert output == f"2 {VERSION} {VERSION}\n"
