/* The watch way: programs that handle no signal, and save now and then. */
#include "scenarios/harness.h"

static void watch(int64_t save_every)
{
    use_program(PROGRAM_WATCH);
    job->save_every = save_every;
    job->limit = MINUTE;
    job->steps = 65;
    when("launch", SET_PACE, .length = SECOND, .always = true);
}

/* Checkpoints come at 22 s and 43 s; the third would come after the limit. */
SCENARIO(the_job_is_requeued_after_the_last_checkpoint_that_fits)
{
    watch(20);
    play();
    assert_completes(2);
    assert_fact("said last_that_fits");
    assert_steps("load", "0 40");
    assert_gap("saved step=40", "requeue", 0, 8 * SECOND);
}

SCENARIO(with_a_checkpoint_but_no_rhythm_the_job_is_requeued_just_before_the_limit)
{
    watch(35);
    play();
    assert_completes(2);
    assert_fact("said watching nobody=@none_handles signal=USR1");
    refute_fact("said last_that_fits");
    refute_fact("job state=TIMEOUT");
    assert_between(time_of("requeue"), 55 * SECOND, MINUTE);
    assert_steps("load", "0 35");
}

SCENARIO(a_program_that_finishes_after_the_deadline_but_before_the_limit_is_not_requeued)
{
    watch(35);
    job->steps = 45;
    play();
    assert_fact("said watching");
    assert_completes(1);
}

SCENARIO(with_no_checkpoint_ever_seen_the_job_is_left_to_its_limit_and_the_log_says_why)
{
    watch(0);
    job->steps = 120;
    play();
    assert_ends(SLURM_TIMEOUT, -1, 1);
    assert_fact("said nothing_to_resume dir=/run");
}

SCENARIO(a_program_that_never_loads_is_found_out_in_its_second_attempt)
{
    watch(20);
    job->forgets = true;
    play();
    assert_ends(SLURM_FAILED, 75, 2);
    assert_fact("said never_loads offered=step-40");
    assert_steps("saved attempt=1", "20");
}

SCENARIO(a_stage_that_the_limit_cut_short_runs_again_and_the_line_after_it_waits)
{
    watch(0);
    job->stages = 2;
    job->steps = 30;
    play();
    assert_completes(2);
    assert_count(1, "start stage=a");
    assert_count(2, "start stage=b");
    assert_fact("said stage_skipped stage=a");
}

/* The second save runs from 47 s to 61 s, across the last call and the limit. */
SCENARIO(a_save_that_is_under_way_at_the_last_call_may_finish)
{
    watch(17);
    job->write_time = 12 * SECOND;
    job->steps = 40;
    when("step step=34", DAWDLE, .length = 14 * SECOND);
    play();
    assert_completes(2);
    assert_steps("load", "0 34");
}

SCENARIO(a_request_stops_a_program_that_saves_without_a_pause)
{
    use_program(PROGRAM_WATCH);
    job->save_every = 1;
    job->steps = 120;
    job->write_time = 1;
    when("launch", SET_PACE, .length = SECOND / 2, .always = true);
    when("saved step=4", ASK_REQUEUE);
    play();
    assert_completes(2);
    assert_between(time_of("requeue"), 0, 20 * SECOND);
}

/* It saves every 20 minutes. The outage begins so long after the second save. */
static void play_outage(msec_t after, msec_t of_slurm, msec_t of_disk)
{
    use_program(PROGRAM_WATCH);
    job->save_every = 20;
    job->steps = 70;
    when("launch", SET_PACE, .length = MINUTE, .always = true);
    when("saved step=40", STOP_CONTROLLER, .after = after, .length = of_slurm);
    when("saved step=40", STOP_DISK, .after = after, .length = of_disk);
    play();
}

SCENARIO(a_program_that_is_cut_off_from_slurm_and_its_folder_is_killed_before_it_saves)
{
    play_outage(10 * MINUTE, 15 * MINUTE, 15 * MINUTE);
    assert_fact("said cut_off");
    assert_steps("saved attempt=0", "20 40");
    assert_completes(2);
    assert_steps("load", "0 40");
}

SCENARIO(but_not_if_the_outage_is_over_before_its_save_is_due)
{
    play_outage(2 * MINUTE, 12 * MINUTE, 12 * MINUTE);
    assert_completes(1);
}

SCENARIO(nor_if_it_is_shorter_than_slurm_waits_for_a_node)
{
    play_outage(17 * MINUTE, 4 * MINUTE, 4 * MINUTE);
    assert_completes(1);
}

SCENARIO(nor_if_slurm_answers)
{
    play_outage(10 * MINUTE, SECOND, 15 * MINUTE);
    assert_completes(1);
}

SCENARIO(nor_if_the_folder_answers)
{
    play_outage(10 * MINUTE, 15 * MINUTE, SECOND);
    assert_completes(1);
}
