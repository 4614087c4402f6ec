"""The Hugging Face callback, without Slurm. tests/e2e/trainers.bats has it in a job."""

import errno
import importlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

transformers = pytest.importorskip("transformers")

from transformers_runs import (  # noqa: E402
    Crash,
    Stream,
    assert_exact,
    make_trainer,
    train,
    weights,
)

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore")]

EACH_STEP = {"save_strategy": "steps", "save_steps": 1}
# The loss falls, so the best is the first, which the rotation must spare.
WORST_IS_BEST = {"metric_for_best_model": "loss", "greater_is_better": True}
BEST = {"load_best_model_at_end": True, "save_total_limit": 1, **WORST_IS_BEST}


@pytest.fixture
def always_asked(autoresume, monkeypatch):
    monkeypatch.setattr(autoresume.Run, "should_checkpoint", lambda *_: True, raising=False)


def folders(parent, pattern="checkpoint-*"):
    return sorted(path.name for path in Path(parent).glob(pattern))


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def stop_early():
    return [transformers.EarlyStoppingCallback(3, early_stopping_threshold=100)]


CASES = {
    "no saves of its own": {},
    "evaluation by steps": {"eval_strategy": "steps", "eval_steps": 2, "max_steps": 5},
    "evaluation after its own save": {"eval_strategy": "epoch", **EACH_STEP},
    "a plateau scheduler": {
        "eval_strategy": "epoch",
        "lr_scheduler_type": "reduce_lr_on_plateau",
        "lr_scheduler_kwargs": {"mode": "max", "patience": 0},
        "num_train_epochs": 3,
    },
    "evaluation on start": {"eval_on_start": True, "max_steps": 3},
    "grouped by length": {"train_sampling_strategy": "group_by_length"},
    "grouped by length, with persistent workers": {
        "train_sampling_strategy": "group_by_length",
        "dataloader_num_workers": 1,
        "dataloader_persistent_workers": True,
    },
    "a state that is wider than the weights": {"optim": "adafactor", "dtype": "bfloat16"},
    "iterable": {"data": Stream(), "max_steps": 4},
    "early stopping": {"eval_strategy": "steps", "eval_steps": 1, "callbacks": stop_early}
    | EACH_STEP
    | BEST,
}


@pytest.mark.parametrize("case", CASES)
def test_a_resume_from_any_step_is_exact(always_asked, tmp_path, case):
    assert_exact(tmp_path, **CASES[case])


@pytest.mark.parametrize("strategy", ["epoch", "best"])
def test_the_best_model_survives_saves_between_evaluations(always_asked, tmp_path, strategy):
    options = {"eval_strategy": "epoch", "save_strategy": strategy, **BEST}
    trainer, _ = assert_exact(tmp_path, use_cpu=True, **options)  # dropout decides which is best
    assert trainer.state.best_model_checkpoint == str(tmp_path / "broken/checkpoint-3")
    assert folders("broken") == folders("unbroken") == ["checkpoint-3"]


@pytest.mark.parametrize("worst", [True, False])
def test_a_dated_output_dir_ends_with_an_unbroken_runs_best_model(
    new_process, always_asked, monkeypatch, worst
):
    monkeypatch.setenv("AUTORESUME_JOB", "1")
    options = BEST | {"eval_strategy": "epoch", "save_strategy": "epoch", "num_train_epochs": 3}
    options["greater_is_better"] = worst
    expected = make_trainer("unbroken", [], **options)
    expected.train()
    for day in range(9):
        with suppress(Crash):
            trainer = train(f"dated/{day}", [], steps=1, **options)
    assert weights(trainer) == weights(expected)
    best = Path(trainer.state.best_model_checkpoint)
    assert best.name == Path(expected.state.best_model_checkpoint).name
    assert (best / "model.safetensors").exists()
    assert trainer.state.best_metric == expected.state.best_metric
    assert folders("dated", "*/checkpoint-*") == folders("unbroken") == [best.name]


def test_another_job_leaves_the_output_dir_before_alone(new_process, monkeypatch):
    for job in "12":
        monkeypatch.setenv("AUTORESUME_JOB", job)
        with pytest.raises(Crash):
            train(f"out-{job}", [], steps=2, save_total_limit=1, **EACH_STEP)
    assert folders(".", "out-*/checkpoint-*") == ["checkpoint-2", "checkpoint-4"]


def test_its_own_saves_are_committed_and_take_no_more_space(autoresume):
    with pytest.raises(Crash):
        train("out", [], steps=4, save_total_limit=2, **EACH_STEP)
    assert folders("out") == ["checkpoint-3", "checkpoint-4"]
    assert folders("out/_autoresume", "*step-*") == ["step-000000003", "step-000000004"]
    for path in Path("out/checkpoint-4").iterdir():
        assert path.samefile(f"out/_autoresume/latest/{path.name}")


@pytest.mark.parametrize(("limit", "left"), [(None, [3, 6, 8]), (2, [6, 8])])
def test_the_jobs_saves_neither_pile_up_nor_push_out_the_trainers(always_asked, limit, left):
    options = {"save_strategy": "epoch", "num_train_epochs": 3, "save_total_limit": limit}
    for steps in (5, 3):
        with pytest.raises(Crash):
            train("out", [], steps=steps, **options)
    assert folders("out") == [f"checkpoint-{step}" for step in left]


def test_another_runs_folders_are_not_dropped(autoresume, always_asked):
    with pytest.raises(Crash):
        train("out", [], steps=1)
    shutil.copytree("out/_autoresume", "copy", symlinks=True)
    with autoresume.attach(dir="copy"):
        train("out", [])
    assert folders("out") == ["checkpoint-1", "checkpoint-6"]


@pytest.mark.parametrize("links", [True, False])
def test_a_torn_save_after_the_rotation_loses_nothing(autoresume, monkeypatch, links):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    if not links:
        monkeypatch.setattr(os, "link", refuse)
    expected = train("unbroken", [], **EACH_STEP)
    with pytest.raises(Crash):
        train("out", [], steps=2, save_total_limit=1, **EACH_STEP)
    shutil.rmtree("out/checkpoint-2")
    Path("out/checkpoint-3").mkdir()
    Path("out/checkpoint-3/model.safetensors").write_text("torn")

    events = []
    assert weights(train("out", events, save_total_limit=1, **EACH_STEP)) == weights(expected)
    assert events[0][0] == 2
    (aside,) = Path("out/_autoresume-aside").glob("checkpoint-3.*")
    assert contents(aside) == {"model.safetensors": b"torn"}


def test_a_new_run_in_the_same_output_dir_leaves_the_old_checkpoints_whole(autoresume):
    train("out", [], max_steps=2, **EACH_STEP)
    old = Path("out/_autoresume").rename("old") / "step-000000002"
    before = contents(old)
    with autoresume.attach(dir="new"):
        train("out", [], max_steps=2, learning_rate=0.5, **EACH_STEP)
    assert contents(old) == before != contents("new/latest")


def written(folder):
    return {path.name: path.stat().st_mtime_ns for path in Path(folder).iterdir()}


def test_a_resume_at_the_end_of_a_stream_repeats_no_evaluation_or_save(autoresume):
    options = {
        "data": Stream(),
        "max_steps": 30,
        "save_strategy": "epoch",
        "eval_strategy": "epoch",
    }
    with pytest.raises(Crash):
        train("out", [], steps=11, **options)
    before, events = written("out/checkpoint-10"), []
    with pytest.raises(Crash):
        train("out", events, steps=1, **options)
    assert [event[0] for event in events] == [10, 10]
    assert written("out/checkpoint-10") == before


def test_a_step_that_is_saved_again_leaves_its_checkpoint_alone(autoresume):
    resume = importlib.import_module("autoresume.transformers").resume
    with pytest.raises(Crash):
        train("out", [], steps=2, **EACH_STEP)
    before = written("out/_autoresume/step-000000002")

    class Again(transformers.TrainerCallback):
        def on_step_begin(self, *_, **__):
            trainer._save_checkpoint(trainer.model, trial=None)

    trainer = make_trainer("out", [], steps=1, callbacks=lambda: [Again()])
    with pytest.raises(Crash):
        trainer.train(resume_from_checkpoint=resume(trainer))
    autoresume.attach().detach()
    assert written("out/_autoresume/step-000000002") == before
    assert written("out/checkpoint-2")["optimizer.pt"] > before["optimizer.pt"]


@pytest.fixture
def new_process(autoresume, monkeypatch, tmp_path):
    """Puts the test in a job. The function forgets that this process has finished a training."""
    monkeypatch.setenv("AUTORESUME_CKPT_DIR", str(tmp_path / "run"))
    trained = importlib.import_module("autoresume._trainers")._Trained
    return lambda: monkeypatch.setattr(trained, "folders", frozenset())


@pytest.mark.parametrize("jobs", [("1", "2"), ("", "")])
def test_another_job_trains_on_from_a_finished_training(new_process, monkeypatch, jobs):
    for epochs, job in enumerate(jobs, 1):
        monkeypatch.setenv("AUTORESUME_JOB", job)
        trainer = train("out", [], num_train_epochs=epochs, save_strategy="epoch")
        assert trainer.state.global_step == 3 * epochs
        new_process()


@pytest.mark.parametrize("case", ["evaluation by steps", "early stopping"])
def test_a_finished_training_makes_no_further_step(always_asked, new_process, monkeypatch, case):
    monkeypatch.setenv("AUTORESUME_JOB", "1")
    first, events = train("out", [], **CASES[case]), []
    before = contents("run/latest")
    new_process()
    second = train("out", events, **CASES[case])
    assert events == []
    assert second.state.global_step == first.state.global_step
    assert weights(second) == weights(first)
    assert contents("run/latest") == before


def test_the_callback_without_the_argument_does_not_start_over(autoresume):
    with pytest.raises(Crash):
        train("out", [], steps=1, **EACH_STEP)
    trainer = make_trainer("out", [])
    trainer.add_callback(autoresume.transformers.AutoResume(trainer))
    refused = pytest.raises(autoresume.Error, match="Pass resume_from_checkpoint=")
    with autoresume.attach(dir="out/_autoresume"), refused:
        trainer.train()
    assert folders("out") == ["checkpoint-1"]


def test_after_an_exception_each_trainer_finds_its_own_checkpoint(autoresume):
    resume = importlib.import_module("autoresume.transformers").resume
    trainer = make_trainer("out", [], steps=1, **EACH_STEP)
    with pytest.raises(Crash):
        trainer.train(resume_from_checkpoint=resume(trainer))
    assert resume(make_trainer("other", [])) is None
    assert resume(trainer) == os.path.abspath("out/_autoresume/step-000000001")
    autoresume.attach().detach()


def test_mistakes_are_refused(autoresume):
    with pytest.raises(autoresume.Error, match="save_only_model"):
        train("out", [], save_only_model=True)
    trainer = make_trainer("out", [])
    trainer.args.enable_jit_checkpoint = True
    with pytest.raises(autoresume.Error, match="enable_jit_checkpoint"):
        autoresume.transformers.resume(trainer)
    with pytest.raises(TypeError, match="Trainer itself, not str"):
        autoresume.transformers.resume("out")
