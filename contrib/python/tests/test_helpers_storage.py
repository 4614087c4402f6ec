"""The helpers on one and two ranks, with a file system that is full or is each node's own.

Run as a program, this file is one of the ranks. They run all cases, since they are slow to start.
"""

import json
import os
import re
import sys
import traceback
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import pytest
from support import DEADLINE, leave_room

pytestmark = pytest.mark.long

RANK, RANKS = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
DISK = Path("run").absolute()
FULL = r"No space left|unexpected pos|iostream error"
# Free pages at successive saves, so that each of their writes is the one to fail at some time.
ROOMS = [None, 0, 4, 9, 13, 18, 24, None]


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_helpers(disk, start, tmp_path, ranks):
    for package in ("lightning", "transformers", "accelerate", "torchdata"):
        pytest.importorskip(package)
    variables = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": 1, "HF_HUB_OFFLINE": 1}
    variables |= {"HF_HUB_DISABLE_PROGRESS_BARS": 1, "CASES": os.environ.get("CASES", "")}
    group = {"WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": 1}
    places = [group | {"RANK": n, "LOCAL_RANK": n} for n in (0, 1)] if ranks > 1 else [{}]
    processes = [start(sys.executable, __file__, **variables, **place) for place in places]
    output = "".join(process.communicate(timeout=4 * DEADLINE)[0] for process in processes)
    assert not any(process.returncode for process in processes), output
    for rank in range(ranks):
        results = json.loads((tmp_path / f"results-{rank}.json").read_text())
        assert results
        assert not any(results.values()), "\n".join(filter(None, results.values()))


def meet():
    if RANKS > 1:
        dist.barrier()


def set_room(pages):
    meet()
    if RANK == 0:
        leave_room(DISK, pages)
    meet()


@contextmanager
def filling(rooms, asked=True):
    """Stands in for a job that asks at every poll. Gives the steps that were done without."""
    rooms, failed = list(rooms), []

    def poll(*_):
        set_room(rooms.pop(0) if len(rooms) > 1 else rooms[0])
        return asked

    with patch.object(autoresume.Run, "should_checkpoint", poll), said() as lines:
        yield failed
    failed += re.findall(r"without a checkpoint of step (\d+)", "\n".join(lines))
    assert bool(failed) == (RANK == 0), lines
    set_room(None)


def assert_loop_goes_on(train, name):
    def whole(folder):
        seed(RANK)
        with autoresume.attach(dir=folder) as run:
            return train(log := []), log, run.latest

    *expected, _ = whole(f"unbroken-{name}")
    with filling(ROOMS):
        *result, latest = whole(DISK / name)
    assert result == expected
    assert latest.step > 1


def wrapped():
    net = toys.make_net()
    return torch.nn.parallel.DistributedDataParallel(net) if RANKS > 1 else net


def numbers_loader():
    return torch_alone.StatefulDataLoader(toys.Numbers(), 2)


def case_a_torch_loop_goes_on():
    assert_loop_goes_on(torch_alone.trainer(numbers_loader, wrapped), "torch")


def case_an_accelerate_loop_goes_on():
    train = accelerate_any.trainer(lambda: torch.utils.data.DataLoader(toys.Numbers(), 4 // RANKS))
    assert_loop_goes_on(train, "accelerate")


def case_a_loops_own_save_raises_unless_it_is_periodic():
    with autoresume.attach(dir=DISK / "own"):
        loop = torch_alone.Loop(model=wrapped())
        set_room(4)
        loop.save(periodic=True)
        loop.step_done()
        with pytest.raises(BaseException, match=FULL):
            loop.save()


def fit(root, callbacks, **options):
    from lightning.pytorch.plugins.environments import TorchElasticEnvironment

    ddp = {"strategy": "ddp", "devices": 2, "plugins": [TorchElasticEnvironment()]}
    options |= ddp | {"accumulate_grad_batches": 1} if RANKS > 1 else {}
    return lightning_runs.fit(root, [], lambda pl: callbacks, **options)


def case_lightning_goes_on():
    expected = lightning_runs.weights(fit("unbroken", []))
    with filling(ROOMS):
        trainer = fit(DISK / "lightning", [AutoResume()])
    assert lightning_runs.weights(trainer) == expected
    assert (DISK / "lightning/autoresume-local/latest/finished.json").exists()


def case_lightnings_final_save_raises():
    with filling([None, 0]), pytest.raises(Exception, match=FULL):
        fit(DISK / "lightning", [AutoResume()], max_steps=3)
    assert os.listdir(DISK / "lightning/autoresume-local/latest")
    assert not list(DISK.glob("**/finished.json"))


BEST = {"eval_strategy": "steps", "eval_steps": 1, "save_strategy": "steps", "save_steps": 1}
BEST |= {"load_best_model_at_end": True, "save_total_limit": 2}
OPTIONS = {"num_train_epochs": 3} | ({"ddp_backend": "gloo"} if RANKS > 1 else {})


def unbroken_trainer(**options):
    trainer = transformers_runs.make_trainer("unbroken", [], **OPTIONS | options)
    trainer.train()
    return transformers_runs.weights(trainer)


def assert_whole(output):
    meet()
    for folder in output.glob("checkpoint-*"):
        assert json.loads((folder / "trainer_state.json").read_text())


def case_the_trainer_goes_on():
    with filling(ROOMS):
        trainer = transformers_runs.train(DISK / "out", [], **OPTIONS)
    assert transformers_runs.weights(trainer) == unbroken_trainer()
    assert (DISK / "out/_autoresume/latest/finished.json").exists()
    assert_whole(DISK / "out")


def case_the_trainer_goes_on_when_only_the_runs_folder_is_full():
    with filling(ROOMS), autoresume.attach(dir=DISK / "copies"):
        trainer = transformers_runs.train("apart", [], **OPTIONS)
    assert transformers_runs.weights(trainer) == unbroken_trainer()
    assert [path.name for path in Path("apart").iterdir()] == ["checkpoint-9"]


def case_the_trainers_own_saves_fail_and_the_best_is_one_that_was_saved():
    announced = []

    class Uploading(transformers.TrainerCallback):
        def on_save(self, args, state, control, **kwargs):
            announced.append(state.global_step)

    events = []
    with filling([*ROOMS[:-1], None, None], asked=False):
        options = OPTIONS | BEST | {"callbacks": lambda: [Uploading()]}
        trainer = transformers_runs.train(DISK / "out", events, **options)
    losses = {event[1]: event[2] for event in events if event[0] == "evaluated"}
    assert len(announced) < len(losses)
    best = min(announced, key=losses.get)
    assert trainer.state.best_model_checkpoint == str(DISK / f"out/checkpoint-{best}")
    assert trainer.state.best_metric == losses[best]
    assert_whole(DISK / "out")


def case_a_best_model_that_could_not_be_saved_is_forgotten():
    with filling([None, 5, 5, 5, 5, 5, 5, None], asked=False):
        worst = {"metric_for_best_model": "runs", "greater_is_better": True}

        class Scoring(transformers.TrainerCallback):
            def on_evaluate(self, args, state, control, metrics, **kwargs):
                metrics["eval_runs"] = {2: 5, 4: 9}.get(state.global_step, 0)

        options = OPTIONS | BEST | worst | {"callbacks": lambda: [Scoring()]}
        state = transformers_runs.train(DISK / "out", [], **options).state
    assert (state.best_metric, state.best_global_step) == (5, 2)
    assert Path(state.best_model_checkpoint, "model.safetensors").exists()


def case_the_trainers_final_save_raises():
    for number, options in enumerate([{}, BEST]):
        with filling([None, 5]), pytest.raises(Exception, match=FULL):
            transformers_runs.train(DISK / f"out-{number}", [], **OPTIONS | options)
        assert os.listdir(DISK / f"out-{number}/_autoresume/latest")
        assert not list(DISK.glob("**/finished.json"))


def assert_linked_once(output, folder, **options):
    """Stands in for a node for each rank, by calling each the first of its node."""
    links, link = [], os.link

    def noting(source, target):
        links.append(Path(target).name)
        link(source, target)

    first = patch.object(transformers.TrainingArguments, "local_process_index", 0)
    options |= OPTIONS | {"save_strategy": "epoch", "num_train_epochs": 1}
    with first, patch.object(os, "link", noting), autoresume.attach(dir=folder) as run:
        transformers_runs.train(output, [], **options)
        names = {path.name for path in run.latest.path.iterdir()}
    everyones = [links] * RANKS
    if RANKS > 1:
        dist.all_gather_object(everyones, links)
        assert {"rng_state_0.pth", "rng_state_1.pth"} < names
    assert {"model.safetensors", "optimizer.pt", "trainer_state.json"} < names
    ours = ("batching", "epoch_rng", "finished", "output_dirs", "weight-types", ".")
    written = {name for name in names if not name.startswith(ours)}
    assert sorted(name for some in everyones for name in some) == sorted(written)


def case_each_file_is_linked_once():
    for number, each in enumerate([False, True]):
        assert_linked_once(f"shared-{number}", f"run-s{number}", save_on_each_node=each)
        assert_linked_once(f"node-{RANK}-{number}", f"run-n{number}", save_on_each_node=each)


def case_ranks_do_not_go_on_while_one_is_in_a_collective_of_the_save():
    if RANKS == 1:
        return
    brief = patch("autoresume._leaving._PATIENCE", 1) if RANK == 0 else nullcontext()
    with brief, autoresume.attach(dir=DISK / "barrier") as run:
        expected = pytest.raises(OSError, match="No space left") if RANK == 0 else nullcontext()
        with expected, run.checkpoint(1, periodic=True) as folder:
            (folder / f"{RANK}").write_bytes(bytes(1 if RANK else 20_000_000))
            dist.barrier()
        if RANK == 0:
            dist.barrier()
        run.should_checkpoint(2)
        meet()


def run_cases():
    results = {}
    for name, case in list(globals().items()):
        if not (name.startswith("case_") and re.search(os.environ["CASES"], name)):
            continue
        try:
            case()
            results[name] = None
        except BaseException:
            results[name] = traceback.format_exc()
            if RANKS > 1:  # the ranks are out of step now
                raise
        meet()
        for path in DISK.iterdir() if RANK == 0 else []:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        autoresume._trainers._Trained.folders = frozenset()
        meet()
    Path(f"results-{RANK}.json").write_text(json.dumps(results))


if __name__ == "__main__":
    import logging
    import shutil
    import warnings

    # Or a full pipe would stop the rank that is read second.
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    sys.path.append(str(Path(__file__).with_name("cases")))

    import accelerate_any
    import autoresume
    import lightning_runs
    import torch
    import torch.distributed as dist
    import torch_alone
    import toys
    import transformers
    import transformers_runs
    from autoresume.lightning import AutoResume
    from harness import said, seed

    transformers.logging.set_verbosity_error()
    if RANKS > 1:
        dist.init_process_group(
            "gloo", Path("meet").absolute().as_uri(), timedelta(minutes=3), 2, RANK
        )
    run_cases()
    if RANKS > 1:
        dist.destroy_process_group()
