/* Runs as the job's user. */
#include "coordinator/last_word.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "coordinator/coordinator.h"
#include "coordinator/files/event_log.h"
#include "store/events.h"
#include "util/duration.h"
#include "util/text.h"

/* "[autoresume: attempt 3 ended by timeout at step 120]" */
#define OPENING "[autoresume: attempt "
#define ENDED_BY " ended by "
#define AT_STEP " at step "

static struct {
    int64_t attempt;
    char ending[STATUS_WORD_MAX]; /* empty if there was no note */
    int64_t step;
} note;

/* Leaves the user's own comment, and returns the rest of the note or NULL. */
static char *cut_note(char *comment)
{
    char *found = strstr(comment, OPENING);
    if (!found)
        return NULL;
    found[found > comment && found[-1] == ' ' ? -1 : 0] = '\0';
    return found + strlen(OPENING);
}

void last_word_leave(const struct conclusion *conclusion)
{
    static struct job_record job;
    struct fault ignored; /* there is nowhere to say it */
    if (cluster_load_job(coordinator.plan.job, &job, &ignored) < 0 || !job.comment_is_whole ||
        job.view.state != JOB_IS_RUNNING || job.restarts != coordinator.restarts)
        return;
    cut_note(job.comment);
    if (text_append(job.comment, sizeof job.comment,
                    "%s" OPENING "%" PRIu32 ENDED_BY "%s" AT_STEP "%" PRId64 "]",
                    *job.comment ? " " : "", coordinator.plan.attempt, conclusion->ending,
                    conclusion->step) == 0)
        cluster_set_comment(coordinator.plan.job, job.comment, &ignored);
}

void last_word_take(const struct job_record *job)
{
    struct fault ignored;
    char comment[sizeof job->comment];
    text_copy(comment, sizeof comment, job->comment);
    char *rest = cut_note(comment);
    if (!rest || !job->comment_is_whole || coordinator.plan.taking_over)
        return;
    note.attempt = strtoll(rest, &rest, 10);
    char *step = text_starts_with(rest, ENDED_BY) ? strstr(rest, AT_STEP) : NULL;
    if (!step)
        return;
    *step = '\0';
    note.step = strtoll(step + strlen(AT_STEP), NULL, 10);
    text_copy(note.ending, sizeof note.ending, rest + strlen(ENDED_BY));
    cluster_set_comment(coordinator.plan.job, comment, &ignored);
}

static void tell_of_vanished(void *status)
{
    const struct run_status *last = status;
    const char *state = cluster_recorded_state(coordinator.plan.job, coordinator.cluster.name,
                                               last->where.began / SECOND);
    actions_tell("attempt %" PRId64 " ended without a word, as when its node dies or this folder "
                 "does not answer; it was last heard of %s ago%s%s",
                 last->where.attempt, duration_show(clock_wall() - last->time).text,
                 state ? ", and Slurm has recorded it as " : "", state ? state : "");
}

void last_word_tell(void)
{
    const struct folders *folders = &coordinator.folders;
    struct fault ignored;
    struct run_status *last = coordinator.plan.taking_over ? NULL : malloc(sizeof *last);
    if (*note.ending)
        actions_tell("attempt %" PRId64 " ended by %s, while its folder or its log did not answer",
                     note.attempt, note.ending);
    if (!last || status_read(coordinator.plan.dir, last, &ignored) <= 0 || last->where.job < 0 ||
        last->where.attempt < 0 || !strcmp(last->progress.state, "ended") ||
        event_has_ended(coordinator.plan.dir, last->where.job, last->where.attempt)) {
        free(last);
        return;
    }
    bool is_ours = last->where.job == folders->where.job;
    bool has_note = is_ours && *note.ending && note.attempt == last->where.attempt;
    if (has_note && note.step > last->progress.step)
        last->progress.step = note.step;
    event_log_make_up(folders, last, has_note ? note.ending : NULL);
    if (is_ours && !has_note)
        worker_submit(WORKER_DATABASE, tell_of_vanished, NULL, last);
    else
        free(last);
}
