#include "coordinator/core/rules/steps.h"

#include <string.h>

#include "coordinator/core/moves/notes.h"
#include "coordinator/core/moves/stopping.h"
#include "coordinator/core/queries/resume.h"

#define SAVE_LEAST HOUR
#define GLANCE_MAX (30 * SECOND)

static void take_hang(struct attempt *a, struct folder *f)
{
    bool acting = resume_is_listed(a, REASON_HANG);
    hang_report(&f->hang, &a->out, &f->group, f->index, acting);
    if (!acting)
        return;
    EACH_RANK (&f->group, rank) {
        if (rank->client && rank->unanswered > 2 && strcmp(rank_node(rank), a->plan->node) != 0)
            blame_nodes(&a->blame, rank_node(rank));
    }
    if (f->base->stage.state == STAGE_RUNNING && !a->stop.cause.reason) {
        stage_hang(&f->base->stage, &a->out);
        return;
    }
    stopping_want(a, REASON_HANG);
    stopping_cut(a);
}

/* Ranks can hang in a save as well, in its collectives or in the file system. */
static bool is_in_likely_save(const struct attempt *a, const struct folder *f)
{
    msec_t longest = larger(SAVE_LEAST, HANG_FACTOR * f->memory.save_time);
    return save_is_open(&f->save) && awake_since(&a->out, f->save.began) < longest;
}

static bool is_excused(const struct attempt *a, const struct folder *f)
{
    EACH_RANK (&f->group, rank) {
        if (rank->client && rank->busy && rank->unanswered <= 1)
            return true;
    }
    /* A free-standing srun's coordinator is not suspended with its job. */
    return is_in_likely_save(a, f) || a->job.view.state == JOB_IS_SUSPENDED;
}

void hang_rule(struct attempt *a, struct folder *f)
{
    struct hang *hang = &f->hang;
    msec_t given = a->plan->settings.hang;
    msec_t gap = given == TIME_AUTO ? GLANCE_MAX : clock_earlier(GLANCE_MAX, given / 4);
    bool should_step = f->group.present > 0 && !f->group.recover_by && is_running(a);
    if (!should_step || !is_undecided(a) || !due(&a->out, hang->glanced + gap))
        return;
    /* Training goes on beside a writer that is stuck, so that is no hang; but nothing is saved. */
    if (hang->moved && save_is_open(&f->save) && !is_in_likely_save(a, f))
        save_say_stuck(&f->save, &a->out);
    /* One gap, however long it was: a suspended job makes no steps either. */
    if (hang_count(hang, &a->out, &f->memory, gap, is_excused(a, f)))
        remember(a, f);
    if (!hang->warned && hang->idle >= hang_threshold(hang, given, &f->memory))
        take_hang(a, f);
    hang_glance(hang, &a->out, &f->group, given, &f->memory);
}

void pace_rule(struct attempt *a, struct folder *f)
{
    const struct group *group = &f->group;
    if (group->size == 0)
        return;
    int64_t step = folder_step(f);
    bool is_this_groups = group->ranks[0].step >= 0 || f->saved_at > group->formed_at;
    bool has_rejoined =
        a->plan->taking_over && group->formed_at < a->life.settled_at + REJOIN_PATIENCE;
    if (step > f->pace.step && is_this_groups) {
        if (!f->pace.trained && !has_rejoined)
            record(&a->out, f->index, "training", step, "");
        pace_take_step(&f->pace, &a->out, step);
    }
    if (group->ranks[0].client && !group->recover_by && is_running(a))
        pace_glance_early(&f->pace, &a->out, group);
}
