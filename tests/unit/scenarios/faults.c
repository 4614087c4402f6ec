/* The coordinator is killed, a link is cut, or Slurm's controller is away. */
#include "scenarios/harness.h"

static void assert_stops_cleanly(void)
{
    assert_completes(2);
    assert_saved_first();
    assert_count(1, "commit attempt=0");
    assert_count(1, "commit reason=timeout");
    refute_fact("save_failed");
}

static void kill_in_the_stop(const char *moment)
{
    job->limit = 2 * MINUTE;
    job->steps = 70;
    options->lead = 70 * SECOND;
    when(moment, KILL_COORDINATOR);
    play();
    assert_count(1, "said coordinator_died");
    assert_stops_cleanly();
}

SCENARIO(it_is_killed_in_a_vote_when_one_rank_has_reached_the_step_and_the_other_has_not)
{
    job->coupled = false;
    when("step attempt=0 step=40 rank=1", DAWDLE, .length = 25 * SECOND);
    kill_in_the_stop("heard rank=0 type=ARRIVE");
}

SCENARIO(it_is_killed_when_the_ranks_have_been_told_to_save)
{
    kill_in_the_stop("told");
}

SCENARIO(it_is_killed_while_they_write)
{
    when("write rank=1", DAWDLE, .length = 10 * SECOND);
    kill_in_the_stop("write rank=1");
}

SCENARIO(it_is_killed_when_one_rank_waits_for_the_commit)
{
    when("write rank=1", DAWDLE, .length = 10 * SECOND);
    kill_in_the_stop("heard rank=0 type=COMMIT");
}

SCENARIO(it_is_killed_between_the_commit_and_the_requeue)
{
    when("saved rank=1", DAWDLE, .length = 10 * SECOND);
    kill_in_the_stop("exit rank=0");
}

SCENARIO(a_commit_stands_though_the_rank_that_was_told_of_it_has_ended)
{
    when("heard rank=1 type=FLUSHED", RESET_LINK, .length = 8 * SECOND, .after = 1);
    kill_in_the_stop("exit rank=0");
    refute_fact("abandoned");
    assert_fact("saved attempt=0 rank=1 stops=1");
}

SCENARIO(a_killed_coordinator_is_restarted_and_the_job_stays_protected)
{
    use_either_tracker();
    job->limit = MINUTE;
    options->interval = 5 * SECOND;
    when("saved", KILL_COORDINATOR, .after = SECOND);
    play();
    assert_completes(2);
    assert_count(1, "said coordinator_died");
    assert_between(facts_count("commit attempt=0"), 4, job->steps);
    assert_count(2, "launch attempt=0");
    assert_saved_first();
}

SCENARIO(a_suspension_does_not_use_up_the_time_in_which_ranks_may_rejoin)
{
    options->interval = 5 * SECOND;
    when("write rank=1", DAWDLE, .length = 10 * SECOND);
    when("write rank=1", RESET_LINK, .length = 3 * SECOND);
    when("write rank=1", KILL_COORDINATOR);
    when("heard rank=0 type=REJOIN", SUSPEND, .length = 5 * MINUTE);
    play();
    assert_completes(1);
    assert_gap("struck mishap=SUSPEND", "heard rank=1 type=REJOIN", 5 * MINUTE, 6 * MINUTE);
    refute_fact("abandoned");
}

SCENARIO(it_is_killed_in_a_stage_which_is_still_run_again_in_place)
{
    resume_on(REASON_FAILURE);
    job->stages = 1;
    options->interval = 5 * SECOND;
    when("saved", KILL_COORDINATOR, .after = SECOND);
    when("saved rank=0", CRASH, .skip = 2);
    play();
    assert_completes(1);
    assert_count(1, "rerun stage=a");
}

static void stop_the_controller(msec_t length)
{
    job->limit = MINUTE;
    when("step step=5", STOP_CONTROLLER, .length = length);
    play();
    assert_fact("said requeue_retry");
    assert_stops_cleanly();
}

SCENARIO(with_the_controller_down_at_the_deadline_the_job_saves_and_is_requeued_when_it_is_back)
{
    stop_the_controller(42 * SECOND);
    refute_fact("job state=TIMEOUT");
}

SCENARIO(so_it_is_when_the_controller_comes_back_only_after_the_limit)
{
    stop_the_controller(5 * MINUTE);
}

SCENARIO(training_goes_on_while_a_link_is_reset_and_checkpoints_once_it_is_back)
{
    options->interval = 5 * SECOND;
    when("saved rank=1", RESET_LINK, .length = 20 * SECOND);
    play();
    assert_completes(1);
    assert_gap("struck", "step step=20", 0, 20 * SECOND);
    assert_between(facts_count("commit"), 3, job->steps);
}

SCENARIO(a_link_that_is_reset_in_the_middle_of_a_save_costs_no_more_than_that_save)
{
    options->interval = 5 * SECOND;
    when("write rank=1", RESET_LINK, .length = 2 * SECOND);
    play();
    assert_completes(1);
    assert_count(1, "heard rank=1 type=REJOIN");
    assert_between(facts_count("abandoned"), 0, 1);
    assert_between(facts_count("commit"), 3, job->steps);
}

SCENARIO(with_the_link_cut_at_the_deadline_the_job_is_requeued_in_time_all_the_same)
{
    use_either_tracker();
    job->limit = 90 * SECOND;
    options->interval = 10 * SECOND;
    when("launch attempt=0 rank=0", SET_PACE, .length = 3 * SECOND);
    when("saved rank=1", SILENCE_LINK, .skip = 1, .length = HOUR);
    play();
    assert_completes(2);
    refute_fact("job state=TIMEOUT");
    assert_that(step_of("load attempt=1") > step_of("commit"));
}

SCENARIO(a_link_that_stays_cut_is_reported_and_training_goes_on_to_its_end)
{
    job->step_time = 10 * SECOND;
    options->interval = 5 * SECOND;
    when("saved rank=1", RESET_LINK, .length = HOUR);
    play();
    assert_completes(1);
    assert_count(1, "said link_lost node=n1");
}

SCENARIO(a_sigterm_of_unknown_cause_ends_a_votes_back_off)
{
    job->steps = 127;
    job->step_time = 2 * SECOND;
    options->interval = 5 * SECOND;
    when("write rank=1", FAIL_WRITE, .always = true);
    when("abandoned", STOP_CONTROLLER, .skip = 6, .length = 30 * SECOND);
    when("struck mishap=STOP_CONTROLLER", SIGNAL_BATCH, .code = SIGTERM);
    play();
    assert_gap("struck mishap=SIGNAL_BATCH", "told reason=signal", 0, 8 * SECOND);
}
