#!/usr/bin/env bats
# The checkpoint signal, when Slurm or the user sends it.

load helpers
load unchanged

# start_training [COMMAND...]: sets $job once the program is running, far from its limit.
start_training() {
    write_script train.sh <<'END'
"$@"
echo "training is done"
END
    job=$(submit_long train.sh "$@")
    await_log "$job" '^saver: starts'
}

assert_stopped_and_resumed() {
    await_one_resume "$job"
    assert_said "$job" outside_signal signal=USR1
    assert_log_count "$job" '^saver: got SIGUSR1' 1
    refute_log "$job" '^worker: got'
    assert_resumed "$job"
    assert_done_once "$job"
}

@test "scancel --signal --batch reaches a program that has no srun" {
    start_training saver.py --on USR1 --workers 2
    as_user scancel --signal=USR1 --batch "$job"
    assert_stopped_and_resumed
}

@test "scancel --signal to a step passes a launcher, and the script does not run on" {
    start_training srun timeout 600 saver.py --on USR1 --workers 2
    as_user scancel --signal=USR1 "$job"
    assert_stopped_and_resumed
}

@test "scancel --signal --full, which reaches the script and its step, is one request" {
    start_training srun saver.py --on USR1 --workers 2
    as_user scancel --signal=USR1 --full "$job"
    assert_stopped_and_resumed
}

@test "scancel --signal --full reaches a program that has no srun once, and not its workers" {
    start_training saver.py --on USR1 --workers 2
    as_user scancel --signal=USR1 --full "$job"
    assert_stopped_and_resumed
}

# bats test_tags=long
@test "where Slurm signals every process, the program still gets the signal once" {
    private_sandbox --proctrack=linuxproc
    start_training srun saver.py --on USR1 --gate gate
    as_user scancel --signal=USR1 "$job"
    await_event "$job" signal
    touch gate
    assert_stopped_and_resumed
}

# Slurm sends it at its first look at the job's limit, which comes within half a minute.
stop_by_own_directive() {
    write_script train.sh <<END
#SBATCH --signal=$1
$2 saver.py --on USR1
echo "training is done"
END
    job=$(submit_long train.sh)
    assert_stopped_and_resumed
}

# bats test_tags=long
@test "the script's own #SBATCH --signal is a request to stop" {
    stop_by_own_directive USR1@3560 srun
}

# bats test_tags=long
@test "the script's own #SBATCH --signal=B: does not kill its shell" {
    stop_by_own_directive B:USR1@3560 ''
}

@test "a signal that no program handles kills nothing, and the log says so" {
    start_training srun saver.py
    as_user scancel --signal=USR1 --full "$job"
    await_said "$job" no_handler signal=USR1
    touch enough
    await_state "$job" COMPLETED
    assert_attempts "$job" 1
    assert_log "$job" '^saver: finished'
    assert_done_once "$job"
}

@test "another signal is passed on, and stops nothing" {
    start_training srun saver.py --on USR2 --then go-on
    as_user scancel --signal=USR2 "$job"
    await_log "$job" '^saver: saved'
    touch enough
    await_state "$job" COMPLETED
    assert_attempts "$job" 1
    assert_log_count "$job" '^saver: got SIGUSR2' 1
    refute_said "$job" outside_signal
}
