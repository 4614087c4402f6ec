"""One Weights & Biases run and one TensorBoard curve for all attempts of a job."""

from __future__ import annotations

import json
import operator
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex

from ._attach import _Process
from ._extras import needs

if TYPE_CHECKING:
    from torch.utils.tensorboard.writer import SummaryWriter

__all__ = ["continue_wandb", "run_id", "summary_writer"]

# W&B refuses either of these together with `resume`.
_WANDB_BRANCHES = ("WANDB_RESUME_FROM", "WANDB_FORK_FROM")
_given: set[str] = set()  # the ids that we have given to W&B, which the next run's may replace


def run_id() -> str | None:
    """The id that all attempts of the run share, or None outside a job.

    It is the attached run's, which may be one of several in the job, and before that the job's.
    """
    jobs = os.environ.get("AUTORESUME_RUN_ID") or None
    run = _Process.run
    if jobs and run and run._attached:
        with suppress(FileNotFoundError):  # only a coordinator writes it
            return str(json.loads((run.dir / ".autoresume/run.json").read_bytes())["run_id"])
    return jobs


def continue_wandb() -> None:
    """Makes the next `wandb.init()` continue the run of the attempt before, whoever calls it.

    It sets only defaults, so an id of the user's wins. Outside a job it does nothing.
    """
    ours = run_id()
    if ours is None or any(os.environ.get(name) for name in _WANDB_BRANCHES):
        return
    for setting, value in {"run_id": ours, "resume": "allow"}.items():
        variable = f"WANDB_{setting.upper()}"
        if (os.environ.get(variable) or None) not in {None, *_given}:
            continue
        session = _wandb_session()
        if session and getattr(session.settings, setting) in {None, *_given}:
            setattr(session.settings, setting, value)
        if not session or os.environ.get(variable):
            os.environ[variable] = value
    _given.add(ours)


def _wandb_session() -> Any:
    """W&B reads its variables once, as early as `wandb.login()`, and ignores later changes."""
    session = getattr(sys.modules.get("wandb.sdk.wandb_setup"), "_singleton", None)
    return session if getattr(session, "_settings", None) is not None else None


def summary_writer(
    root: str | os.PathLike[str], step: SupportsIndex, **options: Any
) -> SummaryWriter:
    """PyTorch's SummaryWriter on `root/RUN_ID`, for an attempt that starts after `step` updates.

    TensorBoard then hides what an earlier attempt logged past that step and did not save.
    """
    done = operator.index(step)
    if done < 0:
        raise ValueError(f"step {done} is negative; give the step that this attempt resumes from")
    with needs("tensorboard", "torch", "tensorboard"):
        from torch.utils.tensorboard.writer import SummaryWriter
    # Also on the first attempt, since TensorBoard ignores the first such mark in a folder.
    options.setdefault("purge_step", done + 1 if done else 0)
    make: Any = SummaryWriter
    writer: SummaryWriter = make(os.fspath(Path(root) / (run_id() or "local")), **options)
    return writer
