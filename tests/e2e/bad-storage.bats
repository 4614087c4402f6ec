#!/usr/bin/env bats
# A checkpoint folder that fills or blocks. Each is a file system of the test's own, at `disk`.

load helpers
load faults

teardown() {
    [[ -z ${frozen-} ]] || thaw
    e2e_teardown
    ! mountpoint --quiet disk || umount --lazy disk
}

mount_disk() {
    need_root 'a file system of its own'
    mkdir disk
    mount "$@" disk || skip "cannot mount a file system here"
    chown "$SANDBOX_USER:" disk
}

# A frozen file system holds its writers in the kernel, as a dead file server does. It thaws by
# itself should this test be killed.
freeze() {
    mountpoint --quiet disk
    mkfifo thaw
    setsid bash -c 'read -r _ <thaw; fsfreeze --unfreeze disk' 3>&- &
    thawer=$!
    exec {frozen}>thaw
    fsfreeze --freeze disk
}

thaw() {
    exec {frozen}>&-
    frozen=''
    wait "$thawer"
}

@test "a disk that fills is warned of, fails only the saves, and is used again once it has room" {
    mount_disk -t tmpfs -o size=8m tmpfs
    job=$(submit --auto-resume --ckpt-dir=disk/run --ckpt-keep=all go-on.sh probe --steps 40 \
        --save-every 10 --save-bytes 3000000 --at step,step=25:gate=warned \
        --at step,step=35:gate=roomy)
    await_log "$job" '^autoresume: .* free'
    touch warned
    await_log "$job" 'at step of step 35'
    assert_log "$job" 'save of step 30 failed: No space left'
    assert_equal "$(autoresume latest disk/run)" "$WORK/disk/run/step-000000020"
    mount -o remount,size=16m disk
    touch roomy
    await_state "$job" COMPLETED
    assert_equal "$(autoresume latest disk/run)" "$WORK/disk/run/step-000000040"
}

@test "with no byte free at the deadline, the job is requeued, and loses no checkpoint" {
    mount_disk -t tmpfs -o size=2m tmpfs
    job=$(submit --time=1 --auto-resume --ckpt-lead=15s --ckpt-interval=2s --ckpt-dir=disk/run \
        go-on.sh "${PROBE[@]}" --at 'saved,once:run=cat /dev/zero >disk/ballast')
    await_requeue "$job"
    rm disk/ballast
    assert_log "$job" 'abandoned.*No space left'
    refute_log "$job" 'TIME LIMIT'
    assert_resumed_from_last "$job"
    assert_finishes "$job" 2
}

@test "a folder that blocks does not keep the job from being requeued before its limit" {
    truncate --size=32M disk.img
    mkfs.ext4 -q disk.img
    mount_disk -o loop disk.img
    own_cluster "$(best_tracker)"
    job=$(submit --time=1 --auto-resume --ckpt-lead=20s --ckpt-interval=2s --ckpt-dir=disk/run \
        go-on.sh "${PROBE[@]}")
    await_commit "$job"
    freeze
    await_requeue "$job"
    thaw
    refute_log "$job" 'TIME LIMIT'
    assert_resumed_from_last "$job"
    assert_finishes "$job" 2
    assert_no_node_drained
}

check_stuck_save() {
    common_cluster "$1"
    job=$(submit --nodes=2 --time=1 --auto-resume --ckpt-lead=20s go-on.sh srun "${PROBE[@]}" \
        --save-every 10 --steps 500 --at save,step=20,rank=1,attempt=0:hang)
    await_requeue "$job"
    assert_log "$job" 'the checkpoint is not done'
    refute_log "$job" 'TIME LIMIT'
    STEPS=500 assert_finishes "$job" 2
    assert_equal "$(start_step "$job" 1)" 10
    assert_ranks_gone "$job"
}

@test "cgroup: a save that is stuck ends in a requeue before the limit" {
    check_stuck_save cgroup
}

@test "linuxproc: a save that is stuck ends in a requeue before the limit" {
    check_stuck_save linuxproc
}
