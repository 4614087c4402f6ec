/* The store refuses an old attempt's commit, but nothing refuses another program's save: that would
 * wait for the network, and then land on the files of a later attempt. So such a program is killed
 * as its save falls due. If it was the servers that were away, this costs the work since its last.
 */
#include "coordinator/core/rules/cut_off.h"

#include "coordinator/core/moves/stopping.h"
#include "coordinator/core/queries/resume.h"

static bool may_be_replaced(struct attempt *a)
{
    msec_t timeout = a->plan->node_timeout;
    bool is_unanswered = a->job.complained && a->status.state == STATUS_WRITING;
    return timeout > 0 && a->plan->resume_by == RESUME_BY_REQUEUE && is_unanswered &&
           due(&a->out, larger(a->job.seen_at, a->status.written_at) + timeout);
}

static bool save_is_due(struct attempt *a, const struct folder *f)
{
    msec_t period = f->memory.period;
    msec_t last = larger(f->watch.seen_at, f->visit.started_at);
    return (f->watch.seen_at || period > 0) && due(&a->out, last + period - period / 10);
}

void cut_off_rule(struct attempt *a, const struct folder *f)
{
    bool is_ours_to_stop = is_running(a) && is_undecided(a) && !job_is_ending(&a->job);
    if (!is_ours_to_stop || !is_active(a, f) || f->group.size > 0 || !may_be_replaced(a) ||
        !save_is_due(a, f) || resume_obstacle(a, REASON_REQUEUE))
        return;
    tell(&a->out,
         "neither Slurm nor the folder has answered for %s, so the job may be running elsewhere; "
         "killing the program before it saves over that",
         SHOW(a->plan->node_timeout));
    verdict_distrust_program(&a->verdict);
    stopping_set_cause(a, REASON_REQUEUE, false);
    stopping_cut(a);
}
