#!/usr/bin/env bats
# Two clusters with one slurmdbd. A job is submitted to the origin, and may run on its sibling.

load helpers
load faults
load accounting

# on CLUSTER COMMAND...: CLUSTER is $origin or $sibling.
on() (
    eval "$("$SANDBOX" env "$1")"
    "${@:2}"
)

both_are_federated() {
    local cluster
    for cluster in "$origin" "$sibling"; do
        on "$cluster" scontrol show federation | grep -q '^Sibling:.*Send/Recv:Yes/Yes Synced:Yes' ||
            return
    done
}

setup() {
    local shared
    e2e_setup
    need_accounting
    own_cluster "$(best_tracker)" --conf=MessageTimeout=10 --accounting
    origin=$SANDBOX_DIR
    sacctmgr --immediate add cluster sibling
    mapfile -t shared < <(grep -E '^(AuthInfo|AccountingStorage)' "$SLURM_CONF")
    own_cluster "$(best_tracker)" --conf=MessageTimeout=10 --conf=ClusterName=sibling "${shared[@]/#/--conf=}"
    sibling=$SANDBOX_DIR
    sacctmgr --immediate add federation both Clusters=sandbox,sibling
    await both_are_federated
    eval "$("$SANDBOX" env "$origin")"
}

teardown() {
    [[ -z ${sibling-} ]] || "$SANDBOX" stop "$sibling"
    e2e_teardown
}

set_partition() {
    on "$1" scontrol update PartitionName=main State="$2"
}

# The origin shows a job that runs elsewhere as REVOKED, and goes on counting its attempts.
start_on_sibling() {
    set_partition "$origin" DOWN
    job=$(submit_long --ckpt-interval=1s "$@" go-on.sh "${PROBE[@]}")
    await_commit "$job"
    assert_state "$job" REVOKED
}

ask_for_requeue() {
    on "$sibling" as_user autoresume requeue --no-wait run
}

sibling_rows() {
    sacct --allocations --duplicates --noheader --parsable2 --clusters=sibling --jobs="$job" \
        --format=State
}

sibling_has_row() {
    sibling_rows | grep -q "^$1"
}

# bats test_tags=long
@test "a job that runs on a sibling is requeued, and goes on wherever there is room" {
    start_on_sibling --ckpt-from=none
    ask_for_requeue
    await_start "$job" 1
    assert_resumed_from_last "$job"
    await_further_commit "$job"
    set_partition "$sibling" DOWN
    set_partition "$origin" UP
    ask_for_requeue
    assert_resumed_from_last "$job" 2
    assert_finishes "$job" 3
    refute_said "$job" 'cancelled|requeue_retry'
    assert_equal "$(sibling_rows | grep -c REQUEUED)" 2 'the number of requeued rows'
}

@test "a requeue from outside is not taken for the cancel that the sibling shows" {
    start_on_sibling
    scontrol requeue "$job"
    assert_resumed_from_last "$job"
    refute_said "$job" cancelled
    await_said "$job" requeued_by_slurm
}

# cancel_behind_requeue COMMAND...: the origin is stopped, so that the cancel falls between our look
# at the job and the arrival of our requeue. It comes once COMMAND holds.
cancel_behind_requeue() {
    set_partition "$origin" DOWN
    job=$(submit_long --ckpt-interval=off go-on.sh "${PROBE[@]}" --at save,once:gate=open)
    await_start "$job"
    ask_for_requeue
    controller=$(<"$origin/run/ctld.daemon")
    kill -STOP "$controller"
    touch open
    await "$@"
    on "$sibling" scancel --clusters=sibling "$job"
    kill -CONT "$controller"
    await sibling_has_row CANCELLED
    await has_ended_everywhere
    await_said "$job" cancelled
    refute_log "$job" 'attempt 1,'
}

is_calling_origin() {
    ss -Htnp "dport = $(sed -n 's/^SlurmctldPort=//p' "$origin/slurm.conf")" |
        grep -q "pid=$(coordinator_of "$job"),"
}

has_timed_out() {
    has_said "$job" requeue_retry
}

@test "a cancel that the origin has yet to hear of is not undone by our requeue" {
    cancel_behind_requeue is_calling_origin
}

@test "nor by a requeue that reaches the origin after we have given up on its answer" {
    cancel_behind_requeue has_timed_out
}

# Once the coordinator calls the origin, the sibling's rows can be read and not written for a while.
holds_rows_back() {
    is_calling_origin || return
    mariadb --no-defaults --socket="$origin/db/socket" --unbuffered slurm_acct_db \
        --execute="LOCK TABLES sibling_job_table READ; SELECT 'locked'; DO SLEEP(4)" >lock 3>&- &
    await grep -q locked lock
}

@test "nor when slurmdbd is slow to tell of the cancel" {
    cancel_behind_requeue holds_rows_back
}

has_ended_everywhere() {
    ! squeue --noheader --sibling --states=all --jobs="$job" --format=%T | grep -qvE 'CANCELLED|COMPLETED|REVOKED'
}

@test "a job that the origin shows as REVOKED keeps its folder until it has ended on the sibling" {
    set_partition "$sibling" DOWN
    job=$(submit_long --ckpt-interval=1s go-on.sh "${PROBE[@]}")
    await_commit "$job"
    cp -a run copy
    set_partition "$origin" DOWN
    set_partition "$sibling" UP
    scontrol requeue "$job"
    await_start "$job" 1
    await has_state "$job" REVOKED
    run ! as_user autoresume run --ckpt-dir=copy -- true
    assert_says "$output" folder_in_use job="$job on cluster sandbox"
    touch finish
    await has_ended_everywhere
    assert_state "$job" REVOKED
    run -0 as_user autoresume run --ckpt-dir=copy -- true
}
