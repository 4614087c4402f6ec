/* Recognises Node.js, and the runtimes that follow it, by the code that a process has loaded. */
#ifndef AGENT_NODE_H
#define AGENT_NODE_H

#include <stdbool.h>
#include <sys/types.h>

bool node_is_in(pid_t pid);

#endif
