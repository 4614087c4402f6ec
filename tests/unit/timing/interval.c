/* How often a run saves between deadlines. */
#include "support.h"

#include <math.h>

/* Daly's first-order optimum, in milliseconds. */
static void assert_optimal(double save, double mtbf)
{
    double best = sqrt(2 * save * mtbf) - save;
    assert_in_range(interval(), (uintmax_t)(best * 0.999), (uintmax_t)(best * 1.001));
}

static void run_for(msec_t length, bool orderly)
{
    attempt->out.now += length;
    remember(attempt, folder);
    if (orderly)
        note_orderly_stop(attempt);
    next_attempt(DAY);
}

TEST(the_first_save_comes_early)
{
    new_run(2 * MINUTE);
    assert_int_equal(interval(), 24 * SECOND);
    new_run(DAY);
    assert_int_equal(interval(), 10 * MINUTE);
    new_run(NEVER);
    assert_int_equal(interval(), 10 * MINUTE);
}

TEST(a_run_that_has_measured_a_save_makes_no_early_one)
{
    new_run(DAY);
    measure_saves(1, 10 * SECOND);
    run_for(HOUR, true);
    assert_int_equal(interval(), HOUR);
}

TEST(a_given_interval_is_obeyed_once_the_lead_has_its_measurement)
{
    new_run(DAY);
    plan.settings.interval = 3 * HOUR;
    assert_int_equal(interval(), 10 * MINUTE);
    plan.settings.lead = MINUTE;
    assert_int_equal(interval(), 3 * HOUR);
    plan.settings.lead = TIME_AUTO;
    measure_saves(1, SECOND);
    assert_int_equal(interval(), 3 * HOUR);
}

TEST(off_means_no_early_save_either)
{
    new_run(DAY);
    plan.settings.interval = TIME_OFF;
    assert_int_equal(interval(), NEVER);
}

TEST(it_follows_the_save_the_nodes_and_their_mtbf)
{
    static const struct {
        msec_t save;
        uint32_t nodes;
        msec_t mtbf;
    } cases[] = {
        { 30 * SECOND, 128, 90 * DAY },  { 2 * MINUTE, 512, 90 * DAY }, { SECOND, 4, 90 * DAY },
        { 30 * SECOND, 4096, 90 * DAY }, { 30 * SECOND, 128, 7 * DAY },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        new_run(DAY);
        plan.nodes = cases[i].nodes;
        plan.node_mtbf = cases[i].mtbf;
        measure_saves(1, cases[i].save);
        assert_optimal((double)cases[i].save, (double)cases[i].mtbf / cases[i].nodes);
    }
}

TEST(losses_shorten_it_and_calm_lengthens_it_again)
{
    new_run(DAY);
    plan.node_mtbf = 36500 * DAY;
    measure_saves(1, 10 * SECOND);
    run_for(4 * HOUR, false);
    assert_optimal(10 * SECOND, 4 * HOUR);
    run_for(2 * HOUR, false);
    assert_optimal(10 * SECOND, 3 * HOUR);
    attempt->out.now += 14 * HOUR;
    assert_optimal(10 * SECOND, 10 * HOUR);
}

TEST(an_orderly_stop_is_no_loss)
{
    new_run(DAY);
    measure_saves(1, 10 * SECOND);
    for (int i = 0; i < 5; i++)
        run_for(10 * MINUTE, true);
    assert_int_equal(interval(), HOUR);
}

TEST(it_passes_an_hour_only_to_keep_saves_under_five_percent)
{
    new_run(DAY);
    measure_saves(1, 10 * MINUTE);
    assert_int_equal(interval(), 200 * MINUTE);
}

TEST(however_bad_the_cluster_half_of_the_time_goes_to_training)
{
    static const msec_t saves[] = { 1, 5 * SECOND, HOUR, DURATION_MAX };
    for (size_t i = 0; i < COUNT_OF(saves); i++) {
        new_run(DAY);
        plan.nodes = UINT32_MAX;
        plan.node_mtbf = 1;
        measure_saves(1, saves[i]);
        run_for(0, false);
        assert_int_equal(interval(), saves[i] > 5 * SECOND ? saves[i] : 5 * SECOND);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TIMING_TEST(the_first_save_comes_early),
        TIMING_TEST(a_run_that_has_measured_a_save_makes_no_early_one),
        TIMING_TEST(a_given_interval_is_obeyed_once_the_lead_has_its_measurement),
        TIMING_TEST(off_means_no_early_save_either),
        TIMING_TEST(it_follows_the_save_the_nodes_and_their_mtbf),
        TIMING_TEST(losses_shorten_it_and_calm_lengthens_it_again),
        TIMING_TEST(an_orderly_stop_is_no_loss),
        TIMING_TEST(it_passes_an_hour_only_to_keep_saves_under_five_percent),
        TIMING_TEST(however_bad_the_cluster_half_of_the_time_goes_to_training),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
