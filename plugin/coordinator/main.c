/* The coordinator's start and its loop. One runs for each attempt, as the job's user, as a child of
 * the lead agent and with every signal blocked. It ends when that agent does. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "coordinator/clocks.h"
#include "coordinator/coordinator.h"
#include "coordinator/digester.h"
#include "coordinator/duplicates.h"
#include "coordinator/files/sightings.h"
#include "coordinator/files/status_file.h"
#include "coordinator/in_use.h"
#include "coordinator/last_word.h"
#include "coordinator/pages.h"
#include "coordinator/server.h"
#include "coordinator/superseded.h"
#include "coordinator/time_limit.h"
#include "launch/launch.h"
#include "protocol/variables.h"
#include "store/base/folder.h"
#include "store/base/late_syncs.h"
#include "util/files.h"
#include "util/proc.h"
#include "util/say.h"
#include "util/text.h"

#define WRITE_PATIENCE (3 * SECOND)
#define WATCHDOG_SECONDS 15

struct coordinator coordinator;

/* The last word to the lead agent, while it waits for the log and the folder to be written. */
static struct {
    bool wanted;
    msec_t written_by;
    msec_t emptied_by;
    bool lingered; /* for the upkeep, which leaves lines to write */
    size_t size;   /* 0: leave without a word */
    char data[MESSAGE_MAX];
} farewell;

/* An action that waits for the last save's digests: a requeue, which ends the time that there is
 * for them, or a hastening, which must come just before we leave. */
static struct {
    bool waiting;
    struct action action;
    char text[PATH_MAX];
    struct conclusion conclusion;
} held;

msec_t coordinator_now(void)
{
    return coordinator.epoch + clock_now();
}

struct job_view coordinator_view(const struct job_record *record)
{
    struct job_view view = record->view;
    msec_t drift = coordinator_now() - clock_wall();
    if (view.end != NEVER && llabs(drift) > SECOND) /* the wall clock has been set */
        view.end += drift;
    return view;
}

void coordinator_take(const struct event *event)
{
    coordinator.wake = attempt_next(coordinator.attempt, event, coordinator_now());
}

static void release_held(void)
{
    if (held.waiting)
        actions_start(&held.action);
    held.waiting = false;
}

static bool holds_requeue(void)
{
    return held.waiting && held.action.type == ACTION_REQUEUE;
}

static void release_requeue(void)
{
    if (holds_requeue())
        release_held();
}

static void take_from_server(uint32_t agent, struct message *message)
{
    const char *error = !message && errno ? strerror(errno) : NULL;
    if (!message && agent == LEAD_AGENT)
        _exit(EXIT_SUCCESS);
    if (pages_take(agent, message))
        return;
    if (message)
        clocks_convert_heard(agent, message);
    if (message && message->type == MSG_PING && farewell.wanted)
        server_send(agent, &(struct message){ .type = MSG_PONG });
    if (message && message->type == MSG_TERMED)
        release_requeue();
    in_use_take(agent, message);
    if (sightings_take(agent, message))
        coordinator_take(&(struct event){ .type = EVENT_STIRRED });
    coordinator_take(&(struct event){ EVENT_HEARD, .error = error, .heard = { agent, message } });
}

static void hold(const struct action *action)
{
    release_held();
    held.waiting = true;
    held.action = *action;
    if (action->type != ACTION_REQUEUE)
        return;
    text_copy(held.text, sizeof held.text, action->requeue.exclude);
    held.action.requeue.exclude = held.text;
    held.conclusion = *action->requeue.conclusion;
    held.action.requeue.conclusion = &held.conclusion;
    /* Below a script, we do not outlive the requeue. */
    digester_allow(action->requeue.digests_patience, coordinator.plan.below_script);
}

static void finish(const struct action *action)
{
    const struct message *word = action->finish.word;
    digester_allow(superseded_is_known() ? 0 : action->finish.digests_patience, true);
    actions_start(action);
    duplicates_leave();
    farewell.wanted = true;
    farewell.written_by = clock_now() + WRITE_PATIENCE;
    farewell.emptied_by = clock_now() + action->finish.trash_patience;
    farewell.size = word ? message_encode(word, farewell.data) : 0;
}

static void send_to(uint32_t agent, struct message message)
{
    if (pages_intercept(agent, &message))
        return;
    if (message.type == MSG_WELCOME)
        in_use_welcome(agent);
    clocks_convert_sent(agent, &message);
    server_send(agent, &message);
}

static void allow_late_syncs(void *unused)
{
    (void)unused;
    late_syncs_allow();
}

static void finish_late_syncs(void *unused)
{
    (void)unused;
    if (late_syncs_finish() < 0)
        actions_tell("WARNING: cannot sync the new folder in %s: %s; a crash of this machine may "
                     "lose it, so check that disk",
                     coordinator.plan.dir, strerror(errno));
}

static void open_folder(const struct action *action)
{
    worker_submit(WORKER_FILES, allow_late_syncs, NULL, NULL);
    actions_start(action);
    worker_submit(WORKER_FILES, finish_late_syncs, NULL, NULL);
}

static void act(void *context, const struct action *action)
{
    (void)context;
    if (action->type == ACTION_SEND)
        send_to(action->send.agent, *action->send.message);
    else if (action->type == ACTION_SAY)
        actions_say(action->line);
    else if (action->type == ACTION_REQUEUE || action->type == ACTION_HASTEN)
        hold(action);
    else if (action->type == ACTION_FINISH)
        finish(action);
    else if (action->type == ACTION_OPEN)
        open_folder(action);
    else
        actions_start(action);
}

/* Until when to wait for the digests, the deleting and the last actions; 0 if not at all. */
static msec_t await_upkeep(void)
{
    bool deleting = worker_pending(WORKER_PRUNE) || worker_pending(WORKER_TRASH);
    if (deleting && clock_now() < farewell.emptied_by)
        return farewell.emptied_by;
    msec_t until = digester_await();
    return until ? until : actions_await();
}

/* Returns when to look again. */
static msec_t take_leave(void)
{
    msec_t until = await_upkeep();
    if (!until && farewell.lingered)
        farewell.written_by = clock_now() + WRITE_PATIENCE;
    farewell.lingered = until != 0;
    if (until)
        return until;
    release_held();
    bool writing = false;
    for (enum worker worker = 0; worker < WORKER_COUNT; worker++) {
        bool is_left = worker == WORKER_TRASH || worker == WORKER_GPUS ||
                       worker == WORKER_DIGESTS || worker == WORKER_RECORD ||
                       worker == WORKER_NOTIFY;
        writing |= !is_left && worker_pending(worker);
    }
    if (writing && clock_now() < farewell.written_by)
        return farewell.written_by;
    if (superseded_must_stay())
        return NEVER; /* its worker rings */
    struct message message;
    if (message_decode(&message, farewell.data, farewell.size) <= 0)
        _exit(EXIT_FAILURE);
    server_send(LEAD_AGENT, &message);
    farewell.wanted = false;
    return NEVER;
}

/* We stand in for the script in the process group that Slurm signals. */
static void relay_signals(void)
{
    struct signalfd_siginfo info;
    while (read(coordinator.signals, &info, sizeof info) == sizeof info) {
        if (info.ssi_code == SI_USER)
            server_send(LEAD_AGENT, &(struct message){ .type = MSG_GROUP_SIGNAL,
                                                       .a = info.ssi_signo,
                                                       .b = info.ssi_pid });
    }
}

/* Returns when to do it again. */
static msec_t put_off_watchdog(void)
{
    static msec_t next;
    if (clock_now() >= next) {
        timerfd_settime(WATCHDOG_FD, 0, &(struct itimerspec){ .it_value.tv_sec = WATCHDOG_SECONDS },
                        NULL);
        next = clock_now() + WATCHDOG_SECONDS * SECOND * 2 / 3;
    }
    return next;
}

/* The other agents know of their own ranks. */
static void let_lead_rest(void)
{
    static bool rests;
    if (rests == attempt_has_ranks(coordinator.attempt))
        return;
    rests = !rests;
    server_send(LEAD_AGENT, &(struct message){ .type = MSG_REST, .a = rests });
}

static void turn(void)
{
    while (pages_answer(take_from_server))
        continue;
    let_lead_rest();
    msec_t wake = coordinator.wake == NEVER ? NEVER : coordinator.wake - coordinator.epoch;
    msec_t digested_by = holds_requeue() ? digester_await() : 0;
    if (digested_by)
        wake = clock_earlier(wake, digested_by);
    else
        release_requeue();
    if (farewell.wanted)
        wake = take_leave();
    in_use_turn();
    server_turn(clock_timeout(clock_earlier(wake, put_off_watchdog())));
    relay_signals();
    eventfd_t rings;
    eventfd_read(coordinator.bell, &rings);
    workers_collect();
    if (coordinator_now() >= coordinator.wake)
        coordinator_take(&(struct event){ .type = EVENT_TIME });
}

static void tell_lead(struct message message)
{
    char data[MESSAGE_HEADER];
    files_write_all(STDIN_FILENO, data, message_encode(&message, data));
}

/* A script that has not started must not. One that runs keeps running, and its agent tries again.
 */
static int refuse(const struct fault *fault)
{
    bool is_superseded = errno == ECANCELED;
    int code = is_superseded || folder_may_recover(errno) ? EXIT_UNFINISHED : EXIT_FAILURE;
    if (is_superseded)
        tell_lead((struct message){ .type = MSG_END, .a = END_ALL_AT_ONCE });
    else
        say("%s", fault->text);
    if (!is_superseded && !coordinator.plan.taking_over)
        actions_refuse(fault->text);
    if (is_superseded || !coordinator.plan.taking_over)
        tell_lead((struct message){ .type = MSG_FINISH, .a = code });
    return EXIT_FAILURE;
}

/* What needs no job. */
static int prepare(struct fault *fault)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    coordinator.signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    coordinator.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (coordinator.bell < 0 || workers_start(coordinator.bell) < 0)
        return fault_errno(fault, "cannot start the coordinator");
    return 0;
}

/* We were started while srun asks for its job, whose number the lead agent sends before all else.
 * Signals from before that were not for the job. */
static void await_job(void)
{
    char job[LAUNCH_JOB_SIZE];
    struct signalfd_siginfo stale;
    cluster_load_ahead();
    if (recv(STDIN_FILENO, job, sizeof job, MSG_WAITALL) != sizeof job)
        _exit(EXIT_SUCCESS);
    job[sizeof job - 1] = '\0';
    setenv(LAUNCH_JOB, job, 1);
    while (read(coordinator.signals, &stale, sizeof stale) > 0)
        continue;
}

static int start_edges(void)
{
    if (server_start(coordinator.listener, coordinator.plan.contact.secret, take_from_server) < 0)
        return -1;
    return server_wake_on(coordinator.bell) < 0 ? -1 : server_wake_on(coordinator.signals);
}

static int start(struct fault *fault)
{
    static struct job_record job;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) { /* one for each task */
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    if (plan_make(&job, fault) < 0)
        return -1;
    coordinator.epoch = clock_wall() - clock_now();
    coordinator.began = clock_wall() - process_age(getppid());
    if (!coordinator.plan.taking_over)
        clocks_report();
    last_word_take(&job);
    coordinator.plan.gpus = job.gpus;
    status_file_open(&coordinator.folders, &job);
    time_limit_begin(&job);
    if (coordinator.plan.below_script)
        duplicates_enter(&coordinator.plan);

    struct job_view view = coordinator_view(&job);
    coordinator.length = view.length;
    coordinator.wake = NEVER;
    if (start_edges() == 0)
        coordinator.attempt =
            attempt_create(&coordinator.plan, &view, coordinator_now(), act, NULL);
    return coordinator.attempt ? 0 : fault_errno(fault, "cannot start the coordinator");
}

int main(void)
{
    struct fault fault;
    if (!getenv(LAUNCH_GENERATION)) {
        say("this program is started by the Slurm plugin; use sbatch --auto-resume");
        return EXIT_FAILURE;
    }
    coordinator.plan.taking_over = getenv(VAR_CONTACT) != NULL; /* until the plan is made */
    int prepared = prepare(&fault);
    if (!getenv(LAUNCH_JOB))
        await_job();
    /* The lead agent's hello must be the attempt's first event. */
    poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, -1);
    if (prepared < 0 || start(&fault) < 0)
        return refuse(&fault);
    for (;;)
        turn();
}
