/* Works out what status tells of a run. */
#include "cli/status/facts.h"

#include <inttypes.h>
#include <string.h>

#include "util/duration.h"
#include "util/text.h"

#define REMARK(facts, ...) text_append((facts)->remark, sizeof(facts)->remark, __VA_ARGS__)

static void remark_on_gpus(struct facts *facts)
{
    if (facts->gpus > 0)
        REMARK(facts, ", and holds %" PRId64 " GPU%s", facts->gpus, text_plural(facts->gpus));
}

static void remark_on_stuck(const struct run *run, struct facts *facts)
{
    const struct progress *progress = &run->status.progress;
    bool by_step = !strcmp(progress->way, "handshake");
    const char *missing = run->status.output ? "written nothing to its log"
                          : by_step          ? "finished no step"
                                             : "shown no new checkpoint";
    if (!strcmp(progress->state, "saving") || !strcmp(progress->state, "stopping"))
        REMARK(facts, "is still %s, and ", progress->state);
    REMARK(facts, "has %s for %s", missing, duration_show(facts->idle).text);
    remark_on_gpus(facts);
    if (run->status.output)
        REMARK(facts, "; it saves only on a signal, so nothing else shows whether it advances");
    else
        REMARK(facts,
               by_step ? "; see its log" : "; see its log, and whether it saves in its --ckpt-dir");
    if (by_step && !run_is_local(run))
        REMARK(facts, ". `scontrol requeue %s` restarts it from its last checkpoint",
               run->where.label);
}

static void remark_on_silent(const struct run *run, struct facts *facts)
{
    if (run_lingers(run)) {
        REMARK(facts, "ended its attempt %s ago, but still runs",
               duration_show(clock_wall() - run->status.time).text);
        remark_on_gpus(facts);
        REMARK(facts, "; see its log, and `scontrol requeue` or `scancel` it");
        return;
    }
    if (run_is_current(run))
        REMARK(facts, "has written no status for %s",
               duration_show(clock_wall() - run->status.time).text);
    else
        REMARK(facts, "has not opened its folder in this attempt");
    remark_on_gpus(facts);
    REMARK(facts, "; its coordinator, node or file system is down, so it may not be saved at its "
                  "limit. See its log");
}

static void remark_on_ending(const struct run *run, struct facts *facts)
{
    const char *word = run_state_word(run);
    if (run->is_copy)
        REMARK(facts, "works in another folder, of which this is a copy");
    else if (!strcmp(word, "stopped"))
        REMARK(facts, "is unfinished (%s)", run_ending(run));
    else if (!strcmp(word, "failed"))
        REMARK(facts, "%s", run_ending(run));
    else if (!strcmp(word, "finished") && !strcmp(facts->way, "none") && !facts->checkpoint_time)
        REMARK(facts, "showed no step or checkpoint; see in its log whether it trained");
    else if (!strcmp(word, "ended") && run->job && (run->job->batch || !run_was_requeued(run)))
        REMARK(facts, "is %s in Slurm", run->job->state);
    else if (!strcmp(word, "ended") && run_was_requeued(run))
        REMARK(facts, "was to resume, and never did under this id; name its folder to see the run");
    else if (!strcmp(word, "ended"))
        REMARK(facts, "is gone, and left no word of how it ended; see its log");
}

static void remark(const struct run *run, struct facts *facts)
{
    switch (run->state) {
    case RUN_STUCK:
        remark_on_stuck(run, facts);
        break;
    case RUN_SILENT:
        remark_on_silent(run, facts);
        break;
    case RUN_LIVE:
        if (run_is_unseen(run))
            REMARK(facts, "saves only on a signal, so whether it advances cannot be told");
        else if (run->status.output)
            REMARK(facts, "saves only on a signal, so it is judged by its log");
        else if (!strcmp(facts->way, "none"))
            REMARK(facts, "has yet to show a way to save it");
        break;
    case RUN_OLDER:
        REMARK(facts, "began under release 0.1, which reports no steps; its next attempt will");
        break;
    case RUN_QUEUED:
        if (run->job && strcmp(run->job->reason, "None") != 0)
            REMARK(facts, "waits in the queue (%s)", run->job->reason);
        break;
    case RUN_LOST:
        REMARK(facts, "has written nothing for %s and left no ending; %s cannot be asked from here",
               duration_show(clock_wall() - facts->updated).text, run->where.cluster);
        break;
    case RUN_ENDED:
        remark_on_ending(run, facts);
        break;
    default:
        break;
    }
}

static void take_current(const struct run *run, struct facts *facts)
{
    const struct run_status *status = &run->status;
    facts->nodes = status->where.nodes;
    facts->gpus = status->where.gpus > facts->gpus ? status->where.gpus : facts->gpus;
    facts->ranks = status->progress.ranks;
    facts->began = status->where.began;
    if (run->state != RUN_LIVE && run->state != RUN_STUCK)
        return;
    /* Steps are reported now and then, so a save may be the later word. */
    bool further = facts->step >= 0 && facts->checkpoint_step > facts->step;
    bool later = facts->checkpoint_time >= status->progress.advanced &&
                 facts->checkpoint_time > facts->began;
    if (!*facts->stage && further && later)
        facts->step = facts->checkpoint_step;
    facts->idle = status_idle(status);
    facts->step_us = run->state == RUN_LIVE ? status->progress.step_us : 0;
    facts->next_request = status->progress.next_request;
    facts->next_reason = facts->next_request ? status->progress.next_reason : "";
    facts->limit = status->progress.limit;
}

static void take_status(const struct run *run, struct facts *facts)
{
    const struct progress *progress = &run->status.progress;
    facts->name = run->status.where.name;
    facts->way = progress->way;
    facts->stage = progress->stage;
    if (run->status.time > facts->updated)
        facts->updated = run->status.time;
    /* An attempt that has yet to report goes on from the checkpoint, not from the last step. */
    if (run->status.where.attempt == run->attempt)
        facts->step = progress->step;
    if (progress->checkpoint_time > facts->checkpoint_time) {
        facts->checkpoint_step = progress->checkpoint_step;
        facts->checkpoint_time = progress->checkpoint_time;
    }
}

void facts_of(const struct run *run, struct facts *facts)
{
    *facts = (struct facts){ .name = "",
                             .nodes = "",
                             .way = "",
                             .stage = "",
                             .next_reason = "",
                             .step = -1,
                             .idle = -1,
                             .checkpoint_step = run->last.checkpoint_step,
                             .checkpoint_time = run->last.checkpoint_time,
                             .updated = run->last.time };
    if (run->has_status)
        take_status(run, facts);
    if (run->job && *run->job->name)
        facts->name = run->job->name;
    if (run->job && run->state <= RUN_LEAVING) {
        facts->nodes = run->job->nodes;
        facts->gpus = run->job->gpus;
        facts->began = run->job->started;
    }
    if (run_is_current(run))
        take_current(run, facts);
    remark(run, facts);
}
