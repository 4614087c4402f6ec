/* The stop at a time limit: what runs, what waits, and when the resuming ends. */
#include "scenarios/harness.h"

static void assert_unfinished(unsigned attempts)
{
    assert_ends(SLURM_FAILED, 75, attempts);
    assert_fact("said go_on command=sbatch-again");
}

SCENARIO(a_slow_exit_trap_ends_before_the_requeue)
{
    job->limit = MINUTE;
    job->trap_time = 8 * SECOND;
    play();
    assert_completes(2);
    assert_that(time_of("trap_done attempt=0") < time_of("job state=PENDING"));
}

SCENARIO(a_script_that_ends_by_itself_after_the_deadline_is_not_requeued)
{
    use_program(PROGRAM_HANDSHAKE);
    job->limit = 5 * MINUTE;
    job->steps = 0;
    when("load", DAWDLE, .length = 285 * SECOND);
    play();
    assert_fact("said limit_near");
    assert_completes(1);
    refute_fact("requeue");
}

SCENARIO(auto_resume_max_ends_the_job_with_a_checkpoint_and_75)
{
    job->limit = 35 * SECOND;
    options->max = 1;
    play();
    assert_unfinished(2);
    assert_fact("end detail=@max_used_up");
    assert_count(2, "commit");
}

SCENARIO(ckpt_dir_alone_saves_before_the_limit_and_does_not_requeue)
{
    job->limit = MINUTE;
    options->resume = false;
    play();
    assert_unfinished(1);
    assert_fact("end detail=@unasked");
    assert_count(1, "commit");
}

SCENARIO(two_attempts_in_a_row_without_progress_end_the_job_with_the_reason)
{
    job->limit = MINUTE;
    when("load attempt=[12] rank=0", HANG, .always = true);
    play();
    assert_unfinished(3);
    assert_count(1, "said no_progress");
    assert_fact("said not_resuming why=@stalled*");
}

SCENARIO(one_attempt_without_progress_between_two_that_make_some_does_not_add_up)
{
    job->limit = MINUTE;
    job->steps = 85;
    when("load attempt=[13] rank=0", HANG, .always = true);
    play();
    assert_completes(5);
    assert_count(2, "said no_progress");
}
