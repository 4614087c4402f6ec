/* Finds and starts programs as the job would, for those of ours that lack its environment. */
#ifndef LAUNCH_JOB_PROGRAMS_H
#define LAUNCH_JOB_PROGRAMS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

bool job_programs_can_run(const char *path);

/* In the job's PATH, whose relative entries are passed over, or else in the system's. */
bool job_programs_find(const char *name, char path[PATH_MAX]);

struct job_environment {
    char *variables[32]; /* ends in NULL */
    size_t count;
};

/* Starts the environment of such a program: who the user is, and where the job finds things. */
void job_environment_begin(struct job_environment *environment);

/* Does nothing if `value` is NULL. */
void job_environment_add(struct job_environment *environment, const char *name, const char *value);
void job_environment_free(struct job_environment *environment);

#endif
