/* Reads the lines of an events.jsonl. Runs as whoever asks, on anybody's file. */
#include "store/event_reader.h"

#include <string.h>

#include "util/text.h"

#define LINE_LIMIT 65536
#define TIME_MAX (INT64_MAX / 1000000) /* so that it fits in nanoseconds too */

static const char *const TYPES[] = {
    [EVENT_START] = "start",     [EVENT_TRAINING] = "training", [EVENT_COMMIT] = "commit",
    [EVENT_SEEN] = "seen",       [EVENT_SIGNAL] = "signal",     [EVENT_ABANDONED] = "abandoned",
    [EVENT_HANG] = "hang",       [EVENT_RERUN] = "rerun",       [EVENT_FINISHED] = "finished",
    [EVENT_REQUEUE] = "requeue", [EVENT_END] = "end",           [EVENT_REFUSED] = "refused",
    [EVENT_ENDED] = "ended",     [EVENT_GPU] = "gpu",           [EVENT_LOADED] = "loaded",
    [EVENT_CODE] = "code",       [EVENT_CHANGED] = "changed",
};

static int64_t number_of(json_object *record, const char *key, int64_t least, int64_t most)
{
    int64_t number = record_number(record, key, -1);
    return number >= least && number <= most ? number : -1;
}

/* Prose is not escaped, so record_text would mistake a '%' in it. */
static const char *text_of(json_object *record, const char *key)
{
    json_object *value = record_member(record, key, json_type_string);
    return value ? json_object_get_string(value) : "";
}

static enum event_type type_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        if (TYPES[i] && strcmp(name, TYPES[i]) == 0)
            return (enum event_type)i;
    }
    return EVENT_OTHER;
}

static bool decode(json_object *record, struct event *event)
{
    const char *type = text_of(record, "event");
    json_object *resumes = record_member(record, "resumes", json_type_boolean);
    *event = (struct event){
        .type = type_of(type),
        .background = record_flag(record, "background"),
        .for_stop = record_flag(record, "for_stop"),
        .uncommitted = record_flag(record, "uncommitted"),
        .time = number_of(record, "time_ms", 1, TIME_MAX),
        .queued = number_of(record, "queued_ms", 1, TIME_MAX),
        .began = number_of(record, "began_ms", 1, TIME_MAX),
        .took = number_of(record, "took_ms", 0, TIME_MAX),
        .job = number_of(record, "job", 0, UINT32_MAX),
        .attempt = number_of(record, "attempt", 0, UINT32_MAX),
        .array_job = number_of(record, "array_job", 0, UINT32_MAX),
        .array_task = number_of(record, "array_task", 0, UINT32_MAX),
        .step = number_of(record, "step", 0, INT64_MAX),
        .node_count = number_of(record, "node_count", 1, UINT32_MAX),
        .gpus = number_of(record, "gpus", 0, UINT32_MAX),
        .cluster = text_of(record, "cluster"),
        .detail = text_of(record, "detail"),
        .ending = text_of(record, "ending"),
        .name = text_of(record, "name"),
        .nodes = text_of(record, "nodes"),
        .stage = text_of(record, "stage"),
    };
    if (resumes)
        event->resumes = json_object_get_boolean(resumes) ? ANSWER_YES : ANSWER_NO;
    bool has_author = event->job >= 0 && event->attempt >= 0;
    return *type && event->time > 0 && has_author;
}

static json_object *parse(const char *line, size_t length)
{
    json_tokener *tokener = length <= LINE_LIMIT && *line == '{' ? json_tokener_new() : NULL;
    if (!tokener)
        return NULL;
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *record = json_tokener_parse_ex(tokener, line, (int)length);
    json_tokener_free(tokener);
    return record;
}

enum record_state event_read(const char *line, size_t length, struct event *event,
                             json_object **record)
{
    size_t blank = strspn(line, " \t\r\n");
    *record = parse(line + blank, length - blank);
    bool whole = decode(*record, event);
    if (record_number(*record, "version", 0) > RECORD_VERSION)
        return RECORD_NEWER;
    return whole ? RECORD_GOOD : RECORD_DAMAGED;
}
