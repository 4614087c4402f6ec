/* Where a job's coordinator listens, and the attempt's secrets. Each end proves one of the two, so
 * neither a stranger's agent nor a stranger who has taken over the port is believed. */
#ifndef PROTOCOL_CONTACT_H
#define PROTOCOL_CONTACT_H

#include <stdbool.h>

#define SECRET_SIZE 33
#define CONTACT_MAX 400

/* Hosts with a meaning: a job of one node, and wherever the step's srun runs. */
#define CONTACT_LOOPBACK "127.0.0.1"
#define CONTACT_SRUN "-"

struct contact {
    char secret[SECRET_SIZE]; /* an agent's */
    char proof[SECRET_SIZE];  /* the coordinator's */
    char port[8];
    char host[256];
};

void contact_format(const struct contact *contact, char text[CONTACT_MAX]);
int contact_parse(struct contact *contact, const char *text);

/* Takes the same time wherever the two differ. */
bool contact_matches(const char secret[SECRET_SIZE], const char *offered);

#endif
