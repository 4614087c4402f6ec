/* How long before the limit a run asks for its checkpoint. */
#include "support.h"

#include <inttypes.h>

static const msec_t lengths[] = { 1, 300, 5 * SECOND, 45 * SECOND, 5 * MINUTE, 40 * MINUTE };

/* The time that a stop has before the job is requeued without it. */
static msec_t room(void)
{
    return attempt->deadline.limit.last_call - attempt->deadline.limit.ask_at;
}

static void miss_the_deadline(void)
{
    attempt->stop.cause =
        (struct cause){ .reason = REASON_TIMEOUT, .since = attempt->deadline.limit.ask_at };
    attempt->out.now = attempt->deadline.limit.last_call;
    note_missed_saves(attempt);
}

TEST(the_first_guess_is_a_quarter_of_the_limit_up_to_five_minutes)
{
    new_run(2 * MINUTE);
    assert_int_equal(lead(), 30 * SECOND);
    new_run(DAY);
    assert_int_equal(lead(), 5 * MINUTE);
}

static void report_devices(struct rank *rank, int64_t bytes)
{
    struct fields room;
    struct message report = { .type = MSG_STEP };
    message_add(&report, &room, "%" PRId64, bytes);
    on_step(attempt, folder, rank, &report);
}

TEST(what_is_on_the_gpus_lengthens_the_first_guess_until_a_save_is_measured)
{
    const int64_t gigabyte = 1000000000;
    struct rank ranks[8] = { 0 };
    new_run(DAY);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < COUNT_OF(ranks); i++)
            report_devices(&ranks[i], 75 * gigabyte);
    }
    update_deadline();
    assert_int_equal(lead(), 20 * MINUTE);
    measure_saves(1, 10 * SECOND);
    assert_int_equal(lead(), 5 * MINUTE);

    new_run(HOUR);
    report_devices(&(struct rank){ 0 }, INT64_MAX);
    update_deadline();
    assert_int_equal(lead(), 30 * MINUTE);
}

TEST(once_learned_a_save_fits_and_little_of_the_limit_is_unused)
{
    for (size_t i = 0; i < COUNT_OF(lengths) * COUNT_OF(lengths); i++) {
        msec_t save = lengths[i / COUNT_OF(lengths)];
        msec_t step = lengths[i % COUNT_OF(lengths)];
        new_run(DAY);
        estimate_step(&folder->memory, step);
        measure_saves(3, save);
        next_attempt(DAY);
        /* At worst, the request has to wait out a step and a periodic save. */
        assert_true(room() >= step + 2 * save);
        /* At best, it comes just before a poll. */
        assert_in_range(lead() - save, 0, 2 * save + 2 * step + 10 * SECOND);
    }
}

static void read_step(int64_t step, msec_t later, bool busy)
{
    attempt->out.now += later;
    on_step(attempt, folder, folder->group.ranks, &(struct message){ .step = step, .a = busy });
}

TEST(a_vote_that_began_late_in_a_step_does_not_hide_its_length)
{
    new_run(DAY);
    group_form(&folder->group, 1, attempt->out.now);
    estimate_step(&folder->memory, SECOND);
    read_step(10, MINUTE, false);
    read_step(11, 30 * SECOND, false);
    assert_int_equal(folder->memory.step_time, 15 * SECOND);
    read_step(11, 30 * SECOND, true);
    read_step(12, 10 * MINUTE, false);
    assert_int_equal(folder->memory.step_time, 15 * SECOND);
}

TEST(one_quick_save_is_not_yet_trusted)
{
    new_run(DAY);
    measure_saves(1, SECOND);
    assert_int_equal(lead(), 5 * MINUTE);
    measure_saves(1, SECOND);
    assert_in_range(lead(), MINUTE, 3 * MINUTE);
    measure_saves(1, SECOND);
    assert_in_range(lead(), 6 * SECOND, 13 * SECOND);
}

TEST(one_slow_save_is_trusted_at_once)
{
    new_run(DAY);
    measure_saves(1, 10 * MINUTE);
    assert_true(room() >= 20 * MINUTE);
}

TEST(a_near_miss_doubles_it)
{
    new_run(DAY);
    measure_saves(50, 20 * SECOND);
    msec_t before = lead();
    measure_saves(1, room() - SECOND);
    next_attempt(DAY);
    assert_true(lead() >= 2 * before);
}

TEST(a_miss_doubles_it_until_the_save_fits)
{
    int misses = 0;
    new_run(DAY);
    measure_saves(50, 20 * SECOND);
    for (; room() < 30 * MINUTE; misses++) {
        msec_t before = lead();
        miss_the_deadline();
        next_attempt(DAY);
        assert_true(lead() >= 2 * before);
    }
    assert_in_range(misses, 1, 4);
}

TEST(a_miss_after_quick_saves_brings_the_first_guess_back)
{
    new_run(DAY);
    measure_saves(50, SECOND);
    miss_the_deadline();
    next_attempt(DAY);
    assert_int_equal(lead(), 5 * MINUTE);
}

TEST(a_program_that_was_still_starting_has_not_missed)
{
    new_run(DAY);
    measure_saves(3, SECOND);
    msec_t before = lead();
    folder->group.present = 1;
    miss_the_deadline();
    next_attempt(DAY);
    assert_int_equal(lead(), before);
}

TEST(a_suspension_is_no_part_of_a_measurement)
{
    new_run(DAY);
    msec_t began = attempt->out.now;
    attempt->out.wake = began + 20 * SECOND;
    attempt_next(attempt, &(struct event){ .type = EVENT_TIME }, began + 10 * HOUR);
    attempt->out.now += 5 * SECOND;
    assert_int_equal(awake_since(&attempt->out, began), 25 * SECOND);
    assert_int_equal(awake_since(&attempt->out, attempt->out.now - SECOND), SECOND);
}

TEST(it_comes_down_slowly_but_all_the_way)
{
    new_run(DAY);
    measure_saves(3, 100 * SECOND);
    for (int i = 0; i < 80; i++) {
        msec_t before = lead();
        measure_saves(1, 5 * SECOND);
        assert_in_range(lead(), before - before / 10, before);
    }
    assert_in_range(lead() - 5 * SECOND, 0, 2 * 5 * SECOND + 10 * SECOND);
}

TEST(saves_that_vary_from_5_to_45_seconds_miss_no_deadline)
{
    uint32_t random = 1;
    for (int runs = 0; runs < 200; runs++) {
        new_run(HOUR);
        for (int attempts = 0; attempts < 20; attempts++) {
            for (int saves = 0; saves < 3; saves++) {
                random = random * 1664525U + 1013904223U;
                measure_saves(1, 5 * SECOND + (random >> 8) % (40 * SECOND));
            }
            if (attempts > 0)
                assert_true(room() >= 45 * SECOND);
            next_attempt(HOUR);
        }
    }
}

TEST(no_measurement_leaves_an_attempt_without_work)
{
    static const msec_t limits[] = { MINUTE, 2 * MINUTE, HOUR, 30 * DAY };
    static const msec_t saves[] = { 0, SECOND, 20 * SECOND, 50 * SECOND, DAY, INT64_MAX };
    for (size_t i = 0; i < COUNT_OF(limits) * COUNT_OF(saves); i++) {
        msec_t limit = limits[i / COUNT_OF(saves)];
        msec_t save = saves[i % COUNT_OF(saves)];
        new_run(limit);
        estimate_step(&folder->memory, save / 10);
        measure_saves(3, save);
        assert_in_range(lead(), SECOND, save <= limit / 4 ? limit / 2 : limit - limit / 10);
        for (int misses = 0; misses < 30; misses++) {
            miss_the_deadline();
            next_attempt(limit);
            assert_in_range(lead(), SECOND, limit - limit / 10);
        }
    }
}

TEST(a_save_that_needs_more_than_half_of_the_limit_gets_it)
{
    new_run(2 * MINUTE);
    measure_saves(1, 70 * SECOND);
    assert_true(room() >= 80 * SECOND);
}

TEST(a_given_lead_is_obeyed_if_it_is_below_the_limit)
{
    new_run(HOUR);
    plan.settings.lead = 10 * SECOND;
    measure_saves(3, MINUTE);
    assert_int_equal(lead(), 10 * SECOND);
    plan.settings.lead = HOUR;
    next_attempt(HOUR);
    assert_in_range(lead(), 2 * MINUTE, 3 * MINUTE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TIMING_TEST(the_first_guess_is_a_quarter_of_the_limit_up_to_five_minutes),
        TIMING_TEST(what_is_on_the_gpus_lengthens_the_first_guess_until_a_save_is_measured),
        TIMING_TEST(once_learned_a_save_fits_and_little_of_the_limit_is_unused),
        TIMING_TEST(a_vote_that_began_late_in_a_step_does_not_hide_its_length),
        TIMING_TEST(one_quick_save_is_not_yet_trusted),
        TIMING_TEST(one_slow_save_is_trusted_at_once),
        TIMING_TEST(a_near_miss_doubles_it),
        TIMING_TEST(a_miss_doubles_it_until_the_save_fits),
        TIMING_TEST(a_miss_after_quick_saves_brings_the_first_guess_back),
        TIMING_TEST(a_program_that_was_still_starting_has_not_missed),
        TIMING_TEST(a_suspension_is_no_part_of_a_measurement),
        TIMING_TEST(it_comes_down_slowly_but_all_the_way),
        TIMING_TEST(saves_that_vary_from_5_to_45_seconds_miss_no_deadline),
        TIMING_TEST(no_measurement_leaves_an_attempt_without_work),
        TIMING_TEST(a_save_that_needs_more_than_half_of_the_limit_gets_it),
        TIMING_TEST(a_given_lead_is_obeyed_if_it_is_below_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
