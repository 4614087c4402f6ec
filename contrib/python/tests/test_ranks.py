"""Real processes outside a job: several ranks, crashes, signals and forks."""

import signal

from support import DEADLINE, finish


def test_ranks_fill_one_checkpoint_and_all_resume_from_it(ranks):
    program = """
        first = run.latest.step if run.latest else 0
        for step in range(first + 1, first + 4):
            with run.checkpoint(step) as folder:
                (folder / f"shard-{run.rank}").write_text(str(step))
        print(first, *(path.read_text() for path in run.latest.path.glob("shard-*")))
    """
    assert [finish(rank) for rank in ranks(3, program)] == ["0 3 3 3\n"] * 3
    assert [finish(rank) for rank in ranks(3, program)] == ["3 6 6 6\n"] * 3


def test_one_ranks_exception_reaches_the_others_and_the_step_can_be_saved_again(ranks):
    program = """
        try:
            with run.checkpoint(5) as folder:
                Path("/dev/full" if run.rank == 1 else folder / f"{run.rank}").write_text("x")
        except Exception as error:
            print(type(error).__name__, error)
        assert run.latest is None
        with run.checkpoint(5) as folder:
            (folder / "model").write_text("weights")
        assert run.latest.step == 5
    """
    first, failed, last = (finish(rank) for rank in ranks(3, program))
    assert failed.startswith("OSError")
    for output in (first, last):
        assert output.startswith("CheckpointError")
        assert "OSError: [Errno 28]" in output
        assert "rank 1" in output


def test_a_kill_during_a_save_leaves_the_previous_checkpoint(ranks):
    (killed,) = ranks(
        1,
        """
        for step in (1, 2):
            with run.checkpoint(step) as folder:
                (folder / f"from-{step}").write_text("x")
                if step == 2:
                    os.kill(os.getpid(), signal.SIGKILL)
        """,
    )
    assert killed.wait(DEADLINE) == -signal.SIGKILL
    program = """
        assert run.latest.step == 1
        with run.checkpoint(2) as folder:
            (folder / "again").write_text("x")
        assert not (run.latest.path / "from-2").exists()
    """
    finish(*ranks(1, program))


# Rank 0's second thread runs `meanwhile` while its main thread waits in the commit for rank 1.
WHILE_WAITING = """
        def helper():
            leaving.wait()
            meanwhile()
            Path("go").touch()

        sys.setswitchinterval(1000)  # so the helper gets the GIL only when the commit gives it up
        leaving = threading.Event()
        if run.rank == 0:
            threading.Thread(target=helper).start()
        with run.checkpoint(1) as folder:
            (folder / f"{run.rank}").write_text("x")
            if run.rank == 1:
                await_path(Path("go"))
            leaving.set()
        print("saved", run.latest.step)
"""


def test_a_signal_during_a_wait_runs_its_handler_and_spares_the_save(ranks):
    program = """
        signal.signal(signal.SIGUSR1, lambda *_: print("handled"))

        def meanwhile():
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
    """
    outputs = [finish(rank) for rank in ranks(2, program + WHILE_WAITING)]
    assert outputs == ["handled\nsaved 1\n", "saved 1\n"]


def test_a_child_forked_while_another_thread_waits_does_not_hang(ranks):
    program = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)

        def meanwhile():
            if (child := os.fork()) == 0:
                signal.alarm(60)
                asked = run.should_checkpoint(2)
                run.detach()
                os._exit(asked)
            print("child", os.waitpid(child, 0)[1])
    """
    outputs = [finish(rank) for rank in ranks(2, program + WHILE_WAITING)]
    assert outputs == ["child 0\nsaved 1\n", "saved 1\n"]


def test_a_forked_child_is_not_a_rank(ranks):
    program = """
        if (child := os.fork()) == 0:
            assert autoresume.attach() is run
            assert not run.should_checkpoint(1000)
            try:
                with run.checkpoint(1000) as folder:
                    (folder / "model").write_text("the child's")
            except autoresume.CheckpointError as error:
                print(error)
            sys.exit(0)
        assert os.waitpid(child, 0)[1] == 0
        assert run.latest is None
        assert not run.should_checkpoint(1)
    """
    assert "not a rank" in finish(*ranks(1, program))


def test_a_child_that_exits_inside_the_block_spares_its_parents_save(ranks):
    program = """
        with run, run.checkpoint(1) as folder:
            if (child := os.fork()) == 0:
                (folder / "model").write_text("the child's")
                sys.exit(0)
            assert os.waitpid(child, 0)[1] == 0
        print((autoresume.attach(dir="run").latest.path / "model").read_text())
    """
    assert finish(*ranks(1, program)) == "the child's\n"
