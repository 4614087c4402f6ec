/* What --node=LIST stands for. */
#ifndef CLI_LOOKUP_NODE_H
#define CLI_LOOKUP_NODE_H

#include "slurmtools/queue.h"

/* These return an exit status, having said what is wrong. */

/* The jobs that have or had any of the nodes. The caller frees them after a failure too. */
int node_jobs(const char *nodes, struct queue *queue);

/* Whether no job can start on the nodes. */
int node_check_closed(const char *nodes);

/* Names each job that is still on the nodes. Those that are leaving them are waited for first. */
int node_check_empty(const char *nodes, msec_t patience);

#endif
