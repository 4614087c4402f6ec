/* The coordinator's connections. Each has its descriptor for an id. Any but the lead agent's must
 * prove the attempt's secret before a word of it is passed on. */
#ifndef COORDINATOR_SERVER_H
#define COORDINATOR_SERVER_H

#include <unistd.h>

#include "protocol/message.h"

#define LEAD_AGENT STDIN_FILENO

/* `message` is NULL if the agent is lost; errno is then 0 if its end of the link was closed. */
typedef void server_handler(uint32_t id, struct message *message);

int server_start(int listener, const char *secret, server_handler *handler);

/* A wait also ends while `fd` can be read. */
int server_wake_on(int fd);

void server_send(uint32_t id, const struct message *message);

/* Sends what is queued, waits at most `timeout` (as for poll), and hands on what has come. */
void server_turn(int timeout);

#endif
