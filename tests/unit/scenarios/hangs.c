/* --auto-resume-on=hang, and the warning without it. */
#include "scenarios/harness.h"

static void watch_three_nodes(void)
{
    use_either_tracker();
    job->tasks = job->nodes = 3;
    job->save_every = 10;
    options->hang = 6 * SECOND;
}

static void resume_on_hang(void)
{
    watch_three_nodes();
    resume_on(REASON_HANG);
}

static void assert_recovers(unsigned attempts)
{
    assert_completes(attempts);
    assert_steps("load rank=0", "0 20");
    assert_count(1, "hang");
}

SCENARIO(a_hang_names_the_rank_and_node_that_stopped_first_and_is_requeued)
{
    resume_on_hang();
    when("step step=25 rank=2", HANG);
    play();
    assert_recovers(2);
    assert_fact("said stopped_first rank=2 node=n2");
    assert_fact("hang detail=rank?2?on?n2?*");
}

SCENARIO(a_stage_that_hangs_is_run_again_in_place)
{
    resume_on_hang();
    job->stages = 1;
    when("step step=25 rank=2", HANG);
    play();
    assert_recovers(1);
    assert_fact("said stopped_first rank=2 node=n2");
    assert_count(1, "rerun detail=hang");
}

SCENARIO(a_rank_that_has_crashed_and_left_the_others_waiting_is_the_one_named)
{
    resume_on_hang();
    job->kills_on_bad_exit = false;
    job->waits_for_dead = true;
    when("step step=25 rank=1", CRASH, .code = 1);
    play();
    assert_recovers(2);
    assert_fact("hang detail=rank?1?on?n1?*");
}

SCENARIO(a_hang_at_the_same_step_each_time_ends_the_job)
{
    resume_on_hang();
    when("step step=15 rank=0", HANG, .always = true);
    play();
    assert_ends(SLURM_FAILED, 75, 3);
}

SCENARIO(a_slow_start_a_long_save_and_a_busy_stretch_are_no_hang)
{
    resume_on_hang();
    job->busy_every = 25;
    job->busy_time = 20 * SECOND;
    when("load", DAWDLE, .length = 20 * SECOND, .always = true);
    when("write step=10 rank=0", DAWDLE, .length = 20 * SECOND);
    play();
    assert_completes(1);
    assert_fact("busy");
    refute_fact("hang");
}

SCENARIO(with_hang_off_a_hang_gets_one_warning_and_nothing_else)
{
    watch_three_nodes();
    when("step step=25 rank=1", DAWDLE, .length = 5 * MINUTE);
    play();
    assert_completes(1);
    assert_fact("said hang rest=*@hang_is_off");
    assert_count(1, "hang");
    assert_fact("hang detail=rank?1?on?n1?*");
}
