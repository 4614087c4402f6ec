/* Follows the rehearsal's events.jsonl, and tells the user what happens. Runs as the user. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/check/check.h"
#include "store/base/names.h"
#include "store/event_reader.h"
#include "util/text.h"

static void take_start(struct start *start, const struct event *event)
{
    start->began = event->time;
    start->offered_step = event->step;
    text_copy(start->offer, sizeof start->offer, event->detail);
    if (event->attempt > 0)
        say("started it again, and offered it %s", *start->offer ? start->offer : "nothing");
}

static void take_save(struct start *start, const struct event *event)
{
    if (event->type == EVENT_COMMIT) {
        start->committed = true;
        start->save_time = event->took;
        say("it has saved step %lld", (long long)event->step);
    } else if (!start->saved || event->step != start->saved_step || !start->signalled) {
        say("it has saved %s", event->detail);
    }
    start->period = start->saved ? event->time - start->saved : 0;
    start->saved = event->time;
    start->saved_step = event->step;
}

/* These are of no use to the history, so its reader has no type for them. */
static void take_other(struct facts *facts, struct start *start, const char *name,
                       const char *detail)
{
    if (!strcmp(name, "unloaded"))
        start->unloaded = true;
    else if (!strcmp(name, "elsewhere"))
        text_copy(facts->elsewhere, sizeof facts->elsewhere, detail);
    else if (!strcmp(name, "timer"))
        text_copy(facts->until, sizeof facts->until, detail);
    else if (!strcmp(name, "harmed"))
        text_copy(facts->harm, sizeof facts->harm, detail);
    else if (!strcmp(name, "recipe"))
        text_copy(facts->recipe, sizeof facts->recipe, detail);
}

static void take(struct facts *facts, const struct event *event, json_object *record)
{
    struct start *start = &facts->starts[event->attempt > 0];
    facts->job = event->job;
    switch (event->type) {
    case EVENT_START:
        take_start(start, event);
        break;
    case EVENT_TRAINING:
        start->trained = event->time;
        start->first_step = event->step;
        say("it trains, at step %lld", (long long)event->step);
        break;
    case EVENT_COMMIT:
    case EVENT_SEEN:
        take_save(start, event);
        break;
    case EVENT_SIGNAL:
        start->signalled = event->time;
        say("sent the checkpoint signal to %s", event->detail);
        break;
    case EVENT_LOADED:
        start->loaded = event->time;
        say("it has read %s", event->detail);
        break;
    case EVENT_REQUEUE:
        start->requeued = event->time;
        if (start->signalled && start->saved >= start->signalled)
            start->save_time = event->time - start->signalled;
        break;
    case EVENT_ENDED:
        text_copy(start->ending, sizeof start->ending, event->ending);
        if (*event->detail)
            text_copy(start->why, sizeof start->why, event->detail);
        break;
    default:
        take_other(facts, start, json_object_get_string(json_object_object_get(record, "event")),
                   event->detail);
    }
}

void events_follow(const char *dir, off_t *offset, struct facts *facts)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s/" NAME_OWN "/events.jsonl", dir);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *line = NULL;
    size_t room = 0;
    ssize_t length;
    bool is_placed = fseeko(file, *offset, SEEK_SET) == 0;
    while (is_placed && (length = getline(&line, &room, file)) > 0 && line[length - 1] == '\n') {
        struct event event;
        json_object *record;
        *offset += length;
        if (event_read(line, (size_t)length, &event, &record) == RECORD_GOOD)
            take(facts, &event, record);
        json_object_put(record);
    }
    free(line);
    fclose(file);
}
