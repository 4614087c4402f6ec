/* Prints a run as JSON. */
#include "cli/base/output.h"
#include "cli/status/facts.h"
#include "cli/status/show.h"
#include "util/text.h"

static void set_text(json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, *text ? output_string(text) : NULL);
}

static void set_count(json_object *object, const char *key, int64_t count)
{
    json_object_object_add(object, key, count >= 0 ? json_object_new_int64(count) : NULL);
}

static void set_time(json_object *object, const char *key, msec_t time)
{
    bool known = time > 0 && time < INT64_MAX / NANOSECONDS_PER_MSEC;
    set_text(object, key, known ? output_utc(time * NANOSECONDS_PER_MSEC).text : "");
}

static void set_rate(json_object *object, int64_t step_us)
{
    char text[32];
    double value = 1e6 / (double)(step_us ? step_us : 1);
    text_format(text, sizeof text, "%.6g", value);
    json_object_object_add(object, "steps_per_second",
                           step_us ? json_object_new_double_s(value, text) : NULL);
}

json_object *show_json(const struct run *run)
{
    struct facts facts;
    json_object *object = json_object_new_object();
    if (!object)
        return NULL;
    facts_of(run, &facts);
    set_text(object, "job", run->where.label);
    set_text(object, "cluster", run->where.cluster);
    set_text(object, "name", facts.name);
    set_text(object, "dir", run->where.dir);
    set_text(object, "state", run_state_word(run));
    json_object_object_add(object, "needs_attention",
                           json_object_new_boolean(run_needs_attention(run)));
    set_text(object, "remark", facts.remark);
    set_text(object, "go_on", run_go_on(run));
    set_text(object, "slurm_state", run->job ? run->job->state : "");
    set_count(object, "attempt", run->attempt);
    set_time(object, "began", facts.began);
    set_text(object, "nodes", facts.nodes);
    set_count(object, "gpus", facts.gpus);
    set_count(object, "ranks", facts.ranks);
    set_text(object, "way", facts.way);
    set_text(object, "stage", facts.stage);
    set_count(object, "step", facts.step);
    set_rate(object, facts.step_us);
    set_count(object, "idle_seconds", facts.idle < 0 ? -1 : facts.idle / SECOND);
    set_count(object, "checkpoint_step", facts.checkpoint_step);
    set_time(object, "checkpoint_time", facts.checkpoint_time);
    set_time(object, "next_request", facts.next_request);
    set_text(object, "next_reason", facts.next_reason);
    set_time(object, "limit", facts.limit);
    set_time(object, "updated", facts.updated);
    return object;
}
