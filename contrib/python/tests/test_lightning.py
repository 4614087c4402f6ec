"""The Lightning callback, without Slurm. tests/e2e/trainers.bats has it in a job."""

import functools
import importlib
import itertools
import os
import random
import shutil
import signal
import time
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("lightning")

from cases.toys import Wide  # noqa: E402
from lightning_runs import (  # noqa: E402
    Crash,
    Numbers,
    Stream,
    assert_exact,
    fit,
    fit_in_pieces,
    shuffled,
    weights,
)
from torch.utils.data import DataLoader  # noqa: E402

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def ours(autoresume):
    """Makes the list of callbacks for an attempt."""
    kind = importlib.import_module("autoresume.lightning").AutoResume
    return lambda **options: lambda pl: [kind(**{"every_n_steps": 1} | options)]


@pytest.fixture
def new_process(autoresume, monkeypatch):
    """Forgets that this process has finished a training."""
    trained = importlib.import_module("autoresume._trainers")._Trained
    return lambda: monkeypatch.setattr(trained, "folders", frozenset())


@pytest.fixture
def job(autoresume, monkeypatch, tmp_path):
    """The variables that a job's task has."""
    monkeypatch.setenv("AUTORESUME_CKPT_DIR", str(tmp_path / "run"))
    for name in ("JOB_ID", "NTASKS"):
        monkeypatch.setenv(f"SLURM_{name}", "1")
    for name in ("PROCID", "LOCALID", "NODEID"):
        monkeypatch.setenv(f"SLURM_{name}", "0")


def stateful(dataset, **options):
    return pytest.importorskip("torchdata.stateful_dataloader").StatefulDataLoader(
        dataset, 2, **options
    )


class Ordered(Stream):
    def __iter__(self):
        return map(Numbers().__getitem__, range(20))


def stateful_sampler():
    samplers = pytest.importorskip("torchdata.stateful_dataloader.sampler")
    return stateful(Numbers(), sampler=samplers.StatefulDistributedSampler(Numbers(), 1, 0))


def own_generator():
    return shuffled(generator=torch.Generator().manual_seed(5))


class OwnDraws(torch.utils.data.Sampler):
    def __init__(self):
        self.draws = random.Random(0)

    def __len__(self):
        return 20

    def __iter__(self):
        return iter(self.draws.sample(range(20), 20))


class Eager(torch.utils.data.Sampler):
    """Draws its batches in iter() itself."""

    def __len__(self):
        return 10

    def __iter__(self):
        return iter(torch.randperm(20).reshape(10, 2).tolist())


class OwnBatches(OwnDraws):
    def state_dict(self):
        """A plain DataLoader never calls it."""

    def __len__(self):
        return 10

    def __iter__(self):
        order = list(super().__iter__())
        return iter([order[n : n + 2] for n in range(0, 20, 2)])


def two_loaders():
    return {"long": shuffled(), "short": DataLoader(Numbers(6), 2)}


CASES = {
    "the other import name": {"name": "pytorch_lightning"},
    "no accumulation": {"accumulate_grad_batches": 1, "limit_train_batches": 3},
    "validation inside the epoch": {"val_check_interval": 3, "max_epochs": 2},
    "validation inside an accumulation": {"val_check_interval": 4, "max_epochs": 2},
    "validation across epochs": {"val_check_interval": 6, "check_val_every_n_epoch": None},
    "a state that is wider than the weights": {"optimizer": Wide, "max_epochs": 2},
    "max_steps": {"max_epochs": -1, "max_steps": 10},
    "reloaded loaders": {"reload_dataloaders_every_n_epochs": 1},
    "own generator": {"loader": own_generator},
    "a sampler's own generator": {"loader": lambda: DataLoader(Numbers(), 2, sampler=OwnDraws())},
    "a batch sampler's own generator": {
        "loader": lambda: DataLoader(Numbers(), batch_sampler=OwnBatches())
    },
    "an eager batch sampler": {"loader": lambda: DataLoader(Numbers(), batch_sampler=Eager())},
    "an eager batch sampler and workers": {
        "loader": lambda: DataLoader(Numbers(), batch_sampler=Eager(), num_workers=1),
        "max_epochs": 2,
    },
    "workers": {"loader": lambda: shuffled(num_workers=1), "max_epochs": 2},
    "persistent workers": {
        "loader": lambda: shuffled(num_workers=1, persistent_workers=True),
        "max_epochs": 2,
    },
    "iterable": {"loader": lambda: DataLoader(Stream(), 2)},
    "two loaders": {"loader": two_loaders},
    "stateful": {"loader": lambda: stateful(Numbers(noisy=True), shuffle=True)},
    "stateful with workers": {
        "loader": lambda: stateful(Numbers(), shuffle=True, num_workers=1),
        "max_epochs": 2,
    },
    "stateful sampler": {"loader": stateful_sampler},
    "stateful iterable": {"loader": lambda: stateful(Ordered())},
    "two optimizers that accumulate by hand": {"manual": True, "limit_train_batches": 6},
    "optimizers whose steps Lightning does not see": {"manual": "bare", "limit_train_batches": 6},
    "persistent workers for the validation": {
        "validation": {"num_workers": 1, "persistent_workers": True},
        "check_val_every_n_epoch": 2,
        "manual": True,  # which has no scheduler that needs each epoch's validation
        "limit_train_batches": 6,
    },
}


@pytest.mark.parametrize("case", CASES)
def test_a_resume_from_any_step_is_exact(autoresume, tmp_path, case):
    assert_exact(tmp_path, **CASES[case])


def test_a_scheduled_accumulation_is_resumed(autoresume, tmp_path):
    def schedule(pl):
        return [pl.callbacks.GradientAccumulationScheduler({0: 5, 1: 2})]

    assert_exact(tmp_path, schedule, accumulate_grad_batches=1, max_epochs=2)


def frozen_with_its_norms(pl):
    class Finetuning(pl.callbacks.BackboneFinetuning):
        def freeze_before_training(self, module):
            self.freeze(module.backbone, train_bn=False)

    return [Finetuning(1)]


def thawed(pl):
    def freeze(trainer, module):
        module.backbone.requires_grad_(False)

    def thaw(trainer, module):
        if trainer.current_epoch == 1:
            module.backbone.requires_grad_(True)

    return [pl.callbacks.LambdaCallback(on_train_start=freeze, on_train_epoch_start=thaw)]


EPOCH_CALLBACKS = {
    "frozen as training starts": thawed,
    "weight averaging": lambda pl: [pl.callbacks.StochasticWeightAveraging(0.05, 2, 2)],
    "finetuning": lambda pl: [pl.callbacks.BackboneFinetuning(1)],
    "finetuning with frozen norms": frozen_with_its_norms,
}


@pytest.mark.parametrize("case", EPOCH_CALLBACKS)
def test_callbacks_that_act_as_an_epoch_starts_are_resumed(autoresume, tmp_path, case):
    options = {"two_parts": True, "max_epochs": 4, "limit_train_batches": 6}
    trainers = assert_exact(tmp_path, EPOCH_CALLBACKS[case], **options)
    broken, unbroken = (one.lightning_module.backbone[1].running_var.tolist() for one in trainers)
    assert broken == unbroken


def test_model_checkpoint_keeps_its_best_although_each_attempt_has_a_new_log(autoresume, tmp_path):
    def best(pl):
        return [pl.callbacks.ModelCheckpoint(monitor="val", mode="max", save_top_k=2)]

    trainers = assert_exact(tmp_path, best, logger=True, enable_checkpointing=True)
    broken, unbroken = (
        sorted(path.name for path in Path(one.default_root_dir).glob("**/epoch=*.ckpt"))
        for one in trainers
    )
    assert broken == unbroken
    assert len(broken) == 2


def savers_in(folders):
    """Three ModelCheckpoints, below the next of `folders` on each attempt."""

    def make(pl):
        top, kind = Path(next(folders)), pl.callbacks.ModelCheckpoint
        return [
            # The loss falls, so the first are the best.
            kind(top / "max", monitor="val", mode="max", save_top_k=2, save_last="link"),
            kind(top / "min", monitor="val", save_top_k=2, save_last=True),
            kind(top / "steps", every_n_train_steps=5),
        ]

    return make


def known_to_savers(trainer, top):
    def short(path):
        return path and os.path.relpath(path, top)

    return [
        (
            [short(getattr(one, f"{name}_model_path")) for name in ("best", "kth_best", "last")],
            {short(path): score for path, score in one.best_k_models.items()},
            one.best_model_score,
        )
        for one in trainer.checkpoint_callbacks
    ]


def files_below(top):
    """With the step that each holds, and where it leads if it is a link."""
    return {
        str(path.relative_to(top)): (torch.load(path)["global_step"], path.resolve().name)
        for path in Path(top).glob("**/*.ckpt")
    }


SAVING = {"enable_checkpointing": True, "max_epochs": 4}


@pytest.mark.parametrize("steps", [5, 1], ids=["after a first best", "from the start"])
def test_a_dated_dirpath_ends_as_in_an_unbroken_run(ours, tmp_path, steps):
    expected = fit("unbroken", [], savers_in(iter(["once"])), **SAVING)
    savers = savers_in(f"dated/{day}" for day in itertools.count())

    def callbacks(pl):
        return [*ours()(pl), *savers(pl)]

    with pytest.raises(Crash):
        fit("broken", [], callbacks, steps=steps, **SAVING)
    trainer = fit_in_pieces("broken", [], callbacks, **SAVING)
    assert known_to_savers(trainer, "dated/0") == known_to_savers(expected, "once")
    assert files_below("dated") == {f"0/{name}": one for name, one in files_below("once").items()}


@pytest.mark.parametrize("how", [shutil.move, functools.partial(shutil.copytree, symlinks=True)])
def test_a_run_that_is_moved_or_copied_takes_its_best_models_along(ours, how):
    def attempt(top, **options):
        savers = savers_in(iter([f"{top}/models"]))
        return fit(top, [], lambda pl: [*ours()(pl), *savers(pl)], **SAVING, **options)

    expected = attempt("unbroken")
    with pytest.raises(Crash):
        attempt("first", steps=9)
    before = files_below("first/models")
    how("first", "second")
    assert known_to_savers(attempt("second"), "second") == known_to_savers(expected, "unbroken")
    assert files_below("second/models") == files_below("unbroken/models")
    assert files_below("first/models") == ({} if how is shutil.move else before)


def test_another_job_may_choose_another_dirpath_and_still_knows_the_best(ours, monkeypatch):
    savers = savers_in(iter(["old", "new"]))
    monkeypatch.setenv("AUTORESUME_JOB", "1")
    with pytest.raises(Crash):
        fit("top", [], lambda pl: [*ours()(pl), *savers(pl)], steps=9, **SAVING)
    before = files_below("old")
    monkeypatch.setenv("AUTORESUME_JOB", "2")
    trainer = fit("top", [], lambda pl: [*ours()(pl), *savers(pl)], **SAVING)
    best = [os.path.relpath(one.best_model_path) for one in trainer.checkpoint_callbacks[:2]]
    assert best == ["old/max/epoch=0-step=4.ckpt", "new/min/epoch=3-step=16.ckpt"]
    assert files_below("old") == before


def test_best_models_that_were_lost_with_their_folder_are_not_named(ours):
    savers = savers_in(iter(["node-a", "node-b"]))
    with pytest.raises(Crash):
        fit("top", [], lambda pl: [*ours()(pl), *savers(pl)], steps=9, **SAVING)
    shutil.rmtree("node-a")
    trainer = fit("top", [], lambda pl: [*ours()(pl), *savers(pl)], **SAVING)
    for saver in trainer.checkpoint_callbacks:
        assert all(map(os.path.exists, [saver.best_model_path, *saver.best_k_models]))


def test_model_checkpoint_does_not_save_a_step_again_inside_an_accumulation(autoresume, tmp_path):
    def periodic(pl):
        return [pl.callbacks.ModelCheckpoint(every_n_train_steps=2, save_top_k=-1)]

    assert_exact(tmp_path, periodic, enable_checkpointing=True, max_epochs=2)
    saved = sorted(path.name for path in tmp_path.glob("broken/checkpoints/*"))
    assert saved == [f"epoch={(step - 1) // 4}-step={step}.ckpt" for step in (2, 4, 6, 8)]


def test_a_stop_that_waits_for_min_epochs_is_remembered(autoresume, tmp_path):
    def stop_once(pl):
        def stop(trainer, *_):
            trainer.should_stop |= trainer.global_step == 1

        return [pl.callbacks.LambdaCallback(on_train_batch_end=stop)]

    trainer, _ = assert_exact(tmp_path, stop_once, min_epochs=2)
    assert trainer.global_step == 8


def test_sigterm_does_not_pass_for_a_finished_training(job, ours, tmp_path):
    def callbacks(pl):
        def end(*_):
            signal.raise_signal(signal.SIGTERM)

        return [*ours()(pl), pl.callbacks.LambdaCallback(on_train_batch_end=end)]

    with pytest.raises(SystemExit) as ended:
        fit(tmp_path, [], callbacks)
    assert ended.value.code == 128 + signal.SIGTERM


def test_the_batches_before_the_place_are_not_loaded(ours, tmp_path):
    loaded = []

    class Counted(Numbers):
        def __getitem__(self, index):
            loaded.append(index)
            return super().__getitem__(index)

    options = {"loader": lambda: DataLoader(Counted(), 2), "max_epochs": 1}
    with pytest.raises(Crash):
        fit(tmp_path, [], ours(), steps=2, **options)
    loaded.clear()
    fit(tmp_path, [], ours(), **options)
    assert loaded == list(range(12, 20))


def test_outside_a_job_it_saves_nothing_unasked(ours, tmp_path):
    first, second = (fit(tmp_path, [], ours(every_n_steps=None)) for _ in range(2))
    assert first.global_step == second.global_step == 12
    assert not list(tmp_path.glob("**/step-*"))


def test_ckpt_path_holds_only_until_the_run_has_a_checkpoint(ours, tmp_path):
    fit(tmp_path, [], lambda pl: [], max_epochs=1).save_checkpoint("start.ckpt")
    events = []
    for _ in range(2):
        with pytest.raises(Crash):
            fit(tmp_path, events, ours(), steps=1, ckpt_path="start.ckpt")
    assert [event[2] for event in events] == [4, 4, 4, 5, 5, 5]


@pytest.mark.parametrize("variable", ["AUTORESUME_JOB", "SLURM_JOB_ID"])
def test_a_job_trains_no_more_after_an_early_stop(
    job, ours, new_process, tmp_path, monkeypatch, variable
):
    def callbacks(pl):
        return [*ours()(pl), pl.callbacks.EarlyStopping("val", min_delta=100, patience=1)]

    monkeypatch.setenv(variable, "1")
    first, events = fit(tmp_path, [], callbacks), []
    assert first.global_step == 8
    new_process()
    assert weights(fit(tmp_path, events, callbacks)) == weights(first)
    assert events == []

    new_process()
    monkeypatch.setenv(variable, "2")
    assert fit(tmp_path, [], callbacks).global_step == 12


def test_a_second_model_does_not_resume_from_the_first(autoresume, ours, tmp_path):
    fit(tmp_path, [], ours())
    with pytest.raises(autoresume.Error, match="autoresume stage NAME"):
        fit(tmp_path, [], ours())
    assert fit(tmp_path, [], ours(dir=tmp_path / "other")).global_step == 12


@pytest.mark.parametrize("name", ["lightning.pytorch", "pytorch_lightning"])
def test_a_job_loads_no_hpc_ckpt_and_leaves_sigusr1_alone(job, ours, tmp_path, name):
    handlers = []

    def callbacks(pl):
        def note(*_):
            handlers.append(signal.getsignal(signal.SIGUSR1))

        return [*ours()(pl), pl.callbacks.LambdaCallback(on_train_start=note)]

    expected = fit(tmp_path / "alone", [], lambda pl: [], name=name)
    fit(tmp_path, [], lambda pl: [], name=name, max_epochs=1).save_checkpoint("hpc_ckpt_1.ckpt")
    events = []
    trainer = fit(tmp_path, events, callbacks, name=name)
    assert events[0][:3] == (0, 0, 0)
    trainer.validate(trainer.lightning_module, DataLoader(Numbers(4), 2), verbose=False)
    assert weights(trainer) == weights(expected)
    assert handlers == [signal.SIG_DFL]


def test_an_asynchronous_writer_has_written_before_the_commit(ours, tmp_path):
    from lightning.pytorch.plugins.io import AsyncCheckpointIO, TorchCheckpointIO

    class Slow(TorchCheckpointIO):
        def save_checkpoint(self, *args, **kwargs):
            time.sleep(0.2)
            super().save_checkpoint(*args, **kwargs)

    with pytest.raises(Crash):
        fit(tmp_path, [], ours(), steps=1, plugins=[AsyncCheckpointIO(Slow())])
    names = sorted(os.listdir("autoresume-local/latest"))
    assert names == ["batching.json", "last.ckpt", "rank-0-of-1.pt", "weight-types.txt"]


def test_the_tuners_trials_are_not_saved_and_undo_no_resume(ours, tmp_path):
    def callbacks(pl):
        finder = pl.callbacks.LearningRateFinder(num_training_steps=20, update_attr=False)
        return [*ours()(pl), finder, pl.callbacks.LambdaCallback(setup=give_rate)]

    def give_rate(trainer, module, stage):
        module.lr = 0.01

    with pytest.raises(Crash):
        fit(tmp_path, [], callbacks, steps=2, max_epochs=1)
    events = []
    trainer = fit(tmp_path, events, callbacks, max_epochs=1)
    assert events[0][:3] == (0, 6, 2)
    saved = sorted(path.name for path in tmp_path.glob("autoresume-local/step-*"))
    assert saved == [f"step-{step:09}" for step in range(1, trainer.global_step + 1)]


def test_a_job_refuses_a_strategy_that_spawns(autoresume, job, ours):
    from lightning.pytorch import Trainer

    trainer = Trainer(accelerator="cpu", strategy="ddp_spawn", callbacks=ours()(None))
    with pytest.raises(autoresume.Error, match="use strategy='ddp'"):
        trainer.callbacks[0].setup(trainer, None, "fit")


def test_another_number_of_ranks_resumes_with_a_warning(ours, tmp_path, caplog):
    with pytest.raises(Crash):
        fit(tmp_path, [], ours(), steps=1)
    Path("autoresume-local/latest/rank-0-of-1.pt").rename("autoresume-local/latest/rank-0-of-2.pt")
    events = []
    assert fit(tmp_path, events, ours()).global_step == 12
    assert events[0][:3] == (0, 3, 1)
    assert "the number of ranks changed from 2 to 1 at step 1" in caplog.text
    assert "may repeat and skip some, since only one loader with PyTorch's" in caplog.text


def test_the_user_may_change_the_accumulation(ours, tmp_path):
    with pytest.raises(Crash):
        fit(tmp_path, [], ours(), steps=1)
    assert fit(tmp_path, [], ours(), accumulate_grad_batches=1).global_step == 1 + 7 + 2 * 10


def test_a_checkpoint_of_release_0_2_resumes_exactly(ours, tmp_path):
    def options(seed):
        generator = torch.Generator().manual_seed(seed)
        return {"manual": True, "loader": lambda: shuffled(generator=generator)}

    unbroken, events = [], []
    expected = fit(tmp_path / "unbroken", unbroken, lambda _: [], **options(1))
    with pytest.raises(Crash):
        fit(tmp_path, events, ours(), steps=1, **options(1))
    path = Path("autoresume-local/latest/rank-0-of-1.pt")
    state = torch.load(path, weights_only=False)
    names = [name for name, _ in expected.lightning_module.named_parameters()]
    assert state["gradients"]
    gradients = {name: state["gradients"].get(index) for index, name in enumerate(names)}
    del state["place"]["validation_warm"]
    for moment in state["place"].values():
        moment["own"] = [moment["own"]["0.loader.generator"]] * 2  # the sampler has it too
    kept = {key: state[key] for key in ("place", "accumulate", "metrics")}
    torch.save({**kept, "gradients": gradients}, path)
    path.with_name("batching.json").unlink()
    assert weights(fit(tmp_path, events, ours(), **options(2))) == weights(expected)
    assert events == unbroken


def test_another_number_of_ranks_leaves_a_backbone_unfrozen(ours, tmp_path):
    def callbacks(pl):
        return [*ours()(pl), pl.callbacks.BackboneFinetuning(1)]

    with pytest.raises(Crash):
        fit(tmp_path, [], callbacks, steps=5, two_parts=True)
    Path("autoresume-local/latest/rank-0-of-1.pt").rename("autoresume-local/latest/rank-0-of-2.pt")
    module = fit(tmp_path, [], callbacks, two_parts=True).lightning_module
    assert all(one.requires_grad for one in module.parameters())


def test_mistakes_are_refused(autoresume, ours, tmp_path):
    with pytest.raises(ValueError, match="every_n_steps=0"):
        ours(every_n_steps=0)(None)
    with pytest.raises(autoresume.Error, match="give it one"):
        fit(tmp_path, [], lambda pl: ours()(pl) + ours()(pl))
