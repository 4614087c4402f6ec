/* Reads the end of a folder's events.jsonl. Never runs as root for another user's folder. */
#include "store/last_events.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/base/names.h"
#include "store/event_reader.h"
#include "store/events.h"
#include "util/files.h"
#include "util/fresh.h"
#include "util/text.h"

#define TAIL_SIZE (64 << 10)

size_t last_events_tail(const char *dir, char *text, size_t size)
{
    char path[PATH_MAX];
    struct stat status;
    if (files_join(path, dir, NAME_OWN "/" EVENTS_FILE) < 0)
        return 0;
    fresh_path(path);
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    ssize_t got = 0;
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        got =
            pread(fd, text, size, status.st_size > (off_t)size ? status.st_size - (off_t)size : 0);
    files_close(fd);
    return got > 0 ? (size_t)got : 0;
}

/* Events come newest first. Returns whether it is the attempt's start. */
static bool take(const struct event *event, struct last_events *last)
{
    struct stat offered;
    bool start = event->type == EVENT_START;
    bool ending =
        event->type == EVENT_END || event->type == EVENT_REFUSED || event->type == EVENT_REQUEUE;
    msec_t saved = event_is_checkpoint(event) ? event->time : 0;
    if (start && !last->checkpoint_time && stat(event->detail, &offered) == 0)
        saved = clock_earlier(offered.st_mtime, UINT32_MAX) * SECOND;
    if (saved > 0 && !last->checkpoint_time) {
        last->checkpoint_time = saved;
        last->checkpoint_step = event->step;
    }
    if (event->attempt != last->attempt)
        return start;
    if (ending && !last->ended && !last->requeued) {
        last->requeued = event->type == EVENT_REQUEUE;
        last->ended = !last->requeued;
        text_copy(last->ending, sizeof last->ending, event->detail);
    }
    if (start)
        last->began = event->time;
    return start;
}

void last_events_read(const char *dir, int64_t job, struct last_events *last)
{
    static char text[TAIL_SIZE + 1];
    *last = (struct last_events){ .job = -1, .attempt = -1, .checkpoint_step = -1 };
    size_t size = last_events_tail(dir, text, TAIL_SIZE);
    for (bool done = false; size > 0 && !done;) {
        text[size] = '\0';
        const char *before = memrchr(text, '\n', size);
        const char *line = before ? before + 1 : text;
        json_object *record;
        struct event event;
        bool good =
            event_read(line, strlen(line), &event, &record) != RECORD_DAMAGED && event.time > 0;
        bool wanted = job < 0 || event.job == job;
        if (good && wanted && last->job < 0) {
            last->job = event.job;
            last->attempt = event.attempt;
            last->time = event.time;
            text_copy(last->cluster, sizeof last->cluster, event.cluster);
        }
        if (good && event.job == last->job)
            done = take(&event, last);
        json_object_put(record);
        size = before ? (size_t)(before - text) : 0;
    }
}
