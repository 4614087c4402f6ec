/* Prints a run as JSON. */
#include "cli/base/output.h"
#include "cli/status/facts.h"
#include "cli/status/show.h"

static void set_time(json_object *object, const char *key, msec_t time)
{
    bool known = time > 0 && time < INT64_MAX / NANOSECONDS_PER_MSEC;
    output_put(object, key, output_text(known ? output_utc(time).text : ""));
}

static void set_rate(json_object *object, int64_t step_us)
{
    double value = 1e6 / (double)(step_us ? step_us : 1);
    struct cell shown = cell_of("%.6g", value);
    output_put(object, "steps_per_second",
               step_us ? json_object_new_double_s(value, shown.text) : NULL);
}

static void set_length(json_object *object, const char *key, msec_t length)
{
    output_put(object, key, output_count(length < 0 ? -1 : length / SECOND));
}

static void set_prospect(json_object *object, const struct run *run, const struct facts *facts)
{
    struct prospect prospect;
    const struct forecast *forecast = &prospect.forecast;
    prospect_of(run, facts, &prospect);
    output_put(object, "total", output_count(prospect.total ? prospect.total : -1));
    output_put(object, "done", output_count(prospect.done));
    set_length(object, "queued_seconds", prospect.waited);
    set_length(object, "work_left_seconds", forecast->work);
    output_put(object, "attempts_left", output_count(forecast->attempts));
    set_time(object, "finish", forecast->finish);
    output_put(object, "finish_or_later", json_object_new_boolean(forecast->or_later));
    output_put(object, "falls_short", json_object_new_boolean(prospect_falls_short(&prospect)));
}

json_object *show_json(const struct run *run)
{
    struct facts facts;
    json_object *object = output_object();
    facts_of(run, &facts);
    output_put(object, "job", output_text(run->where.label));
    output_put(object, "cluster", output_text(run->where.cluster));
    output_put(object, "name", output_text(facts.name));
    output_put(object, "dir", output_text(run->where.dir));
    output_put(object, "state", output_text(run_state_word(run)));
    output_put(object, "needs_attention", json_object_new_boolean(run_needs_attention(run)));
    output_put(object, "remark", output_text(facts.remark));
    output_put(object, "go_on", output_text(run_go_on(run)));
    output_put(object, "slurm_state", output_text(run->job ? run->job->state : ""));
    output_put(object, "attempt", output_count(run->attempt));
    set_time(object, "began", facts.began);
    output_put(object, "nodes", output_text(facts.nodes));
    output_put(object, "gpus", output_count(facts.gpus));
    output_put(object, "ranks", output_count(facts.ranks));
    output_put(object, "way", output_text(facts.way));
    output_put(object, "stage", output_text(facts.stage));
    output_put(object, "step", output_count(facts.step));
    set_rate(object, facts.step_us);
    set_length(object, "idle_seconds", facts.idle);
    output_put(object, "checkpoint_step", output_count(facts.checkpoint_step));
    set_time(object, "checkpoint_time", facts.checkpoint_time);
    set_time(object, "next_request", facts.next_request);
    output_put(object, "next_reason", output_text(facts.next_reason));
    set_time(object, "limit", facts.limit);
    set_time(object, "updated", facts.updated);
    set_prospect(object, run, &facts);
    return object;
}
