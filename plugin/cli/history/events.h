/* The events of a run's folder and of its stages' folders. Nothing in the files is trusted: numbers
 * are in range, and texts are short, printable UTF-8. */
#ifndef CLI_HISTORY_EVENTS_H
#define CLI_HISTORY_EVENTS_H

#include <limits.h>

#include "cli/base/vector.h"
#include "store/event_reader.h"
#include "util/fault.h"

#define EVENT_TEXT_MAX 4096
#define NO_STEP (-1)
#define ROOT 0 /* the lane of the job's own folder; each stage has another */

struct journal {
    char dir[PATH_MAX];
    const char *shown_dir;
    VECTOR(struct event) events;
    VECTOR(const char *) lanes; /* their stages' names */
    VECTOR(const char *) notes; /* what the reader must know to trust the figures */
    int64_t bytes;
    json_object *texts; /* owns every text, once */
};

/* Reads `journal->dir`. If that is a stage's folder, it becomes the job's. */
int journal_read(struct journal *journal, struct fault *fault);
void journal_free(struct journal *journal);

/* A copy that is safe to show, and lasts as long as the journal. */
const char *journal_text(struct journal *journal, const char *text);

void journal_note(struct journal *journal, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds the events of one open file. `label` names it in notes. Fails only if it cannot be read. */
int events_parse(struct journal *journal, int fd, size_t lane, const char *label);

bool events_share_attempt(const struct event *one, const struct event *other);

#endif
