/* Foreseeing the stretches in which a program does not poll. */
#include "support.h"

static void busy_after(int64_t step, msec_t length)
{
    on_busy(attempt, folder, &(struct message){ .step = step, .a = length });
}

static msec_t window(void)
{
    return timing_busy_window(attempt, folder);
}

TEST(there_is_no_window_without_a_stretch_or_a_limit)
{
    new_run(HOUR);
    assert_int_equal(window(), NEVER);
    new_run(NEVER);
    busy_after(100, MINUTE);
    assert_int_equal(window(), NEVER);
}

TEST(a_stretch_that_begins_before_the_window_leaves_time_to_save)
{
    static const msec_t lengths[] = { SECOND, MINUTE, 30 * MINUTE };
    for (size_t i = 0; i < COUNT_OF(lengths) * COUNT_OF(lengths); i++) {
        msec_t save = lengths[i / COUNT_OF(lengths)];
        msec_t busy = lengths[i % COUNT_OF(lengths)];
        new_run(DAY);
        measure_saves(3, save);
        busy_after(100, busy);
        msec_t spare = attempt->deadline.limit.last_call - (window() + busy + save);
        assert_in_range(spare, 1, (busy + save) / 2);
    }
}

TEST(two_stretches_tell_when_the_next_will_come_in_any_attempt)
{
    new_run(DAY);
    busy_after(99, MINUTE);
    busy_after(199, MINUTE);
    next_attempt(DAY);
    assert_int_equal(estimate_next_busy_step(&folder->memory, 199), 299);
    assert_int_equal(estimate_next_busy_step(&folder->memory, 298), 299);
    assert_int_equal(estimate_next_busy_step(&folder->memory, 1000), 1099);
    assert_int_equal(estimate_next_busy_step(&folder->memory, 50),
                     99); /* after going back to a checkpoint */
}

TEST(a_skipped_or_repeated_stretch_keeps_the_period_and_a_new_rhythm_replaces_it)
{
    static const int64_t steps[] = { 100, 200, 200, 400, 300, 400 };
    new_run(DAY);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        busy_after(steps[i], MINUTE);
    assert_int_equal(estimate_next_busy_step(&folder->memory, 400), 500);
    busy_after(430, MINUTE);
    assert_int_equal(estimate_next_busy_step(&folder->memory, 430), 460);
}

TEST(the_slowest_rank_sets_the_length_and_the_others_do_not_wear_it_down)
{
    new_run(DAY);
    busy_after(100, 10 * MINUTE);
    msec_t before = window();
    for (int rank = 1; rank < 64; rank++)
        busy_after(100, SECOND);
    assert_int_equal(window(), before);
    busy_after(200, SECOND);
    assert_in_range(window(), before + 1, before + 2 * MINUTE);
    busy_after(200, 20 * MINUTE);
    assert_true(window() <= before - 10 * MINUTE);
}

TEST(a_stretch_before_the_first_poll_teaches_nothing)
{
    new_run(DAY);
    busy_after(-1, HOUR);
    assert_int_equal(window(), NEVER);
}

TEST(while_the_period_is_unknown_saves_come_often_in_the_window)
{
    new_run(DAY);
    plan.settings.interval = TIME_OFF;
    measure_saves(3, 10 * SECOND);
    busy_after(100, 20 * MINUTE);
    assert_int_equal(timing_next_periodic(attempt, folder), window());
    folder->save.history.closed_at = window();
    assert_int_equal(interval(), 5 * MINUTE);
    busy_after(200, 20 * MINUTE);
    assert_int_equal(interval(), NEVER);
}

TEST(the_highest_steps_do_not_overflow)
{
    new_run(DAY);
    busy_after(1, MINUTE);
    busy_after(INT64_MAX, MINUTE);
    assert_true(estimate_next_busy_step(&folder->memory, INT64_MAX - 1) >= INT64_MAX - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TIMING_TEST(there_is_no_window_without_a_stretch_or_a_limit),
        TIMING_TEST(a_stretch_that_begins_before_the_window_leaves_time_to_save),
        TIMING_TEST(two_stretches_tell_when_the_next_will_come_in_any_attempt),
        TIMING_TEST(a_skipped_or_repeated_stretch_keeps_the_period_and_a_new_rhythm_replaces_it),
        TIMING_TEST(the_slowest_rank_sets_the_length_and_the_others_do_not_wear_it_down),
        TIMING_TEST(a_stretch_before_the_first_poll_teaches_nothing),
        TIMING_TEST(while_the_period_is_unknown_saves_come_often_in_the_window),
        TIMING_TEST(the_highest_steps_do_not_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
