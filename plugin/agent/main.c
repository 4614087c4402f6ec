/* The agent's start and its one loop. Runs as the job's user, with every signal blocked. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/core/exit.h"
#include "agent/core/recovery.h"
#include "agent/edge.h"
#include "launch/launch.h"
#include "launch/wish.h"
#include "protocol/variables.h"
#include "util/duration.h"
#include "util/say.h"

#define CLIENTS_MAX 1024

enum {
    POLL_SIGNALS,
    POLL_UPLINK,
    POLL_WATCHDOG,
    POLL_CHANNEL,
    POLL_OBSERVER,
    POLL_LISTENERS,
    POLL_CLIENTS = POLL_LISTENERS + LISTENERS_MAX
};

void host_say(const char *line)
{
    say("%s", line);
}

msec_t host_wall_clock(void)
{
    return clock_wall();
}

static struct setup read_setup(const char *role)
{
    const char *limit = getenv(LAUNCH_STEP_LIMIT);
    msec_t length = 0;
    bool limited = limit && duration_parse(limit, &length) == 0 && length > 0;
    return (struct setup){ .role = !strcmp(role, ROLE_BATCH)   ? AS_BATCH
                                   : !strcmp(role, ROLE_SRUN)  ? AS_SRUN
                                   : !strcmp(role, ROLE_LOCAL) ? AS_STANDALONE
                                                               : AS_STEP,
                           .by_command = getenv(LAUNCH_BY_COMMAND) != NULL,
                           .pid = getpid(),
                           .child = launch_number(LAUNCH_CHILD, 0),
                           .script = launch_number(LAUNCH_SCRIPT, 0),
                           .node = launch_value(LAUNCH_NODE),
                           .rank = launch_number(LAUNCH_RANK, 0),
                           .world_size = launch_number(LAUNCH_SIZE, 1),
                           .step_end = limited ? clock_wall() + length : 0 };
}

static int set_up(struct host *host)
{
    bool standalone = host->agent.setup.role == AS_STANDALONE;
    /* A copy of the child's pipe or PMI socket would keep its other end from seeing it close. The
     * wish is for the coordinator. Outside a job, the next attempt inherits them all from us. */
    if (!standalone)
        process_close_descriptors(host->channel, launch_number(LAUNCH_WISH, -1));
    else if (rerun_open_record(host) < 0)
        return -1;
    fcntl(host->channel, F_SETFD, FD_CLOEXEC);
    /* A program that a script has put in the background stays ours to find. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (standalone)
        rerun_prepare(host);
    for (size_t i = 0; i < LISTENERS_MAX; i++)
        host->listeners[i] = i == 0 ? local_listen(host->socket) : -1;
    return host->listeners[0] < 0 ? -1 : family_open_signals(host);
}

static void stop_releasing(struct host *host)
{
    family_close_channel(host);
    child_waits_no_more(&host->agent);
}

/* An srun knows its job only once it has an allocation. */
static void read_job(struct host *host)
{
    char line[16] = "";
    if (read(host->channel, line, sizeof line - 1) <= 0) {
        stop_releasing(host);
        return;
    }
    /* Not sooner, when srun may be in the middle of starting afresh. */
    if (getenv(LAUNCH_OWN_ALLOCATION))
        rerun_prepare(host);
    line[strcspn(line, "\n")] = '\0';
    setenv(LAUNCH_JOB, line, 1);
    recovery_start(&host->agent, NULL, clock_now());
}

static nfds_t fill_polls(struct host *host, struct pollfd *polls)
{
    enum uplink_state state = host->agent.uplink.state;
    bool unsent = host->link.fd >= 0 && link_flush(&host->link);
    bool is_settled = uplink_takes_clients(&host->agent);
    bool accepts = is_settled && host->client_count < CLIENTS_MAX;
    polls[POLL_SIGNALS] = (struct pollfd){ host->signals, POLLIN, 0 };
    polls[POLL_UPLINK] = (struct pollfd){ host->link.fd, POLLIN | (unsent ? POLLOUT : 0), 0 };
    polls[POLL_WATCHDOG] = (struct pollfd){ host->watchdog, POLLIN, 0 };
    polls[POLL_CHANNEL] = (struct pollfd){ state == UPLINK_IDLE ? host->channel : -1, POLLIN, 0 };
    polls[POLL_OBSERVER] = (struct pollfd){ is_settled ? host->observer : -1, POLLIN, 0 };
    for (size_t i = 0; i < LISTENERS_MAX; i++)
        polls[POLL_LISTENERS + i] = (struct pollfd){ accepts ? host->listeners[i] : -1, POLLIN, 0 };
    nfds_t count = POLL_CLIENTS;
    EACH_CLIENT (client, &host->agent) {
        int fd = client->line == LINE_OPEN ? ((struct connection *)client)->fd : -1;
        polls[count++] = (struct pollfd){ fd, POLLIN, 0 };
    }
    return count;
}

static void turn(struct host *host)
{
    static struct pollfd polls[POLL_CLIENTS + CLIENTS_MAX];
    struct agent *agent = &host->agent;
    nfds_t count = fill_polls(host, polls);
    msec_t next_look = clock_earlier(bare_steps_wake(), containers_wake(host));
    poll(polls, count, clock_timeout(clock_earlier(agent_wake(agent), next_look)));

    /* Clients first: a rank's last words come before the news that its task has ended. */
    const struct pollfd *next = &polls[POLL_CLIENTS];
    EACH_CLIENT (client, agent) {
        if (next++->revents)
            sockets_serve_client(host, client);
    }
    if (polls[POLL_OBSERVER].revents)
        observing_serve(host);
    uint64_t expiries;
    if (polls[POLL_WATCHDOG].revents && read(host->watchdog, &expiries, sizeof expiries) > 0)
        uplink_note_overdue(agent);
    if (polls[POLL_UPLINK].revents)
        sockets_serve_link(host);
    if (polls[POLL_SIGNALS].revents)
        family_serve_signals(host);
    if (polls[POLL_CHANNEL].revents)
        read_job(host);
    bare_steps_look(host, polls[POLL_LISTENERS].revents != 0);
    containers_look(host);
    for (size_t i = 0; i < LISTENERS_MAX && host->client_count < CLIENTS_MAX; i++) {
        if (polls[POLL_LISTENERS + i].revents)
            sockets_accept(host, host->listeners[i]);
    }
    sockets_free_closed(host);
    observing_rest(sockets_know_of_ranks(host));
    agent_tick(agent, clock_now());
}

int main(void)
{
    static struct host host = { .link.fd = -1, .link_ahead = -1, .watchdog = -1, .observer = -1 };
    struct setup setup = read_setup(launch_value(LAUNCH_ROLE));
    host.channel = launch_number(LAUNCH_CHANNEL, -1);
    if (!getenv(LAUNCH_ROLE) || setup.child <= 1 || host.channel < 0) {
        say("this program is started by the Slurm plugin; use sbatch --auto-resume");
        return EXIT_FAILURE;
    }
    agent_init(&host.agent, &host, &setup);
    if (set_up(&host) < 0) {
        say("cannot start the agent: %s", strerror(errno));
        exit_with(&host.agent, EXIT_FAILURE);
    }
    if (getenv(LAUNCH_AFTER_OOM)) {
        say("the job ran out of memory, and under OOMKillStep all of its batch step was killed; if "
            "that recurs, raise --mem");
        stop_releasing(&host); /* our child only stands for the script */
    }
    if (setup.role == AS_STEP)
        child_release(&host.agent, NULL);
    if (setup.role != AS_SRUN || setup.by_command)
        recovery_start(&host.agent, getenv(VAR_CONTACT), clock_now());
    else /* it gets ready while srun asks for the job */
        family_spawn_ahead(&host);
    family_reap(&host); /* family_open_signals drops a SIGCHLD that came before it */
    for (;;)
        turn(&host);
}
