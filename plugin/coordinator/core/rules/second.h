/* Keeps a second program from the first one's checkpoints. A program is known by its command line.
 *
 * That may change between attempts, so a new one is let in at each start. But one that was seen
 * beside the first stays refused: it would get the folder whenever the first is skipped or late. */
#ifndef CORE_RULES_SECOND_H
#define CORE_RULES_SECOND_H

#include "coordinator/core/queries/now.h"

#define STAGE_FIX "give each its own dir=, or its own folder with: autoresume stage NAME -- COMMAND"

bool is_second_program(const struct folder *f, const struct message *request);
void refuse_second_program(struct attempt *a, struct folder *f, const struct client *client,
                           const struct message *request);
/* For one that is let in, as it is where there is nothing of the first one's to load. */
void forget_refusal(struct folder *f, const struct message *request);

#endif
