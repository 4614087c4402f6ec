/* The example's all-reduce: every rank talks to rank 0 over TCP, where a real program would use
 * MPI or NCCL. The nodes must share a byte order. Any failure ends the program with a message. */
#ifndef TRAINER_NET_H
#define TRAINER_NET_H

#include <stddef.h>
#include <stdint.h>

struct net;

/* Waits for the other ranks, which find rank 0 through a file in `dir`. One rank needs neither. */
struct net *net_join(const char *dir, int rank, int world_size);

/* Replaces each value by its sum over all ranks. Blocks until every rank has called it. */
void net_sum(struct net *net, int64_t *values, size_t count);

void net_leave(struct net *net);

#endif
