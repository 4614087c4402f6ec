/* One run's attempts in the real core, with measurements given to it by hand. */
#include "support.h"

struct plan plan;
struct attempt *attempt;
struct folder *folder;

static struct memory remembered;

static void take_action(__attribute__((unused)) void *context, const struct action *action)
{
    if (action->type == ACTION_REMEMBER)
        remembered = *action->memory;
}

void new_run(msec_t limit)
{
    plan = (struct plan){ .settings = { .lead = TIME_AUTO, .interval = TIME_AUTO },
                          .nodes = 1,
                          .node_mtbf = 90 * DAY };
    remembered = (struct memory){ 0 };
    next_attempt(limit);
}

void next_attempt(msec_t limit)
{
    msec_t now = (attempt ? attempt->now : 0) + DAY;
    const struct job_view job = { .end = limit == NEVER ? NEVER : now + limit, .length = limit };
    const struct opening opening = { .dir = "/run",
                                     .run_id = "id",
                                     .staging = "",
                                     .latest = "",
                                     .checkpoint = "",
                                     .memory = remembered };
    end_run(NULL);
    attempt = attempt_create(&plan, &job, now, take_action, NULL);
    assert_non_null(attempt);
    folder = folder_open(attempt, "");
    folder_opened(attempt, folder, &(struct event){ .opening = &opening });
    timing_start(attempt, folder);
    folder_remember(attempt, folder);
    folder->periodic_since = now;
    deadline_update(attempt);
}

int end_run(__attribute__((unused)) void **state)
{
    if (attempt)
        attempt_destroy(attempt);
    attempt = NULL;
    return 0;
}

void measure_saves(int count, msec_t length)
{
    while (count-- > 0)
        timing_note_save(attempt, folder, length);
    folder_remember(attempt, folder);
    deadline_update(attempt);
}

msec_t lead(void)
{
    return attempt->deadline.end - attempt->deadline.ask_at;
}

msec_t interval(void)
{
    msec_t next = timing_next_periodic(attempt, folder);
    return next == NEVER ? NEVER : next - folder->periodic_since;
}
