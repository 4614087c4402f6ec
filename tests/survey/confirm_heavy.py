"""Confirms layouts against frameworks that are too heavy for every run of the tests. pytest
collects this file only when it is named; pick with -k those that are installed."""

import os
import subprocess
import sys
import threading

from saving import cut, trained


def test_orbax(autoresume, out):
    import numpy as np
    import orbax.checkpoint as ocp

    for prefix, stem in [(None, ""), ("model", "model_")]:
        release = threading.Event()
        stalled = ocp.JsonCheckpointHandler()
        stalled.finalize = lambda directory, release=release: release.wait(60)
        folder = out / str(prefix)
        options = ocp.CheckpointManagerOptions(step_prefix=prefix)
        with ocp.CheckpointManager(folder, options=options) as manager:
            for step in (9, 10):
                manager.save(step, args=ocp.args.StandardSave({"w": np.ones(4)}))
        assert autoresume.latest() == f"{prefix}/{stem}10"
        with ocp.AsyncCheckpointer(stalled) as saver:
            saver.save(folder / f"{stem}11", args=ocp.args.JsonSave({"step": 11}))
            while not list(folder.glob("*-tmp*")) and not release.wait(0.01):
                saver.check_for_errors()
            try:
                assert autoresume.latest() == f"{prefix}/{stem}10"
                assert "temporary name" in autoresume.notes()
            finally:
                release.set()
        assert autoresume.latest() == f"{prefix}/{stem}11"


def test_timm(autoresume, out):
    from timm.utils import CheckpointSaver

    saver = CheckpointSaver(*trained(), checkpoint_dir=str(out), recovery_dir=str(out))
    for epoch in range(11):
        saver.save_checkpoint(epoch, metric=epoch)
    assert autoresume.latest() in ("last.pth.tar", "checkpoint-10.pth.tar")
    assert "compete" not in autoresume.notes()
    cut(out / "last.pth.tar")
    cut(out / "checkpoint-10.pth.tar")
    assert autoresume.latest() == "checkpoint-9.pth.tar"


DEEPSPEED = """
import sys, deepspeed, torch
torch.distributed.init_process_group("gloo", f"file://{sys.argv[2]}", rank=0, world_size=1)
model = torch.nn.Linear(4, 4)
engine, *_ = deepspeed.initialize(
    model=model,
    optimizer=torch.optim.Adam(model.parameters()),
    config={"train_batch_size": 1, "zero_optimization": {"stage": 1}},
)
for step in range(1, 12):
    engine.backward(engine(torch.ones(1, 4)).sum())
    engine.step()
    if step >= 9:
        engine.save_checkpoint(sys.argv[1], save_latest=step < 11)
"""


def test_deepspeed(autoresume, out, tmp_path):
    ranks = {"RANK": "0", "LOCAL_RANK": "0", "WORLD_SIZE": "1", "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run(
        [sys.executable, "-c", DEEPSPEED, out, tmp_path / "rendezvous"],
        env={**os.environ, **ranks, "DS_ACCELERATOR": "cpu"},
        check=True,
    )
    assert autoresume.latest() == "global_step10"
    assert "global_step11: the file latest beside it still says global_step10" in autoresume.notes()
    cut(next(out.glob("global_step10/*optim_states.pt")))
    assert autoresume.latest() == "global_step9"
