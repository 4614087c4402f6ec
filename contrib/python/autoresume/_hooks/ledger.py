"""The list of a folder's training calls, by which each finds its own run again. Rank 0 keeps it."""

from __future__ import annotations

import errno
import fcntl
import json
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from _autoresume_hook import say

from .._native import Error
from .._trainers import job_id
from .traits import FOLDER, LENGTH, SETTINGS, Traits

CALLS_MAX = 200  # a job may have 255 runs and stages
FULL = f"the folder has {CALLS_MAX} trainings already"
_PROCESS = secrets.token_hex(8)


class DoubtError(Error):
    """The call may be an interrupted one under another name. Both guesses could cost the run."""


@dataclass
class Entry:
    number: int
    digests: dict[str, str]
    dir: str  # what it attaches with, from the job's folder
    since: float  # the script's own checkpoints in its output folder are this call's, if newer
    inherits: bool  # the job's folder had checkpoints before it had a ledger
    state: str = "open"  # or "left", by an exception or for another call; or "finished"
    job: str | None = None  # these four tell who took it last
    attempt: str | None = None
    process: str = ""
    taken: float = 0
    run: str = ""  # the folder that it got
    followed: bool = False  # the script has gone on to a later call
    result: Any = None


def job_folder() -> Path:
    return Path(os.environ["AUTORESUME_CKPT_DIR"])


def is_inside(folder: str) -> bool:
    return Path(folder).resolve().is_relative_to(job_folder().resolve())


def path() -> Path:
    """--ckpt-from=none changes the id."""
    return job_folder() / ".autoresume" / f"calls-{os.environ.get('AUTORESUME_RUN_ID', '')}.json"


@cache
def _locks(ledger: Path) -> int:
    """Byte 0 guards the ledger, and byte N is held during call N. Closing would drop them all."""
    ledger.parent.mkdir(exist_ok=True)
    return os.open(ledger.with_suffix(".lock"), os.O_RDWR | os.O_CREAT, 0o666)


def _hold(entry: Entry) -> bool:
    try:
        fcntl.lockf(_locks(path()), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, entry.number)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EAGAIN):
            raise
        return False
    return True


def release(number: int) -> None:
    fcntl.lockf(_locks(path()), fcntl.LOCK_UN, 1, number)


def _is_idle(entry: Entry) -> bool:
    if idle := _hold(entry):
        release(entry.number)
    return idle


@contextmanager
def _entries() -> Iterator[list[Entry]]:
    ledger = path()
    fcntl.lockf(_locks(ledger), fcntl.LOCK_EX, 1, 0)
    try:
        calls = json.loads(ledger.read_text())["calls"] if ledger.exists() else []
        entries = [Entry(**{key.name: one[key.name] for key in fields(Entry)}) for one in calls]
        yield entries
        with ledger.with_suffix(".tmp").open("w") as draft:
            json.dump({"version": 1, "calls": list(map(asdict, entries))}, draft, default=float)
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, ledger)
    finally:
        release(0)


def update(number: int, **changes: Any) -> None:
    with _entries() as entries:
        vars(entries[number - 1]).update(changes)


def take(traits: Traits) -> Entry:
    """The call's entry, old or new, which is this process's until `release`."""
    with _entries() as entries:
        free = _free(entries)
        entry = _find(traits, free, len(entries)) or _add(traits, free, entries)
        beside = (one for one in entries if one.digests[FOLDER] == entry.digests[FOLDER])
        if entry.taken and any(one.taken > entry.taken for one in beside):
            entry.since = time.time()
        if entry.state != "finished":
            entry.state, entry.taken = "open", time.time()
        entry.job, entry.attempt = _now()
        entry.process, entry.digests = _PROCESS, traits.digests
        _hold(entry)
        return entry


def _now() -> tuple[str | None, str | None]:
    return job_id(), os.environ.get("AUTORESUME_ATTEMPT")


def _free(entries: list[Entry]) -> list[Entry]:
    """Those that this attempt has not been through. A process that failed may be started again."""
    idle = [one for one in entries if one.state == "finished" or _is_idle(one)]
    unfinished = [one for one in idle if one.state != "finished"]
    failed = {one.process for one in unfinished} - {_PROCESS}
    return [
        one
        for one in idle
        if (one.job, one.attempt) != _now() or one in unfinished or one.process in failed
    ]


def _differences(traits: Traits, entry: Entry) -> list[str]:
    return [name for name, one in traits.digests.items() if entry.digests.get(name, one) != one]


def _latest(entry: Entry) -> Path:
    return job_folder() / entry.run / "latest"


def _interrupted(free: list[Entry]) -> list[Entry]:
    earlier = (one for one in free if (one.job, one.attempt) != _now())
    return [one for one in earlier if one.state == "open" and one.run and _latest(one).exists()]


def _find(traits: Traits, free: list[Entry], count: int) -> Entry | None:
    allowed: list[list[str]] = [[]]
    # A script comes to no new call before its interrupted one, so a folder's new name is made up.
    if any(one.job == job_id() for one in _interrupted(free)):
        allowed.append([FOLDER])
    if count == 1 and free and free[0].job != job_id():  # it was submitted to train on
        allowed.append([LENGTH])
    return next((one for may in allowed for one in free if _differences(traits, one) == may), None)


def _add(traits: Traits, free: list[Entry], entries: list[Entry]) -> Entry:
    if len(entries) >= CALLS_MAX:
        raise Error(FULL)
    for other in _interrupted(free):
        _pass_over(other, _differences(traits, other), entries)
    for other in entries:
        other.followed |= other.state == "finished" and (other.job, other.attempt) == _now()
    inherits = entries[0].inherits if entries else bool(os.environ.get("AUTORESUME_CHECKPOINT"))
    shared = traits.shares_folder or any(
        one.digests[FOLDER] == traits.digests[FOLDER] for one in entries
    )
    since = 0 if inherits and is_inside(traits.folder) and not shared else time.time()
    number = len(entries) + 1
    # Checkpoints that are there before the first call are another program's.
    name = f"training-{number}" if entries or (job_folder() / "latest").exists() else ""
    entries.append(Entry(number, traits.digests, name, since, inherits))
    return entries[-1]


def _pass_over(other: Entry, differences: list[str], entries: list[Entry]) -> None:
    what = (
        f"this training differs in its {', '.join(differences)} from the one that was "
        f"interrupted in {_latest(other).parent}"
    )
    go_on = f"submit it with a new --ckpt-dir and --ckpt-from={_latest(other).resolve()}"
    is_search = any(one.state == "finished" for one in entries)
    if SETTINGS not in differences or (other.job == job_id() and not is_search):
        raise DoubtError(
            f"{what}, so we cannot tell whether they are one. If they are, keep that the same at "
            f"each start, and {go_on}. If not, give this one a --ckpt-dir of its own"
        )
    say(f"{what}, so it gets a run of its own; to go on from that one, {go_on}")
    other.state = "left"
