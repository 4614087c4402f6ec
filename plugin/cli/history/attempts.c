/* Sorts events into attempts, and finds when and how each began and ended. */
#include <string.h>

#include "cli/history/history.h"
#include "cli/lookup/run_state.h"
#include "launch/standalone.h"
#include "store/changes.h"
#include "util/text.h"

#define CLOCK_SLACK MINUTE
#define NOTICED_WITHIN (15 * MINUTE) /* a dead node, by Slurm */

bool attempt_ended_as(const struct attempt *attempt, const char *ending)
{
    return strcmp(attempt->ending, ending) == 0;
}

bool attempt_ended_as_any(const struct attempt *attempt, const char *const endings[])
{
    while (*endings && !attempt_ended_as(attempt, *endings))
        endings++;
    return *endings != NULL;
}

msec_t attempt_stuck_for(const struct attempt *attempt)
{
    return attempt->live && status_is_stuck(attempt->live) ? status_idle(attempt->live) : 0;
}

/* A number that starts anew is of another job with the same id. */
bool attempt_follows(const struct attempt *attempt, const struct attempt *before)
{
    bool same_id = attempt->job == before->job && strcmp(attempt->cluster, before->cluster) == 0;
    return same_id && before->number < attempt->number;
}

size_t attempts_of_job(const struct history *history, size_t first)
{
    const struct attempt *job = &history->attempts.at[first];
    size_t count = 1;
    while (first + count < history->attempts.count && attempt_follows(&job[count], &job[count - 1]))
        count++;
    return count;
}

static int by_attempt_and_time(const void *left, const void *right)
{
    const struct event *a = left;
    const struct event *b = right;
    int order = strcmp(a->cluster, b->cluster);
    order = order ? order : COMPARE(a->job, b->job);
    order = order ? order : COMPARE(a->attempt, b->attempt);
    order = order ? order : COMPARE(a->time, b->time);
    return order ? order : COMPARE(a->order, b->order);
}

/* By their place in the job's file, since two nodes' clocks may differ. */
static int by_order(const void *left, const void *right)
{
    return COMPARE(((const struct attempt *)left)->order, ((const struct attempt *)right)->order);
}

static void end_as(struct attempt *attempt, const char *ending, const char *detail,
                   enum answer resumes)
{
    attempt->ending = ending;
    attempt->detail = detail;
    attempt->resumes = resumes;
}

/* Release 0.1 wrote no `ended`, and said in words why a job did not go on. */
static void take_old_ending(struct attempt *attempt, const struct event *event)
{
    const char *why = event->detail;
    if (event->type == EVENT_REQUEUE)
        end_as(attempt, *why ? why : "interrupted", "", ANSWER_YES);
    else if (event->type == EVENT_REFUSED)
        end_as(attempt, "refused", why, ANSWER_NO);
    else if (strcmp(why, "cancelled") == 0)
        end_as(attempt, why, "", ANSWER_NO);
    else if (strcmp(why, "ended with exit code 0") == 0)
        end_as(attempt, "finished", "", ANSWER_NO);
    else if (text_starts_with(why, "ended with exit code") || text_starts_with(why, "was killed"))
        end_as(attempt, "failed", why, ANSWER_NO);
    else if (strcmp(why, "there is a STOP file") == 0)
        end_as(attempt, "stop", why, ANSWER_NO);
    else
        end_as(attempt, attempt->resumes == ANSWER_YES ? attempt->ending : "interrupted", why,
               ANSWER_NO);
}

static void take_ending(struct attempt *attempt, const struct event *event)
{
    end_as(attempt, *event->ending ? event->ending : "interrupted", event->detail, event->resumes);
    attempt->step = event->step;
    attempt->stage = event->stage;
}

static bool is_start(const struct event *event)
{
    return (event->type == EVENT_START || event->type == EVENT_REFUSED) && event->lane == ROOT;
}

static void take_event(struct attempt *attempt, const struct event *event, bool *has_ended)
{
    attempt->events.count++;
    attempt->ended = event->time;
    attempt->damaged |= event->type == EVENT_DAMAGE;
    if (event->lane != ROOT)
        return;
    if (event->order < attempt->order)
        attempt->order = event->order;
    if (is_start(event))
        attempt->start = event;
    if (event->type == EVENT_CODE)
        attempt->code = event;
    if (event->type == EVENT_CHANGED)
        attempt->changes |= changes_parse(event->detail);
    if (event->type == EVENT_ENDED) {
        take_ending(attempt, event);
        *has_ended = true;
    } else if (event->type >= EVENT_REQUEUE && !*has_ended) {
        take_old_ending(attempt, event);
    }
}

/* Takes the events from `first` on that are of one attempt. */
static struct attempt gather(const struct journal *journal, size_t first)
{
    const struct event *events = journal->events.at;
    struct attempt attempt = {
        .events.first = first,
        .order = SIZE_MAX,
        .cluster = events[first].cluster,
        .job = events[first].job,
        .number = events[first].attempt,
        .began = events[first].time,
        .ending = "unknown",
        .detail = "",
        .step = NO_STEP,
        .stage = "",
    };
    bool has_ended = false;
    for (size_t i = first; i < journal->events.count; i++) {
        if (!events_share_attempt(&events[first], &events[i]) ||
            (attempt.start && is_start(&events[i])))
            break;
        take_event(&attempt, &events[i], &has_ended);
    }
    const struct event *start = attempt.start;
    if (start && start->began > 0)
        attempt.began = clock_earlier(attempt.began, start->began);
    if (start && start->queued > 0)
        attempt.queued = clock_earlier(attempt.began, start->queued);
    /* A job that Slurm starts again after its script has finished records only its ending. */
    bool only_ending = attempt.events.count == 1 && attempt.step == NO_STEP &&
                       attempt_ended_as(&attempt, "finished");
    attempt.damaged |= !start && !only_ending;
    return attempt;
}

/* A job is requeued before its attempt is over, and Slurm's times are in whole seconds. A job whose
 * node has died holds the others until Slurm notices; a much later requeue may be a user's, of a
 * job that had ended. */
static void join(struct attempt *before, struct attempt *attempt)
{
    if (attempt_ended_as(before, "vanished")) {
        before->may_have_run_on = attempt->number != before->number + 1 ||
                                  attempt->queued - before->ended > NOTICED_WITHIN;
        if (!before->may_have_run_on)
            before->ended = MAX(before->ended, attempt->queued);
    }
    if (attempt->start)
        attempt->began = MAX(attempt->began, clock_earlier(before->ended, attempt->start->time));
    if (attempt->queued)
        attempt->queued = clock_earlier(MAX(attempt->queued, before->ended), attempt->began);
}

static bool is_about(const struct run_status *status, const struct attempt *attempt)
{
    return status->where.job == attempt->job && status->where.attempt == attempt->number &&
           status->time >= attempt->began - CLOCK_SLACK;
}

static void take_status(struct history *history, struct attempt *attempt)
{
    const struct run_status *status = &history->status;
    if (!attempt_ended_as(attempt, "unknown"))
        return;
    if (!is_about(status, attempt) || strcmp(status->progress.state, "ended") == 0) {
        attempt->detail = "no ending is recorded; it may still be running";
        return;
    }
    attempt->step = status->progress.step;
    attempt->stage = journal_text(&history->journal, status->progress.stage);
    if (standalone_is_here(attempt->cluster) && !standalone_is_running((uint32_t)attempt->job)) {
        attempt->ending = "vanished";
        attempt->ended = MAX(attempt->ended, status->time);
        return;
    }
    if (!run_status_is_fresh(status)) {
        attempt->detail = "it has fallen silent, so it has died or is suspended";
        attempt->ended = MAX(attempt->ended, status->time);
        return;
    }
    attempt->ending = "running";
    attempt->live = status;
    attempt->ended = MAX(attempt->ended, history->now);
}

void attempts_find(struct history *history)
{
    struct journal *journal = &history->journal;
    vector_sort(journal->events.at, journal->events.count, sizeof(struct event),
                by_attempt_and_time);
    for (size_t next = 0; next < journal->events.count;) {
        struct attempt attempt = gather(journal, next);
        next += attempt.events.count;
        if (attempt.order != SIZE_MAX) /* else of another run, in a folder below this one's */
            VECTOR_ADD(history->attempts, attempt);
    }
    struct attempt *attempts = history->attempts.at;
    size_t count = history->attempts.count;
    vector_sort(attempts, count, sizeof *attempts, by_order);
    for (size_t i = 1; i < count; i++) {
        if (attempt_follows(&attempts[i], &attempts[i - 1]))
            join(&attempts[i - 1], &attempts[i]);
        if (attempt_ended_as(&attempts[i - 1], "unknown"))
            attempts[i - 1].detail = "no ending is recorded, so it may have run for longer";
    }
    if (count > 0)
        take_status(history, &attempts[count - 1]);
}
