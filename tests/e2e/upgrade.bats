#!/usr/bin/env bats
# Release 0.1.0 is replaced by today's build while jobs run and wait.

load helpers
load faults
load releases

# Its probe is built on its library, and stands for a program in an old container.
old_probe=("$OLD/probe" "${PROBE[@]:1}" --collective)
pair=(--nodes=2 --time=30 --auto-resume --ckpt-lead=285s --ckpt-interval=2s)

# assert_resumes_whole JOB: it saves at its limit, goes on from that step, and ends right.
assert_resumes_whole() {
    bring_deadline "$1"
    await_requeue "$1"
    await_start "$1" 1 2
    assert_finishes "$1" 2
    assert_saved_first "$1" timeout
    assert_log_count "$1" 'started at step' 4
    refute_log "$1" 'probe.*(failed|error)'
    refute_said "$1" unprotected
}

# bats test_tags=long
@test "a running job goes on under its old parts, and its next attempt under the new" {
    old_cluster
    job=$(submit "${pair[@]}" --ckpt-dir=run go-on.sh srun "${old_probe[@]}")
    await_commit "$job"
    run_id=$(grep -oP '"run_id": *"\K[^"]+' run/.autoresume/run.json)
    upgrade
    await_further_commit "$job" 2
    assert_release old "$(coordinator_of "$job")"
    as_user autoresume list run
    run as_user autoresume status "$job"
    assert_match "$output" "$WORK/run"

    bring_deadline "$job"
    await_requeue "$job"
    lift_limit "$job"
    await_start "$job" 1 2
    assert_release new "$(coordinator_of "$job")"
    assert_release new "$(agent_of "$job" 1)"
    grep -F "$OLD/root" "/proc/$(probe_pid "$job" 1)/maps"
    await_further_commit "$job" 2
    assert_finishes "$job" 2
    assert_saved_first "$job" timeout
    refute_log "$job" 'probe.*(failed|error)'
    refute_said "$job" unprotected
    run -0 as_user autoresume history run
    assert_match "$output" 'In all: +2 attempts'
    grep -F "$run_id" run/latest/.autoresume.json
    # The new coordinator knows the old one's checkpoints for the job's own, and prunes them.
    assert_equal "$(checkpoints | wc -w)" 2 'the number of checkpoints'
}

# bats test_tags=long
@test "old agents work with a new coordinator, which is started in the middle of a save" {
    old_cluster
    job=$(submit "${pair[@]}" --ckpt-dir=run go-on.sh srun "${old_probe[@]}" \
        --at save,rank=1,once:gate=open)
    await_log "$job" 'at save of step'
    step=$(logged "$job" 'at save of step \K\d+')
    upgrade
    kill -KILL "$(coordinator_of "$job")"
    await_said "$job" coordinator_died
    touch open
    await_log "$job" "saved step $step\$" 2
    await_further_commit "$job" 2
    assert_release new "$(coordinator_of "$job")"
    assert_release old "$(agent_of "$job" 1)"
    assert_resumes_whole "$job"
}

# bats test_tags=long
@test "the agents of a step that starts after the upgrade work with the old coordinator" {
    old_cluster
    job=$(submit "${pair[@]}" --ckpt-dir=run go-on.sh \
        sh -c 'until [ -e upgraded ]; do sleep 0.5; done; exec srun "$@"' sh "${PROBE[@]}" --collective)
    await_log "$job" 'script: below agent'
    upgrade
    touch upgraded
    await_commit "$job" 2
    assert_release old "$(coordinator_of "$job")"
    assert_release new "$(agent_of "$job" 1)"
    assert_resumes_whole "$job"
}

# bats test_tags=long
@test "jobs that wait in the queue keep their options, their folders and their steps" {
    old_cluster
    requeued=$(submit_long --ckpt-interval=2s go-on.sh "${old_probe[@]}")
    await_commit "$requeued"
    scontrol requeuehold "$requeued"
    await_state "$requeued" PENDING
    saved=$(checkpoints | awk '{ print $NF }')
    fresh=$(submit --hold "${pair[@]}" --ckpt-dir='fresh-%j' --ckpt-keep=3 go-on.sh srun "${old_probe[@]}")
    upgrade
    scontrol release "$requeued,$fresh"

    await_start "$requeued" 1
    assert_release new "$(coordinator_of "$requeued")"
    assert_equal "$(start_step "$requeued" 1)" "$saved" 'the step that it resumed from'
    await_commit "$fresh" 4
    assert_release new "$(coordinator_of "$fresh")"
    assert_resumes_whole "$fresh"
    assert_equal "$(checkpoints "fresh-$fresh" | wc -w)" 3 'the number of checkpoints'
    assert_finishes "$requeued" 2
}

# bats test_tags=long
@test "going back to 0.1.0 under a running job loses nothing either" {
    old_cluster
    upgrade
    job=$(submit "${pair[@]}" --ckpt-dir=run go-on.sh srun "${PROBE[@]}" --collective)
    await_commit "$job"
    assert_release new "$(coordinator_of "$job")"
    install_release "$OLD/root"
    bring_deadline "$job"
    await_requeue "$job"
    lift_limit "$job"
    await_start "$job" 1 2
    assert_release old "$(coordinator_of "$job")"
    await_further_commit "$job"
    assert_finishes "$job" 2
    assert_saved_first "$job" timeout
}

# bats test_tags=long
@test "a folder that 0.1.0 wrote is listed and resumed, and keeps its checkpoints and its history" {
    # Its owner was job 1 of a sandbox, and the shared one may be running a job of that id.
    private_sandbox --conf=FirstJobId=2
    old_folder
    assert_equal "$(as_user autoresume latest run)" "$WORK/run/step-000000236"
    run -0 as_user autoresume list run
    assert_match "$output" '\* step-000000236 +236 .* whole.* step-000000218 +218 .* whole'

    job=$(submit_long --nodes=2 --ckpt-interval=2s --ckpt-keep=1 go-on.sh srun "${PROBE[@]}" --collective)
    await_commit "$job" 2
    assert_finishes "$job" 1
    assert_equal "$(start_step "$job" 0)" 236 'the step that it resumed from'
    assert_match "$(checkpoints)" '^218 236 [0-9]+$'
    grep -F '"run_id": "87e1ea357db431e4"' run/latest/.autoresume.json
    run -0 as_user autoresume history run
    assert_match "$output" ' 0-79\+ .* timeout .* 79-158\+ .* 158-236\+ .* 236-4000 .*In all: +4 attempts'
    diff -r {run,"$SOURCE_DIR/tests/releases/0.1.0-folder"}/step-000000236
}
