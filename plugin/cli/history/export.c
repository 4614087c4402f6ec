/* A history as JSON. What is unknown is null. */
#include "cli/base/output.h"
#include "cli/history/words.h"
#include "store/changes.h"

static void put_amount(json_object *parent, json_object *bounds, const char *key,
                       struct amount amount)
{
    output_put(parent, key,
               amount.partial && amount.value == 0 ? NULL : output_count(amount.value));
    if (amount.partial && amount.value > 0)
        output_put(bounds, NULL, output_text(key));
}

static json_object *share_json(struct share share)
{
    if (!share.known)
        return NULL;
    json_object *bounds = output_object();
    output_put(bounds, "least", vector_need(json_object_new_double(share.least)));
    output_put(bounds, "most", vector_need(json_object_new_double(share.most)));
    return bounds;
}

static void put_sums(json_object *parent, const struct sums *sums)
{
    json_object *bounds = output_array();
    put_amount(parent, bounds, "waited_ms", sums->queued);
    put_amount(parent, bounds, "ran_ms", sums->ran);
    put_amount(parent, bounds, "saves", sums->saves);
    put_amount(parent, bounds, "save_ms", sums->save_time);
    put_amount(parent, bounds, "lost_ms", sums->lost_time);
    put_amount(parent, bounds, "lost_steps", sums->lost_steps);
    output_put(parent, "at_least", bounds);
    json_object *time = output_put(parent, "spent_ms", output_object());
    for (int kind = 0; kind < KINDS; kind++)
        output_put(time, KIND_NAMES[kind], output_count(sums->time[kind]));
    output_put(parent, "useful", share_json(sums_useful(sums, false)));
    output_put(parent, "useful_with_queue", share_json(sums_useful(sums, true)));
}

static json_object *stretch_json(const struct stretch *stretch)
{
    json_object *json = output_object();
    output_put(json, "stage", output_text(stretch->stage));
    output_put(json, "from", output_count(stretch->from));
    output_put(json, "last", output_count(stretch->last));
    output_put(json, "saved", output_count(stretch->saved));
    return json;
}

static json_object *piece_json(const struct piece *piece)
{
    json_object *json = output_object();
    output_put(json, "kind", output_text(KIND_NAMES[piece->kind]));
    output_put(json, "from_ms", output_count(piece->from));
    output_put(json, "to_ms", output_count(piece->to));
    return json;
}

static void put_line(void *lines, const char *line)
{
    output_put(lines, NULL, output_string(line));
}

static void put_code(json_object *json, const struct attempt *attempt)
{
    const struct event *code = attempt->code;
    output_put(json, "commit", code ? output_text(code->detail) : NULL);
    output_put(json, "uncommitted", code ? json_object_new_boolean(code->uncommitted) : NULL);
    json_object *changed = output_put(json, "changed", output_array());
    for (unsigned change = 1; change <= attempt->changes; change <<= 1) {
        if (attempt->changes & change)
            put_line(changed, changes_list(change).text);
    }
}

static json_object *attempt_json(const struct history *history, const struct attempt *attempt)
{
    static const struct event NO_START = { .name = "", .nodes = "", .node_count = -1, .gpus = -1 };
    const struct event *start = attempt->start ? attempt->start : &NO_START;
    bool over = !attempt->live && !attempt_ended_as(attempt, "unknown");
    json_object *json = output_object();
    output_put(json, "cluster", output_text(attempt->cluster));
    output_put(json, "job", output_count(attempt->job));
    output_put(json, "attempt", output_count(attempt->number));
    output_put(json, "name", output_text(start->name));
    output_put(json, "nodes", output_text(start->nodes));
    output_put(json, "node_count", output_count(start->node_count));
    output_put(json, "gpus", output_count(start->gpus));
    output_put(json, "queued_ms", attempt->queued ? output_count(attempt->queued) : NULL);
    output_put(json, "began_ms", output_count(attempt->began));
    output_put(json, "ended_ms", over ? output_count(attempt->ended) : NULL);
    output_put(json, "ending", output_text(attempt->ending));
    output_put(json, "resumes",
               attempt->resumes ? json_object_new_boolean(attempt->resumes == ANSWER_YES) : NULL);
    output_put(json, "detail", output_text(attempt->detail));
    put_code(json, attempt);
    json_object *steps = output_put(json, "steps", output_array());
    for (size_t i = 0; i < attempt->stretches.count; i++)
        output_put(steps, NULL, stretch_json(&history->stretches.at[attempt->stretches.first + i]));
    put_sums(json, &attempt->sums);
    words_remarks(history, attempt, put_line, output_put(json, "remarks", output_array()));
    return json;
}

json_object *history_json(const struct history *history, bool with_timeline)
{
    json_object *root = output_object();
    output_put(root, "dir", output_text(history->journal.shown_dir));
    json_object *attempts = output_put(root, "attempts", output_array());
    for (size_t i = 0; i < history->attempts.count; i++) {
        const struct attempt *attempt = &history->attempts.at[i];
        json_object *json = output_put(attempts, NULL, attempt_json(history, attempt));
        json_object *timeline = with_timeline ? output_put(json, "timeline", output_array()) : NULL;
        for (size_t j = 0; timeline && j < attempt->timeline.count; j++)
            output_put(timeline, NULL,
                       piece_json(&history->timeline.at[attempt->timeline.first + j]));
    }
    put_sums(output_put(root, "total", output_object()), &history->sums);
    json_object *notes = output_put(root, "notes", output_array());
    for (size_t i = 0; i < history->journal.notes.count; i++)
        put_line(notes, history->journal.notes.at[i]);
    return root;
}
