/* Runs the program, has it requeued once it trains, and stopped once it trains again. Runs as the
 * user. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/base/interrupt.h"
#include "cli/check/check.h"
#include "store/request.h"
#include "store/status.h"
#include "util/duration.h"
#include "util/text.h"

#define GLANCE (SECOND / 10)
#define REMINDER (30 * SECOND)

/* The second start gets less time, so that a program which began anew saves a lower step. That it
 * opened its checkpoint is weaker proof: GROMACS does so without -cpi too. */
static const msec_t AFTER_STEP[2] = { 2 * SECOND, SECOND };
static const msec_t AFTER_HANDLER[2] = { 10 * SECOND, 3 * SECOND };

struct rehearsal {
    const struct check *check;
    struct facts *facts;
    pid_t agent;
    off_t offset;
    msec_t handled[2];          /* when each start was first seen to handle the signal */
    struct request requests[2]; /* with an id once it is posted */
};

static int current(const struct facts *facts)
{
    return facts->starts[1].began > 0;
}

static void note_handler(struct rehearsal *r, int attempt)
{
    static struct run_status status;
    struct fault ignored;
    if (!r->handled[attempt] && status_read(r->check->dir, &status, &ignored) > 0 &&
        status.where.attempt == attempt && !strcmp(status.progress.way, "signal")) {
        r->handled[attempt] = clock_wall();
        say("it handles the checkpoint signal");
    }
}

/* When the start has trained for long enough, as far as can be told by now. */
static msec_t trained_by(const struct rehearsal *r, int attempt)
{
    const struct start *start = &r->facts->starts[attempt];
    const char *way = attempt ? judge_way(r->facts) : "";
    msec_t handled = r->handled[attempt];
    if (start->trained)
        return start->trained + AFTER_STEP[attempt];
    if (start->saved || !strcmp(way, "watch")) /* there, the request waits for the next save */
        return start->began;
    if (!handled || !strcmp(way, "handshake"))
        return NEVER;
    return (start->loaded > handled ? start->loaded : handled) + AFTER_HANDLER[attempt];
}

static int interrupt(struct rehearsal *r, int attempt)
{
    struct fault fault;
    struct request *request = &r->requests[attempt];
    *request = (struct request){ .verb = attempt ? REQUEST_STOP : REQUEST_REQUEUE,
                                 .job = r->facts->job,
                                 .attempt = attempt };
    if (request_post(r->check->dir, request, &fault) < 0)
        return COMPLAIN(-1, "%s", fault.text);
    kill(r->agent, SIGCHLD); /* has the coordinator look at once */
    say("%s", attempt ? "waiting for one more save, to see that it gets further"
                      : "interrupting it, as a deadline would");
    return 0;
}

static int steer(struct rehearsal *r)
{
    struct fault ignored;
    int attempt = current(r->facts);
    struct start *start = &r->facts->starts[attempt];
    struct request *request = &r->requests[attempt];
    if (!start->began || *start->ending)
        return 0;
    if (!*request->id) {
        note_handler(r, attempt);
        msec_t now = clock_wall();
        msec_t least = attempt ? r->check->after / 2 : r->check->after;
        bool is_due = now >= trained_by(r, attempt) && now >= start->began + least;
        return is_due ? interrupt(r, attempt) : 0;
    }
    if (request_refresh(r->check->dir, request, &ignored) == 0 &&
        request->state == REQUEST_REFUSED &&
        !text_starts_with(request->detail, "the job has ended")) {
        r->facts->refused = true;
        text_copy(start->why, sizeof start->why, request->detail);
    }
    return 0;
}

static bool is_lost(const struct facts *facts)
{
    const struct start *first = &facts->starts[0];
    return *facts->elsewhere || facts->refused || (first->requeued && !judge_has_saved(first));
}

static void remind(const struct rehearsal *r, msec_t left)
{
    int attempt = current(r->facts);
    say("still waiting for %s; giving up in %s",
        *r->requests[attempt].id          ? "it to save and end"
        : trained_by(r, attempt) == NEVER ? "a step, a checkpoint or a signal handler"
                                          : "the time to interrupt it",
        duration_show(left).text);
}

static int follow(struct rehearsal *r)
{
    msec_t end = clock_now() + r->check->timeout;
    msec_t reminder = clock_now() + REMINDER;
    for (;; interrupt_sleep(GLANCE)) {
        bool has_ended = waitpid(r->agent, NULL, WNOHANG) != 0;
        events_follow(r->check->dir, &r->offset, r->facts);
        if (has_ended || is_lost(r->facts) || interrupt_count())
            return 0;
        if (clock_now() >= end) {
            r->facts->timed_out = true;
            return 0;
        }
        if (steer(r) < 0)
            return -1;
        if (clock_now() >= reminder) {
            remind(r, end - clock_now());
            reminder = clock_now() + REMINDER;
        }
    }
}

int rehearse(const struct check *check, struct facts *facts)
{
    for (size_t i = 0; i < COUNT_OF(facts->starts); i++)
        facts->starts[i] = (struct start){
            .save_time = -1, .offered_step = -1, .first_step = -1, .saved_step = -1
        };
    struct rehearsal rehearsal = { .check = check, .facts = facts, .agent = runner_start(check) };
    if (rehearsal.agent < 0)
        return COMPLAIN(-1, "cannot start the command: %s", strerror(errno));
    say("started %s, with the folder %s; its output goes to %s", check->command[0], check->dir,
        check->log);
    int result = follow(&rehearsal);
    runner_end_all();
    return result;
}
