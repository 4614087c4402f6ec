/* A way to have a program save before its attempt ends. ways/table.c has one row for each, and only
 * the files beside it know which is which. A way that pauses the shells needs `ask`, and one that
 * enters STOP_ASKING needs `await`. The other calls but `fits` may be NULL. */
#ifndef CORE_TYPES_WAY_H
#define CORE_TYPES_WAY_H

#include <stdbool.h>

struct attempt;

enum fit {
    FIT_NO,
    FIT_UNKNOWN,
    FIT_YES
};

/* What a stop has shown, beyond the checkpoints that were seen. */
struct stop_result {
    bool finished; /* a program has come to the end of its training */
    bool trusted;  /* it has probably saved, where we cannot see it */
    bool harmed;   /* it has failed after the signal; whether it saved first is still to tell */
};

struct way {
    bool by_vote;
    bool by_signal;
    bool script_in_charge; /* no shell is paused, and only the lead agent is asked */

    enum fit (*fits)(const struct attempt *a);
    void (*find_out)(struct attempt *a); /* while that is unknown */
    void (*begin)(struct attempt *a);    /* while there is a cause, and no stop has begun */
    void (*ask)(struct attempt *a);      /* once the shells are paused */
    void (*await)(struct attempt *a);    /* while it asks */
    void (*linger)(struct attempt *a);   /* while the programs have yet to end */
    struct stop_result (*judge)(const struct attempt *a);
};

#endif
