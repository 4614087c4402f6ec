/* One history: a job from its submission to its end, with all that befalls it. */
#ifndef SIM_HISTORY_H
#define SIM_HISTORY_H

#include <stdint.h>

enum mishap {
    MISHAP_LIMIT_MOVED,
    MISHAP_SUSPEND,
    MISHAP_PREEMPT_WITH_GRACE,
    MISHAP_PREEMPT,
    MISHAP_SCANCEL,
    MISHAP_REQUEUE,
    MISHAP_REQUEUE_FORBIDDEN,
    MISHAP_CONTROLLER_DOWN,
    MISHAP_CONTROLLER_SLOW,
    MISHAP_STRAY_TERM,
    MISHAP_OUTSIDE_SIGNAL,
    MISHAP_STOP_FILE,
    MISHAP_COMMAND,
    MISHAP_TASK_KILLED,
    MISHAP_TASK_HUNG,
    MISHAP_TASK_SLOW,
    MISHAP_WRITE_FAILS,
    MISHAP_AGENT_KILLED,
    MISHAP_COORDINATOR_KILLED,
    MISHAP_COORDINATOR_DOOMED,
    MISHAP_NODE_DEAD,
    MISHAP_LINK_CUT,
    MISHAP_DISK_STUCK,
    MISHAP_DISK_FULL,
    MISHAP_COUNT
};

/* Sums over all histories so far. */
struct tally {
    int64_t events; /* given to the state machine */
    int64_t attempts, commits, requeues, reruns;
    int64_t completed, cancelled, unfinished;
    int64_t mishaps[MISHAP_COUNT];
};

extern struct tally tally;

const char *mishap_name(enum mishap mishap);

/* A hash of every action that the coordinators have taken since it was last asked for. */
uint64_t history_take_digest(void);

/* Returns NULL, or the promise that was broken. */
const char *history_run(uint64_t seed);

/* The same for a `story` that fills in the empty world itself, and then calls history_play. */
const char *history_try(uint64_t seed, void (*story)(void));
void history_play(void);

#endif
