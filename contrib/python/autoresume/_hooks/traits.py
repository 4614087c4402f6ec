"""What tells one training call from another, and stays the same from attempt to attempt.

Counting the calls would not do, since a script may skip those that are done.
"""

from __future__ import annotations

import ast
import enum
import glob
import hashlib
import linecache
import numbers
import os
import re
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from types import FrameType
from typing import Any

FOLDER, LENGTH, SETTINGS = "output folder", "length", "model or settings"
OPTIMIZER, SIZE, ROWS, RANKS = "optimizer", "data's length", "data's rows", "ranks"

_YEAR = r"20(?:2[5-9]|[3-9]\d)"
_TIME = r"[-_./ T]{0,2}\d\d[-_:.h]?\d\d(?:[-_:.m]?\d\d(?:[-_.]\d{3,6})?)?"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_STAMP = re.compile(
    rf"(?<!\d)(?:(?:{_YEAR}[-_./]?[01]\d[-_./]?[0-3]\d|\d\d[-_.]\d\d[-_.]{_YEAR})(?:{_TIME})?"
    rf"|{_MONTH}\d\d{_TIME}|\d\d[-:]\d\d[-:]\d\d|1[7-9]\d{{8}}(?:\.?\d+)?|(?<=version_)\d+"
    r"|(?<=/tmp)\.?\w{8,10})(?!\d)"
)
# Options and variables that say where to resume, where the process runs, or for how long.
_PASSING = re.compile(
    r"resum|restart|continue|ckpt_path|(last|latest)_(ckpt|checkpoint)|overwrite|initial_epoch"
    r"|^(slurm|cuda|nccl|master|torchelastic|wandb)_|(^|[._])(port|rank|host|hostname|url|token)$"
    r"|(^|[._])((max_|n_|num_|num_train_)?epochs|max_steps)$|^(path|pwd|tmpdir|world_size)$"
)
# Those that say on how much it runs, which a range of nodes changes between attempts.
_COUNTING = re.compile(
    r"(^|[._])((n|n_|num_)?(nodes|gpus|devices|procs?|processes|machines|tasks|ranks|replicas)"
    r"(_per_node)?|world_size)$"
)
ANY_RANKS = " on any ranks"  # ends the name of a digest that leaves them out
_STANDARD = os.path.dirname(os.__file__)


@dataclass(frozen=True)
class Traits:
    digests: dict[str, str]  # no values, since a command line may hold a secret
    folder: str
    shares_folder: bool  # with the other rounds of a loop, for all that we can see


def describe(folder: str, length: Any, settings: Any, names: Any, **more: Any) -> Traits:
    """`settings` make it another training if they differ; `names` may be made up at each start."""
    frames = _callers()
    rounds = plain([value for frame in frames for value in _rounds(frame)])
    variables = plain({name: os.environ[name] for one in frames for name in _variables(one)})
    folder = os.path.abspath(folder)
    found = {
        FOLDER: os.path.relpath(folder, os.environ["AUTORESUME_CKPT_DIR"]),
        LENGTH: length,
        SETTINGS: settings,
        "seed or names": names,
        "command line": sys.argv,
        "loop variables": rounds,
        "environment": variables,
        **{f"${name}": value for name, value in variables.items()},  # for the message
        **more,
    }
    last_parts = "/".join(folder.split("/")[-2:])
    named = any(str(one) in last_parts for one in rounds if one is not None)
    return Traits(_digests(found), folder, bool(rounds) and not named)


def _digests(found: dict[str, Any]) -> dict[str, str]:
    digests = {}
    for name, value in found.items():
        if value is None:
            continue
        whole, uncounted = plain(value), plain(value, counts=False)
        if name.startswith("$") and _is_passing(name[1:], counts=False):
            uncounted = None
        digests[name] = _digest(whole)
        if uncounted != whole:
            digests[name + ANY_RANKS] = _digest(uncounted)
    return digests


def _digest(value: Any) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def plain(value: Any, depth: int = 5, *, counts: bool = True) -> Any:
    """Its numbers and words, less those that change with each start. Anything else is None."""
    if isinstance(value, enum.Enum):
        value = value.value
    if isinstance(value, (str, os.PathLike)):
        return _masked(os.fsdecode(value))
    if isinstance(value, numbers.Real):
        return _masked(str(value))
    if type(value).__name__ == "ndarray" and value.dtype.kind in "iu":  # a fold's rows
        return hashlib.sha256(value.tobytes()).hexdigest()
    if depth and isinstance(value, Mapping):
        keys = sorted((key for key in value if not _is_passing(str(key), counts=counts)), key=str)
        return {str(key): plain(_item(value, key), depth - 1, counts=counts) for key in keys}
    if depth and isinstance(value, Sequence) and not isinstance(value, (bytes, range)):
        return [plain(one, depth - 1, counts=counts) for one in _lasting(value, counts=counts)]
    return None


def by_kind(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Parts a flat configuration into settings and names."""
    settings = {
        key: value
        for key in values
        if isinstance(value := _item(values, key), numbers.Real) and "seed" not in str(key)
    }
    return settings, {key: _item(values, key) for key in values if key not in settings}


def optimizer(value: Any) -> Any:
    """Its kind and first settings, if it is one of PyTorch's, its class or a partial."""
    kind = value.func if isinstance(value, partial) else value
    kind = kind if isinstance(kind, type) else type(kind)
    if not any(base.__name__ == "Optimizer" for base in kind.__mro__):
        return None
    return kind.__name__, getattr(value, "keywords", None) or getattr(value, "defaults", None)


def alike(folder: str) -> list[str]:
    """The folders that differ from it only by a date, a job id or a logger's version."""
    return sorted(filter(os.path.isdir, glob.glob(_without_stamps(glob.escape(folder)))))


def _item(values: Mapping[Any, Any], key: Any) -> Any:
    try:
        return values[key]
    except Exception:  # OmegaConf resolves a value as it is read
        return None


def _masked(text: str) -> str:
    return _without_stamps(text.replace(os.environ["AUTORESUME_CKPT_DIR"], "DIR"))


def _without_stamps(text: str) -> str:
    text = _STAMP.sub(lambda stamp: re.sub("[^/]+", "*", stamp[0]), text)
    for name in ("AUTORESUME_JOB", "SLURM_JOB_ID"):
        job = os.environ.get(name, "")
        if len(job) > len("999"):  # smaller numbers are more often seeds
            text = re.sub(rf"(?<![\d.]){re.escape(job)}(?!\d)", "*", text)
    return text


def _is_passing(name: str, *, counts: bool) -> bool:
    name = name.lower().lstrip("-+").replace("-", "_")
    if not counts and _COUNTING.search(name):
        return True
    return bool(_PASSING.search(name)) and not name.endswith("lora_rank")


def _lasting(words: Sequence[Any], *, counts: bool) -> Iterator[Any]:
    """A list may be a command line. It then loses the passing options, with their values."""
    offered = os.environ.get("AUTORESUME_CHECKPOINT")
    texts = [one if isinstance(one, str) else "" for one in words]
    is_value = False
    for word, text, following in zip(words, texts, [*texts[1:], ""]):
        name, equals, value = text.partition("=")
        is_option, takes_value = text.startswith("-"), text.startswith("-") and not equals
        passing = (is_option or bool(equals)) and _is_passing(name, counts=counts)
        passing |= offered in (text, value, takes_value and following) if offered else False
        if not (passing or (is_value and not is_option)):
            yield word
        is_value = passing and takes_value


def _is_installed(path: str) -> bool:
    return "-packages/" in path


def _callers() -> list[FrameType]:
    """The frames above the training call, less those of the standard library."""
    frames: list[FrameType] = []
    for frame, _ in traceback.walk_stack(sys._getframe()):
        path = frame.f_code.co_filename
        if frame.f_globals.get("__name__") in ("_autoresume_hook", __name__):
            frames.clear()
        elif _is_installed(path) or not path.startswith(_STANDARD):
            frames.append(frame)
    return frames


@cache
def _nodes(path: str) -> list[ast.AST]:
    try:
        tree = ast.parse("".join(linecache.getlines(path)))
    except (SyntaxError, ValueError):
        return []
    return [one for one in ast.walk(tree) if isinstance(one, (ast.For, ast.Constant))]


def _rounds(frame: FrameType) -> Iterator[Any]:
    """The variables of the `for` loops that the frame is in, and an Optuna trial's choices."""
    variables = frame.f_locals
    for node in _nodes(frame.f_code.co_filename):
        if not isinstance(node, ast.For):
            continue
        if node.body[0].lineno <= frame.f_lineno <= (node.end_lineno or 0):
            names = (one.id for one in ast.walk(node.target) if isinstance(one, ast.Name))
            yield from (variables[name] for name in names if name in variables)
    for value in list(variables.values()):
        if type(value).__name__ == "Trial" and type(value).__module__.startswith("optuna"):
            yield value.params


def _variables(frame: FrameType) -> Iterator[str]:
    """Those that the script names, as it must for `SEED=2 python train.py`."""
    path = frame.f_code.co_filename
    for node in () if _is_installed(path) else _nodes(path):
        name = node.value if isinstance(node, ast.Constant) else None
        if isinstance(name, str) and name.isidentifier() and name in os.environ:
            yield name
