"""Which checkpoint is offered, and where the search goes."""

import os
import random

import pytest
import torch
from saving import cut, save, state, write


def test_steps_9_10_and_100_with_scrambled_times(autoresume, out):
    for step, at in [(9, 300), (10, 200), (100, 100)]:
        save(out / f"ckpt_{step}.pt", at=at)
    assert list(autoresume.entries()) == ["ckpt_100.pt", "ckpt_10.pt", "ckpt_9.pt"]
    assert autoresume.latest() == "ckpt_100.pt"


@pytest.mark.parametrize("link", ["latest", "latest.pt", "latest.ckpt"])
def test_a_latest_link_to_a_torn_target(autoresume, out, link):
    save(out / "ckpt_1.pt")
    (out / link).symlink_to(cut(save(out / "ckpt_2.pt")).name)
    assert autoresume.latest() == "ckpt_1.pt"
    assert autoresume.latest(f"--ckpt-pattern={link}") is None


def test_competing_families_go_by_time_and_are_named(autoresume, out):
    save(out / "generator_500.pt", state(4), at=1)
    save(out / "critic_5.pt", state(6), at=2)
    assert autoresume.latest() == "critic_5.pt"
    assert "compete (critic_#.pt, generator_#.pt)" in autoresume.notes()
    assert "--ckpt-pattern" in autoresume.notes()
    assert autoresume.latest("--ckpt-pattern=gen*") == "generator_500.pt"


@pytest.mark.parametrize("name", ["best.pt", "model_best.pth.tar", "checkpoint.best_loss_2.31.pt"])
def test_best_is_only_a_last_resort(autoresume, out, name):
    older = save(out / "epoch_3.pt", at=1)
    save(out / name, at=2)
    assert autoresume.latest() == "epoch_3.pt"
    older.unlink()
    assert autoresume.latest() == name
    assert "for want of another" in autoresume.notes()


def test_a_full_state_outranks_newer_weights_and_data(autoresume, out):
    save(out / "ckpt_10.pt", at=1)
    for name in ("model_final.pth", "ema_10.pt", "features.pt"):
        save(out / name, state()["model"], at=2)
    write(out / "shard_0.bin", b"tokens" * 100, at=3)
    assert autoresume.latest() == "ckpt_10.pt"
    assert set(autoresume.entries()) == {"ckpt_10.pt", "model_final.pth", "ema_10.pt"}


def test_a_model_needs_the_optimizer_file_beside_it_whole(autoresume, out):
    for step in (1, 2):
        save(out / f"model_{step}.pt", state()["model"])
        save(out / f"optimizer_{step}.pt", state()["optimizer"])
    assert autoresume.latest() == "model_2.pt"
    cut(out / "optimizer_2.pt")
    assert autoresume.latest() == "model_1.pt"


@pytest.mark.parametrize("name", ["opt-125m_3.pt", "train_3.pt", "adam_optimizer_epoch3.pt"])
def test_a_full_state_is_offered_under_a_misleading_name(autoresume, out, name):
    save(out / name, at=1)
    save(out / "optG_3.pt", state()["optimizer"], at=2)
    save(out / "val.pt", torch.ones(1), at=2)
    assert autoresume.latest() == name
    (out / name).unlink()
    assert autoresume.latest() is None


def test_dated_folders_are_one_family(autoresume, out):
    save(out / "2031-05-04/09-30-00/ckpt_100.pt", at=1)
    save(out / "2031-05-05/01-02-03/ckpt_20.pt", at=2)
    assert autoresume.latest() == "2031-05-04/09-30-00/ckpt_100.pt"
    assert {entry["family"] for entry in autoresume.entries().values()} == {"*/*/ckpt_#.pt"}


def test_folds_are_not_one_family(autoresume, out):
    save(out / "fold0/epoch_50.pt", at=1)
    save(out / "fold1/epoch_2.pt", at=2)
    assert autoresume.latest() == "fold1/epoch_2.pt"


def test_a_models_size_is_not_a_step(autoresume, out):
    save(out / "resnet50.pth")
    assert autoresume.entries()["resnet50.pth"]["step"] is None


def test_a_plain_folder_that_lacks_its_siblings_file_is_held_back(autoresume, out):
    for step in (9, 10, 11):
        save(out / f"step_{step}/model_{step}.pt")
        save(out / f"step_{step}/extra_{step}.pt")
    assert autoresume.latest() == "step_11"
    (out / "step_11/extra_11.pt").unlink()
    (out / "step_12").mkdir()
    assert autoresume.latest() == "step_10"
    assert "step_11: it lacks extra_10.pt" in autoresume.notes()
    assert "step_12: it is empty" in autoresume.notes()


def test_a_numbered_folder_may_hold_a_series(autoresume, out):
    save(out / "checkpoint_4711/epoch_1.pt")
    save(out / "checkpoint_4711/epoch_2.pt")
    assert autoresume.latest() == "checkpoint_4711/epoch_2.pt"


def test_other_runs_and_environments_are_not_searched(autoresume, out):
    save(out / "ckpt_1.pt", at=1)
    (out / ".autoresume").mkdir()
    (out / "stage/.autoresume").mkdir(parents=True)
    write(out / "venv/pyvenv.cfg")
    for folder in ("stage", "venv/lib", ".cache", ".autoresume/saves"):
        save(out / folder / "ckpt_2.pt")
    assert list(autoresume.entries()) == list(autoresume.entries("--ckpt-pattern=*.pt"))
    assert list(autoresume.entries()) == ["ckpt_1.pt"]


def test_only_telling_links_lead_out_of_the_folder(autoresume, out, tmp_path):
    (out / "checkpoints").symlink_to(save(tmp_path / "scratch/epoch_1.pt").parent)
    (out / "teacher").symlink_to(save(tmp_path / "other/epoch_9.pt").parent)
    assert list(autoresume.entries()) == ["checkpoints/epoch_1.pt"]
    assert autoresume.latest("--ckpt-pattern=teacher/*.pt") == "teacher/epoch_9.pt"


@pytest.mark.parametrize("options", [[], ["--ckpt-pattern=*.pt"], ["--ckpt-pattern=**/*.pt"]])
def test_loops_fifos_and_dead_links_harm_nothing(autoresume, out, options):
    save(out / "ckpt_1.pt")
    os.mkfifo(out / "ckpt_2.pt")
    os.mkfifo(out / "latest_checkpointed_iteration.txt")
    (out / "step_5").mkdir()
    os.mkfifo(out / "step_5/model.pt")
    links = {"ckpt_3.pt": "ckpt_3.pt", "ckpt_4.pt": "gone", "ckpts": ".", "ckpt_up": ".."}
    for name, target in {**links, "step_5/again": ".", "ckpt_6.pt": "ckpt_2.pt"}.items():
        (out / name).symlink_to(target)
    usable = [name for name, entry in autoresume.entries(*options).items() if entry["usable"]]
    assert usable == ["ckpt_1.pt"]


def test_the_search_goes_eight_levels_down(autoresume, out):
    save(out / ("d/" * 7) / "ckpt_1.pt")
    save(out / ("d/" * 8) / "ckpt_2.pt")
    assert list(autoresume.entries()) == ["d/" * 7 + "ckpt_1.pt"]


def test_a_flood_of_tensor_files_does_not_hide_the_checkpoint(autoresume, out):
    save(out / "ckpt_1.pt", at=1)
    sample = save(out / "x.pt", torch.ones(1))
    for index in range(10_100):
        os.link(sample, out / ("".join(chr(97 + int(digit)) for digit in str(index)) + "x.pt"))
    assert autoresume.latest() == "ckpt_1.pt"
    assert "only the newest 10000 were examined" in autoresume.notes()


def noise(size):
    return b"\x01" + random.Random(size).randbytes(size - 1)


def test_an_unknown_format_needs_a_pattern(autoresume, out):
    write(out / "state_1.ckpt", noise(10_000))
    assert autoresume.latest() is None
    assert "--ckpt-pattern" in autoresume.notes()
    entry = autoresume.entries("--ckpt-pattern=state_*")["state_1.ckpt"]
    assert (entry["verdict"], entry["usable"]) == ("cannot tell", True)


def test_an_unknown_format_is_not_offered_empty_or_short(autoresume, out):
    for step, size in [(8, 10_000), (9, 9_900), (10, 5_000), (11, 5_001)]:
        write(out / f"sim/state.{step}.h5", noise(size))
    write(out / "sim/state.12.h5")
    assert autoresume.latest("--ckpt-pattern=state.*.h5") == "sim/state.9.h5"
    notes = autoresume.notes("--ckpt-pattern=state.*.h5")
    assert (notes.count("seems cut short"), notes.count("is empty")) == (2, 1)


def test_a_pattern_does_not_excuse_a_known_format(autoresume, out):
    good = save(out / "snap1.dat")
    cut(save(out / "snap2.dat"), by=1)
    write(out / "snap3.dat", bytes(good.stat().st_size))
    assert autoresume.latest("--ckpt-pattern=snap*") == "snap1.dat"


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("dump_*", "dumps/dump_10"),
        ("dump*/", "dumps/dump_10"),
        ("./dumps/*", "dumps/dump_10"),
        ("**/dump_?", "dumps/dump_9"),
        ("dumps/dump_*/grid", "dumps/dump_10/grid"),
        ("./dump_*", None),
        ("grid/", None),
    ],
)
def test_what_patterns_match(autoresume, out, pattern, expected):
    write(out / "dumps/dump_9/grid", noise(100), at=2)
    write(out / "dumps/dump_10/grid", noise(100), at=1)
    assert autoresume.latest("--ckpt-pattern", pattern) == expected
