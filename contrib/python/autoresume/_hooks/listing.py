"""Hides our files from the check that Hugging Face's example scripts begin with.

They refuse an output_dir that holds no checkpoint and is not empty, as --ckpt-dir never is.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Any

_OURS = re.compile(r"\.autoresume.*|latest|STOP|step-\d{9,}|training-\d+")


def get_last_checkpoint(original: Callable[..., Any], folder: Any) -> Any:
    found = original(folder)
    if found is None and os.path.realpath(folder) == os.path.realpath(
        os.environ["AUTORESUME_CKPT_DIR"]
    ):
        _hide_from_next_listing(folder)
    return found


def _hide_from_next_listing(folder: Any) -> None:
    listdir: Any = os.listdir

    def listdir_once(path: Any = None) -> Any:
        if os.listdir is listdir_once:
            os.listdir = listdir
            if path == folder:
                return [name for name in listdir(path) if not _OURS.fullmatch(name)]
        return listdir(path)

    os.listdir = listdir_once
