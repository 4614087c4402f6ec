#!/usr/bin/env bats
# Nodes whose clocks are off. The head's is right, and so is this host's. At 120 s Slurm would launch no step.

load cluster

# check_deadline SKEW WAY: a job of three minutes is asked to save after one.
check_deadline() {
    local start asked
    sandbox skew n1 "$1"
    sandbox skew n2 $((-$1))
    job=$(submit --nodes=2 --time=3 --auto-resume --ckpt-dir=run --ckpt-lead=120s --ckpt-interval=off \
        go-on.sh srun "${PROBE[@]}" --last-attempt 1)
    await_event "$job" training
    start=$(epoch_of "$job" StartTime)
    await_event "$job" commit
    asked=$((EPOCHSECONDS - start))
    ((asked >= 55 && asked < 140)) || fail "it saved $asked s after its start"
    assert_match "$(as_user_on n1 autoresume doctor)" "warning +clock +.* $2 the controller's"
    hurry "$job"
    await_state "$job" COMPLETED
    assert_attempts "$job" 2
    assert_saved_first "$job" timeout
    assert_said "$job" 2 skewed way="$2"
    assert_right_result "$job"
}

@test "a batch host that is 100 s behind still saves before the limit" {
    check_deadline -100 behind
}

@test "one that is 100 s ahead does not stop early" {
    check_deadline 100 'ahead of'
}
