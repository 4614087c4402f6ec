#include "coordinator/core/moves/await.h"

#include "coordinator/core/queries/prospects.h"

bool await_job(struct attempt *a, msec_t since)
{
    job_refresh(&a->job, since);
    return job_is_fresh(&a->job, since);
}

bool await_limit(struct attempt *a)
{
    deadline_begin_recheck(&a->deadline, a->out.now);
    return await_job(a, a->deadline.recheck_since - SECOND) ||
           due(&a->out, deadline_recheck_end(&a->deadline));
}

/* Where ranks have attached, our own commits tell all. */
void look_at(struct attempt *a, struct folder *f)
{
    bool ended = a->life.state != LIFE_RUNNING || a->stop.state == STOP_LOOKING ||
                 f->stage.state == STAGE_ENDED;
    bool ended_well = a->stop.drained || (f->stage.state == STAGE_ENDED && !f->stage.status) ||
                      (a->life.state == LIFE_JUDGING && !a->life.script_status);
    watch_look(&f->watch, &a->out, f->index,
               f->group.size > 0 ? LOOK_BRIEF
               : ended_well      ? LOOK_ENDED
               : ended           ? LOOK_AT_REST
                                 : LOOK_FULL);
}

bool await_looks(struct attempt *a, msec_t since)
{
    EACH_FOLDER (a, f) {
        if (needs_look(a, f, since) && due(&a->out, since + 1))
            look_at(a, f);
    }
    return looks_are_fresh(a, since);
}

bool await_looks_until(struct attempt *a, msec_t since, msec_t until)
{
    return await_looks(a, since) || due(&a->out, until);
}

int64_t await_handlers(struct attempt *a, msec_t since)
{
    int64_t count = handler_count(a, since);
    if (count < 0 && !a->round.open)
        round_start(&a->round, &a->out, &a->agents, handlers_question(a->plan), ASK_ALL);
    return count;
}

void count_handlers_again(struct attempt *a, msec_t end)
{
    msec_t gap = larger(SECOND / 2, clock_earlier(10 * SECOND, (end - a->out.now) / 20));
    msec_t next = a->handlers.for_stop.at + gap;
    if (due(&a->out, next))
        await_handlers(a, next);
}

bool await_lingering(struct attempt *a, msec_t until)
{
    return due_awake(&a->out, until, LINGER);
}

const char *await_dead_end(struct attempt *a, msec_t since)
{
    struct dead_end absent = program_is_absent(a, since);
    struct dead_end unsaved = nothing_is_saved(a, since);
    if (due(&a->out, absent.from))
        return absent.why;
    return due(&a->out, unsaved.from) ? unsaved.why : NULL;
}

/* A node may have died before its agent greeted us, or the coordinator before us. */
bool await_nodes(struct attempt *a, bool after_crash)
{
    bool may_have_missed = after_crash || a->step_ends.current.any_failed || a->plan->taking_over;
    return blame_await_nodes(&a->blame, &a->out, &a->agents, after_crash,
                             may_have_missed && a->plan->nodes > 1);
}

bool await_gpus(struct attempt *a)
{
    if (a->plan->gpus == 0 || job_is_ending(&a->job))
        return true;
    return blame_await_gpus(&a->blame, &a->out, a->deadline.limit.last_call);
}
