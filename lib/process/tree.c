/* A snapshot of the processes below this one, from /proc. Runs as the job's user. */
#include "process/tree.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/text.h"

static void add(struct tree *tree, pid_t pid)
{
    struct process process;
    if (process_read(pid, &process) < 0 || process_has_ended(&process))
        return;
    struct process *more = realloc(tree->at, (tree->count + 1) * sizeof *more);
    if (more) {
        tree->at = more;
        tree->at[tree->count++] = process;
    }
}

static void read_all(struct tree *tree)
{
    DIR *all = opendir("/proc");
    for (pid_t pid; all && process_next_number(all, &pid);)
        add(tree, pid);
    if (all)
        closedir(all);
}

static void read_children(struct tree *tree, pid_t pid)
{
    char path[PATH_MAX];
    DIR *threads = opendir(process_path(pid, "task").text);
    for (pid_t thread; threads && process_next_number(threads, &thread);) {
        text_format(path, sizeof path, "/proc/%d/task/%d/children", pid, thread);
        FILE *file = fopen(path, "re");
        for (char child[16]; file && fscanf(file, "%15s", child) == 1;)
            add(tree, (pid_t)strtol(child, NULL, 10));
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
