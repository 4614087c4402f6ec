/* One process's entry in /proc. Runs as whoever calls it. */
#include "util/proc.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "util/files.h"
#include "util/text.h"

/* Fields of /proc/PID/stat. */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_THREADS = 20,
    STAT_BORN = 22,
    STAT_IGNORED = 33,
    STAT_CAUGHT = 34
};

struct process_path process_path(pid_t pid, const char *part)
{
    struct process_path path;
    text_format(path.text, sizeof path.text, "/proc/%d/%s", pid, part);
    return path;
}

int process_read_part(pid_t pid, const char *part, char *out, size_t size)
{
    *out = '\0';
    return files_read_start(process_path(pid, part).text, out, size);
}

int process_read_link(pid_t pid, const char *part, char *out, size_t size)
{
    ssize_t length = readlink(process_path(pid, part).text, out, size - 1);
    out[length < 0 ? 0 : length] = '\0';
    return (int)length;
}

uint64_t process_clock(void)
{
    struct timespec now;
    long rate = sysconf(_SC_CLK_TCK);
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)(now.tv_sec * rate + now.tv_nsec / (1000000000 / rate));
}

int process_read(pid_t pid, struct process *process)
{
    char stat[1024];
    if (process_read_part(pid, "stat", stat, sizeof stat) < 0)
        return -1;
    char *open = strchr(stat, '(');
    char *close = strrchr(stat, ')'); /* the name may hold brackets and spaces */
    if (!open || !close || strlen(close) < strlen(") S")) {
        errno = ESRCH;
        return -1;
    }
    *close = '\0';

    char state = close[2];
    char *rest = close + 3;
    uint64_t fields[STAT_CAUGHT + 1] = { 0 };
    for (int field = STAT_STATE + 1; field <= STAT_CAUGHT; field++)
        fields[field] = strtoull(rest, &rest, 10);
    *process = (struct process){ .id = { pid, fields[STAT_BORN] },
                                 .parent_pid = (pid_t)fields[STAT_PARENT],
                                 .state = state,
                                 .caught = fields[STAT_CAUGHT],
                                 .ignored = fields[STAT_IGNORED] };
    if (state == 'Z' && fields[STAT_THREADS] > 1)
        process->state = 'S'; /* only its first thread has ended */
    text_copy(process->name, sizeof process->name, open + 1);
    return 0;
}

bool process_has_ended(const struct process *process)
{
    return process->state == 'Z' || process->state == 'X';
}

bool process_is_alive(struct process_id id)
{
    struct process now;
    return process_read(id.pid, &now) == 0 && now.id.born == id.born && !process_has_ended(&now);
}

bool process_each_string(pid_t pid, const char *part, process_visitor *visit, void *context)
{
    FILE *file = fopen(process_path(pid, part).text, "re");
    if (!file)
        return false;
    char *text = NULL;
    bool found = false;
    for (size_t room = 0; !found && getdelim(&text, &room, '\0', file) > 0;)
        found = visit(context, text);
    free(text);
    fclose(file);
    return found;
}

static bool matches(void *pattern, const char *text)
{
    return fnmatch(pattern, text, 0) == 0;
}

bool process_has_string(pid_t pid, const char *part, const char *pattern)
{
    return process_each_string(pid, part, matches, (void *)pattern);
}

struct variable {
    const char *name;
    char *value;
    size_t size;
};

static bool take_value(void *context, const char *text)
{
    struct variable *variable = context;
    const char *value = text_value_of(text, variable->name);
    return value && text_copy(variable->value, variable->size, value) == 0;
}

bool process_variable(pid_t pid, const char *name, char *out, size_t size)
{
    return process_each_string(pid, "environ", take_value, &(struct variable){ name, out, size });
}

bool process_next_number(DIR *folder, int *number)
{
    int64_t value = -1;
    for (const struct dirent *entry; value < 0 && (entry = readdir(folder));)
        text_to_number(entry->d_name, INT32_MAX, &value);
    *number = (int)value;
    return value >= 0;
}

int process_each_descriptor(void (*visit)(void *context, int fd), void *context)
{
    DIR *all = opendir("/proc/self/fd");
    if (!all)
        return -1;
    for (int fd; process_next_number(all, &fd);) {
        if (fd > STDERR_FILENO && fd != dirfd(all))
            visit(context, fd);
    }
    closedir(all);
    return 0;
}

static void close_unless_kept(void *context, int fd)
{
    const int *kept = context;
    if (fd != kept[0] && fd != kept[1])
        close(fd);
}

int process_close_descriptors(int keep, int keep_too)
{
    return process_each_descriptor(close_unless_kept, (int[]){ keep, keep_too });
}

int64_t process_age(pid_t pid)
{
    struct process process;
    if (process_read(pid, &process) < 0)
        return 0;
    return ((int64_t)process_clock() - (int64_t)process.id.born) * 1000 / sysconf(_SC_CLK_TCK);
}
