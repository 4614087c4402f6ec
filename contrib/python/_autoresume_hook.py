"""Wraps the frameworks' training calls as they are imported. autoresume-hook.pth runs it in a job.

Every Python program of a job starts with this, so it stands outside the package and imports
nothing: the package and its native library are loaded by the first training call.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A module, what to wrap in it, and the function in autoresume._hooks that stands around that.
_TARGETS = {
    "transformers.trainer": ("Trainer.train", "transformers.train"),
    "transformers.trainer_utils": ("get_last_checkpoint", "listing.get_last_checkpoint"),
    "lightning.pytorch.trainer.trainer": ("Trainer.fit", "lightning.fit"),
    "pytorch_lightning.trainer.trainer": ("Trainer.fit", "lightning.fit"),
    "keras.src.models.model": ("Model.fit", "keras.fit"),
}
_said: "set[str]" = set()


def install() -> None:
    if os.environ.get("AUTORESUME_HOOKS") != "off" and _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def say(text: str) -> None:
    """Once, and past `logging`, which a script may have silenced or given a prefix."""
    if text not in _said and sys.stderr:
        _said.add(text)
        sys.stderr.write(f"autoresume: {text}\n")
        sys.stderr.flush()


def step_back(why: str) -> None:
    ranks = (os.environ.get(name) for name in ("RANK", "LOCAL_RANK", "SLURM_PROCID"))
    if next(filter(None, ranks), "0") == "0":
        say(f"this training runs without our callback: {why}")


class _Finder:
    """Finds nothing itself, and leaves each module the loader that it would have had."""

    @staticmethod
    def find_spec(name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in _TARGETS:
            return None
        later = sys.meta_path[sys.meta_path.index(_Finder) + 1 :]
        specs = (one.find_spec(name, path, target) for one in later if hasattr(one, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: "Any") -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        target, hook = _TARGETS[module.__spec__.name]
        kind, _, name = target.rpartition(".")
        owner = getattr(module, kind, None) if kind else module
        if hasattr(owner, name):
            setattr(owner, name, _wrap(getattr(owner, name), hook))


def _wrap(original: "Any", hook: str) -> "Any":
    import functools

    @functools.wraps(original)
    def call(*args: "Any", **kwargs: "Any") -> "Any":
        around = _load(hook)
        return around(original, *args, **kwargs) if around else original(*args, **kwargs)

    return call


def _load(hook: str) -> "Any":
    setting = os.environ.get("AUTORESUME_HOOKS") or "on"
    if setting not in ("on", "off"):
        step_back(f"AUTORESUME_HOOKS={setting} is neither on nor off; write one of those")
    if setting != "on" or not os.environ.get("AUTORESUME_CKPT_DIR"):
        return None
    module, _, name = hook.partition(".")
    try:
        return getattr(__import__(f"autoresume._hooks.{module}", fromlist=[name]), name)
    except Exception as error:
        step_back(f"it cannot be imported ({type(error).__name__}: {error})")
        return None
