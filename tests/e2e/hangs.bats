#!/usr/bin/env bats
# --auto-resume-on=hang.

load helpers
load faults

ON=(--auto-resume --auto-resume-on=hang --auto-resume-hang=6s)
SAVER=(probe --steps 50 --save-every 10 --collective)

# assert_blames JOB RANK: in the job's first attempt.
assert_blames() {
    local node
    node=$(logged "$1" "probe\[$2\]: started at .* node \K[^,]+" | head -n 1)
    assert_event "$1" hang detail="$(pattern_of stopped_first rank="$2" node="$node").*"
}

assert_recovers() {
    await_state "$1" COMPLETED
    assert_right_result "$1" 50
    assert_log "$1" 'probe\[0\]: started at step 20,'
    assert_event "$1" 1 hang
    assert_log_count "$1" 'script: went on' 1
    assert_attempts "$1" "$2"
    assert_ranks_gone "$1"
}

# check_hang TRACKER ATTEMPTS [COMMAND...]
check_hang() {
    common_cluster "$1"
    job=$(submit --nodes=3 "${ON[@]}" go-on.sh "${@:3}" srun "${SAVER[@]}" \
        --at step,step=25,rank=2,once:hang)
    assert_recovers "$job" "$2"
    assert_blames "$job" 2
}

@test "cgroup: a hang names the rank and node that stopped first, and is requeued" {
    check_hang cgroup 2
}

@test "linuxproc: a stage that hangs is run again in place" {
    check_hang linuxproc 1 autoresume stage train --
}

# bats test_tags=long
@test "a rank that was stopped by a signal is the one named" {
    job=$(submit --nodes=2 "${ON[@]}" go-on.sh srun "${SAVER[@]}" \
        --at "saved,step=20,rank=1,once:run=kill -STOP \$PPID")
    assert_recovers "$job" 2
    assert_blames "$job" 1
}

# bats test_tags=long
@test "start-up, a save and a busy stretch are no hang" {
    job=$(submit --nodes=2 "${ON[@]}" go-on.sh srun "${SAVER[@]}" --at ready:sleep=10000 \
        --at save,step=10,rank=0:sleep=10000 --at step,step=25,rank=1:busy=10000)
    await_state "$job" COMPLETED
    assert_attempts "$job" 1
    refute_event "$job" hang
}
