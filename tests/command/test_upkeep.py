"""`prune` and `verify` on folders as release 0.2 left them, and on bad input."""

import json

import pytest


def commit(folder, step):
    checkpoint = folder / f"step-{step:09}"
    checkpoint.mkdir(parents=True)
    (folder / ".autoresume").mkdir(exist_ok=True)
    (checkpoint / "model").write_text("weights")
    manifest = {"version": 1, "sequence": step, "step": step, "bytes": 7, "files": {"model": 7}}
    (checkpoint / ".autoresume.json").write_text(json.dumps(manifest))
    return checkpoint


def steps(folder):
    return sorted(int(path.name[5:]) for path in folder.glob("step-*"))


@pytest.fixture
def folder(autoresume):
    for step in range(1, 5):
        commit(autoresume.home / "run", step)
    return autoresume.home / "run"


@pytest.mark.parametrize("keep", ["0", "-1", "all", "1.5", ""])
def test_prune_refuses_a_keep_that_is_no_count(autoresume, folder, keep):
    done = autoresume("prune", "run", f"--keep={keep}")
    assert (done.returncode, steps(folder)) == (2, [1, 2, 3, 4])
    assert "give 1 or more" in done.stderr


@pytest.mark.parametrize("command", ["prune", "verify"])
def test_a_missing_folder_is_named(autoresume, command):
    done = autoresume(command, "nowhere")
    assert done.returncode == 1
    assert "nowhere" in done.stderr


def test_prune_leaves_stages_and_other_programs_checkpoints(autoresume, folder):
    for step in range(1, 4):
        commit(folder / "tune", step)
    (folder / "checkpoint-1").mkdir()
    done = autoresume("prune", "run", "--keep", "1")
    assert (done.returncode, steps(folder), steps(folder / "tune")) == (0, [4], [1, 2, 3])
    assert (folder / "checkpoint-1").exists()
    assert f"autoresume prune {folder}/tune" in done.stderr
    assert autoresume("prune", "run/tune").returncode == 0
    assert steps(folder / "tune") == [2, 3]


def test_prune_spares_what_a_process_here_has_open(autoresume, folder):
    with (folder / "step-000000001/model").open():
        done = autoresume("prune", "run")
    assert steps(folder) == [1, 3, 4]
    assert "keeping step-000000001: it is in use" in done.stdout


def test_verify_claims_nothing_of_a_checkpoint_without_digests(autoresume, folder):
    done = autoresume("verify", "run")
    assert (done.returncode, done.stdout.count("unchecked: it has no digests")) == (0, 4)
    (folder / "step-000000002/model").unlink()
    done = autoresume("verify", "run")
    assert done.returncode == 1
    assert "step-000000002: damaged: model is missing" in done.stdout
