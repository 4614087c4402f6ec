/* Follows one request to one run. Never runs as root for another user's run. */
#include "cli/request/request.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/base/command.h"
#include "cli/base/output.h"
#include "cli/lookup/scancel.h"
#include "store/base/names.h"
#include "util/duration.h"
#include "util/say.h"
#include "util/text.h"

#define REMIND_EVERY (30 * SECOND)

/* The coordinator's view of the folder may lag ours by a minute, and ours its own. */
#define CACHE_SLACK (2 * MINUTE)
#define CANCEL_PATIENCE MINUTE

#define STUCK "it is stuck, and may never save"
#define WAYS_OUT "; `scontrol requeue` restarts it from its last checkpoint, and `scancel` ends it"

__attribute__((format(printf, 4, 5))) static void conclude(struct tracked_request *tracked,
                                                           const struct run *run, int status,
                                                           const char *format, ...)
{
    char text[SAY_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (status == STATUS_OK)
        output_line("job %s %s", run->where.label, text);
    else
        say("job %s %s", run->where.label, text);
    fflush(stdout);
    if (tracked->request.state == REQUEST_DONE && *tracked->request.detail)
        say("job %s: %s", run->where.label, tracked->request.detail);
    if (tracked->posted)
        request_remove(run->where.dir, &tracked->request);
    tracked->over = true;
    tracked->status = status;
}

static void wait_for(struct tracked_request *tracked, const struct run *run, const char *what)
{
    msec_t now = clock_now();
    if (strcmp(tracked->told, what) != 0) {
        say("job %s: %s", run->where.label, what);
        text_copy(tracked->told, sizeof tracked->told, what);
        tracked->since = tracked->told_at = now;
    } else if (now - tracked->told_at >= REMIND_EVERY) {
        say("job %s: %s (%s so far)", run->where.label, what,
            duration_show((now - tracked->since) / SECOND * SECOND).text);
        tracked->told_at = now;
    }
}

/* The start of a sentence. A job that has more to say of its request may not have saved. */
static struct cell saved(const struct request *request)
{
    if (request->state != REQUEST_DONE || *request->detail)
        return (struct cell){ "" };
    return request->step < 0 ? cell_of("saved and ")
                             : cell_of("saved step %" PRId64 " and ", request->step);
}

static void wait_to_be_seen(struct tracked_request *tracked, const struct run *run)
{
    char what[128] = "asked";
    if (tracked->unheard)
        text_append(what, sizeof what, "; it looks every %s",
                    duration_show(run->status.refresh).text);
    wait_for(tracked, run, what);
    if (clock_now() - tracked->since > 2 * run->status.refresh + CACHE_SLACK)
        conclude(tracked, run, STATUS_REFUSED,
                 "has not seen the request; see whether its owner can read %s/" NAME_OWN
                 "/" PART_REQUESTS,
                 run->where.dir);
}

static void post(struct tracked_request *tracked, const struct run *run)
{
    struct fault fault;
    tracked->request.job = run->where.job;
    tracked->request.attempt = run->status.where.attempt;
    if (request_post(run->where.dir, &tracked->request, &fault) < 0) {
        conclude(tracked, run, STATUS_TROUBLE, "was not asked: %s", fault.text);
        return;
    }
    tracked->posted = true;
    tracked->cancelled = false;
    tracked->rung = tracked->unheard = false;
    *tracked->told = 0;
    wait_to_be_seen(tracked, run);
}

static void stop_queued(struct tracked_request *tracked, const struct run *run)
{
    struct fault fault;
    if (!run->job) {
        conclude(tracked, run, STATUS_REFUSED,
                 "waits in the queue of %s, which cannot be asked from here; scancel it there",
                 run->where.cluster);
    } else if (!tracked->cancelled && scancel_waiting(run->job, &fault) < 0) {
        conclude(tracked, run, STATUS_TROUBLE, "is still in the queue: %s", fault.text);
    } else if (!*run->where.dir) {
        conclude(tracked, run, STATUS_OK, "had not started, and is cancelled");
    } else {
        tracked->cancelled = true;
        wait_for(tracked, run, "taking it out of the queue");
        if (clock_now() - tracked->since > CANCEL_PATIENCE)
            conclude(tracked, run, STATUS_REFUSED, "is still in the queue; scancel it");
    }
}

static void tell_how_to_go_on(const struct run *run)
{
    if (*run_go_on(run))
        output_line("to go on: %s", run_go_on(run));
    fflush(stdout);
}

static void meet_ended(struct tracked_request *tracked, const struct run *run)
{
    const char *word = run_state_word(run);
    if (run->is_copy)
        conclude(tracked, run, STATUS_NO, "was not asked: %s is only a copy of its folder",
                 run->where.dir);
    else if (tracked->cancelled)
        conclude(tracked, run, STATUS_OK, "was waiting in the queue, and is cancelled");
    else if (tracked->request.verb == REQUEST_STOP)
        conclude(tracked, run, STATUS_OK, "is over already (%s)", word);
    else
        conclude(tracked, run, STATUS_NO, "is not running (%s)", word);
    if (tracked->status == STATUS_OK)
        tell_how_to_go_on(run);
}

/* Why a run that holds its nodes cannot take a request. */
static const char *obstacle(const struct run *run)
{
    switch (run->state) {
    case RUN_SUSPENDED:
        return "is suspended, so it cannot save; ask again after `scontrol resume`";
    case RUN_OLDER:
        return "began under release 0.1, which takes no requests; its next attempt will. `scontrol "
               "requeue` leaves it Slurm's KillWait to save in, and a STOP file in its folder "
               "makes this attempt the last";
    case RUN_SILENT:
        return "has no coordinator that answers, so it cannot be made to save; see its log. "
               "`scontrol requeue` would go back to its last checkpoint";
    case RUN_LOST:
        return "shows no sign of life in its folder, and its Slurm cannot be asked from here";
    default:
        return NULL;
    }
}

static void begin(struct tracked_request *tracked, const struct run *run)
{
    struct fault fault;
    bool settled = run->job && queue_holds_nodes(run->job) && !queue_is_young(run->job);
    if (settled && !*run->where.dir) {
        locate_explain(run->job, &fault);
        say("%s", fault.text);
        *tracked = (struct tracked_request){ .over = true, .status = STATUS_NO };
    } else if (obstacle(run))
        conclude(tracked, run, STATUS_REFUSED, "%s", obstacle(run));
    else if (run->state == RUN_ENDED)
        meet_ended(tracked, run);
    else if (run->state == RUN_QUEUED && tracked->request.verb == REQUEST_STOP)
        stop_queued(tracked, run);
    else if (run->state == RUN_QUEUED)
        conclude(tracked, run, STATUS_OK, "waits in the queue, and has nothing to save");
    else if (run->state == RUN_OPENING)
        wait_for(tracked, run, "waiting for its attempt to begin");
    else if (run->state == RUN_LEAVING)
        wait_for(tracked, run, "waiting for its attempt to end");
    else
        post(tracked, run);
}

static bool attempt_is_gone(const struct tracked_request *tracked, const struct run *run)
{
    bool off_nodes = run->state == RUN_QUEUED || run->state == RUN_ENDED;
    return off_nodes || (run->state != RUN_LEAVING && run->attempt > tracked->request.attempt);
}

static void meet_refusal(struct tracked_request *tracked, const struct run *run)
{
    enum request_verb verb = tracked->request.verb;
    conclude(tracked, run, STATUS_REFUSED, "did not %s: %s",
             verb == REQUEST_CHECKPOINT ? "save" : request_verb_name(verb),
             tracked->request.detail);
}

/* The attempt that was asked has left its nodes. */
static void meet_aftermath(struct tracked_request *tracked, const struct run *run)
{
    struct request *request = &tracked->request;
    enum request_verb verb = request->verb;
    bool ended = run->state == RUN_ENDED;
    const char *word = run_state_word(run);
    /* An srun outside a job goes on under another id. */
    bool goes_on = !ended || (run_was_requeued(run) && !strcmp(word, "ended"));
    if (verb == REQUEST_STOP && !ended) {
        /* Its limit or a preemption came first, so its next attempt has to be stopped. */
        request_remove(run->where.dir, request);
        *request = (struct request){ .verb = verb };
        tracked->posted = false;
        begin(tracked, run);
    } else if (!strcmp(word, "finished")) {
        conclude(tracked, run, verb == REQUEST_CHECKPOINT ? STATUS_NO : STATUS_OK,
                 "has finished by itself");
    } else if (request->state == REQUEST_REFUSED) {
        meet_refusal(tracked, run);
    } else if (request->state != REQUEST_DONE) {
        conclude(tracked, run, STATUS_REFUSED, "%s before it answered; see its log",
                 goes_on ? "was requeued for another reason" : "ended");
    } else if (verb == REQUEST_STOP) {
        conclude(tracked, run, STATUS_OK, "%shas stopped", saved(request).text);
        tell_how_to_go_on(run);
    } else if (goes_on) {
        conclude(tracked, run, STATUS_OK, "%s%s", saved(request).text,
                 run_is_local(run) ? "starts again" : "is back in the queue");
    } else {
        conclude(tracked, run, STATUS_REFUSED, "%sended, but was not requeued (%s)",
                 saved(request).text, *run_ending(run) ? run_ending(run) : word);
    }
}

static void await_answer(struct tracked_request *tracked, const struct run *run)
{
    const struct request *request = &tracked->request;
    if (run->state == RUN_SILENT || run->state == RUN_LOST)
        conclude(tracked, run, STATUS_REFUSED, "%s", obstacle(run));
    else if (run->state == RUN_SUSPENDED)
        wait_for(tracked, run, "suspended; waiting for it to be resumed");
    else if (request->state == REQUEST_TAKEN && run->state == RUN_STUCK)
        wait_for(tracked, run, run_is_local(run) ? STUCK : STUCK WAYS_OUT);
    else if (request->state == REQUEST_TAKEN)
        wait_for(tracked, run, *request->detail ? request->detail : "saving");
    else if (run->state == RUN_LEAVING)
        wait_for(tracked, run, "waiting for its attempt to end");
    else
        wait_to_be_seen(tracked, run);
}

/* A request that is refused as the attempt ends may be met all the same, or by the next attempt. */
static void meet_answer(struct tracked_request *tracked, const struct run *run)
{
    const struct request *request = &tracked->request;
    bool gone = attempt_is_gone(tracked, run);
    bool overtaken = request->verb != REQUEST_CHECKPOINT && (gone || run->state == RUN_LEAVING);
    if (request->state == REQUEST_REFUSED && !overtaken) {
        meet_refusal(tracked, run);
    } else if (request->verb == REQUEST_CHECKPOINT) {
        conclude(tracked, run, STATUS_OK, "%sgoes on", saved(request).text);
    } else if (gone) {
        meet_aftermath(tracked, run);
    } else if (tracked->no_wait && request->state == REQUEST_DONE) {
        conclude(tracked, run, STATUS_OK, "has taken the request");
    } else if (run->state == RUN_LOST) {
        conclude(tracked, run, STATUS_REFUSED, "%sthen fell silent; see its log",
                 saved(request).text);
    } else {
        wait_for(tracked, run, cell_of("%sis ending its attempt", saved(request).text).text);
    }
}

void request_advance(struct tracked_request *tracked, const struct run *run)
{
    struct fault fault;
    struct request *request = &tracked->request;
    if (!tracked->posted) {
        begin(tracked, run);
    } else if (request->state >= REQUEST_DONE) {
        meet_answer(tracked, run);
    } else if (request_refresh(run->where.dir, request, &fault) < 0 && errno != ESTALE) {
        conclude(tracked, run, STATUS_TROUBLE, "may not have got the request: %s", fault.text);
    } else if (request->state >= REQUEST_DONE) {
        return; /* to be judged beside a status that is no older than it */
    } else if (attempt_is_gone(tracked, run)) {
        meet_aftermath(tracked, run);
    } else if (tracked->no_wait && request->state == REQUEST_TAKEN) {
        tracked->posted = false; /* it stays, since a new coordinator must find it */
        conclude(tracked, run, STATUS_OK, "has taken the request");
    } else {
        await_answer(tracked, run);
    }
}

static bool is_unseen(const struct tracked_request *tracked)
{
    return tracked->posted && tracked->request.state == REQUEST_POSTED;
}

bool request_ring(struct tracked_request *tracked, const struct run *run)
{
    if (tracked->over || tracked->rung || !is_unseen(tracked))
        return false;
    tracked->rung = true;
    tracked->unheard = scancel_ring(run) < 0;
    return true;
}

bool request_waits_for_slurm(const struct tracked_request *tracked, const struct run *run)
{
    return tracked->cancelled || tracked->request.state == REQUEST_DONE ||
           run->state == RUN_LEAVING;
}

void request_abandon(struct tracked_request *tracked, const struct run *run, const char *why)
{
    struct fault ignored;
    if (is_unseen(tracked))
        request_refresh(run->where.dir, &tracked->request, &ignored);
    bool taken = tracked->request.state == REQUEST_TAKEN || tracked->request.state == REQUEST_DONE;
    bool under_way = tracked->cancelled || (tracked->posted && taken);
    bool stuck = under_way && run->state == RUN_STUCK;
    const char *left = stuck             ? "it has taken the request, but " STUCK
                       : under_way       ? "it has taken the request, and will carry it out"
                       : tracked->posted ? "the request is withdrawn"
                                         : "it was not asked";
    tracked->posted &= tracked->request.state != REQUEST_TAKEN;
    conclude(tracked, run, STATUS_TIMED_OUT, "is no longer waited for (%s); %s", why, left);
}
