"""The examples outside a job: a run that is cut short and resumed ends like an unbroken one."""

import re
import socket
from pathlib import Path

import pytest
from support import DEADLINE, ROOT, await_path, call, finish

pytestmark = pytest.mark.long

EXAMPLES = ROOT / "contrib/examples"


def outcome(processes):
    """The step that the ranks started at, and their result."""
    output = "".join([finish(process) for process in processes])
    (first,) = re.findall(r"^started at step (\d+)$", output, re.MULTILINE)
    (result,) = re.findall(r"^result: ([0-9a-f]+)$", output, re.MULTILINE)
    return int(first), result


@pytest.fixture(scope="module")
def trainer(tmp_path_factory):
    program = tmp_path_factory.mktemp("trainer") / "trainer"
    patterns = ["client/*.c", "protocol/*.c", "store/base/*.c", "solo/*.c", "util/*.c"]
    patterns.append("cuda/absent.c")
    sources = [path for pattern in patterns for path in (ROOT / "lib").glob(pattern)]
    flags = ["-D_GNU_SOURCE", "-Ilib", "-Ilib/client"]
    call("cc", *flags, "-o", program, *EXAMPLES.glob("trainer*.c"), *sources, cwd=ROOT)
    return program


@pytest.fixture
def train(trainer, start):
    def start_ranks(count, folder, *options):
        variables = {"WORLD_SIZE": count, "AUTORESUME_CKPT_DIR": folder}
        return [start(trainer, *options, RANK=rank, **variables) for rank in range(count)]

    return start_ranks


def test_the_trainer_learns(train):
    losses = re.findall(r"loss (\S+)", finish(*train(1, "run", "--steps=300")))
    assert float(losses[-1]) < float(losses[0]) / 2


@pytest.mark.parametrize("count", [2, 3, 7])
def test_the_trainers_result_is_the_same_for_any_number_of_ranks(train, count):
    reference = outcome(train(1, "one", "--steps=200"))
    assert outcome(train(count, "many", "--steps=200")) == reference
    assert outcome(train(count, "longer", "--steps=201")) != reference


def test_the_trainer_resumes_after_it_is_killed(train, tmp_path):
    processes = train(3, "run", "--steps=100000", "--step-ms=10", "--save-every=70")
    await_path(tmp_path / "run/step-000000070")
    for process in reversed(processes):
        process.kill()
        process.wait(DEADLINE)
    first, result = outcome(train(2, "run", "--steps=5000"))
    assert first >= 70
    assert outcome(train(1, "unbroken", "--steps=5000")) == (0, result)


@pytest.mark.parametrize("option", ["--steps=-1", "--steps=1e3", "--step-ms=", "--what", "stray"])
def test_the_trainer_refuses_a_bad_option(train, option):
    (process,) = train(1, "run", option)
    assert process.wait(DEADLINE) == 2
    assert "--step" in process.stdout.read()


def test_ddp_resumes_mid_epoch_as_one_plain_process(torch_python, start):
    def ddp(*options):
        command = [torch_python, EXAMPLES / "ddp.py", *options]
        return outcome([start(*command, GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS=1)])

    _, unbroken = ddp("--steps=140", "--save-every=77")
    assert ddp("--steps=140") == (77, unbroken)


def test_ddp_resumes_mid_epoch_under_torchrun(torch_python, start):
    """Four ranks, since a sum of two is the same in either order and would hide DDP's buckets."""

    def ddp(folder, *options):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        launcher = [torch_python, Path(__file__).with_name("loopback_torchrun.py")]
        launcher += ["--nnodes=2", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
        launcher += [f"--master-port={port}"]
        program = [EXAMPLES / "ddp.py", *options]
        variables = {"AUTORESUME_CKPT_DIR": folder, "GLOO_SOCKET_IFNAME": "lo"}
        return outcome(
            [start(*launcher, f"--node-rank={n}", *program, **variables) for n in (0, 1)]
        )

    _, unbroken = ddp("unbroken", "--steps=70")
    _, short = ddp("run", "--steps=45", "--save-every=41")
    assert short != unbroken
    assert ddp("run", "--steps=70") == (41, unbroken)


def test_background_saves_on_two_ranks_resume_exactly(torch_python, start, tmp_path):
    def train(meet, *options):
        command = [torch_python, EXAMPLES / "background.py", f"--meet={tmp_path / meet}", *options]
        variables = {"WORLD_SIZE": 2, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": 1}
        return outcome([start(*command, RANK=rank, **variables) for rank in (0, 1)])

    _, unbroken = train("first", "--steps=50", "--save-every=20")
    assert train("second", "--steps=50") == (40, unbroken)
