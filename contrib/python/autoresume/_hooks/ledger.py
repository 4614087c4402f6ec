"""The list of a folder's training calls, by which each finds its own run again. Rank 0 keeps it."""

from __future__ import annotations

import errno
import fcntl
import json
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any

from _autoresume_hook import say

from .._fresh import fresh, fresh_glob
from .._native import Error
from .._trainers import job_id
from .traits import ANY_RANKS, FOLDER, LENGTH, OPTIMIZER, RANKS, ROWS, SETTINGS, SIZE, Traits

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
    outdated: bool = False  # a later job has trained anew what may have come before it
    replaces: bool = False  # the folder's only run so far, which it has outdated
    result: Any = None


@dataclass
class _Ledger:
    calls: list[Entry] = field(default_factory=list)  # since the script last ran to its end
    forgotten: int = 0  # the calls before that, whose folders keep their names
    completions: int = 0  # the job's count, as the last call found it
    last: int = 0  # that call's number


def job_folder() -> Path:
    return Path(os.environ["AUTORESUME_CKPT_DIR"])


def is_inside(folder: str) -> bool:
    return Path(folder).resolve().is_relative_to(job_folder().resolve())


def path() -> Path:
    """--ckpt-from=none changes the id."""
    return job_folder() / ".autoresume" / f"calls-{os.environ.get('AUTORESUME_RUN_ID', '')}.json"


def _noted(pattern: str, key: str) -> Any:
    """From a file of the coordinator's."""
    for file in fresh_glob(job_folder(), f".autoresume/{pattern}"):
        with suppress(OSError, ValueError):
            return json.loads(file.read_text()).get(key)
    return None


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


def _known(kind: Any, saved: dict[str, Any]) -> dict[str, Any]:
    return {key.name: saved[key.name] for key in fields(kind) if key.name in saved}


@contextmanager
def _opened() -> Iterator[_Ledger]:
    file = path()
    fcntl.lockf(_locks(file), fcntl.LOCK_EX, 1, 0)
    try:
        saved = json.loads(file.read_text()) if fresh(file).exists() else {}
        ledger = _Ledger(**_known(_Ledger, saved))
        ledger.calls = [Entry(**_known(Entry, one)) for one in saved.get("calls", [])]
        yield ledger
        with file.with_suffix(".tmp").open("w") as draft:
            json.dump({"version": 1, **asdict(ledger)}, draft, default=float)
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, file)
    finally:
        release(0)


def update(number: int, **changes: Any) -> None:
    with _opened() as ledger:
        vars(ledger.calls[number - 1]).update(changes)


def take(traits: Traits) -> Entry:
    """The call's entry, old or new, which is this process's until `release`."""
    with _opened() as ledger:
        _forget_if_complete(ledger)
        entries = ledger.calls
        free = _free(entries)
        entry = _find(traits, free, sum(not one.outdated for one in entries)) or _add(
            traits, free, ledger
        )
        ledger.last = entry.number
        runs = {one.run for one in entries}
        entry.replaces = bool(entry.dir) and entries[0].outdated and runs == {".", ""}
        beside = (one for one in entries if one.digests[FOLDER] == entry.digests[FOLDER])
        if entry.taken and any(one.taken > entry.taken for one in beside):
            entry.since = time.time()
        if entry.state != "finished":
            entry.state, entry.taken = "open", time.time()
        entry.job, entry.attempt = _now()
        entry.process, entry.digests = _PROCESS, traits.digests
        _hold(entry)
        return entry


def _forget_if_complete(ledger: _Ledger) -> None:
    """Once the script has run to its end, to submit it again is to ask for another training."""
    before, ledger.completions = ledger.completions, _noted("memory.json", "completions") or 0
    # A script also ends with 0 if a line follows a program that has crashed.
    has_crashed = ledger.last and ledger.calls[ledger.last - 1].state != "finished"
    if ledger.completions > before and ledger.calls and not has_crashed:
        say(
            f"an earlier job has run to its end in {job_folder()}, so this one trains anew, "
            "unless the script itself resumes; the earlier checkpoints stay"
        )
        ledger.forgotten += len(ledger.calls)
        ledger.calls = []


def _now() -> tuple[str | None, str | None]:
    return job_id(), os.environ.get("AUTORESUME_ATTEMPT")


def _free(entries: list[Entry]) -> list[Entry]:
    """Those that this attempt has not been through. A process that failed may be started again."""
    valid = (one for one in entries if not one.outdated)
    idle = [one for one in valid if one.state == "finished" or _is_idle(one)]
    unfinished = [one for one in idle if one.state != "finished"]
    failed = {one.process for one in unfinished} - {_PROCESS}
    return [
        one
        for one in idle
        if (one.job, one.attempt) != _now() or one in unfinished or one.process in failed
    ]


def _differences(traits: Traits, entry: Entry) -> list[str]:
    ours, theirs = traits.digests, entry.digests
    own = (name for name in ours if not name.endswith(ANY_RANKS))
    names = [name for name in own if theirs.get(name, ours[name]) != ours[name]]
    if RANKS not in names:
        return names
    # A script may give each rank its share of the data, and be told how many nodes it has.
    return [
        name
        for name in names
        if name not in (RANKS, SIZE, ROWS)
        and ours.get(name + ANY_RANKS, ours[name]) != theirs.get(name + ANY_RANKS, theirs[name])
    ]


def _latest(entry: Entry) -> Path:
    return fresh(job_folder() / entry.run / "latest")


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


def _add(traits: Traits, free: list[Entry], ledger: _Ledger) -> Entry:
    entries = ledger.calls
    if sum(not one.outdated for one in entries) >= CALLS_MAX:
        raise Error(FULL)
    # --ckpt-from is for the job's first call, and is offered in the job's own folder.
    is_given = _noted(f"jobs/{job_id()}@*.json", "start") and all(
        one.job != job_id() for one in entries
    )
    for other in () if is_given else _interrupted(free):
        _check_data(traits, other, free)
        _pass_over(other, _differences(traits, other), entries)
    for other in entries:
        other.followed |= other.state == "finished" and (other.job, other.attempt) == _now()
        other.outdated |= other.job != job_id()
    is_under_way = bool(os.environ.get("AUTORESUME_CHECKPOINT")) and not ledger.completions
    inherits = entries[0].inherits if entries else is_under_way
    shared = traits.shares_folder or any(
        one.digests[FOLDER] == traits.digests[FOLDER] for one in entries
    )
    since = 0 if inherits and is_inside(traits.folder) and not shared else time.time()
    number = len(entries) + 1
    # Checkpoints that are there before the first call are another training's.
    is_taken = entries or fresh(job_folder() / "latest").exists()
    name = f"training-{ledger.forgotten + number}" if is_taken and not is_given else ""
    entries.append(Entry(number, traits.digests, name, since, inherits))
    return entries[-1]


def _check_data(traits: Traits, interrupted: Entry, free: list[Entry]) -> None:
    """Also of the calls before the interrupted one, which has built on them."""
    # A new job may bring more data on purpose.
    unsure = {ROWS, SIZE} if interrupted.job == job_id() else {ROWS}
    for entry in free:
        differences = set(_differences(traits, entry))
        if differences and differences <= unsure:
            raise DoubtError(
                f"this training has other data than it had in {_latest(entry).parent}, so to go "
                "on could train on test rows. Seed the split, and start anew with "
                "--ckpt-from=none. If the data is meant to change, submit it with a new "
                f"--ckpt-dir and --ckpt-from={_latest(interrupted).resolve()}"
            )


def _pass_over(other: Entry, differences: list[str], entries: list[Entry]) -> None:
    what = (
        f"this training differs in its {', '.join(differences)} from the one that was "
        f"interrupted in {_latest(other).parent}"
    )
    go_on = f"submit it with a new --ckpt-dir and --ckpt-from={_latest(other).resolve()}"
    if other.job == job_id():  # only a search makes up its settings
        is_another = SETTINGS in differences and any(
            one.state == "finished" and not one.outdated for one in entries
        )
    else:
        is_another = bool({SETTINGS, OPTIMIZER, SIZE} & set(differences))
    if not is_another:
        raise DoubtError(
            f"{what}, so we cannot tell whether they are one. If they are, keep that the same at "
            f"each start, and {go_on}. If not, give this one a --ckpt-dir of its own"
        )
    say(f"{what}, so it gets a run of its own; to go on from that one, {go_on}")
    other.state = "left"
