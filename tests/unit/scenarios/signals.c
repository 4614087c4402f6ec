/* The checkpoint signal, when Slurm or the user sends it. */
#include "scenarios/harness.h"

SCENARIO(the_signal_from_outside_is_one_request_to_stop_with_a_step_or_without)
{
    use_program(PROGRAM_SIGNAL);
    job->srun = chance(50);
    when("step step=5", SIGNAL_FULL);
    play();
    assert_completes(2);
    assert_count(1, "said outside_signal signal=USR1");
    assert_count(1, "signalled");
    assert_saved_first();
}

SCENARIO(the_stop_is_called_off_when_the_program_saves_and_carries_on)
{
    use_program(PROGRAM_SIGNAL);
    job->carries_on = true;
    when("step step=5", SIGNAL_BATCH);
    play();
    assert_completes(1);
    assert_fact("said called_off");
    assert_count(1, "saved");
}

SCENARIO(a_signal_that_no_program_handles_kills_nothing_and_the_log_says_so)
{
    use_program(PROGRAM_WATCH);
    job->srun = true;
    when("step step=5", SIGNAL_FULL);
    play();
    assert_completes(1);
    assert_fact("said no_handler signal=USR1");
}

SCENARIO(a_sigterm_that_waited_for_the_deadlines_stop_still_counts_when_the_limit_is_raised)
{
    job->limit = 2 * MINUTE;
    job->steps = 70;
    options->lead = 70 * SECOND;
    options->signal.number = SIGTERM;
    site->poll_interval = 5 * SECOND;
    when("step attempt=0 step=30 rank=1", DAWDLE, .length = MINUTE);
    when("said limit_near", SIGNAL_BATCH, .code = SIGTERM, .after = SECOND);
    when("struck mishap=SIGNAL_BATCH", SET_LIMIT, .length = HOUR, .after = SECOND);
    play();
    assert_completes(2);
    assert_saved_first();
    assert_fact("commit reason=signal");
}
