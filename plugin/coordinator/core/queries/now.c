#include "coordinator/core/queries/now.h"

bool is_running(const struct attempt *a)
{
    return a->life.state == LIFE_RUNNING && a->stop.state == STOP_IDLE;
}

bool is_stopping(const struct attempt *a)
{
    return a->life.state == LIFE_RUNNING && a->stop.state != STOP_IDLE;
}

bool may_still_save(const struct attempt *a)
{
    bool too_late = a->stop.state == STOP_CUTTING || a->stop.state == STOP_LOOKING;
    return a->life.state == LIFE_RUNNING && !too_late;
}

bool ranks_may_save(const struct attempt *a)
{
    bool way_is_theirs = is_running(a) || (a->stop.way.by_vote && may_still_save(a));
    return way_is_theirs && !is_left_alone(a);
}

bool ranks_are_asked(const struct attempt *a)
{
    return a->stop.state == STOP_ASKING && a->stop.way.by_vote;
}

bool is_undecided(const struct attempt *a)
{
    return a->verdict.state == VERDICT_NONE;
}

bool is_left_alone(const struct attempt *a)
{
    return a->verdict.state == VERDICT_LEAVE;
}

bool lead_runs_script(const struct attempt *a)
{
    return a->plan->resume_by == RESUME_BY_REQUEUE && !a->plan->below_script;
}

bool has_faulty_nodes(const struct attempt *a)
{
    return *a->blame.faulty;
}

msec_t hard_end(const struct attempt *a)
{
    return job_is_ending(&a->job) ? a->job.kill_at : a->deadline.limit.end;
}

msec_t ending_since(const struct attempt *a)
{
    return a->job.kill_at - a->plan->kill_wait;
}

bool has_ranks(const struct attempt *a)
{
    EACH_FOLDER (a, f) {
        if (f->group.present > 0)
            return true;
    }
    return false;
}

bool is_committing(const struct attempt *a)
{
    EACH_FOLDER (a, f) {
        if (save_is_being_committed(&f->save))
            return true;
    }
    return false;
}

bool is_writing(const struct attempt *a)
{
    EACH_FOLDER (a, f) {
        if (f->watch.writing && f->group.size == 0 && is_active(a, f))
            return true;
    }
    return false;
}

bool has_work_saved(const struct attempt *a)
{
    /* One that takes over has not seen the stages that are done, nor one whose script is slow. */
    bool may_miss_stages = a->plan->taking_over || a->folders.count == 1;
    bool saved = a->root->memory.staged && may_miss_stages;
    EACH_FOLDER (a, f) {
        saved |= *f->offer.path || f->visit.saved;
        saved |= f->memory.succeeded || f->memory.has_runs;
    }
    return saved;
}

bool is_active(const struct attempt *a, const struct folder *f)
{
    if (f->visit.left_behind)
        return false;
    if (f->base != a->root)
        return f->base->stage.state != STAGE_IDLE;
    EACH_FOLDER (a, other) {
        if (other->stage.state != STAGE_IDLE)
            return f->group.present > 0;
    }
    return true;
}

bool is_only_active(const struct attempt *a, const struct folder *f)
{
    EACH_FOLDER (a, other) {
        if (other != f && is_active(a, other))
            return false;
    }
    return true;
}

const struct folder *current_folder(const struct attempt *a)
{
    const struct folder *current = a->root;
    EACH_FOLDER (a, f) {
        if (f->group.present > 0)
            return f;
        /* Between stages, and after the last, it is the one that ran last. */
        bool was_skipped = f->memory.succeeded && !f->stage.progressed;
        bool ran_later = current->stage.state == STAGE_IDLE && !was_skipped;
        bool is_in_use = folder_is_open(f) && !f->visit.left_behind;
        if (is_in_use && (f->stage.state != STAGE_IDLE || ran_later))
            current = f;
    }
    return current;
}

const struct folder *hung_folder(const struct attempt *a)
{
    EACH_FOLDER (a, f) {
        msec_t threshold = hang_threshold(&f->hang, a->plan->settings.hang, &f->memory);
        if (f->group.present > 0 && !f->hang.moved && f->hang.idle >= threshold)
            return f;
    }
    return NULL;
}

bool needs_look(const struct attempt *a, const struct folder *f, msec_t since)
{
    return folder_is_open(f) && is_active(a, f) && f->watch.looked_at <= since;
}

bool looks_are_fresh(const struct attempt *a, msec_t since)
{
    EACH_FOLDER (a, f) {
        if (f->state == FOLDER_OPENING || needs_look(a, f, since)) /* an opening is a look too */
            return false;
    }
    return true;
}

bool signal_does_harm(const struct attempt *a)
{
    EACH_FOLDER (a, f) {
        if (f->memory.signal_harms && is_active(a, f))
            return true;
    }
    return false;
}

bool signal_is_used(const struct attempt *a)
{
    return a->plan->settings.signal.number && !signal_does_harm(a);
}

int64_t handler_count(const struct attempt *a, msec_t since)
{
    if (!signal_is_used(a))
        return 0;
    return a->handlers.for_stop.at >= since ? a->handlers.for_stop.count : -1;
}

bool has_request(const struct attempt *a, enum request_verb verb)
{
    return requests_last_taken(&a->requests, verb) != 0;
}

bool requests_want_stop(const struct attempt *a)
{
    return has_request(a, REQUEST_REQUEUE) || a->root->memory.stop_given;
}

bool requests_own_stop(const struct attempt *a)
{
    const struct cause *cause = &a->stop.cause;
    return cause->reason == REASON_SIGNAL && !cause->guessed && requests_want_stop(a);
}
