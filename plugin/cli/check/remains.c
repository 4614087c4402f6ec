/* Looks at what the rehearsal has left, and tidies up. Runs as the user. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/check/check.h"
#include "recipe/advice.h"
#include "recipe/file.h"
#include "store/base/names.h"
#include "store/base/tree.h"
#include "store/store.h"
#include "survey/survey.h"
#include "util/files.h"
#include "util/text.h"

#define JOB_INDEX ".local/state/autoresume/jobs"

static int64_t measure(const struct check *check)
{
    struct fault ignored;
    struct store_listing own = { 0 };
    int64_t bytes = -1;
    if (store_list(check->dir, &own, &ignored) == 0 && own.count > 0)
        bytes = own.entries[0].bytes;
    store_list_free(&own);
    struct survey *survey = survey_create(check->dir, check->given[OPTION_PATTERN], NULL, &ignored);
    if (bytes < 0 && survey && survey_scan(survey, &ignored) == 0 && survey_offer(survey))
        bytes = survey_offer(survey)->bytes;
    survey_destroy(survey);
    return bytes;
}

static void generalise(const char *name, char pattern[NAME_MAX + 1])
{
    *pattern = '\0';
    for (const char *at = name; *at; at++) {
        bool is_number = isdigit((unsigned char)*at) && !text_starts_with(at - (at > name), "h5");
        if (!is_number || !text_ends_with(pattern, "*"))
            text_append(pattern, NAME_MAX + 1, "%c", is_number ? '*' : *at);
    }
}

/* From the largest file that the program has written, and that is no log. */
static void guess_pattern(const struct check *check, struct facts *facts)
{
    off_t largest = 0;
    FTS *walk = fts_open((char *[]){ (char *)check->dir, NULL },
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        const char *name = entry->fts_name;
        if (entry->fts_level > 0 && *name == '.') {
            fts_set(walk, entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_F && entry->fts_statp->st_size > largest &&
                   files_stamp(entry->fts_statp) / NANOSECONDS_PER_MSEC > facts->starts[0].began &&
                   !strstr(name, "log") && !strstr(name, "tfevents")) {
            largest = entry->fts_statp->st_size;
            generalise(name, facts->pattern);
        }
    }
    if (walk)
        fts_close(walk);
}

static void find_advice(const struct check *check, struct facts *facts)
{
    static struct recipes recipes;
    char path[PATH_MAX];
    struct fault ignored; /* the run has told of it */
    const char *home = getenv("HOME");
    recipes_init(&recipes, "");
    for (enum recipes_owner owner = 0; owner < RECIPES_OWNERS; owner++) {
        recipes_path(owner, check->site_file ? check->site_file : SITE_FILE, home ? home : "",
                     path);
        recipes_add_file(&recipes, path, &ignored);
    }
    /* With no path, since the real run's will be another. */
    recipes_resume_advice(&recipes, facts->recipe, facts->starts[1].offer, "", facts->advice,
                          sizeof facts->advice);
}

void remains_gather(const struct check *check, struct facts *facts)
{
    facts->bytes = measure(check);
    if (facts->bytes < 0)
        guess_pattern(check, facts);
    find_advice(check, facts);
}

static int unlink_if_named(void *prefix, int dir, const char *name)
{
    if (text_starts_with(name, prefix))
        unlinkat(dir, name, 0);
    return 0;
}

/* Or `autoresume status` would list the rehearsal as a run that has stopped. */
static void leave_index(int64_t job)
{
    char path[PATH_MAX];
    char prefix[32];
    const char *home = getenv("HOME");
    int index = home && files_join(path, home, JOB_INDEX) == 0 ? tree_open(AT_FDCWD, path) : -1;
    text_format(prefix, sizeof prefix, "%lld@", (long long)job);
    if (index >= 0)
        tree_each(index, unlink_if_named, prefix);
    files_close(index);
}

/* They are not deleted, since a save of the program's may have been set aside there. */
static void retire_records(const struct check *check, struct facts *facts)
{
    char own[PATH_MAX];
    char retired[PATH_MAX];
    text_format(own, sizeof own, "%s/" NAME_OWN, check->dir);
    text_format(retired, sizeof retired, "%s/" CHECK_RECORDS "-%lld", check->dir,
                (long long)facts->job);
    text_format(facts->left, sizeof facts->left, "all that the program wrote in %s", check->dir);
    if (rename(own, retired) == 0)
        text_append(facts->left, sizeof facts->left, ", and our records in its %s",
                    name_last(retired));
    else
        say("cannot rename %s: %s; remove it before a job uses the folder", own, strerror(errno));
    if (facts->bytes >= 0)
        text_append(facts->left, sizeof facts->left,
                    ". A job given that folder would go on from these checkpoints");
}

void remains_tidy(const struct check *check, struct facts *facts)
{
    if (facts->job)
        leave_index(facts->job);
    if (check->given[OPTION_DIR] && facts->job) /* else the folder may be another's by now */
        retire_records(check, facts);
    if (!check->given[OPTION_DIR] && tree_remove(AT_FDCWD, check->dir) < 0 && errno != ENOENT)
        text_format(facts->left, sizeof facts->left, "%s, which could not be removed", check->dir);
    if (*facts->elsewhere)
        text_append(facts->left, sizeof facts->left, "%swhat the program wrote in %s",
                    *facts->left ? "; " : "", facts->elsewhere);
}
