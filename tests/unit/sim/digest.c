/* Hashes what the coordinator does, and when. It goes field by field, so that the same decisions
 * give the same digest whatever the layout of the structs. */
#include <string.h>

#include "sim/world.h"

#define NUMBERS(...)                                                                               \
    add_numbers((const int64_t[]){ __VA_ARGS__ }, COUNT_OF(((int64_t[]){ __VA_ARGS__ })))

static uint64_t digest;

uint64_t history_take_digest(void)
{
    uint64_t taken = digest;
    digest = 0;
    return taken;
}

static void add_numbers(const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        digest = (digest ^ (uint64_t)numbers[i]) * 0x9e3779b97f4a7c15U + 1;
        digest ^= digest >> 32;
    }
}

static void add_text(const char *text)
{
    NUMBERS(text_hash(text, strlen(text)));
}

static void add_message(const struct message *m)
{
    NUMBERS(m->type, m->slot, m->id, m->step, m->a, m->b, text_hash(m->text, m->length));
}

static void add_memory(const struct memory *m)
{
    NUMBERS(m->period, m->save_time, m->save_count, m->step_time, m->busy_time, m->busy_step,
            m->busy_every, m->run_time, m->losses, m->save_bytes, m->longest_step, m->staged,
            m->succeeded, m->command, m->revision, m->built_on, m->completions, m->renew,
            m->claim.path, m->program, m->saver, m->unfinished, m->has_alike, m->has_runs,
            m->started, m->attached, m->at_risk, m->finished, m->known_step, m->load_crashes,
            m->reject, m->fell_back, m->gpu_faults, m->job_time, m->progressed, m->judged,
            m->stop_given, m->stop_done, m->signal_saves, m->signal_harms, m->has_had);
    add_text(m->first_out);
    add_text(m->refused);
}

static void add_progress(const struct progress *p)
{
    const char *const texts[] = { p->state,   p->way,    p->stage, p->next_reason,
                                  p->outcome, p->ending, p->go_on };
    NUMBERS(p->ranks, p->step, p->advanced, p->patience, p->step_us, p->checkpoint_step,
            p->checkpoint_time, p->next_request, p->limit);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        add_text(texts[i]);
}

static void add_conclusion(const struct conclusion *c)
{
    NUMBERS(c->resumes, c->step, c->saved_step);
    add_text(c->ending);
    add_text(c->stage);
}

void digest_action(const struct action *action)
{
    const struct commit *commit = &action->commit;
    NUMBERS(now, action->type, action->folder);
    switch (action->type) {
    case ACTION_SEND:
        NUMBERS(action->send.agent);
        add_message(action->send.message);
        break;
    case ACTION_SAY:
        add_text(action->line);
        break;
    case ACTION_CHECK_NODES:
        add_text(action->nodes.suspects);
        break;
    case ACTION_OPEN:
        add_text(action->name);
        break;
    case ACTION_REQUEUE:
        NUMBERS(action->requeue.digests_patience);
        add_text(action->requeue.exclude);
        break;
    case ACTION_CHECK_GPUS:
        NUMBERS(action->gpus.patience);
        add_text(action->gpus.skip);
        break;
    case ACTION_BEGIN:
    case ACTION_DISCARD:
        NUMBERS(action->save);
        break;
    case ACTION_COMMIT:
        NUMBERS(commit->save, commit->step, commit->ranks, commit->keep, commit->background,
                commit->for_stop, commit->took);
        add_text(commit->reason);
        break;
    case ACTION_LOOK:
        NUMBERS(action->depth);
        break;
    case ACTION_REMEMBER:
        NUMBERS(action->remember.stalls);
        add_memory(action->remember.memory);
        break;
    case ACTION_RECORD:
        NUMBERS(action->record.step);
        add_text(action->record.event);
        add_text(action->record.detail);
        break;
    case ACTION_WRITE_STATUS:
        add_progress(action->progress);
        break;
    case ACTION_ANSWER:
        NUMBERS(action->answer->state, action->answer->step);
        add_text(action->answer->id);
        add_text(action->answer->detail);
        break;
    case ACTION_CONCLUDE:
        add_conclusion(action->conclude.conclusion);
        add_text(action->conclude.detail);
        break;
    case ACTION_FINISH:
        NUMBERS(action->finish.trash_patience, action->finish.digests_patience);
        add_message(action->finish.word ? action->finish.word : &(struct message){ 0 });
        break;
    default:
        break;
    }
}
