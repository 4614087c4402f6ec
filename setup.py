"""Builds the Python extension from the client library's own sources."""

import re
from glob import glob
from pathlib import Path

from setuptools import Extension, setup

SOURCES = [
    "contrib/python/*.c",
    "lib/client/*.c",
    "lib/protocol/*.c",
    "lib/store/base/*.c",
    "lib/store/solo*.c",
    "lib/util/*.c",
]


def read_version() -> str:
    text = Path("configure.ac").read_text(encoding="utf-8")
    found = re.search(r"^AC_INIT\(\[autoresume\], *\[([^]]+)\]", text, re.MULTILINE)
    if not found:
        raise SystemExit("configure.ac has no AC_INIT([autoresume], [VERSION]) line")
    return found[1]


VERSION = read_version()

setup(
    version=VERSION,
    ext_modules=[
        Extension(
            "autoresume._native",
            sources=sorted(path for pattern in SOURCES for path in glob(pattern)),
            depends=["configure.ac", *sorted(glob("lib/**/*.h", recursive=True))],
            include_dirs=["lib", "lib/client"],
            define_macros=[
                ("_GNU_SOURCE", None),
                ("_FILE_OFFSET_BITS", "64"),
                ("PACKAGE_VERSION", f'"{VERSION}"'),
            ],
            extra_compile_args=["-std=c11", "-fvisibility=hidden", "-fstack-protector-strong"],
            py_limited_api=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp39"}},
)
