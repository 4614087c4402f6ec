"""Formats other than PyTorch's. The files in samples/ were written by GROMACS 2022.5, LAMMPS of
29 Sep 2021 and HDF5 2.0; the number in a name is its step. CP2K's are stand-ins."""

import io
import pickle
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from saving import cut, save, write


def sample(name):
    return (Path(__file__).parent / "samples" / name).read_bytes()


def cp2k(step):
    lines = [
        " # Version information for this restart file ",
        *[" &MOTION", "   &MD", f"     STEP_START_VAL  {step}", "   &END MD", " &END MOTION"],
        *[" &FORCE_EVAL", "   &SUBSYS", "     &COORD", "Ar 1.0 2.0 3.0", "     &END COORD"],
        *["   &END SUBSYS", " &END FORCE_EVAL", ""],
    ]
    return "\n".join(lines).encode()


def tar(members=1, **headers):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for index in range(members):
            info = tarfile.TarInfo(f"part{index}.pt")
            info.size, info.pax_headers = 3, headers
            archive.addfile(info, io.BytesIO(b"abc"))
        end = archive.offset + 1024
    return buffer.getvalue()[:end]


def bundle(*names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            archive.writestr(name, "x" * 100)
    return buffer.getvalue()


def npz():
    buffer = io.BytesIO()
    np.savez(buffer, np.ones(5))
    return buffer.getvalue()


FORMATS = {
    "gromacs": ("state_{}.cpt", sample("gromacs-100")),
    "lammps": ("restart.{}", sample("lammps-500")),
    "cp2k": ("ar-{}.restart", cp2k(7)),
    "old hdf5": ("cp-{}.weights.h5", sample("hdf5-earliest")),
    "new hdf5": ("model_{}.hdf5", sample("hdf5-latest")),
    "tar": ("ep{}-rank0.tar", tar(2, comment="x")),
    "keras": ("net.{}.keras", bundle("config.json", "model.weights.h5")),
    "policy": ("agent_{}_steps.zip", bundle("policy.pth", "policy.optimizer.pth")),
    "npz": ("ckpt_{}.npz", npz()),
    "pickle": ("checkpoint{}.pkl", pickle.dumps({"w": [1.5] * 9})),
}


@pytest.mark.parametrize("kind", FORMATS)
def test_only_the_whole_file_is_usable_and_it_needs_no_pattern(autoresume, out, kind):
    name, data = FORMATS[kind]
    sizes = sorted({*range(0, len(data), 13), *range(len(data) - 40, len(data))})
    write(out / name.format(1), data, at=0)
    for size in sizes:
        write(out / name.format(size + 2), data[:size], at=1)
    usable = [name for name, entry in autoresume.entries().items() if entry["usable"]]
    assert usable == [name.format(1)] == [autoresume.latest()]


@pytest.mark.parametrize(
    ("name", "source", "step"),
    [
        *[(name, "gromacs-200", 200) for name in ("md.cpt", "state.cpt", "md_prev.cpt")],
        *[(name, "gromacs-200", 200) for name in ("md_0_1.cpt", "step7_2.cpt", "md_step200.cpt")],
        *[(name, "lammps-1000", 1000) for name in ("restart.1000", "poly.restart", "restart.eq")],
        *[(name, "lammps-1000", 1000) for name in ("tmp.restart.a", "restart2", "melt.rst")],
    ],
)
def test_a_simulation_tells_its_step_under_its_usual_names(autoresume, out, name, source, step):
    path = write(out / name, sample(source))
    assert (autoresume.latest(), autoresume.entries()[name]["step"]) == (name, step)
    cut(path)
    assert autoresume.entries()[name]["verdict"] == "torn"


@pytest.mark.parametrize(
    ("name", "backup", "old", "new"),
    [
        ("md.cpt", "md_prev.cpt", sample("gromacs-100"), sample("gromacs-200")),
        ("ar-1.restart", "ar-1.restart.bak-1", cp2k(10), cp2k(20)),
        ("latest.weights.h5", "latest.weights.h5.bkp", *[sample("hdf5-earliest")] * 2),
    ],
    ids=["gromacs", "cp2k", "keras"],
)
def test_a_backup_only_stands_in_whatever_its_time(autoresume, out, name, backup, old, new):
    write(out / name, new, at=1)
    write(out / backup, old, at=2)
    assert autoresume.latest() == name
    assert len({entry["family"] for entry in autoresume.entries().values()}) == 1
    cut(out / name)
    assert autoresume.latest() == backup


@pytest.mark.parametrize("names", [("restart.2", "restart.1"), ("tmp.restart.b", "tmp.restart.a")])
def test_two_files_may_take_turns(autoresume, out, names):
    write(out / names[0], sample("lammps-500"), at=1)
    write(out / names[1], sample("lammps-1000"), at=2)
    assert autoresume.latest() == names[1]
    assert [entry["step"] for entry in autoresume.entries().values()] == [1000, 500]


def test_a_later_stage_wins_although_it_counts_from_0(autoresume, out):
    write(out / "md_1.cpt", sample("gromacs-200"), at=1)
    write(out / "md_2.cpt", sample("gromacs-100"), at=2)
    assert autoresume.latest() == "md_2.cpt"
    assert len({entry["family"] for entry in autoresume.entries().values()}) == 2


def test_the_base_of_a_lammps_save_in_many_files_proves_nothing(autoresume, out):
    write(out / "restart.base", sample("lammps-base"))
    assert autoresume.latest() is None
    assert autoresume.latest("--ckpt-pattern=*.base") == "restart.base"


@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_hdf5_whose_writer_was_killed_is_torn(autoresume, out, version):
    write(out / "model.h5", sample(f"hdf5-{version}-killed"))
    assert autoresume.entries()["model.h5"]["reason"] == "its writer has not closed it"


@pytest.mark.parametrize("name", ["{}.tar", "NET_{}.PTH", "epoch-{}.model", "g_0000{:02}", "{}.th"])
def test_torch_is_known_by_its_content(autoresume, out, name):
    save(out / "x").rename(out / name.format(9))
    save(out / "x").rename(out / name.format(10))
    cut(save(out / "x")).rename(out / name.format(11))
    assert autoresume.latest() == name.format(10)


def test_data_and_notes_are_no_checkpoints(autoresume, out):
    for name in ("results.pkl", "agent.pkl", "predictions_epoch3.pkl"):
        write(out / name, pickle.dumps([1]))
    for name, data in {"00001.tar": tar(), "code.zip": bundle("a.py"), "x.npz": npz()}.items():
        write(out / name, data)
    write(out / "train.h5", sample("hdf5-latest"))
    for name in ("in.restart", "README.rst", "checkpoint", "last_checkpoint"):
        write(out / name, b"some text\n")
    for name in ("restart.log", "ckpt_3.done"):
        write(out / name)
    assert autoresume.entries() == {}
