"""Unedited scripts under `autoresume run`, against the same scripts without us."""

import os
import re
import sys
from pathlib import Path

import pytest
from support import ROOT, call

pytestmark = pytest.mark.long

PROGRAM = Path(__file__).with_name("cases") / "unedited.py"
BUILD = Path(os.environ.get("BUILD_DIR", ROOT / "build"))
FRAMEWORKS = ["lightning", "transformers", "keras"]
TRAINERS = ["lightning", "transformers"]


class Script:
    def __init__(self, start, site, commands, folder):
        self._start, self._commands, self.folder = start, commands, folder
        # pip's --target is no site folder, so its .pth file would not be read.
        (site / "sitecustomize.py").write_text(f"import site; site.addsitedir({str(site)!r})")

    def write(self, framework, text, *options, shell="{}"):
        self._text = text
        self._line = shell.format(
            " ".join([sys.executable, str(PROGRAM), framework, "s.py", *options])
        )

    def _run(self, name, *prefix, code=0, **variables):
        """Returns the output, and the number of batches that were trained."""
        place = self.folder / name
        place.mkdir(exist_ok=True)
        (place / "s.py").write_text(self._text)
        (place / "batches").write_text("")
        variables = {"KERAS_BACKEND": "torch", "OMP_NUM_THREADS": 1, **variables}
        variables["XLA_FLAGS"] = "--xla_gpu_deterministic_ops=true"  # or two plain runs differ
        variables["PATH"] = f"{self._commands}:{os.environ['PATH']}"
        process = self._start("env", "-C", place, *prefix, "bash", "-c", self._line, **variables)
        output = process.communicate(timeout=600)[0]
        with (place / "log").open("a") as log:
            log.write(output)
        assert process.returncode == code, output
        return output, (place / "batches").stat().st_size

    def plain(self, name="plain", **variables):
        return self._run(name, **variables)

    def job(self, *options, **variables):
        run = ["autoresume", "run", "--time=1h", "--ckpt-dir=out", *options, "--"]
        return self._run("job", *run, **variables)

    def assert_exact(self, stops, *options, **variables):
        """Every attempt's results are the unbroken run's, and no batch is trained twice."""
        expected, batches = self.plain(**variables)
        output, trained = self.job(*options, STOP_AT=stops, **variables)
        assert results(output) == results(expected) != [], output
        assert trained == batches, output
        assert output.count("autoresume: starting the command again") == len(stops.split()), output
        return output


def results(output):
    return list(dict.fromkeys(re.findall(r"^result .*", output, re.MULTILINE)))


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    if not (BUILD / "Makefile").exists():
        pytest.skip("there is no build; set BUILD_DIR")
    stage = tmp_path_factory.mktemp("stage")
    call("make", "-C", BUILD, "stage-e2e", f"STAGE={stage}")
    return stage / "bin"


@pytest.fixture
def script(start, site, commands, tmp_path):
    return Script(start, site, commands, tmp_path)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_folds_that_share_a_folder_each_resume_and_keep_their_best(script, framework):
    script.write(framework, "for fold in range(3): train('out', fold)", "best")
    script.assert_exact("8 27")


@pytest.mark.parametrize("framework", ["lightning", "keras"])
def test_folds_that_write_one_file_each_read_their_own(script, framework):
    script.write(framework, "for fold in range(2): train('out', fold)", "best", "file")
    script.assert_exact("32")


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_job_after_one_that_ran_to_its_end_sees_an_edit_that_we_cannot(script, framework):
    script.write(framework, "train('out')")
    script.job()
    script.write(framework, "X *= 2; train('out')")
    script.assert_exact("8")


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_job_is_given_the_total_before_and_after_a_requeue(script, framework):
    watch = "Path('totals').open('a').write(f'{sys.modules[\"autoresume\"].attach().total} ')"
    script.write(
        framework, f"note = note_batch; note_batch = lambda: (note(), {watch}); train('out')"
    )
    script.job(STOP_AT=8)
    totals = (script.folder / "job/totals").read_text().split()
    assert totals == ["18"] * 18


def test_a_new_job_with_another_rate_leaves_the_only_unfinished_run(script):
    script.write("transformers", "train('logs')")
    script.job(STOP_AT=8, STOP_WITH="stop", code=75)
    script.write("transformers", "train('logs', learning_rate=0.01)")
    assert "so it gets a run of its own" in script.assert_exact("3")


@pytest.mark.parametrize("framework", TRAINERS)
def test_after_a_job_that_ran_to_its_end_the_scripts_own_resume_trains_on(script, framework):
    first, more = "train('out', max_steps=12)", "train('out', ckpt_path='last')"
    if framework == "transformers":
        first, more = "train('out')", "train('out', resume=True, num_train_epochs=4)"
    script.write(framework, first)
    script.plain()
    script.job()
    script.write(framework, more)
    (expected, batches), (output, trained) = script.plain(), script.job()
    assert (results(output), trained, batches) == (results(expected), 6, 6), output


def test_a_replayed_trainer_says_so_and_has_one_summary_and_no_folder_of_ours(script):
    text = "train('out', save_strategy='no')"
    script.write("transformers", text, "summary", shell="{}; exit $FAILS")
    expected, _ = script.plain(FAILS=0)
    first, _ = script.job(FAILS=1, code=1)
    output, trained = script.job(FAILS=0)
    assert (results(first), results(output), trained) == (results(expected), results(expected), 0)
    assert output.count("only loaded its end; to train anew, give --ckpt-from=none") == 1


@pytest.mark.parametrize("framework", ["pytorch_lightning", "transformers", "keras"])
def test_one_trainer_is_fitted_twice_in_a_dated_folder(script, framework):
    script.write(framework, "train(time.strftime('logs/%F/%H-%M-%S'), again=True)")
    script.assert_exact("12 22")


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_second_call_that_had_not_saved_follows_the_first_exactly(script, framework):
    script.write(framework, "train('out', again=True)")
    expected, batches = script.plain()
    output, trained = script.job("--auto-resume-on=all", KILL_AT=19)
    assert (results(output), trained) == (results(expected), batches + 1), output


@pytest.mark.parametrize("framework", TRAINERS)
def test_a_fold_that_stopped_early_is_not_trained_on_by_a_new_job(script, framework):
    text = """
if FRAMEWORK == "lightning":
    import lightning

    class Stop(lightning.Callback):
        def on_train_epoch_end(self, trainer, module):
            trainer.should_stop = True

    lightning.LightningModule.configure_callbacks = lambda _: [Stop()]
else:
    import transformers as hf

    class Stop(hf.TrainerCallback):
        def on_evaluate(self, args, state, control, **_):
            control.should_training_stop = True

    hf.trainer.DEFAULT_CALLBACKS.append(Stop)
for fold in range(2):
    train("logs", fold)
"""
    script.write(framework, text)
    expected, batches = script.plain()
    _, before = script.job(STOP_AT=8, STOP_WITH="stop", code=75)
    output, after = script.job(STOP_AT=8, STOP_WITH="stop")  # fewer batches are left
    assert (results(output), before + after) == (results(expected), batches), output


def test_processes_that_are_skipped_once_done_keep_their_own_runs(script):
    loop = "for s in 1 2 3; do [ -e $s ] || SEED=$s {} || exit; touch $s; done"
    script.write("transformers", "train('elsewhere')", shell=loop)
    script.assert_exact("22")


@pytest.mark.parametrize(
    ("backend", "data"),
    [
        *(("jax", data) for data in ("arrays", "dataset", "stream", "unsized")),
        *(("torch", data) for data in ("counted", "spanning", "loader", "unsized")),
    ],
)
def test_keras_finds_its_place_in_each_kind_of_data(script, backend, data):
    script.write("keras", f"train('out', data={data!r})")
    script.assert_exact("6 15", KERAS_BACKEND=backend)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_run_that_began_without_the_hook_carries_on(script, framework):
    script.write(framework, "train('out')")
    script.plain("job", KILL_AT=14, code=9)
    pattern = ["--ckpt-pattern=*.keras"] if framework == "keras" else []
    output, trained = script.job(*pattern, STOP_AT=2)
    assert "resuming from the script's own" in output
    assert trained == 6, output
    output, trained = script.job("--ckpt-from=none")
    assert trained == 18, output


def test_keras_starts_from_a_file_of_its_own(script):
    script.write("keras", "train('out')")
    script.plain()
    assert script.job("--ckpt-from=../plain/out/1.keras", STOP_AT=2)[1] == 12


def test_lightning_loses_no_more_in_a_crash_than_its_own_resume(script):
    script.write("lightning", "train('out', ckpt_path='last')", "best")
    expected, batches = script.plain()
    output, trained = script.job("--auto-resume-on=all", KILL_AT=9)
    assert (results(output), trained) == (results(expected), batches + 3), output


def test_lightning_starts_from_a_given_checkpoint_only_once(script):
    script.write("lightning", "train('../first', max_steps=4)")
    script.plain("first")
    script.write("lightning", "train('out', ckpt_path='../first/checkpoints/last.ckpt')")
    script.assert_exact("5")


def test_lightning_finds_a_rate_before_it_fits(script):
    script.write("lightning", "train('out', tune=True)")
    expected, _ = script.plain()
    output, _ = script.job(STOP_AT=22)
    assert results(output) == results(expected), output
    assert "training-2" not in output


def test_the_check_for_an_empty_output_dir_passes(script):
    text = """
from transformers.trainer_utils import get_last_checkpoint
last = get_last_checkpoint("out") if os.path.isdir("out") else None
assert last or not (os.path.isdir("out") and os.listdir("out"))
train("out", resume=last)
"""
    script.write("transformers", text)
    script.assert_exact("3")


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_nothing_runs_after_a_stop(script, framework):
    script.write(framework, "try: train('out')\nexcept BaseException: pass\nprint('went on')")
    assert script.job(STOP_AT=3)[0].count("went on") == 1


@pytest.mark.parametrize(
    ("options", "line"),
    [
        ("save_only_model=True", "runs without our callback: with save_only_model"),
        ("shared=True, save_strategy='no'", "goes on without our checkpoints: RuntimeError"),
    ],
)
def test_a_trainer_that_we_cannot_save_trains_as_without_us(script, options, line):
    script.write("transformers", f"train('out', {options})")
    output = script.job()[0]
    assert results(output) == results(script.plain()[0])
    assert len(re.findall(f"^autoresume: .*{line}", output, re.MULTILINE)) == 1, output
    made = [sorted(script.folder.glob(f"{name}/out/checkpoint-*")) for name in ("job", "plain")]
    assert [one.name for one in made[0]] == [one.name for one in made[1]]


@pytest.mark.parametrize("framework", ["lightning", "keras"])
def test_an_unseeded_split_is_stopped_and_an_unseeded_shuffle_is_not(script, framework):
    text = """
rng = np.random.default_rng()
rows = rng.permutation(24)[:%d]
X, Y = (X + rng.random(X.shape, 'float32'))[rows], Y[rows]
Y = (Y - Y.mean()) / Y.std()
train('out')
"""
    script.write(framework, text % 24)
    assert script.job(STOP_AT=3)[1] == 18
    script.write(framework, text % 12)
    output, trained = script.job(STOP_AT=2, code=75)
    assert ("Seed the split" in output, trained) == (True, 2), output


def test_a_training_that_comes_back_as_another_is_stopped_with_its_work(script):
    script.write("keras", "train('out')", "--name=$RANDOM$RANDOM", shell="{}; echo later")
    output, trained = script.job(STOP_AT=3, code=75)
    assert "differs in its command line" in output
    assert (trained, "later" in output.splitlines()) == (3, False)


def test_the_keras_callback_serves_alone_in_a_job_and_outside(script):
    text = "import autoresume.keras as k; train('out', callbacks=[k.AutoResume(every_n_steps=4)])"
    script.write("keras", text)
    output = script.assert_exact("7")
    assert not list(script.folder.glob("job/out/.autoresume/calls-*"))
    script.plain("alone", KILL_AT=10, code=9)
    resumed, trained = script.plain("alone")
    assert (results(resumed), trained) == (results(output), 10)
