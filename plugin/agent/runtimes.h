/* The runtimes and tools that catch a signal for ends of their own. */
#ifndef AGENT_RUNTIMES_H
#define AGENT_RUNTIMES_H

#include "process/tree.h"

/* Whether the process is one that keeps this signal. Says so, once for each kind. */
bool runtimes_keep(const struct process *process, int signal, const char *node);

#endif
