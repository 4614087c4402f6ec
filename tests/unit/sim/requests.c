/* Requests and the status, in states that the simulated world does not have. */
#include "coordinator/core/rules/requests.h"
#include "../core/check.h"
#include "coordinator/core/attempt.h"
#include "coordinator/core/moves/stopping.h"
#include "coordinator/core/queries/timing.h"
#include "coordinator/core/rules/finish.h"
#include "coordinator/core/rules/ranks.h"
#include "coordinator/core/rules/start.h"
#include "coordinator/core/rules/stop.h"
#include "coordinator/core/ways/handshake.h"
#include "util/text.h"

static struct plan plan;
static struct attempt *a;
static struct folder *root;
static struct agent agent;
static struct rank ranks[2];
static struct request answer;
static struct progress shown;

static void take_action(__attribute__((unused)) void *context, const struct action *action)
{
    if (action->type == ACTION_ANSWER)
        answer = *action->answer;
    if (action->type == ACTION_WRITE_STATUS)
        shown = *action->progress;
}

static struct folder *open_folder(const char *name)
{
    const struct opening opening = {
        .dir = "/run", .run_id = "id", .staging = "", .latest = "", .checkpoint = ""
    };
    struct folder *f = folder_list_open(&a->folders, &a->out, name);
    on_opened(a, f, &(struct event){ .opening = &opening });
    f->stage.state = *name ? STAGE_RUNNING : STAGE_IDLE;
    return f;
}

static int begin(__attribute__((unused)) void **state)
{
    plan =
        (struct plan){ .settings = { .resume = true, .max = 9, .lead = TIME_AUTO, .hang = MINUTE },
                       .nodes = 1 };
    a = attempt_create(&plan, &(struct job_view){ .end = NEVER, .length = NEVER }, HOUR,
                       take_action, NULL);
    a->life.state = LIFE_RUNNING;
    root = open_folder("");
    deadline_set(&a->deadline, timing_nearest_limit(a));
    return 0;
}

static int end(__attribute__((unused)) void **state)
{
    while (agent.clients)
        client_remove(agent.clients);
    EACH_FOLDER (a, f)
        f->group.ranks = NULL;
    attempt_destroy(a);
    return 0;
}

/* Only the first of `size` ranks. */
static void attach(struct folder *f, int size)
{
    struct client *client = client_in_slot(&agent, f->index);
    client_join(client, f->index, 0);
    ranks[0] = (struct rank){ .client = client, .step = 7 };
    f->group.ranks = ranks;
    f->group.size = size;
    f->group.present = 1;
    f->hang.stepped = true;
    f->pace.moved_at = a->out.now;
}

static enum request_state wait_for_answer(msec_t length)
{
    a->out.now += length;
    requests_rule(a);
    stop_rule(a);
    return answer.state;
}

static enum request_state ask(enum request_verb verb)
{
    on_requests(a, &(struct request){ .id = "1", .verb = verb }, 1);
    return wait_for_answer(0);
}

static bool is_shown_stuck(void)
{
    status_note_written(&a->status);
    status_rule(a);
    return a->out.now - shown.advanced > shown.patience;
}

static enum stop_state drain_for(msec_t length)
{
    a->out.now += length;
    stop_rule(a);
    return a->stop.state;
}

TEST(a_program_that_hangs_on_its_way_out_is_ended_only_if_it_has_saved)
{
    attach(root, 1);
    ask(REQUEST_REQUEUE);
    stop_take_way(&a->stop, &way_handshake);
    stopping_drain(a);
    a->round.pending = 1;
    assert_int_equal(drain_for(HOUR), STOP_DRAINING);
    root->group.stopped = true;
    root->saved_at = a->out.now;
    assert_int_equal(drain_for(4 * MINUTE), STOP_DRAINING);
    assert_int_equal(drain_for(MINUTE), STOP_CUTTING);
}

TEST(a_healthy_stage_does_not_hide_one_that_hangs)
{
    struct folder *healthy = open_folder("healthy");
    struct folder *hung = open_folder("hung");
    attach(hung, 1);
    a->out.now += 2 * MINUTE;
    attach(healthy, 1);
    assert_false(is_shown_stuck());
    a->out.now += SECOND;
    hung->hang.idle = 2 * MINUTE;
    assert_true(is_shown_stuck());
    assert_string_equal(shown.stage, "hung");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_program_that_hangs_on_its_way_out_is_ended_only_if_it_has_saved),
        CASE(a_healthy_stage_does_not_hide_one_that_hangs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
