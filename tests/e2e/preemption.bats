#!/usr/bin/env bats
# Preemption by a real job of higher priority. Each test has a cluster of its own.

load helpers
load faults

# preempting_cluster TRACKER GRACE [OPTION...]: a partition for each PreemptMode, below `urgent`.
preempting_cluster() {
    own_cluster "$1" --conf=PreemptType=preempt/partition_prio --conf=PreemptMode=REQUEUE \
        --conf="PartitionName=requeue Nodes=ALL PreemptMode=REQUEUE GraceTime=$2" \
        --conf="PartitionName=cancel Nodes=ALL PreemptMode=CANCEL GraceTime=$2" \
        --conf='PartitionName=urgent Nodes=ALL PreemptMode=OFF PriorityTier=2' "${@:3}"
}

# Returns once a job that needs the whole cluster has run.
preempt() {
    local urgent
    urgent=$(submit --partition=urgent --nodes=3 --exclusive --wrap=true)
    await_state "$urgent" COMPLETED
}

# Starts a job with a two-node step and one with no step, in each mode, and waits until they have a
# checkpoint to fall back on. Sets $stepped and $plain.
start_victims() {
    local mode job probe=("${PROBE[@]}" --save-ms 500)
    stepped=() plain=()
    for mode in requeue cancel; do
        set -- --partition="$mode" --auto-resume --ckpt-interval=4s
        stepped+=("$(submit "$@" --nodes=2 "${stepped_options[@]}" go-on.sh srun "${probe[@]}" --collective)")
        plain+=("$(submit "$@" "${plain_options[@]}" go-on.sh "${probe[@]}")")
    done
    for job in "${stepped[@]}" "${plain[@]}"; do await_commit "$job"; done
}

# Each of these jobs was told to stop after a commit, and went on from that step.
assert_no_work_lost() {
    local job
    for job; do
        await_start "$job" 1
        assert_log "$job" "probe\[0\]: stopping at step $(start_step "$job" 1)\$"
    done
}

assert_all_finish() {
    local job
    for job in "${stepped[@]}" "${plain[@]}"; do assert_resumed_from_last "$job"; done
    for job in "${stepped[@]}" "${plain[@]}"; do
        assert_finishes "$job" 2
        assert_held_from_slurms_term "$job"
        # Slurm's signal may come before its record says why.
        assert_event "$job" requeue attempt=0 detail='preempt|requeue|signal'
        refute_said "$job" short_grace
        assert_ranks_gone "$job"
    done
    assert_no_node_drained
}

with_user_signal() {
    stepped_options=(--signal="$1") plain_options=(--signal=B:USR1)
    local line=PreemptParameters=send_user_signal
    slurm_is_at_least 23.02 || line=SlurmctldParameters=preempt_send_user_signal
    preempting_cluster "${@:2}" --conf=$line
}

@test "cgroup, with grace: jobs in both modes, with steps and without, save and come back" {
    preempting_cluster cgroup 600
    start_victims
    preempt
    assert_no_work_lost "${stepped[@]}" "${plain[@]}"
    assert_all_finish
}

@test "cgroup, no grace: they save within KillWait and come back" {
    preempting_cluster cgroup 0
    start_victims
    preempt
    assert_no_work_lost "${stepped[@]}" "${plain[@]}"
    assert_all_finish
}

@test "cgroup, with grace and send_user_signal: they save and come back" {
    with_user_signal USR1 cgroup 600
    start_victims
    preempt
    assert_no_work_lost "${stepped[@]}" "${plain[@]}"
    assert_all_finish
}

@test "cgroup, no grace and send_user_signal: they save and come back" {
    with_user_signal USR1 cgroup 0
    start_victims
    preempt
    assert_no_work_lost "${stepped[@]}" "${plain[@]}"
    assert_all_finish
}

@test "linuxproc, with grace: jobs without steps save; the others go back to their last checkpoint" {
    preempting_cluster linuxproc 600
    start_victims
    preempt
    assert_no_work_lost "${plain[@]}"
    assert_all_finish
}

@test "linuxproc, no grace: all go back to their last checkpoint" {
    preempting_cluster linuxproc 0
    start_victims
    preempt
    assert_all_finish
}

@test "linuxproc, with grace and send_user_signal: steps that the signal kills are resumed" {
    with_user_signal USR1 linuxproc 600
    start_victims
    preempt
    assert_no_work_lost "${plain[@]}"
    assert_all_finish
}

# bats test_tags=long
@test "linuxproc, with grace and send_user_signal: --signal=B:USR1 lets steps save too" {
    with_user_signal B:USR1 linuxproc 600
    start_victims
    preempt
    assert_no_work_lost "${stepped[@]}" "${plain[@]}"
    assert_all_finish
}

# bats test_tags=long
@test "linuxproc, no grace and send_user_signal: all come back" {
    with_user_signal USR1 linuxproc 0
    start_victims
    preempt
    assert_all_finish
}

# check_signal_way TRACKER GRACE SIGNAL [LAUNCHER]
check_signal_way() {
    local mode job jobs=()
    preempting_cluster "$1" "$2"
    for mode in requeue cancel; do
        jobs+=("$(submit --partition=$mode --auto-resume --ckpt-dir=$mode --ckpt-signal="$3" \
            --ckpt-pattern='state-*.txt' go-on.sh "${@:4}" saves-on.py "$3")")
    done
    for job in "${jobs[@]}"; do await_log "$job" 'listening from step 0'; done
    preempt
    for job in "${jobs[@]}"; do await_log "$job" 'listening from step [1-9]'; done
    touch finish
    for job in "${jobs[@]}"; do
        await_completion "$job" 2
        if (($2 > 0)); then
            assert_log_count "$job" 'script: went on' 1
        else
            assert_held_from_slurms_term "$job" 0
        fi
    done
}

# bats test_tags=long
@test "cgroup: a program that saves on USR1 gets that, and not Slurm's TERM" {
    check_signal_way cgroup 0 USR1 srun
}

# bats test_tags=long
@test "linuxproc: a program that saves on TERM does so in its grace, and comes back" {
    check_signal_way linuxproc 600 TERM srun
}

# bats test_tags=long
@test "linuxproc: with no grace, it does so within KillWait" {
    check_signal_way linuxproc 0 TERM
}

# bats test_tags=long
@test "a job without steps whose grace passes between two polls saves within KillWait" {
    preempting_cluster cgroup 3 --site-file=/dev/null
    stepped=() plain=()
    for mode in requeue cancel; do
        plain+=("$(submit --partition=$mode --auto-resume go-on.sh "${PROBE[@]}")")
        await_start "${plain[-1]}"
    done
    preempt
    assert_no_work_lost "${plain[@]}"
    assert_all_finish
}

# bats test_tags=long
@test "a step that alone has the options saves in its grace, and requeues its job" {
    preempting_cluster cgroup 600
    job=$(submit --partition=cancel --open-mode=append go-on.sh srun --auto-resume "${PROBE[@]}")
    await_start "$job"
    preempt
    assert_no_work_lost "$job"
    assert_finishes "$job" 2
    assert_log_count "$job" 'script: went on' 1
}

# bats test_tags=long
@test "with no grace, it goes on from its last checkpoint if Slurm requeues the job" {
    preempting_cluster cgroup 0
    job=$(submit --partition=requeue --open-mode=append go-on.sh srun --auto-resume \
        --ckpt-interval=2s "${PROBE[@]}")
    await_commit "$job"
    preempt
    assert_resumed_from_last "$job"
    assert_finishes "$job" 2
}

@test "a free-standing srun that is preempted saves, and asks for a new allocation" {
    preempting_cluster cgroup 0
    as_user srun --partition=cancel --auto-resume "${PROBE[@]}" &>slurm-free.out 3>&- &
    free=$!
    await log_has free 'started at step'
    preempt
    touch finish
    wait "$free"
    assert_right_result free
    assert_log free "stopping at step $(start_step free 1)\$"
}

@test "the components of a preempted heterogeneous job save together" {
    preempting_cluster cgroup 0
    job=$(submit --auto-resume --partition=cancel : --partition=cancel \
        go-on.sh srun --het-group=0,1 "${PROBE[@]}" --collective)
    await_start "$job" 0 2
    preempt
    await_heterogeneous_restart "$job"
    assert_no_work_lost "$job"
}

# bats test_tags=long
@test "a save that does not fit is dropped, and the next start warns of that" {
    preempting_cluster cgroup 0 --conf=KillWait=3
    job=$(submit --partition=requeue --auto-resume --ckpt-interval=off go-on.sh "${PROBE[@]}" \
        --save-every 2000 --at 'ready,attempt=0:touch=finish' \
        --at 'save,step=2000:sleep=5000' --at 'saved,step=2000:run=rm finish' \
        --at 'save,from=2001,attempt=0:hang')
    await_commit "$job"
    await test ! -e finish
    preempt
    await_start "$job" 1
    assert_log "$job" 'at save of step .*: hang'
    assert_equal "$(start_step "$job" 1)" 2000
    await_said "$job" short_grace grace='3 ?s'
    assert_finishes "$job" 2
}

# bats test_tags=long
@test "preempted attempts without progress are not stalls" {
    preempting_cluster "$(best_tracker)" 600
    job=$(submit --partition=cancel --auto-resume go-on.sh "${PROBE[@]}" \
        --at asked,attempt=0:exit=1 --at asked,attempt=1:exit=1 --at asked,attempt=2:exit=1)
    for attempt in 0 1 2; do
        await_start "$job" "$attempt"
        preempt
    done
    await_start "$job" 3
    assert_equal "$(start_step "$job" 3)" 0
    assert_finishes "$job" 4
}

@test "without preempt in --auto-resume-on, a preempted job saves and fails with 75" {
    preempting_cluster "$(best_tracker)" 600
    job=$(submit --partition=cancel --auto-resume --auto-resume-on=timeout --ckpt-dir=run \
        go-on.sh "${PROBE[@]}")
    await_start "$job"
    preempt
    if slurm_is_at_least 24.05; then
        # Whatever ends in its grace is recorded as preempted.
        await_state "$job" PREEMPTED
    else
        await_state "$job" FAILED
        assert_exit_code "$job" 75
    fi
    assert_attempts "$job" 1
    assert_said "$job" preempted
    assert_event "$job" end detail=@preempt_unlisted
    refute_log "$job" 'script: went on'
    autoresume latest run
}

@test "a job that is cancelled in its grace stays cancelled" {
    preempting_cluster "$(best_tracker)" 600
    job=$(submit --partition=requeue --auto-resume go-on.sh "${PROBE[@]}" --at save:gate=never)
    await_start "$job"
    submit --partition=urgent --nodes=3 --exclusive --wrap=true
    await_log "$job" 'at save of step'
    scancel "$job"
    await_state "$job" CANCELLED
    assert_attempts "$job" 1
    refute_log "$job" 'script: went on'
}

# bats test_tags=long
@test "a job that is preempted by suspension goes on when it is resumed" {
    own_cluster "$(best_tracker)" --conf=PreemptType=preempt/partition_prio \
        --conf=PreemptMode=SUSPEND,GANG --conf='PartitionName=low Nodes=ALL' \
        --conf='PartitionName=urgent Nodes=ALL PreemptMode=OFF PriorityTier=2'
    job=$(submit --partition=low --time=30 --auto-resume --ckpt-interval=3s go-on.sh "${PROBE[@]}")
    await_commit "$job"
    urgent=$(submit --partition=urgent --nodes=3 --exclusive --wrap='sleep 600')
    await_state "$job" SUSPENDED
    scancel "$urgent"
    await_state "$job" RUNNING
    await_further_commit "$job" 3
    refute_said "$job" preempted
    assert_finishes "$job" 1
}
