"""Single files that torch.save, safetensors and pickle write."""

import json
import os
import pickle
import signal
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from saving import cut, save, state, write

LEGACY = {"_use_new_zipfile_serialization": False}


@pytest.mark.parametrize("ending", [".pt", ".pth", ".ckpt", ".bin", ".pth.tar"])
def test_torch_save_is_whole_under_each_ending(autoresume, out, ending):
    path = save(out / "run1/weights" / f"model_epoch50{ending}")
    (entry,) = autoresume.entries().values()
    assert (entry["path"], entry["verdict"], entry["step"]) == (str(path), "whole", 50)
    assert entry["bytes"] == path.stat().st_size
    assert entry["family"] == f"run1/weights/model_epoch#{ending}"


@pytest.mark.parametrize("options", [{}, LEGACY], ids=["zip", "legacy"])
@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_varied_contents_are_whole_and_one_byte_less_is_torn(autoresume, out, options, protocol):
    shared = torch.arange(10)
    value = {
        "types": [
            torch.ones(3, dtype=getattr(torch, name))
            for name in [
                *["float64", "float16", "bfloat16", "int32", "int16", "int8", "uint8", "bool"],
                *["complex64", "complex128", "float8_e4m3fn", "uint16"],
            ]
        ],
        "views": (shared, shared[2:], torch.empty(0)),
        "module": torch.nn.Linear(2, 2),
        "other": [np.ones(100_000), {1, 2}, 2**70, -5, 0.5, None, b"x" * 300, "é" * 300],
    }
    save(out / "ckpt_1.pt", value, pickle_protocol=protocol, **options)
    cut(save(out / "ckpt_2.pt", value, pickle_protocol=protocol, **options), by=1)
    assert [entry["verdict"] for entry in autoresume.entries().values()] == ["torn", "whole"]


@pytest.mark.parametrize("kind", ["zip", "legacy", "safetensors", "pickle"])
def test_no_prefix_of_a_file_is_whole(autoresume, out, tmp_path, kind):
    source = tmp_path / ("a.safetensors" if kind == "safetensors" else "a.pt")
    if kind == "safetensors":
        save_file(state(2)["model"], source)
    elif kind == "pickle":
        source.write_bytes(pickle.dumps({"weights": np.ones(5)}))
    else:
        save(source, state(2)["model"], **(LEGACY if kind == "legacy" else {}))
    data = source.read_bytes()
    for size in range(len(data) + 1):
        write(out / str(size // 500) / f"ckpt_{size}{source.suffix}", data[:size])
    entries = autoresume.entries().values()
    assert len(entries) == len(data) + 1
    assert [entry["step"] for entry in entries if entry["verdict"] != "torn"] == [len(data)]


def test_a_truncated_pth_is_skipped_explained_and_left_alone(autoresume, out):
    save(out / "model_epoch1.pth")
    torn = cut(save(out / "model_epoch2.pth"))
    before = torn.read_bytes()
    result = autoresume("latest", out)
    assert result.stdout == f"{out}/model_epoch1.pth\n"
    assert result.stderr == (
        "autoresume: skipping model_epoch2.pth: it is cut short (the zip has no end record); "
        "taking model_epoch1.pth\n"
    )
    assert torn.read_bytes() == before


def test_a_save_that_a_signal_handler_ended_is_torn_though_a_valid_zip(autoresume, out):
    def signal_after_first_tensor(frame, event, argument):
        if event == "c_return" and argument.__name__ == "write_record" and file.tell() > 40_000:
            sys.setprofile(None)
            signal.raise_signal(signal.SIGUSR1)

    path = out / "model_epoch2.pth"
    save(out / "model_epoch1.pth")
    before = signal.signal(signal.SIGUSR1, lambda *_: sys.exit(0))
    try:
        with path.open("wb") as file, pytest.raises(SystemExit):
            sys.setprofile(signal_after_first_tensor)
            torch.save([torch.ones(10_000) for _ in range(16)], file)
    finally:
        sys.setprofile(None)
        signal.signal(signal.SIGUSR1, before)
    assert zipfile.ZipFile(path).testzip() is None
    assert autoresume.entries()[path.name]["reason"] == "it has only 1 of its 16 tensors"
    assert autoresume.latest() == "model_epoch1.pth"


def test_a_save_that_failed_while_pickling_is_torn(autoresume, out):
    with pytest.raises((AttributeError, pickle.PicklingError)):
        torch.save({"schedule": lambda step: step}, out / "last.pt")
    assert zipfile.is_zipfile(out / "last.pt")
    assert autoresume.entries()["last.pt"]["reason"] == "the zip has no data.pkl"


def bytes_read(autoresume, out):
    """A shell's counters take in those of the children that it has waited for."""
    script = '"$0" latest "$1" >&2 && cat /proc/$$/io'
    counters = subprocess.check_output(["sh", "-c", script, autoresume.program, out], text=True)
    return int(counters.split()[1])


def test_a_zip64_file_is_judged_without_reading_its_tensors(autoresume, out):
    path = out / "last.pt"
    with torch.serialization.skip_data():
        torch.save([torch.empty(5 << 30, dtype=torch.uint8), torch.empty(1 << 20)], path)
    assert path.stat().st_size > 5 << 30
    assert bytes_read(autoresume, out) < 100_000
    cut(path, by=1)
    assert autoresume.latest() is None


def test_a_zip_of_more_than_65535_entries_is_whole(autoresume, out):
    save(out / "last.pt", [torch.UntypedStorage(1) for _ in range(66_000)])
    assert autoresume.latest() == "last.pt"


def test_legacy_tensors_and_arrays_inside_a_pickle_are_not_read(autoresume, out):
    save(out / "last.pt", [torch.ones(1 << 20), np.zeros(1 << 20), torch.ones(1 << 20)], **LEGACY)
    assert bytes_read(autoresume, out) < 100_000


def test_a_large_safetensors_file_is_judged_by_its_header(autoresume, out):
    size = 100 << 30
    header = json.dumps({"w": {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}}).encode()
    path = write(out / "model.safetensors", struct.pack("<Q", len(header)) + header)
    os.truncate(path, 8 + len(header) + size)
    assert bytes_read(autoresume, out) < 100_000
    os.truncate(path, 8 + len(header) + size + 1)
    assert autoresume.entries()[path.name]["verdict"] == "torn"


def test_nothing_in_a_pickle_is_run(autoresume, out, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    save(out / "last.pt", Payload())
    assert autoresume.latest() == "last.pt"
    assert not (tmp_path / "ran").exists()


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_torchscript_export_is_not_offered(autoresume, out):
    torch.jit.trace(torch.nn.Linear(2, 2), torch.ones(2)).save(str(out / "model.pt"))
    assert autoresume.entries()["model.pt"]["usable"] is False


@pytest.mark.parametrize("protocol", range(2, 6))
def test_a_pattern_gets_plain_pickles_and_npz_checked(autoresume, out, protocol):
    loop = []
    loop.append((loop, frozenset([1]), bytearray(b"x"), range(3), np.ones(3)))
    write(out / "state_1.pkl", pickle.dumps(loop, protocol))
    write(out / "state_2.pkl", pickle.dumps(loop, protocol)[:-1])
    for step in (1, 2):
        np.savez_compressed(out / f"arrays_{step}.npz", np.ones(5))
    cut(out / "arrays_2.npz", by=1)
    for pattern in ("state_*", "arrays_*"):
        entries = autoresume.entries(f"--ckpt-pattern={pattern}").values()
        assert [entry["verdict"] for entry in entries] == ["torn", "whole"]
