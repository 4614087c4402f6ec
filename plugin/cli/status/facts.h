/* What status tells of a run, whichever way it is printed. */
#ifndef CLI_STATUS_FACTS_H
#define CLI_STATUS_FACTS_H

#include "cli/lookup/run_state.h"

/* What is not known is -1 for a step or a length of time, 0 for a moment, and "" for text. The text
 * lasts as long as the run. */
struct facts {
    const char *name;
    const char *nodes;
    const char *way;
    const char *stage;
    int64_t gpus; /* that it holds */
    int64_t ranks;
    int64_t step;
    int64_t step_us; /* 0 unless it is advancing */
    msec_t idle;
    int64_t checkpoint_step;
    msec_t checkpoint_time;
    msec_t next_request;
    const char *next_reason;
    msec_t began;
    msec_t limit;
    msec_t updated;
    char remark[1024]; /* what a reader must know beyond the state's word */
};

void facts_of(const struct run *run, struct facts *facts);

#endif
