/* --auto-resume-on=failure. */
#include "scenarios/harness.h"

static void resume_on_failure(int stages)
{
    resume_on(REASON_FAILURE);
    use_either_tracker();
    job->stages = stages;
    job->save_every = 10;
}

/* So that the job's status is the program's own, and not that of a rank which srun has killed. */
static void resume_one_task_on_failure(int stages)
{
    resume_on_failure(stages);
    use_program(PROGRAM_HANDSHAKE);
}

SCENARIO(with_failure_off_a_crash_ends_the_job_with_its_own_status)
{
    use_program(PROGRAM_HANDSHAKE);
    job->save_every = 10;
    when("step step=25", CRASH, .code = 7);
    play();
    assert_ends(SLURM_FAILED, 7, 1);
    assert_fact("said failure_is_off");
}

SCENARIO(a_crash_is_requeued_and_goes_on_from_the_last_checkpoint)
{
    resume_on_failure(0);
    when("step step=25 rank=1", CRASH);
    play();
    assert_completes(2);
    assert_steps("load rank=0", "0 20");
    assert_count(1, "requeue detail=failure");
    refute_fact("said fault_laid_on");
}

SCENARIO(a_bug_that_strikes_at_the_same_step_ends_the_job_with_its_real_status)
{
    resume_one_task_on_failure(0);
    when("step step=25", CRASH, .code = 7, .always = true);
    play();
    assert_ends(SLURM_FAILED, 7, 3);
    assert_steps("load", "0 20 20");
    assert_fact("end detail=@stalled");
    assert_that(disk_newest(disk_shelf()) == 20);
}

SCENARIO(a_checkpoint_that_twice_kills_its_program_gives_way_to_the_one_before)
{
    resume_one_task_on_failure(0);
    when("step step=25", CRASH, .code = 1);
    when("load step=20", CRASH, .always = true);
    play();
    assert_completes(4);
    assert_steps("load", "0 20 20 10");
}

SCENARIO(a_stage_falls_back_a_checkpoint_in_place)
{
    resume_one_task_on_failure(1);
    when("step step=25", CRASH, .code = 1);
    when("load step=20", CRASH, .code = 2, .always = true);
    play();
    assert_completes(1);
    assert_steps("load", "0 20 20 10");
}

SCENARIO(a_program_that_can_load_nothing_does_not_go_back_for_ever)
{
    resume_one_task_on_failure(0);
    when("step step=45", CRASH, .code = 1);
    when("load step=[1-9]*", CRASH, .code = 9, .always = true);
    play();
    assert_ends(SLURM_FAILED, 9, 5);
    assert_steps("load", "0 40 40 30 30");
    assert_that(disk_shelf()->count == 3);
}

SCENARIO(scancel_is_no_failure)
{
    resume_on_failure(1);
    when("step step=5", SCANCEL);
    play();
    assert_ends(SLURM_CANCELLED, -1, 1);
    assert_count(1, "launch rank=0");
    refute_fact("requeue");
    refute_fact("rerun");
}

SCENARIO(a_stage_that_fails_is_run_again_in_place)
{
    resume_on_failure(1);
    when("step step=25 rank=1", CRASH);
    play();
    assert_completes(1);
    assert_steps("load rank=0", "0 20");
    assert_count(1, "rerun stage=a detail=failure");
}

SCENARIO(a_stage_with_a_repeating_bug_ends_the_job_with_its_status_and_no_requeue)
{
    resume_one_task_on_failure(1);
    when("step step=25", CRASH, .code = 7, .always = true);
    play();
    assert_ends(SLURM_FAILED, 7, 1);
    assert_steps("load", "0 20 20");
}

SCENARIO(a_stage_that_fails_with_less_time_left_than_a_save_takes_is_requeued)
{
    resume_one_task_on_failure(1);
    job->limit = 3 * MINUTE;
    options->lead = MINUTE;
    when("write step=10", DAWDLE, .length = MINUTE);
    when("step step=15", CRASH, .code = 1);
    play();
    assert_completes(2);
    assert_fact("said not_in_place stage=a why=@little_time");
}
