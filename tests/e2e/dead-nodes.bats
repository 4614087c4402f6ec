#!/usr/bin/env bats
# Nodes that die or are at fault. Each test has a cluster of its own, so its job gets the first ones.
# shellcheck disable=SC2154 # faults.bash sets $nodes.

load helpers
load faults
load accounting

# The user's own exclusion names a fourth node, which leaves the three real ones to choose from.
SPARE=--conf='NodeName=spare State=FUTURE'

kill_node() {
    "$SANDBOX" down "$SANDBOX_DIR" "$1"
}

excluded_from() {
    scontrol show hostnames "$(job_field "$1" ExcNodeList)" | sort | xargs
}

# check_death TRACKER RANK: rank 0 is on the batch host. Slurm itself finds the node dead.
check_death() {
    own_cluster "$1" --conf=SlurmdTimeout=15 --conf=MessageTimeout=5
    job=$(submit --nodes=2 --auto-resume --ckpt-interval=2s go-on.sh srun "${PROBE[@]}" --collective)
    await_commit "$job" 2
    dead=$(probe_node "$job" "$2")
    kill_node "$dead"
    assert_resumed_from_last "$job"
    assert_finishes "$job" 2
    refute_log "$job" "attempt 1, node $dead"
    assert_ranks_gone "$job"
    assert_no_node_drained
}

# bats test_tags=long
@test "cgroup: a job comes back from its last checkpoint when one of its nodes dies" {
    check_death cgroup 1
}

# bats test_tags=long
@test "linuxproc: a job comes back from its last checkpoint when one of its nodes dies" {
    check_death linuxproc 1
}

# bats test_tags=long
@test "cgroup: it comes back when the batch host dies" {
    check_death cgroup 0
}

# bats test_tags=long
@test "linuxproc: it comes back when the batch host dies" {
    check_death linuxproc 0
}

# bats test_tags=long
@test "after a death in mid-save the checkpoint is found by looking, not by what was remembered" {
    own_cluster "$(best_tracker)" --conf=SlurmdTimeout=15 --conf=MessageTimeout=5
    job=$(submit --auto-resume --ckpt-dir=run --ckpt-keep=all go-on.sh probe --steps 50 \
        --save-every 10 --at save,step=40,attempt=0:hang)
    await_log "$job" 'at save of step 40'
    kill_node "$(probe_node "$job" 0)"
    truncate --size=1 run/step-000000030/rank-0
    await_state "$job" COMPLETED
    assert_equal "$(start_step "$job" 1)" 20
    assert_said "$job" skipping name=step-000000030
    assert_right_result "$job" 50
}

@test "with hang on, a dead node is named and left out long before Slurm notices" {
    own_cluster "$(best_tracker)" "$SPARE" --conf=MessageTimeout=5
    job=$(submit --nodes=2 --exclude=spare --auto-resume --auto-resume-on=all --auto-resume-hang=5s \
        --ckpt-interval=2s go-on.sh autoresume stage train -- srun "${PROBE[@]}" --collective)
    await_commit "$job"
    dead=$(probe_node "$job" 1)
    kill_node "$dead"
    await_requeue "$job"
    await_said "$job" resuming how=@requeueing rest=", @fault_laid_on $dead"
    # Slurm cannot finish cleaning up until the node is back, or known to be down.
    "$SANDBOX" up "$SANDBOX_DIR" "$dead"
    assert_resumed_from_last "$job"
    assert_equal "$(excluded_from "$job")" "$dead spare"
    refute_event "$job" rerun
    refute_log "$job" "attempt 1, node $dead"
    assert_finishes "$job" 2
}

@test "so is a node that falls silent outside a stage" {
    own_cluster "$(best_tracker)" "$SPARE" --conf=MessageTimeout=5
    job=$(submit --nodes=2 --auto-resume --auto-resume-on=all --auto-resume-hang=5s \
        --ckpt-interval=2s go-on.sh srun "${PROBE[@]}" --collective)
    await_commit "$job"
    dead=$(probe_node "$job" 1)
    # Its tasks fall silent, and their connections stay open, as when a host loses its power.
    rank=$(logged "$job" 'probe\[1\]: started at step \d+, pid \K\d+')
    agent=$(ps -o ppid= -p "$rank" | xargs)
    kill -STOP "$agent" "$rank"
    await_requeue "$job"
    assert_resumed_from_last "$job"
    assert_equal "$(excluded_from "$job")" "$dead"
    assert_finishes "$job" 2
}

# submit_crasher OPTION...: rank 1 is the first to die in two attempts, both of which made progress.
submit_crasher() {
    job=$(submit "$@" --auto-resume --auto-resume-on=failure go-on.sh srun --kill-on-bad-exit \
        probe --steps 50 --save-every 10 --collective \
        --at step,rank=1,step=15,attempt=0:exit=1 --at step,rank=1,step=35,attempt=1:exit=1)
    await_state "$job" COMPLETED
    assert_right_result "$job" 50
    assert_attempts "$job" 3
}

@test "a node that fails first twice is excluded, together with the user's own list" {
    own_cluster "$(best_tracker)" "$SPARE"
    submit_crasher --nodes=2 --exclude=spare
    assert_equal "$(excluded_from "$job")" "${nodes[1]} spare"
    refute_log "$job" "attempt 2, node ${nodes[1]}"
}

# bats test_tags=long
@test "a node that the user requires is never excluded" {
    own_cluster "$(best_tracker)"
    submit_crasher --nodelist="${nodes[0]},${nodes[1]}"
    assert_equal "$(job_field "$job" ExcNodeList)" '(null)'
}

@test "nor is one without which the job could never start" {
    own_cluster "$(best_tracker)"
    submit_crasher --nodes=3
}

@test "a node is excluded when any of the job's partitions has nodes enough without it" {
    own_cluster "$(best_tracker)" "$SPARE"
    scontrol create PartitionName=small Nodes="${nodes[0]},${nodes[1]}"
    scontrol create PartitionName=large Nodes="${nodes[0]},${nodes[1]},${nodes[2]}"
    submit_crasher --nodes=2 --partition=small,large --exclude=spare
    assert_equal "$(excluded_from "$job")" "${nodes[1]} spare"
}

# bats test_tags=long
@test "where partitions are private, a node is excluded if Slurm could start the job without it" {
    need_accounting
    own_cluster "$(best_tracker)" --accounting --conf=PrivateData=partitions,nodes
    submit_crasher --nodes=2
    assert_equal "$(excluded_from "$job")" "${nodes[1]}"
    first=$job
    submit_crasher --nodes=3
    assert_said "$job" not_excluded node="${nodes[1]}"
    await_rows "$job" 3
    assert_equal "$(sacct --allusers --allocations --noheader --format=JobID | sort -nu | xargs)" \
        "$first $job" 'the jobs in the records'
}
