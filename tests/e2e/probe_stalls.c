/* The probe's --stall-votes: a thread that watches the rank's page, and as a vote opens freezes the
 * rank, its agent or the job's coordinator for a while. */
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe.h"
#include "protocol/page.h"

/* Longer than a rank waits for a vote's target. */
#define LONG_STALL_MS 2500
#define SHORT_STALL_MS 200

static pthread_mutex_t stalling = PTHREAD_MUTEX_INITIALIZER;
static pthread_t trainer;
static _Atomic int frozen_ms;
static struct page *page;

static struct page *find_page(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[512];
    void *start = NULL;

    while (maps && !start && fgets(line, sizeof line, maps)) {
        if (strstr(line, "memfd:autoresume"))
            (void)sscanf(line, "%p", &start);
    }
    if (maps)
        (void)fclose(maps);
    return start;
}

/* A handler holds the trainer wherever it is, inside the library too. */
static void freeze_trainer(int number)
{
    (void)number;
    for (int left = frozen_ms; left > 0; left -= 10)
        (void)poll(NULL, 0, 10);
}

static void stall(const struct probe *probe, uint32_t vote)
{
    static const char *const names[] = { "rank", "agent", "coordinator" };
    const pid_t pids[] = { 0, getppid(), (pid_t)probe->options.coordinator };
    const uint64_t victim = probe_random() % (probe->options.coordinator ? 3 : 2);

    frozen_ms = probe_random() % 8 ? (int)(probe_random() % SHORT_STALL_MS) : LONG_STALL_MS;
    if (pids[victim])
        kill(pids[victim], SIGSTOP);
    else
        pthread_kill(trainer, SIGALRM);

    uint32_t request = page->request;
    const char *when = PAGE_STATE(request) == PAGE_HOLD ? "during the hold" : "after the target";
    probe_say(probe, "stalled the %s for %d ms %s", names[victim], frozen_ms,
              PAGE_VOTE(request) == vote ? when : "too late");
    probe_sleep(frozen_ms);
    if (pids[victim])
        kill(pids[victim], SIGCONT);
}

static void *watch_votes(void *argument)
{
    const struct probe *probe = argument;

    for (uint32_t seen = 0; pthread_mutex_lock(&stalling) == 0;) {
        uint32_t request = page->request;

        if (request && PAGE_VOTE(request) != seen &&
            (int64_t)(probe_random() % 100) < probe->options.stall_votes)
            stall(probe, PAGE_VOTE(request));
        seen = PAGE_VOTE(request);
        pthread_mutex_unlock(&stalling);
        syscall(SYS_futex, &page->request, FUTEX_WAIT, request, NULL, NULL, 0);
    }
    return NULL;
}

void probe_start_stalls(struct probe *probe)
{
    const struct sigaction freeze = { .sa_handler = freeze_trainer, .sa_flags = SA_RESTART };
    pthread_t watcher;

    trainer = pthread_self();
    page = find_page();
    if (!page || sigaction(SIGALRM, &freeze, NULL) < 0 ||
        pthread_create(&watcher, NULL, watch_votes, probe) != 0)
        probe_die(probe, "cannot watch the rank's page");
}

void probe_end_stalls(void)
{
    pthread_mutex_lock(&stalling);
}
