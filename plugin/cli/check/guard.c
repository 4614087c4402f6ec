/* Refuses a rehearsal that could write into a real run. It only reads. Runs as the user. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/check/check.h"
#include "store/base/names.h"
#include "store/base/tree.h"
#include "store/store.h"
#include "survey/survey.h"
#include "util/files.h"
#include "util/text.h"

#define LEVELS_BELOW 2 /* as far as an array's task and its stage */

static int has_run(void *levels, int parent, const char *name)
{
    int left = *(int *)levels - 1;
    int dir = tree_open(parent, name);
    bool has =
        dir >= 0 && (tree_has(dir, NAME_OWN) || (left >= 0 && tree_each(dir, has_run, &left) > 0));
    files_close(dir);
    return has;
}

/* Weights that a program only starts from are never offered, so they do not count. */
static bool has_checkpoint(const char *dir, const char *pattern, bool below)
{
    struct fault ignored;
    struct store_checkpoint own;
    if (store_peek(dir, &own, &ignored) == 0 && *own.path)
        return true;
    struct survey *survey = survey_create(dir, pattern, NULL, &ignored);
    bool offers = survey && survey_scan(survey, &ignored) == 0 && survey_offer(survey);
    bool has = survey && below && (offers || survey_writing(survey));
    for (size_t i = 0; offers && !has && i < survey_count(survey); i++)
        has = survey_at(survey, i)->usable && !strchr(survey_at(survey, i)->name, '/');
    survey_destroy(survey);
    return has;
}

/* What the folder holds, or NULL. */
static const char *holdings(const struct check *check, const char *path, bool below)
{
    char dir[PATH_MAX];
    int levels = below ? LEVELS_BELOW : 0;
    if (!realpath(path, dir))
        return NULL;
    if (has_run(&levels, AT_FDCWD, dir))
        return "a run";
    return has_checkpoint(dir, check->given[OPTION_PATTERN], below) ? "checkpoints" : NULL;
}

static int guard_folder(const struct check *check, const char *path, bool below, const char *role)
{
    const char *held = holdings(check, path, below);
    if (!held)
        return STATUS_OK;
    return COMPLAIN(STATUS_REFUSED,
                    "%s, %s, holds %s, which the program might overwrite. Have it work in a "
                    "scratch folder or, if it writes nothing there, add --force",
                    path, role, held);
}

/* A word that is no folder may be a file in one, or a prefix, as in -deffnm out/md. */
static int guard_word(const struct check *check, const char *word)
{
    char parent[PATH_MAX];
    struct stat status;
    if (stat(word, &status) == 0 && S_ISDIR(status.st_mode))
        return guard_folder(check, word, true, "which the command names");
    const char *slash = strrchr(word, '/');
    if (!slash || slash == word || access(word, X_OK) == 0 || text_ends_with(word, ".py") ||
        text_format(parent, sizeof parent, "%.*s", (int)(slash - word), word) < 0)
        return STATUS_OK;
    /* A new scratch folder may stand beside anything. */
    const char *scratch = check->given[OPTION_DIR];
    if (scratch && !strcmp(word, scratch))
        return STATUS_OK;
    return guard_folder(check, parent, false, "in which the command names a file");
}

/* That run would take what the check leaves for checkpoints of its own. */
static bool is_inside_run(const char *dir, char above[PATH_MAX])
{
    text_copy(above, PATH_MAX, dir);
    for (char *slash; (slash = strrchr(above, '/')) && slash != above;) {
        char own[PATH_MAX];
        *slash = '\0';
        if (files_join(own, above, NAME_OWN) == 0 && access(own, F_OK) == 0)
            return true;
    }
    return false;
}

int guard_runs(const struct check *check)
{
    char above[PATH_MAX];
    if (is_inside_run(check->dir, above))
        return COMPLAIN(STATUS_REFUSED,
                        "%s is inside the run in %s, which might resume from what a check leaves. "
                        "Use a scratch folder outside it",
                        check->dir, above);
    const char *held = *check->dir ? holdings(check, check->dir, true) : NULL;
    if (held)
        return COMPLAIN(STATUS_REFUSED,
                        "%s holds %s already, which a check could harm. Point both --ckpt-dir and "
                        "the program's own output at an empty scratch folder",
                        check->dir, held);
    if (check->force)
        return STATUS_OK;
    int status = STATUS_OK;
    for (char **word = check->command + 1; *word && status == STATUS_OK; word++) {
        const char *equals = strchr(*word, '=');
        status = guard_word(check, equals && access(*word, F_OK) < 0 ? equals + 1 : *word);
    }
    return status == STATUS_OK ? guard_folder(check, ".", false, "the working directory") : status;
}
