/* The link to the coordinator. The lead agent starts the coordinator, and starts it again if it
 * dies; the others connect to it, and connect again. */
#ifndef AGENT_CORE_UPLINK_H
#define AGENT_CORE_UPLINK_H

#include "agent/core/host.h"

#define RESTARTS_MAX 8

struct agent;

enum uplink_state {
    UPLINK_IDLE,    /* the job is not known yet */
    UPLINK_RETRY,   /* waiting to connect again */
    UPLINK_GREETED, /* waiting for the welcome */
    UPLINK_UP,
    UPLINK_GONE,
};

struct uplink {
    enum uplink_state state;
    struct contact contact;
    bool signals_reach_all; /* as the welcome said: Slurm signals every process, and not only us */
    bool ends_job;          /* as it said: the task's status becomes the job's */
    bool overdue;           /* the coordinator has not put its watchdog off */
    unsigned generation;
    unsigned silence; /* seconds of waiting since it was last heard from */
    msec_t tick;
};

enum silence {
    SILENCE_BEARABLE,
    SILENCE_LOSES_LINK,
    SILENCE_HOPELESS
};

/* These two return false if there is no coordinator to be had. Only a step has a `contact`. */
bool uplink_start(struct agent *agent, const char *contact);
bool uplink_retry(struct agent *agent);

/* Returns false if that is no welcome, or a stranger's. */
bool uplink_take_welcome(struct agent *agent, const struct message *welcome);
void uplink_note_word(struct agent *agent);
void uplink_note_overdue(struct agent *agent);
void uplink_send(const struct agent *agent, struct message message);
void uplink_close(struct agent *agent, enum uplink_state next);

/* Whether there is a coordinator, or will be again. */
bool uplink_is_active(const struct agent *agent);

/* Until the coordinator has been heard, new clients wait in the kernel's queue. */
bool uplink_takes_clients(const struct agent *agent);
enum silence uplink_count_silence(struct agent *agent);
void uplink_plan_tick(struct agent *agent, bool waiting, msec_t now);

#endif
