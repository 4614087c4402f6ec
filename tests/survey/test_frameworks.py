"""Folders that Lightning, Hugging Face's Trainer, Accelerate and PyTorch DCP write."""

import json
import shutil

import lightning
import pytest
import torch
import torch.distributed.checkpoint as dcp
import transformers
from accelerate import Accelerator
from accelerate.utils import ProjectConfiguration
from lightning.pytorch.callbacks import ModelCheckpoint
from saving import cut, save, stamp, trained, write
from torch.distributed.checkpoint.state_dict import get_state_dict

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore")]


class Regression(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)

    def training_step(self, batch):
        return self.layer(batch).sum()

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


def fit(out, epochs, **options):
    trainer = lightning.Trainer(
        default_root_dir=out,
        max_epochs=epochs,
        accelerator="cpu",
        callbacks=[ModelCheckpoint(**options)],
        logger=lightning.pytorch.loggers.CSVLogger(out),
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(Regression(), torch.utils.data.DataLoader(torch.ones(3, 4)))
    return trainer


def test_lightning_versions_are_one_family_ordered_by_step(autoresume, out):
    fit(out, 11, save_top_k=-1)
    fit(out, 2)
    assert autoresume.latest() == "lightning_logs/version_0/checkpoints/epoch=10-step=33.ckpt"
    entries = list(autoresume.entries().values())
    assert {entry["family"] for entry in entries} == {
        "lightning_logs/version_*/checkpoints/epoch=#-step=#.ckpt"
    }
    assert (entries[0]["step"], entries[0]["layout"]) == (33, "lightning")


def test_lightnings_names_for_one_state_do_not_compete(autoresume, out):
    trainer = fit(out, 1, save_last=True)
    stamp(out, 0)
    trainer.save_checkpoint(trainer._checkpoint_connector.hpc_save_path(out))
    assert autoresume.latest() == "hpc_ckpt_1.ckpt"
    assert autoresume.notes() == ""


def test_lightnings_later_last_wins_whatever_the_times(autoresume, out):
    for _ in range(3):
        fit(out, 1, dirpath=out, save_last=True, save_top_k=0)
    stamp(out / "last-v2.ckpt", 0)
    assert list(autoresume.entries()) == ["last-v2.ckpt", "last-v1.ckpt", "last.ckpt"]
    assert autoresume.latest() == "last-v2.ckpt"


def test_lightnings_last_link_to_a_torn_file_is_not_offered(autoresume, out):
    fit(out, 2, dirpath=out, save_last="link", save_top_k=-1)
    assert (out / "last.ckpt").is_symlink()
    cut(out / "last.ckpt")
    assert autoresume.latest() == "epoch=0-step=3.ckpt"


def test_lightnings_weights_only_file_is_not_offered(autoresume, out):
    fit(out, 1, save_weights_only=True)
    assert autoresume.latest() is None
    assert "only weights" in autoresume.notes()


def tiny_model():
    config = transformers.GPT2Config(n_layer=1, n_head=1, n_embd=8, vocab_size=16, n_positions=4)
    return transformers.GPT2LMHeadModel(config)


def train(out, **options):
    arguments = transformers.TrainingArguments(
        output_dir=str(out),
        max_steps=200,
        save_steps=100,
        per_device_train_batch_size=1,
        use_cpu=True,
        report_to=[],
        disable_tqdm=True,
        **options,
    )
    tokens = torch.arange(4)
    trainer = transformers.Trainer(
        tiny_model(), arguments, train_dataset=[{"input_ids": tokens, "labels": tokens}] * 200
    )
    trainer.train()
    trainer.save_model()
    trainer.save_state()


@pytest.fixture(scope="module")
def trainer_output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trainer")
    train(folder)
    return folder


@pytest.fixture
def newest(trainer_output, out):
    shutil.copytree(trainer_output, out, dirs_exist_ok=True)
    return out / "checkpoint-200"


def test_the_trainers_checkpoint_outranks_its_final_export(autoresume, newest):
    entries = autoresume.entries()
    assert autoresume.latest() == "checkpoint-200"
    assert entries["checkpoint-200"]["layout"] == "huggingface"
    assert entries["checkpoint-200"]["bytes"] == sum(f.stat().st_size for f in newest.iterdir())
    assert entries["model.safetensors"]["usable"] is False
    assert "training_args.bin" not in entries


def test_a_trainer_folder_without_its_state_file_is_skipped(autoresume, newest):
    (newest / "trainer_state.json").unlink()
    assert autoresume.latest() == "checkpoint-100"
    assert (
        "skipping checkpoint-200: trainer_state.json is missing; taking checkpoint-100"
        in autoresume.notes()
    )


@pytest.mark.parametrize(
    "member", ["trainer_state.json", "optimizer.pt", "model.safetensors", "rng_state.pth"]
)
def test_a_trainer_folder_with_a_torn_member_is_skipped(autoresume, newest, member):
    cut(newest / member)
    assert autoresume.latest() == "checkpoint-100"
    assert f"skipping checkpoint-200: {member}" in autoresume.notes()


@pytest.mark.parametrize("member", ["optimizer.pt", "scheduler.pt", "model.safetensors"])
def test_a_trainer_folder_with_a_member_of_zeros_is_skipped(autoresume, newest, member):
    write(newest / member, bytes((newest / member).stat().st_size))
    assert autoresume.latest() == "checkpoint-100"


def test_a_trainer_folder_marked_incomplete_is_skipped(autoresume, newest):
    write(newest / "checkpoint-is-incomplete.txt")
    assert autoresume.latest() == "checkpoint-100"


def test_a_trainer_folder_that_lacks_a_usual_file_is_called_suspect(autoresume, newest):
    (newest / "rng_state.pth").unlink()
    assert autoresume.latest() == "checkpoint-200"
    assert "checkpoint-200 is suspect: it lacks rng_state.pth" in autoresume.notes()


@pytest.mark.parametrize("logged", [2, 250_000])
def test_a_trainers_history_may_be_long_and_hold_nan(autoresume, newest, logged):
    path = newest / "trainer_state.json"
    history = [{"loss": float("nan"), "grad_norm": float("-inf")}] * logged
    path.write_text(json.dumps({"log_history": history}, indent=2) + "\n")
    assert autoresume.latest() == "checkpoint-200"
    cut(path, by=3)
    assert autoresume.latest() == "checkpoint-100"


def test_save_only_model_is_never_offered(autoresume, out):
    train(out, save_only_model=True)
    assert autoresume.latest() is None
    assert "skipping checkpoint-200: it holds only weights" in autoresume.notes()


@pytest.mark.parametrize("harm", ["none", "delete a shard", "cut a shard", "delete the index"])
def test_a_folder_needs_every_shard(autoresume, newest, harm):
    (newest / "model.safetensors").unlink()
    tiny_model().save_pretrained(newest, max_shard_size="2KB")
    shard = sorted(newest.glob("model-*.safetensors"))[1]
    if harm == "delete a shard":
        shard.unlink()
    elif harm == "cut a shard":
        cut(shard, by=1)
    elif harm == "delete the index":
        (newest / "model.safetensors.index.json").unlink()
    assert autoresume.latest() == ("checkpoint-200" if harm == "none" else "checkpoint-100")


def test_loose_shards_count_as_their_index(autoresume, out):
    tiny_model().save_pretrained(out, max_shard_size="2KB")
    assert autoresume.latest() is None
    (out / "config.json").unlink()
    assert list(autoresume.entries()) == [autoresume.latest()] == ["model.safetensors.index.json"]
    cut(next(out.glob("model-00002-*")), by=1)
    assert autoresume.latest() is None
    assert "model-00002-" in autoresume.notes()


@pytest.fixture
def accelerated(out):
    naming = ProjectConfiguration(project_dir=str(out), automatic_checkpoint_naming=True)
    accelerator = Accelerator(cpu=True, project_config=naming)
    accelerator.prepare(*trained())
    for _ in range(11):
        accelerator.save_state()
    return accelerator


def test_accelerate_is_ordered_by_number(autoresume, out, accelerated):
    stamp(out / "checkpoints/checkpoint_10", 0)
    assert autoresume.latest() == "checkpoints/checkpoint_10"
    assert autoresume.entries()["checkpoints/checkpoint_10"]["layout"] == "accelerate"


def test_accelerate_needs_its_random_states(autoresume, out, accelerated):
    (out / "checkpoints/checkpoint_10/random_states_0.pkl").unlink()
    cut(out / "checkpoints/checkpoint_9/random_states_0.pkl")
    assert autoresume.latest() == "checkpoints/checkpoint_8"
    assert "checkpoint_10: random_states_0.pkl is missing" in autoresume.notes()


def test_accelerate_needs_as_many_ranks_as_before(autoresume, out, accelerated):
    for index in range(10):
        save(out / f"checkpoints/checkpoint_{index}/random_states_1.pkl")
    assert autoresume.latest() == "checkpoints/checkpoint_9"
    assert "lacks random_states_1.pkl" in autoresume.notes()


def test_accelerate_is_known_under_any_name(autoresume, out):
    accelerator = Accelerator(cpu=True)
    accelerator.prepare(*trained())
    accelerator.save_state(str(out / "resume-here"))
    assert list(autoresume.entries()) == ["resume-here"]


def save_dcp(path, weights_only=False, **options):
    model, optimizer = get_state_dict(*trained())
    value = model if weights_only else {"model": model, "optimizer": optimizer}
    dcp.save(value, checkpoint_id=path, **options)
    return path


@pytest.mark.parametrize("harm", ["none", "no metadata", "cut metadata", "cut data", "no data"])
@pytest.mark.parametrize("metadata", [".metadata", "__0.metadata"])
def test_dcp_needs_its_metadata_and_all_that_it_names(autoresume, out, harm, metadata):
    for step in (9, 10):
        folder = save_dcp(out / f"checkpoint/step-{step}", use_collectives=metadata == ".metadata")
    assert (folder / metadata).exists()
    if harm != "none":
        path = folder / (metadata if "metadata" in harm else "__0_0.distcp")
        path.unlink() if harm.startswith("no ") else cut(path, by=1)
    assert autoresume.latest() == f"checkpoint/step-{10 if harm == 'none' else 9}"


def test_dcp_by_rank_needs_each_ranks_metadata(autoresume, out):
    folder = save_dcp(out / "step-1", use_collectives=False)
    shutil.copy(folder / "__0_0.distcp", folder / "__1_0.distcp")
    assert autoresume.entries()["step-1"]["reason"] == "__1.metadata is missing"


def test_a_last_dcp_save_of_weights_alone_yields_to_a_full_one(autoresume, out):
    save_dcp(out / "step-10")
    save_dcp(out / "step-20", weights_only=True)
    assert autoresume.latest() == "step-10"
    assert "skipping step-20" in autoresume.notes()


@pytest.mark.parametrize("inner", ["", "weights"])
def test_a_sharded_lightning_or_nemo_checkpoint_is_a_dcp_folder(autoresume, out, inner):
    for name in ("epoch=0-step=5.ckpt", "epoch=1-step=10.ckpt"):
        save(save_dcp(out / name / inner) / ("common.pt" if inner else "meta.pt"), {"epoch": 0})
    (out / "epoch=1-step=10.ckpt" / inner / ".metadata").unlink()
    assert autoresume.latest() == "epoch=0-step=5.ckpt"
