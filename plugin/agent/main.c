/* The agent's start and its one loop. Runs as the job's user, with every signal blocked. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/agent.h"
#include "launch/launch.h"
#include "launch/wish.h"
#include "util/duration.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

enum {
    POLL_SIGNALS,
    POLL_UPLINK,
    POLL_WATCHDOG,
    POLL_CHANNEL,
    POLL_LISTENER,
    POLL_CLIENTS
};

static int64_t number_variable(const char *name, int64_t otherwise)
{
    int64_t number;
    return text_to_number(getenv(name), INT32_MAX, &number) < 0 ? otherwise : number;
}

/* A copy of the child's pipe or PMI socket would keep its other end from seeing it close. */
static void close_inherited(int except)
{
    int64_t wish = number_variable(LAUNCH_WISH, -1); /* for the coordinator */
    DIR *fds = opendir("/proc/self/fd");
    const struct dirent *entry;
    while (fds && (entry = readdir(fds))) {
        int64_t fd;
        if (text_to_number(entry->d_name, INT32_MAX, &fd) == 0 && fd > STDERR_FILENO &&
            fd != except && fd != wish && fd != dirfd(fds))
            close((int)fd);
    }
    if (fds)
        closedir(fds);
}

static int read_launch(struct agent *agent)
{
    const char *role = getenv(LAUNCH_ROLE);
    const char *limit = getenv(LAUNCH_STEP_LIMIT);
    agent->child = (pid_t)number_variable(LAUNCH_CHILD, 0);
    agent->channel = (int)number_variable(LAUNCH_CHANNEL, -1);
    if (!role || agent->child <= 1 || agent->channel < 0)
        return -1;
    agent->role = !strcmp(role, ROLE_BATCH)   ? AS_BATCH
                  : !strcmp(role, ROLE_SRUN)  ? AS_SRUN
                  : !strcmp(role, ROLE_LOCAL) ? AS_LOCAL
                                              : AS_STEP;
    agent->by_command = getenv(LAUNCH_BY_COMMAND) != NULL;
    agent->script = (pid_t)number_variable(LAUNCH_SCRIPT, 0);
    agent->node = getenv(LAUNCH_NODE) ? getenv(LAUNCH_NODE) : "";
    agent->rank = number_variable(LAUNCH_RANK, 0);
    agent->world_size = number_variable(LAUNCH_SIZE, 1);
    msec_t length;
    if (limit && duration_parse(limit, &length) == 0 && length > 0)
        agent->step_end = clock_wall() + length;
    return 0;
}

static int set_up(struct agent *agent)
{
    /* Outside a job, the next attempt inherits them from us. */
    if (agent->role != AS_LOCAL)
        close_inherited(agent->channel);
    else if (warden_start() < 0)
        return -1;
    fcntl(agent->channel, F_SETFD, FD_CLOEXEC);
    /* A program that a script has put in the background stays ours to find. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (agent->role == AS_LOCAL)
        rerun_prepare(agent->child);
    agent->listener = local_listen(agent->socket);
    return agent->listener < 0 ? -1 : signals_open(agent);
}

/* An srun knows its job only once it has an allocation. */
static void read_job(struct agent *agent)
{
    char line[16] = "";
    if (read(agent->channel, line, sizeof line - 1) <= 0) {
        files_close(agent->channel);
        agent->channel = -1;
        return;
    }
    /* Not sooner, when srun may be in the middle of starting afresh. */
    if (getenv(LAUNCH_OWN_ALLOCATION))
        rerun_prepare(agent->child);
    line[strcspn(line, "\n")] = '\0';
    setenv(LAUNCH_JOB, line, 1);
    uplink_start(agent);
}

/* Our child only stands for the script, and waits for no variables. */
static void follow_oom(struct agent *agent)
{
    say("the job ran out of memory, and under OOMKillStep all of its batch step was killed; if "
        "that "
        "recurs, raise --mem");
    files_close(agent->channel);
    agent->channel = -1;
}

static nfds_t fill_polls(struct agent *agent, struct pollfd *polls)
{
    struct link *link = &agent->uplink.link;
    enum uplink_state state = agent->uplink.state;
    bool unsent = link->fd >= 0 && link_flush(link);
    /* Until the coordinator has been heard, clients wait in the kernel's queue. */
    bool open = (state == UPLINK_UP || state == UPLINK_GONE) && agent->client_count < CLIENTS_MAX;
    polls[POLL_SIGNALS] = (struct pollfd){ agent->signals, POLLIN, 0 };
    polls[POLL_UPLINK] = (struct pollfd){ link->fd, POLLIN | (unsent ? POLLOUT : 0), 0 };
    polls[POLL_WATCHDOG] = (struct pollfd){ agent->uplink.watchdog, POLLIN, 0 };
    polls[POLL_CHANNEL] = (struct pollfd){ state == UPLINK_IDLE ? agent->channel : -1, POLLIN, 0 };
    polls[POLL_LISTENER] = (struct pollfd){ open ? agent->listener : -1, POLLIN, 0 };
    nfds_t count = POLL_CLIENTS;
    for (const struct client *client = agent->clients; client; client = client->next)
        polls[count++] = (struct pollfd){ client->gated ? -1 : client->fd, POLLIN, 0 };
    return count;
}

static void turn(struct agent *agent)
{
    static struct pollfd polls[POLL_CLIENTS + CLIENTS_MAX];
    nfds_t count = fill_polls(agent, polls);
    msec_t wake = clock_earlier(agent->uplink.tick, agent->stop.tick);
    wake = clock_earlier(wake, clock_earlier(warden_wake(agent), strays_wake()));
    poll(polls, count, clock_timeout(clock_earlier(wake, agent->linger_until)));

    /* Clients first: a rank's last words come before the news that its task has ended. */
    struct client *client = agent->clients;
    for (nfds_t i = POLL_CLIENTS; i < count; i++, client = client->next) {
        if (polls[i].revents)
            clients_serve(agent, client);
    }
    if (polls[POLL_WATCHDOG].revents)
        uplink_bark(agent);
    if (polls[POLL_UPLINK].revents)
        uplink_serve(agent);
    if (polls[POLL_SIGNALS].revents)
        signals_serve(agent);
    if (polls[POLL_CHANNEL].revents)
        read_job(agent);
    strays_look(agent, polls[POLL_LISTENER].revents != 0);
    if (polls[POLL_LISTENER].revents)
        clients_accept(agent);
    clients_sweep(agent);
    uplink_tick(agent);
    warden_tick(agent);
    shells_tick(agent);
    life_check(agent);
}

int main(void)
{
    static struct agent agent = { .linger_until = NEVER,
                                  .uplink = { .link.fd = -1, .watchdog = -1, .tick = NEVER },
                                  .stop.tick = NEVER };
    if (read_launch(&agent) < 0) {
        say("this program is started by the Slurm plugin; use sbatch --auto-resume");
        return EXIT_FAILURE;
    }
    if (set_up(&agent) < 0) {
        say("cannot start the agent: %s", strerror(errno));
        life_exit(&agent, EXIT_FAILURE);
    }
    if (getenv(LAUNCH_AFTER_OOM))
        follow_oom(&agent);
    if (agent.role == AS_STEP)
        life_release_child(&agent, NULL);
    if (agent.role != AS_SRUN || agent.by_command)
        uplink_start(&agent);
    life_reap(&agent); /* signals_open drops a SIGCHLD that came before it */
    uplink_tick(&agent);
    for (;;)
        turn(&agent);
}
