#!/usr/bin/env bats
# One live job owns a folder.

load helpers
load faults

submit_to_run() {
    submit --auto-resume --ckpt-dir=run --ckpt-interval=1s "$@" go-on.sh "${PROBE[@]}"
}

# assert_refused JOB OWNER
assert_refused() {
    await_state "$1" FAILED
    assert_said "$1" folder_in_use job="$2" dir="$WORK/run"
    refute_log "$1" 'script: below agent'
    assert_attempts "$1" 1
}

has_started_or_ended() {
    log_has "$1" 'started at step' || has_ended "$1"
}

@test "a second job is refused before its script runs, and told who has the folder" {
    owner=$(submit_to_run)
    await_commit "$owner"
    second=$(submit_to_run --ckpt-from=none --auto-resume-on=all)
    assert_refused "$second" "$owner"
    [[ ! -e run/.autoresume/aside ]]
    assert_finishes "$owner" 1
}

@test "a job keeps its folder while it waits in the queue" {
    owner=$(submit_to_run)
    await_commit "$owner"
    scontrol requeuehold "$owner"
    await_state "$owner" PENDING
    second=$(submit_to_run)
    assert_refused "$second" "$owner"
    scontrol release "$owner"
    assert_resumed_from_last "$owner"
}

@test "the folder is free once its owner has ended, however abruptly" {
    owner=$(submit_to_run)
    await_commit "$owner"
    kill -KILL "$(logged "$owner" 'script: below agent \K\d+')"
    await has_ended "$owner"
    heir=$(submit_to_run)
    await_start "$heir"
    (($(start_step "$heir" 0) > 0))
    assert_finishes "$heir" 1
}

@test "a job that depends on the owner gets the folder" {
    owner=$(submit_to_run)
    heir=$(submit_to_run --dependency=afterany:"$owner")
    await_commit "$owner"
    assert_finishes "$owner" 1
    assert_finishes "$heir" 1
    (($(start_step "$heir" 0) > 0))
}

@test "of several jobs that start at once, exactly one gets the folder" {
    for _ in 1 2 3 4; do rivals+=("$(submit_to_run --hold)"); done
    scontrol release "$(IFS=, && echo "${rivals[*]}")"
    for job in "${rivals[@]}"; do await has_started_or_ended "$job"; done
    owner=$(grep -l 'started at step' slurm-*.out | tr -dc '0-9\n')
    assert_match "$owner" '^[0-9]+$'
    for job in "${rivals[@]}"; do
        [[ $job == "$owner" ]] || assert_refused "$job" "$owner"
    done
}

@test "the squeue that is asked about an owner has no blocked signal, and none of our descriptors" {
    owner=$(submit_to_run)
    await_commit "$owner"
    mkdir bin
    write_script bin/squeue <<SCRIPT
grep SigBlk /proc/self/status >"$WORK/inherited"
ls /proc/self/fd >>"$WORK/inherited"
exec $(command -v squeue) "\$@"
SCRIPT
    run ! as_user env PATH="$WORK/bin:$PATH" autoresume run --ckpt-dir=run -- true
    assert_says "$output" folder_in_use job="$owner on cluster .*"
    # The last is that of ls itself.
    assert_equal "$(xargs <inherited)" 'SigBlk: 0000000000000000 0 1 2 3'
}
