#!/usr/bin/env bats
# What a resumed job leaves in the cluster's records: sacct, sreport, and the Prolog's runs.
load helpers
load accounting

# It ends in its third attempt. Its script counts attempts, so it does so without us too.
# slurmctld may tell slurmdbd of a start some seconds late, and if the job has been requeued by then,
# the row names all of its partitions. So each attempt waits for its row. The one that the batch
# step makes meanwhile has a start too, but no partition.
write_job() {
    write_script job.sh <<'END'
#SBATCH --nodes=2 --partition=a,b --time=5 --open-mode=append
starts() { sacct -X -D -n -P -j "$SLURM_JOB_ID" -o Partition,Start | grep -c '.|[0-9]'; }
until (($(starts) > ${SLURM_RESTART_COUNT:-0})); do sleep 1; done
if ((${SLURM_RESTART_COUNT:-0} == 2)); then touch finish; fi
srun probe --steps 9000 --step-ms 50 --until finish --last-attempt 2 --dir by-hand
END
}

# records_of JOB ATTEMPTS: all in them that does not depend on the moment.
records_of() {
    local used reported
    await_state "$1" COMPLETED
    await_rows "$1" "$2"
    rows_of "$1" State,ExitCode,Partition,Timelimit,NNodes,AllocCPUS,Account,QOS |
        paste -d '|' - <(order_of_times "$1")
    echo "first node: $(scripts_of 1)"
    echo "second node: $(scripts_of 2)"
    used=$(used_by "$1")
    reported=$(reported_for "$1")
    echo "CPU-seconds that sreport misses: $((used - reported))"
    ((used > 0))
}

has_run_for() {
    (($(date --date="$(job_field "$1" StartTime)" +%s) + $2 <= EPOCHSECONDS))
}

has_started_ranks() {
    [[ -f by-hand.out ]] && (($(grep -c 'started at step' by-hand.out) >= $1))
}

requeue_by_hand() {
    local job attempt
    job=$(submit --output=by-hand.out job.sh)
    for attempt in 1 2; do
        await has_started_ranks $((2 * attempt))
        await has_run_for "$job" 3
        as_user scontrol requeue "$job"
    done
    records_of "$job" 3 >by-hand.txt
}

# bats test_tags=promise:5
@test "sacct, sreport and the Prologs of a resumed job are those of a job requeued by hand" {
    write_job
    watchful_sandbox 20
    requeue_by_hand
    stop_private_sandbox test
    rm finish

    # On a cluster of its own: Slurm 22.05 can miss a Prolog when another job has just ended.
    watchful_sandbox 20
    job=$(submit_short job.sh)
    records_of "$job" 3 >ours.txt
    assert_event "$job" 2 requeue detail=timeout
    diff by-hand.txt ours.txt
    cat ours.txt
    assert_equal "$(grep -c '^REQUEUED|.*|a|00:05:00|2|.*|in order$' ours.txt)" 2
    assert_equal "$(scripts_of 2)" 'prolog epilog prolog epilog prolog epilog'
    grep -qx 'CPU-seconds that sreport misses: 0' ours.txt
}

# This is why it is off, and shows that the case above can tell.
# bats test_tags=long
@test "fast_requeue falsifies sacct and sreport and skips Prologs, except on the newest Slurms" {
    write_job
    echo 'fast_requeue: 20s' >site.yaml
    watchful_sandbox 120 --site-file=site.yaml
    job=$(submit_short job.sh)
    DEADLINE=400 records_of "$job" 3 >ours.txt
    cat ours.txt
    if slurm_is_at_least 25.11; then
        assert_equal "$(scripts_of 2)" 'prolog epilog prolog epilog prolog epilog'
    else
        assert_match "$(scripts_of 2)" 'epilog epilog'
    fi
    ! slurm_is_at_least 26.05 || does_not_apply "from Slurm 26.05 its rows are not known to be false"
    assert_equal "$(grep -c '^REQUEUED|.*|a,b|.*|eligible after its start$' ours.txt)" 2
    grep -qx 'CPU-seconds that sreport misses: [1-9][0-9]*' ours.txt
}
