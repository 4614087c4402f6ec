"""What an installation gets on a machine without the CUDA toolkit, or without build tools."""

import subprocess
import sys
import sysconfig

import pytest
from support import call, copy_source, environment

pytestmark = pytest.mark.long

USE = """
import autoresume

with autoresume.attach(dir="run") as run, run.checkpoint(1) as folder:
    (folder / "model").write_text("weights")
print(autoresume.CUDA_VERSION)
"""


def install_and_use(tmp_path, *options):
    """The user's own site folder is tmp_path/user, and CUDA_HOME holds no toolkit."""
    source = copy_source(tmp_path / "source")
    pip = (sys.executable, "-m", "pip", "install", "--target", tmp_path / "site", *options, source)
    call("env", f"CUDA_HOME={tmp_path}", f"PYTHONUSERBASE={tmp_path}/user", "CFLAGS=-O0", *pip)
    return subprocess.run(
        [sys.executable, "-c", USE],
        cwd=tmp_path,
        env=environment(PYTHONPATH=tmp_path / "site", CUDA_VISIBLE_DEVICES=0),
        capture_output=True,
        text=True,
        check=True,
    )


@pytest.fixture(scope="module")
def offline(tmp_path_factory):
    """pip's options on a machine that has only the one wheel that every build needs."""
    wheels = tmp_path_factory.mktemp("wheels")
    call(sys.executable, "-m", "pip", "download", "--dest", wheels, "setuptools")
    return "--no-index", "--find-links", wheels


def test_pip_takes_cuda_h_from_nvidias_wheel(tmp_path):
    used = install_and_use(tmp_path)
    assert int(used.stdout) // 1000 == 12
    assert not used.stderr


def test_offline_it_takes_cuda_h_from_a_wheel_that_is_installed(tmp_path, offline):
    packages = sysconfig.get_path("purelib", "posix_user", {"userbase": tmp_path / "user"})
    call(sys.executable, "-m", "pip", "install", "--target", packages, "nvidia-cuda-runtime-cu12")
    assert int(install_and_use(tmp_path, *offline).stdout) // 1000 == 12


def test_offline_without_cuda_h_it_saves_and_warns_those_with_a_gpu(tmp_path, offline):
    used = install_and_use(tmp_path, *offline)
    assert used.stdout == "0\n"
    assert "built without cuda.h" in used.stderr
    assert (tmp_path / "run/step-000000001/model").exists()


@pytest.mark.parametrize(
    ("variables", "fix"), [({"CC": "no-such-cc"}, "install gcc"), ({}, "install python3-dev")]
)
def test_a_build_that_lacks_a_tool_ends_by_naming_it(tmp_path, variables, fix):
    without_headers = f"""
import runpy, setuptools, distutils.sysconfig
distutils.sysconfig.get_python_inc = lambda *_, **__: {str(tmp_path)!r}
runpy.run_path("setup.py")
"""
    done = subprocess.run(
        [sys.executable, "-c", without_headers, "build_ext"],
        cwd=copy_source(tmp_path / "source"),
        env=environment(**variables),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1
    assert fix in done.stderr.splitlines()[-1]
