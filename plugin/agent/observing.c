/* Has a thread observe the run's files, and passes what it sees to the coordinator. One agent of
 * each step does that on each node. Runs as the job's user. */
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/edge.h"
#include "launch/launch.h"
#include "process/observer.h"
#include "util/files.h"
#include "util/text.h"

#define START_PATIENCE SECOND
#define END_PATIENCE (SECOND / 2)

static struct observer_plan plan = { .bell = -1 };
static atomic_bool settled, resting;
static struct {
    char dir[PATH_MAX], above[PATH_MAX], offer[PATH_MAX], holder[PATH_MAX], work[PATH_MAX];
} paths;

static void tell(void *context, const struct touches *touches)
{
    (void)context;
    local_send(plan.stop_fd,
               &(struct message){ .type = MSG_FILES,
                                  .step = touches->has_gap,
                                  .a = touches->is_last,
                                  .b = touches->lists_held,
                                  .text = touches->data,
                                  .length = (uint32_t)touches->length },
               -1);
}

static void ready(void *context)
{
    static const struct touches none;
    tell(context, &none);
}

static void *observe(void *unused)
{
    observer_run(&plan);
    shutdown(plan.stop_fd, SHUT_RDWR);
    return unused;
}

static bool await_word(const struct host *host, msec_t until)
{
    return poll(&(struct pollfd){ host->observer, POLLIN, 0 }, 1, clock_timeout(until)) > 0;
}

static const char *folder_of(const char *path, char out[PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    text_format(out, PATH_MAX, "%.*s", slash ? (int)(slash - path) : 0, path);
    return out;
}

/* The child waits, so that its first read is seen; but not for a file server that is slow. */
void observing_start(struct host *host, const char *dir, const char *checkpoint)
{
    int ends[2];
    pthread_t thread;
    bool is_first = host->agent.setup.rank == 0;
    /* An array's task may save beside its folder. Anything further off is --ckpt-from's. */
    folder_of(dir, paths.above);
    bool is_ours = text_starts_with(checkpoint, *launch_value(LAUNCH_ARRAY) ? paths.above : dir);
    text_copy(paths.dir, PATH_MAX, dir);
    text_copy(paths.offer, PATH_MAX, checkpoint);
    const char *watched = is_ours ? paths.offer : "";
    plan = (struct observer_plan){
        .dir = paths.dir,
        .offer = paths.offer,
        .first = { watched, folder_of(watched, paths.holder) },
        .around = { is_first && getcwd(paths.work, PATH_MAX) ? paths.work : "",
                    is_first && *launch_value(LAUNCH_ARRAY) ? paths.above : "" },
        .ready = ready,
        .tell = tell,
        .bell = *dir ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1,
        .settled = &settled,
        .resting = &resting,
    };
    if (!*dir || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    host->observer = ends[0];
    plan.stop_fd = ends[1];
    host->missed_files = pthread_create(&thread, NULL, observe, NULL) != 0 ||
                         !await_word(host, clock_now() + START_PATIENCE);
}

void observing_serve(struct host *host)
{
    static struct packet packet;
    if (local_receive(host->observer, &packet, NULL) < 0) {
        files_close(host->observer);
        host->observer = -1;
        return;
    }
    packet.message.step |= host->missed_files;
    host_send(host, &packet.message);
}

/* Where the library is used, we know where the program saves. */
void observing_settle(void)
{
    settled = true;
}

void observing_rest(bool rests)
{
    if (atomic_exchange(&resting, rests) != rests)
        eventfd_write(plan.bell, 1);
}

void host_send_last_files(struct host *host)
{
    msec_t until = clock_now() + END_PATIENCE;
    if (host->observer < 0 || host->link.fd < 0)
        return;
    shutdown(host->observer, SHUT_WR);
    while (host->observer >= 0 && await_word(host, until))
        observing_serve(host);
}
