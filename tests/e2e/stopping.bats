#!/usr/bin/env bats
# The stop at a time limit: what runs, what waits, and when the resuming ends.
# shellcheck disable=SC2016 # the jobs' shells expand these
load helpers

TRAINER='probe --steps 9000 --step-ms 50'

assert_unfinished() {
    await_state "$1" FAILED
    assert_exit_code "$1" 75
    assert_said "$1" go_on command="cd $WORK && sbatch --ckpt-dir=run "
    refute_log "$1" '^the next line'
}

# bats test_tags=promise:3
@test "the next line runs once, the EXIT trap on each attempt, and an afterok job only at the end" {
    write_script train.sh <<END
trap 'echo "trap of attempt \$AUTORESUME_ATTEMPT"' EXIT
srun $TRAINER --collective --last-attempt 2
echo "the next line, on attempt \$AUTORESUME_ATTEMPT"
touch trained
END
    job=$(submit_short -N3 train.sh)
    after=$(submit --dependency="afterok:$job" --wrap 'test -e trained')
    await_state "$job" COMPLETED
    await_state "$after" COMPLETED

    assert_attempts "$job" 3
    assert_result "$job" 9000 3
    said=$(logged "$job" '^(trap of|the next line).*')
    assert_equal "$said" "trap of attempt 0
trap of attempt 1
the next line, on attempt 2
trap of attempt 2"
    assert_said "$job" 2 saved ranks=3 rest='.*@before_limit'
    assert_said "$job" 2 resuming how=@requeueing number='[12]' max=100
    assert_log_count "$job" 'saving step [0-9]+ \(timeout\)' 6
}

@test "the next line runs once in a shell inside each task, and under sh" {
    printf '%s\n' '#!/bin/sh' \
        "srun sh -c '$TRAINER --last-attempt 1; echo the inner line'" 'echo the next line' >train.sh
    job=$(submit_short -N2 train.sh)
    await_state "$job" COMPLETED
    assert_attempts "$job" 2
    assert_result "$job" 9000 2
    assert_log_count "$job" '^the inner line' 2
    assert_log_count "$job" '^the next line' 1
}

@test "the line after a wait for a trainer in the background runs once" {
    write_script train.sh <<<"$TRAINER --last-attempt 1 & wait; echo the next line"
    job=$(submit_short train.sh)
    await_state "$job" COMPLETED
    assert_attempts "$job" 2
    assert_result "$job" 9000
    assert_log_count "$job" '^the next line' 1
}

@test "under srun -K a slow rank finishes its save, and its way out" {
    write_script train.sh <<END
srun --kill-on-bad-exit $TRAINER --last-attempt 1 --save-ms 0,0,4000 \
    --at exit,attempt=0,rank=0:exit=1 --at exit,attempt=0,rank=2:sleep=4000 \
    --at exit,attempt=0,rank=2:touch=left-in-peace
END
    job=$(submit_short -N3 train.sh)
    await_state "$job" COMPLETED
    assert_attempts "$job" 2
    assert_log_count "$job" 'probe\[2\]: (saved step|loaded)' 2
    [[ -e left-in-peace ]]
    assert_result "$job" 9000 3
}

# Under proctrack/linuxproc, Slurm's own SIGCONT may reach it after its agent has answered that.
@test "a paused shell that is continued during the save does not run its next line" {
    job=$(submit_short go-on.sh sh -c "exec $TRAINER --last-attempt 1 --at save,attempt=0:gate=open")
    await_log "$job" 'at save of step'
    kill -CONT "$(ps -o ppid= -p "$(probe_pid "$job")")"
    touch open
    await_state "$job" COMPLETED
    assert_attempts "$job" 2
    assert_log_count "$job" 'script: went on' 1
}

@test "--auto-resume-max ends the job with a checkpoint and 75, and a new job carries on" {
    write_script train.sh <<<"$TRAINER \"\$@\"; echo the next line"
    job=$(submit_short --auto-resume-max=1 train.sh)
    after=$(submit --dependency="afterok:$job" --wrap true)
    assert_unfinished "$job"
    assert_attempts "$job" 2
    assert_event "$job" end detail=@max_used_up
    assert_event "$job" 2 commit
    assert_state "$after" PENDING

    steps=$(checkpoints)
    next=$(submit_long train.sh --last-attempt 0)
    await_state "$next" COMPLETED
    assert_log "$next" "started at step ${steps##* },"
    assert_result "$next" 9000
}

@test "--ckpt-dir alone saves before the limit and does not requeue" {
    write_script train.sh <<<"$TRAINER; echo the next line"
    job=$(submit --ckpt-dir=run --time=5 --ckpt-lead=295s --ckpt-interval=off train.sh)
    assert_unfinished "$job"
    assert_attempts "$job" 1
    assert_event "$job" end detail="$(pattern_of unasked option=auto-resume)"
    assert_match "$(checkpoints)" '^[0-9]+$'
}

# bats test_tags=promise:4,promise:8
@test "two attempts in a row without progress end the job, with the reason" {
    write_script train.sh <<<'python "$JOBS/never_loads.py"; echo the next line'
    job=$(submit_short train.sh)
    assert_unfinished "$job"
    assert_attempts "$job" 3
    assert_said "$job" 1 no_progress
    assert_said "$job" not_resuming why='@stalled.*'
}

@test "an EXIT trap may run a step, as one that copies from each node's disk does" {
    write_script train.sh <<END
trap 'srun sleep 2 && echo "trap of attempt \$AUTORESUME_ATTEMPT is done"' EXIT
$TRAINER --last-attempt 1
END
    job=$(submit_short train.sh)
    await_state "$job" COMPLETED
    assert_log "$job" '^trap of attempt 0 is done'
}
