/* The link to the coordinator. The lead agent starts the coordinator, and starts it again if it
 * dies; the others connect to it, and connect again. Runs as the job's user. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "agent/agent.h"
#include "launch/launch.h"
#include "protocol/variables.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

#define RESTARTS_MAX 8

/* Counted in ticks of a second, and only while we wait for it: a suspended job's clock runs on,
 * but its ticks do not. The lead agent acts first, so that the others find a new coordinator. */
#define LEAD_SILENCE_MAX 30
#define STEP_SILENCE_MAX 60
#define PING_EVERY 5
#define TERM_TICKS_MAX 3

static bool leads(const struct agent *agent)
{
    return agent->role != AS_STEP;
}

void uplink_send(struct agent *agent, struct message message)
{
    if (agent->uplink.state == UPLINK_UP)
        link_send(&agent->uplink.link, &message);
}

static void greet(struct agent *agent, int fd)
{
    struct fields room;
    struct message hello = { .type = MSG_HELLO,
                             .a = leads(agent),
                             .b = agent->stop.state,
                             .id = (uint32_t)agent->stop.reason,
                             .step = agent->step_end };
    message_add(&hello, &room, "%s", agent->uplink.contact.secret);
    message_add(&hello, &room, "%s", agent->node);
    link_open(&agent->uplink.link, fd);
    link_send(&agent->uplink.link, &hello);
    agent->uplink.state = UPLINK_GREETED;
}

static _Noreturn void become_coordinator(int link, int watchdog)
{
    char self[PATH_MAX] = "";
    char path[PATH_MAX];
    if (readlink("/proc/self/exe", self, sizeof self - 1) > 0)
        *strrchr(self, '/') = '\0';
    files_join(path, self, PROGRAM_COORDINATOR);
    if (dup2(link, STDIN_FILENO) >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 &&
        dup2(watchdog, WATCHDOG_FD) >= 0 && fcntl(WATCHDOG_FD, F_SETFD, 0) == 0)
        execv(path, (char *[]){ path, NULL });
    say("cannot run %s: %s; ask your admin to install all of autoresume on this machine", path,
        strerror(errno));
    _exit(EXIT_FAILURE);
}

static void spawn(struct agent *agent)
{
    struct uplink *uplink = &agent->uplink;
    char generation[16];
    int ends[2];
    uplink->state = UPLINK_RETRY;
    uplink->silence = 0;
    text_format(generation, sizeof generation, "%u", uplink->generation++);
    setenv(LAUNCH_GENERATION, generation, 1);
    if (uplink->watchdog < 0)
        uplink->watchdog = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (uplink->watchdog < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    signals_leave_script_group(agent);
    pid_t pid = fork();
    if (pid == 0)
        become_coordinator(ends[1], uplink->watchdog);
    close(ends[1]);
    greet(agent, ends[0]);
    if (pid < 0)
        return;
    uplink->coordinator = pid;
    signals_join_script_group(agent);
}

static void dial(struct agent *agent)
{
    struct uplink *uplink = &agent->uplink;
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    uplink->state = UPLINK_RETRY;
    if (!uplink->addresses &&
        getaddrinfo(uplink->contact.host, uplink->contact.port, &hints, &uplink->addresses) != 0)
        uplink->addresses = NULL;
    struct addrinfo *to = uplink->address ? uplink->address : uplink->addresses;
    if (!to)
        return;
    uplink->address = to->ai_next;
    int fd = socket(to->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && (connect(fd, to->ai_addr, to->ai_addrlen) == 0 || errno == EINPROGRESS))
        greet(agent, fd);
    else
        files_close(fd);
}

void uplink_close(struct agent *agent)
{
    struct uplink *uplink = &agent->uplink;
    if (uplink->link.fd >= 0)
        link_flush(&uplink->link);
    link_close(&uplink->link);
    if (uplink->coordinator)
        kill(uplink->coordinator, SIGKILL);
    uplink->coordinator = 0;
}

static void lose(struct agent *agent)
{
    uplink_close(agent);
    agent->uplink.state = UPLINK_RETRY;
    for (struct client *client = agent->clients; client; client = client->next) {
        client->gated = true;
        if (client->page)
            page_publish(client->page, 0);
    }
}

void uplink_abandon(struct agent *agent)
{
    lose(agent);
    agent->uplink.state = UPLINK_GONE;
    signals_leave_script_group(agent);
    clients_abandon(agent);
    /* A program that was told to stop is unfinished, whoever is left to say so. */
    if (agent->stop.state == PAUSE_DRAINING)
        shells_drain(agent, 0);
    else if (agent->stop.state != PAUSE_ENDED)
        shells_release(agent);
    signals_settle_term(agent, true);
}

static void give_up(struct agent *agent)
{
    if (leads(agent) && agent->channel >= 0) {
        say("the coordinator does not start, so the script was not run; show this log to your "
            "admin");
        life_exit(agent, EXIT_FAILURE);
    }
    if (leads(agent))
        say("the coordinator has failed %d times. The job goes on unprotected: no checkpoint will "
            "be asked for, and it will not be requeued. Checkpoints that it makes unasked still "
            "commit",
            RESTARTS_MAX + 1);
    else if (agent->rank == 0 || agent->clients)
        say("task %" PRId64 " on %s cannot reach the coordinator at %s port %s. It goes on "
            "unprotected: no checkpoint will be asked of it",
            agent->rank, agent->node, agent->uplink.contact.host, agent->uplink.contact.port);
    uplink_abandon(agent);
}

static void retry(struct agent *agent)
{
    if (!leads(agent)) {
        dial(agent);
    } else if (agent->uplink.generation > RESTARTS_MAX) {
        give_up(agent);
    } else {
        say("the coordinator has died or hung; starting another");
        spawn(agent);
    }
}

void uplink_start(struct agent *agent)
{
    if (leads(agent))
        spawn(agent);
    else if (contact_parse(&agent->uplink.contact, getenv(VAR_CONTACT)) < 0)
        give_up(agent);
    else
        dial(agent);
}

static void take_welcome(struct agent *agent, const struct message *welcome)
{
    if (welcome->type != MSG_WELCOME ||
        (!leads(agent) &&
         !contact_matches(agent->uplink.contact.proof, message_field(welcome, 0)))) {
        lose(agent);
        return;
    }
    agent->uplink.state = UPLINK_UP;
    agent->uplink.silence = 0;
    agent->signals_reach_all = welcome->a != TRACKER_TASKS;
    if (agent->role == AS_BATCH && agent->channel >= 0 && welcome->a != TRACKER_GROUP)
        signals_part_groups(agent);
    agent->checkpoint_signal = (int)welcome->b;
    agent->signal_given = welcome->step != 0;
    text_copy(agent->launchers, sizeof agent->launchers, message_field(welcome, 1));
    clients_rejoin(agent);
    if (agent->holds_term)
        uplink_send(agent, (struct message){ .type = MSG_TERMED, .a = agent->child_got_term });
    if (agent->child_ended)
        life_report_end(agent);
}

void uplink_serve(struct agent *agent)
{
    struct uplink *uplink = &agent->uplink;
    struct message message;
    int got = 0;
    while (uplink->link.fd >= 0 && (got = link_receive(&uplink->link, &message)) > 0) {
        /* The lead agent's link is private, and may bring a refusal in place of a welcome. */
        if (uplink->state == UPLINK_GREETED && (!leads(agent) || message.type == MSG_WELCOME)) {
            take_welcome(agent, &message);
            continue;
        }
        uplink->silence = 0;
        uplink->overdue = false;
        orders_obey(agent, &message);
    }
    if (got < 0) {
        bool was_up = uplink->state == UPLINK_UP;
        lose(agent);
        if (was_up)
            retry(agent);
    }
}

/* The job may only have been suspended, so this just starts the count of silence. */
void uplink_bark(struct agent *agent)
{
    uint64_t count;
    agent->uplink.overdue |= read(agent->uplink.watchdog, &count, sizeof count) > 0;
}

static bool is_waiting(const struct agent *agent)
{
    enum uplink_state state = agent->uplink.state;
    if (state == UPLINK_IDLE || state == UPLINK_GONE)
        return false;
    return state != UPLINK_UP || clients_are_waiting(agent) || agent->stop.state != PAUSE_NONE ||
           agent->holds_term || agent->child_ended || agent->uplink.overdue;
}

static void count_silence(struct agent *agent)
{
    struct uplink *uplink = &agent->uplink;
    uplink->silence++;
    uplink->term_ticks =
        agent->holds_term && uplink->state == UPLINK_RETRY ? uplink->term_ticks + 1 : 0;
    if (uplink->term_ticks > TERM_TICKS_MAX) /* nobody listens there any more */
        signals_settle_term(agent, true);
    if (!leads(agent) && uplink->silence > STEP_SILENCE_MAX) {
        give_up(agent);
    } else if (uplink->state == UPLINK_UP) {
        if (leads(agent) && uplink->silence > LEAD_SILENCE_MAX)
            lose(agent);
        else if (uplink->silence % PING_EVERY == 0)
            uplink_send(agent, (struct message){ .type = MSG_PING });
    } else if (uplink->state == UPLINK_RETRY) {
        retry(agent);
    } else if (!leads(agent) && uplink->silence % PING_EVERY == 0) {
        lose(agent); /* try the host's next address */
    }
}

void uplink_tick(struct agent *agent)
{
    struct uplink *uplink = &agent->uplink;
    msec_t now = clock_now();
    if (now >= uplink->tick && is_waiting(agent))
        count_silence(agent);
    if (!is_waiting(agent))
        uplink->tick = NEVER;
    else if (uplink->tick == NEVER || now >= uplink->tick)
        uplink->tick = now + SECOND;
}
