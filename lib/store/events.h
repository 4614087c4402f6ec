/* Writes DIR/.autoresume/events.jsonl, the run's history. No run's fate rests on it. */
#ifndef STORE_EVENTS_H
#define STORE_EVENTS_H

#include "store/record.h"
#include "store/store.h"

#define EVENTS_FILE "events.jsonl"

/* A record with the keys that all events have, to which the caller may add. A negative `step` and
 * an empty `detail` are left out. */
json_object *event_new(const struct store_job *job, const char *event, int64_t step,
                       const char *detail);

/* A failure loses only the event. */
void event_append(const char *dir, json_object *record);

/* Whether that attempt's `ended` is among the last events. */
bool event_has_ended(const char *dir, int64_t job, int64_t attempt);

/* The same for any event, with that step and detail as event_new takes them. */
bool event_is_recent(const char *dir, int64_t job, int64_t attempt, const char *event, int64_t step,
                     const char *detail);

#endif
