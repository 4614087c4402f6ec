#!/usr/bin/env bats
# Time limits that are not what sbatch was told.

load helpers
load faults

# The job learns of it from Slurm's SIGTERM, when it is already in TIMEOUT.
time_out_unannounced() {
    need_tracker "$1"
    private_sandbox --proctrack="$1"
    job=$(submit --nodes=2 --time=5 --auto-resume --ckpt-lead=10s --ckpt-interval=3s \
        go-on.sh srun "${PROBE[@]}" --collective)
    dependent=$(submit --dependency=afterok:"$job" --wrap=true)
    await_commit "$job"
    scontrol update JobId="$job" EndTime=now+1
    await_requeue "$job"
    lift_limit "$job" 5
    await_said "$job" limit_passed
    assert_resumed_from_last "$job"
    assert_state "$dependent" PENDING
    assert_finishes "$job" 2
    await_state "$dependent" COMPLETED
}

# bats test_tags=long
@test "cgroup: a job whose limit is cut between two polls is requeued, and saves within KillWait" {
    time_out_unannounced cgroup
    assert_log "$job" "stopping at step $(start_step "$job" 1)\$"
}

# bats test_tags=long
@test "linuxproc: a job whose limit is cut between two polls goes on from its last checkpoint" {
    time_out_unannounced linuxproc
}

# bats test_tags=long
@test "a suspension moves the deadline, and is no hang" {
    common_cluster "$(best_tracker)"
    job=$(submit --nodes=2 --time=1 --auto-resume --ckpt-lead=40s --ckpt-dir=run --ckpt-interval=off \
        --auto-resume-on=all --auto-resume-hang=8s go-on.sh srun "${PROBE[@]}" --collective)
    await_start "$job" 0 2
    scontrol suspend "$job"
    await clock_has_passed $(($(epoch_of "$job" StartTime) + 25))
    scontrol resume "$job"
    end=$(epoch_of "$job" EndTime)
    await_requeue "$job"
    assert_finishes "$job" 2
    assert_saved_first "$job" timeout
    refute_event "$job" hang
    refute_said "$job" coordinator_died
    saved_at=$(stat --format=%Y run/latest/rank-0)
    ((saved_at >= end - 42 && saved_at < end)) || fail "saved $((end - saved_at)) s before the limit"
}

@test "with --time-min, the limit that the job was given counts" {
    own_cluster "$(best_tracker)"
    scontrol create reservation ReservationName=service StartTime=now+115 Duration=600 \
        Users=root Nodes=ALL Flags=maint
    job=$(submit --time=100 --time-min=1 --auto-resume --ckpt-lead=52s go-on.sh "${PROBE[@]}")
    await_start "$job"
    assert_equal "$(job_field "$job" TimeLimit)" 00:01:00
    await_requeue "$job"
    scontrol delete ReservationName=service
    assert_finishes "$job" 2
    assert_saved_first "$job" timeout
}

@test "a step's own --time is a deadline too" {
    job=$(submit --time=30 --auto-resume --ckpt-lead=52s go-on.sh srun --time=1 "${PROBE[@]}")
    await_requeue "$job"
    await_said "$job" limit_near whose=step
    assert_finishes "$job" 2
    assert_saved_first "$job" timeout
    assert_log_count "$job" 'script: went on' 1
}

@test "a job with no limit makes periodic checkpoints, and is stopped once it is given one" {
    common_cluster "$(best_tracker)"
    job=$(submit --time=UNLIMITED --auto-resume --ckpt-lead=290s --ckpt-interval=2s \
        go-on.sh "${PROBE[@]}")
    await_commit "$job" 2
    refute_said "$job" 'limit_near|limit_passed|limit_moved'
    refute_log "$job" 'stopping at'
    bring_deadline "$job"
    await_requeue "$job"
    assert_finishes "$job" 2
    assert_log "$job" "stopping at step $(start_step "$job" 1)\$"
}
