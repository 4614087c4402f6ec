/* Whether the script may run, once the job's folder is open. */
#include <inttypes.h>
#include <stdlib.h>

#include "coordinator/core/parts.h"
#include "launch/launch.h"
#include "util/text.h"

#define REDIAL_TIME (2 * SECOND) /* the other agents try once a second */

/* Slurm requeues on its own too, so what ends a run is also checked here. Returns an exit code, or
 * -1 to go on. */
static int check_start(struct attempt *a)
{
    const struct plan *plan = a->plan;
    if (plan->attempt == 0)
        return -1;
    if (a->folders[0]->memory.finished) {
        tell(a, "this job's script has already run to its end, so it is not run again");
        text_copy(a->report.ended_why, sizeof a->report.ended_why,
                  "the script had already run to its end");
        return EXIT_SUCCESS;
    }
    const char *used_up = verdict_used_up(a, plan->attempt);
    const struct memory *memory = &a->folders[0]->memory;
    bool stop_owed = memory->stop_given && !memory->stop_done;
    const char *obstacle = a->stop_file              ? "there is a STOP file"
                           : stop_owed               ? "autoresume stop was given"
                           : used_up                 ? used_up
                           : a->stalls >= STALLS_MAX ? "two attempts in a row made no progress"
                                                     : NULL;
    if (!obstacle)
        return -1;
    tell(a, "the job was started again, but %s; the script is not run", obstacle);
    verdict_tell_how_to_go_on(a);
    if (a->stop_file)
        emit(a, (struct action){ .type = ACTION_OBEY_STOP });
    record(a, a->folders[0], "refused", -1, obstacle);
    text_copy(a->report.ended_why, sizeof a->report.ended_why, obstacle);
    return EXIT_UNFINISHED;
}

static void warn(struct attempt *a)
{
    const struct plan *plan = a->plan;
    msec_t save = a->folders[0]->memory.save_time;
    if (a->stop_file)
        tell(a, "there is a STOP file, so this attempt will be the last; remove it to let the job "
                "resume");
    if (plan->grace != NEVER && save > plan->grace + plan->kill_wait)
        tell(a,
             "a save has taken %s, but a preempted job gets only %s here; after a preemption the "
             "run goes back to its last periodic checkpoint, so choose --ckpt-interval to suit",
             SHOW(save), SHOW(plan->grace + plan->kill_wait));
}

static void release_script(struct attempt *a)
{
    const struct folder *f = a->folders[0];
    char contact[CONTACT_MAX];
    contact_format(&a->plan->contact, contact);
    struct fields room;
    struct message start = { .type = MSG_START };
    message_add(&start, &room, "%s", f->dir);
    message_add(&start, &room, "%s", f->offered);
    message_add(&start, &room, "%" PRIu32, a->plan->attempt);
    message_add(&start, &room, "%s", f->run_id);
    message_add(&start, &room, "%s", contact);
    message_add(&start, &room, "%" PRIu32, a->plan->first_job);
    peer_send(a, a->lead, start);
}

/* Takes up a stop that the coordinator before us had begun. */
static void take_over(struct attempt *a)
{
    struct inherited from = a->inherited;
    a->progressed = a->folders[0]->memory.progressed;
    a->settled_at = a->now + REDIAL_TIME;
    if (from.state == PAUSE_NONE)
        return;
    a->cause =
        from.reason > REASON_INTERVAL && from.reason <= REASON_HANG ? from.reason : REASON_SIGNAL;
    /* Only a pause gives the agent a reason, and a script that is in charge is not paused. */
    a->way = a->plan->settings.signal.script && !from.reason ? WAY_SCRIPT : WAY_HANDSHAKE;
    a->settled_at = a->now + REJOIN_PATIENCE;
    if (from.state == PAUSE_PAUSED)
        a->way = WAY_NONE;
    else
        stop_drain(a);
}

static int code_without_folder(struct attempt *a, const struct event *opened)
{
    if (a->plan->taking_over)
        return FINISH_QUIETLY;
    if (opened->final)
        return EXIT_FAILURE;
    tell(a, "the script is not run, and the run is unfinished");
    verdict_tell_how_to_go_on(a);
    return EXIT_UNFINISHED;
}

void start_attempt(struct attempt *a, const struct event *opened)
{
    struct folder *f = a->folders[0];
    if (!a->lead) /* its hello is the first event of all */
        abort();
    if (opened->error) {
        tell(a, "%s", opened->error);
        text_copy(a->report.ended_why, sizeof a->report.ended_why, opened->error);
        ending_finish(a, code_without_folder(a, opened));
        return;
    }
    a->stalls = opened->opening->stalls;
    folder_opened(a, f, opened);
    a->stop_file = opened->opening->sight.stop_file;
    int code = a->plan->taking_over ? -1 : check_start(a);
    if (code >= 0) {
        ending_finish(a, code);
        return;
    }

    enter(a, PHASE_RUNNING);
    peers_welcome_all(a);
    if (a->plan->taking_over) {
        take_over(a);
        for (const struct peer *peer = NULL; (peer = peers_after(a, peer));)
            peer_release_stale(a, peer);
    } else {
        char what[64];
        text_format(what, sizeof what, "attempt %" PRIu32 " of job %" PRIu32, a->plan->attempt,
                    a->plan->job);
        folder_announce(a, f, what);
        warn(a);
        timing_start(a, f);
        f->memory.started = true;
        f->memory.progressed = f->memory.judged = false;
        f->memory.stop_given = f->memory.stop_done = false;
        folder_remember(a, f);
        record(a, f, "start", f->offered_step, f->offered);
        release_script(a);
    }
    job_take_view(a, &a->job.view);
}
