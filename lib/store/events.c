/* Writes the run's history. Runs as the job's user. */
#include "store/events.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "store/base/folder.h"
#include "util/files.h"
#include "util/text.h"

#define LAST_BYTES 16384

json_object *event_new(const struct store_job *job, const char *event, int64_t step,
                       const char *detail)
{
    json_object *record = record_new();
    record_set_number(record, "time_ms", clock_wall());
    record_set_prose(record, "cluster", job->cluster);
    record_set_number(record, "job", job->id);
    record_set_number(record, "attempt", job->attempt);
    record_set_prose(record, "event", event);
    if (step >= 0)
        record_set_number(record, "step", step);
    if (detail && *detail)
        record_set_prose(record, "detail", detail);
    return record;
}

/* A line that a full disk cut short must not spoil the next one. */
static bool ends_mid_line(int fd)
{
    char last = '\n';
    off_t size = lseek(fd, 0, SEEK_END);
    return size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
}

static int open_events(const char *dir, int flags)
{
    struct folder folder;
    struct fault ignored;
    int fd =
        folder_read(&folder, dir, &ignored) > 0
            ? openat(folder.own, EVENTS_FILE, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666)
            : -1;
    folder_close(&folder);
    return fd;
}

void event_append(const char *dir, json_object *record)
{
    const char *text = record_line(record);
    int fd = text ? open_events(dir, O_RDWR | O_APPEND | O_CREAT) : -1;
    char *line = NULL;
    int size = fd < 0 ? -1 : asprintf(&line, "%s%s\n", ends_mid_line(fd) ? "\n" : "", text);
    if (size >= 0) {
        files_write_all(fd, line, (size_t)size);
        free(line);
    }
    files_close(fd);
}

/* Within a text, JSON would have escaped these quotes. */
bool event_is_recent(const char *dir, int64_t job, int64_t attempt, const char *event, int64_t step,
                     const char *detail)
{
    char last[LAST_BYTES];
    char wanted[256];
    int fd = open_events(dir, O_RDONLY);
    off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    ssize_t length =
        size <= 0 ? 0 : pread(fd, last, sizeof last, size > LAST_BYTES ? size - LAST_BYTES : 0);
    files_close(fd);
    text_format(wanted, sizeof wanted,
                "\"job\":%" PRId64 ",\"attempt\":%" PRId64 ",\"event\":\"%s\"", job, attempt,
                event);
    if (step >= 0)
        text_append(wanted, sizeof wanted, ",\"step\":%" PRId64, step);
    if (*detail)
        text_append(wanted, sizeof wanted, ",\"detail\":\"%s\"", detail);
    return length > 0 && memmem(last, (size_t)length, wanted, strlen(wanted));
}

bool event_has_ended(const char *dir, int64_t job, int64_t attempt)
{
    return event_is_recent(dir, job, attempt, "ended", -1, "");
}
