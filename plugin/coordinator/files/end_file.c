/* Runs as the job's user. */
#include "coordinator/files/end_file.h"

#include <dirent.h>
#include <glob.h>
#include <sys/param.h>

#include "util/files.h"
#include "util/fresh.h"

/* glob()'s own calls would trust the cache for each part of the pattern that has no wildcard. */
static void *open_folder(const char *path)
{
    fresh_name(AT_FDCWD, path);
    return opendir(path);
}

static struct dirent *read_folder(void *folder)
{
    return readdir(folder);
}

static void close_folder(void *folder)
{
    closedir(folder);
}

static int look_through(const char *path, struct stat *status)
{
    return fresh_stat(AT_FDCWD, path, status, 0);
}

static int look_at(const char *path, struct stat *status)
{
    return fresh_stat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

bool end_file_find(const char *pattern, int64_t *stamp)
{
    glob_t matches = { .gl_opendir = open_folder,
                       .gl_readdir = read_folder,
                       .gl_closedir = close_folder,
                       .gl_stat = look_through,
                       .gl_lstat = look_at };
    bool found = false;
    *stamp = 0;
    glob(pattern, GLOB_NOSORT | GLOB_ALTDIRFUNC, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        struct stat status;
        if (look_through(matches.gl_pathv[i], &status) < 0)
            continue;
        found = true;
        *stamp = MAX(*stamp, files_stamp(&status));
    }
    globfree(&matches);
    return found;
}
