/* Runs as the job's user. */
#include "process/view.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "util/files.h"
#include "util/proc.h"
#include "util/text.h"

#define LINKS_MAX 40
#define AS_PLACE (O_PATH | O_CLOEXEC)

/* A line of mountinfo. */
struct mount {
    int id;
    dev_t device;
    char root[PATH_MAX]; /* what it shows of its file system */
    char point[PATH_MAX];
    bool writable;
};

bool view_is_shared(pid_t one, pid_t other)
{
    char first[64];
    char second[64];
    return process_read_link(one, "ns/mnt", first, sizeof first) < 0 ||
           process_read_link(other, "ns/mnt", second, sizeof second) < 0 || !strcmp(first, second);
}

int view_open(struct view *view, pid_t pid)
{
    view->root = open(process_path(pid, "root").text, AS_PLACE);
    view->cwd = open(process_path(pid, "cwd").text, AS_PLACE);
    if (view->root >= 0 && view->cwd >= 0)
        return 0;
    view_close(view);
    return -1;
}

void view_close(struct view *view)
{
    files_close(view->root);
    files_close(view->cwd);
}

static int replace(int old, int new)
{
    files_close(old);
    return new;
}

/* Part by part, since the kernel would follow an absolute link from our root. */
int view_find(const struct view *view, const char *path, bool *whole)
{
    char left[PATH_MAX];
    char link[PATH_MAX];
    int links = 0;
    *whole = false;
    if (text_copy(left, sizeof left, path) < 0)
        return -1;
    int at = fcntl(*path == '/' ? view->root : view->cwd, F_DUPFD_CLOEXEC, 0);
    for (char *rest = left, *name; at >= 0 && (name = strsep(&rest, "/"));) {
        ssize_t length = *name ? readlinkat(at, name, link, sizeof link - 1) : -1;
        if (length > 0) {
            link[length] = '\0';
            if (++links > LINKS_MAX || text_append(link, sizeof link, "/%s", rest ? rest : "") < 0)
                return replace(at, -1);
            text_copy(rest = left, sizeof left, link);
            at = *link == '/' ? replace(at, fcntl(view->root, F_DUPFD_CLOEXEC, 0)) : at;
        } else if (*name) {
            int next = openat(at, name, AS_PLACE | O_NOFOLLOW);
            if (next < 0)
                return at;
            at = replace(at, next);
        }
    }
    *whole = at >= 0;
    return at;
}

static int mount_of(int fd)
{
    char part[32];
    char text[256];
    text_format(part, sizeof part, "fdinfo/%d", fd);
    process_read_part(getpid(), part, text, sizeof text);
    const char *field = strstr(text, "mnt_id:");
    return field ? (int)strtol(field + strlen("mnt_id:"), NULL, 10) : -1;
}

/* The kernel writes a space as \040. */
static void copy_path(char out[PATH_MAX], const char *field)
{
    size_t length = 0;
    while (*field && length < PATH_MAX - 1) {
        bool is_coded = *field == '\\' && strspn(field + 1, "01234567") >= 3;
        int code =
            is_coded ? (field[1] - '0') * 64 + (field[2] - '0') * 8 + field[3] - '0' : *field;
        out[length++] = (char)code;
        field += is_coded ? 4 : 1;
    }
    out[length] = '\0';
}

static bool parse_mount(char *line, struct mount *mount)
{
    char *fields[6];
    char *rest;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = strsep(&line, " ");
    if (!line)
        return false;
    mount->id = (int)strtol(fields[0], NULL, 10);
    unsigned major = (unsigned)strtoul(fields[2], &rest, 10);
    mount->device = makedev(major, (unsigned)strtoul(rest + (*rest == ':'), NULL, 10));
    copy_path(mount->root, fields[3]);
    copy_path(mount->point, fields[4]);
    mount->writable = text_starts_with(fields[5], "rw");
    return true;
}

typedef bool mount_test(const struct mount *mount, const struct mount *wanted);

static bool find_mount(pid_t pid, mount_test *fits, const struct mount *wanted, struct mount *found)
{
    FILE *file = fopen(process_path(pid, "mountinfo").text, "re");
    char *line = NULL;
    bool is_found = false;
    for (size_t room = 0; file && !is_found && getline(&line, &room, file) > 0;)
        is_found = parse_mount(line, found) && fits(found, wanted);
    free(line);
    if (file)
        fclose(file);
    return is_found;
}

static bool has_id(const struct mount *mount, const struct mount *wanted)
{
    return mount->id == wanted->id;
}

static bool has_device(const struct mount *mount, const struct mount *wanted)
{
    return mount->device == wanted->device;
}

static bool writes_into(const struct mount *mount, const struct mount *wanted)
{
    return has_device(mount, wanted) && mount->writable &&
           (files_is_within(mount->root, wanted->root) ||
            files_is_within(wanted->root, mount->root));
}

static bool is_own(const struct view *view, int fd)
{
    struct stat ours;
    struct stat its;
    struct statfs system;
    struct mount found;
    if (stat("/", &ours) < 0 || fstat(view->root, &its) < 0 || mount_of(fd) < 0)
        return false;
    if (mount_of(fd) == mount_of(view->root))
        return its.st_dev != ours.st_dev || its.st_ino != ours.st_ino;
    return fstatfs(fd, &system) == 0 && system.f_type == TMPFS_MAGIC && fstat(fd, &its) == 0 &&
           !find_mount(getpid(), has_device, &(struct mount){ .device = its.st_dev }, &found);
}

bool view_owns(const struct view *view, const char *path)
{
    bool whole;
    int fd = view_find(view, path, &whole);
    bool owns = fd >= 0 && is_own(view, fd);
    files_close(fd);
    return owns;
}

bool view_leads_to(const struct view *view, const char *path, const char *dir)
{
    bool whole;
    struct stat ours;
    struct stat its;
    int fd = view_find(view, path, &whole);
    bool leads = whole && fstat(fd, &its) == 0 && stat(dir, &ours) == 0 &&
                 its.st_dev == ours.st_dev && its.st_ino == ours.st_ino;
    files_close(fd);
    return leads;
}

/* Describes `dir` as a mount of it would be. */
static bool locate(const char *dir, struct mount *place)
{
    char real[PATH_MAX];
    int fd = realpath(dir, real) ? open(real, AS_PLACE) : -1;
    struct mount wanted = { .id = mount_of(fd) };
    files_close(fd);
    if (!find_mount(getpid(), has_id, &wanted, place) || !files_is_within(real, place->point))
        return false;
    bool fits = text_append(place->root, PATH_MAX, "/%s", real + strlen(place->point)) == 0;
    files_tidy(place->root, false);
    return fits;
}

/* It may come by another device, as through FUSE. */
static bool has_at_same_path(const struct view *view, const char *dir)
{
    bool whole;
    struct statvfs system;
    int fd = view_find(view, dir, &whole);
    bool has = whole && !is_own(view, fd) && !fstatvfs(fd, &system) && !(system.f_flag & ST_RDONLY);
    files_close(fd);
    return has;
}

bool view_lacks(const struct view *view, pid_t pid, const char *dir)
{
    struct mount place;
    struct mount found;
    struct mount root = { .id = mount_of(view->root) };
    /* The root's mount is asked for last: it is not listed after a chroot, nor after an exit. */
    return !has_at_same_path(view, dir) && locate(dir, &place) &&
           !find_mount(pid, writes_into, &place, &found) && find_mount(pid, has_id, &root, &found);
}
