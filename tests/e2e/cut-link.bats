#!/usr/bin/env bats
# One node loses its link to the coordinator. jobs/relay.py stands in for the network.
# shellcheck disable=SC2154 # faults.bash sets $nodes.

load helpers
load faults

# submit_relayed TRACKER OPTION...: rank 1's link can be cut. Sets $job.
submit_relayed() {
    common_cluster "$1"
    job=$(submit --nodelist="${nodes[0]},${nodes[1]}" --auto-resume --ckpt-interval=2s "${@:2}" \
        go-on.sh relay.py "${nodes[1]}" srun "${PROBE[@]}" --collective "${rules[@]}")
    await_commit "$job"
}

await_training() {
    await_log "$job" 'probe\[1\]: step ' $(($(count_log "$job" 'probe\[1\]: step ') + 2))
}

# Just after a commit: a cut inside a vote or a save holds the ranks until it is mended.
submit_and_cut() {
    rules=(--print-every 30 --at "saved,rank=1,once:run=echo $1 >cut-off")
    submit_relayed "$(best_tracker)"
    await test -s cut-off
}

check_mended() {
    submit_and_cut "$1"
    await_training
    rm cut-off
    await_further_commit "$job" 2
    assert_finishes "$job" 1
}

# bats test_tags=long
@test "training goes on while a link is silent, and checkpoints once it is back" {
    check_mended silent
}

# bats test_tags=long
@test "so it does when the connection is reset" {
    check_mended reset
}

# bats test_tags=long
@test "with the link cut at the deadline, the job is requeued in time all the same" {
    submit_relayed "$(best_tracker)" --time=1 --ckpt-lead=15s
    echo silent >cut-off
    await_requeue "$job"
    refute_log "$job" 'TIME LIMIT'
    await_state "$job" 'PENDING|RUNNING'
    rm cut-off
    assert_resumed_from_last "$job"
    assert_finishes "$job" 2
    assert_log_count "$job" 'script: went on' 1
    assert_ranks_gone "$job"
}
