#!/usr/bin/env bats
# The examples in contrib/examples/unchanged that use PyTorch, with only our flags added.

load helpers
load unchanged

setup() {
    e2e_setup
    use_examples
    heavy
}

# The deadline comes after 8 s, and leaves PyTorch time to start on a busy host.
submit_example() {
    submit --time=2 --auto-resume --ckpt-lead=112s --ckpt-dir=out "$@"
}

# Runs the environment's own launcher where its listeners can reach only loopback.
confine_launcher() {
    need_own_network
    mkdir bin
    write_script "bin/$1" <<<"exec own-network \"\$PYTHON_ENV/bin/$1\" \"\$@\""
    export PATH=$WORK/bin:$PATH GLOO_SOCKET_IFNAME=lo
}

assert_trained_once() {
    await_one_resume "$1"
    assert_epochs "$1" 64
    assert_done_once "$1"
    assert_only_job "$1"
}

# assert_only_ranks_signalled JOB SIGNAL PROGRAM
assert_only_ranks_signalled() {
    assert_said "$1" 1 signal_sent signal="${2#SIG}" whom="$3 \(pid [^,]*, $3 \(pid [^,]*"
    assert_log_count "$1" '^handler runs in rank 0' 1
    assert_log_count "$1" '^handler runs in rank 1' 1
    refute_log "$1" '^handler runs in a worker'
    refute_log "$1" 'Traceback|srun: error|User defined signal|death signal'
}

# bats test_tags=long
@test "selfsup.sbatch resumes as one job, although its trap resubmits" {
    job=$(submit_example --ckpt-dir=out/run1 selfsup.sbatch)
    assert_trained_once "$job"
    assert_event "$job" start attempt=1 detail='.*/out/run1/weights/model_epoch\d+.pth'
    assert_said "$job" 1 resubmit_dropped why=@we_continue
}

# bats test_tags=long
@test "selfsup.sbatch resumes with its trap deleted" {
    sed -i '/^trap /d' selfsup.sbatch
    refute grep -w EXIT selfsup.sbatch
    job=$(submit_example --ckpt-dir=out/run1 selfsup.sbatch)
    assert_trained_once "$job"
}

# bats test_tags=long
@test "selfsup.sbatch saves and stops after touch STOP, and its trap adds no job" {
    job=$(submit_example --ckpt-dir=out/run1 selfsup.sbatch)
    await_event "$job" start attempt=0
    as_user touch out/run1/STOP
    await_given_up "$job"
    last=$(from_log "$job" '^epoch \K\d+' | last_line)
    assert_equal "$(autoresume latest out/run1)" "$WORK/out/run1/weights/model_epoch$last.pth"
    refute_log "$job" '^training is done'
    assert_only_job "$job"
}

# bats test_tags=long
@test "accelerate.sbatch: the launcher lives, each rank's handler runs once, and no worker's" {
    confine_launcher accelerate
    job=$(submit_example accelerate.sbatch)
    assert_trained_once "$job"
    assert_only_ranks_signalled "$job" SIGUSR1 accelerate_train.py
}

# bats test_tags=long
@test "torchrun.sbatch: the launcher lives, each rank's handler runs once, and no worker's" {
    confine_launcher torchrun
    job=$(submit_example torchrun.sbatch)
    assert_trained_once "$job"
    assert_only_ranks_signalled "$job" SIGUSR1 ddp_train.py
}

# bats test_tags=long
@test "torchrun.sbatch with --ckpt-signal=TERM signals the ranks, and not torchrun" {
    confine_launcher torchrun
    job=$(submit_example --ckpt-signal=TERM torchrun.sbatch --save-on SIGTERM)
    assert_trained_once "$job"
    assert_only_ranks_signalled "$job" SIGTERM ddp_train.py
}

assert_lightning_resumed() {
    await_log "$1" 'Handling auto-requeue signal'
    await_one_resume "$1"
    assert_log_count "$1" 'Handling auto-requeue signal' 1
    assert_log "$1" 'Restored all states from .*hpc_ckpt_1.ckpt'
    assert_done_once "$1"
    assert_only_job "$1"
}

# bats test_tags=long
@test "lightning.sbatch requeues itself, and is continued once" {
    export AUTORESUME_HOOKS=off
    job=$(submit_example lightning.sbatch --root out)
    assert_lightning_resumed "$job"
    assert_event "$job" start attempt=1 detail='.*/out/.*\.ckpt'
    refute_said "$job" warning
}

# bats test_tags=long
@test "lightning.sbatch is warned when its checkpoint lands where other jobs would load it" {
    export AUTORESUME_HOOKS=off
    job=$(submit_example lightning.sbatch)
    assert_lightning_resumed "$job"
    assert_said "$job" shared_hpc_ckpt name='hpc_ckpt.*'
}
