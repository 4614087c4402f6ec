/* Follows one request to one run. Never runs as root for another user's run. */
#include "cli/request/request.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/base/outcome.h"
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

__attribute__((format(printf, 4, 5))) static void conclude(struct plea *plea, const struct run *run,
                                                           int status, const char *format, ...)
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
    if (plea->request.state == REQUEST_DONE && *plea->request.detail)
        say("job %s: %s", run->where.label, plea->request.detail);
    if (plea->posted)
        request_remove(run->where.dir, &plea->request);
    plea->over = true;
    plea->status = status;
}

static void wait_for(struct plea *plea, const struct run *run, const char *what)
{
    msec_t now = clock_now();
    if (strcmp(plea->told, what) != 0) {
        say("job %s: %s", run->where.label, what);
        text_copy(plea->told, sizeof plea->told, what);
        plea->since = plea->told_at = now;
    } else if (now - plea->told_at >= REMIND_EVERY) {
        say("job %s: %s (%s so far)", run->where.label, what,
            duration_show((now - plea->since) / SECOND * SECOND).text);
        plea->told_at = now;
    }
}

struct saved {
    char text[64];
};

static struct saved saved(const struct plea *plea)
{
    struct saved out = { "" };
    if (plea->request.state == REQUEST_DONE && *plea->request.detail) /* it may not have saved */
        return out;
    if (plea->request.state == REQUEST_DONE && plea->request.step >= 0)
        text_format(out.text, sizeof out.text, "saved step %" PRId64 " and ", plea->request.step);
    else if (plea->request.state == REQUEST_DONE)
        text_copy(out.text, sizeof out.text, "saved and ");
    return out;
}

static void wait_to_be_seen(struct plea *plea, const struct run *run)
{
    char what[128] = "asked";
    if (plea->unheard)
        text_append(what, sizeof what, "; it looks every %s",
                    duration_show(run->status.refresh).text);
    wait_for(plea, run, what);
    if (clock_now() - plea->since > 2 * run->status.refresh + CACHE_SLACK)
        conclude(plea, run, OUTCOME_REFUSED,
                 "has not seen the request; see whether its owner can read %s/" NAME_OWN
                 "/" PART_REQUESTS,
                 run->where.dir);
}

static void post(struct plea *plea, const struct run *run)
{
    struct fault fault;
    plea->request.job = run->where.job;
    plea->request.attempt = run->status.where.attempt;
    if (request_post(run->where.dir, &plea->request, &fault) < 0) {
        conclude(plea, run, STATUS_TROUBLE, "was not asked: %s", fault.text);
        return;
    }
    plea->posted = true;
    plea->cancelled = false;
    plea->rung = plea->unheard = false;
    *plea->told = 0;
    wait_to_be_seen(plea, run);
}

static void stop_queued(struct plea *plea, const struct run *run)
{
    struct fault fault;
    if (!run->job) {
        conclude(plea, run, OUTCOME_REFUSED,
                 "waits in the queue of %s, which cannot be asked from here; scancel it there",
                 run->where.cluster);
    } else if (!plea->cancelled && scancel_waiting(run->job, &fault) < 0) {
        conclude(plea, run, STATUS_TROUBLE, "is still in the queue: %s", fault.text);
    } else if (!*run->where.dir) {
        conclude(plea, run, STATUS_OK, "had not started, and is cancelled");
    } else {
        plea->cancelled = true;
        wait_for(plea, run, "taking it out of the queue");
        if (clock_now() - plea->since > CANCEL_PATIENCE)
            conclude(plea, run, OUTCOME_REFUSED, "is still in the queue; scancel it");
    }
}

static void tell_how_to_go_on(const struct run *run)
{
    if (*standing_go_on(run))
        output_line("to go on: %s", standing_go_on(run));
    fflush(stdout);
}

static void meet_ended(struct plea *plea, const struct run *run)
{
    const char *word = standing_word(run);
    if (run->is_copy)
        conclude(plea, run, STATUS_NO, "was not asked: %s is only a copy of its folder",
                 run->where.dir);
    else if (plea->cancelled)
        conclude(plea, run, STATUS_OK, "was waiting in the queue, and is cancelled");
    else if (plea->request.verb == REQUEST_STOP)
        conclude(plea, run, STATUS_OK, "is over already (%s)", word);
    else
        conclude(plea, run, STATUS_NO, "is not running (%s)", word);
    if (plea->status == STATUS_OK)
        tell_how_to_go_on(run);
}

/* Why a run that holds its nodes cannot take a request. */
static const char *obstacle(const struct run *run)
{
    switch (run->standing) {
    case STANDING_SUSPENDED:
        return "is suspended, so it cannot save; ask again after `scontrol resume`";
    case STANDING_OLDER:
        return "began under release 0.1, which takes no requests; its next attempt will. `scontrol "
               "requeue` leaves it Slurm's KillWait to save in, and a STOP file in its folder "
               "makes this attempt the last";
    case STANDING_SILENT:
        return "has no coordinator that answers, so it cannot be made to save; see its log. "
               "`scontrol requeue` would go back to its last checkpoint";
    case STANDING_LOST:
        return "shows no sign of life in its folder, and its Slurm cannot be asked from here";
    default:
        return NULL;
    }
}

static void begin(struct plea *plea, const struct run *run)
{
    struct fault fault;
    if (!*run->where.dir && run->job && queue_holds_nodes(run->job) && !queue_is_young(run->job)) {
        locate_explain(run->job, &fault);
        say("%s", fault.text);
        *plea = (struct plea){ .over = true, .status = STATUS_NO };
    } else if (obstacle(run))
        conclude(plea, run, OUTCOME_REFUSED, "%s", obstacle(run));
    else if (run->standing == STANDING_ENDED)
        meet_ended(plea, run);
    else if (run->standing == STANDING_QUEUED && plea->request.verb == REQUEST_STOP)
        stop_queued(plea, run);
    else if (run->standing == STANDING_QUEUED)
        conclude(plea, run, STATUS_OK, "waits in the queue, and has nothing to save");
    else if (run->standing == STANDING_OPENING)
        wait_for(plea, run, "waiting for its attempt to begin");
    else if (run->standing == STANDING_LEAVING)
        wait_for(plea, run, "waiting for its attempt to end");
    else
        post(plea, run);
}

static bool attempt_is_gone(const struct plea *plea, const struct run *run)
{
    return run->standing != STANDING_LEAVING &&
           (run->standing == STANDING_QUEUED || run->standing == STANDING_ENDED ||
            run->attempt > plea->request.attempt);
}

static void meet_refusal(struct plea *plea, const struct run *run)
{
    enum request_verb verb = plea->request.verb;
    conclude(plea, run, OUTCOME_REFUSED, "did not %s: %s",
             verb == REQUEST_CHECKPOINT ? "save" : request_verb_name(verb), plea->request.detail);
}

/* The attempt that was asked has left its nodes. */
static void meet_aftermath(struct plea *plea, const struct run *run)
{
    enum request_verb verb = plea->request.verb;
    bool done = plea->request.state == REQUEST_DONE;
    bool ended = run->standing == STANDING_ENDED;
    const char *word = standing_word(run);
    /* An srun outside a job goes on under another id. */
    bool goes_on = !ended || (standing_was_requeued(run) && !strcmp(word, "ended"));
    if (verb == REQUEST_STOP && !ended) {
        /* Its limit or a preemption came first, so its next attempt has to be stopped. */
        request_remove(run->where.dir, &plea->request);
        plea->request = (struct request){ .verb = verb };
        plea->posted = false;
        begin(plea, run);
    } else if (!strcmp(word, "finished")) {
        conclude(plea, run, verb == REQUEST_CHECKPOINT ? STATUS_NO : STATUS_OK,
                 "has finished by itself");
    } else if (plea->request.state == REQUEST_REFUSED) {
        meet_refusal(plea, run);
    } else if (!done) {
        conclude(plea, run, OUTCOME_REFUSED, "%s before it answered; see its log",
                 goes_on ? "was requeued for another reason" : "ended");
    } else if (verb == REQUEST_STOP) {
        conclude(plea, run, STATUS_OK, "%shas stopped", saved(plea).text);
        tell_how_to_go_on(run);
    } else if (goes_on) {
        conclude(plea, run, STATUS_OK, "%s%s", saved(plea).text,
                 standing_is_local(run) ? "starts again" : "is back in the queue");
    } else {
        conclude(plea, run, OUTCOME_REFUSED, "%sended, but was not requeued (%s)", saved(plea).text,
                 *standing_ending(run) ? standing_ending(run) : word);
    }
}

static void await_answer(struct plea *plea, const struct run *run)
{
    const struct request *request = &plea->request;
    if (run->standing == STANDING_SILENT || run->standing == STANDING_LOST)
        conclude(plea, run, OUTCOME_REFUSED, "%s", obstacle(run));
    else if (run->standing == STANDING_SUSPENDED)
        wait_for(plea, run, "suspended; waiting for it to be resumed");
    else if (request->state == REQUEST_TAKEN && run->standing == STANDING_STUCK)
        wait_for(plea, run, standing_is_local(run) ? STUCK : STUCK WAYS_OUT);
    else if (request->state == REQUEST_TAKEN)
        wait_for(plea, run, *request->detail ? request->detail : "saving");
    else if (run->standing == STANDING_LEAVING)
        wait_for(plea, run, "waiting for its attempt to end");
    else
        wait_to_be_seen(plea, run);
}

/* A request that is refused as the attempt ends may be met all the same, or by the next attempt. */
static void meet_answer(struct plea *plea, const struct run *run)
{
    const struct request *request = &plea->request;
    bool gone = attempt_is_gone(plea, run);
    bool overtaken =
        request->verb != REQUEST_CHECKPOINT && (gone || run->standing == STANDING_LEAVING);
    char what[128];
    if (request->state == REQUEST_REFUSED && !overtaken) {
        meet_refusal(plea, run);
    } else if (request->verb == REQUEST_CHECKPOINT) {
        conclude(plea, run, STATUS_OK, "%sgoes on", saved(plea).text);
    } else if (gone) {
        meet_aftermath(plea, run);
    } else if (plea->no_wait && request->state == REQUEST_DONE) {
        conclude(plea, run, STATUS_OK, "has taken the request");
    } else if (run->standing == STANDING_LOST) {
        conclude(plea, run, OUTCOME_REFUSED, "%sthen fell silent; see its log", saved(plea).text);
    } else {
        text_format(what, sizeof what, "%sis ending its attempt", saved(plea).text);
        wait_for(plea, run, what);
    }
}

void plea_advance(struct plea *plea, const struct run *run)
{
    struct fault fault;
    struct request *request = &plea->request;
    if (!plea->posted) {
        begin(plea, run);
    } else if (request->state >= REQUEST_DONE) {
        meet_answer(plea, run);
    } else if (request_refresh(run->where.dir, request, &fault) < 0 && errno != ESTALE) {
        conclude(plea, run, STATUS_TROUBLE, "may not have got the request: %s", fault.text);
    } else if (request->state >= REQUEST_DONE) {
        return; /* to be judged beside a status that is no older than it */
    } else if (attempt_is_gone(plea, run)) {
        meet_aftermath(plea, run);
    } else if (plea->no_wait && request->state == REQUEST_TAKEN) {
        plea->posted = false; /* it stays, since a new coordinator must find it */
        conclude(plea, run, STATUS_OK, "has taken the request");
    } else {
        await_answer(plea, run);
    }
}

bool plea_ring(struct plea *plea, const struct run *run)
{
    if (plea->over || !plea->posted || plea->rung || plea->request.state != REQUEST_POSTED)
        return false;
    plea->rung = true;
    plea->unheard = scancel_ring(run) < 0;
    return true;
}

bool plea_waits_for_slurm(const struct plea *plea, const struct run *run)
{
    return plea->cancelled || plea->request.state == REQUEST_DONE ||
           run->standing == STANDING_LEAVING;
}

void plea_abandon(struct plea *plea, const struct run *run, const char *why)
{
    struct fault ignored;
    if (plea->posted && plea->request.state == REQUEST_POSTED)
        request_refresh(run->where.dir, &plea->request, &ignored);
    bool under_way = plea->cancelled || (plea->posted && (plea->request.state == REQUEST_TAKEN ||
                                                          plea->request.state == REQUEST_DONE));
    bool stuck = under_way && run->standing == STANDING_STUCK;
    const char *left = stuck          ? "it has taken the request, but " STUCK
                       : under_way    ? "it has taken the request, and will carry it out"
                       : plea->posted ? "the request is withdrawn"
                                      : "it was not asked";
    plea->posted &= plea->request.state != REQUEST_TAKEN;
    conclude(plea, run, OUTCOME_TIMED_OUT, "is no longer waited for (%s); %s", why, left);
}
