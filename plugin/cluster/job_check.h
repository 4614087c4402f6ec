/* Runs the health probe on each node of a job, with the job's devices. */
#ifndef CLUSTER_JOB_CHECK_H
#define CLUSTER_JOB_CHECK_H

#include <stddef.h>
#include <stdint.h>

#include "gpu/result.h"
#include "util/say.h"

struct job_check {
    uint32_t job;
    uint32_t gpus;    /* of the whole job; with 0, nothing is done */
    const char *skip; /* nodes of the job that are known to be dead, parted by commas; may be "" */
    msec_t patience;  /* a node that has not answered by then is not blamed */
    sayer *tell;
};

/* Blocks for at most check->patience and a second, unless the controller takes longer to give the
 * job's record. The job must still be RUNNING. Writes the nodes whose GPUs failed into `failed`,
 * parted by commas. Each gets a line, and so does the outcome. */
void job_check_run(const struct job_check *check, char *failed, size_t size);

#endif
