/* What one stop leaves behind must not steer the next, where the simulated world cannot show it. */
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "../core/check.h"
#include "coordinator/core/attempt.h"
#include "coordinator/core/queries/now.h"
#include "util/text.h"

enum {
    LEAD,
    TASK,
    OTHER_TASK,
    AGENTS
};

static struct plan plan;
static struct attempt *a;
static msec_t now;
static int sent[UINT8_MAX];
static int begun;
static struct memory remembered;

static void take_action(__attribute__((unused)) void *context, const struct action *action)
{
    if (action->type == ACTION_SEND)
        sent[action->send.message->type]++;
    if (action->type == ACTION_REMEMBER)
        remembered = *action->remember.memory;
    begun += action->type == ACTION_BEGIN;
}

static void happen(struct event event)
{
    attempt_next(a, &event, now);
}

static void pass(msec_t length)
{
    for (msec_t end = now + length; now < end;) {
        now += SECOND / 4;
        happen((struct event){ .type = EVENT_TIME });
    }
}

static void say(uint32_t agent, struct message message)
{
    happen((struct event){ EVENT_HEARD, .heard = { agent, &message } });
}

static void answer(uint32_t agent, int64_t count)
{
    say(agent, (struct message){ .type = MSG_DONE, .id = a->round.question.id, .a = count });
}

static void show_folder(int64_t finished_stamp)
{
    happen((struct event){ .type = EVENT_LOOKED,
                           .found = { .surveyed = true, .finished_stamp = finished_stamp } });
}

static void start(struct signal_choice signal, bool taking_over)
{
    const struct opening opening = { .dir = "/run",
                                     .run_id = "id",
                                     .staging = "",
                                     .latest = "",
                                     .latest_step = -1,
                                     .checkpoint = "",
                                     .step = -1 };
    plan = (struct plan){ .settings = { .resume = true,
                                        .max = 9,
                                        .lead = TIME_AUTO,
                                        .interval = TIME_OFF,
                                        .hang = HOUR,
                                        .signal = signal },
                          .dir_given = true,
                          .taking_over = taking_over,
                          .poll_interval = HOUR,
                          .kill_wait = 30 * SECOND,
                          .grace = NEVER,
                          .nodes = 1 };
    now = HOUR;
    begun = 0;
    memset(sent, 0, sizeof sent);
    a = attempt_create(&plan, &(struct job_view){ .end = NEVER, .length = NEVER }, now, take_action,
                       NULL);
    for (uint32_t agent = LEAD; agent < AGENTS; agent++)
        say(agent, (struct message){ .type = MSG_HELLO, .a = agent == LEAD });
    happen((struct event){ .type = EVENT_OPENED, .opening = &opening });
}

static int end(__attribute__((unused)) void **state)
{
    attempt_destroy(a);
    return 0;
}

TEST(a_step_that_ends_does_not_cut_the_scripts_save_short)
{
    start((struct signal_choice){ .number = SIGUSR1, .script = true }, false);
    say(LEAD, (struct message){ .type = MSG_ASKED });
    answer(LEAD, 1); /* the tasks' agents are too slow for this count */
    pass(6 * SECOND);
    assert_true(round_asks(&a->round, MSG_SIGNAL));
    answer(LEAD, 1);
    assert_true(round_asks(&a->round, MSG_DRAIN));

    happen((struct event){ EVENT_HEARD, .heard.agent = TASK });
    pass(15 * SECOND);
    assert_int_equal(sent[MSG_END], 0);
    answer(LEAD, 0);
    pass(15 * SECOND);
    assert_int_not_equal(sent[MSG_END], 0);
}

TEST(a_stop_that_was_called_off_does_not_make_a_later_crash_look_orderly)
{
    start((struct signal_choice){ .number = SIGUSR1 }, false);
    plan.settings.on = 1U << REASON_FAILURE;
    say(LEAD, (struct message){ .type = MSG_ASKED });
    while (a->stop.state != STOP_LOOKING) {
        for (uint32_t agent = LEAD; agent < AGENTS && a->round.open; agent++)
            answer(agent, agent == LEAD);
        pass(SECOND / 4);
        assert_true(now < HOUR + MINUTE);
    }
    for (int look = 0; look < 2; look++) { /* the first was asked for before the program ended */
        pass(SECOND / 4);
        show_folder(1);
    }
    assert_true(is_running(a));

    say(LEAD, (struct message){ .type = MSG_SCRIPT_ENDED, .a = W_EXITCODE(1, 0) });
    pass(15 * SECOND);
    assert_int_equal(a->verdict.state, VERDICT_RESUME);
    assert_true(remembered.at_risk);
}

static void rejoin(uint32_t agent, int64_t rank, enum standing standing, int64_t last_begun)
{
    struct fields room;
    struct message message = { .type = MSG_REJOIN, .slot = 1, .a = rank, .b = 2, .step = 1 };
    const int64_t fields[] = { standing, standing == STANDING_INSIDE ? last_begun : 4,
                               REASON_INTERVAL, 0, last_begun + 1 };
    message_add(&message, &room, "%s", "");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        message_add(&message, &room, "%" PRId64, fields[i]);
    say(agent, message);
}

/* Alone in the save, it would wait in its collective for ever. */
TEST(a_restarted_coordinator_keeps_a_late_rank_out_of_a_save_that_the_others_gave_up)
{
    start((struct signal_choice){ .number = SIGUSR1 }, true);
    rejoin(TASK, 0, STANDING_COMMITTED, 5);
    rejoin(OTHER_TASK, 1, STANDING_COMMITTED, 4);
    say(OTHER_TASK, (struct message){ .type = MSG_BEGIN, .slot = 1, .step = 5 });
    assert_int_equal(sent[MSG_REFUSED], 1);
    assert_int_equal(begun, 0);

    say(OTHER_TASK, (struct message){ .type = MSG_BEGIN, .slot = 1, .step = 5 });
    say(TASK, (struct message){ .type = MSG_BEGIN, .slot = 1, .step = 5 });
    assert_int_equal(sent[MSG_REFUSED], 1);
    assert_int_equal(begun, 1);
}

/* It trains on, and would wait for the others in its next collective. */
TEST(a_save_is_given_up_if_a_rank_came_back_too_late_to_finish_its_part)
{
    start((struct signal_choice){ .number = SIGUSR1 }, true);
    rejoin(TASK, 0, STANDING_COMMITTED, 4);
    pass(11 * SECOND);
    rejoin(OTHER_TASK, 1, STANDING_INSIDE, 5);
    say(OTHER_TASK, (struct message){ .type = MSG_COMMIT, .slot = 1 });
    say(TASK, (struct message){ .type = MSG_BEGIN, .slot = 1, .step = 5 });
    assert_int_equal(sent[MSG_REFUSED], 1);
    pass(3 * SECOND);
    assert_int_equal(sent[MSG_REFUSED], 2);
}

#define CASE(name) cmocka_unit_test_teardown(name, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_step_that_ends_does_not_cut_the_scripts_save_short),
        CASE(a_stop_that_was_called_off_does_not_make_a_later_crash_look_orderly),
        CASE(a_restarted_coordinator_keeps_a_late_rank_out_of_a_save_that_the_others_gave_up),
        CASE(a_save_is_given_up_if_a_rank_came_back_too_late_to_finish_its_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
