"""Saves of several files, recorded steps, and the folders of several starts."""

import pickle

import pytest
import torch.distributed.checkpoint as dcp
from saving import cut, moments, save, stamp, state, weights, write


def trainer_state():
    return {"epoch": 1, "optimizers": [moments()], "schedulers": []}


# Each file of a save, in the order of writing, and the one to resume from.
SAVES = {
    "ranks": (
        {"m_{}.pt": weights, "meta_{}.json": None}
        | {f"optim_{{}}_rank{rank}.pt": moments for rank in range(2)},
        "m_{}.pt",
    ),
    "whole ranks": ({f"ep{{}}-rank{rank}.pt": state for rank in (1, 0, 2)}, "ep{}-rank0.pt"),
    "suffixes": (
        {"{}_G.pth": weights, "{}_E.pth": weights, "{}_optimizerG.pth": moments},
        "{}_G.pth",
    ),
    "averages": (
        {"model{}.pt": weights, "ema_0.99_{}.pt": weights, "opt{}.pt": moments},
        "model{}.pt",
    ),
    "adversaries": ({"G_{}.pth": state, "D_{}.pth": state}, "G_{}.pth"),
    "neighbours": (
        {"models/g_{}.pth": weights, "training_states/{}.state": trainer_state},
        "training_states/{}.state",
    ),
    "paddle": ({"epoch_{}.pdopt": dict, "epoch_{}.pdparams": dict}, "epoch_{}.pdparams"),
}


def lay_out(out, files, number):
    for index, (name, make) in enumerate(files.items()):
        path, at = out / name.format(number), 10 * number + index
        if make is dict:
            write(path, pickle.dumps({"w": 0.5}), at)
        elif make:
            save(path, make(), at)
        else:
            write(path, b'{"seen": 1}', at)


@pytest.mark.parametrize("harm", ["cut", "delete"])
@pytest.mark.parametrize(
    ("kind", "member"), [(kind, member) for kind, (files, _) in SAVES.items() for member in files]
)
def test_a_save_needs_each_of_its_files_whole(autoresume, out, kind, member, harm):
    files, head = SAVES[kind]
    for number in (90, 100):
        lay_out(out, files, number)
    assert autoresume.latest() == head.format(100)
    path = out / member.format(100)
    stamp(cut(path), 1001) if harm == "cut" else path.unlink()
    assert autoresume.latest() == head.format(90)


def test_a_run_that_goes_on_with_fewer_ranks_loses_one_save_at_most(autoresume, out):
    files, head = SAVES["ranks"]
    for number in (1, 2, 3):
        lay_out(out, files, number)
    for number in (2, 3):
        (out / f"optim_{number}_rank1.pt").unlink()
    assert autoresume.latest() == head.format(3)


def test_a_whole_state_needs_no_export_beside_it(autoresume, out):
    lay_out(out, {"ckpt_{}.pt": state, "export_{}.pt": weights}, 1)
    lay_out(out, {"ckpt_{}.pt": state}, 2)
    assert autoresume.latest() == "ckpt_2.pt"


def test_two_programs_with_the_same_numbers_are_not_one_save(autoresume, out):
    for number in (1, 2):
        save(out / f"pre_{number}.pt", at=number)
    for number in (1, 2, 3):
        save(out / f"fine_{number}.pt", at=10 + number)
    assert autoresume.latest() == "fine_3.pt"


def test_the_rank_of_an_adapter_is_not_a_process(autoresume, out):
    save(out / "lora_rank8_epoch2.pt")
    assert autoresume.latest() == "lora_rank8_epoch2.pt"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("folder", "extra"),
    [
        ("step-{}", ".complete"),
        ("ep0-ba{}", "other/progress.json"),
        ("checkpoints/000{}", "train_state_0.json"),
        ("epoch=0-step={}.ckpt", "meta.pt"),
    ],
)
def test_whole_shards_do_not_excuse_a_missing_file(autoresume, out, folder, extra):
    for step in (10, 20):
        dcp.save(weights(), checkpoint_id=out / folder.format(step))
    assert (autoresume.latest() is None) == (extra == "meta.pt")
    write(out / folder.format(10) / extra, save(out / "scratch").read_bytes())
    assert autoresume.latest() == folder.format(10)


@pytest.mark.parametrize("folder", ["CKPT+2031-05-04+10-{}-00+00", "step{}-unsharded"])
def test_a_folder_with_the_parts_of_one_save_is_one(autoresume, out, folder):
    for number in (10, 20):
        save(out / folder.format(number) / "model.ckpt", weights(), at=number)
        save(out / folder.format(number) / "optimizer.ckpt", moments(), at=number)
    assert autoresume.latest() == folder.format(20)
    write(out / folder.format(10) / "counter.ckpt", b"4", at=10)
    assert autoresume.latest() == folder.format(10)


def test_a_first_save_that_no_tracker_records_is_not_offered(autoresume, out):
    save(out / "global_step_5/actor/model_rank_0.pt", weights())
    assert autoresume.latest() is None


@pytest.mark.parametrize(
    ("record", "step"),
    [
        *[({key: 70}, 70) for key in ("step", "iteration", "global_step", "iter_num")],
        ({"epoch": 2, "global_step": 70}, 70),
        ({"epoch": 2, "step": 70}, None),
        ({"epoch": 2}, None),
        ({"step": -1}, None),
        ({"config": {"step": 70}, "num_steps": 900}, None),
    ],
)
def test_a_fixed_name_has_a_step_if_it_records_one_that_only_rises(autoresume, out, record, step):
    save(out / "last.pt", state() | record)
    assert (autoresume.latest(), autoresume.entries()["last.pt"]["step"]) == ("last.pt", step)


@pytest.mark.parametrize("key", ["iteration", "epoch"])
def test_a_record_outranks_a_name(autoresume, out, key):
    save(out / "net_99999.pt", state() | {key: 4}, at=1)
    save(out / "net_20.pt", state() | {key: 8}, at=2)
    cut(save(out / "net_30.pt"))
    assert autoresume.latest() == "net_20.pt"
    assert "skipping net_30.pt" in autoresume.notes()


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("d0_8_7000.pth", "d0_4_7500.pth"),
        ("recovery-7-99.pth", "recovery-8-10.pth"),
        ("model_20480000_steps.pt", "model_100000000_steps.pt"),
        ("checkpoint-800.pt", "epoch-2.pt"),
    ],
)
def test_the_later_save_wins_under_awkward_numbers(autoresume, out, earlier, later):
    save(out / earlier, at=1)
    save(out / later, at=2)
    assert autoresume.latest() == later


def test_padded_folders_are_steps_whatever_their_times(autoresume, out):
    for at, step in enumerate((300, 100, 200)):
        save(out / f"{step:06}/net.pt", at=at)
    assert autoresume.latest() == "000300/net.pt"


def test_a_dump_for_debugging_is_a_last_resort(autoresume, out):
    save(out / "epoch-1.pt", at=1)
    save(out / "bad-model-0.pt", at=2)
    assert autoresume.latest() == "epoch-1.pt"


def test_weights_that_were_stripped_for_release_are_not_offered(autoresume, out):
    save(out / "detector.pt", {"model": weights(), "epoch": -1, "optimizer": None})
    assert autoresume.latest() is None
    save(out / "detector.pt", {"model": weights(), "epoch": 3, "optimizer": None})
    assert autoresume.latest() == "detector.pt"


def families(autoresume):
    return {entry["family"] for entry in autoresume.entries().values()}


@pytest.mark.parametrize(
    "folders",
    [("train", "train2"), ("exp9", "exp10"), ("Hopper-v4_1", "Hopper-v4_2"), ("mine", "mine-2")],
)
def test_counted_starts_are_one_family_and_the_latest_wins(autoresume, out, folders):
    save(out / folders[0] / "ckpt_900.pt", at=1)
    first = families(autoresume)
    save(out / folders[1] / "ckpt_10.pt", at=2)
    assert (autoresume.latest(), families(autoresume)) == (f"{folders[1]}/ckpt_10.pt", first)
    cut(out / folders[1] / "ckpt_10.pt")
    assert autoresume.latest() == f"{folders[0]}/ckpt_900.pt"
    save(out / folders[1] / "best.pt", at=3)
    assert autoresume.latest() == f"{folders[1]}/best.pt"


@pytest.mark.parametrize("stem", ["fold", "seed", "Seed_", "hidden_", "resnet", "Replica_"])
def test_settings_keep_folders_apart(autoresume, out, stem):
    for number in (1, 2):
        save(out / f"{stem}{number}/last.pt")
    assert len(families(autoresume)) == 2
