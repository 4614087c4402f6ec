/* How long without a step is a hang, with --auto-resume-hang=auto. */
#include "support.h"

#define GLANCE (30 * SECOND)

static struct agent agent;
static struct client client = { .agent = &agent };
static struct rank rank;

static void attach(void)
{
    rank = (struct rank){ .client = &client, .step = -1 };
    plan.settings.hang = TIME_AUTO;
    attempt->life.state = LIFE_RUNNING;
    folder->group.ranks = &rank;
    folder->group.size = folder->group.present = 1;
    folder->hang = (struct hang){ .glanced = attempt->out.now };
}

/* Returns how much of `length` passed before a hang was reported. */
static msec_t stand_still(msec_t length)
{
    msec_t passed = 0;
    for (; passed < length && !folder->hang.warned; passed += GLANCE) {
        attempt->out.now += GLANCE;
        hang_rule(attempt, folder);
        on_step(attempt, folder, &rank, &(struct message){ .step = rank.step, .a = rank.busy });
    }
    return passed;
}

static void make_steps(int count, msec_t length)
{
    for (int i = 0; i < count; i++) {
        stand_still(length);
        on_step(attempt, folder, &rank, &(struct message){ .step = rank.step + 1 });
    }
    assert_false(folder->hang.warned);
}

static int detach(void **state)
{
    folder->group.ranks = NULL;
    folder->group.size = folder->group.present = 0;
    return end_run(state);
}

TEST(quick_steps_give_five_minutes)
{
    new_run(DAY);
    attach();
    make_steps(5, GLANCE);
    assert_in_range(stand_still(HOUR), 5 * MINUTE, 6 * MINUTE);
}

TEST(slow_steps_are_learned_and_are_no_hang)
{
    new_run(DAY);
    attach();
    make_steps(5, 8 * MINUTE);
    assert_in_range(stand_still(3 * HOUR), 70 * MINUTE, 81 * MINUTE);
}

TEST(a_start_gets_six_times_as_long)
{
    new_run(DAY);
    attach();
    assert_in_range(stand_still(HOUR), 30 * MINUTE, 31 * MINUTE);
}

TEST(a_busy_stretch_is_no_hang)
{
    new_run(DAY);
    attach();
    make_steps(5, GLANCE);
    rank.busy = true;
    assert_int_equal(stand_still(2 * HOUR), 2 * HOUR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(quick_steps_give_five_minutes, detach),
        cmocka_unit_test_teardown(slow_steps_are_learned_and_are_no_hang, detach),
        cmocka_unit_test_teardown(a_start_gets_six_times_as_long, detach),
        cmocka_unit_test_teardown(a_busy_stretch_is_no_hang, detach),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
