#include "coordinator/core/queries/timing.h"

#include <math.h>

#define MARGIN (5 * SECOND)
#define FIRST_LEAD_MAX (5 * MINUTE)
#define LEAD_BASE (8 * SECOND)
#define SAVES_TO_TRUST 3
#define UNTRUSTED_SPREAD 10
#define FIRST_SAVE_MAX (10 * MINUTE)
#define BYTES_PER_MSEC 500000 /* a shared file system on a bad day */
#define INTERVAL_MIN (5 * SECOND)
#define INTERVAL_MAX HOUR

static msec_t step_time(const struct memory *memory)
{
    return larger(memory->step_time, memory->longest_step);
}

msec_t timing_need(const struct attempt *a)
{
    msec_t need = 0;
    EACH_FOLDER (a, f) {
        const struct memory *memory = &f->memory;
        if (is_active(a, f) && memory->save_count > 0)
            need = larger(need, memory->save_time + memory->save_time / 4 + step_time(memory));
    }
    return need;
}

/* The first guess fades as measurements come. Until the first, all that is on the GPUs may have to
 * be written. */
static msec_t lead_of(const struct folder *f, msec_t limit)
{
    const struct memory *memory = &f->memory;
    msec_t guess = clock_earlier(FIRST_LEAD_MAX, limit / 4);
    if (memory->save_count == 0)
        return larger(guess, f->group.device_bytes / BYTES_PER_MSEC);
    msec_t learned = memory->save_time * 5 / 2 + 2 * step_time(memory) + LEAD_BASE;
    if (memory->save_count >= SAVES_TO_TRUST)
        return learned;
    /* One or two saves say little of how slow the file system can get. */
    msec_t wary = clock_earlier(FIRST_LEAD_MAX, UNTRUSTED_SPREAD * memory->save_time) + LEAD_BASE;
    return larger(larger(learned, wary), guess / memory->save_count);
}

/* Half of an attempt is kept for work, unless a save needs more; a tenth is kept in any case. */
msec_t timing_lead(const struct attempt *a, msec_t limit)
{
    msec_t given = a->plan->settings.lead;
    msec_t lead = 0;
    if (given != TIME_AUTO && given < limit)
        return given;
    EACH_FOLDER (a, f) {
        if (is_active(a, f))
            lead = larger(lead, lead_of(f, limit));
    }
    lead = clock_earlier(lead, larger(limit / 2, timing_need(a) + LEAD_BASE));
    return clock_earlier(lead, limit - limit / 10);
}

static struct limit nearer(struct limit limit, msec_t end, msec_t lead, bool of_step)
{
    limit.ask_at = clock_earlier(limit.ask_at, end - lead);
    if (end < limit.end) {
        limit.end = end;
        limit.last_call = end - clock_earlier(MARGIN, lead / 2);
        limit.of_step = of_step;
    }
    return limit;
}

struct limit timing_nearest_limit(const struct attempt *a)
{
    const struct job_view *job = &a->job.view;
    struct limit limit = { .end = NEVER, .ask_at = NEVER, .last_call = NEVER, .count_at = NEVER };
    if (job->end != NEVER && job->state != JOB_IS_SUSPENDED)
        limit = nearer(limit, job->end, timing_lead(a, job->length), false);
    if (a->agents.limited_steps == 0)
        return limit;
    EACH_WELCOMED (&a->agents, agent) {
        if (agent->step_end <= agent->joined_at)
            continue;
        msec_t lead = timing_lead(a, agent->step_end - agent->joined_at);
        /* A step's own limit counts only if there is a program in it for us to save. */
        if (agent->ranks > 0 || agent->has_handlers)
            limit = nearer(limit, agent->step_end, lead, true);
        else
            limit.count_at = clock_earlier(limit.count_at, agent->step_end - lead);
    }
    return limit;
}

/* Young's interval, less the save as Daly has it, for the nodes' failures and this run's own. */
static msec_t daly_interval(const struct attempt *a, const struct folder *f)
{
    const struct memory *memory = &f->memory;
    double save = (double)memory->save_time;
    msec_t run_time = memory->run_time + a->out.now - f->counted_at;
    double rate = (double)larger(a->plan->nodes, 1) / (double)larger(a->plan->node_mtbf, MINUTE) +
                  (double)memory->losses / (double)larger(run_time, MINUTE);
    msec_t interval = (msec_t)(sqrt(2 * save / rate) - save);
    /* Most losses are not the nodes' doing, so an hour is the most, if it costs under 5%. */
    interval = clock_earlier(interval, larger(INTERVAL_MAX, 20 * memory->save_time));
    return larger(interval, larger(INTERVAL_MIN, memory->save_time));
}

msec_t timing_busy_window(const struct attempt *a, const struct folder *f)
{
    const struct limit *limit = &a->deadline.limit;
    msec_t length = f->memory.busy_time;
    if (length == 0 || limit->end == NEVER)
        return NEVER;
    msec_t need = timing_need(a);
    msec_t latest = need > 0 ? larger(limit->ask_at, limit->last_call - need) : limit->ask_at;
    return latest - length - length / 4;
}

static msec_t next_by_interval(const struct attempt *a, const struct folder *f)
{
    const struct settings *settings = &a->plan->settings;
    msec_t interval = settings->interval;
    bool needs_cost = interval == TIME_AUTO || settings->lead == TIME_AUTO;
    if (interval == TIME_OFF)
        return NEVER;
    /* An early save measures the cost before the first deadline has to guess at it. */
    if (f->memory.save_count == 0 && needs_cost) {
        msec_t early = clock_earlier(FIRST_SAVE_MAX, a->job.view.length / 5);
        interval = interval == TIME_AUTO ? early : clock_earlier(interval, early);
    } else if (interval == TIME_AUTO) {
        interval = daly_interval(a, f);
    }
    return folder_periodic_since(f) + interval;
}

msec_t timing_next_periodic(const struct attempt *a, const struct folder *f)
{
    const struct memory *memory = &f->memory;
    msec_t next = next_by_interval(a, f);
    msec_t window = timing_busy_window(a, f);
    if (window == NEVER || memory->busy_every > 0)
        return next;
    /* Until we can tell when the next stretch will begin, little is left unsaved while it may. */
    msec_t gap = larger(4 * memory->save_time, memory->busy_time / 4);
    return clock_earlier(next, larger(window, folder_periodic_since(f) + gap));
}
