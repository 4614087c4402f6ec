/* The agents' wall clocks, each against ours, which is the controller's. Times are converted as
 * they cross a link, so that nothing else need know of it. */
#ifndef COORDINATOR_CLOCKS_H
#define COORDINATOR_CLOCKS_H

#include "protocol/message.h"
#include "util/clock.h"

void clocks_convert_heard(uint32_t agent, struct message *message);
void clocks_convert_sent(uint32_t agent, struct message *message);

/* Tells the log if this node's own is far off. */
void clocks_report(void);

#endif
