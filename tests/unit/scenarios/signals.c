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

SCENARIO(a_program_that_is_slow_to_exit_after_the_signal_has_not_finished)
{
    use_program(PROGRAM_SIGNAL);
    when("step step=5", SIGNAL_BATCH);
    when("saved stops=1", DAWDLE, .length = 10 * MINUTE);
    play();
    assert_completes(2);
    assert_saved_first();
}

SCENARIO(a_program_that_saves_and_carries_on_is_not_cut_and_proves_its_end_in_one_more_attempt)
{
    use_program(PROGRAM_SIGNAL);
    job->carries_on = true;
    job->save_every = job->steps;
    when("step step=5", SIGNAL_BATCH);
    play();
    assert_completes(2);
    refute_fact("step attempt=1");
}

SCENARIO(a_request_signals_a_program_again_that_has_carried_on)
{
    use_program(PROGRAM_SIGNAL);
    job->carries_on = true;
    job->steps = 200;
    when("launch", SET_PACE, .length = SECOND, .always = true);
    when("step step=5", SIGNAL_BATCH);
    when("step step=100", ASK_REQUEUE);
    play();
    assert_completes(2);
    assert_count(2, "signalled");
    assert_fact("load attempt=1 step=10?");
}

SCENARIO(a_program_that_crashes_on_the_signal_is_watched_from_then_on)
{
    use_program(PROGRAM_SIGNAL);
    job->limit = MINUTE;
    job->steps = 130;
    job->save_every = 10;
    job->srun = true;
    job->handler = HANDLER_CRASHES;
    when("launch", SET_PACE, .length = SECOND, .always = true);
    play();
    assert_completes(4);
    assert_count(1, "signalled");
    assert_fact("said signal_harms");
}

SCENARIO(a_program_that_crashes_on_the_signal_and_has_no_checkpoint_is_not_started_again)
{
    use_program(PROGRAM_SIGNAL);
    job->limit = MINUTE;
    job->steps = 130;
    job->srun = true;
    job->handler = HANDLER_CRASHES;
    play();
    assert_ends(SLURM_FAILED, 75, 1);
}

SCENARIO(a_program_that_a_sigterm_kills_in_its_save_is_sent_the_signal_again)
{
    use_program(PROGRAM_SIGNAL);
    job->limit = MINUTE;
    job->steps = 130;
    job->srun = true;
    job->write_time = 3 * SECOND;
    when("launch", SET_PACE, .length = SECOND, .always = true);
    when("signalled", SIGNAL_STEPS, .code = SIGTERM);
    play();
    refute_fact("said signal_harms");
    assert_fact("signalled attempt=1");
}

SCENARIO(a_step_that_has_finished_after_a_sigterm_ends)
{
    use_program(PROGRAM_SIGNAL);
    site->signals_reach_all = true;
    job->marks_finish = true;
    job->write_time = 4 * SECOND;
    options->signal.number = SIGTERM;
    job->srun = true;
    when("step step=5", SIGNAL_STEPS, .code = SIGTERM);
    when("signalled", LAST_STEP);
    play();
    assert_completes(1);
}

SCENARIO(a_handler_that_saves_nothing_does_not_keep_the_periodic_saves_from_being_watched)
{
    use_program(PROGRAM_SIGNAL);
    job->limit = MINUTE;
    job->steps = 70;
    job->save_every = 22;
    job->handler = HANDLER_DOES_NOTHING;
    options->lead = 30 * SECOND;
    when("launch", SET_PACE, .length = SECOND, .always = true);
    play();
    assert_completes(2);
    assert_fact("said last_that_fits");
    assert_gap("saved step=44", "requeue", 0, 4 * SECOND);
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
