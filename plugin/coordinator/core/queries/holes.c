#include "coordinator/core/queries/holes.h"

#include "coordinator/core/queries/timing.h"
#include "util/text.h"

#define COST_FACTOR 10 /* a hole is this many times what starting, loading and saving take */
#define UNSEEN_START (5 * MINUTE) /* of a program that shows us no steps */
#define AFTERWORK (30 * MINUTE)   /* for what the script does after the last step */
#define GUESS_SHARE 20            /* neither is more than this part of the job's limit */

bool takes_holes(const struct attempt *a)
{
    return a->plan->fill.terms.choice != TIME_OFF && a->plan->fill.whole > 0;
}

int64_t holes_spared(const struct attempt *a)
{
    msec_t whole = a->plan->fill.whole;
    if (!takes_holes(a) || a->job.view.length >= whole)
        return 0;
    return (whole - larger(a->job.view.length, 1)) * SPARED_PER_ATTEMPT / whole;
}

bool hole_may_be_too_short(const struct attempt *a)
{
    enum reason cause = a->stop.cause.reason;
    return takes_holes(a) && a->job.view.length < a->plan->fill.whole &&
           (cause == REASON_TIMEOUT || cause == REASON_SIGNAL) && !a->root->memory.needs_whole;
}

static msec_t with_margin(msec_t length)
{
    return length + length / 4;
}

static msec_t guess(const struct attempt *a, msec_t most)
{
    return clock_earlier(most, a->plan->fill.whole / GUESS_SHARE);
}

static msec_t time_into_job(const struct attempt *a, msec_t time)
{
    return a->plan->fill.prolog + time - a->out.began;
}

static bool is_only_watched(const struct folder *f)
{
    return f->group.size == 0 && !f->memory.signal_saves && f->visit.unasked_at;
}

/* From Slurm's start to the first work. A load that was not timed is taken for as long as a save.
 */
static msec_t start_cost(const struct attempt *a, const struct folder *f)
{
    const struct visit *visit = &f->visit;
    msec_t load = f->memory.save_time;
    if (visit->trained_at)
        return time_into_job(a, visit->trained_at) + (*f->offer.path ? 0 : load);
    if (is_only_watched(f) && f->memory.period > 0)
        return larger(time_into_job(a, visit->unasked_at) - f->memory.period, a->plan->fill.prolog);
    return a->plan->fill.prolog + guess(a, UNSEEN_START) + load;
}

/* A coordinator that takes over has not seen the start, nor has one whose attempt got nowhere. */
static bool has_seen_costs(const struct attempt *a)
{
    return a->verdict.progressed && !a->plan->taking_over;
}

msec_t holes_start_time(const struct attempt *a)
{
    return takes_holes(a) && has_seen_costs(a) ? start_cost(a, current_folder(a)) : 0;
}

/* One slow start, as with a cold cache, says little about the next. */
static msec_t usual_start(const struct attempt *a, const struct folder *f)
{
    msec_t before = a->root->memory.start_before;
    return clock_earlier(start_cost(a, f), before ? before : NEVER);
}

/* The shortest hole that leaves saved work behind. */
static msec_t shortest_of_use(const struct attempt *a, const struct folder *f)
{
    msec_t start = start_cost(a, f);
    if (is_only_watched(f))
        return with_margin(larger(time_into_job(a, f->visit.unasked_at), start + f->memory.period));
    msec_t before_lead = with_margin(start + f->memory.busy_time);
    msec_t length = before_lead + larger(timing_need(a), a->plan->settings.lead);
    while (length - timing_lead(a, length) < before_lead) /* the lead follows the limit */
        length = before_lead + timing_lead(a, length) + SECOND;
    return length;
}

/* The length doubles while it is had at once, and otherwise tends to twice the wait. */
static msec_t shortest_worth_its_wait(const struct attempt *a)
{
    const struct fill *fill = &a->plan->fill;
    msec_t least = fill->least ? fill->least : fill->whole / 4;
    bool came_at_once = fill->waited < a->job.view.length / 8;
    msec_t length = came_at_once ? 2 * least : least / 2 + fill->waited;
    msec_t most = fill->whole * 2 / 3 / MINUTE * MINUTE;
    return clock_earlier(larger(length, fill->whole / 8), most);
}

static void lengthen(struct hole_choice *choice, msec_t least, const char *why)
{
    if (least <= choice->next.least)
        return;
    choice->next.least = least;
    text_copy(choice->why, sizeof choice->why, why);
}

static void lengthen_for_cost(const struct attempt *a, const struct folder *f,
                              struct hole_choice *out)
{
    char why[sizeof out->why];
    bool is_asked = !is_only_watched(f);
    msec_t cost = usual_start(a, f) + (is_asked ? f->memory.save_time : 0);
    text_format(
        why, sizeof why,
        "starting, loading and saving, reckoned at %s, should take under a tenth of an attempt",
        SHOW(cost));
    lengthen(out, COST_FACTOR * cost + (is_asked ? timing_lead(a, a->plan->fill.whole) : 0), why);
}

static void choose_least(const struct attempt *a, const struct folder *f, struct hole_choice *out)
{
    const struct fill *fill = &a->plan->fill;
    const struct memory *run = &a->root->memory;
    bool learns = fill->terms.choice == TIME_AUTO;
    if (run->needs_whole)
        lengthen(out, fill->whole, "this one's hole held no progress");
    if (folder_is_past_total(f))
        lengthen(out, fill->whole, "what follows the last step cannot be saved half-way");
    if (!learns)
        lengthen(out, fill->terms.choice, "--auto-resume-fill says so");
    else if (!has_seen_costs(a))
        lengthen(out, fill->least ? fill->least : fill_first(fill->terms, 0, fill->whole),
                 "this one has not shown what it needs");
    else
        lengthen_for_cost(a, f, out);
    if (has_seen_costs(a))
        lengthen(out, shortest_of_use(a, f), "a shorter one would hold no checkpoint");
    lengthen(out, with_margin(run->too_short), "a shorter one has held no progress");
    if (learns && fill->ranks_by_age)
        lengthen(out, shortest_worth_its_wait(a),
                 "this cluster ranks jobs by their wait, which each start resets");
    else if (learns && !fill->stretches)
        lengthen(out, fill->whole / 4, "this Slurm would not stretch a shorter one");
    lengthen(out, fill->terms.floor,
             fill->terms.floor == NEVER ? "this job may take none here"
                                        : "the site allows no shorter one");
}

/* NEVER if it is not known. A total is one program's, so it says nothing of further ones. */
static msec_t time_to_finish(const struct attempt *a, const struct folder *f, int64_t steps_left)
{
    int64_t steps_done = f->latest_step - f->visit.trained_step;
    bool is_alone = a->folders.count == 1 && !f->memory.staged && !f->memory.has_runs;
    bool has_pace = has_seen_costs(a) && f->visit.trained_at && f->saved_from > f->visit.trained_at;
    if (!is_alone || !has_pace || steps_done <= 0 || steps_left <= 0 || folder_is_past_total(f))
        return NEVER;
    double work =
        (double)(f->saved_from - f->visit.trained_at) / (double)steps_done * (double)steps_left;
    if (work >= (double)a->plan->fill.whole)
        return NEVER;
    return with_margin(start_cost(a, f) + (msec_t)work) + f->memory.busy_time +
           timing_lead(a, a->plan->fill.whole) + guess(a, AFTERWORK);
}

struct hole_choice holes_choose(const struct attempt *a)
{
    const struct fill *fill = &a->plan->fill;
    const struct folder *f = current_folder(a);
    struct hole_choice out = { .steps_left = f->memory.total - f->latest_step };
    if (!takes_holes(a))
        return out;
    /* No floor keeps a job from asking for a short limit. */
    msec_t need = larger(time_to_finish(a, f, out.steps_left), a->root->memory.too_short * 2);
    msec_t limit = fill_bound((struct fill_terms){ 0 }, need, fill->whole);
    msec_t allowed = a->plan->site_limits.total_time;
    if (allowed > 0 && a->root->memory.job_time + limit >= allowed) /* none could follow it */
        limit = fill->whole;
    choose_least(a, f, &out);
    out.next.least = fill_bound(fill->terms, out.next.least, limit);
    out.next.limit = limit < fill->whole ? limit : 0;
    return out;
}
