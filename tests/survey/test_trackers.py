"""Layouts whose proof lies beside them. The folders are stand-ins, laid out as each framework's
source lays them out, around files that the real torch.save wrote."""

import pytest
from saving import cut, save, write

TRACKER = "latest_checkpointed_iteration.txt"


@pytest.mark.parametrize(
    ("tracker", "step"),
    [(b"200", 200), (b"300\n", 200), (b"100", 100), (b"", 100), (b"release", None), (None, None)],
)
def test_megatron_goes_by_its_tracker(autoresume, out, tracker, step):
    for each in (100, 200):
        save(out / f"iter_{each:07}/mp_rank_00/model_optim_rng.pt")
    if tracker is not None:
        write(out / TRACKER, tracker)
    assert autoresume.latest() == (step and f"iter_{step:07}")
    assert (TRACKER in autoresume.notes()) == (step != 200)


@pytest.fixture
def deepspeed(out):
    for step in (9, 10):
        save(out / f"global_step{step}/mp_rank_00_model_states.pt")
        for rank in (0, 1):
            save(out / f"global_step{step}/zero_pp_rank_{rank}_mp_rank_00_optim_states.pt")
    write(out / "latest", b"global_step10")
    return out / "global_step10/zero_pp_rank_1_mp_rank_00_optim_states.pt"


@pytest.mark.parametrize(("tag", "step"), [(10, 10), (11, 10), (9, 9), (8, None)])
def test_deepspeed_goes_by_its_file_latest(autoresume, out, deepspeed, tag, step):
    write(out / "latest", b"global_step%d" % tag)
    assert autoresume.latest() == (step and f"global_step{step}")


def test_deepspeed_needs_its_shards_whole_and_all_there(autoresume, deepspeed):
    cut(deepspeed)
    assert autoresume.latest() == "global_step9"
    deepspeed.unlink()
    assert autoresume.latest() == "global_step9"


def test_deepspeed_without_its_file_latest_needs_a_pattern(autoresume, out, deepspeed):
    (out / "latest").unlink()
    assert autoresume.latest() is None
    assert autoresume.latest("--ckpt-pattern=global_step*") == "global_step10"


@pytest.mark.parametrize("ending", [".ckpt", "/weights/common.pt"])
def test_nemo_is_torn_beside_its_unfinished_marker(autoresume, out, ending):
    stems = [f"gpt--val_loss={loss}-step={step}-last" for loss, step in [(9.5, 90), (2.25, 100)]]
    for stem in stems:
        save(out / (stem + ending))
    assert autoresume.latest().startswith(stems[1])
    write(out / f"{stems[1]}-unfinished")
    assert autoresume.latest().startswith(stems[0])
    assert "-unfinished is still beside it" in autoresume.notes()


@pytest.mark.parametrize("prefix", ["", "model_"])
def test_orbax_is_torn_under_its_temporary_name(autoresume, out, prefix):
    for name in ("9", "10", "11.orbax-checkpoint-tmp", "12.orbax-checkpoint-tmp-1700000000"):
        write(out / f"{prefix}{name}/_CHECKPOINT_METADATA", b"{}")
    assert autoresume.latest() == f"{prefix}10"
    assert autoresume.notes().count("temporary name") == 2


def test_timm_and_fairseq_temporaries_are_never_checkpoints(autoresume, out):
    for name in ("tmp.pth.tar", "checkpoint_last.pt.tmp", "recovery_tmp.pth.tar"):
        save(out / name)
    assert autoresume.entries() == autoresume.entries("--ckpt-pattern=*") == {}


def test_fairseq_is_ordered_by_epoch_and_updates(autoresume, out):
    for at, name in enumerate(
        ["checkpoint_10_1000.pt", "checkpoint_9_950.pt", "checkpoint_9_900.pt"]
    ):
        save(out / name, at=at)
    assert [entry["step"] for entry in autoresume.entries().values()] == [1000, 950, 900]
    save(out / "checkpoint_last.pt", at=10)
    save(out / "checkpoint_best.pt", at=11)
    assert autoresume.latest() == "checkpoint_last.pt"
