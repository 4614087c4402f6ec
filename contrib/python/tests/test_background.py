"""Checkpoints that are written in the background, outside a job."""

import signal
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import pytest
from support import DEADLINE, finish


def begin(run, step):
    """Starts a checkpoint whose writer ends when the test says so."""
    writer = Future()
    with run.checkpoint(step, background=True) as folder:
        (folder / "model").write_text(str(step))
        run.commit_when(writer)
    return writer


def end_soon(writer):
    threading.Timer(0.2, writer.set_result, [None]).start()


def test_training_goes_on_and_only_the_finished_write_is_offered(run):
    writer = begin(run, 1)
    assert not any(run.should_checkpoint(step) for step in range(2, 100))
    assert run.latest is None
    assert not list(run.dir.glob("step-*"))
    writer.set_result(None)
    run.wait()
    assert (run.latest.path / "model").read_text() == "1"
    run.wait()


@pytest.mark.parametrize("background", [False, True])
def test_a_further_checkpoint_waits_for_the_one_under_way(run, background):
    end_soon(begin(run, 1))
    with run.checkpoint(2, background=background) as folder:
        assert run.latest.step == 1
        (folder / "model").write_text("2")
        if background:
            run.commit_when()
    run.wait()
    assert run.latest.step == 2


def test_detach_waits(autoresume, run):
    end_soon(begin(run, 1))
    run.detach()
    with autoresume.attach(dir=run.dir) as again:
        assert again.latest.step == 1


def test_every_writer_is_waited_for_even_after_one_has_failed(autoresume, run):
    failed, slow = Future(), Future()
    failed.set_exception(OSError("no room"))
    with run.checkpoint(1, background=True):
        run.commit_when(failed)
        run.commit_when(slow)
    end_soon(slow)
    with pytest.raises(autoresume.CheckpointError, match=r"step 1 .*OSError: no room") as caught:
        run.wait()
    assert slow.done()
    assert caught.value.__cause__ is failed.exception()
    assert run.latest is None
    run.wait()  # it is raised once


def test_a_cancelled_writer_abandons_the_checkpoint(autoresume, run):
    begin(run, 1).cancel()
    with pytest.raises(autoresume.CheckpointError, match="CancelledError"):
        run.detach()
    assert not list(run.dir.glob("step-*"))


def test_a_failure_is_raised_by_the_next_checkpoint_once_that_is_saved(autoresume, run, caplog):
    begin(run, 1).set_exception(OSError("no room"))
    with pytest.raises(autoresume.CheckpointError, match="step 1 "), run.checkpoint(2) as folder:
        (folder / "model").write_text("2")
    assert run.latest.step == 2
    assert "no room" in caplog.text


def test_an_exception_in_the_block_goes_on_and_its_writer_is_not_committed(run):
    writer = Future()
    with pytest.raises(KeyError), run.checkpoint(1, background=True) as folder:
        (folder / "model").write_text("1")
        run.commit_when(writer)
        raise KeyError
    assert folder.exists()
    writer.set_result(None)
    run.wait()
    assert run.latest is None


def test_mistakes_name_the_fix_and_commit_nothing(autoresume, run):
    with pytest.raises(autoresume.Error, match="background=True"):
        run.commit_when(Future())
    with pytest.raises(autoresume.Error, match="background=True"), run.checkpoint(1):
        run.commit_when(Future())
    with pytest.raises(TypeError, match="not NoneType"), run.checkpoint(1, background=True):
        run.commit_when(None)
    with pytest.raises(ValueError, match="out of range"), run.checkpoint(-1, background=True):
        pass
    forgetful = run.checkpoint(1, background=True)
    with pytest.raises(autoresume.Error, match=r"needs run\.commit_when"), forgetful as folder:
        (folder / "model").write_text("half")
    assert run.latest is None
    begin(run, 1).set_result(None)
    run.wait()
    assert run.latest.step == 1


def test_a_detach_inside_the_block_abandons_it(autoresume, run):
    with run.checkpoint(1, background=True) as folder:
        (folder / "model").write_text("1")
        run.commit_when()
        run.detach()
    with pytest.raises(autoresume.CheckpointError, match="detached inside"):
        run.wait()
    assert not list(run.dir.glob("step-*"))


def test_the_writer_may_use_the_run_while_it_is_waited_for(run):
    def write(folder):
        threading.Event().wait(0.2)
        (folder / "model").write_text(f"{run.latest} {run.time_left}")

    with ThreadPoolExecutor(1) as pool:
        with run.checkpoint(1, background=True) as folder:
            run.commit_when(pool.submit(write, folder))
        run.wait()
    assert (run.latest.path / "model").read_text() == "None None"


POOL = """
        from concurrent.futures import Future, ThreadPoolExecutor
        pool = ThreadPoolExecutor(1)
"""


def test_a_commit_that_waits_for_another_rank_holds_up_neither_polls_nor_the_pool(ranks):
    program = """
        with run.checkpoint(1, background=True) as folder:
            if run.rank == 0:
                written = pool.submit((folder / "model").write_text, "x")
            else:
                written = pool.submit(await_path, Path("go"))
            run.commit_when(written)
        if run.rank == 0:
            for step in range(2, 50):
                pool.submit(time.sleep, 0.01).result()
                assert not run.should_checkpoint(step) and run.latest is None
            Path("go").touch()
        run.wait()
        print(run.latest.step)
    """
    assert [finish(rank) for rank in ranks(2, POOL + program)] == ["1\n"] * 2


def test_one_writers_exception_reaches_all_ranks_and_they_save_again(ranks):
    program = """
        for step in (1, 2):
            try:
                with run.checkpoint(step, background=True) as folder:
                    path = "/dev/full" if step == run.rank == 1 else folder / f"{run.rank}"
                    run.commit_when(pool.submit(Path(path).write_text, "x"))
            except autoresume.CheckpointError as error:
                print("caught at", step, error)
        run.wait()
        print(*sorted(path.name for path in run.dir.glob("step-*/[0-9]")))
    """
    for output in [finish(rank) for rank in ranks(3, POOL + program)]:
        *_, caught, files = output.splitlines()
        assert caught.startswith("caught at 2")
        assert "OSError: [Errno 28]" in caught
        assert files == "0 1 2"


LAST_WRITE = """
        def write(path):
            threading.main_thread().join()  # returns when the interpreter starts to exit
            time.sleep(0.2)
            try:
                written.set_result(Path(path).write_text("x"))
            except OSError as error:
                written.set_exception(error)

        import atexit
        atexit.register(print, "atexit ran")
        written = Future()
        with run.checkpoint(1, background=True) as folder:
            threading.Thread(target=write, args=[{path}], daemon=True).start()
            run.commit_when(written)
"""


def test_the_interpreters_exit_waits(ranks, tmp_path):
    finish(*ranks(1, POOL + LAST_WRITE.format(path="folder / 'model'")))
    assert (tmp_path / "run/latest/model").read_text() == "x"


def test_a_failure_that_nothing_has_raised_fails_the_program(ranks):
    (rank,) = ranks(1, POOL + LAST_WRITE.format(path="'/dev/full'"))
    output = rank.communicate(timeout=DEADLINE)[0]
    assert rank.returncode == 1
    assert "step 1 was abandoned: OSError: [Errno 28]" in output
    assert "atexit ran" in output


def test_a_kill_during_the_write_leaves_the_checkpoint_before(ranks):
    program = """
        for step, writers in ((1, []), (2, [Future()])):
            with run.checkpoint(step, background=True) as folder:
                (folder / "model").write_text("x")
                run.commit_when(*writers)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    (rank,) = ranks(1, POOL + program)
    assert rank.wait(DEADLINE) == -signal.SIGKILL
    assert finish(*ranks(1, "print(run.latest.step)")) == "1\n"


def test_a_child_forked_during_the_write_neither_waits_nor_spoils_it(ranks):
    program = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)

        def fork_and_leave():
            if (child := os.fork()) == 0:
                signal.alarm(60)
                run.detach()
                sys.exit(0)
            assert os.waitpid(child, 0)[1] == 0

        written = Future()
        with run.checkpoint(1, background=True) as folder:
            (folder / "model").write_text("x")
            run.commit_when(written)
            fork_and_leave()
        fork_and_leave()
        written.set_result(None)
        run.wait()
        print(run.latest.step)
    """
    assert finish(*ranks(1, POOL + program)) == "1\n"


def test_an_interrupted_wait_spares_the_checkpoint(ranks):
    program = """
        written = Future()
        with run.checkpoint(1, background=True) as folder:
            (folder / "model").write_text("x")
            run.commit_when(written)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            with run.checkpoint(2):
                print("entered")
        except KeyboardInterrupt:
            written.set_result(None)
        run.wait()
        print(run.latest.step)
    """
    assert finish(*ranks(1, POOL + program)) == "1\n"


ASYNC_SAVE = """
import logging, time, warnings
import autoresume, torch, torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.staging import DefaultStager, StagingOptions

class SlowStager(DefaultStager):
    def _stage(self, *args, **options):
        time.sleep(0.3)
        return super()._stage(*args, **options)

warnings.simplefilter("ignore")
logging.disable()
run = autoresume.attach(dir="run")
for step, stager in enumerate([None, SlowStager(StagingOptions(False, False, True, False))]):
    state = {"weights": torch.ones(1000)}
    with run.checkpoint(step, background=True) as folder:
        writer = dcp.async_save(state, checkpoint_id=folder, async_stager=stager)
        run.commit_when(writer)
    state["weights"] += 1
    run.wait()
    dcp.load(state, checkpoint_id=run.latest.path)
    print(type(writer).__name__, run.latest.step, int(state["weights"].sum()))

try:
    with run.checkpoint(2, background=True) as folder:
        (folder / "__0_0.distcp").mkdir()
        run.commit_when(dcp.async_save(state, checkpoint_id=folder))
    run.wait()
except autoresume.CheckpointError as error:
    print(type(error.__cause__).__name__, run.latest.step, "Is a directory" in str(error))
"""


def test_both_forms_of_async_save_hold_the_state_of_their_step(torch_python, start):
    lines = finish(start(torch_python, "-c", ASYNC_SAVE)).splitlines()
    assert lines == ["Future 0 1000", "AsyncSaveResponse 1 1000", "CheckpointException 1 True"]
