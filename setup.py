"""Builds the Python extension from the client library's own sources."""

import os
import platform
import re
import shutil
import site
import sys
from collections.abc import Iterator
from glob import glob
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py
from setuptools.errors import CompileError

SOURCES = [
    "contrib/python/*.c",
    "lib/client/*.c",
    "lib/cuda/loaded.c",
    "lib/protocol/*.c",
    "lib/solo/*.c",
    "lib/store/base/*.c",
    "lib/util/*.c",
]
WITH_CUDA = ["lib/cuda/contexts.c", "lib/cuda/driver.c", "lib/cuda/each_context.c"]
WITHOUT_CUDA = ["lib/cuda/absent.c"]
HOOK = "contrib/python/autoresume-hook.pth"
OLDEST_CUDA = 11040
CUDA_WHEEL = "nvidia-cuda-runtime-cu12"  # NVIDIA's; only its cuda.h is used
CUDA_HOME = os.environ.get("CUDA_HOME")


def read_version() -> str:
    text = Path("configure.ac").read_text(encoding="utf-8")
    found = re.search(r"^AC_INIT\(\[autoresume\], *\[([^]]+)\]", text, re.MULTILINE)
    if not found:
        raise SystemExit("configure.ac has no AC_INIT([autoresume], [VERSION]) line")
    return found[1]


def cuda_headers() -> Iterator[Path]:
    """Where a cuda.h may be: a toolkit, or one of NVIDIA's wheels."""
    nvcc = shutil.which("nvcc")
    usual = [nvcc and Path(nvcc).resolve().parent.parent, "/usr/local/cuda", sys.prefix, "/usr"]
    for prefix in [CUDA_HOME] if CUDA_HOME else filter(None, usual):
        yield from Path(prefix).glob("include/cuda.h")
        yield from Path(prefix).glob("targets/*/include/cuda.h")
    # pip takes the environment's packages off sys.path, and PyTorch or JAX has put the wheel there.
    for packages in [*sys.path, *site.getsitepackages(), site.getusersitepackages()]:
        yield from sorted(Path(packages).glob("nvidia/*/include/cuda.h"))


def can_fetch_wheel() -> bool:
    """An unmet requirement fails the build, and installers do not pass on their options."""
    if platform.machine() not in ("x86_64", "aarch64") or platform.libc_ver()[0] != "glibc":
        return False
    for name in ("PIP_NO_INDEX", "UV_OFFLINE"):
        if os.environ.get(name, "").lower() in ("1", "true", "yes", "on"):
            return False
    try:
        installer = Path(f"/proc/{os.getppid()}/cmdline").read_bytes().split(b"\0")
    except OSError:
        return True
    return not {b"--no-index", b"--offline", b"--no-isolation"}.intersection(installer)


def find_cuda() -> dict[str, list[str]]:
    """The sources to add, their flags, and what pip is to fetch before it builds."""
    if CUDA_HOME == "none":
        return {"sources": WITHOUT_CUDA, "flags": [], "requires": []}
    for header in cuda_headers():
        found = re.search(rb"^#define CUDA_VERSION +(\d+)", header.read_bytes(), re.MULTILINE)
        if found and int(found[1]) >= OLDEST_CUDA:
            folder = str(header.parent)
            flags = [] if folder == "/usr/include" else ["-isystem", folder]
            return {"sources": WITH_CUDA, "flags": flags, "requires": []}
    # Packages are mostly installed on login nodes, which seldom have a toolkit at hand.
    requires = [CUDA_WHEEL] if can_fetch_wheel() else []
    return {"sources": WITHOUT_CUDA, "flags": [], "requires": requires}


class BuildExtension(build_ext):
    """Says what to install, which the compiler's own output buries."""

    def build_extensions(self) -> None:
        compiler = self.compiler.compiler_so[0]
        if not shutil.which(compiler):
            raise SystemExit(
                f"building autoresume needs a C compiler, and there is no {compiler}; "
                "install gcc, or set CC to the one that you have"
            )
        try:
            super().build_extensions()
        except CompileError:
            # Not checked beforehand, since CPATH or CFLAGS may lead to the headers too.
            if any(Path(folder, "Python.h").exists() for folder in self.include_dirs):
                raise
            raise SystemExit(
                "building autoresume needs Python's headers; install python3-dev (python3-devel "
                "on RHEL), or use a conda or uv Python, which has them"
            ) from None


class BuildPython(build_py):
    """Adds the .pth file, which works only at the top of site-packages."""

    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            self.copy_file(HOOK, str(Path(self.build_lib, Path(HOOK).name)))


VERSION = read_version()
CUDA = find_cuda()

setup(
    version=VERSION,
    setup_requires=CUDA["requires"],
    cmdclass={"build_ext": BuildExtension, "build_py": BuildPython},
    ext_modules=[
        Extension(
            "autoresume._native",
            sources=sorted(path for pattern in SOURCES + CUDA["sources"] for path in glob(pattern)),
            depends=["configure.ac", *sorted(glob("lib/**/*.h", recursive=True))],
            include_dirs=["lib", "lib/client"],
            define_macros=[
                ("_GNU_SOURCE", None),
                ("_FILE_OFFSET_BITS", "64"),
                ("PACKAGE_VERSION", f'"{VERSION}"'),
            ],
            extra_compile_args=[
                "-std=c11",
                "-fvisibility=hidden",
                "-fstack-protector-strong",
                *CUDA["flags"],
            ],
            libraries=["dl", "pthread"],
            py_limited_api=True,
        )
    ],
    options={
        "bdist_wheel": {"py_limited_api": "cp39"},
        "build_ext": {"force": True},  # an earlier build may have found no cuda.h
    },
)
