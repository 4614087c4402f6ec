/* A handle's insides. */
#ifndef CLIENT_RUN_H
#define CLIENT_RUN_H

#include <limits.h>
#include <stdbool.h>

#include "autoresume.h"
#include "client/devices.h"
#include "protocol/local.h"
#include "protocol/page.h"
#include "solo/solo.h"
#include "util/fault.h"

enum run_state {
    RUN_TRAINING = 0,
    RUN_ASKED, /* a poll said to save */
    RUN_SAVING,
};

enum {
    BACKGROUND_NONE,
    BACKGROUND_OPEN,
    BACKGROUND_ENDED
};

/* The writer fills in the rest before it stores BACKGROUND_ENDED. */
struct background {
    _Atomic uint32_t state; /* a futex */
    int result;
    int error;
    struct fault fault;
};

struct autoresume {
    struct page *page; /* the agent's, or own_page */
    int64_t polled;    /* the last step given to a poll */
    union {
        struct {
            uint16_t state;       /* an enum run_state */
            uint16_t early_polls; /* how many are still to look at the GPUs */
        };
        uint32_t unusual; /* both, for a poll's one test */
    };
    _Atomic int socket; /* to the agent; -1 when alone */
    bool inert;         /* in a rank's child */
    uint32_t vote;      /* the last one that this rank took part in */
    int64_t reason;
    int64_t saving;    /* the step asked for, or begun */
    bool saving_alone; /* in solo's folder, and not the coordinator's */
    bool stands_still; /* until the open save is over, even if that is in the background */
    struct background background;
    msec_t busy_since;
    int rank;
    int world_size;
    struct solo *solo;
    struct autoresume *next;
    struct page own_page;
    int64_t latest_step;
    char latest[PATH_MAX];
    char dir[PATH_MAX];
    char folder[PATH_MAX];
    char committed[PATH_MAX];
    struct packet reply;
    struct devices devices;
};

/* This thread's last error. */
struct fault *run_fault(void);

/* Returns the reply's type; the reply is in run->reply. MSG_ALONE stands for any loss of the agent
 * or the coordinator, and MSG_REFUSED has set the error. */
int run_call(autoresume_t *run, const struct message *request);

/* Sends a message that has no reply. */
void run_tell(autoresume_t *run, const struct message *message);

/* Lets go of the agent. The page stays, since another thread may be polling. */
void run_go_alone(autoresume_t *run);

/* Makes the last commit the handle's latest checkpoint. */
void run_take_committed(autoresume_t *run);

/* background.c */

bool background_is_open(const autoresume_t *run);

/* The writer's last use of the handle. */
void background_end(autoresume_t *run, int result);

/* For the training thread: takes in a background save that has ended. */
void background_collect(autoresume_t *run, bool wait);

#endif
