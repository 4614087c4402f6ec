/* Finds the folder of a job that Slurm knows. Never runs as root for another user's job.
 *
 * A job is not in the index if it began under release 0.1, or could not write to its home. Its log
 * names the folder, and the folder confirms it, since it keeps a file for each job. */
#include "cli/lookup/job_folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/folder.h"
#include "process/caller.h"
#include "store/base/names.h"
#include "util/files.h"
#include "util/fresh.h"
#include "util/say.h"
#include "util/text.h"

#define LOG_WINDOW (256 << 10)

static struct folder_job describe(const struct queue_job *job)
{
    struct folder_job names = { .work_dir = job->work_dir,
                                .name = job->name,
                                .home = "",
                                .id = (uint32_t)job->id,
                                .in_array = job->task >= 0,
                                .array_id = (uint32_t)job->array_id,
                                .task_id = (uint32_t)job->task };
    folder_find_user(&names);
    return names;
}

struct index job_folder_load_index(void)
{
    struct index index = { 0 };
    struct fault fault;
    struct folder_job user = { .home = getenv("HOME") };
    /* sudo may leave root with the home of the user who called it. */
    if (!user.home || !*user.home || caller_must_avoid(user.home))
        folder_find_user(&user);
    if (registry_list(user.home, &index.entries, &index.count, &fault) < 0)
        say("%s; jobs that have ended must be named by their folders", fault.text);
    return index;
}

static bool look_in_index(const struct queue_job *job, const struct index *index,
                          char dir[PATH_MAX])
{
    for (size_t i = 0; i < index->count; i++) {
        const struct registry_entry *entry = &index->entries[i];
        if (entry->job != job->id || (*job->cluster && strcmp(entry->cluster, job->cluster) != 0))
            continue;
        return queue_was_there(job, entry->time) && text_copy(dir, PATH_MAX, entry->dir) == 0;
    }
    return false;
}

static bool has_served(const char *dir, const struct queue_job *job)
{
    char path[PATH_MAX];
    struct stat state;
    return text_format(path, sizeof path, "%s/" NAME_OWN "/" PART_JOBS "/%" PRId64 "@%s.json", dir,
                       job->id, job->cluster) == 0 &&
           fresh_stat(AT_FDCWD, path, &state, 0) == 0 &&
           queue_was_there(job, state.st_mtime * SECOND);
}

/* Of jobs that had the same id, Slurm knows only the last. */
static bool look_in_default(const struct queue_job *job, char dir[PATH_MAX])
{
    char found[VALUE_MAX];
    char common[VALUE_MAX];
    struct fault ignored;
    struct folder_job names = describe(job);
    bool served = false;
    for (; folder_expand("autoresume-%j", &names, found, common, &ignored) == 0 &&
           fresh_stat(AT_FDCWD, found, &(struct stat){ 0 }, 0) == 0;
         names.namesake++) {
        if (has_served(found, job))
            served = text_copy(dir, PATH_MAX, found) == 0;
    }
    return served;
}

static int append_field(char path[PATH_MAX], char letter, int width, const struct folder_job *names)
{
    switch (letter) {
    case 'j':
        return text_append(path, PATH_MAX, "%0*" PRIu32, width, names->id);
    case 'A':
        return text_append(path, PATH_MAX, "%0*" PRIu32, width, names->array_id);
    case 'a':
        return text_append(path, PATH_MAX, "%0*" PRIu32, width, names->task_id);
    case 'x':
        return text_append(path, PATH_MAX, "%s", names->name);
    case 'u':
        return text_append(path, PATH_MAX, "%s", names->user);
    default:
        return text_append(path, PATH_MAX, "%%");
    }
}

/* Fills in the fields of sbatch's --output that are the same on every node. */
static int name_log(const struct queue_job *job, char path[PATH_MAX])
{
    struct folder_job names = describe(job);
    const char *at = *job->log ? job->log : names.in_array ? "slurm-%A_%a.out" : "slurm-%j.out";
    int result =
        text_format(path, PATH_MAX, "%s%s", *at == '/' ? "" : job->work_dir, *at == '/' ? "" : "/");
    for (; *at && result == 0; at++) {
        char *letter = NULL;
        int width = *at == '%' ? (int)clock_earlier(labs(strtol(at + 1, &letter, 10)), 10) : 0;
        if (!letter || !*letter || !strchr("jAaxu%", *letter)) {
            result = text_append(path, PATH_MAX, "%c", *at);
            continue;
        }
        result = append_field(path, *letter, width, &names);
        at = letter;
    }
    return result;
}

/* The line has the folder or a checkpoint in it, and perhaps a sentence after that. */
static bool look_in_line(const char *line, size_t length, const struct queue_job *job,
                         char dir[PATH_MAX])
{
    const char *path = memmem(line, length, " /", 2);
    if (!path)
        return false;
    text_format(dir, PATH_MAX, "%.*s", (int)(line + length - path - 1), path + 1);
    for (size_t end = strlen(dir); end > 0; end--) {
        if (dir[end] && !strchr("/. ", dir[end]))
            continue;
        dir[end] = '\0';
        if (has_served(dir, job))
            return true;
    }
    return false;
}

/* The last line counts, since an earlier job with this id may have begun the log. */
static bool look_in_window(int log, off_t from, const struct queue_job *job, char dir[PATH_MAX])
{
    static char text[LOG_WINDOW];
    char words[48];
    char found[PATH_MAX];
    bool served = false;
    ssize_t size = pread(log, text, sizeof text, from);
    const char *end = text + (size > 0 ? size : 0);
    text_format(words, sizeof words, " of job %" PRId64 " ", job->id);
    for (const char *at = text; (at = memmem(at, (size_t)(end - at), words, strlen(words))); at++) {
        const char *stop = memchr(at, '\n', (size_t)(end - at));
        if (stop && look_in_line(at, (size_t)(stop - at), job, found))
            served = text_copy(dir, PATH_MAX, found) == 0;
    }
    return served;
}

static bool look_in_log(const struct queue_job *job, char dir[PATH_MAX])
{
    char path[PATH_MAX];
    struct stat status;
    if (name_log(job, path) < 0 || fresh_stat(AT_FDCWD, path, &status, 0) < 0 ||
        !S_ISREG(status.st_mode))
        return false;
    int log = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    off_t tail = status.st_size - LOG_WINDOW;
    bool in_tail = log >= 0 && tail > 0 && look_in_window(log, tail, job, dir);
    bool found = in_tail || (log >= 0 && look_in_window(log, 0, job, dir));
    files_close(log);
    return found;
}

bool job_folder_find(const struct queue_job *job, const struct index *index, char dir[PATH_MAX])
{
    bool has_run = !queue_is_new(job);
    if (has_run && look_in_index(job, index, dir))
        return true;
    bool has_place = has_run && *job->work_dir;
    if (has_place && (look_in_log(job, dir) || look_in_default(job, dir)))
        return true;
    *dir = '\0';
    return false;
}
