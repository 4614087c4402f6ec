/* One run's attempts in the real core, with measurements given to it by hand. */
#include "support.h"

struct plan plan;
struct attempt *attempt;
struct folder *folder;

static struct memory remembered;

static void take_action(__attribute__((unused)) void *context, const struct action *action)
{
    if (action->type == ACTION_REMEMBER)
        remembered = *action->remember.memory;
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
    msec_t now = (attempt ? attempt->out.now : 0) + DAY;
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
    folder = attempt->root;
    folder_take_opening(folder, &opening, now);
    note_start(attempt, folder);
    folder->group.formed_at = now;
    update_deadline();
}

void update_deadline(void)
{
    if (attempt->deadline.outdated)
        deadline_set(&attempt->deadline, timing_nearest_limit(attempt));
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
        note_save_time(attempt, folder, attempt->out.now - length);
    remember(attempt, folder);
    update_deadline();
}

msec_t lead(void)
{
    return attempt->deadline.limit.end - attempt->deadline.limit.ask_at;
}

msec_t interval(void)
{
    msec_t next = timing_next_periodic(attempt, folder);
    return next == NEVER ? NEVER : next - folder_periodic_since(folder);
}
