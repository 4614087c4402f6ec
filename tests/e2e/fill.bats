#!/usr/bin/env bats
# --auto-resume-fill: what sbatch asks of Slurm, and what a requeued job does. The choice of holes
# has its scenarios in tests/unit/scenarios/holes.c.
# shellcheck disable=SC2154 # faults.bash sets $nodes.

load helpers
load faults
load accounting
load site

# least_of SBATCH_OPTION...: the --time-min that such a job is queued with.
least_of() {
    local job
    job=$(submit --hold --auto-resume "$@" --wrap true 2>said)
    job_field "$job" TimeMin
    scancel "$job"
}

# assert_refused PATTERN COMMAND...
assert_refused() {
    run ! as_user "${@:2}"
    assert_match "$output" "autoresume: --auto-resume-fill.*$1"
}

waits_with() {
    has_state "$job" PENDING &&
        [[ "$(job_field "$job" TimeMin) $(job_field "$job" TimeLimit)" =~ ^$1\ $2$ ]]
}

@test "sbatch asks for holes only when it is told to, and refuses what cannot work" {
    assert_equal "$(least_of --time=8:00:00)" N/A
    assert_equal "$(least_of --time=8:00:00 --auto-resume-fill=off)" N/A
    assert_equal "$(least_of --time=8:00:00 --auto-resume-fill)" 02:00:00
    assert_equal "$(least_of --time=8:00:00 --auto-resume-fill=auto --ckpt-lead=1h)" 04:00:00
    assert_equal "$(least_of --time=8:00:00 --auto-resume-fill=90s)" 00:02:00
    assert_equal "$(least_of --auto-resume-fill=1h)" 01:00:00
    assert_equal "$(least_of --time=1 --auto-resume-fill)" N/A
    assert_silent cat said
    assert_equal "$(least_of --auto-resume-fill)" N/A
    assert_match "$(<said)" 'with --time, it could take a hole too'
    write_script in-line.sh <<<'#SBATCH --auto-resume --auto-resume-fill --time=40'
    job=$(submit --hold in-line.sh)
    assert_equal "$(job_field "$job" TimeMin)" 00:10:00
    scancel "$job"

    sbatch=(sbatch --auto-resume --time=60 --wrap true)
    assert_refused 'write 30s or 30m' "${sbatch[@]}" --auto-resume-fill=30
    assert_refused 'above the time limit' "${sbatch[@]}" --auto-resume-fill=2h
    assert_refused 'not above --ckpt-lead' "${sbatch[@]}" --auto-resume-fill=5m --ckpt-lead=5m
    assert_refused 'sets --time-min' "${sbatch[@]}" --auto-resume-fill --time-min=5
    assert_refused 'not resumed' "${sbatch[@]}" --auto-resume-fill --auto-resume-on=preempt
    assert_refused 'not resumed' sbatch --ckpt-dir=run --auto-resume-fill --wrap true
    assert_refused 'add --auto-resume' sbatch --auto-resume-fill --wrap true
    assert_refused 'only as an option of sbatch' srun --auto-resume --auto-resume-fill true
    assert_refused 'only as an option of sbatch' autoresume run --auto-resume-fill -- true
}

@test "a site turns holes on, sets a floor, or forbids them" {
    cat >site.yaml <<'END'
defaults: {auto-resume-fill: 10m}
partitions:
  wide:
    limits: {min_fill: 30m}
  strict:
    limits: {fill: false}
END
    private_sandbox --site-file=site.yaml --conf=PartitionName={wide,strict}' Nodes=ALL'
    assert_equal "$(least_of --time=60)" 00:10:00
    assert_equal "$(least_of --time=60 --auto-resume-fill=off)" N/A
    # A default yields to whatever it would break.
    assert_equal "$(least_of --time=60 --time-min=3)" 00:03:00
    assert_equal "$(least_of --time=5)" N/A
    assert_equal "$(least_of)" N/A
    assert_equal "$(least_of --time=60 --auto-resume-on=preempt)" N/A
    assert_equal "$(least_of --time=60 -p strict)" N/A
    assert_silent cat said
    assert_equal "$(least_of --time=60 -p main,wide --auto-resume-fill=5m)" 00:30:00
    assert_match "$(<said)" 'no hole under 30 min in partition wide'
    assert_equal "$(least_of --time=60 -p main,strict --auto-resume-fill)" N/A
    assert_match "$(<said)" 'forbids --auto-resume-fill in partition strict, so the job will wait'
    job=$(submit --hold --auto-resume --time=60 --wrap true : --time=90)
    assert_equal "$(scontrol --oneliner show job "$job" | grep -oP 'TimeMin=\K\S+' | tail -n 1)" 01:30:00
}

has_planned_start() {
    [[ $(job_field "$1" StartTime) != Unknown ]]
}

has_row_running() {
    [[ $(rows_of "$1" State) == RUNNING ]]
}

# bats test_tags=long
@test "a job runs in the hole before a wide one, which starts on time, and every row stays true" {
    need_accounting
    own_cluster "$(best_tracker)" --accounting
    # It leaves two nodes idle, and gives its own up a little before its limit.
    blocker=$(submit --exclusive --nodes=1 --time=2 --wrap 'until [ -e go ]; do sleep 0.2; done')
    await_state "$blocker" RUNNING
    wide=$(submit --exclusive --nodes=3 --time=60 --wrap 'until [ -e leave ]; do sleep 0.2; done')
    await has_planned_start "$wide"
    kept_for=$(epoch_of "$wide" StartTime)
    plain=$(submit --time=30 --auto-resume --ckpt-dir=plain --wrap true)
    job=$(submit --time=30 --auto-resume --auto-resume-fill=1m --auto-resume-max=1 --ckpt-dir=run \
        go-on.sh "${PROBE[@]}")
    await_said "$job" limit_cut given='1 min' wanted='30 min'
    await has_row_running "$job"
    assert_state "$plain" PENDING
    await_said "$job" next_hole least='1 min'
    assert_said "$job" resuming_in_holes number=1 most=2
    await waits_with 00:01:00 00:30:00
    touch go
    await_state "$wide" RUNNING
    (($(epoch_of "$wide" StartTime) <= kept_for)) || fail "the wide job was delayed"

    # With no job before it, the main scheduler and backfill may differ in what they give.
    scontrol update JobId="$job" TimeMin=30
    touch leave
    await_said "$job" limit_back limit='30 min'
    touch finish
    await_completion "$job" 2
    assert_saved_first "$job" timeout
    assert_right_result "$job"
    await_rows "$job" 2
    assert_equal "$(rows_of "$job" State,Timelimit | xargs)" 'REQUEUED|00:01:00 COMPLETED|00:30:00'
}

has_trained() {
    await_further_commit "$job" 2
    as_user autoresume requeue run
}

# bats test_tags=long
@test "the last attempt asks only for what it needs, and one after it gets the whole limit again" {
    need_accounting
    own_cluster "$(best_tracker)" --accounting --conf=SchedulerType=sched/builtin
    # Ten minutes of work; the second attempt gives no total.
    write_script train.sh <<'END'
exec probe --steps 6000 --step-ms 100 --total $((AUTORESUME_ATTEMPT ? 0 : 6000))
END
    job=$(submit --time=4:00:00 --auto-resume --auto-resume-fill=2h --ckpt-dir=run \
        --ckpt-interval=2s train.sh)
    await_start "$job"
    await has_row_running "$job"
    has_trained
    await_said "$job" limit_last
    short=$(job_field "$job" TimeLimit)
    assert_match "$short" '^00:[2-5][0-9]:00$'
    assert_equal "$(job_field "$job" TimeMin)" "$short"
    await_start "$job" 1
    scontrol update PartitionName=main State=DOWN
    has_trained
    await waits_with 02:00:00 04:00:00
    await_rows "$job" 2
    assert_equal "$(rows_of "$job" State,Timelimit | grep -v PENDING | xargs)" \
        "REQUEUED|04:00:00 REQUEUED|$short"
}

# next_hole_under PRIORITY_SETTING...: requeues a job there once, and sets $job.
next_hole_under() {
    private_sandbox --conf={SchedulerType=sched/builtin,PriorityType=priority/multifactor} \
        "${@/#/--conf=}"
    job=$(submit --time=8:00:00 --auto-resume --auto-resume-fill --ckpt-dir=run --ckpt-interval=1s \
        go-on.sh "${PROBE[@]}")
    await_start "$job"
    has_trained
}

# bats test_tags=long
@test "where priority is mostly age, auto doubles a hole that came at once" {
    next_hole_under PriorityWeightAge=1000 PriorityWeightJobSize=100
    await_said "$job" next_hole least='4 h' why='this cluster ranks jobs by their wait.*'
}

# bats test_tags=long
@test "where priority is mostly something else, auto keeps to short holes" {
    next_hole_under PriorityWeightAge=1000 PriorityWeightJobSize=10000
    await_said "$job" next_hole least='(2 h|[0-9]+ min|1 h [0-9]+ min)'
}

# bats test_tags=long
@test "a job whose TimeMin is cleared takes no more holes" {
    job=$(submit --hold --time=60 --auto-resume --auto-resume-fill --ckpt-dir=run --ckpt-interval=1s \
        go-on.sh "${PROBE[@]}")
    as_user scontrol update JobId="$job" TimeMin=0
    scontrol release "$job"
    await_start "$job"
    has_trained
    await_start "$job" 1
    assert_said "$job" 2 holes_left
    assert_equal "$(job_field "$job" TimeMin)" N/A
}

# bats test_tags=long
@test "each task of an array learns its own holes, also with no --time and with --export=NONE" {
    own_cluster "$(best_tracker)" --conf=SchedulerType=sched/builtin
    scontrol update PartitionName=main DefaultTime=8:00:00
    array=$(submit --array=0-1 --export=NONE --auto-resume --auto-resume-fill --ckpt-dir=run \
        --ckpt-interval=1s --wrap "$(command -v probe) --steps 9000 --step-ms 100")
    await has_state "${array}_0" RUNNING
    await has_state "${array}_1" RUNNING
    job=$(job_field "${array}_0" JobId)
    other=$(job_field "${array}_1" JobId)
    scontrol update PartitionName=main State=DOWN
    await_commit "$job" 2
    as_user autoresume requeue run/0
    await waits_with '0[0-5]:..:00' 08:00:00
    assert_said "$job" next_hole
    assert_equal "$(job_field "${array}_1" TimeMin) $(job_state "${array}_1")" 'N/A RUNNING'
    scancel "$other"
}

# bats test_tags=long
@test "a hole that holds no checkpoint ends nothing: the next attempt gets the whole limit" {
    own_cluster "$(best_tracker)"
    scontrol create reservation ReservationName=service StartTime=now+115 Duration=600 \
        Users=root Nodes=ALL Flags=maint
    job=$(submit --time=30 --auto-resume --auto-resume-fill=1m --ckpt-dir=run \
        --wrap 'until [ -e finish ]; do sleep 0.2; done')
    await_said "$job" limit_cut given='1 min'
    await_said "$job" next_whole
    await waits_with 00:30:00 00:30:00
    touch finish
    scontrol delete ReservationName=service
    await_completion "$job" 2
}
