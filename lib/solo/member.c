/* What a rank tells the others when it comes to a meeting. Runs in the user's program. */
#include "solo/member.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "util/files.h"
#include "util/text.h"

#define SEAT_VERSION 1

/* Fields of /proc/PID/stat, counted from 1. */
#define FIELD_STATE 3
#define FIELD_THREADS 20
#define FIELD_START 22

/* When the process started, or -1 if that cannot be read. */
static int64_t read_birth(int64_t pid, bool *ended)
{
    char path[64];
    char line[1024];
    text_format(path, sizeof path, "/proc/%" PRId64 "/stat", pid);
    char *rest = files_read_start(path, line, sizeof line) < 0 ? NULL : strrchr(line, ')');
    if (!rest)
        return -1;
    rest++;
    const char *fields[FIELD_START + 1] = { 0 };
    for (int i = FIELD_STATE; i <= FIELD_START; i++) {
        fields[i] = strtok_r(NULL, " ", &rest);
        if (!fields[i])
            return -1;
    }
    *ended = fields[FIELD_STATE][0] == 'Z' && strcmp(fields[FIELD_THREADS], "1") == 0;
    int64_t born = -1;
    return text_to_number(fields[FIELD_START], INT64_MAX, &born) < 0 ? -1 : born;
}

/* A container may show the /proc of another pid namespace. */
static bool proc_is_ours(int64_t pid)
{
    char self[32] = "";
    int64_t shown = -1;
    return readlink("/proc/self", self, sizeof self - 1) > 0 &&
           text_to_number(self, INT64_MAX, &shown) == 0 && shown == pid;
}

void seat_init(struct seat *seat)
{
    *seat = (struct seat){ .version = SEAT_VERSION, .pid = getpid(), .born = -1 };
    gethostname(seat->host, sizeof seat->host - 1);
    bool ended = false;
    if (files_read_start("/proc/sys/kernel/random/boot_id", seat->boot, sizeof seat->boot) > 0 &&
        readlink("/proc/self/ns/pid", seat->pids, sizeof seat->pids - 1) > 0 &&
        proc_is_ours(seat->pid))
        seat->born = read_birth(seat->pid, &ended);
}

int seat_read(int dir, const char *name, struct seat *seat)
{
    int fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : read(fd, seat, sizeof *seat);
    files_close(fd);
    if (got != (ssize_t)sizeof *seat)
        return 0;
    seat->boot[sizeof seat->boot - 1] = '\0';
    seat->pids[sizeof seat->pids - 1] = '\0';
    seat->host[sizeof seat->host - 1] = '\0';
    seat->adopt[sizeof seat->adopt - 1] = '\0';
    return 1;
}

bool seat_same_host(const struct seat *a, const struct seat *b)
{
    return strcmp(a->boot, b->boot) == 0 && strcmp(a->host, b->host) == 0;
}

enum life seat_life(const struct seat *seat, const struct seat *self)
{
    if (seat->born < 0 || self->born < 0 || seat->pid <= 0 || seat->pid > INT32_MAX ||
        strcmp(seat->boot, self->boot) != 0 || strcmp(seat->pids, self->pids) != 0)
        return LIFE_UNKNOWN;
    if (kill((pid_t)seat->pid, 0) < 0 && errno == ESRCH)
        return LIFE_DEAD;
    bool ended = false;
    int64_t born = read_birth(seat->pid, &ended);
    if (born < 0)
        return LIFE_UNKNOWN;
    return ended || born != seat->born ? LIFE_DEAD : LIFE_ALIVE;
}
