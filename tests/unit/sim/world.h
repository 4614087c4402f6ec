/* The simulated world around the real cores of the coordinator and the agent. Everything here is a
 * stand-in: each file names the part of the product, or of Slurm, whose behaviour it copies. */
#ifndef SIM_WORLD_H
#define SIM_WORLD_H

#include <inttypes.h>
#include <signal.h>

#include "agent/core/agent.h"
#include "coordinator/core/attempt.h"
#include "sim/agenda.h"
#include "sim/history.h"
#include "sim/trace.h"
#include "util/text.h"

#define TASKS_MAX 4
#define NODES 3
#define STAGES_MAX 2
#define CONNECTIONS_MAX 64
#define WORD_MAX 24
#define SIM_SECRET "0123456789abcdef0123456789abcdef"
#define EXITED(code) ((code) << 8)

/* What the user wrote and the site chose. */
enum program {
    PROGRAM_HANDSHAKE,
    PROGRAM_SIGNAL,
    PROGRAM_WATCH
};

/* What a program's handler for the checkpoint signal does. */
enum handler {
    HANDLER_SAVES,
    HANDLER_DOES_NOTHING,
    HANDLER_CRASHES
};

/* How the run was started. The first two are batch jobs. */
enum entry {
    ENTRY_SBATCH,
    ENTRY_RUN,    /* autoresume run, in a script that has no agent */
    ENTRY_SRUN,   /* with an allocation of its own for each attempt */
    ENTRY_SALLOC, /* an srun in one allocation */
    ENTRY_LOCAL,  /* autoresume run, with no Slurm */
};

struct scenario {
    enum program program;
    enum handler handler;
    enum entry entry;
    int stages; /* 0: one plain command */
    int tasks;
    int nodes;
    bool srun;
    bool kills_on_bad_exit;
    bool coupled;         /* each step ends in a collective */
    bool collective_save; /* and each save starts with one */
    bool background;      /* another thread writes, unless the job is stopping */
    bool waits_for_dead;  /* a collective with a dead rank hangs, and does not fail */
    bool carries_on;      /* after saving on the signal */
    bool marks_finish;    /* with a *.finished file */
    bool forgets;         /* it saves, but never loads */
    bool resubmits;       /* the script's trap calls sbatch */
    bool names_dir;       /* it attaches with a dir= */
    bool saves_elsewhere; /* with no --ckpt-dir, where we do not look */
    bool differs;         /* its tasks have different command lines */
    bool requeues_in_grace;
    bool bad_gpu; /* every check finds one, wherever the job runs */
    int64_t steps;
    int64_t total;      /* that it gives, or 0 */
    int64_t save_every; /* unasked; 0: never */
    int64_t keep_every;
    int64_t bug_step;    /* it crashes there every time; 0: nowhere */
    int64_t poison_step; /* checkpoints from there on kill the program that loads them */
    int64_t busy_every;  /* a busy stretch follows these steps; 0: none */
    msec_t start_time, step_time, write_time, trap_time, busy_time;
    msec_t limit;
    msec_t hole;                            /* that backfill has for each attempt */
    bool ignores_wishes;                    /* a requeued job keeps its --time-min */
    msec_t step_limit;                      /* srun's own --time, or NEVER */
    msec_t net_time, disk_time, slurm_time; /* the longest usual delays */
    bool brief_glances;                     /* else the agents are older, and answer in full */
};

/* A message that owns its text. */
struct note {
    struct message message;
    char text[80];
};

enum {
    PID_STEPD = 2,
    PID_BARE_SCRIPT, /* above `autoresume run` */
    PID_AGENTS,
    PID_SCRIPT = PID_AGENTS + 1 + TASKS_MAX,
    PID_SBATCH,
    PID_STAGE,
    PID_COMMAND,
    PID_TASKS
};

struct socket;
typedef void socket_hearer(struct socket *socket, const struct message *reply);

/* A process's connection to its agent. */
struct socket {
    struct client client; /* the agent's; first, so that either leads to the other */
    struct socket *next;  /* in the backlog */
    struct host *host;
    struct task *task; /* NULL for a command */
    socket_hearer *hear;
    struct note queue[64]; /* a rank may tell of busy stretches while it is not read */
    unsigned sent, read;
    uint16_t asked;
    bool hung_up;
    struct page page;
    struct note reply;
    struct timer timer;
};

enum task_state {
    TASK_GONE,
    TASK_WORKING,
    TASK_HUNG,
    TASK_FOLLOWING, /* another task of a program that is not ours does the work */
    /* In the rest it waits for others. */
    TASK_CALLING,
    TASK_HELD,
    TASK_AWAITING_WRITER,
    TASK_IN_STEP_COLLECTIVE,
    TASK_IN_SAVE_COLLECTIVE,
};

/* One process of the user's program. */
struct task {
    int rank;
    struct host *host;
    enum task_state state;
    msec_t since;
    msec_t step_time, slow_until;
    int64_t step;
    int64_t reduced; /* the last step whose collective it has entered */
    int64_t entered; /* the last step whose save it has entered */
    uint32_t vote, save;
    uint16_t asked;
    bool alone, handles, signalled, keep, fails_to_write;
    bool asked_to_stop, hands_off;
    bool writing; /* in the background */
    agenda_call *after_writer;
    struct socket *socket;
    struct timer timer, writer;
};

/* An agent's process. */
struct host {
    struct agent agent;
    bool alive;
    int node;
    struct task *task; /* its child, unless it leads */
    bool has_zombie;
    int zombie_status;
    struct socket *backlog;
    uint32_t connection; /* or 0 */
    uint16_t last_order;
    unsigned generation; /* how many coordinators it has started */
    msec_t sent_until, wake;
    struct timer ready, alarm;
};

enum shell_state {
    SHELL_UNBORN,
    SHELL_READY,
    SHELL_WAITING,
    SHELL_REAPING,
    SHELL_TRAP,
    SHELL_GONE
};

struct script {
    enum shell_state state;
    int line;
    int status;
    bool paused, stalled, term_pending, trapped, stage_alone;
    bool bare_script_termed;
    bool command_runs; /* srun, or the program's launcher */
    int command_status;
    int tasks_left;
    bool broken; /* a task has died or hung */
    bool has_died;
    int64_t offered; /* AUTORESUME_CHECKPOINT's step, or -1 */
    int64_t command_offered;
    msec_t step_end;      /* or 0 */
    bool submitted_alone; /* its sbatch found no coordinator to ask */
    bool hides_loss;      /* srun exits 0, though it has lost a node */
    struct socket *stage, *sbatch, *srun;
    struct timer timer, command_timer, step_timer;
};

struct connection {
    struct host *host;
    uint32_t number; /* 0: free */
    msec_t sent_until;
};

struct coordinator {
    struct attempt *attempt; /* NULL unless it runs */
    uint32_t life;
    struct note hello;
    struct connection connections[CONNECTIONS_MAX];
    int shelves[FOLDERS_MAX];
    bool dying, finishing, told_cancelled, told_of_death, concluded;
    unsigned actions;
    msec_t wake, disk_until;
    struct timer timer;
};

struct draft {
    uint32_t save;
    bool exists, published, keep;
    unsigned whole; /* a bit for each rank */
    int64_t step;
    int answer; /* 1 + what the first rank was told */
};

struct checkpoint {
    int64_t step;
    bool keep, promised_keep;
};

/* A folder on disk. */
struct shelf {
    struct checkpoint checkpoints[128];
    int count;
    int64_t best;
    struct draft drafts[16];
    unsigned draft_count;
    uint32_t last_save; /* that was published in this attempt */
    struct memory memory;
    int64_t offered;
    int64_t stamp, stamp_at_open, finished_stamp; /* of another program's files */
    bool writing;
    int deaths;   /* since the newest checkpoint was made */
    bool trained; /* to the end */
};

struct disk {
    struct shelf shelves[1 + STAGES_MAX];
    int stalls;
    bool stop_file;
    msec_t stuck_until, full_until;
};

/* The requests that were made in this attempt. */
struct posted {
    struct request requests[8];
    int64_t steps[8]; /* where training stood then */
    const struct shelf *shelves[8];
    unsigned count;
    bool stopped;
};

enum slurm_state {
    SLURM_PENDING,
    SLURM_RUNNING,
    SLURM_TIMEOUT,
    SLURM_PREEMPTED,
    SLURM_CANCELLED,
    SLURM_COMPLETED,
    SLURM_FAILED,
    SLURM_NODE_FAIL,
};

struct slurm {
    enum slurm_state state;
    bool allocated, killing, in_grace, cancels_on_preempt, refuses;
    uint32_t restarts;
    int exit_status;
    msec_t start, end, length;
    msec_t down_until, slow_until;
    bool dead[NODES];
    bool restarted[NODES];
    msec_t cut_until[NODES];   /* messages wait */
    msec_t reset_until[NODES]; /* connections are refused */
    struct timer limit_timer, kill_timer, node_timer;
};

struct backfill {
    struct next_limits next;
    msec_t granted;
    msec_t used;                   /* the sum of all that was */
    struct next_limits history[8]; /* of the first attempts: what each got, and would have taken */
};

/* What really happened, for the promises to be checked against. */
struct truth {
    bool finished;
    bool has_saved; /* before Slurm began to end the job */
    bool remembered_finish;
    int script_runs;
    int barren, barren_and_calm; /* attempts since the last progress */
    const char *lasting_excuse;  /* for a run that ends unfinished */
    msec_t calm_since, cancelled_at;
    struct {
        bool script_ran, progressed, progressed_in_time, troubled, harmed, requeued_by_us,
            resubmitted;
        bool misled; /* exit 0 on a checkpoint signal that found no coordinator is believed */
        bool stray_term, outside_signal;
        int commands;
        const char *excuse;
        char ending[64]; /* as the coordinator recorded it */
    } attempt;
};

struct world {
    struct scenario scenario;
    struct plan plan;
    struct slurm slurm;
    struct backfill backfill;
    struct disk disk;
    struct posted posted;
    struct truth truth;
    struct coordinator coordinator;
    struct script script;
    struct host hosts[1 + TASKS_MAX];
    struct task tasks[TASKS_MAX];
    uint32_t last_number;
    bool over;
};

extern struct world world;

#define LEAD (&world.hosts[0])
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that they declare. */
#define EACH_HOST(a) for (struct host *a = world.hosts; a <= world.hosts + TASKS_MAX; a++)
#define EACH_TASK(t) for (struct task *t = world.tasks; t < world.tasks + world.scenario.tasks; t++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* backfill.c */
void backfill_take_wish(struct next_limits next);
msec_t backfill_grant(void); /* the limit of the attempt that starts */
int64_t backfill_count_attempts(void);

/* scenario.c */
void scenario_draw(void);
void scenario_settle(void); /* adds what all jobs have in common */
bool scenario_is_batch(void);
bool scenario_has_bare_srun(void); /* it has our options itself, and is the lead agent's child */

/* mishaps.c */
void mishaps_plan(void);
void mishaps_note(enum mishap mishap); /* for the promises to allow for */
void mishaps_count_action(void);

/* slurm.c */
extern const char *const slurm_state_names[];
void slurm_launch(void *unused);
struct job_view slurm_view(void);
void slurm_ask(const struct action *action);
void slurm_move_limit(msec_t end);
void slurm_suspend(msec_t length);
void slurm_preempt(msec_t grace, bool cancel);
void slurm_end_job(enum slurm_state state);
void slurm_signal(bool steps, bool batch, int signal);
void slurm_lose_node(int node);
void slurm_limit_step(void);
void slurm_rerun(void);
void slurm_batch_ended(int status);

/* network.c */
extern const char *const node_names[NODES];
void network_reset(void);
void network_drop_links(int node);
void note_copy(struct note *note, const struct message *message);
/* A NULL message closes the connection. */
void network_send_up(struct host *host, const struct message *message);
void network_send_down(struct connection *link, const struct message *message);

/* coordinator.c */
void coordinator_spawn(const struct message *hello);
void coordinator_kill(void);
void coordinator_hear(struct host *host, uint32_t connection, const struct message *message);
void coordinator_feed(const struct event *event);

/* A slow action's own copy, which is dropped if its coordinator dies first. */
struct pending {
    struct action action;
    struct memory memory;
    struct event event;
    char text[NODES * WORD_MAX];
    uint32_t life;
};
struct pending *pending_create(const struct action *action);

/* status_file.c */
bool status_file_post(enum request_verb verb);
void status_file_ask(const struct action *action);

/* disk.c */
void disk_ask(const struct action *action);
struct shelf *disk_shelf(void); /* the running command's */
int64_t disk_newest(const struct shelf *shelf);
struct draft *disk_draft(struct shelf *shelf, uint32_t save);
void disk_add(struct shelf *shelf, struct checkpoint checkpoint);
int64_t disk_step_of(const char *path);

/* edge.c */
void edge_start(struct host *host, int node, struct task *task);
void edge_wake(struct host *host);
void edge_hear(struct host *host, const struct message *message);
void edge_signal(struct host *host, int signal);
void edge_lose_child(struct host *host, int status);
void edge_end(struct host *host, int status);
void edge_clear(struct host *host);

/* sockets.c */
struct socket *socket_connect(struct host *host, pid_t pid, struct task *task, socket_hearer *hear);
void socket_send(struct socket *socket, struct message request);
bool socket_is_open(const struct socket *socket); /* these two take NULL */
void socket_hang_up(struct socket *socket);
void sockets_serve(struct host *host);
void sockets_tend(struct host *host);
void sockets_reset(void);

/* processes.c */
struct process_id process_id_of(pid_t pid);

/* script.c */
const char *script_stage_name(void);
void script_start(const char *checkpoint);
void script_signal(int signal);
void script_command_ended(int status);

/* command.c */
void command_start(int64_t offered);
void command_task_ended(int status);
void command_kill(void *unused);
void command_lose_node(void);
void task_enter(struct task *task, enum task_state state);
void task_work(struct task *task, msec_t length, agenda_call *then);
bool task_handles(const struct task *task, int signal);
void task_signal(struct task *task, int signal);
void task_exit(struct task *task, int status);
void task_leave(void *task);
void task_kill(void *task);
void task_hang(struct task *task);
void task_vanish(struct task *task);
bool task_meets_bug(struct task *task, bool loading);

/* rank.c, foreign.c */
void rank_start(void *subject);
void rank_wake(struct task *task);
void rank_miss_others(struct task *task);
void foreign_start(void *subject);

/* witness.c */
void witness_action(const struct action *action);
#define WITNESS_TASK(type, task) WITNESS(type " rank=%d step=%" PRId64, (task)->rank, (task)->step)

/* digest.c */
void digest_action(const struct action *action);

/* promises.c */
void excuse(const char *why);
void note_progress(void);
void check_action(const struct action *action);
void check_commit(const struct draft *draft, const struct action *action);
void check_pruning(const struct shelf *shelf, int index);
void check_rejection(const struct shelf *shelf);
void check_offer(int64_t step);
void check_refusal(const struct message *refusal);
void check_go(const struct task *task, const struct message *go);
void check_committed(const struct task *task, const struct message *committed);
void check_next_line(void);
void check_step_termed(const struct host *host);
void check_command_end(int status);
void check_exit(int status);
void check_script_start(void);
void check_state(void);
void check_attempt_end(void);
void check_job_end(void);

#endif
