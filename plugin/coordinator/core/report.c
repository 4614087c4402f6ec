/* Tells those outside the job how the attempt stands, and how it ended. No decision rests on it. */
#include <stdlib.h>
#include <string.h>

#include "coordinator/core/parts.h"
#include "util/text.h"

#define GAP_MIN (SECOND / 4)
#define LAST_WORD (2 * SECOND)        /* before Slurm's SIGKILL */
#define UNSEEN_PATIENCE (30 * MINUTE) /* for a program that shows us nothing */
#define RHYTHM_PATIENCE (2 * HOUR)    /* for one whose checkpoints have no known rhythm */

static const char *way_of(const struct attempt *a, const struct folder *f)
{
    if (f->size > 0 || f->ours)
        return "handshake";
    if (a->census.handlers > 0 || a->way == WAY_SIGNAL || a->way == WAY_SCRIPT)
        return "signal";
    return *f->offered || f->saved ? "watch" : "none";
}

static bool is_busy(const struct folder *f)
{
    return f->size > 0 && f->ranks[0].seat && f->ranks[0].busy;
}

static const char *state_of(const struct attempt *a, const struct folder *f)
{
    if (a->phase > PHASE_RUNNING || job_is_ending(a))
        return "stopping";
    if (f->save.state != SAVE_NONE || f->watch.writing)
        return "saving";
    if (is_busy(f))
        return "busy";
    if (group_is_gone(f))
        return "running";
    bool unseen = f->size == 0 && a->census.handlers > 0;
    return f->pace.moved_at || f->saved || unseen ? "training" : "starting";
}

/* The watch for hangs excuses saves and busy stretches of any length; this, only of a likely one.
 */
static msec_t patience_with_ranks(const struct attempt *a, const struct folder *f, msec_t since)
{
    msec_t threshold = hang_threshold(a, f);
    msec_t excused = a->now - since - f->hang.idle;
    if (is_busy(f) || f->save.state != SAVE_NONE)
        excused = clock_earlier(excused, HOUR + 10 * (f->memory.busy_time + f->memory.save_time));
    return threshold + (excused > 0 ? excused : 0);
}

/* Counts from `since`; 0 if there is nothing by which to tell. */
static msec_t patience_of(const struct attempt *a, const struct folder *f, msec_t since)
{
    msec_t start = f->started_at > since ? f->started_at : since;
    msec_t from = a->now - since - timing_since(a, start); /* a suspension does not count either */
    if (f->present > 0)
        return patience_with_ranks(a, f, since);
    if (f->memory.period > 0)
        return from + 3 * f->memory.period + (f->saved ? 5 * MINUTE : UNSEEN_PATIENCE);
    if (f->size == 0 && a->census.handlers > 0)
        return 0;
    return from + (f->size == 0 && !f->ours && (f->saved || *f->offered) ? RHYTHM_PATIENCE
                                                                         : UNSEEN_PATIENCE);
}

static void describe_next(const struct attempt *a, const struct folder *f, struct progress *out)
{
    msec_t periodic = f->present > 0 ? timing_next_periodic(a, f) : NEVER;
    msec_t next = clock_earlier(periodic, a->deadline.ask_at);
    out->limit = a->deadline.end == NEVER ? 0 : a->deadline.end;
    if (next == NEVER || a->phase != PHASE_RUNNING || a->cause)
        return;
    out->next_request = next;
    text_copy(out->next_reason, sizeof out->next_reason,
              reason_name(next == periodic ? REASON_INTERVAL : REASON_TIMEOUT));
}

static struct progress describe(const struct attempt *a, const struct folder *f)
{
    msec_t saved_at = f->saved_at > f->watch.seen_at ? f->saved_at : f->watch.seen_at;
    struct progress out = { .ranks = f->present,
                            .step = pace_step(f),
                            .advanced = f->size > 0 ? f->pace.moved_at : f->watch.seen_at,
                            .step_us = group_is_gone(f) ? 0 : f->pace.step_us,
                            .checkpoint_step = pace_saved_step(f),
                            .checkpoint_time = saved_at };
    out.patience = patience_of(a, f, out.advanced ? out.advanced : a->began);
    text_copy(out.state, sizeof out.state, state_of(a, f));
    text_copy(out.way, sizeof out.way, way_of(a, f));
    text_copy(out.stage, sizeof out.stage, f->name);
    describe_next(a, f, &out);
    return out;
}

static bool differs(const struct progress *a, const struct progress *b)
{
    return a->step != b->step || a->checkpoint_time != b->checkpoint_time ||
           llabs(a->next_request - b->next_request) > SECOND || a->limit != b->limit ||
           !a->ranks != !b->ranks || strcmp(a->state, b->state) != 0 ||
           strcmp(a->way, b->way) != 0 || strcmp(a->stage, b->stage) != 0;
}

void report_event(struct attempt *a, const struct event *event)
{
    a->report.sending = false;
    commands_take(a, event->requests, event->request_count);
}

/* One at a time, so that none pile up behind a file system that blocks. */
void report_advance(struct attempt *a)
{
    struct report *report = &a->report;
    if (job_is_ending(a) && due(a, a->job.kill_at - LAST_WORD))
        report_conclusion(a, FINISH_AS_SCRIPT);
    if (report->sending || report->concluded)
        return;
    /* Of stages that run side by side, a healthy one must not hide one that hangs. */
    const struct folder *hung = hang_find(a);
    struct progress progress = describe(a, hung ? hung : folders_current(a));
    msec_t idle = a->now - (progress.advanced ? progress.advanced : a->began);
    bool stuck = progress.patience > 0 && idle > progress.patience;
    bool news = report->rung || stuck != report->stuck || differs(&progress, &report->last);
    /* A little after the next glance for hangs, which so brings the refresh about. */
    if (!due(a, report->sent_at + (news ? GAP_MIN : REPORT_REFRESH + GAP_MIN)))
        return;
    report->last = progress;
    report->stuck = stuck;
    report->sent_at = a->now;
    report->sending = true;
    report->rung = false;
    emit(a, (struct action){ .type = ACTION_REPORT, .progress = &progress });
}

void report_end(struct attempt *a, const char *why)
{
    text_copy(a->report.ended_why, sizeof a->report.ended_why, why);
    record(a, a->folders[0], "end", -1, why);
}

static const char *ending_of(const struct attempt *a, int code)
{
    if (a->phase == PHASE_STARTING)
        return code == EXIT_SUCCESS ? "finished" : "refused";
    if (a->job.view.state == JOB_IS_CANCELLED)
        return "cancelled";
    if (a->verdict == VERDICT_LEAVE)
        return "timeout";
    if (a->verdict == VERDICT_GIVE_UP && a->folders[0]->memory.stop_given)
        return "stop";
    if (commands_own_stop(a) && (a->verdict != VERDICT_NONE || job_is_ending(a)))
        return "requeue";
    if (a->verdict != VERDICT_NONE && a->cause == REASON_REQUEUE && *a->exclude)
        return "failure";
    if (a->cause && (a->verdict != VERDICT_NONE || job_is_ending(a)))
        return reason_name(a->cause);
    return a->script_ended && a->script_status == 0 ? "finished" : "failed";
}

static const char *outcome_of(const struct attempt *a, const struct conclusion *conclusion)
{
    if (conclusion->resumes)
        return "requeued";
    if (!strcmp(conclusion->ending, "finished") || !strcmp(conclusion->ending, "cancelled"))
        return conclusion->ending;
    return a->crash_status || !strcmp(conclusion->ending, "failed") ? "failed" : "stopped";
}

void report_conclusion(struct attempt *a, int code)
{
    struct report *report = &a->report;
    if (report->concluded)
        return;
    report->concluded = true;
    struct progress progress = describe(a, folders_current(a));
    bool open = a->folders[0]->open;
    struct conclusion conclusion = {
        .resumes = a->verdict == VERDICT_RESUME || a->requeue.state == REQUEUE_DONE,
        .step = progress.step,
        .saved_step = open ? progress.checkpoint_step : -1,
    };
    text_copy(conclusion.ending, sizeof conclusion.ending, ending_of(a, code));
    text_copy(conclusion.stage, sizeof conclusion.stage, progress.stage);
    const char *why = conclusion.resumes ? "" : report->ended_why;
    struct status_text crash = status_show(a->crash_status);
    emit(a, (struct action){ .type = ACTION_CONCLUDE,
                             .conclusion = &conclusion,
                             .detail = !*why && a->crash_status ? crash.text : why });
    if (!open) /* it may be another job's */
        return;
    text_copy(progress.state, sizeof progress.state, "ended");
    text_copy(progress.outcome, sizeof progress.outcome, outcome_of(a, &conclusion));
    text_copy(progress.ending, sizeof progress.ending, *why ? why : conclusion.ending);
    if (strcmp(progress.outcome, "finished") != 0)
        text_copy(progress.go_on, sizeof progress.go_on, verdict_go_on(a));
    progress.next_request = 0;
    *progress.next_reason = '\0';
    /* The answers first: whoever sees the attempt ended takes a missing one to be lost. */
    commands_conclude(a, &conclusion, why);
    emit(a, (struct action){ .type = ACTION_REPORT, .progress = &progress });
}
