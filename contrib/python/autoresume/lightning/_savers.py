"""Keeps each ModelCheckpoint's best models across attempts.

It forgets them when its folder changes, as a date in `dirpath` or a logger's next version does.
"""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from fsspec.core import url_to_fs  # type: ignore[import-untyped, unused-ignore]

from .._extras import warn
from .._trainers import job_id

_KEY = "autoresume"
_PATHS = ("best_model_path", "kth_best_model_path", "last_model_path")


def note(trainer: Any, checkpoint: dict[str, Any], run_dir: Path) -> None:
    for saver in trainer.checkpoint_callbacks:
        # It makes its folder only for its first model, and a resume would take that for lost.
        if trainer.is_global_zero and getattr(saver, "save_top_k", 0):
            with suppress(OSError):
                saver._fs.makedirs(saver.dirpath, exist_ok=True)
    checkpoint[_KEY] = {
        "job": job_id(),
        "run_dir": os.path.realpath(run_dir),
        "last_saved": {
            one.state_key: str(getattr(one, "_last_checkpoint_saved", ""))
            for one in trainer.checkpoint_callbacks
        },
    }


def carry_on(trainer: Any, checkpoint: dict[str, Any], run_dir: Path, unplaced: list[Any]) -> None:
    """Before the callbacks load their states. `unplaced` are those that were given no folder."""
    noted, here = checkpoint.get(_KEY, {}), os.path.realpath(run_dir)
    # A copy of a run must not rotate the original's files.
    same_run = noted.get("run_dir", here) == here
    same_job = noted.get("job", job_id()) == job_id()  # another may be meant to write elsewhere
    for saver in trainer.checkpoint_callbacks:
        state = checkpoint["callbacks"].get(saver.state_key, {})
        if "best_k_models" not in state:
            continue
        last_saved = noted.get("last_saved", {}).get(saver.state_key, "")
        before = state["dirpath"]
        if before and before != saver.dirpath:
            if same_run and (saver in unplaced or (same_job and _exists(trainer, before))):
                _go_back(trainer, saver, before)
            else:
                _follow(trainer, saver, state)
                last_saved = _find(trainer, last_saved, before, saver.dirpath)
        saver._last_checkpoint_saved = last_saved


def _exists(trainer: Any, path: str) -> bool:
    """As rank 0 sees it, since that writes the files."""
    files, name = url_to_fs(str(path))
    return bool(trainer.strategy.broadcast(trainer.is_global_zero and files.exists(name)))


def _go_back(trainer: Any, saver: Any, folder: str) -> None:
    if trainer.is_global_zero:
        warn(
            f"ModelCheckpoint goes on in {folder}, with this run's best models, not {saver.dirpath}"
        )
    saver.dirpath, saver._fs = folder, url_to_fs(str(folder))[0]


def _find(trainer: Any, path: str, before: str, now: str) -> str:
    """Where a file is after its folder was moved, copied or lost; empty if it is nowhere."""
    places = [os.path.join(now, os.path.relpath(path, before)), path] if path else []
    return next((place for place in places if _exists(trainer, place)), "")


def _follow(trainer: Any, saver: Any, state: dict[str, Any]) -> None:
    """Stays in the new folder. ModelCheckpoint deletes nothing outside that."""
    before, state["dirpath"] = state["dirpath"], saver.dirpath
    paths = dict.fromkeys([*state["best_k_models"], *(state[name] for name in _PATHS)])
    found = {path: _find(trainer, path, before, saver.dirpath) for path in paths}
    scores = {found[path]: score for path, score in state["best_k_models"].items() if found[path]}
    state.update({name: found[state[name]] for name in _PATHS}, best_k_models=scores)
    if not state["best_model_path"]:
        best = (min if saver.mode == "min" else max)(scores, key=scores.__getitem__, default="")
        state.update(best_model_path=best, best_model_score=scores.get(best))
