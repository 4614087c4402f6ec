/* The attempt from its start to the last word, and its script. */
#ifndef CORE_MACHINES_LIFE_H
#define CORE_MACHINES_LIFE_H

#include "coordinator/core/base/out.h"

#define REJOIN_PATIENCE (10 * SECOND) /* for ranks, after a restart */

enum life_state {
    LIFE_STARTING, /* the job's folder is opened */
    LIFE_RUNNING,  /* the script runs, or a stop is under way */
    LIFE_JUDGING,  /* the script has ended by itself */
    LIFE_ENDING,   /* the shells end, and their traps run */
    LIFE_CLOSING,  /* the job is requeued */
    LIFE_OVER,
};

struct life {
    enum life_state state;
    msec_t since;
    msec_t settled_at;          /* by when the agents of a coordinator before us have come back */
    enum pause inherited_pause; /* of the lead agent, when it greeted us */
    enum reason inherited_cause;
    bool script_ended;
    int script_status;
    int crash_status;      /* of a failure that we have taken up, or 0 */
    msec_t resubmit_since; /* while a resubmission awaits its answer; else 0 */
    bool resubmitted;
};

struct exit_text {
    char text[48];
};

/* "ended with exit code 3". */
struct exit_text exit_show(int status);

void life_enter(struct life *life, struct out *out, enum life_state state);
void life_inherit(struct life *life, const struct message *hello);
void life_settle_by(struct life *life, msec_t when);
void life_end_script(struct life *life, int status);
void life_take_up_crash(struct life *life, int status);
void life_ask_resubmit(struct life *life, msec_t now);
void life_answer_resubmit(struct life *life, bool allowed);

#endif
