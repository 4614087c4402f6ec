"""One rank, outside a job."""

import dataclasses
import os
import pickle
import threading
import time
import types

import pytest


def save(run, step, text="weights", **options):
    with run.checkpoint(step, **options) as folder:
        (folder / "model").write_text(text)
    return folder


def test_a_new_run_is_alone_and_never_asked(run, tmp_path):
    assert (run.rank, run.world_size, run.dir) == (0, 1, tmp_path / "run")
    assert (run.latest, run.reason, run.time_left, run.supervised) == (None, None, None, False)
    assert all(run.should_checkpoint(step) is False for step in range(1000))


def test_a_checkpoint_appears_when_its_block_ends(autoresume, run):
    with run.checkpoint(120) as folder:
        (folder / "model").write_text("weights")
        assert run.latest is None
    assert not folder.exists()
    assert run.latest == autoresume.Checkpoint(run.dir / "step-000000120", 120)
    assert (run.latest.path / "model").read_text() == "weights"


@pytest.mark.parametrize("name", ["plain", "a b 'c' \"d\" $e é", os.fsdecode(b"\xff")])
def test_a_later_run_finds_the_last_checkpoint(autoresume, name):
    with autoresume.attach(dir=name) as first:
        save(first, 1, "old", keep=True)
        save(first, 2, "new")
    with autoresume.attach(dir=name) as second:
        assert second is not first
        assert (second.dir.name, second.latest.step) == (name, 2)
        assert (second.latest.path / "model").read_text() == "new"


def test_a_claim_that_cannot_be_read_stops_only_a_program_with_a_dir(autoresume, monkeypatch):
    with autoresume.attach(dir="job") as first:
        save(first, 1)
    (first.dir / ".autoresume/claim").mkdir()
    monkeypatch.setenv("AUTORESUME_CKPT_DIR", str(first.dir))
    monkeypatch.setenv("AUTORESUME_RUN_ID", "id")
    with pytest.raises(autoresume.Error, match="cannot read whose folder"):
        autoresume.attach(dir="own")
    with autoresume.attach() as unnamed:
        assert unnamed.latest.path == first.dir / "step-000000001"


@dataclasses.dataclass(frozen=True)
class Frozen(Exception):
    pass


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize(
    "error",
    [
        OSError(28, "No space left on device"),
        KeyboardInterrupt(),
        SystemExit(0),
        StopIteration(),
        ValueError("\0 \udcff " + "é" * 100_000),
        Frozen(),
        Unprintable(),
    ],
    ids=lambda error: type(error).__name__,
)
def test_an_exception_goes_on_unchanged_and_loses_nothing(run, error):
    save(run, 1)
    with pytest.raises(type(error)) as caught, run.checkpoint(2) as folder:
        (folder / "half").write_text("torn")
        raise error
    assert caught.value is error
    assert run.latest.step == 1
    save(run, 2)
    assert not (run.latest.path / "half").exists()


def test_an_empty_checkpoint_is_refused(autoresume, run):
    with pytest.raises(autoresume.CheckpointError, match=r"empty|nothing"), run.checkpoint(1):
        pass
    assert run.latest is None


def test_an_unusable_folder_is_named(autoresume, run):
    run.dir.write_text("a file is in the way")
    with pytest.raises(autoresume.CheckpointError, match=str(run.dir)):
        save(run, 1)


def test_a_nested_checkpoint_is_refused_and_spares_the_outer_one(autoresume, run):
    with run.checkpoint(1) as folder:
        with pytest.raises(autoresume.Error, match="already under way"):
            save(run, 1)
        (folder / "model").write_text("weights")
    assert run.latest.step == 1


def test_a_step_may_repeat_but_not_go_back(autoresume, run):
    assert not run.should_checkpoint(57)
    assert not run.should_checkpoint(57)
    with pytest.raises(autoresume.Error, match=r"57.*31|31.*57"):
        run.should_checkpoint(31)
    assert not run.should_checkpoint(58)


def test_a_step_is_anything_with_an_index(run):
    class Seven:
        def __index__(self):
            return 7

    assert not run.should_checkpoint(Seven())
    save(run, Seven())
    assert run.latest.step == 7


@pytest.mark.parametrize(
    ("step", "kind"),
    [(1.0, TypeError), ("1", TypeError), (None, TypeError), (-1, ValueError), (2**63, ValueError)],
)
def test_a_bad_step_is_refused(run, step, kind):
    with pytest.raises(kind):
        run.should_checkpoint(step)
    with pytest.raises(kind):
        save(run, step)
    save(run, 1)


def test_the_total_can_be_set_changed_and_withdrawn(run):
    assert run.total is None
    for given, kept in [(100, 100), (2**63 - 1, 2**63 - 1), (0, None), (7, 7), (None, None)]:
        run.total = given
        assert run.total == kept


@pytest.mark.parametrize(
    ("total", "kind"), [(1e6, TypeError), ("9", TypeError), (-1, ValueError), (2**63, ValueError)]
)
def test_a_bad_total_is_refused_and_changes_nothing(run, total, kind):
    run.total = 5
    with pytest.raises(kind, match=r"^total.*; give .*None"):
        run.total = total
    assert run.total == 5


def test_a_helpers_total_gives_way_to_the_programs(run):
    for offered, kept in [(10, 10), (float("inf"), None), (12, 12), (-1, None)]:
        run._offer_total(offered)
        assert run.total == kept
    run.total = 7
    run._offer_total(10)
    assert run.total == 7


def test_a_detached_run_takes_no_total(autoresume, run):
    run.detach()
    with pytest.raises(autoresume.Error, match="detached"):
        run.total = 1


def test_polling_runs_no_python_code(run):
    assert isinstance(run.should_checkpoint, types.BuiltinMethodType)


def test_attaching_again_gives_the_same_run(autoresume, run):
    assert autoresume.attach() is run
    assert autoresume.attach(rank=0, world_size=1, dir="run") is run
    with pytest.raises(autoresume.Error, match="as rank 0 of 1, not 1 of 2"):
        autoresume.attach(rank=1, world_size=2)
    with pytest.raises(autoresume.Error, match="not elsewhere"):
        autoresume.attach(dir="elsewhere")


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ({"rank": 1}, "give both"),
        ({"world_size": 2}, "give both"),
        ({"rank": 0, "world_size": 0}, "world_size=0"),
        ({"rank": 0, "world_size": 2**32 + 1}, "out of range"),
        ({"rank": 2, "world_size": 2}, "rank=2"),
        ({"dir": ""}, "dir is empty"),
        ({"dir": "a\0b"}, "null"),
    ],
)
def test_bad_arguments_are_refused(autoresume, arguments, text):
    with pytest.raises(ValueError, match=text):
        autoresume.attach(**arguments)


def test_a_bad_launcher_variable_is_named(autoresume, monkeypatch):
    monkeypatch.setenv("RANK", "first")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(autoresume.Error, match="RANK"):
        autoresume.attach()
    with autoresume.attach(rank=1, world_size=3) as run:
        assert (run.rank, run.world_size) == (1, 3)


@pytest.mark.parametrize(
    "use",
    [
        lambda run: run.should_checkpoint(1),
        lambda run: save(run, 1),
        lambda run: run.busy().__enter__(),
        lambda run: run.latest,
        lambda run: run.reason,
        lambda run: run.time_left,
    ],
)
def test_a_detached_run_says_so(autoresume, run, use):
    run.detach()
    with pytest.raises(autoresume.Error, match="detached"):
        use(run)
    assert (run.supervised, run.rank) == (False, 0)


def test_detaching_inside_a_block_abandons_the_checkpoint(autoresume, run):
    with pytest.raises(autoresume.Error, match="detached"), run.busy(), run.checkpoint(1) as folder:
        (folder / "model").write_text("weights")
        run.detach()
    with autoresume.attach(dir=run.dir) as again:
        assert again.latest is None


def test_a_step_that_detaches_while_it_is_read_does_no_harm(autoresume, run):
    class Detaching:
        def __index__(self):
            run.detach()
            return 1

    with pytest.raises(autoresume.Error, match="detached"):
        run.should_checkpoint(Detaching())


def test_a_run_cannot_be_pickled(run):
    with pytest.raises(TypeError, match="pickle"):
        pickle.dumps(run)


def test_other_threads_may_read_while_one_saves_and_detaches(autoresume, run):
    seen = [[] for _ in range(3)]
    endings = []

    def read(steps):
        try:
            while True:
                with run.busy():
                    steps.append(run.latest.step)
                time.sleep(0)  # lets go of the GIL
        except autoresume.Error as error:
            endings.append(str(error))

    save(run, 0)
    readers = [threading.Thread(target=read, args=(steps,), daemon=True) for steps in seen]
    for reader in readers:
        reader.start()
    for step in range(1, 30):
        save(run, step)
    run.detach()
    for reader in readers:
        reader.join(60)
    assert ["detached" in ending for ending in endings] == [True] * 3
    assert all(steps == sorted(steps) for steps in seen)
