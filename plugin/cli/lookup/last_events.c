/* Reads the end of a folder's events.jsonl. Never runs as root for another user's folder. */
#include "cli/lookup/last_events.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/base/names.h"
#include "store/events.h"
#include "util/files.h"
#include "util/text.h"

#define TAIL_SIZE (64 << 10)

static size_t read_tail(const char *dir, char *text, size_t size)
{
    char path[PATH_MAX];
    struct stat status;
    if (files_join(path, dir, NAME_OWN "/" EVENTS_FILE) < 0)
        return 0;
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    ssize_t got = 0;
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        got =
            pread(fd, text, size, status.st_size > (off_t)size ? status.st_size - (off_t)size : 0);
    files_close(fd);
    return got > 0 ? (size_t)got : 0;
}

static int64_t number(json_object *event, const char *key, int64_t none)
{
    int64_t value = record_number(event, key, none);
    return value < 0 || value > INT64_MAX / 8 ? none : value;
}

/* Prose is not escaped, so record_text would mistake a '%' in it. */
static const char *prose(json_object *event, const char *key)
{
    json_object *value = json_object_object_get(event, key);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

static void take_last(json_object *event, struct last_events *last)
{
    last->job = number(event, "job", -1);
    last->attempt = number(event, "attempt", 0);
    last->time = number(event, "time_ms", 0);
    text_copy(last->cluster, sizeof last->cluster, prose(event, "cluster"));
}

/* Events come newest first. Returns whether it is the attempt's start. */
static bool take(json_object *event, struct last_events *last)
{
    struct stat offered;
    const char *kind = prose(event, "event");
    bool start = !strcmp(kind, "start");
    bool ending = !strcmp(kind, "end") || !strcmp(kind, "refused") || !strcmp(kind, "requeue");
    msec_t saved = 0;
    if (!strcmp(kind, "commit") || !strcmp(kind, "seen"))
        saved = number(event, "time_ms", 0);
    if (start && !last->checkpoint_time && stat(prose(event, "detail"), &offered) == 0)
        saved = clock_earlier(offered.st_mtime, UINT32_MAX) * SECOND;
    if (saved > 0 && !last->checkpoint_time) {
        last->checkpoint_time = saved;
        last->checkpoint_step = number(event, "step", -1);
    }
    if (number(event, "attempt", 0) != last->attempt)
        return start;
    if (ending && !last->ended && !last->requeued) {
        last->requeued = !strcmp(kind, "requeue");
        last->ended = !last->requeued;
        text_copy(last->ending, sizeof last->ending, prose(event, "detail"));
    }
    if (start)
        last->began = number(event, "time_ms", 0);
    return start;
}

void last_events_read(const char *dir, int64_t job, struct last_events *last)
{
    static char text[TAIL_SIZE + 1];
    *last = (struct last_events){ .job = -1, .attempt = -1, .checkpoint_step = -1 };
    size_t size = read_tail(dir, text, TAIL_SIZE);
    for (bool done = false; size > 0 && !done;) {
        text[size] = '\0';
        const char *before = memrchr(text, '\n', size);
        json_object *event = json_tokener_parse(before ? before + 1 : text);
        int64_t writer = number(event, "job", -1);
        if (writer >= 0 && last->job < 0 && (job < 0 || writer == job))
            take_last(event, last);
        if (writer >= 0 && writer == last->job)
            done = take(event, last);
        json_object_put(event);
        size = before ? (size_t)(before - text) : 0;
    }
}
