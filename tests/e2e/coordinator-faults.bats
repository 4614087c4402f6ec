#!/usr/bin/env bats
# The coordinator is killed, or Slurm's controller is away.

load helpers
load faults

# submit_pair OPTION... -- PROBE-OPTION...: two ranks on two nodes. Sets $job.
submit_pair() {
    local options=()
    while [[ $1 != -- ]]; do options+=("$1") && shift; done
    job=$(submit --nodes=2 --auto-resume --ckpt-dir=run "${options[@]}" go-on.sh srun "${PROBE[@]}" "${@:2}")
    await_start "$job" 0 2
}

kill_coordinator() {
    local pid deaths
    deaths=$(count_said "$job" 'coordinator_died|coordinator_given_up')
    await_job "$job" coordinator_of "$job"
    pid=$(coordinator_of "$job")
    kill -"${1:-KILL}" "$pid"
    await_said "$job" $((deaths + 1)) 'coordinator_died|coordinator_given_up'
}

assert_stops_cleanly() {
    await_requeue "$job"
    assert_finishes "$job" 2
    assert_saved_first "$job" timeout
    assert_log_count "$job" 'script: went on' 1
    refute_log "$job" 'probe.*(failed|error)'
}

# bats test_tags=promise:7
@test "a killed coordinator is restarted, and the job stays protected" {
    common_cluster "$(best_tracker)"
    submit_pair --time=30 --ckpt-lead=285s --ckpt-interval=2s -- --collective
    await_commit "$job"
    kill_coordinator
    await_further_commit "$job" 2
    assert_log_count "$job" 'started at step' 2
    bring_deadline "$job"
    await_requeue "$job"
    assert_finishes "$job" 2
    assert_log "$job" "stopping at step $(start_step "$job" 1)\$"
}

@test "it is killed when one rank waits for the commit" {
    submit_pair --time=5 --ckpt-lead=292s --ckpt-interval=off -- --collective \
        --at "commit,rank=1,attempt=0:gate=open"
    await_log "$job" "at commit of step"
    kill_coordinator
    touch open
    assert_stops_cleanly
}

# bats test_tags=long
@test "a coordinator that hangs is replaced" {
    submit_pair --ckpt-interval=2s -- --collective
    await_commit "$job"
    stopped=$(coordinator_of "$job")
    kill_coordinator STOP
    await_further_commit "$job" 2
    is_gone "$stopped"
    assert_finishes "$job" 1
}

# bats test_tags=promise:7
@test "when it keeps dying, training goes on, and the log says what is lost" {
    submit_pair -- --collective --save-every 2000
    for _ in {1..9}; do kill_coordinator; done
    assert_said "$job" 1 coordinator_given_up times=9
    assert_finishes "$job" 1
    assert_equal "$(autoresume latest run)" "$WORK/run/step-000004000"
}

# bats test_tags=long
@test "with the controller down from before the deadline until after the limit, the job saves and is requeued" {
    own_cluster "$(best_tracker)" --conf=MessageTimeout=5
    submit_pair --time=1 --ckpt-lead=45s --ckpt-interval=off -- --collective
    end=$(epoch_of "$job" EndTime)
    "$SANDBOX" down "$SANDBOX_DIR" ctld
    await log_has "$job" 'stopping at step' 2
    await has_said "$job" requeue_retry
    await clock_has_passed "$end"
    "$SANDBOX" up "$SANDBOX_DIR" ctld
    assert_stops_cleanly
}
