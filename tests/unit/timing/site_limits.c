/* The site's limit on a job's total time, at real lengths. */
#include "support.h"

static const char *after_running(msec_t length)
{
    attempt->out.now += length;
    remember(attempt, folder);
    return resume_obstacle(attempt, REASON_TIMEOUT);
}

static void allow(msec_t total)
{
    new_run(DAY);
    plan.settings = (struct settings){ .resume = true, .on = 1U << REASON_TIMEOUT, .max = 100 };
    plan.site_limits.total_time = total;
}

TEST(attempts_add_up_and_the_queue_between_them_does_not)
{
    allow(60 * HOUR);
    assert_null(after_running(DAY));
    next_attempt(DAY);
    assert_null(after_running(DAY));
    next_attempt(DAY);
    assert_null(after_running(11 * HOUR));
    assert_string_equal(after_running(HOUR), "the site's limit on a job's total time is used up");
}

TEST(a_suspension_does_not_count)
{
    allow(10 * HOUR);
    attempt->out.slept_from = attempt->out.now + HOUR;
    attempt->out.slept_until = attempt->out.now + 20 * HOUR;
    assert_null(after_running(DAY));
    assert_non_null(after_running(5 * HOUR));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TIMING_TEST(attempts_add_up_and_the_queue_between_them_does_not),
        TIMING_TEST(a_suspension_does_not_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
