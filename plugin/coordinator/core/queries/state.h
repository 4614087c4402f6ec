/* All of an attempt's machines. Each field is written only by the file whose header declares it. */
#ifndef CORE_QUERIES_STATE_H
#define CORE_QUERIES_STATE_H

#include "coordinator/core/machines/blame.h"
#include "coordinator/core/machines/deadline.h"
#include "coordinator/core/machines/folder.h"
#include "coordinator/core/machines/handlers.h"
#include "coordinator/core/machines/job.h"
#include "coordinator/core/machines/life.h"
#include "coordinator/core/machines/requests.h"
#include "coordinator/core/machines/requeue.h"
#include "coordinator/core/machines/status.h"
#include "coordinator/core/machines/step_ends.h"
#include "coordinator/core/machines/stop.h"
#include "coordinator/core/machines/terms.h"
#include "coordinator/core/machines/verdict.h"

struct attempt {
    const struct plan *plan;
    char unasked[128]; /* the obstacle of a job that is not to be resumed at all */
    struct out out;
    struct agents agents;
    struct round round;

    struct life life;
    struct stop stop;
    struct job job;
    struct terms terms;
    struct deadline deadline;
    struct handlers handlers;
    struct verdict verdict;
    struct requeue requeue;
    struct blame blame;
    struct step_ends step_ends;
    struct requests requests;
    struct status status;
    struct stages stages;
    struct folder_list folders;
    struct folder *root; /* the job's own */
};

#define EACH_FOLDER(a, f) EACH_OF (&(a)->folders, f)

#endif
