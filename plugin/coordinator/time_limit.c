/* Tells backfill's cut of the time limit from one that was made on purpose, and remembers the
 * difference in the run's folder. Runs as the job's user, in the coordinator's files worker. */
#include "coordinator/time_limit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "coordinator/coordinator.h"
#include "launch/launch.h"
#include "launch/wish.h"
#include "store/base/names.h"
#include "store/record.h"
#include "util/duration.h"
#include "util/files.h"

#define FILE_NAME "limit.json"
#define NO_LIMIT (365 * 24 * HOUR) /* what backfill makes of none */

/* As the last attempt to write it left them. */
struct limits {
    int64_t attempt; /* -1 if this job has left none */
    msec_t given;
    msec_t wanted;
    struct next_limits next;
};

static int wish_file = -1; /* stays so for a job that cannot be cut */
static bool backfilled;    /* and so perhaps cut */
static struct limits limits = { .attempt = -1 };

static msec_t limit_of(const struct job_record *job)
{
    return clock_earlier(job->view.length, NO_LIMIT);
}

/* It was submitted with a --time-min, which somebody has since taken away. */
static bool has_left_holes(const struct job_record *job)
{
    struct fill_terms terms = fill_parse(launch_value(LAUNCH_FILL));
    msec_t limit;
    return terms.choice != TIME_OFF && job->time_min == 0 &&
           duration_parse(launch_value(LAUNCH_SUBMITTED_LIMIT), &limit) == 0 &&
           fill_first(terms, coordinator.plan.settings.lead, limit) < limit;
}

void time_limit_begin(const struct job_record *job)
{
    struct fill *fill = &coordinator.plan.fill;
    if (has_left_holes(job)) {
        fill->terms.choice = TIME_OFF;
        actions_tell("the job's TimeMin has been cleared, so it takes no more holes");
    }
    bool may_be_cut = job->time_min > 0 || fill->terms.choice != TIME_OFF;
    wish_file = may_be_cut ? launch_number(LAUNCH_WISH, -1) : -1;
    backfilled = job->backfilled && job->time_min > 0;
    limits.given = limit_of(job);
    if (job->is_heterogeneous) /* only its first component could be given its limit back */
        fill->terms.floor = NEVER;
    fill->stretches = coordinator.cluster.stretches;
    fill->ranks_by_age = coordinator.cluster.ranks_by_age;
    fill->least = job->time_min;
    if (job->begin > 0 && job->begin < job->started)
        fill->waited = (job->started - job->begin) * SECOND;
    if (coordinator.epoch + clock_now() > job->started * SECOND)
        fill->prolog = coordinator.epoch + clock_now() - job->started * SECOND;
}

static int open_own_folder(void)
{
    char path[PATH_MAX];
    return files_join(path, coordinator.plan.dir, NAME_OWN) < 0
               ? -1
               : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Returns 0 if it is not known. */
static msec_t submitted_limit(void)
{
    msec_t limit = 0;
    const char *text = launch_value(LAUNCH_SUBMITTED_LIMIT);
    if (!*launch_value(LAUNCH_SUBMISSION))
        return 0;
    if (!*text)
        limit = cluster_default_limit(coordinator.partition);
    else if (duration_parse(text, &limit) < 0 || limit == 0)
        limit = NO_LIMIT;
    return clock_earlier(limit, NO_LIMIT);
}

static struct limits recall(void)
{
    char submission[128];
    json_object *record = NULL;
    int dir = open_own_folder();
    record_read(dir, FILE_NAME, &record);
    files_close(dir);
    record_text(record, "submission", submission, sizeof submission);
    struct limits before = { .attempt = record_number(record, "attempt", -1),
                             .given = record_number(record, "given_ms", 0),
                             .wanted = record_number(record, "wanted_ms", 0),
                             .next.limit = record_number(record, "asked_ms", 0) };
    bool ours = record_number(record, "job", -1) == coordinator.plan.job &&
                !strcmp(submission, launch_value(LAUNCH_SUBMISSION));
    json_object_put(record);
    return ours ? before : (struct limits){ .attempt = -1, .wanted = submitted_limit() };
}

static void remember(void)
{
    msec_t asked = clock_earlier(limits.next.limit ? limits.next.limit : NEVER, limits.wanted);
    struct wish wish = { (uint32_t)(limits.given / MINUTE), (uint32_t)(asked / MINUTE),
                         (uint32_t)(limits.next.least / MINUTE) };
    json_object *record = record_new();
    record_set_number(record, "job", coordinator.plan.job);
    record_set_text(record, "submission", launch_value(LAUNCH_SUBMISSION));
    record_set_number(record, "attempt", limits.attempt);
    record_set_number(record, "given_ms", limits.given);
    record_set_number(record, "wanted_ms", limits.wanted);
    if (asked < limits.wanted)
        record_set_number(record, "asked_ms", asked);
    int dir = open_own_folder();
    if (pwrite(wish_file, &wish, sizeof wish, 0) < 0 || record_replace(dir, FILE_NAME, record) < 0)
        actions_tell("cannot note the job's time limit (%s), so a later attempt may get another",
                     strerror(errno));
    files_close(dir);
    json_object_put(record);
}

/* A limit that is lowered is meant to stay; one that is raised leaves the wish as it was. */
static void take_change(msec_t limit)
{
    if (limit < limits.given || limit > limits.wanted)
        limits.wanted = limit;
    limits.given = limit;
}

static void tell_of_start(const struct limits *before)
{
    struct duration_text given = duration_show(limits.given);
    if (limits.given < limits.wanted && limits.given == before->next.limit)
        actions_tell("the time limit is %s, which should see the run to its end", given.text);
    else if (limits.given < limits.wanted)
        actions_tell("backfill has cut the time limit to %s, under --time-min; after a requeue, %s "
                     "is asked for again",
                     given.text, duration_show(limits.wanted).text);
    else if (limits.given < before->wanted)
        actions_tell("the time limit is %s, and not %s; that was not backfill's doing, so it stays",
                     given.text, duration_show(before->wanted).text);
    else if (before->attempt >= 0 && before->given < before->wanted)
        actions_tell("the time limit is back at %s", given.text);
}

void time_limit_open(void)
{
    if (wish_file < 0)
        return;
    msec_t given = limits.given;
    struct limits before = limits = recall();
    if (before.attempt == coordinator.plan.attempt) { /* we take over from another coordinator */
        take_change(given);
    } else {
        bool is_ours = given == before.given || given == before.next.limit;
        bool cut = given < before.wanted && (backfilled || is_ours);
        limits = (struct limits){ .attempt = coordinator.plan.attempt,
                                  .given = given,
                                  .wanted = cut ? before.wanted : given };
        tell_of_start(&before);
    }
    coordinator.plan.fill.whole =
        limits.wanted; /* the attempt reads it no sooner than the opening */
    remember();
}

static void take_sighting(void *data)
{
    msec_t limit = *(msec_t *)data;
    if (limits.attempt < 0 || limit == limits.given)
        return;
    take_change(limit);
    remember();
}

void time_limit_notice(const struct job_record *job)
{
    msec_t *limit = wish_file >= 0 ? malloc(sizeof *limit) : NULL;
    if (!limit)
        return;
    *limit = limit_of(job);
    worker_submit(WORKER_FILES, take_sighting, NULL, limit);
}

static void take_next(void *data)
{
    limits.next = *(struct next_limits *)data;
    remember();
}

void time_limit_ask(struct next_limits next)
{
    struct next_limits *copy = wish_file >= 0 && next.least ? malloc(sizeof *copy) : NULL;
    if (!copy)
        return;
    *copy = next;
    worker_submit(WORKER_FILES, take_next, NULL, copy);
}
