/* One request to one run, from before it is posted until its effect shows. */
#ifndef CLI_REQUEST_REQUEST_H
#define CLI_REQUEST_REQUEST_H

#include "cli/lookup/run_state.h"
#include "store/request.h"

struct tracked_request {
    struct request request; /* the caller sets its verb */
    bool no_wait;           /* it is enough that the job has taken it */
    bool posted;
    bool rung;
    bool unheard;   /* the ringing failed */
    bool cancelled; /* we have asked Slurm to take the job from the queue */
    bool over;
    int status;   /* once it is over */
    msec_t since; /* when what it waits for last changed */
    msec_t told_at;
    char told[640];
};

/* Moves it on by how the run stands now, and says what has changed. */
void request_advance(struct tracked_request *tracked, const struct run *run);

/* Has the job look now, if it has yet to see the request. Returns whether that was tried. */
bool request_ring(struct tracked_request *tracked, const struct run *run);

/* Whether only news from Slurm can move it on. */
bool request_waits_for_slurm(const struct tracked_request *tracked, const struct run *run);

/* Stops waiting. A request that the job has not taken is withdrawn. */
void request_abandon(struct tracked_request *tracked, const struct run *run, const char *why);

#endif
