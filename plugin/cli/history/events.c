/* Turns the lines of one events.jsonl into events. Runs as whoever asks, on anybody's file. */
#include "cli/history/events.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define CLOCK_SLACK SECOND

struct reader {
    struct journal *journal;
    size_t lane;
    struct event last; /* with a time of 0 until there is one */
    int64_t line;
    int64_t damaged;
    int64_t first_damaged;
    int64_t newer;
    bool clock_went_back;
};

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

static struct event adopt(const struct reader *reader, struct event event)
{
    const char **texts[] = { &event.cluster, &event.detail, &event.ending,
                             &event.name,    &event.nodes,  &event.stage };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = **texts[i] ? journal_text(reader->journal, *texts[i]) : "";
    event.lane = reader->lane;
    return event;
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
    if (strspn(line, " \t\r\n") == length)
        return;
    json_object *record;
    struct event event;
    enum record_state state = event_read(line, length, &event, &record);
    if (state == RECORD_NEWER) {
        reader->newer++;
        mark_gap(reader);
    } else if (state == RECORD_GOOD) {
        add(reader, adopt(reader, event));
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
    struct reader reader = { journal, .lane = lane, .last.cluster = "" };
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
    fclose(file);
    errno = error;
    return result;
}
