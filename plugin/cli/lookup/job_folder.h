/* Finds the folder of a job that Slurm knows. */
#ifndef CLI_LOOKUP_JOB_FOLDER_H
#define CLI_LOOKUP_JOB_FOLDER_H

#include "slurmtools/queue.h"
#include "store/registry.h"

struct index {
    struct registry_entry *entries; /* newest first */
    size_t count;
};

/* The caller's registry. One that cannot be read is said to be so, and is empty. */
struct index job_folder_load_index(void);

/* Looks in the index, in the job's log, and in the default place. */
bool job_folder_find(const struct queue_job *job, const struct index *index, char dir[PATH_MAX]);

#endif
