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

/* Three ranks, which answer the glances that they get. */
static struct client clients[3];
static struct rank ranks[3];
static struct message pages[3];
static int glances[3];

static void note_glance(void *unused, const struct action *action)
{
    (void)unused;
    const struct message *glance = action->type == ACTION_SEND ? action->send.message : NULL;
    if (!glance || glance->type != MSG_GLANCE)
        return;
    glances[glance->slot]++;
    pages[glance->slot].type = MSG_STEP;
    pages[glance->slot].b = glance->a ? SIGN_NONE : 0;
}

/* Each of the first `moving` ranks makes a step at every `period`th glance. */
static msec_t train(msec_t length, int moving, int period)
{
    msec_t passed = 0;
    for (; passed < length && !folder->hang.warned; passed += GLANCE) {
        attempt->out.now += GLANCE;
        hang_rule(attempt, folder);
        for (int i = 0; i < 3; i++) {
            pages[i].step += i < moving && passed / GLANCE % period == 0;
            if (pages[i].type)
                on_step(attempt, folder, &ranks[i], &pages[i]);
            pages[i].type = 0;
        }
    }
    return passed;
}

static void train_three(int period)
{
    new_run(DAY);
    attach();
    attempt->out.sink = note_glance;
    for (int i = 0; i < 3; i++) {
        clients[i] = (struct client){ .agent = &agent, .slot = (uint32_t)i, .rank = i };
        ranks[i] = (struct rank){ .client = &clients[i], .step = -1 };
        pages[i] = (struct message){ 0 };
    }
    folder->group.ranks = ranks;
    folder->group.size = folder->group.present = 3;
    on_step(attempt, folder, ranks, &(struct message){ .b = SIGN_NONE }); /* an early glance */
    train(HOUR, 3, period);
    glances[0] = glances[1] = glances[2] = 0;
}

TEST(while_rank_0_advances_no_other_is_asked)
{
    for (int period = 1; period <= 4; period += 3) {
        train_three(period);
        assert_int_equal(train(HOUR, 3, period), HOUR);
        assert_int_equal(glances[0], HOUR / GLANCE);
        assert_int_equal(glances[1] + glances[2], 0);
        folder->group.ranks = NULL;
        if (period == 1)
            end_run(NULL);
    }
}

TEST(steps_that_were_made_unseen_do_not_put_a_hang_off)
{
    train_three(1);
    assert_int_equal(train(HOUR, 0, 1), 5 * MINUTE + GLANCE);
    assert_true(glances[2] >= 3);
}

TEST(others_that_go_on_without_rank_0_are_no_hang_and_no_slow_step)
{
    train_three(1);
    for (int i = 0; i < HOUR / GLANCE; i++) {
        pages[2].step++;
        train(GLANCE, 0, 1);
    }
    assert_false(folder->hang.warned);
    assert_int_equal(folder->memory.longest_step, 0);
}

TEST(another_rank_is_excused_only_while_it_is_busy)
{
    train_three(1);
    pages[2].a = 1;
    assert_int_equal(train(HOUR, 0, 1), HOUR);
    pages[2].a = 0;
    assert_in_range(train(HOUR, 0, 1), 5 * MINUTE, 6 * MINUTE);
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
        cmocka_unit_test_teardown(while_rank_0_advances_no_other_is_asked, detach),
        cmocka_unit_test_teardown(steps_that_were_made_unseen_do_not_put_a_hang_off, detach),
        cmocka_unit_test_teardown(others_that_go_on_without_rank_0_are_no_hang_and_no_slow_step,
                                  detach),
        cmocka_unit_test_teardown(another_rank_is_excused_only_while_it_is_busy, detach),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
