/* The calls between the state machine's parts.
 *
 * An event only changes the state. Then each part's `advance` makes whatever moves are due, and
 * says through `due` when it wants to look again; so no timer is ever set, or forgotten. */
#ifndef CORE_PARTS_H
#define CORE_PARTS_H

#include "coordinator/core/model.h"
#include "util/duration.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `f` is being declared. */
#define EACH_FOLDER(a, f)                                                                          \
    for (struct folder *f = (a)->folders[0]; f; f = (a)->folders[f->index + 1])
/* NOLINTEND(bugprone-macro-parentheses) */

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
/* Tells and records that a stage, or the run of a further dir=, starts. */
void folder_begin(struct attempt *a, struct folder *f, const char *what);
void folder_remember(struct attempt *a, struct folder *f);
void folder_progress(struct attempt *a, struct folder *f);
bool folder_is_active(const struct attempt *a, const struct folder *f);
void folder_announce(struct attempt *a, const struct folder *f, const char *what);
bool folders_have_work_saved(const struct attempt *a);
/* The one that the job is working in. */
const struct folder *folders_current(const struct attempt *a);

/* start.c */

void start_attempt(struct attempt *a, const struct event *opened);

/* claims.c */

/* The folder for a rank that attaches, which may still be opening; NULL if it gets none. */
struct folder *claims_choose(struct attempt *a, struct folder *base, struct seat *seat,
                             const struct message *request);
/* The one that a coordinator before us gave it, or NULL. */
struct folder *claims_reopen(struct attempt *a, struct folder *base, const char *name);
/* For when the script has gone on after its ranks. */
void claims_note_end(struct attempt *a, struct folder *f);
void claims_take_rank(struct attempt *a, struct folder *f, struct rank *rank, const char *dir);

/* group.c */

void group_attach(struct attempt *a, struct seat *seat, const struct message *request);
void group_rejoin(struct attempt *a, struct seat *seat, const struct message *rejoin);
void group_leave(struct attempt *a, struct seat *seat, int64_t last_step);
void group_advance(struct attempt *a, struct folder *f);
void group_send(struct attempt *a, const struct folder *f, struct message message);
/* Whether its ranks have been here, and have all left. */
bool group_is_gone(const struct folder *f);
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
/* The time that has passed, less a suspension. */
msec_t timing_since(const struct attempt *a, msec_t began);
void timing_note_save(struct attempt *a, struct folder *f, msec_t length);
void timing_note_step(struct folder *f, msec_t length);
void timing_note_pace(struct attempt *a, struct folder *f, const struct rank *first);
void timing_note_busy(struct attempt *a, struct folder *f, int64_t step, msec_t length);
void timing_note_devices(struct attempt *a, struct folder *f, struct rank *rank, int64_t bytes);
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

/* Whatever the cause before it, and without a word in the log. Ends any vote's back-off. */
void stop_set_cause(struct attempt *a, enum reason cause);
void stop_want(struct attempt *a, enum reason cause);
void stop_call_off(struct attempt *a);
/* Whether ranks may be told to stop now. If not yet, the shells are being paused. */
bool stop_is_ready(struct attempt *a);
void stop_pause(struct attempt *a, enum way way);
void stop_signal(struct attempt *a);
void stop_drain(struct attempt *a);
void stop_cut(struct attempt *a);
/* Cuts the attempt, and has no other follow. */
void stop_hopeless(struct attempt *a, const char *why);
void stop_end(struct attempt *a);
void stop_advance(struct attempt *a);

/* lingering.c */

void lingering_advance(struct attempt *a);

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

/* The first folder whose ranks have made no step for too long, or NULL. */
const struct folder *hang_find(const struct attempt *a);
/* How long without a step is a hang. */
msec_t hang_threshold(const struct attempt *a, const struct folder *f);
void hang_advance(struct attempt *a, struct folder *f);

/* blame.c */

void blame_add_all(char list[NODES_TEXT_MAX], const char *nodes);
void blame_add(char list[NODES_TEXT_MAX], const char *node);
/* Whether it is known which nodes are dead. If not, they are being asked. */
bool blame_is_settled(struct attempt *a);
void blame_reset(struct attempt *a);
/* Lays the fault on the nodes that have not answered the last round. */
void blame_silent(struct attempt *a);
void blame_event(struct attempt *a, const struct event *event);
/* Notes a crash or a hang. Returns true if an older checkpoint is now to be tried. */
bool blame_folder(struct attempt *a, struct folder *f);

/* gpus.c */

/* Whether the job's GPUs have been checked since the failure, if they can be. If not, they are. */
bool gpus_are_checked(struct attempt *a);
void gpus_event(struct attempt *a, const struct event *event);

/* verdict.c */

struct status_text {
    char text[48];
};

/* "ended with exit code 3". */
struct status_text status_show(int status);
bool verdict_allows(const struct attempt *a, enum reason cause);
/* Why there would be no further attempt after one that made progress, or NULL. */
const char *verdict_obstacle(const struct attempt *a, enum reason cause);
/* Why the job has had all the resumes or time that it may have, at that many resumes; or NULL. */
const char *verdict_used_up(const struct attempt *a, int64_t resumes);
void verdict_decide(struct attempt *a);
const char *verdict_go_on(const struct attempt *a);
void verdict_tell_how_to_go_on(struct attempt *a);
/* After progress that came too late for the verdict. */
void verdict_reconsider(struct attempt *a);

/* census.c */

/* The number of handlers, counted at `since` or later; -1 until there is one. */
int64_t census_count(struct attempt *a, msec_t since);
/* Returns false if the message answers another question. */
bool census_answer(struct attempt *a, const struct message *done);
void census_advance(struct attempt *a);

/* pace.c */

/* The last step that was seen or saved, or -1. */
int64_t pace_step(const struct folder *f);
int64_t pace_saved_step(const struct folder *f);
void pace_advance(struct attempt *a, struct folder *f);

/* report.c */

void report_event(struct attempt *a, const struct event *event);
void report_advance(struct attempt *a);
/* Records why the job is not requeued. */
void report_end(struct attempt *a, const char *why);
/* `code` is that of ending_finish. */
void report_conclusion(struct attempt *a, int code);

/* commands.c */

void commands_take(struct attempt *a, const struct request *requests, int count);
bool commands_have(const struct attempt *a, enum request_verb verb);
bool commands_want_stop(const struct attempt *a);
/* Whether the stop that is wanted is only a command's. */
bool commands_own_stop(const struct attempt *a);
bool commands_want_save(const struct attempt *a, const struct folder *f);
/* Why a request of that time cannot be met, or NULL, once it is known that nothing has attached or
 * handles the signal. */
const char *commands_dead_end(struct attempt *a, msec_t since);
/* Refuses those that asked for the stop, and calls it off. */
void commands_call_off(struct attempt *a, const char *why);
void commands_advance(struct attempt *a);
void commands_conclude(struct attempt *a, const struct conclusion *conclusion, const char *why);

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
