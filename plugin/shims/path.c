/* Puts our srun and sbatch ahead of Slurm's in PATH, and takes them out again. Runs as the job's
 * user. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "launch/starter.h"
#include "shims/shims.h"
#include "util/files.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

int shims_find(char dir[PATH_MAX])
{
    char path[PATH_MAX];
    if (launch_find_program("shims/srun", path) < 0 || !realpath(path, dir))
        return -1;
    *strrchr(dir, '/') = '\0';
    return 0;
}

void shims_put_in_path(const char *dir)
{
    char *path;
    const char *rest = getenv("PATH");
    if (asprintf(&path, "%s:%s", dir, rest ? rest : DEFAULT_PATH) < 0)
        abort();
    setenv("PATH", path, 1);
    free(path);
}

void shims_leave_path(void)
{
    char dir[PATH_MAX];
    const char *path = getenv("PATH");
    if (shims_find(dir) < 0)
        exit(EXIT_FAILURE);
    char *entries = strdup(path ? path : DEFAULT_PATH);
    char *kept = entries ? calloc(strlen(entries) + 2, 1) : NULL;
    if (!kept)
        abort();
    char *end = kept;
    for (char *rest = entries, *entry; (entry = strsep(&rest, ":"));) {
        if (!files_are_same(*entry ? entry : ".", dir))
            end = stpcpy(stpcpy(end, ":"), entry);
    }
    setenv("PATH", kept + 1, 1);
    free(entries);
    free(kept);
}
