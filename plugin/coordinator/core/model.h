/* The state machine's insides.
 *
 * An event only changes the state. Then each part's `advance` makes whatever moves are due, and
 * says through `due` when it wants to look again; so no timer is ever set, or forgotten. */
#ifndef CORE_MODEL_H
#define CORE_MODEL_H

#include "config/stage.h"
#include "coordinator/core/attempt.h"
#include "util/duration.h"

#define REJOIN_PATIENCE (10 * SECOND)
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
    bool farewell;  /* its task has ended */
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
};

struct rank {
    struct seat *seat;    /* NULL while it is absent */
    int64_t fingerprint;  /* of its command line; 0 if it has never been here */
    int64_t step;         /* as last read, or -1 */
    int64_t sign;         /* what its process was doing then */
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
    bool timing;  /* the idle time began with a step */
    bool stepped; /* some rank has polled */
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

/* The job's folder or a stage's, and the group of ranks that share it. */
struct folder {
    unsigned index;
    char name[STAGE_MAX];
    bool opening;
    bool open;
    bool ours; /* `latest` is for the handshake */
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
    bool saved; /* since it started */

    struct rank *ranks;
    int size;
    int present;
    int left;
    bool stopped; /* its ranks were told to stop */
    bool said_missing;
    bool has_deferred;
    msec_t recover_by; /* while its ranks come back after a restart; else 0 */
    msec_t counted_at; /* up to when memory.run_time counts */
    msec_t formed_at;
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
};

/* One question to all agents. */
struct round {
    struct message question;
    char text[STAGE_MAX];
    bool open;
    int pending;
    int64_t count;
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
    msec_t wake;
    msec_t thawed_at; /* when we last woke far too late, as after a suspension */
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
    bool signalled; /* by us, before anybody requeued the job */
    bool drained;
    struct inherited inherited;
    msec_t settled_at; /* by when the agents of a coordinator before us have come back */
    enum verdict verdict;
    const char *hopeless; /* why a further attempt would be no use, or NULL */
    bool progressed;
    bool trusted; /* a program ended on our signal, and has no folder for us to look in */
    bool stop_file;
    bool resubmitted;
    msec_t resubmit_since; /* while a resubmission awaits its answer; else 0 */
    bool script_ended;
    int script_status;
    int crash_status; /* of a failure that we have taken up, or 0 */
    int64_t reruns;   /* of stages, in place */
    int stalls;
    bool stalled_out; /* the verdict rests on them alone */
    char exclude[NODES_TEXT_MAX];

    struct job job;
    struct deadline deadline;
    struct listening listening;
    struct requeue requeue;
    struct inquiry inquiry;
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `f` is being declared. */
#define EACH_FOLDER(a, f)                                                                          \
    for (struct folder *f = (a)->folders[0]; f; f = (a)->folders[f->index + 1])

#define SHOW(length) (duration_show(length).text)

/* attempt.c */

/* Whether `when` has come. If not, the attempt is woken then. */
bool due(struct attempt *a, msec_t when);
void enter(struct attempt *a, enum phase phase);
void emit(struct attempt *a, struct action action);
void tell(struct attempt *a, const char *format, ...) __attribute__((format(printf, 2, 3)));
void record(struct attempt *a, const struct folder *f, const char *event, int64_t step,
            const char *detail);
uint32_t next_id(struct attempt *a);
msec_t jitter(struct attempt *a, msec_t most);

/* peers.c */

void peers_hello(struct attempt *a, uint32_t id, const struct message *hello);
void peers_welcome_all(struct attempt *a);
/* Calls off a stop of a coordinator before us, unless we have taken it up. */
void peer_release_stale(struct attempt *a, const struct peer *peer);
void peers_lose(struct attempt *a, struct peer *peer);
struct peer *peers_after(const struct attempt *a, const struct peer *peer); /* NULL: the first */
void peer_send(struct attempt *a, const struct peer *peer, struct message message);
void peers_send(struct attempt *a, struct message message);
void round_start(struct attempt *a, struct message question);
void round_answer(struct attempt *a, struct peer *peer, const struct message *done);
bool round_is(const struct attempt *a, enum message_type type);
/* Closes the round and returns true, once all have answered or `patience` has passed. */
bool round_is_over(struct attempt *a, msec_t patience);

struct seat *seat_take(struct peer *peer, uint32_t slot);
void seat_leave(struct attempt *a, struct seat *seat, int64_t last_step);
void seat_send(struct attempt *a, const struct seat *seat, struct message message);
void seat_refuse(struct attempt *a, const struct seat *seat, const char *why);
void seat_complain(struct attempt *a, const struct seat *seat, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void seat_defer(struct seat *seat, struct folder *f);
/* Has the deferred requests sent again, or refuses them if `refusal` is not NULL. */
void seats_resume(struct attempt *a, struct folder *f, const char *refusal);

/* folders.c */

struct folder *folder_find(const struct attempt *a, const char *name);
struct folder *folder_open(struct attempt *a, const char *name);
void folder_opened(struct attempt *a, struct folder *f, const struct event *event);
void folder_remember(struct attempt *a, struct folder *f);
void folder_progress(struct attempt *a, struct folder *f);
bool folder_is_active(const struct attempt *a, const struct folder *f);
void folder_announce(struct attempt *a, const struct folder *f, const char *what);
bool folders_have_work_saved(const struct attempt *a);

/* start.c */

void start_attempt(struct attempt *a, const struct event *opened);

/* group.c */

void group_attach(struct attempt *a, struct seat *seat, const struct message *request);
void group_rejoin(struct attempt *a, struct seat *seat, const struct message *rejoin);
void group_leave(struct attempt *a, struct seat *seat, int64_t last_step);
void group_advance(struct attempt *a, struct folder *f);
void group_send(struct attempt *a, const struct folder *f, struct message message);
bool groups_have_ranks(const struct attempt *a);
bool groups_are_saving(const struct attempt *a);
bool rank_is_absent(const struct rank *rank);

struct ranks_text {
    char text[RANKS_TEXT_MAX];
};

/* "rank 3", "ranks 0-2, 5". */
struct ranks_text group_name(const struct folder *f, bool (*chosen)(const struct rank *));

/* recover.c */

void recover_save(struct attempt *a, struct folder *f);

/* vote.c */

void vote_step(struct attempt *a, struct folder *f, struct rank *rank,
               const struct message *report);
void vote_arrive(struct attempt *a, struct folder *f, struct rank *rank,
                 const struct message *arrival);
void vote_missed(struct attempt *a, struct folder *f, const struct message *missed);
void vote_cancel(struct attempt *a, struct folder *f);
void vote_back_off(struct attempt *a, struct folder *f, msec_t first);
void vote_advance(struct attempt *a, struct folder *f);

/* save.c */

void save_open(struct attempt *a, struct folder *f, uint32_t id, int64_t step, enum reason reason);
void save_set_part(struct folder *f, struct rank *rank, enum part part);
void save_fail(struct attempt *a, struct folder *f, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void save_request(struct attempt *a, struct folder *f, struct rank *rank,
                  const struct message *request);
void save_event(struct attempt *a, struct folder *f, const struct event *event);
void save_advance(struct attempt *a, struct folder *f);

/* job.c */

void job_event(struct attempt *a, const struct event *event);
void job_take_view(struct attempt *a, const struct job_view *view);
void job_termed(struct attempt *a, struct peer *peer, bool hit);
void job_settle_terms(struct attempt *a, bool pass);
/* Whether the view was asked for at `since` or later. If not, one is. */
bool job_is_fresh(struct attempt *a, msec_t since);
bool job_is_ending(const struct attempt *a);
void job_advance(struct attempt *a);

/* timing.c */

void timing_start(struct attempt *a, struct folder *f);
void timing_note_save(struct attempt *a, struct folder *f, msec_t length);
void timing_note_step(struct folder *f, msec_t length);
void timing_note_busy(struct attempt *a, struct folder *f, int64_t step, msec_t length);
void timing_note_miss(struct attempt *a);
void timing_note_orderly_stop(struct attempt *a);
/* How long a save needs from the request on, with a margin; 0 if none has been measured. */
msec_t timing_need(const struct attempt *a);
msec_t timing_lead(const struct attempt *a, msec_t limit);
/* When the next periodic checkpoint is due, or NEVER. */
msec_t timing_next_periodic(const struct attempt *a, const struct folder *f);
/* From when a busy stretch would end too late for a save, or NEVER. */
msec_t timing_busy_window(const struct attempt *a, const struct folder *f);
int64_t timing_next_busy_step(const struct folder *f, int64_t after);

/* deadline.c */

void deadline_update(struct attempt *a);
/* Whether the limit was looked at again just now, or Slurm has been waited for long enough. */
bool deadline_is_confirmed(struct attempt *a);
void deadline_advance(struct attempt *a);

/* stop.c */

void stop_want(struct attempt *a, enum reason cause);
void stop_call_off(struct attempt *a);
/* Whether ranks may be told to stop now. If not yet, the shells are being paused. */
bool stop_is_ready(struct attempt *a);
void stop_pause(struct attempt *a, enum way way);
void stop_signal(struct attempt *a);
void stop_drain(struct attempt *a);
void stop_cut(struct attempt *a);
void stop_end(struct attempt *a);
void stop_advance(struct attempt *a);

/* listening.c */

void listening_asked(struct attempt *a);
/* The number of handlers, from a probe made at `since` or later; -1 until there is one. */
int64_t listening_count(struct attempt *a, msec_t since);
void listening_advance(struct attempt *a);

/* watch.c */

void watch_reset(struct folder *f, const struct sight *sight);
void watch_event(struct attempt *a, struct folder *f, const struct event *event);
/* Whether every active folder was looked at since then. If not, they are. */
bool watch_is_fresh(struct attempt *a, msec_t since);
void watch_advance(struct attempt *a, struct folder *f);

/* stage.c */

void stage_open(struct attempt *a, struct seat *seat, const struct message *request);
void stage_rejoin(struct attempt *a, struct seat *seat, const struct message *rejoin);
void stage_ended(struct attempt *a, struct seat *seat, const struct message *request);
void stage_left(struct seat *seat);
void stage_advance(struct attempt *a, struct folder *f);

/* hang.c */

void hang_advance(struct attempt *a, struct folder *f);

/* blame.c */

void blame_add(char list[NODES_TEXT_MAX], const char *node);
/* Whether it is known which nodes are dead. If not, they are being asked. */
bool blame_is_settled(struct attempt *a);
void blame_reset(struct attempt *a);
/* Lays the fault on the nodes that have not answered the last round. */
void blame_silent(struct attempt *a);
void blame_event(struct attempt *a, const struct event *event);
/* Notes a crash or a hang. Returns true if an older checkpoint is now to be tried. */
bool blame_folder(struct attempt *a, struct folder *f);

/* verdict.c */

struct status_text {
    char text[48];
};

/* "ended with exit code 3". */
struct status_text status_show(int status);
bool verdict_allows(const struct attempt *a, enum reason cause);
/* Why there would be no further attempt after one that made progress, or NULL. */
const char *verdict_obstacle(const struct attempt *a, enum reason cause);
void verdict_decide(struct attempt *a);
/* After progress that came too late for the verdict. */
void verdict_reconsider(struct attempt *a);

/* ending.c */

void ending_script(struct attempt *a, struct peer *peer, int status);
void ending_resubmit(struct attempt *a, struct seat *seat);
void ending_requeued(struct attempt *a, const struct event *event);
void ending_requeue_now(struct attempt *a);

/* `code` is an exit code, or one of these. */
enum {
    FINISH_AS_SCRIPT = -1,
    FINISH_QUIETLY = -2 /* leaves the script running */
};
void ending_finish(struct attempt *a, int code);
void ending_advance(struct attempt *a);

#endif
