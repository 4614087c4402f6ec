/* Runs as the job's user. */
#include "coordinator/notify.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "coordinator/notice.h"
#include "coordinator/superseded.h"
#include "launch/notifier.h"
#include "store/events.h"
#include "util/duration.h"
#include "util/text.h"

#define EVENT_NOTIFIED "notified"
#define FOLDER_PATIENCE_LEAST MINUTE
#define FOLDER_PATIENCE_MOST (30 * MINUTE)
#define KILL_TIME (SECOND / 2) /* to end the command, and to say so */

static _Atomic msec_t stuck_at; /* by the wall clock; 0 once there has been progress */
static _Atomic int64_t saved_step = -1;
static _Atomic msec_t deadline; /* of the command that runs */
static _Atomic msec_t last_moment = NEVER;

/* The main thread's. */
static struct conclusion conclusion;
static bool has_told_of_end;

static struct {
    msec_t asked_at;
    msec_t patience;
    int64_t step;
} last_write;

/* By a coordinator before us; or by the attempt before, if Slurm has started a job again that we
 * had given up. Otherwise the folder is not touched first, since it may be what hangs. */
static bool was_sent_before(const struct notice *notice)
{
    const struct plan *plan = &coordinator.plan;
    bool is_restart = plan->attempt > 0 && !strcmp(notice->ending, "refused");
    int64_t step = *notice->ending ? -1 : notice->step;
    return (plan->taking_over || is_restart) &&
           event_is_recent(plan->dir, plan->job, plan->attempt - is_restart, EVENT_NOTIFIED, step,
                           notice->event);
}

static void note_sent(void *data)
{
    const struct notice *notice = data;
    json_object *event = event_new(&coordinator.folders.job, EVENT_NOTIFIED,
                                   *notice->ending ? -1 : notice->step, notice->event);
    event_append(coordinator.plan.dir, event);
    json_object_put(event);
}

static void submit(enum worker worker, worker_step *work, const struct notice *notice)
{
    struct notice *copy = malloc(sizeof *copy);
    if (!copy)
        return;
    *copy = *notice;
    worker_submit(worker, work, NULL, copy);
}

static void send_notice(void *data)
{
    const struct notice *notice = data;
    if (superseded_is_known() || was_sent_before(notice))
        return;
    if (strcmp(notice->ending, "refused") != 0) /* then the folder may be another job's */
        submit(WORKER_FILES, note_sent, notice);
    deadline = clock_now() + NOTICE_PATIENCE;
    if (last_moment < deadline)
        deadline = last_moment;
    notice_send(notice, &deadline, actions_tell);
}

/* The watch for hangs and the status both notice, and it is one occasion until there is progress.
 */
static void tell_of_stuck(int64_t step, const char *reason)
{
    msec_t none = 0;
    if (!atomic_compare_exchange_strong(&stuck_at, &none, clock_wall()))
        return;
    struct notice notice = { NOTICE_STUCK, .step = step, .saved_step = saved_step };
    text_copy(notice.reason, sizeof notice.reason, reason);
    submit(WORKER_NOTIFY, send_notice, &notice);
}

static void tell_of_end(const char *reason)
{
    struct notice notice = { NOTICE_ENDED, .step = conclusion.step,
                             .saved_step = conclusion.saved_step };
    text_copy(notice.ending, sizeof notice.ending, conclusion.ending);
    text_copy(notice.reason, sizeof notice.reason, *reason ? reason : conclusion.ending);
    has_told_of_end = true;
    submit(WORKER_NOTIFY, send_notice, &notice);
}

/* Then the job goes on by itself, or ends, and that is the occasion. */
static bool mends_hangs(void)
{
    const struct settings *settings = &coordinator.plan.settings;
    return settings->resume && settings->on & 1U << REASON_HANG;
}

static void take_event(const char *event, int64_t step, const char *detail)
{
    char reason[FAULT_MAX];
    if (!strcmp(event, "hang") && !mends_hangs()) {
        text_format(reason, sizeof reason, "the program seems to hang; %s", detail);
        tell_of_stuck(step, reason);
    }
    /* Below a script, the attempt concludes before a requeue that Slurm may yet refuse. */
    bool is_refused = !strcmp(event, "end") && strcmp(detail, "cancelled") != 0;
    if (is_refused && conclusion.resumes && !conclusion.is_wanted && !has_told_of_end)
        tell_of_end(detail);
}

static void note_write(const struct progress *progress)
{
    msec_t patience = progress->patience ? progress->patience : FOLDER_PATIENCE_MOST;
    patience = clock_earlier(patience, FOLDER_PATIENCE_MOST);
    last_write.asked_at = clock_now();
    last_write.patience = patience > FOLDER_PATIENCE_LEAST ? patience : FOLDER_PATIENCE_LEAST;
    last_write.step = progress->step;
}

/* While the folder blocks there is no further status to go by, and no checkpoint either. */
static void check_write(void)
{
    char reason[128];
    msec_t waited = clock_now() - last_write.asked_at;
    if (!last_write.patience || !worker_pending(WORKER_STATUS) || waited <= last_write.patience)
        return;
    text_format(reason, sizeof reason, "its folder has not answered for %s, so nothing is saved",
                duration_show(waited).text);
    tell_of_stuck(last_write.step, reason);
}

/* The job must end by itself before its limit, or Slurm would record another ending. The digests
 * get half of the time that is left. */
static void allow_for_end(msec_t digests_patience)
{
    msec_t left = 2 * clock_earlier(digests_patience, HOUR) - SECOND - KILL_TIME;
    last_moment = clock_now() + clock_earlier(left > SECOND ? left : SECOND, 2 * NOTICE_PATIENCE);
    if (last_moment < deadline)
        deadline = last_moment;
}

void notify_take_action(const struct action *action)
{
    if (!notifier_is_wanted(&coordinator.plan.settings))
        return;
    if (action->type == ACTION_RECORD)
        take_event(action->record.event, action->record.step, action->record.detail);
    if (action->type == ACTION_CONCLUDE) {
        conclusion = *action->conclude.conclusion;
        if (!conclusion.resumes && !conclusion.is_wanted)
            tell_of_end(action->conclude.detail);
    }
    if (action->type == ACTION_WRITE_STATUS)
        note_write(action->progress);
    if (action->type == ACTION_LOAD_JOB) /* which comes every few minutes, whatever blocks */
        check_write();
    if (action->type == ACTION_FINISH)
        allow_for_end(action->finish.digests_patience);
}

static bool is_left_to_others(const struct progress *progress)
{
    bool is_ending = !strcmp(progress->state, "stopping") || !strcmp(progress->state, "ended");
    bool is_watched = progress->ranks > 0 && strcmp(progress->state, "busy") != 0;
    return is_ending || (is_watched && mends_hangs());
}

void notify_take_status(const struct run_status *status)
{
    char reason[128];
    if (!notifier_is_wanted(&coordinator.plan.settings))
        return;
    saved_step = status->progress.checkpoint_step;
    if (status->time - status_idle(status) > stuck_at)
        stuck_at = 0;
    if (!status_is_stuck(status) || is_left_to_others(&status->progress))
        return;
    text_format(reason, sizeof reason, "no progress for %s",
                duration_show(status_idle(status)).text);
    tell_of_stuck(status->progress.step, reason);
}

msec_t notify_await(void)
{
    bool is_running = has_told_of_end && worker_pending(WORKER_NOTIFY);
    return is_running && clock_now() < last_moment + KILL_TIME ? last_moment + KILL_TIME : 0;
}

/* The lead agent allows a coordinator little silence. */
void notify_of_refusal(const char *why)
{
    struct notice notice = { NOTICE_ENDED, "refused", .step = -1, .saved_step = -1 };
    if (!notifier_is_wanted(&coordinator.plan.settings))
        return;
    text_copy(notice.reason, sizeof notice.reason, why);
    deadline = clock_now() + NOTICE_PATIENCE / 3;
    notice_send(&notice, &deadline, say);
}
