/* A cluster of one machine and one job, whose record the lead agent keeps. Runs as the user. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cluster/backend.h"
#include "launch/launch.h"
#include "launch/standalone.h"
#include "util/text.h"

static struct standalone_record *shared;

static int load(struct cluster *cluster, struct fault *fault)
{
    if (!shared && !(shared = standalone_open_record()))
        return fault_errno(fault, "cannot map the run's record");
    *cluster = (struct cluster){ .kill_wait = STANDALONE_KILL_WAIT };
    standalone_cluster(cluster->name, sizeof cluster->name, launch_value(LAUNCH_HOST));
    return 0;
}

static struct job_view view(void)
{
    msec_t held = shared->held;
    msec_t end = shared->end;
    msec_t left = held ? held : end - clock_now();
    return (struct job_view){ .state = shared->cancelled ? JOB_IS_CANCELLED
                                       : left <= 0       ? JOB_IS_TIMED_OUT
                                                         : JOB_IS_RUNNING,
                              .end = end == NEVER ? NEVER : clock_wall() + left,
                              .length = shared->length };
}

static int load_job(uint32_t id, struct job_record *record, struct fault *fault)
{
    (void)id, (void)fault;
    *record = (struct job_record){ .view = view(),
                                   .waits_or_runs = true,
                                   .has_one_node = true,
                                   .user = getuid(),
                                   .node_count = 1,
                                   .submitted = shared->began / SECOND,
                                   .started = shared->began / SECOND };
    text_copy(record->name, sizeof record->name, launch_value(LAUNCH_NAME));
    text_copy(record->work_dir, sizeof record->work_dir, launch_value(LAUNCH_WORK_DIR));
    text_copy(record->nodes, sizeof record->nodes, launch_value(LAUNCH_NODE));
    return 0;
}

const struct backend backend_local = { .load = load, .load_job = load_job };
