#!/usr/bin/env bats
# Python programs in a job whose disk fills. It may lose events, so the log is the witness.

load helpers
load faults

setup() {
    e2e_setup
    need_root 'a file system of its own'
    mkdir disk
    mount -t tmpfs -o size=16m tmpfs disk || skip "cannot mount a file system here"
    chown "$SANDBOX_USER:" disk
}

teardown() {
    e2e_teardown
    ! mountpoint --quiet disk || umount --lazy disk
}

# What is pruned meanwhile would give room again, so the jobs keep all.
fill() {
    refute dd if=/dev/zero of=disk/ballast status=none
}

# A save that was under way gives its room back. With a few pages free, all of Orbax's ranks fail
# together, and none is left behind.
top_up_and_find() {
    cat /dev/zero >>disk/ballast 2>/dev/null || log_has "$@"
}

check_loop() {
    write_script train.sh <<'END'
set -e
srun --kill-on-bad-exit python "$JOBS/filling.py"
echo "the line after"
END
    job=$(submit_long -N2 --ckpt-dir=disk/run --ckpt-keep=all --ckpt-interval=1s train.sh)
    await_said "$job" saved ranks=2
    fill
    await_said "$job" 2 trains_on why='.*No space left'
    saves=$(count_said "$job" saved ranks=2)
    rm disk/ballast
    await_said "$job" $((saves + 1)) saved ranks=2
    refute_log "$job" Traceback
    assert_attempts "$job" 1
}

@test "the manual's loop trains on two nodes through a full disk, and saves again after it" {
    check_loop
}

# bats test_tags=long
@test "so does one that saves in the background" {
    export BACKGROUND=1
    check_loop
}

# bats test_tags=long
@test "a stop whose save fails is requeued, and does not pass for the end" {
    write_script train.sh <<'END'
set -e
srun --kill-on-bad-exit python "$JOBS/filling.py"
echo "the line after"
END
    job=$(submit -N2 --time=1 --auto-resume --ckpt-lead=25s --ckpt-dir=disk/run --ckpt-keep=all \
        --ckpt-interval=1s train.sh)
    await_said "$job" saved ranks=2
    fill
    await_requeue "$job"
    rm disk/ballast
    await_said "$job" trains_on
    refute_log "$job" 'the line after|Traceback|TIME LIMIT'
    await_log "$job" '^rank . starts at step [1-9]' 2
}

# bats test_tags=long
@test "the Trainer's example trains on two ranks through a full disk" {
    heavy
    as_user cp "$EXAMPLES"/transformers_train.{py,sbatch} .
    use_loopback_ranks
    job=$(submit_long --ckpt-dir=disk/run --ckpt-keep=all --ckpt-interval=1s \
        transformers_train.sbatch --epochs=5 --batch-ms=200)
    await_said "$job" saved ranks=2
    fill
    await_said "$job" 3 trains_on
    rm disk/ballast
    await_state "$job" COMPLETED
    assert_attempts "$job" 1
    assert_log "$job" '^result: '
    refute_log "$job" Traceback
    [[ -f disk/run/step-000000030/finished.json ]]
}

# bats test_tags=long
@test "a rank that Orbax leaves in its barrier makes the JAX example raise, and not train on" {
    heavy
    as_user cp -R "$EXAMPLES/loops/." "$WORK"
    sed -i 's/^import autoresume$/&; autoresume._leaving._PATIENCE = 5/' jax_orbax.py
    MASTER_PORT=$(free_port)
    export MASTER_PORT GLOO_SOCKET_IFNAME=lo
    job=$(submit_long --ckpt-dir=disk/run --ckpt-keep=all --ckpt-interval=1s jax_orbax.sbatch \
        --steps 100000 --step-ms 100)
    await_said "$job" saved ranks=2
    await_job "$job" top_up_and_find "$job" "$(text_of ranks_left_behind)"
    await_log "$job" '^OSError: .*No space left'
    step=$(logged "$job" "step \\K\\d+(?= $(text_of ranks_left_behind))")
    assert_match "$step" '^[0-9]+$'
    refute_said "$job" trains_on step="$step"
    refute_log "$job" "^step $((step + 1)):"
}

# bats test_tags=long
@test "a rank does not train on while another is still in the failed block" {
    write_script train.sh <<'END'
set -e
STUCK=1 srun --kill-on-bad-exit python "$JOBS/filling.py"
END
    job=$(submit_long -N2 --ckpt-dir=disk/run --ckpt-interval=1s train.sh)
    await_state "$job" FAILED
    assert_log "$job" "$(text_of ranks_left_behind)"
}
