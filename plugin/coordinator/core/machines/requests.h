/* What autoresume checkpoint, requeue and stop have asked for. Each is kept until its answer is
 * seen to be written. */
#ifndef CORE_MACHINES_REQUESTS_H
#define CORE_MACHINES_REQUESTS_H

#include "coordinator/core/base/out.h"
#include "coordinator/core/types/event.h"

struct kept_request {
    struct request request;
    msec_t since;
};

struct requests {
    struct kept_request all[REQUESTS_MAX];
    int count;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `r` is being declared. */
#define EACH_TAKEN(requests, r)                                                                    \
    for (struct kept_request *r = (requests)->all; r < (requests)->all + (requests)->count; r++)   \
        if (r->request.state == REQUEST_TAKEN)
/* NOLINTEND(bugprone-macro-parentheses) */

/* When the last one with that verb was taken, or 0. */
msec_t requests_last_taken(const struct requests *requests, enum request_verb verb);

/* `posted` are those that still await their last answer in the folder. */
void requests_forget_answered(struct requests *requests, const struct request *posted, int count);
/* NULL if it is known already, or there is no room. */
struct kept_request *requests_add(struct requests *requests, const struct request *request,
                                  msec_t now);
void requests_answer(struct kept_request *kept, struct out *out, enum request_state state,
                     int64_t step, const char *detail);
void requests_refuse(struct kept_request *kept, struct out *out, const char *why);

#endif
