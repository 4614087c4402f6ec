/* Runs as the job's user. */
#include "process/watches.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/socket.h>

#include "util/files.h"
#include "util/fresh.h"

#define ENTRIES_MAX 20000
#define NEW_NAMES (IN_CREATE | IN_MOVED_TO)
#define CHANGES (NEW_NAMES | IN_MOVED_FROM | IN_MODIFY | IN_CLOSE_WRITE)
#define ALL_TOUCHES (CHANGES | IN_OPEN | IN_ACCESS)

struct watch *watches_find(struct watches *watches, int id)
{
    for (size_t i = 0; i < watches->count; i++) {
        if (watches->all[i].id == id)
            return &watches->all[i];
    }
    return NULL;
}

void watches_forget(struct watches *watches, struct watch *watch)
{
    free(watch->path);
    *watch = watches->all[--watches->count];
}

/* Whoever closes an inotify descriptor last waits for a grace period of the kernel's, 10 ms or so,
 * and the task's end with it. Left unread in a socket that holds itself, it falls to the kernel's
 * collector of such cycles, which since Linux 6.9 has a thread of its own. */
static void close_without_waiting(int fd)
{
    int ends[2] = { -1, -1 };
    if (fd >= 0 && socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends) == 0) {
        int sent[] = { fd, ends[1] };
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof sent)] = { 0 };
        struct msghdr message = { .msg_control = control, .msg_controllen = sizeof control };
        struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        *rights = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof sent),
                                    .cmsg_level = SOL_SOCKET,
                                    .cmsg_type = SCM_RIGHTS };
        memcpy(CMSG_DATA(rights), sent, sizeof sent);
        sendmsg(ends[0], &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    files_close(fd);
    files_close(ends[1]);
    files_close(ends[0]); /* last, since to close a socket is what starts the collector */
}

void watches_close(struct watches *watches)
{
    while (watches->count > 0)
        watches_forget(watches, watches->all);
    close_without_waiting(watches->fd);
}

void watches_heed_reads(struct watches *watches, const char *path, bool heed)
{
    inotify_add_watch(watches->fd, path, (heed ? ALL_TOUCHES : CHANGES) | IN_ONLYDIR);
}

/* Returns whether it is watched. With `renew`, a folder that we know has been given a new name. */
static bool add_one(struct watches *watches, const char *path, bool is_around, bool renew)
{
    uint32_t mask = (is_around ? NEW_NAMES : ALL_TOUCHES) | IN_ONLYDIR | IN_MASK_ADD;
    int id = watches->count < WATCHES_MAX ? inotify_add_watch(watches->fd, path, mask) : -1;
    struct watch *known = watches_find(watches, id);
    if (id < 0 || (known && !renew))
        return id >= 0;
    if (known)
        watches_forget(watches, known);
    char *copy = strdup(path);
    if (copy)
        watches->all[watches->count++] = (struct watch){ id, copy, is_around };
    return copy != NULL;
}

/* Most file systems count a folder's subfolders in its links. To ask also lets the program, which
 * is about to start, find what was saved there on another node. */
static bool is_leaf(const char *path)
{
    struct stat status;
    fresh_file(AT_FDCWD, path);
    return stat(path, &status) == 0 && status.st_nlink == 2;
}

bool watches_add(struct watches *watches, const char *path, bool is_around, size_t most,
                 watches_visitor *visit, void *context)
{
    char below[PATH_MAX];
    size_t before = watches->count;
    if (!add_one(watches, path, is_around, visit != NULL))
        return false;
    size_t first = visit ? watches->count - 1 : before;
    int entries = 0;
    for (size_t i = first; i < watches->count; i++) {
        struct watch watch = watches->all[i];
        DIR *dir = !visit && is_leaf(watch.path) ? NULL : opendir(watch.path);
        for (struct dirent *entry; dir && entries++ < ENTRIES_MAX && (entry = readdir(dir));) {
            bool may_be_folder = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN;
            bool is_hidden = *entry->d_name == '.';
            if (files_join(below, watch.path, entry->d_name) < 0)
                continue;
            if (entry->d_type == DT_REG && visit)
                visit(context, &watch, below);
            else if (may_be_folder && !is_hidden && watches->count - first < most)
                add_one(watches, below, is_around, false);
        }
        if (dir)
            closedir(dir);
    }
    return true;
}
