/* The forecast of `autoresume status`, against sums by hand and against runs played out. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "cli/status/forecast.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define NOW (1000 * HOUR)

static struct lap laps[256];
static struct situation s;

/* An hour's wait, and 10 min to open, 100 min at a second a step, and 10 min to close. */
static const struct lap USUAL = { .nodes = 2,
                                  .waited = HOUR,
                                  .ran = 2 * HOUR,
                                  .opening = 10 * MINUTE,
                                  .closing = 10 * MINUTE,
                                  .worked = 100 * MINUTE,
                                  .steps = 6000,
                                  .planned = -1,
                                  .end = LAP_FULL };

static struct lap *add(struct lap lap)
{
    memmove(laps + 1, laps, s.count * sizeof *laps);
    lap.attempt = (int64_t)s.count++;
    laps[0] = lap;
    return laps;
}

/* The job has just been requeued, after so many usual attempts. */
static void waits_after(int attempts, int64_t steps_left)
{
    s = (struct situation){ NOW,
                            PHASE_WAITS,
                            .since = NOW,
                            .step = 500,
                            .total = 500 + steps_left,
                            .resumes_left = -1,
                            .laps = laps };
    while (attempts-- > 0)
        add(USUAL);
}

/* A further one is half through its steps. */
static void works_after(int attempts, int64_t steps_left)
{
    waits_after(attempts, steps_left);
    add((struct lap){ .nodes = 2,
                      .waited = HOUR,
                      .ran = HOUR,
                      .opening = 10 * MINUTE,
                      .closing = -1,
                      .worked = 50 * MINUTE,
                      .steps = 3000,
                      .planned = 110 * MINUTE });
    s.phase = PHASE_WORKS;
    s.stop = NOW + 50 * MINUTE;
}

#define assert_finishes(more, minutes)                                                             \
    do {                                                                                           \
        struct forecast made = forecast_make(&s);                                                  \
        assert_int_equal(made.outlook, OUTLOOK_FINISHES);                                          \
        assert_int_equal(made.attempts, more);                                                     \
        assert_int_equal((made.finish - NOW + MINUTE / 2) / MINUTE, minutes);                      \
    } while (0)

static void assert_no_finish(enum outlook outlook)
{
    assert_int_equal(forecast_make(&s).outlook, outlook);
    assert_int_equal(forecast_make(&s).finish, 0);
}

TEST(each_further_attempt_costs_a_closing_a_wait_and_an_opening)
{
    works_after(2, 3000);
    assert_finishes(0, 50);
    works_after(2, 3060);
    assert_finishes(1, 51 + 80);
    works_after(2, 9000);
    assert_finishes(1, 150 + 80);
    works_after(2, 9060);
    assert_finishes(2, 151 + 2 * 80);
    assert_int_equal(forecast_make(&s).work, 151 * MINUTE);
    assert_false(forecast_make(&s).or_later);
}

TEST(work_counts_from_when_the_step_was_seen_but_ends_in_no_past)
{
    works_after(0, 1200);
    s.since = NOW - 5 * MINUTE;
    assert_finishes(0, 15);
    s.since = NOW - HOUR;
    assert_finishes(0, 0);
}

TEST(a_first_attempt_stands_for_those_to_come)
{
    works_after(0, 3000 + 12000);
    assert_finishes(2, 250 + 2 * 70);
}

TEST(with_no_limit_it_ends_in_this_attempt)
{
    works_after(0, 600000);
    s.stop = laps->planned = NEVER;
    assert_finishes(0, 10000);
}

TEST(an_attempt_that_starts_has_the_rest_of_its_opening_ahead)
{
    waits_after(2, 600);
    s.phase = PHASE_STARTS;
    s.since = NOW - 4 * MINUTE;
    assert_finishes(0, 6 + 10);
    s.since = NOW - 30 * MINUTE;
    assert_finishes(0, 10);
    s.stop = NOW + 5 * MINUTE;
    assert_finishes(1, 10 + 80);
}

TEST(the_wait_that_goes_on_is_judged_by_those_that_were_longer)
{
    waits_after(3, 600);
    laps->waited = 5 * HOUR;
    assert_finishes(1, 180 + 20);
    s.since = NOW - 2 * HOUR;
    assert_finishes(1, 180 + 20);
    assert_false(forecast_make(&s).or_later);
    s.not_before = NOW + 10 * HOUR;
    assert_finishes(1, 600 + 20);
}

TEST(a_wait_longer_than_any_before_leaves_the_finish_open_and_raises_the_mean)
{
    waits_after(3, 6600);
    s.since = NOW - 4 * HOUR;
    assert_finishes(2, 10 + 110 + 20 + 120);
    assert_true(forecast_make(&s).or_later);
}

TEST(the_first_wait_counts_only_while_it_is_the_only_one)
{
    waits_after(1, 600);
    laps->waited = 72 * HOUR;
    assert_int_equal(forecast_make(&s).wait, 72 * HOUR);
    add(USUAL);
    assert_int_equal(forecast_make(&s).wait, HOUR);
}

TEST(waits_that_were_not_recorded_leave_the_finish_open)
{
    works_after(0, 6000);
    laps->waited = -1;
    assert_true(forecast_make(&s).or_later);
    s.total = s.step + 60;
    assert_false(forecast_make(&s).or_later);
}

TEST(attempts_of_different_lengths_count_with_their_mean)
{
    waits_after(2, 3 * 3600);
    laps->ran = 40 * MINUTE;
    assert_finishes(3, 70 + 180 + 2 * 80);
}

TEST(this_attempt_has_the_pace_of_its_size_and_later_ones_the_mean)
{
    works_after(1, 12000 + 7200);
    laps->nodes = 8;
    laps->steps = 12000;
    assert_finishes(1, 50 + 80 + 60);
}

TEST(a_new_pace_replaces_the_old_once_it_rests_on_an_hour)
{
    works_after(5, 600);
    laps->worked = 2 * SECOND;
    laps->steps = 1;
    assert_finishes(0, 10);
    laps->worked = HOUR;
    laps->steps = 1800;
    assert_finishes(0, 20);
}

TEST(one_early_crash_is_no_pattern)
{
    waits_after(1, 12000);
    laps->end = LAP_CUT;
    laps->ran = 15 * MINUTE;
    laps->planned = 110 * MINUTE;
    s.resumes_left = 1;
    assert_finishes(2, 200 + 2 * 70);
}

TEST(frequent_cuts_make_attempts_short_whatever_their_limit)
{
    waits_after(0, 60000);
    for (int i = 0; i < 20; i++)
        add(USUAL)->end = LAP_CUT;
    laps->planned = 100 * HOUR;
    assert_int_equal(forecast_make(&s).attempts, 10);
}

TEST(a_job_that_may_not_resume_often_or_long_enough_has_no_finish)
{
    works_after(2, 3000 + 12000);
    s.resumes_left = 2;
    s.time_left = 181 * MINUTE;
    assert_finishes(2, 250 + 2 * 80);
    s.time_left = 179 * MINUTE;
    assert_no_finish(OUTLOOK_OUT_OF_TIME);
    s.resumes_left = 1;
    assert_no_finish(OUTLOOK_OUT_OF_RESUMES);
    assert_int_equal(forecast_make(&s).attempts, 2);
    waits_after(2, 6000);
    s.resumes_left = 0;
    s.time_left = 1;
    assert_finishes(1, 170);
}

TEST(what_is_not_known_is_not_said)
{
    waits_after(0, 100);
    assert_no_finish(OUTLOOK_NO_PACE);
    works_after(2, 0);
    assert_no_finish(OUTLOOK_REACHED);
    works_after(2, -7);
    assert_no_finish(OUTLOOK_REACHED);
    waits_after(1, 100);
    laps->ran = 20 * MINUTE;
    assert_no_finish(OUTLOOK_NO_END);
    works_after(2, INT64_MAX - 500);
    assert_no_finish(OUTLOOK_NO_END);
    s.stop = NEVER;
    assert_no_finish(OUTLOOK_NO_END);
}

/* A hole of 30 min to 4 h on 1 to 4 nodes, after up to 3 h; a third of them are cut short, and then
 * lose up to 10 min. */
static struct lap random_lap(unsigned short seed[3])
{
    struct lap lap = USUAL;
    lap.nodes = 1 + nrand48(seed) % 4;
    lap.waited = nrand48(seed) % (3 * HOUR);
    lap.ran = 30 * MINUTE + nrand48(seed) % (210 * MINUTE);
    lap.closing = MINUTE;
    if (nrand48(seed) % 3 == 0) {
        lap.end = LAP_CUT;
        lap.ran = 20 * MINUTE + nrand48(seed) % (lap.ran - 20 * MINUTE);
        lap.closing = nrand48(seed) % (10 * MINUTE);
    }
    lap.worked = lap.ran - lap.opening - lap.closing;
    lap.steps = lap.worked * lap.nodes / SECOND;
    return lap;
}

/* The time that the forecast gives after 20 attempts, over that which the run then takes. */
static double forecast_over_truth(unsigned short number)
{
    unsigned short seed[3] = { 7, number, 1 };
    int64_t left = 500000;
    double took = 0;
    waits_after(0, left);
    for (int i = 0; i < 20; i++)
        add(random_lap(seed));
    while (left > 0) {
        struct lap lap = random_lap(seed);
        left -= lap.steps;
        took += (double)(lap.waited + lap.ran + (left < 0 ? left * SECOND / lap.nodes : 0));
    }
    return (double)(forecast_make(&s).finish - NOW) / took;
}

TEST(over_many_uneven_runs_it_leans_to_neither_side)
{
    double sum = 0;
    int near = 0;
    for (unsigned short number = 0; number < 1000; number++) {
        double ratio = forecast_over_truth(number);
        sum += ratio;
        near += ratio > 0.7 && ratio < 1.3;
    }
    print_message("mean ratio %.3f; %d of 1000 within 30%%\n", sum / 1000, near);
    assert_in_range(sum, 950, 1080);
    assert_in_range(near, 850, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_further_attempt_costs_a_closing_a_wait_and_an_opening),
        cmocka_unit_test(work_counts_from_when_the_step_was_seen_but_ends_in_no_past),
        cmocka_unit_test(a_first_attempt_stands_for_those_to_come),
        cmocka_unit_test(with_no_limit_it_ends_in_this_attempt),
        cmocka_unit_test(an_attempt_that_starts_has_the_rest_of_its_opening_ahead),
        cmocka_unit_test(the_wait_that_goes_on_is_judged_by_those_that_were_longer),
        cmocka_unit_test(a_wait_longer_than_any_before_leaves_the_finish_open_and_raises_the_mean),
        cmocka_unit_test(the_first_wait_counts_only_while_it_is_the_only_one),
        cmocka_unit_test(waits_that_were_not_recorded_leave_the_finish_open),
        cmocka_unit_test(attempts_of_different_lengths_count_with_their_mean),
        cmocka_unit_test(this_attempt_has_the_pace_of_its_size_and_later_ones_the_mean),
        cmocka_unit_test(a_new_pace_replaces_the_old_once_it_rests_on_an_hour),
        cmocka_unit_test(one_early_crash_is_no_pattern),
        cmocka_unit_test(frequent_cuts_make_attempts_short_whatever_their_limit),
        cmocka_unit_test(a_job_that_may_not_resume_often_or_long_enough_has_no_finish),
        cmocka_unit_test(what_is_not_known_is_not_said),
        cmocka_unit_test(over_many_uneven_runs_it_leans_to_neither_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
