/* Jobs that take holes in the schedule, under --auto-resume-fill. */
#include "scenarios/harness.h"

#define got(attempt) world.backfill.history[attempt].limit
#define would_take(attempt) world.backfill.history[attempt].least

/* An hour's limit, steps of 10 s, and always a hole of that length. */
static void fill(msec_t choice, msec_t hole, int64_t steps)
{
    site->fill = (struct fill){ .terms.choice = choice, .stretches = true };
    job->limit = HOUR;
    job->hole = hole;
    job->steps = steps;
    job->step_time = 10 * SECOND;
    options->lead = 40 * SECOND;
    site->fill.least = fill_first(site->fill.terms, options->lead, job->limit);
    when("launch", SET_PACE, .length = job->step_time, .always = true);
}

/* A start of 1 s, a first step of 10 s and a save of up to 1 s, ten times, and the lead. */
SCENARIO(auto_begins_with_a_quarter_of_the_limit_and_learns_from_what_an_attempt_costs)
{
    fill(TIME_AUTO, 15 * MINUTE, 120);
    play();
    assert_completes(2);
    assert_between(would_take(0), 15 * MINUTE, 15 * MINUTE);
    assert_between(would_take(1), 3 * MINUTE, 5 * MINUTE);
    assert_fact("said next_hole why=*tenth*");
    assert_saved_first();
}

SCENARIO(a_program_that_starts_slowly_takes_only_longer_holes)
{
    fill(TIME_AUTO, 15 * MINUTE, 120);
    job->write_time = 2 * MINUTE;
    options->lead = 5 * MINUTE;
    when("write", DAWDLE, .length = 2 * MINUTE, .always = true);
    play();
    assert_completes(2);
    assert_between(would_take(1), 25 * MINUTE, HOUR);
    assert_between(got(1), HOUR, HOUR);
}

SCENARIO(one_slow_start_does_not_lengthen_the_next_hole_but_two_do)
{
    fill(TIME_AUTO, 15 * MINUTE, 300);
    when("launch attempt=1", DAWDLE, .length = 3 * MINUTE, .always = true);
    when("launch attempt=2", DAWDLE, .length = 3 * MINUTE, .always = true);
    play();
    assert_completes(4);
    assert_between(would_take(2), 3 * MINUTE, 6 * MINUTE);
    assert_between(would_take(3), 30 * MINUTE, 40 * MINUTE);
}

SCENARIO(where_backfill_does_not_stretch_no_hole_is_under_a_quarter_of_the_limit)
{
    fill(TIME_AUTO, HOUR, 200);
    site->fill.stretches = false;
    site->fill.waited = HOUR;
    play();
    assert_completes(3);
    assert_between(would_take(2), 15 * MINUTE, 15 * MINUTE);
    assert_fact("said next_hole why=*stretch*");
}

SCENARIO(where_age_decides_a_hole_that_came_at_once_is_doubled)
{
    fill(TIME_AUTO, HOUR, 550);
    site->fill.ranks_by_age = true;
    site->fill.stretches = false;
    play();
    assert_completes(4);
    assert_between(got(0), 15 * MINUTE, 15 * MINUTE);
    assert_between(got(1), 30 * MINUTE, 30 * MINUTE);
    assert_between(got(2), 40 * MINUTE, 40 * MINUTE);
}

SCENARIO(where_age_decides_a_hole_is_made_worth_its_wait)
{
    fill(TIME_AUTO, 20 * MINUTE, 150);
    site->fill.ranks_by_age = true;
    site->fill.waited = 10 * MINUTE;
    play();
    assert_completes(2);
    assert_between(would_take(1), 18 * MINUTE, 18 * MINUTE);
}

SCENARIO(rounding_to_minutes_takes_no_hole_past_two_thirds_of_the_limit)
{
    fill(TIME_AUTO, 20 * MINUTE, 150);
    job->limit = 31 * MINUTE;
    site->fill.ranks_by_age = true;
    site->fill.waited = HOUR;
    play();
    assert_between(would_take(1), 20 * MINUTE, 20 * MINUTE);
}

SCENARIO(many_short_attempts_do_not_use_up_the_cap)
{
    fill(3 * MINUTE, 3 * MINUTE, 100);
    options->max = 1;
    play();
    assert_that(world.slurm.state == SLURM_COMPLETED);
    assert_between(facts_count("requeue"), 6, 9);
    assert_between(would_take(5), 3 * MINUTE, 3 * MINUTE);
}

SCENARIO(short_attempts_use_up_the_cap_once_they_add_up_to_it)
{
    fill(30 * MINUTE, 30 * MINUTE, 900);
    options->max = 1;
    play();
    assert_ends(SLURM_FAILED, 75, 4);
    assert_fact("end detail=*auto-resume-max*");
}

SCENARIO(nor_do_they_use_up_the_sites_cap)
{
    fill(3 * MINUTE, 3 * MINUTE, 100);
    options->max = 1;
    site->site_limits.max_is_capped = true;
    play();
    assert_that(world.slurm.state == SLURM_COMPLETED);
}

static void watch_in_holes(msec_t choice, msec_t hole, int64_t save_every, int64_t steps)
{
    use_program(PROGRAM_WATCH);
    fill(choice, hole, steps);
    job->save_every = save_every;
}

SCENARIO(a_hole_with_no_checkpoint_is_followed_by_the_whole_limit_and_then_by_holes_that_hold_one)
{
    watch_in_holes(5 * MINUTE, 5 * MINUTE, 60, 400);
    play();
    assert_completes(3);
    assert_between(got(1), HOUR, HOUR);
    assert_between(would_take(2), 11 * MINUTE, 15 * MINUTE);
    assert_fact("said next_whole why=*no?progress");
    refute_fact("said no_progress");
    refute_fact("job state=TIMEOUT");
}

SCENARIO(a_program_that_never_saves_gets_its_whole_limit_once)
{
    watch_in_holes(5 * MINUTE, 5 * MINUTE, 0, 2000);
    play();
    assert_ends(SLURM_TIMEOUT, -1, 2);
    assert_between(got(1), HOUR, HOUR);
}

SCENARIO(holes_without_progress_come_to_an_end_though_no_wish_is_granted)
{
    fill(2 * MINUTE, 2 * MINUTE, 100);
    job->ignores_wishes = true;
    when("launch", SET_PACE, .length = 10 * MINUTE, .always = true);
    play();
    assert_ends(SLURM_FAILED, 75, 3);
    assert_fact("end detail=two*");
}

SCENARIO(the_sites_floor_outranks_what_is_learned)
{
    fill(TIME_AUTO, 15 * MINUTE, 120);
    site->fill.terms.floor = 12 * MINUTE;
    play();
    assert_between(would_take(1), 12 * MINUTE, 12 * MINUTE);
}

SCENARIO(where_the_site_allows_no_holes_the_next_attempt_takes_none)
{
    fill(5 * MINUTE, 5 * MINUTE, 120);
    site->fill.terms.floor = NEVER;
    play();
    assert_completes(2);
    assert_between(would_take(1), HOUR, HOUR);
}

/* About 66 steps are left: 11 min, a quarter more, the lead, and 3 min for the script's end. */
SCENARIO(the_last_attempt_asks_only_for_what_it_needs)
{
    fill(30 * MINUTE, 0, 420);
    job->total = job->steps;
    play();
    assert_completes(2);
    assert_between(got(1), 16 * MINUTE, 21 * MINUTE);
    assert_between(would_take(1), got(1), got(1));
    assert_fact("said next_last");
}

SCENARIO(with_no_total_the_last_attempt_asks_for_the_whole_limit)
{
    fill(30 * MINUTE, 0, 420);
    play();
    assert_completes(2);
    assert_between(got(1), HOUR, HOUR);
}

SCENARIO(a_total_says_nothing_of_later_stages)
{
    fill(30 * MINUTE, 0, 420);
    job->total = job->steps;
    job->stages = 2;
    play();
    assert_between(got(1), HOUR, HOUR);
    refute_fact("said next_last");
}

SCENARIO(a_last_attempt_that_was_too_short_is_followed_by_another)
{
    fill(30 * MINUTE, 0, 420);
    job->total = job->steps;
    options->max = 1;
    when("launch attempt=1", SET_PACE, .length = 25 * SECOND, .always = true);
    play();
    assert_completes(3);
}

SCENARIO(the_attempt_that_uses_up_the_sites_time_is_not_shortened)
{
    fill(30 * MINUTE, 0, 420);
    job->total = job->steps;
    site->site_limits.total_time = 70 * MINUTE;
    play();
    assert_completes(2);
    assert_between(got(1), HOUR, HOUR);
}

SCENARIO(work_after_the_last_step_that_a_hole_cut_short_gets_the_whole_limit)
{
    fill(5 * MINUTE, 5 * MINUTE, 21);
    job->total = 20;
    job->busy_every = 20;
    job->busy_time = 10 * MINUTE;
    options->interval = MINUTE;
    play();
    assert_completes(2);
    assert_fact("said past_total");
    assert_between(got(1), HOUR, HOUR);
}
