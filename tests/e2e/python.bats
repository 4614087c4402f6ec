#!/usr/bin/env bats
# The Python package in a job.
load helpers

@test "a stop ends the block in SystemExit(0), after which finally and atexit run" {
    job=$(submit_short -N2 --wrap "srun python $JOBS/api.py stop")
    await_state "$job" COMPLETED
    assert_attempts "$job" 2
    for rank in 0 1; do
        said=$(logged "$job" "^rank $rank of 2: \\K.*")
        assert_equal "$said" "supervised True, reason None, latest False
an unasked save goes on
asked for timeout, with less than the lead left: True
SystemExit(0)
finally
atexit
supervised True, reason None, latest True
loaded the step that was saved: True
finally
atexit"
    done
}

@test "an exception in one rank is raised there, and is a CheckpointError with its text elsewhere" {
    job=$(submit_long -N3 --wrap "srun python $JOBS/api.py fail")
    await_state "$job" COMPLETED
    assert_log "$job" '^rank 1 of 3: ValueError: no tensors today$'
    assert_log_count "$job" '^rank [02] of 3: CheckpointError: .*rank 1 .*ValueError: no tensors' 2
    assert_log_count "$job" ': latest is step 1$' 3
    assert_log_count "$job" ': saved step 2 again$' 3
    assert_equal "$(checkpoints)" '1 2'
}

@test "time_left counts down to the job's limit, and is None without one" {
    limited=$(submit_long --wrap "python $JOBS/api.py clock")
    endless=$(submit --time=UNLIMITED --auto-resume --wrap "python $JOBS/api.py clock")
    await_state "$limited" COMPLETED
    await_state "$endless" COMPLETED
    read -r before after <<<"$(logged "$limited" 'time left \K.*' | sed 's/\.[0-9]*//g')"
    ((3600 - DEADLINE < after && after < before && before <= 3600))
    assert_log "$endless" 'time left None None$'
}

@test "time_left counts the year that the backfill scheduler gives a job without --time" {
    private_sandbox --conf=SchedulerParameters=sched_interval=-1,bf_interval=1
    unsaid=$(submit --auto-resume --wrap "python $JOBS/api.py clock")
    endless=$(submit --time=UNLIMITED --auto-resume --wrap "python $JOBS/api.py clock")
    await_state "$unsaid" COMPLETED
    await_state "$endless" COMPLETED
    assert_equal "$(job_field "$unsaid" TimeLimit)" 365-00:00:00
    left=$(logged "$unsaid" 'time left \K\d+')
    ((365 * 86400 - DEADLINE < left && left <= 365 * 86400))
    assert_log "$endless" 'time left None None$'
}

@test "multiprocessing's forked and spawned workers may attach, and are not ranks" {
    job=$(submit_long -N2 --ckpt-interval=1s --wrap "srun python $JOBS/api.py workers")
    await_state "$job" COMPLETED
    assert_log_count "$job" ': a (fork|spawn) worker is supervised: False$' 4
    assert_said "$job" saved ranks=2
    assert_log_count "$job" ': asked for interval$' 2
}
