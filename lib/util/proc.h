/* One process's entry in /proc. A `part` is a name in it, such as "cmdline" or "fd/0". */
#ifndef UTIL_PROC_H
#define UTIL_PROC_H

#include <dirent.h>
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
    struct process *parent; /* in a tree; NULL for a child of ours */
    char state;
    char name[16];
    uint64_t caught; /* a SIGNAL_BIT for each */
    uint64_t ignored;
    bool marked; /* for the caller */
};

struct process_path {
    char text[64];
};

struct process_path process_path(pid_t pid, const char *part);

/* These two read up to size - 1 bytes, and always terminate `out`. They return how many, or -1. */
int process_read_part(pid_t pid, const char *part, char *out, size_t size);
int process_read_link(pid_t pid, const char *part, char *out, size_t size);

/* The present, as a process_id counts births. */
uint64_t process_clock(void);

int process_read(pid_t pid, struct process *process);

/* In milliseconds; 0 if it is not there. */
int64_t process_age(pid_t pid);

/* A zombie has ended, and is not alive. */
bool process_has_ended(const struct process *process);
bool process_is_alive(struct process_id id);

/* Visits the strings of its "cmdline" or "environ" until a visit returns true, and says if one did.
 * The environment is the one that the process began with, whatever it has set since. */
typedef bool process_visitor(void *context, const char *text);
bool process_each_string(pid_t pid, const char *part, process_visitor *visit, void *context);

/* Whether one of those strings matches a shell pattern. */
bool process_has_string(pid_t pid, const char *part, const char *pattern);

/* Returns false if there is no such variable that fits. */
bool process_variable(pid_t pid, const char *name, char *out, size_t size);

/* The next process, thread or descriptor that a folder of /proc lists. False after the last. */
bool process_next_number(DIR *folder, int *number);

/* These two are about this process's descriptors above standard error. -1 keeps none. */
int process_each_descriptor(void (*visit)(void *context, int fd), void *context);
int process_close_descriptors(int keep, int keep_too);

#endif
