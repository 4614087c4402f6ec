/* The coordinator's edges: what its files share. */
#ifndef COORDINATOR_COORDINATOR_H
#define COORDINATOR_COORDINATOR_H

#include "cluster/cluster.h"
#include "coordinator/files/folders.h"
#include "coordinator/worker.h"

struct coordinator {
    struct plan plan;
    struct cluster cluster;
    struct folders folders;
    uint32_t restarts; /* Slurm's count, for this attempt */
    char partition[256];
    int listener;
    int bell;
    int signals;
    msec_t epoch; /* the controller's clock less the monotonic one, at our start */
    msec_t began; /* the lead agent, by the controller's clock */
    struct attempt *attempt;
    msec_t length; /* of the attempt's limit as it began, or NEVER */
    msec_t wake;
};

/* There is one, and its threads live as long as the process. */
extern struct coordinator coordinator;

/* main.c */

msec_t coordinator_now(void);
void coordinator_take(const struct event *event);

/* Puts a record's times on the attempt's clock. */
struct job_view coordinator_view(const struct job_record *record);

/* plan.c: asks Slurm, reads the settings, and listens. It blocks; no script has started yet. Fails
 * with ECANCELED if the attempt is superseded. */

int plan_make(struct job_record *job, struct fault *fault);

/* settings.c */

int settings_read(struct plan *plan, const struct job_record *job, struct fault *fault);

/* actions.c: the actions that take time */

void actions_start(const struct action *action);

/* After the last action: until when to wait for the attempt's record and for the user's notice; 0
 * if not at all. */
msec_t actions_await(void);

/* In the place of all actions, for an attempt that cannot begin. It blocks. */
void actions_refuse(const char *why);

/* From any thread. */
void actions_say(const char *line);
void actions_tell(const char *format, ...) __attribute__((format(printf, 1, 2)));
void actions_empty_trash(const char *dir);

#endif
