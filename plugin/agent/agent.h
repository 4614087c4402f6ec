/* The agent: the parent of one task, or of a batch script. What its files share. */
#ifndef AGENT_AGENT_H
#define AGENT_AGENT_H

#include <netdb.h>
#include <signal.h>
#include <stdbool.h>

#include "config/stage.h"
#include "config/values.h"
#include "process/tree.h"
#include "protocol/contact.h"
#include "protocol/link.h"
#include "protocol/local.h"
#include "protocol/page.h"

#define CLIENTS_MAX 1024

enum role {
    AS_BATCH,
    AS_STEP,
    AS_SRUN, /* or below a shell, in a job, by `autoresume run` */
    AS_LOCAL
};

enum client_kind {
    CLIENT_NEW,
    CLIENT_ATTACHING,
    CLIENT_RANK,
    CLIENT_STAGE
};

struct client {
    struct client *next;
    int fd;
    uint32_t slot;
    struct process_id id;
    enum client_kind kind;
    struct page *page;
    int page_fd;
    /* All that a restarted coordinator needs to be told. */
    char stage[STAGE_MAX + 1];
    char folder[2 * STAGE_MAX]; /* of its own dir=, below the job's; or empty */
    int64_t begun; /* 1 more than the step of its last MSG_BEGIN that was answered, or 0 */
    int64_t rank;
    int64_t world_size;
    int64_t fingerprint;
    enum standing standing;
    struct message save; /* the last MSG_GO or MSG_FOLDER, without its text */
    char *request;       /* the encoded request that awaits a reply, or NULL */
    bool gated;          /* the coordinator is not ready for it */
};

enum uplink_state {
    UPLINK_IDLE,    /* the job is not known yet */
    UPLINK_RETRY,   /* waiting to connect again */
    UPLINK_GREETED, /* waiting for the welcome */
    UPLINK_UP,
    UPLINK_GONE,
};

struct uplink {
    enum uplink_state state;
    struct link link;
    struct contact contact;
    struct addrinfo *addresses;
    struct addrinfo *address;
    pid_t coordinator; /* the lead agent's child */
    int watchdog;      /* a timer that it keeps putting off; or -1 */
    bool overdue;      /* that has run out */
    unsigned generation;
    unsigned silence;    /* seconds of waiting since it was last heard from */
    unsigned term_ticks; /* for which a SIGTERM has been held with no coordinator to ask */
    msec_t tick;
};

struct stop {
    enum pause state;
    int64_t reason;
    struct process_set shells;    /* paused, parents first */
    struct process_set programs;  /* ranks and signal handlers */
    struct process_set launchers; /* between those and the shells */
    struct process_set commands;  /* in the foreground of shells that have had their SIGTERM */
    uint32_t round;               /* a drain to answer, or 0 */
    msec_t launchers_until;
    msec_t tick;
};

struct agent {
    enum role role;
    bool by_command; /* `autoresume run` started us, and not the plugin */
    pid_t script;    /* the batch script, if `autoresume run` found it above; or 0 */
    const char *node;
    int64_t rank; /* of its task in the step */
    int64_t world_size;
    msec_t step_end; /* by the wall clock, or 0 */
    msec_t limit;    /* likewise, from the coordinator */

    pid_t child;
    bool child_ended;
    int child_status;
    msec_t linger_until; /* for a SIGTERM that is on its way to us too; or NEVER */
    int channel;         /* to the child, until it has its variables */

    int signals;
    bool signals_reach_all; /* Slurm signals every process, and not only us */
    int checkpoint_signal;
    bool signal_given; /* by the user, and not by a default */
    bool holds_term;
    bool child_got_term; /* Slurm sent it the one that we hold, too */
    bool term_for_group;
    bool passed_term;
    bool parted;           /* the script has a process group of its own */
    bool delivered;        /* the checkpoint signal from outside has reached the programs already */
    msec_t interrupted_at; /* by the terminal; or 0 */
    uint64_t disturbed_at; /* the last pause or signal, by process_clock; or 0 */
    char launchers[VALUE_MAX];

    int listener;
    char socket[LOCAL_NAME_MAX];
    struct client *clients;
    size_t client_count;
    uint32_t last_slot;

    struct uplink uplink;
    struct stop stop;
};

/* clients.c: ranks and commands on this node */

void clients_accept(struct agent *agent);
void clients_serve(struct agent *agent, struct client *client);
void clients_sweep(struct agent *agent); /* frees those that were closed */
struct client *clients_find(const struct agent *agent, uint32_t slot);
void clients_reply(struct agent *agent, struct client *client, const struct message *reply);
void clients_resend(struct agent *agent, struct client *client);
void clients_rejoin(struct agent *agent);
void clients_abandon(struct agent *agent);
bool clients_are_waiting(const struct agent *agent);

/* uplink.c: the link to the coordinator */

void uplink_start(struct agent *agent);
void uplink_send(struct agent *agent, struct message message);
void uplink_serve(struct agent *agent);
void uplink_bark(struct agent *agent);
void uplink_tick(struct agent *agent);
void uplink_abandon(struct agent *agent); /* goes on with no coordinator */
void uplink_close(struct agent *agent);

/* orders.c */

void orders_obey(struct agent *agent, const struct message *order);

/* signals.c */

int signals_open(struct agent *agent);
void signals_part_groups(struct agent *agent);
void signals_join_script_group(const struct agent *agent);
void signals_leave_script_group(const struct agent *agent);
void signals_take_for_group(struct agent *agent, int signal);
void signals_serve(struct agent *agent);
void signals_hold_term(struct agent *agent, bool reached);
void signals_settle_term(struct agent *agent, bool pass);

/* shells.c: keeps a script's later lines from running */

/* Pauses the shells above the ranks, the sruns, and the handlers of `signal` (unless 0). */
void shells_pause(struct agent *agent, int signal);
void shells_drain(struct agent *agent, uint32_t round);
void shells_release(struct agent *agent);
void shells_end(struct agent *agent);
void shells_end_ancestors(struct agent *agent);
void shells_tick(struct agent *agent);

/* routing.c */

/* Marks the topmost process of each branch that really handles the signal. Returns how many. */
size_t routing_mark(const struct agent *agent, struct tree *tree, int signal);
void routing_probe(struct agent *agent, const struct message *order);
void routing_signal(struct agent *agent, const struct message *order);
void routing_sweep(struct agent *agent, const struct message *order);

/* life.c: the child's start and end, and our own */

void life_read_tree(const struct agent *agent, struct tree *tree);
void life_release_child(struct agent *agent, const struct message *start);
void life_reap(struct agent *agent);
void life_report_end(struct agent *agent);
void life_check(struct agent *agent);
void life_kill_leftovers(struct agent *agent);

/* `code` is an exit code, or -1 to end as the child did. */
_Noreturn void life_exit(struct agent *agent, int code);

/* warden.c: stands in for Slurm outside any job */

int warden_start(void);
msec_t warden_wake(const struct agent *agent);
void warden_tick(struct agent *agent);
bool warden_has_cut_short(const struct agent *agent);
bool warden_has_cancelled(void);
bool warden_awaits_cancel(const struct agent *agent); /* the coordinator is sure to act on it */
void warden_suspend(struct agent *agent, int signal);
void warden_interrupt(struct agent *agent, int signal);
void warden_note_end(struct agent *agent);
void warden_clear(struct agent *agent);

/* bare_steps.c: steps whose tasks have no agents */

msec_t strays_wake(void);
void strays_look(const struct agent *agent, bool at_once);

/* rerun.c: an srun that asks for a further allocation, or a run outside any job */

void rerun_prepare(pid_t command);
void rerun_now(struct agent *agent, const char *ticket);

#endif
