"""Saves on a file system that is full, outside a job. tests/e2e/python-storage.bats has a job."""

import importlib
import os
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import DEADLINE, ROOT, finish, leave_room

BIG = bytes(1_000_000)
WENT_ON = r"training goes on without a checkpoint of step (\d+)"


def save(run, step, background, **options):
    with run.checkpoint(step, background=background, **options) as folder:
        if background:
            run.commit_when(ThreadPoolExecutor(1).submit((folder / "model").write_bytes, BIG))
        else:
            (folder / "model").write_bytes(BIG)


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize("pages", [0, 20], ids=["cannot begin", "cannot write"])
def test_training_goes_on_after_a_periodic_save(disk, run, caplog, pages, background):
    save(run, 1, False)
    leave_room(disk, pages)
    for step in (2, 3):
        save(run, step, background, periodic=True)
        run.should_checkpoint(step + 1)
    run.wait()
    assert run.latest.step == 1
    assert re.findall(WENT_ON + ".*No space left", caplog.text) == ["2", "3"]
    leave_room(disk, None)
    save(run, 4, background, periodic=True)
    run.wait()
    assert (run.latest.path / "model").read_bytes() == BIG
    assert run.latest.step == 4


@pytest.mark.parametrize("pages", [0, 20], ids=["cannot begin", "cannot write"])
def test_any_other_unasked_save_raises(autoresume, disk, run, pages):
    leave_room(disk, pages)
    with pytest.raises(OSError if pages else autoresume.CheckpointError, match="No space left"):
        save(run, 1, False)


@pytest.mark.parametrize(
    "error",
    [KeyError("a bug"), FileNotFoundError(2, "a wrong path"), KeyboardInterrupt()],
    ids=repr,
)
def test_a_mistake_surfaces_from_a_periodic_save(disk, run, error):
    leave_room(disk, 20)
    with pytest.raises(type(error)), run.checkpoint(1, periodic=True) as folder:
        try:
            (folder / "model").write_bytes(BIG)
        finally:
            raise error


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize(
    ("ending", "status"), [("", 1), ("run.detach()", 1), ("run.should_checkpoint(2)", 0)]
)
def test_a_periodic_save_that_is_the_last_fails_the_program(
    disk, ranks, background, ending, status
):
    program = f"""
        from test_full_disk import save
        leave_room("run", 20)
        run.should_checkpoint(1)
        save(run, 1, {background}, periodic=True)
        {ending}
    """
    (rank,) = ranks(1, program)
    output = rank.communicate(timeout=DEADLINE)[0]
    assert re.search(WENT_ON, output)
    assert rank.returncode == status, output


@pytest.mark.parametrize("background", [False, True])
def test_all_ranks_go_on_when_one_cannot_write(disk, ranks, background):
    program = f"""
        from concurrent.futures import ThreadPoolExecutor
        for step in range(1, 4):
            size = 20_000_000 if (run.rank, step) == (1, 2) else 1
            with run.checkpoint(step, periodic=True, background={background}) as folder:
                write = lambda path=folder / f"{{run.rank}}": path.write_bytes(bytes(size))
                run.commit_when(ThreadPoolExecutor(1).submit(write)) if {background} else write()
            run.should_checkpoint(step + 1)
            run.wait()
            print("latest", run.latest.step)
    """
    outputs = [finish(rank) for rank in ranks(3, program)]
    assert [re.findall(r"latest (\d)", one) for one in outputs] == [["1", "1", "3"]] * 3
    assert re.findall(WENT_ON, "".join(outputs)) == ["2"]


def test_all_ranks_go_on_however_little_room_there_is(disk, ranks):
    program = """
        def meet(name):
            Path(f"{name}-{run.rank}").touch()
            for rank in range(2):
                await_path(Path(f"{name}-{rank}"))

        for step, pages in enumerate([None, 0, 1, 2, 3, 4, 5, None]):
            meet(f"before-{step}")
            if run.rank == 0:
                leave_room("run", pages)
            meet(f"after-{step}")
            with run.checkpoint(step, periodic=True) as folder:
                (folder / f"{run.rank}").write_bytes(bytes(30_000))
            print("latest", run.latest.step, flush=True)
    """
    for output in [finish(rank) for rank in ranks(2, program)]:
        assert "".join(re.findall(r"latest (\d)", output)) == "00000007"


@pytest.mark.long
def test_the_ranks_of_jax_go_on_together(disk, ranks):
    pytest.importorskip("jax")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    program = f"""
        import jax
        jax.distributed.initialize("{address}", 2, run.rank, coordinator_bind_address="{address}")
        for size in (20_000_000, 20_000_000, 1):
            with run.checkpoint(1, periodic=True) as folder:
                (folder / f"{{run.rank}}").write_bytes(bytes(size if run.rank else 1))
        print("latest", run.latest.step)
    """
    outputs = [finish(rank) for rank in ranks(2, program)]
    assert re.findall(WENT_ON, outputs[0]) == ["1", "1"]
    assert all("latest 1" in output for output in outputs)


def test_one_ranks_mistake_ends_all(ranks):
    program = """
        with run.checkpoint(1, periodic=True) as folder:
            (folder / f"{run.rank}").write_text(str(1 / run.rank))
    """
    for rank in ranks(2, program):
        assert "ZeroDivisionError" in rank.communicate(timeout=DEADLINE)[0]
        assert rank.returncode == 1


def writers():
    torch = pytest.importorskip("torch")
    state = {"weights": torch.rand(500_000)}

    def to_a_file(path):
        with path.open("wb") as file:
            torch.save(state, file)

    module = importlib.import_module
    return {
        "torch.save": lambda path: torch.save(state, path),
        "torch.save to a file": to_a_file,
        "torch.distributed.checkpoint": lambda path: module("torch.distributed.checkpoint").save(
            state, checkpoint_id=path
        ),
        "safetensors": lambda path: module("safetensors.torch").save_file(state, path),
        "numpy": lambda path: module("numpy").save(path, state["weights"].numpy()),
    }


@pytest.mark.filterwarnings("ignore")
def test_the_frameworks_own_errors_are_known_for_what_they_are(disk, run, caplog):
    for step, (name, write) in enumerate(writers().items()):
        for pages in (0, 20):
            caplog.clear()
            leave_room(disk, pages)
            with run.checkpoint(step, periodic=True) as folder:
                write(folder / "model")
            assert re.findall(WENT_ON, caplog.text) == [str(step)], name
        leave_room(disk, None)
        with pytest.raises(BaseException, match="directory"), run.checkpoint(step, periodic=True):
            write(Path(os.devnull, "model"))
    assert run.latest is None


@pytest.mark.parametrize("example", ["ddp.py", "background.py"])
def test_the_examples_train_on(disk, torch_python, start, example):
    leave_room(disk, 4)
    command = [torch_python, ROOT / "contrib/examples" / example, "--steps=25", "--save-every=10"]
    output = finish(start(*command, AUTORESUME_CKPT_DIR=disk, GLOO_SOCKET_IFNAME="lo"))
    assert re.findall(WENT_ON, output) == ["10", "20"]
    assert "result: " in output
