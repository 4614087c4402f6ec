#!/usr/bin/env bats
# The wait between attempts, on a cluster with Slurm's own delay of two minutes.
load helpers

setup_file() {
    echo 'fast_requeue: 15s' >"$BATS_FILE_TMPDIR/site.yaml"
    slow_sandbox --site-file="$BATS_FILE_TMPDIR/site.yaml"
}

slow_sandbox() {
    private_sandbox --cred-expire=120 "$@"
}

TRAIN='probe --steps 9000 --step-ms 50 --last-attempt 1'

# seconds_to JOB FIELD: from its requeue, which Slurm records as a new submission.
seconds_to() {
    local -x SLURM_TIME_FORMAT=%s
    echo $(($(job_field "$1" "$2") - $(job_field "$1" SubmitTime)))
}

# Leaves $job requeued by its coordinator at the last call, with the save still at its gate.
requeue_during_save() {
    job=$(submit --auto-resume --ckpt-dir=run --time=1 --ckpt-lead=50s \
        --wrap "$TRAIN --at save:gate=gate")
    await_said "$job" last_call what=@save_not_done
    await_attempts "$job" 2
}

@test "the next attempt starts long before Slurm's delay is over" {
    job=$(submit_short --wrap "$TRAIN")
    await_event "$job" requeue
    await_state "$job" COMPLETED
    (($(seconds_to "$job" StartTime) < 90))
    assert_attempts "$job" 2
    assert_result "$job" 9000
}

@test "unless the site asks for fast_requeue, the job waits as Slurm has it" {
    slow_sandbox
    job=$(submit_short --wrap "$TRAIN")
    await_event "$job" requeue
    await_state "$job" PENDING
    (($(seconds_to "$job" EligibleTime) > 90))
}

@test "a requeue that someone else made is not hastened" {
    job=$(submit_long --wrap "$TRAIN")
    await_log "$job" 'started at step'
    scontrol requeue "$job"
    await_state "$job" PENDING
    (($(seconds_to "$job" EligibleTime) > 90))
}

@test "a hold that was put on the running job stays" {
    job=$(submit_short --wrap "$TRAIN --at save:gate=gate")
    await_log "$job" 'at save of step'
    scontrol hold "$job"
    touch gate
    await_state "$job" PENDING
    assert_equal "$(job_field "$job" Priority)" 0
    assert_match "$(job_field "$job" Reason)" 'JobHeld|job_requeued_in_held'
}

# bats test_tags=long
@test "a begin time that someone sets after our requeue stays" {
    requeue_during_save
    scontrol update JobId="$job" StartTime=now+1hour
    sleep 0.2 # the coordinator trusts what it has seen of the job for half as long
    touch gate
    await_state "$job" PENDING
    (($(seconds_to "$job" EligibleTime) > 3000))
}

# Calls that the job user made of the controller.
user_rpcs() {
    sdiag | awk -v user="$SANDBOX_USER" '$1 == user { sub(/.*count:/, ""); print $1 + 0 }'
}

# bats test_tags=long
@test "a job of 12 tasks calls the controller once in each poll_interval and six times an attempt" {
    ((EUID == 0)) || skip "only under root does sdiag show the job's calls apart from the test's"
    printf '%s\n' 'poll_interval: 1h' 'fast_requeue: 110s' >site.yaml
    slow_sandbox --site-file=site.yaml
    # A job without our options shows sbatch's and srun's own share.
    step='srun -N3 -n12 probe --step-ms 50'
    job=$(submit -N3 -n12 --wrap "$step --steps 1")
    await_state "$job" COMPLETED
    plain=$(user_rpcs)

    # A coordinator that is held up after its requeue looks at the job once more.
    for try in {1..5}; do
        before=$(user_rpcs)
        job=$(submit_short -N3 -n12 --ckpt-dir="run-$try" --wrap "$step --steps 9000")
        await_event "$job" requeue
        await_state "$job" PENDING
        scancel "$job"
        ours=$(($(user_rpcs) - before - plain))
        ((ours == 7)) || break
    done
    ((ours >= 1 && ours <= 6)) || fail "an attempt made $ours calls: $(sdiag | grep REQUEST_)"

    echo 'poll_interval: 3s' >"$SANDBOX_DIR/autoresume.yaml"
    job=$(submit_long -N3 -n12 --ckpt-dir=polled --ckpt-interval=2s --wrap "$step --steps 9000")
    await_said "$job" saved ranks=12
    began=$SECONDS
    before=$(user_rpcs)
    await_said "$job" 9 saved ranks=12
    ours=$(($(user_rpcs) - before))
    ((ours >= 1 && ours <= (SECONDS - began) / 3 + 2)) ||
        fail "$ours calls in $((SECONDS - began)) s"
}
