"""autoresume.trackers with the real W&B, offline, and TensorBoard's own reader."""

import json
import os
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import autoresume
import pytest
import wandb
from autoresume import trackers
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

OURS = "0123456789abcdef"


@contextmanager
def job(run_id=OURS, **variables):
    assert (os.environ["WANDB_MODE"], os.environ["WANDB_ERROR_REPORTING"]) == ("offline", "false")
    with patch.dict(os.environ, AUTORESUME_RUN_ID=run_id, **variables):
        try:
            yield
        finally:
            wandb.teardown()


def wandb_run(**arguments):
    trackers.continue_wandb()
    with wandb.init(**arguments) as run:
        return run.id, run.settings.resume


def curve(folder, tag):
    events = EventAccumulator(str(folder), size_guidance={"tensors": 0}).Reload().Tensors(tag)
    return [(event.step, event.tensor_proto.float_val[0]) for event in events]


def case_wandb_gets_the_runs_id_unless_the_user_gives_one():
    with job():
        assert wandb_run() == (OURS, "allow")
        assert wandb_run(id="argument", resume="never") == ("argument", "never")


def case_each_run_of_a_job_has_its_own_id():
    with job():
        for name in ("first", "second"):
            Path(name, ".autoresume").mkdir(parents=True)
            Path(name, ".autoresume/run.json").write_text(json.dumps({"run_id": name}))
            with autoresume.attach(dir=name):
                assert wandb_run() == (name, "allow")
        assert wandb_run() == (OURS, "allow")


def case_wandb_keeps_the_users_variables():
    with job(WANDB_RUN_ID="mine"):
        assert wandb_run() == ("mine", "allow")


def case_wandb_that_has_read_its_variables_already():
    with job():
        wandb.setup()
        assert wandb_run() == (OURS, "allow")


def case_wandb_is_left_alone_outside_a_job_and_when_it_forks_a_run():
    for variables in ({"run_id": ""}, {"WANDB_FORK_FROM": "other?_step=5"}):
        with job(**variables):
            before = dict(os.environ)
            trackers.continue_wandb()
            assert os.environ == before


def case_tensorboard_hides_what_a_crash_lost():
    with job():
        for number, (first, last) in enumerate([(0, 2), (0, 5), (3, 6)]):
            # TensorBoard reads files in the order of their names, which begin with the second.
            with patch("time.time", return_value=1e9 + number):
                writer = trackers.summary_writer("logs", first)
            with writer:
                for step in range(first + 1, last + 1):
                    writer.add_scalar("attempt", number, step)
    assert curve(f"logs/{OURS}", "attempt") == [(1, 1), (2, 1), (3, 1), (4, 2), (5, 2), (6, 2)]


def case_tensorboard_outside_a_job():
    with job(run_id=""):
        trackers.summary_writer("logs", 0).close()
        with pytest.raises(ValueError, match="negative"):
            trackers.summary_writer("logs", -1)
    assert os.listdir("logs") == ["local"]


def case_lightnings_loggers():
    from lightning.pytorch.loggers import TensorBoardLogger, WandbLogger

    with job():
        trackers.continue_wandb()
        with WandbLogger().experiment as run:
            assert run.id == OURS
        for step in (1, 2):
            logger = TensorBoardLogger("logs", version=trackers.run_id())
            logger.log_metrics({"loss": step}, step)
            logger.finalize("success")
    assert sorted(curve(f"logs/lightning_logs/{OURS}", "loss")) == [(1, 1), (2, 2)]


def case_the_hugging_face_trainers_loggers():
    from transformers import TrainerState, TrainingArguments
    from transformers.integrations import TensorBoardCallback, WandbCallback

    with job():
        trackers.continue_wandb()
        os.environ.setdefault("TENSORBOARD_LOGGING_DIR", f"logs/{trackers.run_id()}")
        args, state = TrainingArguments("out", use_cpu=True), TrainerState(global_step=1)
        WandbCallback().setup(args, state, None)
        with wandb.run as run:
            assert run.id == OURS
        board = TensorBoardCallback()
        board.on_log(args, state, None, {"loss": 1.0})
        board.on_train_end(args, state, None)
    assert curve(Path("logs", OURS), "train/loss") == [(1, 1)]
