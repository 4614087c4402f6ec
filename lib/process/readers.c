/* Which checkpoints the processes of this node are using. Runs as the user, and so sees all of that
 * user's processes. */
#include "process/readers.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/proc.h"
#include "util/text.h"

#define STEP "/step-"

const char *readers_next(const struct readers *readers, const char *path)
{
    const char *next = path ? path + strlen(path) + 1 : readers->paths;
    return next < readers->paths + readers->length ? next : NULL;
}

void readers_add(struct readers *readers, const char *path)
{
    for (const char *known = NULL; (known = readers_next(readers, known));) {
        if (strcmp(known, path) == 0)
            return;
    }
    size_t room = sizeof readers->paths - readers->length;
    if (strlen(path) < room) {
        text_copy(readers->paths + readers->length, room, path);
        readers->length += strlen(path) + 1;
    } else {
        readers->incomplete = true;
    }
}

static void add_folders_of(struct readers *readers, const char *file)
{
    char folder[PATH_MAX];
    for (const char *at = file; (at = strstr(at, STEP));) {
        at += strlen(STEP);
        size_t digits = strspn(at, "0123456789");
        at += digits;
        bool is_checkpoint = digits > 0 && (*at == '/' || *at == '\0');
        if (is_checkpoint &&
            text_format(folder, sizeof folder, "%.*s", (int)(at - file), file) == 0)
            readers_add(readers, folder);
    }
}

static void scan_link(struct readers *readers, int dir, const char *name)
{
    char file[PATH_MAX];
    ssize_t length = readlinkat(dir, name, file, sizeof file - 1);
    file[length < 0 ? 0 : length] = '\0';
    add_folders_of(readers, file);
}

static void scan_descriptors(struct readers *readers, pid_t pid)
{
    DIR *dir = opendir(process_path(pid, "fd").text);
    if (!dir)
        return;
    scan_link(readers, dirfd(dir), "../cwd");
    for (const struct dirent *entry; (entry = readdir(dir));)
        scan_link(readers, dirfd(dir), entry->d_name);
    closedir(dir);
}

static void scan_maps(struct readers *readers, pid_t pid)
{
    FILE *maps = fopen(process_path(pid, "maps").text, "re");
    if (!maps)
        return;
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, maps) > 0;) {
        const char *file = strchr(line, '/');
        if (file)
            add_folders_of(readers, file);
    }
    free(line);
    (void)fclose(maps);
}

/* On another node, its number may be a reader's. */
static bool is_coordinator(pid_t pid)
{
    struct process process;
    return process_read(pid, &process) == 0 && text_starts_with(process.name, "autoresume-coor");
}

void readers_scan(struct readers *readers, pid_t coordinator)
{
    DIR *all = opendir("/proc");
    readers->incomplete |= !all;
    if (!all)
        return;
    for (pid_t pid; process_next_number(all, &pid);) {
        if (pid == coordinator && is_coordinator(pid))
            continue;
        scan_descriptors(readers, pid);
        scan_maps(readers, pid);
    }
    closedir(all);
}
