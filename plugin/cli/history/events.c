/* Turns the lines of one events.jsonl into events. Runs as whoever asks, on anybody's file. */
#include "cli/history/events.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/output.h"
#include "store/record.h"
#include "util/text.h"

#define LINE_LIMIT 65536
#define TIME_MAX (INT64_MAX / NANOSECONDS_PER_MSEC)
#define CLOCK_SLACK SECOND

static const char *const TYPES[] = {
    [EVENT_START] = "start",     [EVENT_TRAINING] = "training", [EVENT_COMMIT] = "commit",
    [EVENT_SEEN] = "seen",       [EVENT_SIGNAL] = "signal",     [EVENT_ABANDONED] = "abandoned",
    [EVENT_HANG] = "hang",       [EVENT_RERUN] = "rerun",       [EVENT_FINISHED] = "finished",
    [EVENT_REQUEUE] = "requeue", [EVENT_END] = "end",           [EVENT_REFUSED] = "refused",
    [EVENT_ENDED] = "ended",     [EVENT_GPU] = "gpu",
};

struct reader {
    struct journal *journal;
    json_tokener *tokener;
    size_t lane;
    struct event last; /* with a time of 0 until there is one */
    int64_t line;
    int64_t damaged;
    int64_t first_damaged;
    int64_t newer;
    bool clock_went_back;
};

static int64_t number_of(json_object *record, const char *key, int64_t least, int64_t most)
{
    int64_t number = record_number(record, key, -1);
    return number >= least && number <= most ? number : -1;
}

static json_object *member_of(json_object *record, const char *key, json_type type)
{
    json_object *value = json_object_object_get(record, key);
    return json_object_is_type(value, type) ? value : NULL;
}

static const char *text_of(struct reader *reader, json_object *record, const char *key)
{
    json_object *value = member_of(record, key, json_type_string);
    return value ? journal_text(reader->journal, json_object_get_string(value)) : "";
}

static enum event_type type_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        if (TYPES[i] && strcmp(name, TYPES[i]) == 0)
            return (enum event_type)i;
    }
    return EVENT_OTHER;
}

static bool decode(struct reader *reader, json_object *record, struct event *event)
{
    const char *type = text_of(reader, record, "event");
    json_object *resumes = member_of(record, "resumes", json_type_boolean);
    *event = (struct event){
        .type = type_of(type),
        .background = record_flag(record, "background"),
        .for_stop = record_flag(record, "for_stop"),
        .lane = reader->lane,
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
        .cluster = text_of(reader, record, "cluster"),
        .detail = text_of(reader, record, "detail"),
        .ending = text_of(reader, record, "ending"),
        .name = text_of(reader, record, "name"),
        .nodes = text_of(reader, record, "nodes"),
        .stage = text_of(reader, record, "stage"),
    };
    if (resumes)
        event->resumes = json_object_get_boolean(resumes) ? ANSWER_YES : ANSWER_NO;
    return *type && event->time > 0 && event->job >= 0 && event->attempt >= 0;
}

bool events_share_attempt(const struct event *one, const struct event *other)
{
    return one->job == other->job && one->attempt == other->attempt &&
           strcmp(one->cluster, other->cluster) == 0;
}

static void add(struct reader *reader, struct event event)
{
    struct journal *journal = reader->journal;
    /* Within an attempt, the order of the lines outranks the clock. An ending may be backdated. */
    if (reader->last.time > event.time && events_share_attempt(&reader->last, &event)) {
        reader->clock_went_back |=
            event.type != EVENT_ENDED && reader->last.time - event.time > CLOCK_SLACK;
        event.time = reader->last.time;
    }
    event.order = journal->events.count;
    reader->last = event;
    VECTOR_ADD(journal->events, event);
}

/* What is missing is taken to be of the attempt that wrote the line before. */
static void mark_gap(struct reader *reader)
{
    struct event gap = reader->last;
    if (gap.time == 0 || gap.type == EVENT_DAMAGE || gap.type == EVENT_ENDED)
        return;
    gap.type = EVENT_DAMAGE;
    add(reader, gap);
}

static void mark_damage(struct reader *reader)
{
    if (reader->damaged++ == 0)
        reader->first_damaged = reader->line;
    mark_gap(reader);
}

static json_object *parse(struct reader *reader, const char *line, size_t length)
{
    if (length > LINE_LIMIT || *line != '{')
        return NULL;
    json_tokener_reset(reader->tokener);
    return json_tokener_parse_ex(reader->tokener, line, (int)length);
}

static void take_line(struct reader *reader, const char *line, size_t length)
{
    /* A node that dies can leave zeros where its last lines were to go; the next follows them. */
    const char *zero = memrchr(line, '\0', length);
    if (zero) {
        mark_damage(reader);
        length -= (size_t)(zero + 1 - line);
        line = zero + 1;
    }
    size_t blank = strspn(line, " \t\r\n");
    if (blank == length)
        return;
    json_object *record = parse(reader, line + blank, length - blank);
    struct event event;
    if (record_number(record, "version", 0) > RECORD_VERSION) {
        reader->newer++;
        mark_gap(reader);
    } else if (record && decode(reader, record, &event)) {
        add(reader, event);
    } else if (!zero) {
        mark_damage(reader);
    }
    json_object_put(record);
}

static void report(const struct reader *reader, const char *label)
{
    if (reader->damaged > 0)
        journal_note(reader->journal,
                     "skipped %" PRId64 " damaged line%s in %s, from line %" PRId64
                     "; whatever was recorded there is missing here",
                     reader->damaged, text_plural(reader->damaged), label, reader->first_damaged);
    if (reader->newer > 0)
        journal_note(reader->journal,
                     "skipped %" PRId64 " line%s in %s that a later release wrote; use that "
                     "release's autoresume to see all",
                     reader->newer, text_plural(reader->newer), label);
    if (reader->clock_went_back)
        journal_note(reader->journal,
                     "the clock was set back during an attempt in %s, so some times are too short",
                     label);
}

int events_parse(struct journal *journal, int fd, size_t lane, const char *label)
{
    FILE *file = vector_need(fdopen(fd, "r"));
    struct reader reader = { journal, vector_need(json_tokener_new()), .lane = lane };
    json_tokener_set_flags(reader.tokener, JSON_TOKENER_STRICT);
    char *line = NULL;
    size_t room = 0;
    for (ssize_t length; (length = getline(&line, &room, file)) > 0;) {
        reader.line++;
        take_line(&reader, line, (size_t)length);
    }
    int error = errno;
    int result = feof(file) ? 0 : -1;
    report(&reader, label);
    free(line);
    json_tokener_free(reader.tokener);
    fclose(file);
    errno = error;
    return result;
}
