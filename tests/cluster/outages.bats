#!/usr/bin/env bats
# A slurmd, the controller, NFS or the network fails, and the machines run on.

load cluster

has_no_probe() {
    refute on "$1" pgrep --uid ada --exact probe >/dev/null
}

@test "an attempt that Slurm has replaced ends itself, and writes nothing more" {
    write_script train.sh <<END
trap 'echo "script: trap on \$SLURMD_NODENAME"' EXIT
${PROBE[*]}
echo "script: went on after status \$?"
END
    job=$(submit_long --exclude=n2 --ckpt-interval=5s train.sh)
    await_commit "$job"
    on n1 systemctl kill --kill-who=main --signal=KILL slurmd
    scontrol update NodeName=n1 State=DOWN Reason=test
    await_state "$job" PENDING
    scontrol update JobId="$job" ExcNodeList=
    hurry "$job"
    assert_resumed_from_last "$job"
    await has_no_probe n1
    await refute on n1 pgrep --uid ada
    on n1 systemctl start slurmd
    scontrol update NodeName=n1 State=RESUME || true # it may have returned by itself
    await_further_commit "$job"
    assert_finishes "$job" 2
    refute_log "$job" 'script: trap on n1'
    assert_equal "$(event_values "$job" attempt commit | uniq | xargs)" '0 1'
    assert_event "$job" 2 ended
}

@test "an attempt that ends while NFS does not answer is told of by the next" {
    local -A jobs
    common=(--nodes=2 --comment='my own' --ckpt-dir='run-%j' --ckpt-interval=off)
    program=(go-on.sh srun "${PROBE[@]}" --last-attempt 1)
    jobs[hang]=$(submit_long "${common[@]}" --auto-resume-on=all --auto-resume-hang=20s "${program[@]}")
    jobs[timeout]=$(submit_long "${common[@]}" --time=2 --ckpt-lead=30s "${program[@]}")
    for job in "${jobs[@]}"; do
        await_event "$job" training
        as_user autoresume checkpoint "$job"
    done
    rank=$(probe_pid "${jobs[hang]}")
    sandbox down nfs
    on n1 kill -STOP "$rank"
    for job in "${jobs[@]}"; do await_requeue "$job"; done
    sandbox down n1 # so that nothing that it holds is written after all
    sandbox up nfs
    sandbox up n1
    for job in "${jobs[@]}"; do hurry "$job"; done
    for ending in "${!jobs[@]}"; do
        job=${jobs[$ending]}
        await_state "$job" COMPLETED
        assert_resumed_from_last "$job"
        assert_said "$job" last_word attempt=0 ending="$ending"
        assert_event "$job" ended attempt=0 ending="$ending"
        assert_match "$(scontrol show job "$job")" $'Comment=my own *\n'
        assert_right_result "$job"
    done
}

@test "and so is one whose batch host loses its power" {
    job=$(submit_long --nodes=2 --ckpt-interval=5s go-on.sh srun "${PROBE[@]}")
    await_commit "$job"
    sandbox down n1
    sandbox up n1
    hurry "$job"
    assert_resumed_from_last "$job"
    await_said "$job" no_last_word attempt=0 rest=', and Slurm has recorded it as (NODE_FAIL|REQUEUED)'
    assert_finishes "$job" 2
}

@test "with the controller down from before the deadline until after the limit, the job saves and goes on" {
    job=$(submit --nodes=2 --time=2 --auto-resume --ckpt-dir=run --ckpt-lead=60s --ckpt-interval=off \
        go-on.sh srun "${PROBE[@]}" --last-attempt 1)
    await_event "$job" training
    limit=$(epoch_of "$job" EndTime)
    sandbox down ctld
    refute_event "$job" commit
    await in_events has_lines 1 "$(event_pattern "$job" commit)"
    await clock_has_passed $((limit + 5))
    sandbox up ctld
    hurry "$job"
    await_state "$job" COMPLETED
    assert_attempts "$job" 2
    assert_saved_first "$job" timeout
    assert_log_count "$job" 'script: went on' 1
    assert_right_result "$job"
}

@test "a partition that heals costs nothing" {
    job=$(submit_long --nodes=2 --ckpt-interval=5s go-on.sh srun "${PROBE[@]}")
    await_commit "$job"
    sandbox part n2
    await clock_has_passed $((EPOCHSECONDS + 60))
    sandbox join n2
    await_further_commit "$job" 2
    assert_finishes "$job" 1
}

@test "after one that lasts, the part that Slurm gave up does no harm as it comes back" {
    job=$(submit_long --nodes=1-2 --ntasks=2 --ckpt-interval=5s go-on.sh srun "${PROBE[@]}")
    await_commit "$job"
    sandbox part n1
    scontrol update NodeName=n1 State=DOWN Reason=test
    hurry "$job"
    assert_resumed_from_last "$job"
    await_event "$job" commit attempt=1
    sandbox join n1
    await refute on n1 pgrep --uid ada
    scontrol update NodeName=n1 State=RESUME || true # it may have returned by itself
    await_further_commit "$job" 2
    assert_finishes "$job" 2
    assert_equal "$(event_values "$job" attempt commit | uniq | xargs)" '0 1'
    as_user autoresume verify run
}

@test "nor does one that comes back when the run has finished elsewhere" {
    write_script train.sh <<END
trap 'touch /tmp/trap-$$-\$SLURM_JOB_ID' EXIT
${PROBE[*]} --last-attempt 1
END
    job=$(submit_long --exclude=n2 --ckpt-interval=5s train.sh)
    await_commit "$job"
    on n1 systemctl kill --kill-who=main --signal=KILL slurmd
    sandbox part n1
    scontrol update NodeName=n1 State=DOWN Reason=test
    await_state "$job" PENDING
    scontrol update JobId="$job" ExcNodeList=
    hurry "$job"
    await_state "$job" COMPLETED
    sandbox down nfs # so that it is Slurm that tells
    sandbox join n1
    await on n1 journalctl --quiet --identifier=autoresume --grep="\"job\":$job,.*superseded"
    sandbox up nfs
    await refute on n1 pgrep --uid ada
    on n1 systemctl start slurmd
    scontrol update NodeName=n1 State=RESUME || true # it may have returned by itself
    refute on n1 test -e "/tmp/trap-$$-$job"
    refute_log "$job" 'cancelled'
    assert_event "$job" 2 ended
}

@test "another program that is cut off does not save over the run that has finished elsewhere" {
    write_script train.sh <<'END'
((AUTORESUME_ATTEMPT == 0)) || exec saver.py --file last.pt --step-seconds 0 --steps 9000 --save-at 9000
saver.py --file last.pt --step-seconds 1 --steps 9000 --save-every 20
END
    job=$(submit_long --exclude=n2 train.sh)
    await_event "$job" 2 seen
    sandbox part n1
    scontrol update NodeName=n1 State=DOWN Reason=test
    await_state "$job" PENDING
    scontrol update JobId="$job" ExcNodeList=
    hurry "$job"
    await_state "$job" COMPLETED
    final=$(cksum run/last.pt)
    DEADLINE=900 await refute on n1 pgrep --uid ada --full saver.py
    sandbox join n1
    await refute on n1 pgrep --uid ada
    on n1 sync
    scontrol update NodeName=n1 State=RESUME || true # it may have returned by itself
    assert_equal "$(cksum run/last.pt)" "$final"
}
