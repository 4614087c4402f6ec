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

#define MEMBER_VERSION 1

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

void member_init(struct member *member)
{
    *member = (struct member){ .version = MEMBER_VERSION, .pid = getpid(), .born = -1 };
    gethostname(member->host, sizeof member->host - 1);
    bool ended = false;
    if (files_read_start("/proc/sys/kernel/random/boot_id", member->boot, sizeof member->boot) >
            0 &&
        readlink("/proc/self/ns/pid", member->pids, sizeof member->pids - 1) > 0 &&
        proc_is_ours(member->pid))
        member->born = read_birth(member->pid, &ended);
}

int member_read(int dir, const char *name, struct member *member)
{
    int fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : read(fd, member, sizeof *member);
    files_close(fd);
    if (got != (ssize_t)sizeof *member)
        return 0;
    member->boot[sizeof member->boot - 1] = '\0';
    member->pids[sizeof member->pids - 1] = '\0';
    member->host[sizeof member->host - 1] = '\0';
    member->adopt[sizeof member->adopt - 1] = '\0';
    return 1;
}

bool member_same_host(const struct member *a, const struct member *b)
{
    return strcmp(a->boot, b->boot) == 0 && strcmp(a->host, b->host) == 0;
}

enum life member_life(const struct member *member, const struct member *self)
{
    if (member->born < 0 || self->born < 0 || member->pid <= 0 || member->pid > INT32_MAX ||
        strcmp(member->boot, self->boot) != 0 || strcmp(member->pids, self->pids) != 0)
        return LIFE_UNKNOWN;
    if (kill((pid_t)member->pid, 0) < 0 && errno == ESRCH)
        return LIFE_DEAD;
    bool ended = false;
    int64_t born = read_birth(member->pid, &ended);
    if (born < 0)
        return LIFE_UNKNOWN;
    return ended || born != member->born ? LIFE_DEAD : LIFE_ALIVE;
}
