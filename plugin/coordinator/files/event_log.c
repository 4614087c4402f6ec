/* The events of the run's history, and each attempt's line in the system's log. Runs as the job's
 * user. */
#include "coordinator/files/event_log.h"

#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "store/events.h"
#include "util/text.h"

static void append(const char *dir, json_object *record)
{
    event_append(dir, record);
    json_object_put(record);
}

static void add_whereabouts(json_object *record, const struct whereabouts *where)
{
    if (where->array_job >= 0) {
        record_set_number(record, "array_job", where->array_job);
        record_set_number(record, "array_task", where->array_task);
    }
    record_set_prose(record, "name", where->name);
    record_set_prose(record, "nodes", where->nodes);
    record_set_number(record, "node_count", where->node_count);
    record_set_number(record, "gpus", where->gpus);
    record_set_number(record, "queued_ms", where->queued);
    record_set_number(record, "began_ms", where->began);
}

void event_log_record(const struct folders *folders, const char *dir, const char *event,
                      int64_t step, const char *detail)
{
    json_object *record = event_new(&folders->job, event, step, detail);
    if (!strcmp(event, "start") || !strcmp(event, "refused"))
        add_whereabouts(record, &folders->where);
    append(dir, record);
}

void event_log_commit(const struct folders *folders, const char *dir, const struct commit *commit,
                      msec_t length, int64_t bytes)
{
    json_object *record = event_new(&folders->job, "commit", commit->step, "");
    record_set_number(record, "began_ms", clock_wall() - length);
    record_set_number(record, "took_ms", length);
    record_set_flag(record, "background", commit->background);
    record_set_flag(record, "for_stop", commit->for_stop);
    record_set_number(record, "bytes", bytes);
    record_set_prose(record, "reason", commit->reason);
    append(dir, record);
}

static json_object *ending_of(const struct whereabouts *where, const struct conclusion *conclusion,
                              const char *detail)
{
    struct store_job job = { .id = (uint32_t)where->job, .attempt = (uint32_t)where->attempt };
    text_copy(job.cluster, sizeof job.cluster, where->cluster);
    json_object *record = event_new(&job, "ended", conclusion->step, detail);
    record_set_prose(record, "ending", conclusion->ending);
    record_set_flag(record, "resumes", conclusion->resumes);
    if (*conclusion->stage)
        record_set_prose(record, "stage", conclusion->stage);
    if (conclusion->saved_step >= 0)
        record_set_number(record, "saved_step", conclusion->saved_step);
    return record;
}

/* JSON escapes line ends, so nothing that a user has named can forge a second line. */
static void send_to_syslog(const struct folders *folders, json_object *record,
                           const struct whereabouts *where)
{
    add_whereabouts(record, where);
    record_set_number(record, "uid", getuid());
    record_set_prose(record, "dir", folders->plan->dir);
    const char *line = folders->plan->syslog && !folders->plan->local ? record_line(record) : NULL;
    if (line) {
        openlog("autoresume", LOG_PID, LOG_USER);
        syslog(LOG_INFO, "%s", line);
    }
    json_object_put(record);
}

void event_log_conclude(const struct folders *folders, const struct conclusion *conclusion,
                        const char *detail)
{
    append(folders->plan->dir, ending_of(&folders->where, conclusion, detail));
}

void event_log_syslog(const struct folders *folders, const struct conclusion *conclusion,
                      const char *detail)
{
    send_to_syslog(folders, ending_of(&folders->where, conclusion, detail), &folders->where);
}

void event_log_make_up(const struct folders *folders, const struct run_status *last,
                       const char *ending)
{
    const struct whereabouts *now = &folders->where;
    struct conclusion conclusion = { .resumes = last->where.job == now->job &&
                                                last->where.attempt < now->attempt,
                                     .step = last->progress.step,
                                     .saved_step = last->progress.checkpoint_step };
    text_copy(conclusion.ending, sizeof conclusion.ending, ending ? ending : "vanished");
    text_copy(conclusion.stage, sizeof conclusion.stage, last->progress.stage);
    json_object *record = ending_of(&last->where, &conclusion, "");
    /* The job was last requeued as the attempt before this one ended, which may be a later one. */
    bool ended_at_requeue = ending && last->where.attempt + 1 == now->attempt;
    record_set_number(record, "time_ms",
                      ended_at_requeue && now->queued > last->time ? now->queued : last->time);
    event_append(folders->plan->dir, record);
    if (ending) /* it has told syslog itself */
        json_object_put(record);
    else
        send_to_syslog(folders, record, &last->where);
}
