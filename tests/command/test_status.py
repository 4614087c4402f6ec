"""What status and the requests make of a folder alone."""

import json
import os
import pty
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ENDED = {"state": "ended", "outcome": "finished"}


@pytest.mark.parametrize(
    ("fields", "state", "code"),
    [
        ({"idle": 9}, "training", 0),
        ({"idle": 11}, "stuck", 4),
        ({"idle": 11, "state": "saving"}, "stuck", 4),
        ({"idle": 500, "patience_ms": 0, "way": "signal"}, "training", 0),
        ({"advanced_ms": 0, "state": "starting"}, "stuck", 4),
        ({"age": -60}, "training", 0),  # the node's clock is ahead
        ({"age": 5}, "lost", 4),
        ({"age": 5, **ENDED}, "finished", 0),
        ({"state": "ended", "outcome": "requeued"}, "queued", 0),
        ({"state": "ended", "outcome": "failed", "idle": 99}, "failed", 0),
        ({"state": "newer", "version": 7, "more": [1]}, "newer", 0),
    ],
)
def test_the_state_and_the_exit_code(autoresume, fields, state, code):
    autoresume.write_run(7, **fields)
    for name in ((), ("7",), ("run7",)):
        (run,) = autoresume.runs(*name)
        assert (run["job"], run["state"], run["needs_attention"]) == ("7", state, code == 4)
        assert autoresume("status", *name).returncode == code


@pytest.mark.parametrize(("after_ms", "state"), [(-100, "starting"), (100, "training")])
def test_a_run_that_has_saved_since_its_status_is_not_starting(autoresume, after_ms, state):
    own = autoresume.write_run(7, state="starting", step=-1) / ".autoresume"
    written = json.loads((own / "status.json").read_text())["time_ms"]
    commit = {"version": 1, "cluster": "far", "job": 7, "attempt": 2, "event": "commit", "step": 5}
    (own / "events.jsonl").write_text(json.dumps(commit | {"time_ms": written + after_ms}) + "\n")
    (run,) = autoresume.runs("7")
    assert (run["state"], run["checkpoint_step"]) == (state, 5)


def test_the_manual_shows_the_table_that_is_printed(autoresume):
    now = int(time.time() * 1000)

    def times(saved, due):
        return {
            "checkpoint_ms": now - saved * 60_000,
            "next_request_ms": now + due * 60_000 + 59_000,
        }

    autoresume.write_run(
        4711, name="llama", gpus=32, step=48210, step_us=2_400_000, **times(12, 18)
    )
    autoresume.write_run(4720, name="vit", gpus=8, attempt=0, idle=47, **times(55, 200))
    autoresume.write_run(4698, name="sweep", step=9000, **ENDED, **times(300, 0))
    assert autoresume("status").stdout in (ROOT / "docs/command.md").read_text()


def test_the_manual_has_each_field_and_quotes_the_examples(autoresume):
    manual = (ROOT / "docs/command.md").read_text()
    autoresume.write_run(7)
    assert [key for key in autoresume.runs()[0] if f"`{key}`" not in manual] == []
    examples = list((ROOT / "contrib/examples/command").iterdir())
    assert examples
    for example in examples:
        assert example.read_text().split("\n", 1)[1] in manual


def test_the_list_has_each_folder_once_and_leaves_out_old_runs(autoresume):
    autoresume.write_run(1, "shared", age=60, **ENDED)
    autoresume.write_run(2, "shared")
    autoresume.write_run(3, age=3000, **ENDED)
    shutil.rmtree(autoresume.write_run(4))
    assert [run["job"] for run in autoresume.runs()] == ["2"]
    assert [run["job"] for run in autoresume.runs("--all")] == ["2", "3"]


def test_a_long_list_is_cut_but_never_a_run_that_goes_on(autoresume):
    for job in range(1, 61):
        autoresume.write_run(job, **(ENDED if job > 30 else {"idle": 20 * (job > 22)}))
    table = autoresume("status").stdout
    assert [table.count(word) for word in (" STUCK ", " training ", " finished  ")] == [8, 22, 10]
    assert "and 20 more" in table
    assert table.endswith("! and 3 more\n")


def test_a_folder_that_is_named_by_digits_is_still_a_folder(autoresume):
    theirs = autoresume.write_run(123) / "step-000000001"
    theirs.mkdir()
    (theirs / "state").write_text("x")
    assert autoresume("latest", "123").stdout == f"{theirs}\n"
    (autoresume.home / "123").mkdir()
    assert autoresume("latest", "123").returncode == 1
    assert autoresume.runs("123")[0]["job"] == "123"
    autoresume.write_run(5, "123")
    assert autoresume.runs("123")[0]["job"] == "5"
    assert [autoresume(command, "77").returncode for command in ("list", "latest", "status")] == [
        0,
        1,
        1,
    ]


def test_an_array_is_found_by_its_id_a_task_or_its_folder(autoresume):
    for job, task in [(51, 0), (52, 10), (50, 2)]:
        autoresume.write_run(job, f"array/{task}", array_job=50, array_task=task)
    autoresume.write_run(53)
    for name in ("50", "array"):
        assert [run["job"] for run in autoresume.runs(name)] == ["50_0", "50_2", "50_10"]
    assert [run["job"] for run in autoresume.runs("50_2", "52")] == ["50_2", "52"]
    assert autoresume("status", "50_3").returncode == 1


def test_a_folder_of_release_0_1_shows_its_ending(autoresume):
    shutil.copytree(ROOT / "tests/releases/0.1.0-folder", autoresume.home / "old", symlinks=True)
    (run,) = autoresume.runs("old")
    assert (run["state"], run["attempt"], run["checkpoint_step"]) == ("stopped", 2, 236)
    assert "--auto-resume-max is used up" in run["remark"]


def test_users_text_and_damage_reach_no_terminal(autoresume):
    odd = "a\n\x1b[2J\x9b\x7f%FF"
    folder = autoresume.write_run(
        7, "b\x1b[H", name=odd, stage=odd, way=odd, nodes=odd, idle=20, limit_ms=2**59, gpus=-3
    )
    (folder / ".autoresume/events.jsonl").write_bytes(
        b'\0\xff{"job":7,\n[]\n{"job":7,"time_ms":1e99}'
    )
    for arguments in ((), ("7",), ("--json",)):
        result = autoresume("status", *arguments)
        assert result.returncode == 4
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", result.stdout + result.stderr)
    assert autoresume.runs()[0]["name"] == "a\n\x1b[2J\x9b\x7f?"
    (folder / ".autoresume/status.json").write_text('{"version":1,"job":')
    (folder / ".autoresume/events.jsonl").unlink()
    os.mkfifo(folder / ".autoresume/events.jsonl")
    assert "no job has used" in autoresume("status", folder).stderr


def test_a_stuck_run_is_red_on_a_terminal_unless_colour_is_off(autoresume):
    autoresume.write_run(7, idle=20)
    for extra, red in [({}, True), ({"NO_COLOR": "1"}, False)]:
        screen, terminal = pty.openpty()
        environment = autoresume.environment | {"TERM": "xterm"} | extra
        subprocess.call([autoresume.program, "status"], stdout=terminal, env=environment)
        assert (b"\x1b[1;31m! 7" in os.read(screen, 4096)) == red
        os.close(screen)
        os.close(terminal)


def test_a_stop_that_a_requeue_overtakes_goes_on_to_the_next_attempt(autoresume):
    own = autoresume.write_run(7) / ".autoresume"

    def answer(asked, reply, **changes):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            for request in own.glob("requests/" + "?" * 16):
                if json.loads(request.read_text())["attempt"] == asked:
                    status = json.loads((own / "status.json").read_text()) | changes
                    for path, record in [
                        (own / "status.json", status),
                        (f"{request}.answer", reply),
                    ]:
                        (own / "draft").write_text(json.dumps({"version": 1} | record))
                        (own / "draft").rename(path)
                    return
            time.sleep(0.05)
        pytest.fail(f"attempt {asked} was not asked")

    command = [autoresume.program, "stop", "7", "--timeout=2m"]
    with subprocess.Popen(command, env=autoresume.environment, stdout=subprocess.PIPE) as asker:
        answer(2, {"state": "refused"}, attempt=3)
        answer(3, {"state": "done", "step": 9}, state="ended", outcome="stopped")
        assert asker.stdout.read().startswith(b"job 7 saved step 9 and has stopped")
    assert asker.returncode == 0


def test_a_run_whose_progress_cannot_be_seen_is_marked(autoresume):
    autoresume.write_run(6, way="signal")
    assert "?" not in autoresume("status").stdout
    autoresume.write_run(7, way="signal", patience_ms=0, idle=500)
    table = autoresume("status").stdout
    assert re.search(r"6 +training .*\n +7 +training\? .*\n +\? .* cannot be told\n$", table)


@pytest.mark.parametrize(("quiet", "code"), [(119, 0), (121, 4)])
def test_a_run_that_saves_only_on_a_signal_is_judged_by_its_log(autoresume, quiet, code):
    grown = int(time.time() * 1000) - quiet * 60_000
    autoresume.write_run(7, way="signal", patience_ms=0, idle=500, gpus=8, output_ms=grown)
    result = autoresume("status")
    assert result.returncode == code
    assert "?" not in result.stdout
    alarm = re.search("! job 7 has written nothing to its log for 2 h.*holds 8 GPUs", result.stdout)
    assert bool(alarm) == (code == 4)


def test_watch_takes_its_time_as_the_next_word_unless_that_is_a_run(autoresume):
    autoresume.write_run(7, "5m", **ENDED)
    for words, pace in [(["3s", "7"], "3 s"), (["7"], "10 s"), (["5m"], "10 s")]:
        result = autoresume("status", "--watch", *words)
        assert (result.returncode, result.stderr) == (0, "")
        assert re.search(f"every {pace}\n.*finished", result.stdout, re.DOTALL)


def test_one_run_tells_of_a_lull_before_it_counts_as_stuck(autoresume):
    autoresume.write_run(6, idle=1)
    autoresume.write_run(7, idle=9)
    assert "Progress" not in autoresume("status", "6").stdout
    assert "none seen for 9 min" in autoresume("status", "7").stdout


@pytest.mark.parametrize(("saved_ago", "step"), [(0, 1205), (5, 1200)])
def test_the_step_is_not_behind_a_later_checkpoint(autoresume, saved_ago, step):
    saved = int(time.time() * 1000) - saved_ago * 60_000
    autoresume.write_run(7, idle=1, checkpoint_step=1205, checkpoint_ms=saved)
    assert autoresume.runs()[0]["step"] == step


def test_a_script_that_exits_0_without_training_is_doubted(autoresume):
    autoresume.write_run(6, **ENDED)
    autoresume.write_run(7, way="none", step=-1, **ENDED)
    assert autoresume.runs("6")[0]["remark"] is None
    assert "whether it trained" in autoresume.runs("7")[0]["remark"]


@pytest.mark.parametrize("command", ["status", "stop"])
def test_a_file_is_not_taken_for_a_run(autoresume, command):
    (autoresume.home / "train.sh").touch()
    result = autoresume(command, "train.sh")
    assert result.returncode == 1
    assert "train.sh is not a folder; give a job id" in result.stderr


def test_a_request_that_a_stuck_run_has_taken_names_the_ways_out(autoresume):
    own = autoresume.write_run(7, idle=20) / ".autoresume"
    command = [autoresume.program, "stop", "7", "--timeout=2m"]
    with subprocess.Popen(
        command, env=autoresume.environment, stderr=subprocess.PIPE, text=True
    ) as asker:
        assert "job 7: asked" in asker.stderr.readline()
        (request,) = own.glob("requests/" + "?" * 16)
        (own / "draft").write_text(json.dumps({"version": 1, "state": "taken"}))
        (own / "draft").rename(f"{request}.answer")
        assert any("may never save; `scontrol requeue`" in line for line in asker.stderr)
        asker.terminate()
        assert "it has taken the request, but it is stuck" in asker.stderr.read()


def test_a_run_with_no_sign_of_life_is_not_asked(autoresume):
    folder = autoresume.write_run(7, age=10)
    assert autoresume("requeue", "7").returncode == 5
    assert not (folder / ".autoresume/requests").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["stop"], "needs job ids or folders"),
        (["stop", ""], "empty word"),
        (["stop", "1", "--node=a"], "or else --node"),
        (["stop", "--node=a", "--node=b"], "given twice"),
        (["stop", "--node=/etc/hosts"], "not a list of nodes"),
        (["stop", "1", "--force"], "not an option"),
        (["requeue", "1", "--timeout=90"], "write it as 30s"),
        (["status", "--wacth=5s"], "did you mean --watch?"),
        (["status", "-json"], "did you mean --json?"),
        (["stop", "--nodes=a"], "did you mean --node?"),
        (["status", "--watch", "0s"], "a second or more"),
        (["status", "--watch=0s"], "a second or more"),
        (["status", "1", "--node=a"], "not both"),
    ],
)
def test_a_wrong_command_line_exits_2_and_says_why(autoresume, arguments, words):
    result = autoresume(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr


def test_slurm_is_not_waited_for_without_its_configuration_or_for_a_local_run(autoresume):
    autoresume.environment["SLURM_CONF"] = "/no/slurm.conf"
    autoresume.write_run(900000001, cluster="local:elsewhere")
    named = autoresume("status", "900000001")
    assert (named.returncode, named.stderr) == (0, "")
    listed = autoresume("status")
    assert (listed.returncode, "training" in listed.stdout) == (3, True)
    assert "which SLURM_CONF names" in listed.stderr
