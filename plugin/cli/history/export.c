/* A history as JSON. What is unknown is null. */
#include "cli/base/output.h"
#include "cli/history/words.h"

static json_object *object(void)
{
    return vector_need(json_object_new_object());
}

static json_object *array(void)
{
    return vector_need(json_object_new_array());
}

static json_object *put(json_object *parent, const char *key, json_object *value)
{
    if ((key ? json_object_object_add(parent, key, value) : json_object_array_add(parent, value)) <
        0)
        vector_need(NULL);
    return value;
}

static json_object *number(int64_t value)
{
    return value < 0 ? NULL : vector_need(json_object_new_int64(value));
}

static json_object *text(const char *value)
{
    return *value ? vector_need(json_object_new_string(value)) : NULL;
}

static void put_amount(json_object *parent, json_object *bounds, const char *key,
                       struct amount amount)
{
    put(parent, key, amount.partial && amount.value == 0 ? NULL : number(amount.value));
    if (amount.partial && amount.value > 0)
        put(bounds, NULL, text(key));
}

static json_object *share_json(struct share share)
{
    if (!share.known)
        return NULL;
    json_object *bounds = object();
    put(bounds, "least", vector_need(json_object_new_double(share.least)));
    put(bounds, "most", vector_need(json_object_new_double(share.most)));
    return bounds;
}

static void put_sums(json_object *parent, const struct sums *sums)
{
    json_object *bounds = array();
    put_amount(parent, bounds, "waited_ms", sums->queued);
    put_amount(parent, bounds, "ran_ms", sums->ran);
    put_amount(parent, bounds, "saves", sums->saves);
    put_amount(parent, bounds, "save_ms", sums->save_time);
    put_amount(parent, bounds, "lost_ms", sums->lost_time);
    put_amount(parent, bounds, "lost_steps", sums->lost_steps);
    put(parent, "at_least", bounds);
    json_object *time = put(parent, "spent_ms", object());
    for (int kind = 0; kind < KINDS; kind++)
        put(time, KIND_NAMES[kind], number(sums->time[kind]));
    put(parent, "useful", share_json(sums_useful(sums, false)));
    put(parent, "useful_with_queue", share_json(sums_useful(sums, true)));
}

static json_object *stretch_json(const struct stretch *stretch)
{
    json_object *json = object();
    put(json, "stage", text(stretch->stage));
    put(json, "from", number(stretch->from));
    put(json, "last", number(stretch->last));
    put(json, "saved", number(stretch->saved));
    return json;
}

static json_object *piece_json(const struct piece *piece)
{
    json_object *json = object();
    put(json, "kind", text(KIND_NAMES[piece->kind]));
    put(json, "from_ms", number(piece->from));
    put(json, "to_ms", number(piece->to));
    return json;
}

static void put_line(void *lines, const char *line)
{
    put(lines, NULL, output_string(line));
}

static json_object *attempt_json(const struct history *history, const struct attempt *attempt)
{
    static const struct event NO_START = { .name = "", .nodes = "", .node_count = -1, .gpus = -1 };
    const struct event *start = attempt->start ? attempt->start : &NO_START;
    bool over = !attempt->live && !attempt_ended_as(attempt, "unknown");
    json_object *json = object();
    put(json, "cluster", text(attempt->cluster));
    put(json, "job", number(attempt->job));
    put(json, "attempt", number(attempt->number));
    put(json, "name", text(start->name));
    put(json, "nodes", text(start->nodes));
    put(json, "node_count", number(start->node_count));
    put(json, "gpus", number(start->gpus));
    put(json, "queued_ms", attempt->queued ? number(attempt->queued) : NULL);
    put(json, "began_ms", number(attempt->began));
    put(json, "ended_ms", over ? number(attempt->ended) : NULL);
    put(json, "ending", text(attempt->ending));
    put(json, "resumes",
        attempt->resumes ? json_object_new_boolean(attempt->resumes == ANSWER_YES) : NULL);
    put(json, "detail", text(attempt->detail));
    json_object *steps = put(json, "steps", array());
    for (size_t i = 0; i < attempt->stretches.count; i++)
        put(steps, NULL, stretch_json(&history->stretches.at[attempt->stretches.first + i]));
    put_sums(json, &attempt->sums);
    words_remarks(history, attempt, put_line, put(json, "remarks", array()));
    return json;
}

json_object *history_json(const struct history *history, bool with_timeline)
{
    json_object *root = object();
    put(root, "dir", text(history->journal.shown_dir));
    json_object *attempts = put(root, "attempts", array());
    for (size_t i = 0; i < history->attempts.count; i++) {
        const struct attempt *attempt = &history->attempts.at[i];
        json_object *json = put(attempts, NULL, attempt_json(history, attempt));
        json_object *timeline = with_timeline ? put(json, "timeline", array()) : NULL;
        for (size_t j = 0; timeline && j < attempt->timeline.count; j++)
            put(timeline, NULL, piece_json(&history->timeline.at[attempt->timeline.first + j]));
    }
    put_sums(put(root, "total", object()), &history->sums);
    json_object *notes = put(root, "notes", array());
    for (size_t i = 0; i < history->journal.notes.count; i++)
        put_line(notes, history->journal.notes.at[i]);
    return root;
}
