"""Tells a failure of the storage from a mistake of the program."""

from __future__ import annotations

import errno
import re
import traceback

_REASON_MAX = 400

_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE, errno.EFBIG)
_MARK = "the storage refused a write"
# Only the text survives in the errors of safetensors and Orbax, and on the way to another rank.
_CAUSE = re.compile(
    "No space left on device|Disk quota exceeded|Input/output error|Stale file handle"
    f"|File too large|check that there is free space|{_MARK}"
)
# torch.save and numpy.save do not say why a write fell short.
_SHORT_WRITE = re.compile(
    r"basic_ios::clear|PytorchStreamWriter failed writing|inline_container.*unexpected pos"
    r"|^\d+ requested and \d+ written"
)


def is_storage_failure(error: BaseException) -> bool:
    if isinstance(failures := getattr(error, "failures", None), dict):  # of PyTorch's ranks
        return all(is_storage_failure(one) for one, _ in failures.values())
    if not isinstance(error, Exception):
        return False
    if isinstance(error, OSError) and error.errno in _ERRNOS:
        return True
    text = "".join(one for one in error.args if isinstance(one, str))
    if _SHORT_WRITE.search(text):
        # torch.save also raises this as it closes a file whose writing something has cut short.
        cut_by = error.__context__ if "unexpected pos" in text else None
        return cut_by is None or is_storage_failure(cut_by)
    return bool(_CAUSE.search(text) or (error.__cause__ and is_storage_failure(error.__cause__)))


def describe(error: BaseException) -> str:
    """One line for the log and the other ranks, who can tell a storage failure by it."""
    text = "".join(traceback.format_exception_only(type(error), error))
    text = " ".join(text.replace("\0", " ").split()).encode("utf-8", "backslashreplace").decode()
    if len(text) > _REASON_MAX:  # PyTorch's text is a whole traceback, with the cause at its end
        text = f"{text[: _REASON_MAX // 2]} ... {text[-_REASON_MAX // 2 :]}"
    return f"{_MARK}: {text}" if is_storage_failure(error) and not _CAUSE.search(text) else text
