"""The command line, its output and its exit codes."""

import os
import re
import subprocess

import pytest
from saving import cut, save


def test_an_empty_folder_and_a_missing_one_have_no_checkpoint(autoresume, out):
    for folder, words in [(out, "found no checkpoint"), (out / "missing", "does not exist")]:
        for command, status in [("latest", 1), ("list", 0)]:
            result = autoresume(command, folder)
            assert (result.returncode, result.stdout) == (status, "")
            assert words in result.stderr
    assert autoresume.listing() == {"dir": str(out), "latest": None, "checkpoints": [], "notes": []}
    assert autoresume("latest", out, "--json").stdout == "null\n"
    assert list(out.iterdir()) == []


def test_a_folder_of_stages_points_to_them_and_not_to_a_pattern(autoresume, out):
    (out / "train/.autoresume").mkdir(parents=True)
    for command, status in [("latest", 1), ("list", 0)]:
        result = autoresume(command, out)
        assert (result.returncode, result.stdout) == (status, "")
        assert str(out / "train") in result.stderr
        assert "--ckpt-pattern" not in result.stderr


def test_our_own_checkpoint_outranks_a_newer_and_higher_one(autoresume, out):
    save(out / "step-000000120/state.pt", at=1)
    (out / "latest").symlink_to("step-000000120")
    save(out / "ckpt_500.pt", at=2)
    assert autoresume.latest() == autoresume.latest("--ckpt-pattern=*") == "step-000000120"
    entries = autoresume.listing()["checkpoints"]
    assert [(entry["name"], entry["layout"]) for entry in entries] == [
        ("step-000000120", "autoresume"),
        ("ckpt_500.pt", "torch"),
    ]


def test_another_programs_checkpoint_stands_in_for_a_torn_one_of_ours(autoresume, out):
    (out / "step-000000120").mkdir()
    save(out / "ckpt_5.pt")
    assert autoresume.latest() == "ckpt_5.pt"
    assert "skipping step-000000120" in autoresume.notes()


def test_keep_marks_ours_and_refuses_others(autoresume, out):
    ours = save(out / "step-000000120/state.pt").parent
    assert autoresume.entries()[ours.name]["kept"] is False
    assert [autoresume("keep", ours).returncode for _ in range(2)] == [0, 0]
    assert autoresume.entries()[ours.name]["kept"] is True
    refusal = autoresume("keep", save(out / "ckpt_5.pt"))
    assert (refusal.returncode, "copy it" in refusal.stderr) == (1, True)
    assert autoresume("keep", out / "step-000000121").returncode == 1


def test_the_table_stars_the_offer_and_gives_reasons(autoresume, out):
    save(out / "ckpt_1.pt", at=0)
    cut(save(out / "ckpt_2.pt"))
    head, torn, whole = autoresume("list", out, env={"TZ": "UTC"}).stdout.splitlines()
    assert head.split() == ["CHECKPOINT", "STEP", "SIZE", "SAVED", "VERDICT"]
    assert re.fullmatch(r"  ckpt_2.pt +2 .* torn: it is cut short.*", torn)
    assert re.fullmatch(r"\* ckpt_1.pt +1 +\d\.\d KiB  2020-09-13 12:26:40  whole", whole)


def test_a_relative_folder_gives_an_absolute_path(autoresume, out):
    path = save(out / "-run/last.pt")
    assert autoresume("latest", "--", "-run/", cwd=out).stdout == f"{path}\n"


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_columns_line_up_whatever_the_names_and_the_locale(autoresume, out, monkeypatch, locale):
    monkeypatch.setenv("LC_ALL", locale)
    for name in ("plain_model_1.pt", "déjà_vu_a\\b_2.pt"):
        save(out / "new").rename(out / name)
    head, *rows = autoresume("list", out).stdout.splitlines()
    assert sorted(row[2:].split()[0] for row in rows) == ["déjà_vu_a\\b_2.pt", "plain_model_1.pt"]
    assert {row.index("whole") for row in rows} == {head.index("VERDICT")}


def test_odd_names_neither_forge_lines_nor_break_json(autoresume, out):
    name = os.fsdecode(b"a\n\x1b[2J\xff\xc3\xa9 $(x)_%d.pt")
    save(out / "good").rename(out / (name % 1))
    cut(save(out / "torn")).rename(out / (name % 2))
    assert autoresume.latest() == name % 1
    table = autoresume("list", out)
    assert (table.stdout.count("\n"), table.stderr.count("\n")) == (3, 1)
    assert "\x1b" not in table.stdout + table.stderr
    assert "a\n\x1b[2J?é $(x)_1.pt" in autoresume.entries()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Usage"),
        (["lastest"], "no command 'lastest'"),
        (["latest"], "needs a folder"),
        (["latest", ""], "needs a folder"),
        (["list", "a", "b"], "takes one folder"),
        (["list", "a", "--frob"], "--frob is not an option"),
        (["list", "-xy", "a"], "-xy is not an option"),
        (["keep", "a", "--json"], "--json is not an option"),
        (["list", "a", "--ckpt-pattern"], "needs a value"),
        (["list", "a", "--ckpt-pattern=/x/*"], "relative to --ckpt-dir"),
    ],
)
def test_a_wrong_command_line_exits_2_and_says_why(autoresume, arguments, words):
    result = autoresume(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr


def test_trouble_exits_3_so_that_a_script_does_not_start_afresh(autoresume, out):
    assert autoresume("latest", save(out / "last.pt")).returncode == 3
    with open("/dev/full", "w") as full:
        assert subprocess.call([autoresume.program, "latest", out], stdout=full) == 3


def test_help_and_version(autoresume):
    assert re.fullmatch(r"autoresume \d+\.\d+\.\d+\n", autoresume("--version").stdout)
    for command in ("latest", "list", "keep"):
        assert command in autoresume("--help").stdout
        assert autoresume(command, "--help").stdout.startswith(f"Usage: autoresume {command} ")
