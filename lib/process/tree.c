/* A snapshot of the processes below this one, from /proc. Runs as the job's user. */
#include "process/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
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

uint64_t process_clock(void)
{
    struct timespec now;
    long rate = sysconf(_SC_CLK_TCK);
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)(now.tv_sec * rate + now.tv_nsec / (1000000000 / rate));
}

int process_read(pid_t pid, struct process *process)
{
    char path[64];
    char stat[1024];
    text_format(path, sizeof path, "/proc/%d/stat", pid);
    if (files_read_start(path, stat, sizeof stat) < 0)
        return -1;
    char *open = strchr(stat, '(');
    char *close = strrchr(stat, ')'); /* the name may hold brackets and spaces */
    if (!open || !close) {
        errno = ESRCH;
        return -1;
    }
    *close = '\0';
    *process = (struct process){ .id.pid = pid };
    text_copy(process->name, sizeof process->name, open + 1);

    char *rest = close + 1;
    for (int field = STAT_STATE; field <= STAT_CAUGHT; field++) {
        const char *word = strtok_r(rest, " ", &rest);
        uint64_t number = word ? strtoull(word, NULL, 10) : 0;
        if (field == STAT_STATE && word)
            process->state = *word;
        else if (field == STAT_PARENT)
            process->parent_pid = (pid_t)number;
        else if (field == STAT_THREADS && number > 1 && process->state == 'Z')
            process->state = 'S'; /* only its first thread has ended */
        else if (field == STAT_BORN)
            process->id.born = number;
        else if (field == STAT_IGNORED)
            process->ignored = number;
        else if (field == STAT_CAUGHT)
            process->caught = number;
    }
    return 0;
}

/* The first that matches, for the caller to free; or NULL. */
static char *find_string(pid_t pid, const char *part, const char *pattern)
{
    char path[64];
    text_format(path, sizeof path, "/proc/%d/%s", pid, part);
    FILE *file = fopen(path, "re");
    char *entry = NULL;
    size_t size = 0;
    bool found = false;
    while (file && !found && getdelim(&entry, &size, '\0', file) > 0)
        found = fnmatch(pattern, entry, 0) == 0;
    if (file)
        fclose(file);
    if (found)
        return entry;
    free(entry);
    return NULL;
}

bool process_has_string(pid_t pid, const char *part, const char *pattern)
{
    char *entry = find_string(pid, part, pattern);
    bool found = entry != NULL;
    free(entry);
    return found;
}

bool process_variable(pid_t pid, const char *name, char *out, size_t size)
{
    char pattern[128];
    text_format(pattern, sizeof pattern, "%s=*", name);
    char *entry = find_string(pid, "environ", pattern);
    bool found = entry && text_copy(out, size, entry + strlen(name) + 1) == 0;
    free(entry);
    return found;
}

static bool has_ended(const struct process *process)
{
    return process->state == 'Z' || process->state == 'X';
}

bool process_is_alive(struct process_id id)
{
    struct process now;
    return process_read(id.pid, &now) == 0 && now.id.born == id.born && !has_ended(&now);
}

static void add(struct tree *tree, const char *pid_text)
{
    int64_t pid;
    struct process process;
    if (text_to_number(pid_text, INT32_MAX, &pid) < 0 || process_read((pid_t)pid, &process) < 0 ||
        has_ended(&process))
        return;
    struct process *more = realloc(tree->at, (tree->count + 1) * sizeof *more);
    if (more) {
        tree->at = more;
        tree->at[tree->count++] = process;
    }
}

static void read_all(struct tree *tree)
{
    DIR *proc = opendir("/proc");
    const struct dirent *entry;
    while (proc && (entry = readdir(proc)))
        add(tree, entry->d_name);
    if (proc)
        closedir(proc);
}

static void read_children(struct tree *tree, pid_t pid)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    const struct dirent *thread;
    while (threads && (thread = readdir(threads))) {
        text_format(path, sizeof path, "/proc/%d/task/%s/children", pid, thread->d_name);
        FILE *file = *thread->d_name == '.' ? NULL : fopen(path, "re");
        for (char child[16]; file && fscanf(file, "%15s", child) == 1;)
            add(tree, child);
        if (file)
            fclose(file);
    }
    if (threads)
        closedir(threads);
}

/* Where the kernel lists children, a node's many agents need not each read all of /proc. */
static void read_below(struct tree *tree)
{
    if (access("/proc/thread-self/children", R_OK) < 0) {
        read_all(tree);
        return;
    }
    read_children(tree, getpid());
    for (size_t i = 0; i < tree->count; i++)
        read_children(tree, tree->at[i].id.pid);
}

/* Moves the children of `pid` up to the end of the first `kept` entries. */
static size_t gather(struct tree *tree, size_t kept, pid_t pid, struct process *parent,
                     pid_t except)
{
    for (size_t i = kept; i < tree->count; i++) {
        struct process child = tree->at[i];
        if (child.parent_pid != pid || child.id.pid == except)
            continue;
        child.parent = parent;
        tree->at[i] = tree->at[kept];
        tree->at[kept++] = child;
    }
    return kept;
}

void tree_read(struct tree *tree, pid_t except)
{
    *tree = (struct tree){ 0 };
    read_below(tree);
    size_t kept = gather(tree, 0, getpid(), NULL, except);
    for (size_t i = 0; i < kept; i++)
        kept = gather(tree, kept, tree->at[i].id.pid, &tree->at[i], except);
    tree->count = kept;
}

void tree_free(struct tree *tree)
{
    free(tree->at);
    *tree = (struct tree){ 0 };
}

bool set_add(struct process_set *set, struct process_id id)
{
    for (size_t i = 0; i < set->count; i++) {
        if (set->at[i].pid == id.pid && set->at[i].born == id.born)
            return false;
    }
    struct process_id *more = realloc(set->at, (set->count + 1) * sizeof *more);
    if (more) {
        set->at = more;
        set->at[set->count++] = id;
    }
    return true;
}

void set_clear(struct process_set *set)
{
    free(set->at);
    *set = (struct process_set){ 0 };
}

bool set_any_alive(const struct process_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        if (process_is_alive(set->at[i]))
            return true;
    }
    return false;
}

void set_signal(const struct process_set *set, int signal)
{
    for (size_t i = set->count; i-- > 0;) {
        if (process_is_alive(set->at[i]))
            kill(set->at[i].pid, signal);
    }
}
