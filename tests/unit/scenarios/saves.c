/* Ranks agree on the step to save, and a save that is killed or fails loses nothing. */
#include "scenarios/harness.h"

static void assert_agreed(void)
{
    char committed[512];
    facts_list_steps("commit", committed, sizeof committed);
    assert_between(facts_count("commit"), 3, job->steps);
    assert_steps("told rank=0", committed);
    assert_steps("saved rank=0", committed);
    assert_steps("told rank=1", committed);
    assert_steps("saved rank=1", committed);
    refute_fact("abandoned");
    refute_fact("said coordinator_died");
    assert_completes(1);
}

SCENARIO(a_vote_that_outlasts_the_ranks_patience_is_held_again_and_they_still_agree)
{
    options->interval = 2 * SECOND;
    when("saved rank=1", SILENCE_LINK, .length = 8 * SECOND);
    play();
    assert_fact("heard type=MISSED");
    assert_agreed();
}

SCENARIO(ranks_that_are_far_apart_with_no_collective_save_the_same_step)
{
    job->coupled = false;
    options->interval = 5 * SECOND;
    when("launch rank=1", SET_PACE, .length = 3 * SECOND);
    play();
    assert_agreed();
    assert_count(facts_count("commit"), "heard rank=1 type=ARRIVE");
}

SCENARIO(a_rank_that_is_killed_fails_the_save_on_the_others_with_the_cause)
{
    job->save_every = 10;
    job->kills_on_bad_exit = false;
    when("write step=20 rank=1", CRASH, .after = SECOND / 4);
    play();
    assert_ends(SLURM_FAILED, -1, 1);
    assert_fact("save_failed rank=0 step=20 detail=*rank?1?*ended*");
    assert_steps("commit", "10");
}

SCENARIO(a_rank_that_is_killed_in_the_last_save_of_an_attempt_leaves_the_save_before)
{
    job->limit = MINUTE;
    job->steps = 85;
    when("write attempt=1 rank=1", CRASH, .after = SECOND / 4);
    play();
    assert_completes(4);
    refute_fact("commit attempt=1");
    assert_that(step_of("load attempt=2") == step_of("commit attempt=0"));
}

SCENARIO(an_abort_in_one_rank_fails_the_save_on_all_and_training_goes_on)
{
    job->save_every = 10;
    when("write step=20 rank=1", FAIL_WRITE);
    play();
    assert_completes(1);
    assert_fact("save_failed rank=0 step=20 detail=*rank?1?*cannot?write");
    assert_fact("abandoned step=20 detail=rank?1?*cannot?write");
    assert_steps("commit", "10 30 40 50");
}

SCENARIO(a_stop_whose_save_was_aborted_asks_again)
{
    job->limit = MINUTE;
    when("write rank=1", FAIL_WRITE);
    play();
    assert_completes(2);
    assert_count(1, "abandoned");
    assert_count(1, "save_failed rank=0");
    assert_saved_first();
}
