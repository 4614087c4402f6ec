/* Turns --ckpt-dir and --ckpt-from into absolute paths. Touches no file. */
#include "config/folder.h"

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "util/files.h"
#include "util/text.h"

void folder_find_user(struct folder_job *job)
{
    static char name[256];
    static char home[VALUE_MAX];
    const struct passwd *entry = getpwuid(getuid());
    if (entry) {
        text_copy(name, sizeof name, entry->pw_name);
        text_copy(home, sizeof home, entry->pw_dir);
    } else {
        text_format(name, sizeof name, "%u", getuid());
    }
    job->user = name;
    job->home = home;
}

static int too_long(const char *path, struct fault *fault)
{
    return fault_set(fault, ENAMETOOLONG,
                     "the path %.80s is too long once it is filled in; keep it below %d bytes",
                     path, VALUE_MAX);
}

int folder_absolute(const char *path, const struct folder_job *job, char out[VALUE_MAX],
                    struct fault *fault)
{
    bool at_home = (!strcmp(path, "~") || text_starts_with(path, "~/")) && *job->home;
    const char *base = at_home ? job->home : job->work_dir;
    if (text_format(out, VALUE_MAX, "/%s/%s", *path == '/' ? "" : base, path + at_home) < 0)
        return too_long(path, fault);
    files_tidy(out, false);
    return 0;
}

const char *folder_field(const char *pattern, const char *letters)
{
    for (const char *at = strchr(pattern, '%'); at && at[1]; at = strchr(at + 2, '%')) {
        if (strchr(letters, at[1]))
            return at;
    }
    return NULL;
}

/* A job's name is one part of a path, whatever is in it. */
static int append_name(char out[VALUE_MAX], const char *name, bool pinning)
{
    bool dots = !name[strspn(name, ".")];
    int result = *name ? 0 : text_append(out, VALUE_MAX, "_");
    for (; *name && result == 0; name++) {
        bool plain = !dots && *name != '/' && (unsigned char)*name >= ' ';
        result = text_append(out, VALUE_MAX, "%s%c", pinning && *name == '%' ? "%" : "",
                             plain ? *name : '_');
    }
    return result;
}

static int append_id(char out[VALUE_MAX], uint32_t id, unsigned namesake)
{
    return namesake ? text_append(out, VALUE_MAX, "%" PRIu32 ".%u", id, namesake + 1)
                    : text_append(out, VALUE_MAX, "%" PRIu32, id);
}

static int append_field(char out[VALUE_MAX], char letter, const struct folder_job *job)
{
    switch (letter) {
    case 'u':
        return text_append(out, VALUE_MAX, "%s", job->user);
    case 'j':
        return append_id(out, job->id, job->namesake);
    case 'A':
        return append_id(out, job->in_array ? job->array_id : job->id, job->namesake);
    case 'a':
        return text_append(out, VALUE_MAX, "%" PRIu32, job->in_array ? job->task_id : 0);
    default:
        return text_append(out, VALUE_MAX, "%c", letter);
    }
}

/* The fields in `left` stay. Unless that is empty, the result is a pattern again. */
static int fill(const char *pattern, const char *end, const struct folder_job *job,
                const char *left, char out[VALUE_MAX], struct fault *fault)
{
    int result = 0;
    *out = '\0';
    for (const char *at = pattern; *at && at != end && result == 0; at++) {
        if (*at != '%' || !at[1])
            result = text_append(out, VALUE_MAX, "%c", *at);
        else if (*++at == 'x')
            result = append_name(out, job->name, *left != '\0');
        else if (strchr(left, *at))
            result = text_append(out, VALUE_MAX, "%%%c", *at);
        else
            result = append_field(out, *at, job);
    }
    return result < 0 ? too_long(pattern, fault) : 0;
}

int folder_pin(const char *pattern, const struct folder_job *job, char out[VALUE_MAX],
               struct fault *fault)
{
    return fill(pattern, NULL, job, "juAa%", out, fault);
}

int folder_settle(const char *pattern, const struct folder_job *job, char out[VALUE_MAX],
                  struct fault *fault)
{
    char filled[VALUE_MAX];
    if (fill(pattern, NULL, job, job->in_array ? "ua%" : "u%", filled, fault) < 0)
        return -1;
    /* From a job's name; it would be refused as an option. */
    const char *here = *filled == '-' ? "./" : "";
    return text_format(out, VALUE_MAX, "%s%s", here, filled) < 0 ? too_long(pattern, fault) : 0;
}

static int resolve(const char *pattern, const char *end, const struct folder_job *job,
                   char out[VALUE_MAX], struct fault *fault)
{
    char filled[VALUE_MAX];
    if (fill(pattern, end, job, "", filled, fault) < 0)
        return -1;
    return folder_absolute(filled, job, out, fault);
}

int folder_expand(const char *pattern, const struct folder_job *job, char dir[VALUE_MAX],
                  char common[VALUE_MAX], struct fault *fault)
{
    *common = '\0';
    if (resolve(pattern, NULL, job, dir, fault) < 0)
        return -1;
    if (!job->in_array)
        return 0;

    const char *parting = folder_field(pattern, "ja");
    if (parting) {
        const char *slash = memrchr(pattern, '/', (size_t)(parting - pattern));
        return slash && slash > pattern ? resolve(pattern, slash, job, common, fault) : 0;
    }
    text_copy(common, VALUE_MAX, dir);
    return text_append(dir, VALUE_MAX, "/%" PRIu32, job->task_id) < 0 ? too_long(pattern, fault)
                                                                      : 0;
}
