/* The state machine's state. */
#ifndef CORE_MODEL_H
#define CORE_MODEL_H

#include "config/stage.h"
#include "coordinator/core/attempt.h"

#define REJOIN_PATIENCE (10 * SECOND)
#define FOLDER_NAME_MAX (STAGE_MAX + CLAIM_NAME_MAX)
#define RANKS_TEXT_MAX 128
#define NODES_TEXT_MAX 512

struct folder;

/* One client of an agent. */
struct seat {
    struct seat *next;
    struct peer *peer;
    uint32_t slot;
    struct folder *folder;
    int rank;      /* -1 unless it is one */
    bool deferred; /* its agent sends its request again when we say so */
    bool resubmitting;
};

/* An agent. */
struct peer {
    uint32_t id;
    bool lead;
    bool welcomed;
    bool stopping;  /* it greeted us in the middle of a stop */
    bool owes;      /* an answer in the current round */
    bool listens;   /* the last probe found a handler below it */
    bool farewell;  /* its task has ended, and not by SIGKILL */
    bool hit;       /* its programs got the SIGTERM that it holds */
    msec_t term_at; /* when it said that it holds one, or 0 */
    msec_t joined_at;
    msec_t step_end; /* or 0 */
    unsigned ranks;
    struct seat *seats;
    char node[NODE_NAME_MAX];
};

/* A rank's part in the open save. */
enum part {
    PART_OUT,
    PART_WAITING,
    PART_WRITING,
    PART_DONE,
    PART_FLUSHING,
    PART_GONE,
    PART_COUNT
};

/* What a coordinator before us last told a rank. */
struct told {
    enum standing standing;
    uint32_t save;
    int64_t step;
    enum reason reason;
    int64_t flags;
    int64_t begun; /* the step of its last begin that was answered, or -1 */
};

struct rank {
    struct seat *seat;    /* NULL while it is absent */
    int64_t fingerprint;  /* of its command line; 0 if it has never been here */
    int64_t dir;          /* a hash of the dir= that it last gave, or 0 */
    int64_t step;         /* as last read, or -1 */
    int64_t sign;         /* what its process was doing then */
    int64_t device_bytes; /* the most GPU memory that it has had in use */
    int64_t refused_step; /* of a save that failed before it came, or -1 */
    int64_t entry_step;   /* at the last glance while the others were in a save */
    unsigned entry_glances;
    struct told told;
    enum part part;
    bool left;
    bool busy;
    bool reported;
    bool arrived;
    uint8_t unanswered; /* glances */
};

enum vote_state {
    VOTE_NONE,
    VOTE_HOLD,
    VOTE_TARGET,
    VOTE_AGREED
};

struct vote {
    enum vote_state state;
    uint32_t id;
    int pending; /* ranks that have yet to report, or to arrive */
    int64_t step;
    bool under_way;   /* some rank had polled before it began */
    bool met_busy;    /* it has waited for a busy stretch, so its length is no step's */
    bool before_busy; /* its target is the step that the next busy stretch will follow */
    msec_t since;
    msec_t first_arrival; /* or 0 */
    msec_t not_before;
    unsigned failures; /* in a row */
};

enum save_state {
    SAVE_NONE,
    SAVE_WRITING,
    SAVE_FLUSHING,
    SAVE_COMMITTING,
    SAVE_DURABLE
};

/* What some ranks have already been told of a commit. */
enum answer {
    ANSWER_NONE,
    ANSWER_CONTINUE,
    ANSWER_STOP
};

struct save {
    enum save_state state;
    uint32_t id;
    int64_t step;
    enum reason reason; /* REASON_NONE: unasked */
    int64_t flags;      /* of autoresume_begin */
    bool failed;
    bool hurried; /* unasked, while a stop waits for its vote: the ranks may not train on from it */
    bool let_in_late; /* it has failed only because some ranks came back late */
    bool said_stuck;
    bool folder_asked;
    enum answer answer;
    int parts[PART_COUNT];
    msec_t began;
    msec_t patient_since;
    msec_t glanced;
    char path[PATH_MAX];
    char why[FAULT_MAX];
};

/* Checkpoints that another program writes. */
struct watch {
    bool looking;
    msec_t asked_at;
    msec_t looked_at; /* when the last finished look was asked for */
    msec_t took;
    int64_t stamp;
    int64_t best_step;
    int64_t finished_stamp;
    int64_t finished_before; /* at the last checkpoint, or at our signal */
    bool writing;
    bool complained;
    msec_t seen_at; /* the last new checkpoint of this attempt, or 0 */
    msec_t gaps[4];
    unsigned gap_count;
    bool passed_up; /* the last one is not the one to stop after */
};

struct hang {
    msec_t glanced;
    msec_t idle; /* time without a step, not counting a suspension */
    bool moved;
    unsigned moves; /* glances that found a new step, up to MOVES_TO_KNOW */
    bool stepped;   /* some rank has polled */
    bool warned;
};

enum stage_state {
    STAGE_IDLE,
    STAGE_RUNNING,
    STAGE_ENDED,
    STAGE_SWEEPING,
    STAGE_CHECKING,
    STAGE_REOPENING
};

struct stage {
    enum stage_state state;
    struct seat *command;
    int64_t fingerprint;
    int status;
    bool hung;
    bool progressed; /* since it last started */
    int stalls;
    unsigned sweeps;
    msec_t since;
};

/* How the first rank advances, for those who ask. */
struct pace {
    int64_t step;
    msec_t moved_at; /* or 0 */
    int64_t from_step;
    msec_t from; /* when the stretch began that the rate will be taken over, or 0 */
    int64_t step_us;
    msec_t glanced;
    bool all_glanced;
};

/* The job's folder, a stage's or a further dir='s, and the group of ranks that share it. */
struct folder {
    unsigned index;
    char name[FOLDER_NAME_MAX]; /* its path below the job's */
    struct folder *base;        /* itself; for a further dir=, the job's or the stage's */
    bool left_behind;           /* ranks have since attached to another with the same base */
    bool begun;                 /* its start is on record */
    bool is_named;              /* by a dir=, since it was opened */
    bool knows_alike;           /* so is a run whose dir= differs only by a date */
    bool opening;
    bool open;
    bool ours;          /* `latest` is for the handshake */
    bool offered_start; /* the PATH of --ckpt-from */
    bool has_older;
    char dir[PATH_MAX];
    char run_id[64];
    char staging[PATH_MAX];
    char offered[PATH_MAX];
    int64_t offered_step;
    char latest[PATH_MAX];
    int64_t latest_step;
    struct memory memory;
    msec_t started_at;
    bool saved;           /* since it started */
    bool trained;         /* likewise */
    msec_t saved_at;      /* when our last commit was done, or 0 */
    msec_t saved_from;    /* when that save began */
    msec_t failed_from;   /* when the last abandoned one began, or 0 */
    int64_t device_bytes; /* the sum of its ranks' */

    struct rank *ranks;
    int size;
    int present;
    int left;
    bool stopped; /* its ranks were told to stop */
    bool said_missing;
    bool has_deferred;
    msec_t recover_by;  /* while its ranks come back after a restart; else 0 */
    int64_t paced_step; /* rank 0's at paced_at */
    msec_t paced_at;    /* or 0, if a save or a busy stretch has come since */
    msec_t counted_at;  /* up to when memory.run_time counts */
    msec_t formed_at;
    msec_t left_at; /* when a rank last ended */
    msec_t periodic_since;
    bool spans_nodes;
    char first_node[NODE_NAME_MAX];
    char last_failure[FAULT_MAX];
    int first_left;                /* the rank that ended first, if `left` */
    char first_out[NODE_NAME_MAX]; /* the node whose rank ended or hung first */

    struct vote vote;
    struct save save;
    struct watch watch;
    struct hang hang;
    struct stage stage;
    struct pace pace;
};

/* One question to all agents. */
struct round {
    struct message question;
    char text[STAGE_MAX];
    bool open;
    int pending;
    int64_t count;
    int64_t program; /* the fingerprint of those signalled, or -1 if they differ */
    char detail[NODES_TEXT_MAX];
    msec_t since;
};

enum phase {
    PHASE_STARTING,
    PHASE_RUNNING,
    PHASE_PAUSING,    /* the agents pause the shells */
    PHASE_SAVING,     /* the ranks save */
    PHASE_SIGNALLING, /* the agents signal the handlers */
    PHASE_DRAINING,   /* the programs end */
    PHASE_CUTTING,    /* the shells are paused, to be ended with no save */
    PHASE_LOOKING,    /* a last look at the folders */
    PHASE_ENDING,     /* the shells end, and their traps run */
    PHASE_JUDGING,    /* the script has ended by itself */
    PHASE_CLOSING,    /* the job is requeued */
    PHASE_OVER,
};

enum way {
    WAY_NONE,
    WAY_HANDSHAKE,
    WAY_SIGNAL,
    WAY_SCRIPT,
    WAY_HIT
};

enum verdict {
    VERDICT_NONE,
    VERDICT_RESUME,
    VERDICT_GIVE_UP,
    VERDICT_LEAVE, /* what happens is not our doing */
};

struct job {
    struct job_view view;
    bool loading;
    bool stale;
    bool complained;
    msec_t asked_at;
    msec_t seen_at; /* when the view was asked for */
    msec_t term_at; /* the oldest SIGTERM whose cause is not known, or 0 */
    msec_t retry_at;
    bool passed_term;
    bool dropped_term;
    msec_t kill_at; /* once Slurm is ending the job; else NEVER */
};

struct deadline {
    msec_t end;
    msec_t ask_at;
    msec_t last_call;
    msec_t step_probe_at;
    bool of_step;
    bool dirty;
    bool said_lead;
    bool said_nothing;
    msec_t recheck_since;
};

struct listening {
    int64_t count; /* of handlers at the last probe, or -1 */
    bool steady;
    msec_t probed_at;
    msec_t look_since;
    msec_t not_before;
    bool said_none;
};

enum requeue_state {
    REQUEUE_NONE,
    REQUEUE_WANTED,
    REQUEUE_SENT,
    REQUEUE_DONE
};

struct requeue {
    enum requeue_state state;
    bool ours;
    msec_t not_before;
    unsigned failures;
};

enum inquiry_state {
    INQUIRY_NONE,
    INQUIRY_ROLL_CALL,
    INQUIRY_CHECKING,
    INQUIRY_DONE
};

/* Which nodes are at fault. */
struct inquiry {
    enum inquiry_state state;
    msec_t since;
    char suspects[NODES_TEXT_MAX];
};

/* Whether a GPU is at fault. */
struct gpu_check {
    msec_t until; /* while it is under way; else 0 */
    bool done;
    bool blamed;
};

/* A count of the checkpoint signal's handlers on which no stop rests. */
struct census {
    uint32_t id;
    int pending;
    int64_t counted;
    msec_t since;
    int64_t handlers; /* at the last count that is complete, or -1 */
    msec_t known_at;  /* when that began */
};

struct report {
    struct progress last;
    msec_t sent_at;
    bool sending;
    bool rung;  /* an agent got SIGCONT, so a request may be waiting */
    bool stuck; /* as `last` showed it */
    bool concluded;
    char ended_why[256];
};

/* A request from the command. It is kept until its answer is seen to be written. */
struct command {
    struct request request;
    msec_t since;
};

/* The stop that the lead agent was in when it greeted us. */
struct inherited {
    enum pause state;
    enum reason reason;
};

struct attempt {
    const struct plan *plan;
    attempt_sink *sink;
    void *context;
    msec_t now;
    msec_t began;
    msec_t timed_at; /* up to when memory.job_time counts */
    msec_t wake;
    msec_t thawed_at;  /* when we last woke far too late, as after a suspension */
    msec_t slept_from; /* the last time that this was by many seconds */
    msec_t slept_until;
    msec_t quiet_until;
    bool moved; /* something changed that another part may be waiting for */
    uint32_t last_id;
    uint32_t random;

    struct peer **peers;
    size_t peer_room;
    struct peer *lead;
    int limited_steps;
    struct folder *folders[FOLDERS_MAX + 1]; /* ends in NULL */
    unsigned folder_count;
    struct round round;

    enum phase phase;
    msec_t phase_since;
    enum reason cause; /* why a stop is wanted, if one is */
    msec_t cause_since;
    bool guessed; /* the cause stands in for one that Slurm is slow to tell */
    enum way way;
    bool hit; /* Slurm's SIGTERM has reached the programs */
    msec_t signalled_at;
    int64_t handlers;     /* how many got the signal */
    msec_t recount_since; /* while they are counted again; else 0 */
    bool lost_handler;
    bool signalled; /* by us, before anybody requeued the job */
    bool several;   /* different programs got that signal */
    bool drained;
    struct inherited inherited;
    msec_t settled_at; /* by when the agents of a coordinator before us have come back */
    enum verdict verdict;
    const char *hopeless; /* why a further attempt would be no use, or NULL */
    char unasked[128];    /* the obstacle of a job that is not to be resumed at all */
    bool progressed;
    bool trusted; /* a program ended on our signal, and has no folder for us to look in */
    bool stop_file;
    bool resubmitted;
    msec_t resubmit_since; /* while a resubmission awaits its answer; else 0 */
    bool script_ended;
    int script_status;
    int crash_status; /* of a failure that we have taken up, or 0 */
    int64_t revision; /* the highest of the stages that the script has come to */
    int64_t reruns;   /* of stages, in place */
    int stalls;
    bool stalled_out; /* the verdict rests on them alone */
    char exclude[NODES_TEXT_MAX];

    struct job job;
    struct deadline deadline;
    struct listening listening;
    struct requeue requeue;
    struct inquiry inquiry;
    struct gpu_check gpus;
    struct census census;
    struct report report;
    struct command commands[REQUESTS_MAX];
    int command_count;
};

#endif
