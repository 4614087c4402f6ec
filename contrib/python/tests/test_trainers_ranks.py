"""Lightning and the Hugging Face Trainer on two ranks, resumed from every step.

Run as a program, this file is one of the ranks.
"""

import sys
from pathlib import Path

import pytest
from support import finish

pytestmark = pytest.mark.long


def test_two_ranks_resume_exactly_from_any_step(start):
    pytest.importorskip("lightning")
    pytest.importorskip("transformers")
    variables = {"WORLD_SIZE": 2, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": 1}
    variables |= {"HF_HUB_DISABLE_PROGRESS_BARS": 1}
    variables |= {"LOCAL_WORLD_SIZE": 2, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": 1}
    ranks = [start(sys.executable, __file__, RANK=n, LOCAL_RANK=n, **variables) for n in (0, 1)]
    for rank in ranks:
        assert "all exact" in finish(rank)


def be_a_rank():
    import logging
    import os
    import warnings

    import autoresume
    import lightning_runs
    import torch.distributed as dist
    import transformers_runs
    from lightning.pytorch.plugins.environments import TorchElasticEnvironment
    from torchdata.stateful_dataloader import StatefulDataLoader

    # Or a full pipe would stop the rank that is read second.
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    here, rank = Path.cwd(), int(os.environ["RANK"])
    dist.init_process_group("gloo", f"file://{here}/meet", rank=rank, world_size=2)

    def stateful():
        return StatefulDataLoader(lightning_runs.Numbers(noisy=True), 2, shuffle=True)

    ddp = {"strategy": "ddp", "devices": 2, "plugins": [TorchElasticEnvironment()]}
    lightning_runs.assert_exact(here / "plain", **ddp)
    lightning_runs.assert_exact(here / "stateful", loader=stateful, **ddp)

    autoresume.Run.should_checkpoint = lambda *_: True
    transformers_runs.assert_exact(here / "trainer", eval_strategy="epoch", ddp_backend="gloo")
    dist.destroy_process_group()
    print("all exact")


if __name__ == "__main__":
    be_a_rank()
