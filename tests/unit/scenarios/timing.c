/* What a run learns of when to save. */
#include "scenarios/harness.h"

static void learn_the_lead(msec_t limit)
{
    job->limit = limit;
    options->lead = TIME_AUTO;
}

/* In the first attempt, which starts at 0. */
static msec_t first_lead(void)
{
    return job->limit - time_of("said limit_near whose=job");
}

SCENARIO(until_a_save_has_been_timed_the_lead_is_a_quarter_of_a_short_limit)
{
    learn_the_lead(MINUTE);
    play();
    assert_completes(2);
    assert_between(first_lead(), 14 * SECOND, 15 * SECOND);
}

SCENARIO(once_a_quick_save_is_learned_less_of_the_limit_is_left_than_the_first_guess)
{
    learn_the_lead(2 * MINUTE);
    job->steps = 120;
    job->save_every = 20;
    play();
    assert_completes(2);
    assert_between(first_lead(), 8 * SECOND, 3 * (job->write_time + job->step_time) + 8 * SECOND);
    assert_saved_first();
    refute_fact("said save_not_done");
}

SCENARIO(in_the_signal_way_a_save_that_missed_its_deadline_is_given_time_in_the_next_attempt)
{
    use_program(PROGRAM_SIGNAL);
    learn_the_lead(MINUTE);
    options->signal.script = true;
    job->steps = 90;
    job->write_time = 14 * SECOND;
    play();
    assert_count(1, "said last_call");
    assert_that(time_of("saved attempt=1") < time_of("requeue attempt=1"));
    assert_that(disk_shelf()->memory.save_time >= job->write_time);
}

/* The stretch after step 16 ends 100 s in, and the next would pass the deadline. */
SCENARIO(a_busy_stretch_that_would_not_end_in_time_gets_its_checkpoint_first_and_is_not_begun)
{
    learn_the_lead(150 * SECOND);
    job->steps = 22;
    job->busy_every = 4;
    job->busy_time = 20 * SECOND;
    play();
    assert_completes(2);
    assert_fact("said busy_stretch step=20");
    assert_steps("commit attempt=0", "20");
    assert_steps("busy attempt=0 rank=0", "4 8 12 16");
    refute_fact("said save_not_done");
}
