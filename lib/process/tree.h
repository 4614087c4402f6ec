/* A snapshot of the processes below this one. */
#ifndef PROCESS_TREE_H
#define PROCESS_TREE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define SIGNAL_BIT(signal) ((uint64_t)1 << ((signal)-1))

/* Names a process for good: a pid alone can be reused. */
struct process_id {
    pid_t pid;
    uint64_t born;
};

struct process {
    struct process_id id;
    pid_t parent_pid;
    struct process *parent; /* NULL for a child of ours */
    char state;
    char name[16];
    uint64_t caught; /* a SIGNAL_BIT for each */
    uint64_t ignored;
    bool marked; /* for the caller */
};

/* Parents come before their children. */
struct tree {
    struct process *at;
    size_t count;
};

/* A set of processes, in the order in which they were added. */
struct process_set {
    struct process_id *at;
    size_t count;
};

/* The present, as a process_id counts births. */
uint64_t process_clock(void);

int process_read(pid_t pid, struct process *process);

/* Whether a string of its "cmdline" or "environ" matches a shell pattern. */
bool process_has_string(pid_t pid, const char *part, const char *pattern);

/* Reads a variable that the process began with. Returns false if there is none that fits. */
bool process_variable(pid_t pid, const char *name, char *out, size_t size);

/* A zombie is not alive. */
bool process_is_alive(struct process_id id);

/* Leaves out `except` and what is below it. */
void tree_read(struct tree *tree, pid_t except);
void tree_free(struct tree *tree);

/* Returns false if it was there already. */
bool set_add(struct process_set *set, struct process_id id);
void set_clear(struct process_set *set);
bool set_any_alive(const struct process_set *set);

/* Signals those that are still there, the last added first. */
void set_signal(const struct process_set *set, int signal);

#endif
