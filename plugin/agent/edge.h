/* The agent's edge: the host that its core asks for, on a real machine. */
#ifndef AGENT_EDGE_H
#define AGENT_EDGE_H

#include <netdb.h>
#include <signal.h>

#include "agent/core/agent.h"
#include "launch/standalone.h"
#include "process/invocation.h"
#include "process/tree.h"
#include "protocol/link.h"
#include "protocol/local.h"
#include "recipe/match.h"

#define LISTENERS_MAX 17

struct host {
    struct agent agent;
    int channel; /* to the child, until it has its variables; or -1 */
    int signals;
    int listeners[LISTENERS_MAX]; /* the first is in our own network; others may be -1 */
    char socket[LOCAL_NAME_MAX];
    size_t client_count;

    struct link link;
    struct addrinfo *addresses, *address;
    pid_t coordinator; /* the lead agent's child, or 0 */
    int link_ahead;    /* to one that waits for an srun's job; or -1 */
    int watchdog;      /* a timer that it keeps putting off; or -1 */
    bool rests;        /* the lead agent's: the job has ranks */

    int observer;      /* to the thread that sees the run's files; or -1 */
    bool missed_files; /* some of what happened to them was not seen, or not passed on */

    struct standalone_record *record; /* or NULL, in a job */
    struct invocation typed;          /* to run again */
};

struct connection {
    struct client client; /* first, so that either leads to the other */
    int fd, page_fd;
};

/* sockets.c */
void sockets_accept(struct host *host, int listener);
void sockets_serve_client(struct host *host, struct client *client);
bool sockets_know_of_ranks(const struct host *host);
void sockets_free_closed(struct host *host);
void sockets_serve_link(struct host *host);

/* family.c */
void family_close_channel(struct host *host);
int family_open_signals(struct host *host);
void family_serve_signals(struct host *host);
void family_spawn_ahead(struct host *host);
void family_reap(struct host *host);

/* exits.c */
bool exits_is_held(pid_t pid);
void exits_take(struct host *host, pid_t pid, int status); /* all that waitpid tells */

/* observing.c */
void observing_start(struct host *host, const char *dir, const char *checkpoint);
void observing_serve(struct host *host);
void observing_settle(void);
void observing_rest(bool rests);

/* rerun.c */
int rerun_open_record(struct host *host);
void rerun_prepare(struct host *host);

/* programs.c: the answer lasts until the next call */
const struct recipe_command *programs_read_command(const struct process *process);

/* recipes.c: the shipped ones, even before a coordinator has sent more */
const struct recipes *recipes_table(void);

/* node.c */
bool node_is_in(pid_t pid);

/* containers.c */
void containers_start(const char *dir);
msec_t containers_wake(const struct host *host);
void containers_look(struct host *host);
void containers_check_rank(struct host *host, pid_t pid);

/* doors.c */
void doors_open(struct host *host, pid_t pid);

/* bare_steps.c */
msec_t bare_steps_wake(void);
void bare_steps_look(struct host *host, bool at_once);

#endif
