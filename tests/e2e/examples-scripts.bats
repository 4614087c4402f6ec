#!/usr/bin/env bats
# The examples in contrib/examples/unchanged that need no PyTorch, with only our flags added.

load helpers
load unchanged

setup() {
    e2e_setup
    use_examples
}

submit_example() {
    submit_short --ckpt-dir=out "$@"
}

assert_trained_once() {
    await_one_resume "$1"
    assert_epochs "$1" 64
    assert_done_once "$1"
}

clean_the_environment() {
    sed -i 's/apptainer exec/& --cleanenv/' "$1"
    grep -q -- --cleanenv "$1"
}

resume_in_container() {
    job=$(submit_example container.sbatch)
    assert_trained_once "$job"
    assert_said "$job" signal_sent signal=USR1 whom='on_signal.py \(pid [^,]*'
}

resume_handshake_in_container() {
    cp "$STAGE/programs/trainer" .
    export APPTAINERENV_LD_LIBRARY_PATH=$STAGE/lib
    job=$(submit_example container-handshake.sbatch --steps 160 --step-ms 100)
    await_one_resume "$job"
    assert_done_once "$job"
    stopped=$(from_log "$job" '^stopped at step \K\d+')
    assert_log "$job" "^started at step $stopped$"

    as_user mkdir unbroken
    unbroken=$(cd unbroken && as_user trainer --steps 160 --step-ms 0 | grep '^result: ')
    assert_log "$job" "^$unbroken$"
}

# bats test_tags=long
@test "container.sbatch resumes from the variable's path" {
    make_image
    resume_in_container
}

# bats test_tags=long
@test "container.sbatch resumes with --cleanenv" {
    make_image
    clean_the_environment container.sbatch
    resume_in_container
}

# bats test_tags=long
@test "container-handshake.sbatch ends as an unbroken run does" {
    make_image
    resume_handshake_in_container
}

# bats test_tags=long
@test "container-handshake.sbatch ends as an unbroken run does, with --cleanenv" {
    make_image
    clean_the_environment container-handshake.sbatch
    resume_handshake_in_container
}

# bats test_tags=long
@test "venv.sbatch is requeued after the last epoch that fits" {
    as_user "$PYTHON" -m venv --without-pip .venv
    job=$(submit --time=1 --auto-resume --ckpt-dir=out venv.sbatch)
    await_one_resume "$job"
    assert_said "$job" last_that_fits
    assert_event "$job" start attempt=1 step=2 detail='.*/out/epoch_0002.pt'
    assert_epochs "$job" 3
    assert_done_once "$job"
}

# bats test_tags=long
@test "two-steps.sbatch resumes when the deadline falls in training" {
    job=$(submit_example two-steps.sbatch)
    assert_trained_once "$job"
    assert_log_count "$job" '^prepared the data' 2
}

assert_deadline_fell_in_preparation() {
    local near sent first
    near=$(pattern_of limit_near)
    sent=$(pattern_of signal_sent signal=USR1)
    mapfile -t first < <(from_log "$1" "$near|prepared the data|$sent")
    assert_says "${first[0]}" limit_near
    assert_equal "${first[1]}" 'prepared the data'
    assert_says "${first[2]}" signal_sent signal=USR1
}

# bats test_tags=long
@test "two-steps.sbatch resumes when the deadline falls in the preparation" {
    job=$(submit_example two-steps.sbatch --seconds 16)
    assert_trained_once "$job"
    assert_deadline_fell_in_preparation "$job"
}

# bats test_tags=long
@test "two-steps.sbatch never trains on a preparation that the limit cut short" {
    make_checkpoints out 10
    job=$(submit_example two-steps.sbatch --seconds 600)
    await_requeue "$job"
    await_event "$job" start attempt=1 step=10
    refute_log "$job" '^(prepared|epoch|training is done)'
}

@test "stages.sbatch prepares once when the deadline falls in training" {
    job=$(submit_example stages.sbatch)
    assert_trained_once "$job"
    assert_log_count "$job" '^prepared the data' 1
    ONLY_IN=out/train assert_event "$job" start detail='.*/out/train/model_epoch\d+.pth'
}

# bats test_tags=long
@test "stages.sbatch prepares once when the deadline falls in the preparation" {
    job=$(submit_example stages.sbatch --seconds 16)
    assert_trained_once "$job"
    assert_deadline_fell_in_preparation "$job"
    assert_log_count "$job" '^prepared the data' 1
}

@test "trap.sbatch passes the signal on by itself, and resumes" {
    job=$(submit_example --ckpt-signal=B:USR1 trap.sbatch)
    assert_trained_once "$job"
    assert_log_count "$job" '^the script passes the signal on' 1
    assert_said "$job" signal_sent signal=USR1 whom='@script.*'
}
