/* Time limits that are not what sbatch was told. */
#include "scenarios/harness.h"

static void expect_to_run_on(msec_t limit)
{
    job->limit = MINUTE;
    options->lead = 40 * SECOND;
    when("step step=5", SET_LIMIT, .length = limit);
    play();
    assert_completes(1);
    refute_fact("told");
    refute_fact("said limit_near");
}

SCENARIO(a_limit_that_is_raised_is_noticed_before_the_stop_with_no_poll_in_between)
{
    expect_to_run_on(10 * MINUTE);
    assert_fact("said limit_moved");
}

SCENARIO(a_limit_that_is_lifted_leaves_the_job_running)
{
    expect_to_run_on(NEVER);
    assert_fact("said limit_moved how=@no_limit");
}

SCENARIO(a_limit_that_is_lowered_brings_the_checkpoint_forward)
{
    site->poll_interval = 10 * SECOND;
    when("step step=5", SET_LIMIT, .length = 50 * SECOND);
    play();
    assert_completes(2);
    assert_fact("said limit_moved");
    assert_fact("said saved ranks=2 rest=*@before_limit");
    assert_count(1, "commit reason=timeout");
    assert_saved_first();
}

SCENARIO(a_periodic_save_that_the_deadline_overtakes_is_the_last_one)
{
    site->poll_interval = 2 * SECOND;
    options->interval = 10 * SECOND;
    options->lead = 295 * SECOND;
    when("write", DAWDLE, .length = 20 * SECOND);
    when("write", SET_LIMIT, .length = 5 * MINUTE);
    play();
    assert_completes(2);
    assert_fact("said limit_near whose=job");
    assert_saved_first();
    assert_count(1, "commit attempt=0");
    refute_fact("told reason=timeout");
}

static void cut_the_limit_between_two_polls(void)
{
    job->steps = 120;
    options->interval = 3 * SECOND;
    site->poll_interval = 10 * MINUTE;
    when("commit", SET_LIMIT, .length = 10 * SECOND);
    play();
    assert_completes(2);
    assert_fact("job state=TIMEOUT");
    assert_fact("requeue detail=timeout");
}

SCENARIO(a_job_whose_limit_is_cut_between_two_polls_saves_within_killwait)
{
    cut_the_limit_between_two_polls();
    assert_fact("said limit_passed");
    assert_saved_first();
}

SCENARIO(where_slurm_signals_every_process_such_a_job_goes_on_from_its_last_checkpoint)
{
    site->signals_reach_all = true;
    cut_the_limit_between_two_polls();
    assert_that(step_of("load attempt=1") >= step_of("commit"));
}

SCENARIO(a_suspension_moves_the_deadline_and_is_no_hang)
{
    use_either_tracker();
    resume_on(REASON_HANG);
    options->hang = 8 * SECOND;
    job->limit = MINUTE;
    when("step step=5 rank=0", DAWDLE, .length = 6 * SECOND);
    when("struck mishap=DAWDLE", SUSPEND, .after = 5 * SECOND, .length = 10 * MINUTE);
    play();
    assert_completes(2);
    assert_saved_first();
    refute_fact("hang");
    refute_fact("said coordinator_died");
    assert_between(time_of("commit reason=timeout"), 11 * MINUTE - options->lead, 11 * MINUTE);
}

SCENARIO(a_steps_own_limit_counts_also_when_the_scripts_trap_gets_the_signal)
{
    use_program(PROGRAM_SIGNAL);
    options->signal.script = true;
    job->srun = true;
    job->step_limit = MINUTE;
    job->steps = 70;
    job->marks_finish = true;
    play();
    assert_fact("said limit_near whose=step");
    assert_saved_first();
}
