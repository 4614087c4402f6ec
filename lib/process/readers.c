/* Which checkpoints the processes of this node are using. Runs as the user, and so sees all of that
 * user's processes. */
#include "process/readers.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/files.h"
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
        if (digits > 0 && (*at == '/' || *at == '\0') &&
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

static void scan_descriptors(struct readers *readers, const char *process)
{
    char path[PATH_MAX];
    DIR *dir = files_join(path, process, "fd") < 0 ? NULL : opendir(path);
    if (!dir)
        return;
    scan_link(readers, dirfd(dir), "../cwd");
    for (const struct dirent *entry; (entry = readdir(dir));)
        scan_link(readers, dirfd(dir), entry->d_name);
    closedir(dir);
}

static void scan_maps(struct readers *readers, const char *process)
{
    char path[PATH_MAX];
    FILE *maps = files_join(path, process, "maps") < 0 ? NULL : fopen(path, "re");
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
static bool is_coordinator(const char *process)
{
    char path[PATH_MAX];
    char name[32];
    return files_join(path, process, "comm") == 0 &&
           files_read_start(path, name, sizeof name) > 0 &&
           text_starts_with(name, "autoresume-coor");
}

void readers_scan(struct readers *readers, pid_t coordinator)
{
    DIR *all = opendir("/proc");
    readers->incomplete |= !all;
    if (!all)
        return;
    for (const struct dirent *entry; (entry = readdir(all));) {
        char process[PATH_MAX];
        int64_t pid = 0;
        if (text_to_number(entry->d_name, INT_MAX, &pid) < 0)
            continue;
        files_join(process, "/proc", entry->d_name);
        if (pid == coordinator && is_coordinator(process))
            continue;
        scan_descriptors(readers, process);
        scan_maps(readers, process);
    }
    closedir(all);
}
