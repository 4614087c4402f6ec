/* What a rank tells the others when it comes to a meeting. Runs in the user's program. */
#include "solo/member.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "util/files.h"
#include "util/proc.h"
#include "util/text.h"

#define MEMBER_VERSION 1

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
    struct process self;
    bool has_names = files_read_start("/proc/sys/kernel/random/boot_id", member->boot,
                                      sizeof member->boot) > 0 &&
                     readlink("/proc/self/ns/pid", member->pids, sizeof member->pids - 1) > 0;
    if (has_names && proc_is_ours(member->pid) && process_read(getpid(), &self) == 0)
        member->born = (int64_t)self.id.born;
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
    bool described = member->born >= 0 && member->pid > 0 && member->pid <= INT32_MAX;
    bool same_pids = !strcmp(member->boot, self->boot) && !strcmp(member->pids, self->pids);
    if (!described || !same_pids || self->born < 0)
        return LIFE_UNKNOWN;
    if (kill((pid_t)member->pid, 0) < 0 && errno == ESRCH)
        return LIFE_DEAD;
    struct process process;
    if (process_read((pid_t)member->pid, &process) < 0)
        return LIFE_UNKNOWN;
    bool is_another = (int64_t)process.id.born != member->born;
    return is_another || process_has_ended(&process) ? LIFE_DEAD : LIFE_ALIVE;
}
