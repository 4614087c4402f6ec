/* Writes the run's history. Runs as the job's user. */
#include "store/events.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/base/folder.h"
#include "util/files.h"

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

void event_append(const char *dir, json_object *record)
{
    struct folder folder;
    struct fault ignored;
    const char *text = folder_read(&folder, dir, &ignored) > 0 ? record_line(record) : NULL;
    int flags = O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int fd = text ? openat(folder.own, EVENTS_FILE, flags, 0666) : -1;
    folder_close(&folder);
    char *line = NULL;
    int size = fd < 0 ? -1 : asprintf(&line, "%s%s\n", ends_mid_line(fd) ? "\n" : "", text);
    if (size >= 0) {
        files_write_all(fd, line, (size_t)size);
        free(line);
    }
    files_close(fd);
}
