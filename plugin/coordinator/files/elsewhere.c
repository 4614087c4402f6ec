/* Runs as the job's user. */
#include "coordinator/files/elsewhere.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "coordinator/files/sightings.h"
#include "store/base/names.h"
#include "store/base/tree.h"
#include "util/files.h"
#include "util/text.h"

#define FILE_NAMES                                                                                 \
    "@(*.@(pt|pth|ckpt|cpt|keras|safetensors|distcp)?(.tar)|*weights.h5|*_steps.zip|"              \
    "*@(ckpt|checkpoint|restart)!(*.@(log|txt|json|y?(a)ml|py|pyc|out|csv)))"
#define FOLDER_NAMES "*@(ckpt|checkpoint|step|epoch|iter)*[0-9]*"
#define MARK NAME_OWN ".task-"

struct search {
    const char *dir;
    const char *pattern;
    struct elsewhere *found;
};

static bool matches(const char *pattern, const char *path)
{
    return fnmatch(pattern, name_last(path), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* Caches are hidden. */
static bool consider(void *context, const char *name, const struct sighting *file)
{
    struct search *search = context;
    size_t length = strlen(search->dir);
    size_t shared = 0;
    while (shared < length && file->path[shared] == search->dir[shared])
        shared++;
    bool is_outside = shared < length || file->path[shared] != '/';
    bool is_hidden = strstr(file->path + (shared ? shared - 1 : 0), "/.") != NULL;
    bool is_checkpoint = matches(FILE_NAMES, name) || matches(name_last(search->pattern), name);
    if (!file->write_began || !is_outside || is_hidden || !is_checkpoint)
        return false;
    text_copy(search->found->file, sizeof search->found->file, file->path);
    search->found->is_jobs = file->is_jobs;
    return file->is_jobs;
}

static bool is_a_runs(const char *folder)
{
    int fd = tree_open(AT_FDCWD, folder);
    bool has_own = fd >= 0 && tree_has(fd, NAME_OWN);
    files_close(fd);
    return has_own;
}

bool elsewhere_find(const char *dir, const char *pattern, struct elsewhere *found)
{
    *found = (struct elsewhere){ 0 };
    sightings_each("", consider, &(struct search){ dir, pattern, found });
    text_copy(found->folder, sizeof found->folder, found->file);
    for (int level = 0; *found->file && (level == 0 || matches(FOLDER_NAMES, found->folder));
         level++)
        *strrchr(found->folder, '/') = '\0';
    return *found->file && (found->is_jobs || !is_a_runs(found->folder));
}

static int is_others_mark(void *own, int dir, const char *name)
{
    (void)dir;
    return text_starts_with(name, MARK) && strcmp(name, own) != 0;
}

bool elsewhere_claim(const char *home, const char *dir)
{
    char mark[NAME_MAX + 1];
    text_format(mark, sizeof mark, MARK "%s", name_last(dir));
    int fd = tree_open(AT_FDCWD, home);
    bool is_own = fd >= 0 && !tree_has(fd, NAME_OWN) &&
                  (tree_has(fd, mark) || tree_write(fd, mark, "", 0, false) == 0) &&
                  tree_each(fd, is_others_mark, mark) == 0;
    files_close(fd);
    return is_own;
}
