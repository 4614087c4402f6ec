/* Keeps a script's later lines from running after its program was stopped unfinished. The shells
 * above the program are paused first, and its exit is held, so no parent sees it end. Then the
 * drivers are ended, which are its other parents, and last the shells: their traps run as at a time
 * limit. */
#ifndef AGENT_CORE_PAUSE_H
#define AGENT_CORE_PAUSE_H

#include "agent/core/ids.h"

struct agent;

struct pausing {
    enum pause state;
    int64_t reason;
    struct id_set shells;    /* paused, parents first */
    struct id_set programs;  /* ranks and signal handlers */
    struct id_set launchers; /* between those and the first shell or driver */
    struct id_set held;      /* whose exits are */
    struct id_set drivers;   /* that have had their SIGTERM */
    struct id_set commands;  /* in the foreground of shells that have had their SIGTERM */
    uint32_t round;          /* a drain to answer, or 0 */
    msec_t launchers_until;
    msec_t drivers_until; /* or 0, before their SIGTERM */
    msec_t tick;
    /* These outlast a release. */
    uint64_t disturbed_at; /* the last pause or signal, by host_birth_clock; or 0 */
    bool ended_ancestors;
    bool said_unheld;
};

/* Pauses the shells above the ranks, the sruns, and the handlers of `signal` (unless 0). */
void pause_shells(struct agent *agent, int signal);
void pause_again(const struct agent *agent);
void pause_keep(const struct agent *agent);
void pause_for_stop(struct agent *agent, int64_t reason, int signal);
void pause_note_disturbance(struct agent *agent);

/* From here on, a program that ends has been stopped, and has not finished. */
void pause_expect_ends(struct agent *agent);
void pause_await_script(struct agent *agent, struct process_id script);
void pause_drain(struct agent *agent, uint32_t round);
void pause_release(struct agent *agent);
void pause_end(struct agent *agent, msec_t now);
void pause_end_ancestors(struct agent *agent);
void pause_tick(struct agent *agent, msec_t now);

#endif
