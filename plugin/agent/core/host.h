/* All that the core asks of the world. The edge defines these functions, and so does the
 * simulation. None of them calls back into the core. */
#ifndef AGENT_CORE_HOST_H
#define AGENT_CORE_HOST_H

#include "process/types.h"
#include "protocol/contact.h"
#include "protocol/message.h"
#include "protocol/page.h"

#define PROGRAM_NAME_MAX 64

/* NOLINTBEGIN(bugprone-macro-parentheses): `p` is being declared. */
#define EACH_PROCESS(p, tree)                                                                      \
    for (struct process *p = (tree).at; p != (tree).at + (tree).count; p++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct client;
struct host;

void host_say(const char *line);
msec_t host_wall_clock(void); /* only to be told to the coordinator */

/* Processes. The tree is those below the agent, less the coordinator; the caller frees `at`. */
struct tree host_read_tree(struct host *host);
int host_read_process(pid_t pid, struct process *process);
pid_t host_parent(struct host *host);
bool host_is_alive(struct process_id id);
uint64_t host_birth_clock(void);
void host_signal(struct host *host, pid_t pid, int signal); /* a negative pid names a group */
size_t host_signal_all(struct host *host, int signal);      /* returns how many */

/* A process whose exit is held is not alive once it has come to it, but its parent cannot tell.
 * The kernel may refuse, as for one that is being debugged. */
bool host_hold_exit(struct host *host, pid_t pid);
int host_held_status(struct host *host); /* a wait status of theirs that is not 0, or 0 */
void host_release_exits(struct host *host);

/* What they run. Make, xargs and GNU parallel count as shells: they too go on to another command.
 */
bool host_is_shell(const struct process *process);
bool host_is_srun(const struct process *process);
bool host_is_launcher(const struct process *process, const char *more); /* names, with spaces */
bool host_keeps_signal(const struct process *process, int signal, const char *node);
bool host_is_in_stage(const struct process *process, const char *stage);
bool host_script_names(pid_t bash, int signal); /* in a line with a trap */
bool host_reads_own_pipe(const struct process *process);
void host_name_program(pid_t pid, char name[PROGRAM_NAME_MAX]); /* as its user would call it */
int64_t host_fingerprint(pid_t pid);                            /* of its command line */
int64_t host_sign(pid_t pid);                                   /* see SIGN_STATE */
void host_list_readers(pid_t except, struct message *answer);   /* see MSG_READING */

/* Recipes. The second returns the name of the process's, or NULL; `signal` is then the one on which
 * it saves, 0 for none, or -1 if that is not known. The third adds MSG_DONE's fields. */
void host_add_recipes(const char *packed);
const char *host_find_recipe(const struct process *process, int *signal);
void host_describe_recipe(const struct process *process, struct message *answer,
                          struct fields *room);

/* The coordinator. The first two return whether there is a link to greet it on. */
bool host_spawn(struct host *host, unsigned generation);
bool host_dial(struct host *host, const struct contact *contact);
void host_send(struct host *host, const struct message *message);
void host_send_last_files(struct host *host); /* see MSG_FILES */
void host_hang_up(struct host *host);         /* and kills one that the agent started */

/* Clients. */
struct page *host_make_page(struct client *client); /* or NULL, with errno */
void host_publish(struct client *client, uint32_t request);
int host_reply(struct client *client, const struct message *reply);

/* The child. `start` is MSG_START, or NULL for a task. */
void host_release_child(struct host *host, const struct message *start);
bool host_part_groups(struct host *host); /* gives the child a group, which the agent joins */
void host_leave_group(struct host *host);
int host_await_child(struct host *host); /* returns its wait status */
void host_kill_leftovers(struct host *host);

/* A standalone run. Its suspension returns when it is continued, with the new end. */
void host_cancel(struct host *host);
msec_t host_suspend(struct host *host, int signal);

/* The agent's own end. A rerun returns only if it fails. */
bool host_can_rerun(struct host *host);
void host_rerun(struct host *host, const char *ticket);
_Noreturn void host_exit(struct host *host, int status);

#endif
