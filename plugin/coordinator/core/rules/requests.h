/* Taking and answering the requests of autoresume checkpoint, requeue and stop.
 *
 * The last two make the same stop as the checkpoint signal from outside, which any real cause
 * outranks. They are answered only as the attempt ends, so a restarted coordinator finds them. */
#ifndef CORE_RULES_REQUESTS_H
#define CORE_RULES_REQUESTS_H

#include "coordinator/core/queries/now.h"

void on_requests(struct attempt *a, const struct request *posted, int count);
void requests_rule(struct attempt *a);
void answer_requests_at_end(struct attempt *a, const struct conclusion *conclusion,
                            const char *why);

#endif
