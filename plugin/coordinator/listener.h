/* The socket on which the coordinator waits for the agents of the job's steps. */
#ifndef COORDINATOR_LISTENER_H
#define COORDINATOR_LISTENER_H

#include "cluster/cluster.h"

/* Listens as srun would, or on loopback alone if `contact->host` is that. Uses `contact->port` if
 * it is set, and else sets it. */
int listener_open(const struct cluster *cluster, struct contact *contact, struct fault *fault);

#endif
