/* autoresume checkpoint, requeue and stop, and the status, in states that take long to reach. */
#include "scenarios/harness.h"

#define PATIENCE (30 * MINUTE)

static void assert_declined_after(msec_t length, const char *answer)
{
    assert_gap("taken", answer, length - SECOND, length + SECOND);
    refute_fact("done");
}

SCENARIO(a_hang_that_begins_after_a_stop_ends_the_wait_at_last)
{
    options->hang = MINUTE;
    when("step step=5 rank=0", DAWDLE, .length = 2 * HOUR);
    when("step step=5 rank=0", ASK_STOP, .after = 5 * SECOND);
    play();
    assert_declined_after(PATIENCE, "declined detail=@seems_to_hang*");
    assert_completes(1);
}

SCENARIO(a_slow_step_is_waited_for)
{
    options->hang = 3 * HOUR;
    when("step step=5 rank=0", DAWDLE, .length = 2 * HOUR);
    when("step step=5 rank=0", ASK_STOP, .after = 5 * SECOND);
    play();
    assert_steps("done verb=stop", "6");
    assert_ends(SLURM_FAILED, 75, 1);
}

SCENARIO(missing_ranks_are_not_waited_for_without_end)
{
    options->hang = HOUR;
    when("launch rank=1", DAWDLE, .length = HOUR);
    when("load rank=0", ASK_CHECKPOINT);
    play();
    assert_declined_after(PATIENCE, "declined detail=@ranks_missing*");
    assert_completes(1);
}

static void ask_after_the_program(enum blow request)
{
    job->save_every = 10;
    job->trap_time = 10 * MINUTE;
    when("last_line", request);
    play();
    assert_declined_after(30 * SECOND, "declined detail=@program_has_ended");
    assert_fact("status state=running");
    assert_count(facts_count("status state=running"), "status state=running step_us=0");
    assert_completes(1);
}

SCENARIO(the_lines_after_the_program_cannot_be_asked_to_save)
{
    ask_after_the_program(ASK_CHECKPOINT);
}

SCENARIO(the_lines_after_the_program_cannot_be_asked_to_stop)
{
    ask_after_the_program(ASK_STOP);
}

SCENARIO(a_resumed_program_that_never_attaches_is_not_waited_for_without_end)
{
    when("step step=5", SCONTROL_REQUEUE);
    when("launch attempt=1", DAWDLE, .length = HOUR, .always = true);
    when("launch attempt=1", ASK_STOP);
    play();
    assert_declined_after(PATIENCE, "declined detail=@not_attached");
    assert_completes(2);
}

SCENARIO(a_stage_that_begins_after_a_stop_gets_time_to_attach)
{
    use_program(PROGRAM_WATCH);
    job->stages = 2;
    job->save_every = 30;
    when("step step=40", ASK_STOP);
    when("launch", DAWDLE, .skip = 1, .length = HOUR);
    play();
    assert_gap("start stage=b", "declined detail=*@no_way_yet", PATIENCE - SECOND,
               PATIENCE + SECOND);
    assert_completes(1);
}

SCENARIO(a_program_that_has_saved_and_hangs_on_its_way_out_is_ended)
{
    when("step step=5", ASK_REQUEUE);
    when("saved rank=0", HANG);
    play();
    assert_gap("commit", "requeue", 5 * MINUTE, 5 * MINUTE + 5 * SECOND);
    assert_saved_first();
    assert_completes(2);
}

SCENARIO(a_program_that_saves_on_a_signal_is_requeued_and_stopped_but_not_asked_for_a_checkpoint)
{
    use_program(PROGRAM_SIGNAL);
    when("step step=5", ASK_CHECKPOINT);
    when("declined verb=checkpoint detail=@saves_on_signal*", ASK_REQUEUE);
    when("step attempt=1", ASK_STOP);
    play();
    assert_count(2, "signalled");
    assert_count(2, "done");
    assert_saved_first();
    assert_ends(SLURM_FAILED, 75, 2);
}

SCENARIO(a_program_that_only_saves_now_and_then_is_stopped_after_its_next_checkpoint)
{
    use_program(PROGRAM_WATCH);
    job->save_every = 20;
    when("seen step=20", ASK_STOP, .after = SECOND);
    play();
    assert_steps("done verb=stop", "40");
    assert_ends(SLURM_FAILED, 75, 1);
}

SCENARIO(a_job_that_cannot_save_is_left_running)
{
    when("write rank=0", FAIL_WRITE, .always = true);
    when("step step=5", ASK_STOP);
    play();
    assert_fact("declined verb=stop detail=@abandoned");
    assert_completes(1);
}

SCENARIO(a_new_coordinator_finds_a_request_that_was_taken)
{
    when("step step=5", ASK_REQUEUE);
    when("write", KILL_COORDINATOR);
    play();
    assert_count(1, "done verb=requeue");
    assert_saved_first();
    assert_completes(2);
}

SCENARIO(a_hang_is_shown_before_the_next_refresh)
{
    options->hang = 20 * SECOND;
    when("step step=5 rank=0", DAWDLE, .length = 5 * MINUTE);
    play();
    assert_gap("hang", "status stuck=1", 0, options->hang / 4 + SECOND);
}

SCENARIO(a_suspension_does_not_make_a_watched_program_stuck)
{
    use_program(PROGRAM_WATCH);
    job->steps = 120;
    job->save_every = 40;
    when("step step=85", DAWDLE, .length = 3 * HOUR);
    when("seen step=80", SUSPEND, .length = HOUR);
    play();
    assert_gap("struck mishap=SUSPEND", "status stuck=1", HOUR + 5 * MINUTE, HOUR + 9 * MINUTE);
}
