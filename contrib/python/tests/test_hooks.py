"""The hook's start, and how a call finds its run. A stand-in takes the framework's place."""

import sys
import textwrap

import pytest
from support import finish

TRAINER = """
class Trainer:
    def train(self, steps=1):
        "Trains."
        return steps
"""
CALL = """
import os, sys, time
from autoresume._hooks import ledger, traits

def call(folder="out", rate=1, epochs=1, ends=True, **more):
    try:
        entry = ledger.take(traits.describe(folder, epochs, rate, None, **more))
    except ledger.DoubtError as doubt:
        sys.exit(print("doubt:", doubt))
    print(entry.number, flush=True)
    run = f"training-{entry.number}"
    (ledger.job_folder() / "dir").write_text(entry.dir)
    (ledger.job_folder() / run / "latest").mkdir(parents=True, exist_ok=True)
    ledger.update(entry.number, run=run, state="finished" if ends else "open")
    if ends:
        ledger.release(entry.number)
"""


@pytest.fixture
def python(start, site, tmp_path):
    """Runs a program in an interpreter whose only site folder is the package's."""
    (tmp_path / "transformers").mkdir()
    (tmp_path / "transformers/__init__.py").write_text("__version__ = '5.0'")
    (tmp_path / "transformers/trainer.py").write_text(TRAINER)

    def run(program, **variables):
        text = f"import site, sys; site.addsitedir({str(site)!r})\n{textwrap.dedent(program)}"
        return finish(start(sys.executable, "-S", "-c", text, **variables))

    return run


@pytest.fixture
def attempt(start, tmp_path):
    (tmp_path / "run").mkdir()

    def run(program, *arguments, number=0, job=4711, wait=True, **variables):
        (tmp_path / "script.py").write_text(CALL + textwrap.dedent(program))
        variables |= {"AUTORESUME_CKPT_DIR": tmp_path / "run", "AUTORESUME_JOB": job}
        command = (sys.executable, "script.py", *arguments)
        process = start(*command, AUTORESUME_ATTEMPT=number, **variables)
        return " ".join(finish(process).split()) if wait else process

    return run


OURS = "print(*(name for name in sys.modules if 'autoresume' in name or 'transf' in name))"
TRAIN = "from transformers.trainer import Trainer; print(Trainer().train(2), Trainer().train())"


def test_outside_a_job_nothing_is_imported(python):
    assert python(OURS) == "\n"


def test_in_a_job_neither_the_package_nor_a_framework_is_imported(python):
    assert python(OURS, AUTORESUME_CKPT_DIR="run") == "_autoresume_hook\n"


def test_a_wrapped_module_looks_as_it_did(python):
    program = """
        import inspect, transformers.trainer as module
        train = module.Trainer.train
        print(inspect.signature(train), train.__doc__, type(module.__spec__.loader).__name__)
        print(hasattr(train, "__wrapped__"), "autoresume" in sys.modules)
    """
    output = python(program, AUTORESUME_CKPT_DIR="run")
    assert output == "(self, steps=1) Trains. SourceFileLoader\nTrue False\n"


def test_off_turns_it_off(python):
    assert python(TRAIN, AUTORESUME_CKPT_DIR="run", AUTORESUME_HOOKS="off") == "2 1\n"


@pytest.mark.parametrize(
    ("setting", "why"),
    [("no", "AUTORESUME_HOOKS=no is neither on nor off"), ("on", "it cannot be imported")],
)
def test_it_steps_back_with_one_line(python, setting, why):
    line, result = python(TRAIN, AUTORESUME_CKPT_DIR="run", AUTORESUME_HOOKS=setting).splitlines()
    assert line.startswith(f"autoresume: this training runs without our callback: {why}")
    assert result == "2 1"


def test_equal_calls_are_told_apart_by_their_order(attempt):
    assert [attempt("call(); call()"), attempt("call(ends=False)")] == ["1 2", "3"]
    assert [attempt("call(); call()", number=1), attempt("call()", number=1)] == ["1 2", "3"]


def test_a_skipped_fold_does_not_lend_its_run(attempt):
    program = """
        for fold in range(3):
            if fold in eval(os.environ["folds".upper()]):
                call()
    """
    assert attempt(program, FOLDS="[0]") == "1"
    assert attempt(program, FOLDS="[1, 2]", number=1) == "2 3"
    assert attempt(program, FOLDS="[2, 0]", number=2) == "1 3"


def test_a_skipped_process_does_not_lend_its_run(attempt):
    program = "os.getenv('VARIANT'); call()"
    assert attempt(program, "a", VARIANT=1) == "1"
    assert attempt(program, "b", VARIANT=1, number=1) == "2"
    assert attempt(program, "a", VARIANT=2, number=2) == "3"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("--out=o/2027-01-02/23-59-01/0", "--out=o/2027-01-03/00-01-09/0"),
        ("--name Jan02_23-59-01 --seed 1", "--name Jan03_00-01-09 --seed 1"),
        ("--out o/4711 --data /tmp/tmp.aB3dE6gH9j", "--out o/4712 --data /tmp/tmp.Zy8xW5vU2t"),
        ("--lr 1", "--resume_from_checkpoint o/checkpoint-5 --lr 1"),
        ("--lr 1", "--resume --lr 1 ckpt_path=last"),
        ("--lr 1", "--load offered --lr 1"),
        ("--master-port 29500 --local-rank=0", "--master-port 10022 --local-rank=0"),
    ],
)
def test_what_changes_with_each_start_makes_no_other_call(attempt, before, after):
    assert attempt("call(ends=False)", *before.split()) == "1"
    assert attempt("call()", *after.split(), job=4712, AUTORESUME_CHECKPOINT="offered") == "1"


def test_a_folder_with_a_random_name_is_followed_within_a_job(attempt):
    assert attempt("call('a'); call('b', ends=False)") == "1 2"
    assert attempt("call('c'); call('d'); call('e')", number=1) == "1 2 3"


def test_a_new_job_may_train_longer_but_a_sweep_may_not(attempt):
    assert attempt("call(epochs=1)", "--epochs=1") == "1"
    assert attempt("call(epochs=2)", "--epochs=2", job=4712) == "1"
    assert attempt("call(epochs=3)", "--epochs=3", job=4712, number=1) == "2"


def test_an_interrupted_call_is_not_left_behind_unseen(attempt):
    assert attempt("call(ends=False)") == "1"
    assert attempt("call()", "--other", number=1).startswith(
        "doubt: this training differs in its command line"
    )
    assert attempt("call(rate=2)", number=1).startswith("doubt: this training differs in its model")
    output = attempt("call(rate=2)", job=4712)
    assert "so it gets a run of its own" in output
    assert output.endswith("training-1/latest 2")


def test_a_doubt_names_the_variable(attempt):
    program = "os.getenv('VARIANT'); call(ends=False)"
    assert attempt(program, VARIANT=1) == "1"
    assert "its environment, $VARIANT from" in attempt(program, VARIANT=2, number=1)


def test_a_process_that_failed_gets_its_runs_back_in_the_same_attempt(attempt):
    assert attempt("call(); call(ends=False)") == "1 2"
    assert attempt("call(); call()") == "1 2"


def test_a_call_that_is_under_way_keeps_its_run(attempt):
    first = attempt("call(ends=False); time.sleep(600)", wait=False)
    assert first.stdout.readline() == "1\n"
    assert attempt("call()") == "2"


def test_after_a_call_that_trains_anew_none_takes_an_earlier_jobs_run(attempt):
    assert attempt("call(rate=1); call(rate=5)") == "1 2"
    assert attempt("call(rate=2)", job=4712) == "3"
    assert attempt("call(rate=2); call(rate=5, ends=False)", job=4713) == "3 4"
    assert attempt("call(rate=2); call(rate=5); call(rate=6)", job=4714) == "3 4 5"
    assert attempt("call(rate=2); call(rate=5); call(rate=6)", job=4714, number=1) == "3 4 5"


@pytest.mark.parametrize("fact", ["OPTIMIZER", "SIZE"])
def test_another_optimizer_or_amount_of_data_is_another_training_in_a_new_job(attempt, fact):
    program = f"call(ends=False, **{{traits.{fact}: %d}})"
    assert attempt(program % 1) == "1"
    assert attempt(program % 2, number=1).startswith("doubt:")
    assert attempt(program % 2, job=4712).endswith("training-1/latest 2")


def test_other_rows_are_a_doubt_also_before_the_interrupted_call(attempt):
    program = "call(**{traits.ROWS: %d}); call(rate=2, ends=False)"
    assert attempt(program % 1) == "1 2"
    assert "Seed the split" in attempt(program % 2, number=1)
    assert attempt(program % 1, number=2) == "1 2"


def test_other_ranks_may_each_have_another_share_of_the_data(attempt):
    program = "call(ends=False, **{traits.SIZE: %d, traits.RANKS: %d})"
    assert [attempt(program % (8, 1)), attempt(program % (4, 2), job=4712)] == ["1", "1"]


def test_other_ranks_may_be_told_their_number_but_nothing_else(attempt):
    program = """
        nodes = int(os.environ["NNODES"])
        call(rate={"rate": 1, "num_nodes": nodes}, ends=False, **{traits.RANKS: nodes})
    """

    def on(nodes, number, seed=1):
        options = "--trainer.num_nodes", str(nodes), f"--gpus={nodes}", f"--seed={seed}"
        return attempt(program, *options, number=number, NNODES=nodes)

    assert [on(2, 0), on(4, 1), on(1, 2)] == ["1", "1", "1"]
    assert "differs in its command line from" in on(2, 3, seed=2)


def test_a_number_of_nodes_counts_while_the_ranks_stay(attempt):
    program = "call(ends=False, **{traits.RANKS: 1})"
    assert attempt(program, "--num_nodes=100") == "1"
    assert attempt(program, "--num_nodes=200", number=1).startswith("doubt:")


def complete(folder, count):
    (folder / "run/.autoresume/memory.json").write_text(f'{{"completions": {count}}}')


def test_a_script_that_has_run_to_its_end_trains_anew_however_often(attempt, tmp_path):
    program = "for n in range(150): call()"
    attempt(program)
    complete(tmp_path, 1)
    assert "so this one trains anew" in attempt(program, job=4712)
    assert (tmp_path / "run/dir").read_text() == "training-300"
    assert "anew" not in attempt(program, job=4712, number=1)
    assert (tmp_path / "run/dir").read_text() == "training-300"


@pytest.mark.parametrize("completions", [0, 1])
def test_a_new_jobs_first_call_gets_what_ckpt_from_names(attempt, tmp_path, completions):
    attempt(f"call(ends={completions})")
    complete(tmp_path, completions)
    (tmp_path / "run/latest").mkdir()
    (tmp_path / "run/.autoresume/jobs").mkdir()
    (tmp_path / "run/.autoresume/jobs/4712@here.json").write_text('{"start": "/a/step-1"}')
    attempt("call(rate=2)", job=4712)
    assert (tmp_path / "run/dir").read_text() == ""
    attempt("call(rate=3)", job=4712)
    assert (tmp_path / "run/dir").read_text().startswith("training-")


def test_a_line_after_a_crashed_program_does_not_end_its_run(attempt, tmp_path):
    assert attempt("call(); call(ends=False)") == "1 2"
    complete(tmp_path, 1)
    assert attempt("call(); call()", job=4712) == "1 2"
    complete(tmp_path, 2)
    assert "trains anew" in attempt("call()", job=4713)


def test_a_new_run_id_forgets_the_calls(attempt):
    assert attempt("call(ends=False)", AUTORESUME_RUN_ID="a") == "1"
    assert attempt("call()", "--other", AUTORESUME_RUN_ID="b", job=4712) == "1"
