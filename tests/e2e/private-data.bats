#!/usr/bin/env bats
# Under PrivateData=jobs, Slurm answers for a colleague's job as for one that it has forgotten.

load helpers
load faults

# The folder is a group's, so everybody may write to it.
submit_owner() {
    need_root 'a second user'
    own_cluster "$(best_tracker)" --conf=PrivateData=jobs "$@"
    chmod 777 "$WORK"
    umask 0
    owner=$(submit_long --ckpt-interval=1s go-on.sh "${PROBE[@]}")
    await_commit "$owner"
}

as_colleague() {
    setpriv --reuid=daemon --regid=daemon --clear-groups env HOME=/nowhere "$@"
}

submit_as_colleague() {
    as_colleague sbatch --parsable --output="$WORK/slurm-%j.out" --auto-resume --ckpt-dir=run \
        --wrap='echo taken over'
}

assert_job_refused() {
    local job
    job=$(submit_as_colleague)
    await_state "$job" FAILED
    assert_said "$job" owner_unknown job="$owner" dir="$WORK/run" why='.*@owner_hidden'
    refute_log "$job" 'taken over'
}

assert_job_admitted() {
    local job
    job=$(submit_as_colleague)
    await_state "$job" COMPLETED
    assert_log "$job" '^taken over'
}

assert_command_refused() {
    run ! as_colleague autoresume run --ckpt-dir=run -- true
    assert_says "$output" owner_unknown job="$owner" dir="$WORK/run" why='.*@owner_hidden'
}

# Its status and events then say nothing of a requeue or an ending.
kill_coordinator_unseen() {
    agent=$(logged "$owner" 'script: below agent \K\d+')
    kill -STOP "$agent"
    kill -KILL "$(coordinator_of "$owner")"
}

is_forgotten() {
    ! scontrol show job "$1" &>/dev/null
}

@test "a colleague gets no folder from a hidden job that runs or waits, and gets it once that ends" {
    submit_owner
    assert_job_refused
    assert_command_refused
    scontrol requeuehold "$owner"
    await_state "$owner" PENDING
    assert_job_refused
    assert_command_refused
    scontrol release "$owner"
    assert_resumed_from_last "$owner"
    assert_finishes "$owner" 2
    assert_job_admitted
}

# bats test_tags=long
@test "a hidden job that vanished keeps its folder until Slurm forgets it" {
    submit_owner --conf=MinJobAge=30
    kill_coordinator_unseen
    scontrol requeuehold "$owner"
    kill -KILL "$agent"
    await_state "$owner" PENDING
    assert_job_refused
    scancel "$owner"
    await is_forgotten "$owner"
    assert_job_admitted
}

@test "from a login node, a forgotten job is over for its own user, and a colleague has a way out" {
    submit_owner --conf=MinJobAge=2
    scontrol requeuehold "$owner"
    await_state "$owner" PENDING
    scancel "$owner"
    await is_forgotten "$owner"
    cp -a run copy
    run -0 as_user autoresume run --ckpt-dir=copy -- true
    assert_command_refused
    as_colleague rm -r run/.autoresume/owner
    run -0 as_colleague autoresume run --ckpt-dir=run -- true
}

state_for_colleague() {
    as_colleague autoresume status --json run | "$PYTHON" -c \
        'import json, sys; print(json.load(sys.stdin)["runs"][0]["state"])'
}

@test "status does not call a colleague's hidden job ended" {
    submit_owner
    assert_match "$(state_for_colleague)" '^(starting|training|saving)$'
    scontrol requeuehold "$owner"
    await_state "$owner" PENDING
    assert_equal "$(state_for_colleague)" queued
}
