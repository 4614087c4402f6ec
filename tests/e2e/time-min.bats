#!/usr/bin/env bats
# Backfill cuts the limit of a job with --time-min, and Slurm keeps the cut when it requeues the job.
# shellcheck disable=SC2154 # faults.bash sets $nodes.

load helpers
load faults
load accounting

# reserve_in MINUTES: until then, only backfill can start a job that asks for longer.
reserve_in() {
    scontrol create reservation ReservationName=service StartTime="now+$1minutes" Duration=600 \
        Users=root Nodes=ALL Flags=maint
}

# Whether backfill gives --time-min or all that is left differs between Slurms. Afterwards no
# partition starts the job, so that it can be looked at while it waits.
await_cut() {
    await poke_until_committed "$1"
    cut=$(job_field "$job" TimeLimit)
    assert_match "$cut" '^00:0[2-8]:00$'
    scontrol delete ReservationName=service
    set_partitions DOWN
}

# The backfill scheduler sleeps for minutes unless some job has changed.
poke_until_committed() {
    event_values "$job" step commit attempt="$1" &>/dev/null && return
    scontrol update JobId="$job" Comment="$SECONDS"
    false
}

set_partitions() {
    local partition
    for partition in ${partitions:-main}; do
        scontrol update PartitionName="$partition" State="$1"
    done
}

start_cut() {
    reserve_in 8
    job=$(submit --time-min=2 --auto-resume --ckpt-dir=run --ckpt-interval=1s "$@" \
        go-on.sh "${PROBE[@]}")
    await_cut 0
}

waits_with() {
    has_state "$job" PENDING && [[ $(job_field "$job" TimeLimit) == "$1" ]]
}

requeue_by_us() {
    as_user autoresume requeue run
}

# bats test_tags=promise:5
@test "the attempt after a backfill gets the submitted limit, and every row stays true" {
    need_accounting
    write_script epilog <<<'sleep 3' # the job completes slowly
    own_cluster "$(best_tracker)" --accounting --conf='PartitionName=other Nodes=ALL' \
        --conf=Epilog="$WORK/epilog"
    partitions='main other'
    start_cut --time=30 --partition=main,other
    first=$(job_field "$job" Partition)
    # Of an attempt that ends before it has a row, Slurm itself records the list.
    await has_running_row
    requeue_by_us
    await waits_with 00:30:00
    await_said "$job" limit_cut wanted='30 min'
    scontrol update JobId="$job" TimeMin=30 # or backfill might cut it again
    set_partitions UP
    await_said "$job" limit_back limit='30 min'
    second=$(job_field "$job" Partition)
    touch finish
    await_completion "$job" 2
    await_rows "$job" 2
    assert_equal "$(rows_of "$job" State,Partition,Timelimit | xargs)" \
        "REQUEUED|$first|$cut COMPLETED|$second|00:30:00"
    while IFS='|' read -r eligible start; do
        ((eligible <= start)) || fail "an attempt was eligible only after its start"
    done < <(rows_of "$job" Eligible,Start)
    [[ $SANDBOX_PROCTRACK == cgroup ]] ||
        does_not_apply "all else holds, but there is no cgroup to outlast the job"
    await has_no_cgroup
}

has_running_row() {
    [[ $(rows_of "$job" State) == RUNNING ]]
}

# The program that waits to set the limit, of this sandbox alone.
find_setter() {
    for setter in $(pgrep --full "autoresume-limit $job "); do
        ! grep -qzxF "SLURM_CONF=$SLURM_CONF" "/proc/$setter/environ" || return 0
    done
    false
}

has_put_off() {
    (($(grep -c 'to get a db_index' "$SANDBOX_DIR/log/ctld.log") >= $1))
}

puts_off_updates() {
    scontrol update JobId="$job" Comment="$SECONDS" || true
    has_put_off 1
}

# bats test_tags=long
@test "a slurmdbd that is slow to answer only delays it" {
    need_root
    need_accounting
    ! slurm_is_at_least 24.11 || does_not_apply "from Slurm 24.11, no update waits for slurmdbd"
    write_script epilog <<<"until [ -e $WORK/complete ] || ((SECONDS > 200)); do sleep 0.1; done"
    own_cluster "$(best_tracker)" --accounting --conf=Epilog="$WORK/epilog" --conf=MessageTimeout=60
    start_cut --time=30
    await has_running_row
    as_user autoresume requeue --no-wait run
    await find_setter
    dbd=$(<"$SANDBOX_DIR/run/dbd.pid")
    kill -STOP "$dbd" "$setter"
    touch complete
    await puts_off_updates || failed=1
    kill -CONT "$setter"
    await has_put_off 3 || failed=1
    kill -CONT "$dbd"
    assert_equal "${failed-}" ''
    await waits_with 00:30:00
}

has_no_cgroup() {
    [[ -z $(find "/sys/fs/cgroup/freezer/slurm_${nodes[0]}" -name "job_$job") ]]
}

@test "so does the attempt after a preemption, and with no --time it is the partition's default" {
    own_cluster "$(best_tracker)" --conf=PreemptType=preempt/partition_prio \
        --conf=PreemptMode=REQUEUE --conf='PartitionName=urgent Nodes=ALL PriorityTier=9'
    scontrol update PartitionName=main DefaultTime=40
    start_cut
    submit --partition=urgent --nodes=3 --exclusive --time=1 --wrap=true
    await waits_with 00:40:00
}

@test "a submitted limit that the partition does not allow becomes the longest that it does" {
    own_cluster "$(best_tracker)" --conf=PrivateData=partitions
    scontrol update PartitionName=main MaxTime=45
    start_cut --time=2-0
    requeue_by_us
    await waits_with 00:45:00
}

# bats test_tags=long
@test "a limit that was lowered on purpose stays, also after a later backfill" {
    own_cluster "$(best_tracker)"
    start_cut --time=30
    # No limit can be lowered below --time-min, which is all that backfill may have given.
    scontrol update JobId="$job" TimeLimit=20
    await_said "$job" limit_moved
    as_user scontrol update JobId="$job" TimeLimit=12
    await_said "$job" 2 limit_moved
    requeue_by_us
    await waits_with 00:12:00
    reserve_in 8
    set_partitions UP
    await_cut 1
    requeue_by_us
    await waits_with 00:12:00
    await_said "$job" limit_cut wanted='12 min'
}

# bats test_tags=long
@test "so does one that was lowered while the job waited" {
    own_cluster "$(best_tracker)" --conf=SchedulerType=sched/builtin
    job=$(submit --hold --time=30 --time-min=2 --auto-resume --ckpt-dir=run --ckpt-interval=1s \
        go-on.sh "${PROBE[@]}")
    scontrol update JobId="$job" TimeLimit=10
    scontrol release "$job"
    await_commit "$job"
    requeue_by_us
    await_start "$job" 1
    assert_equal "$(job_field "$job" TimeLimit)" 00:10:00
    await_said "$job" limit_stays given='10 min' wanted='30 min'
}
