/* The two marker files: the user's STOP, and a trainer's *.finished. */
#include "scenarios/harness.h"

static void meet_a_limit(enum program program)
{
    use_program(program);
    job->limit = MINUTE;
    job->steps = 60;
}

SCENARIO(stop_ends_a_run_that_is_only_watched)
{
    meet_a_limit(PROGRAM_WATCH);
    job->save_every = 35;
    when("saved", MAKE_STOP_FILE);
    play();
    assert_ends(SLURM_FAILED, 75, 1);
    assert_fact("end detail=@stop_file");
    assert_that(!world.disk.stop_file);
}

SCENARIO(a_stop_that_is_removed_before_the_deadline_has_no_effect)
{
    use_program(PROGRAM_SIGNAL);
    world.disk.stop_file = true;
    when("step step=5", REMOVE_STOP_FILE);
    when("step step=5", SIGNAL_BATCH);
    play();
    assert_fact("said last_attempt");
    assert_completes(2);
}

SCENARIO(a_stop_made_while_the_job_waits_in_the_queue_keeps_its_script_from_running)
{
    use_program(PROGRAM_SIGNAL);
    when("step step=5", SCONTROL_REQUEUE);
    when("job attempt=1 state=RUNNING", MAKE_STOP_FILE);
    play();
    assert_ends(SLURM_FAILED, 75, 2);
    assert_count(1, "script");
    assert_fact("refused detail=@stop_file");
    assert_that(!world.disk.stop_file);
}

SCENARIO(a_trainer_that_finishes_after_the_signal_is_not_requeued_and_its_script_goes_on)
{
    meet_a_limit(PROGRAM_SIGNAL);
    job->marks_finish = true;
    when("signalled", LAST_STEP);
    play();
    assert_completes(1);
    assert_fact("said finished_file");
}

SCENARIO(a_finished_file_from_an_earlier_line_of_the_script_does_not_end_the_run)
{
    meet_a_limit(PROGRAM_SIGNAL);
    when("script", MAKE_FINISHED_FILE);
    play();
    assert_completes(2);
    refute_fact("said finished_file");
}

SCENARIO(a_stage_that_finishes_after_the_signal_has_succeeded)
{
    meet_a_limit(PROGRAM_SIGNAL);
    job->marks_finish = true;
    job->stages = 2;
    when("signalled", LAST_STEP);
    play();
    assert_completes(3);
    assert_count(1, "start stage=a");
    assert_fact("finished attempt=0 stage=a");
    assert_fact("start attempt=1 stage=b step=[1-9]*");
}
