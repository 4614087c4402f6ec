#!/usr/bin/env bats
# Requeues and starts that are not our doing.

load helpers
load faults

@test "cgroup: an admin's requeue saves first, with a step and without" {
    common_cluster cgroup
    stepped=$(submit --nodes=2 --auto-resume go-on.sh srun "${PROBE[@]}" --collective --save-ms 500)
    plain=$(submit --auto-resume go-on.sh "${PROBE[@]}" --save-ms 500)
    await_start "$stepped" 0 2
    await_start "$plain"
    scontrol requeue "$stepped,$plain"
    for job in "$stepped" "$plain"; do assert_saved_first "$job" 'requeue|signal'; done
    for job in "$stepped" "$plain"; do
        assert_finishes "$job" 2
        assert_log_count "$job" 'script: went on' 1
    done
}

@test "linuxproc: after an admin's requeue the job goes on from its last checkpoint" {
    common_cluster linuxproc
    job=$(submit --nodes=2 --auto-resume --ckpt-interval=2s go-on.sh srun "${PROBE[@]}" --collective)
    await_commit "$job"
    scontrol requeue "$job"
    assert_resumed_from_last "$job"
    assert_finishes "$job" 2
    assert_ranks_gone "$job"
}

@test "a job that an admin has requeued and held stays held" {
    job=$(submit --auto-resume --ckpt-interval=2s go-on.sh "${PROBE[@]}")
    await_commit "$job"
    scontrol requeuehold "$job"
    await_state "$job" PENDING
    assert_equal "$(job_field "$job" Priority)" 0
    scontrol release "$job"
    assert_resumed_from_last "$job"
    assert_finishes "$job" 2
}

@test "a start after the run has finished ends at once, with status 0" {
    touch finish
    job=$(submit --auto-resume go-on.sh "${PROBE[@]}")
    await_state "$job" COMPLETED
    scontrol requeue "$job"
    await_said "$job" already_finished
    await_state "$job" COMPLETED
    assert_exit_code "$job" 0
    assert_attempts "$job" 2
    assert_log_count "$job" 'script: below agent' 1
}

@test "a job that failed runs again when it is requeued by hand" {
    job=$(submit --auto-resume --ckpt-interval=1s go-on.sh "${PROBE[@]}" --at saved,attempt=0:exit=3)
    await_state "$job" FAILED
    scontrol requeue "$job"
    assert_resumed_from_last "$job"
    assert_finishes "$job" 2
}

# check_refused_start CODE
check_refused_start() {
    scontrol requeue "$job"
    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_event "$job" refused detail="@$1"
}

@test "a STOP file ends a job that Slurm has requeued" {
    job=$(submit --auto-resume --ckpt-dir=run go-on.sh "${PROBE[@]}")
    await_start "$job"
    as_user touch run/STOP
    check_refused_start stop_file
    assert_log_count "$job" 'script: below agent' 1
    [[ ! -e run/STOP ]]
}

@test "Slurm's own requeues count towards --auto-resume-max" {
    job=$(submit --auto-resume --auto-resume-max=1 go-on.sh "${PROBE[@]}")
    await_start "$job"
    scontrol requeue "$job"
    await_start "$job" 1
    check_refused_start max_used_up
    assert_log_count "$job" 'script: below agent' 2
}
