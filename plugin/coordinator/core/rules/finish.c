#include "coordinator/core/rules/finish.h"

#include <inttypes.h>
#include <stdlib.h>

#include "coordinator/core/queries/describe.h"
#include "coordinator/core/rules/requests.h"
#include "protocol/constants.h"

#define LAST_WORD (2 * SECOND) /* before Slurm's SIGKILL */
#define TRASH_PATIENCE (5 * MINUTE)

void record_conclusion(struct attempt *a, int code)
{
    if (a->status.state == STATUS_FINAL)
        return;
    status_end(&a->status);
    struct conclusion conclusion = describe_conclusion(a, code == EXIT_SUCCESS);
    struct exit_text crash = exit_show(a->life.crash_status);
    const char *why = conclusion.resumes ? "" : a->verdict.why;
    const char *detail = !*why && a->life.crash_status ? crash.text : why;
    emit(&a->out, (struct action){ ACTION_CONCLUDE, .conclude = { &conclusion, detail } });
    if (!folder_is_open(a->root)) /* it may be another job's */
        return;
    struct progress progress = describe_end(a, &conclusion, why);
    /* The answers first: whoever sees the attempt ended takes a missing one to be lost. */
    answer_requests_at_end(a, &conclusion, why);
    emit(&a->out, (struct action){ ACTION_WRITE_STATUS, .progress = &progress });
}

void status_rule(struct attempt *a)
{
    if (job_is_ending(&a->job) && due(&a->out, a->job.kill_at - LAST_WORD))
        record_conclusion(a, FINISH_AS_SCRIPT);
    if (a->status.state != STATUS_IDLE)
        return;
    /* Of stages that run side by side, a healthy one must not hide one that hangs. */
    const struct folder *hung = hung_folder(a);
    struct progress progress = describe_progress(a, hung ? hung : current_folder(a));
    status_offer(&a->status, &a->out, &progress);
}

msec_t spare_time(const struct attempt *a)
{
    return hard_end(a) == NEVER ? NEVER : (hard_end(a) - a->out.now) / 2;
}

void finish_attempt(struct attempt *a, int code)
{
    const struct plan *plan = a->plan;
    bool resumes = a->verdict.state == VERDICT_RESUME;
    struct fields room;
    struct message word = { .type = MSG_FINISH,
                            .a = code,
                            .b = plan->below_script && code == EXIT_UNFINISHED };
    if (resumes && plan->resume_by == RESUME_BY_RERUN)
        message_add(&word, &room, "%" PRIu32 ":%" PRIu32 ":%" PRIu32, plan->attempt + 1,
                    plan->first_job, plan->job);
    if (code != FINISH_QUIETLY) {
        EACH_WELCOMED (&a->agents, agent) {
            if (!agent->lead)
                agent_send(agent, &a->out, (struct message){ .type = MSG_OVER });
        }
        record_conclusion(a, code);
    }
    /* With no further attempt to empty the trash, it is worth waiting for. */
    bool is_last = !resumes && !job_is_ending(&a->job);
    msec_t left = a->deadline.limit.end - a->out.now;
    emit(&a->out,
         (struct action){
             ACTION_FINISH,
             .finish = { .word = code == FINISH_QUIETLY ? NULL : &word,
                         .trash_patience = is_last ? clock_earlier(TRASH_PATIENCE, left / 2) : 0,
                         .digests_patience = spare_time(a) } });
    life_enter(&a->life, &a->out, LIFE_OVER);
}
