/* The coordinator's connections. The lead agent has id 0; any other must prove the attempt's
 * secret before a word of it is passed on. */
#ifndef COORDINATOR_SERVER_H
#define COORDINATOR_SERVER_H

#include "coordinator/core/attempt.h"

#define LEAD_AGENT 0

typedef void server_handler(void *context, const struct event *event);

struct server;

struct server *server_create(int lead, int listener, const char *secret, server_handler *handler,
                             void *context);

/* A wait also ends while `fd` can be read. */
int server_wake_on(struct server *server, int fd);

void server_send(struct server *server, uint32_t id, const struct message *message);

/* Sends what is queued, waits at most `timeout` (as for poll), and hands on what has come. */
void server_turn(struct server *server, int timeout);

#endif
